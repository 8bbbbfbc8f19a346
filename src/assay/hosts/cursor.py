"""Cursor. This follows its documentation, and has not been run against it."""

from __future__ import annotations

import os

from assay.guard import quick_json
from assay.hosts.protocol import OTHER, PROMPT, SILENCE, STOP, TOOL, HookEvent, Host, may_be_under_powershell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.hosts.protocol import Answer, Json


_OTHER_TOOL_EVENTS = {"beforeShellExecution": "Shell", "beforeMCPExecution": None}
_MORE_THAN_THE_RETRIES = 101
# With failClosed, its editor takes silence for a failure. So the installed command asks for a reply,
# except in PowerShell, where nothing may come before the call.
_FAILS_CLOSED = "ASSAY_FAILS_CLOSED"
_ALLOW = '{"permission":"allow"}'


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    programs = ("cursor", "cursor-agent")
    folder = ".cursor"
    settings = ".cursor/hooks.json"
    events = (("preToolUse", TOOL), ("beforeSubmitPrompt", PROMPT), ("stop", STOP))
    default_timeout = 60
    can_add_to_a_prompt = False
    exit_code_blocks = (TOOL,)
    servers = (".cursor/mcp.json",)
    subagents_have_servers = False

    def read(self, payload: Json) -> HookEvent:
        name = str(payload.get("hook_event_name"))
        if name in _OTHER_TOOL_EVENTS:
            payload = {
                "tool_name": _OTHER_TOOL_EVENTS[name],
                "tool_input": payload,
                **payload,
                "hook_event_name": "preToolUse",
            }
        elif name != "None":
            payload = payload | {"hook_event_name": name[:1].lower() + name[1:]}
        roots = payload.get("workspace_roots")
        folder = payload.get("cwd") or (roots[0] if isinstance(roots, list) and roots else "")
        event = super().read(payload | {"session_id": payload.get("conversation_id"), "cwd": folder})
        if event.kind == STOP and payload.get("status") in ("aborted", "error"):
            event.kind = OTHER  # the person or a fault ended the turn, not the agent
        return event

    def allow(self, event: HookEvent | None) -> Answer:
        is_asked = os.environ.get(_FAILS_CLOSED) or (may_be_under_powershell() and (not event or event.kind == TOOL))
        return (0, _ALLOW, "") if is_asked else SILENCE

    def deny(self, reason: str, event: HookEvent | None) -> Answer:
        return (
            0,
            quick_json.dumps({"permission": "deny", "agent_message": reason, "user_message": reason.split("\n")[0]}),
            "",
        )

    def send_back(self, reason: str, event: HookEvent) -> Answer:
        return 0, quick_json.dumps({"followup_message": reason}), ""

    def tell(self, notice: str, event: HookEvent) -> Answer:
        return 0, "", notice

    def skeleton(self) -> Json:
        return {"version": 1}

    def commands(self, kind: str, call: list[str]) -> Json:
        from assay.guard.hook_lines import portable

        return {"command": portable(call, _ALLOW)} if kind == TOOL else super().commands(kind, call)

    def entry(self, kind: str, call: list[str], seconds: int) -> Json:
        extras: dict[str, Json] = {TOOL: {"failClosed": True}, STOP: {"loop_limit": _MORE_THAN_THE_RETRIES}}
        return {**self.commands(kind, call), "timeout": seconds, **extras.get(kind, {})}

    def server(self, command: list[str], seconds: int) -> Json:
        return {"type": "stdio", "command": command[0], "args": command[1:]}  # it has no key for a time-out

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        return {"readonly": "edit" not in tools}


HOST = Cursor()
