"""GitHub's Copilot CLI. Its payloads name no event."""

from __future__ import annotations

import os

from assay.guard import quick_json
from assay.guard.effects import UnreadableError
from assay.guard.marker import is_within
from assay.hosts import host_named
from assay.hosts.protocol import OTHER, PROMPT, START, STOP, TOOL, HookEvent, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from assay.hosts.protocol import Answer, Json, Read


_BY_KEY = {"toolResult": OTHER, "toolName": TOOL, "stopReason": STOP, "source": START, "prompt": PROMPT}


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    programs = ("copilot",)
    folder = ".copilot"
    settings = ".github/hooks/assay.json"
    home_variable = "COPILOT_HOME"
    events = (("preToolUse", TOOL), ("userPromptSubmitted", PROMPT), ("agentStop", STOP))
    default_timeout = 30
    timeout_key = "timeoutSec"
    exit_code_blocks = (TOOL,)
    most_refused_stops = 8
    servers = (".mcp.json", ".github/mcp.json")  # it reads only the first that exists, which Claude Code shares
    subagent_suffix = ".agent.md"
    tool_names = (("read", "read search"), ("edit", "edit"), ("shell", "execute"), ("web", "web"))

    def read(self, payload: Json) -> HookEvent:
        if "hook_event_name" in payload:  # its payload in Claude Code's format
            event = host_named("claude").read(payload)
            event.agent = self.name
            return event
        if (kind := next((kind for key, kind in _BY_KEY.items() if key in payload), None)) is None:
            raise UnreadableError("the hook's input is no event that Assay knows")
        event = HookEvent(kind, self.name, payload, payload.get("sessionId"), payload.get("cwd"))
        return event.calling(payload.get("toolName"), payload.get("toolArgs"))

    def deny(self, reason: str, event: HookEvent | None) -> Answer:
        return 0, quick_json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason}), ""

    def tell(self, notice: str, event: HookEvent) -> Answer:
        return 0, quick_json.dumps({"type": "progress", "message": notice}), ""

    def add_to_the_prompt(self, context: str, event: HookEvent) -> Answer:
        return 0, quick_json.dumps({"additionalContext": context}), ""

    def user_settings(self) -> str:
        return os.path.join(self.user_folder(), "hooks", "assay.json")

    def user_skills(self) -> str:
        return os.path.join(self.user_folder(), "skills")

    def skeleton(self) -> Json:
        return {"version": 1}

    def commands(self, kind: str, call: list[str]) -> Json:
        import shlex

        from assay.guard.hook_lines import for_posix, for_powershell

        bash = for_posix(call) if kind in self.exit_code_blocks else shlex.join(call)
        return {"bash": bash, "powershell": for_powershell(call)}

    def entry(self, kind: str, call: list[str], seconds: int) -> Json:
        return self.handler(kind, call, seconds)

    def obstacles(self, root: str, file: str, read: Read) -> Iterator[tuple[str, str]]:
        switches = (
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
            ".claude/settings.local.json",
        )
        for path in (file, *(f"{root}/{name}" for name in switches)):
            if read(path).get("disableAllHooks"):
                yield f"{path} sets disableAllHooks", "remove that key"

    def distrust(self, root: str, file: str, read: Read) -> tuple[str, str] | None:
        trusted = read(os.path.join(self.user_folder(), "config.json")).get("trustedFolders", [])
        is_trusted = os.environ.get("COPILOT_ALLOW_ALL") == "true" or any(is_within(root, folder) for folder in trusted)
        if file == self.user_settings() or is_trusted:
            return None
        return "Copilot runs no hook of a folder that it does not trust", "start copilot here, and trust the folder"

    def user_servers(self) -> list[str]:
        return [os.path.join(self.user_folder(), "mcp-config.json")]

    def subagents(self) -> str:
        return ".github/agents"

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        names = [*self.names_for(tools), *(f"{name}/*" for name in servers)]
        # Without these two keys it drops the whole agent, and says nothing.
        local = {name: {"type": "local", **server, "tools": ["*"]} for name, server in servers.items()}
        return {"tools": names} | ({"mcp-servers": local} if servers else {})


HOST = Copilot()
