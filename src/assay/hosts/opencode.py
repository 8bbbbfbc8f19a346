"""OpenCode. It loads a plug-in, which passes each event on to the hook. It cannot refuse a stop."""

from __future__ import annotations

import os

from assay.guard.own_files import opencode_plugin
from assay.hosts.protocol import OTHER, PROMPT, STOP, TOOL, HookEvent, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from assay.hosts.protocol import Json, Read


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    folder = ".opencode"
    settings = ".opencode/plugins/assay.js"
    default_timeout = 86_400  # it sets none
    can_refuse_a_stop = False
    can_add_to_a_prompt = False
    allows_comments = True
    uses_plugin = True
    servers = ("opencode.json", "opencode.jsonc")
    signs = servers
    servers_key = "mcp"
    subagents_have_servers = False
    tool_names = (
        ("read", "read grep glob list"),
        ("edit", "edit"),
        ("shell", "bash"),
        ("web", "webfetch websearch"),
        ("mcp", "assay_*"),
    )

    def read(self, payload: Json) -> HookEvent:
        tool_input = payload.get("input")
        folder = payload.get("directory")
        if isinstance(tool_input, dict):
            event = HookEvent(TOOL, self.name, payload, tool_input.get("sessionID"), folder)
            return event.calling(tool_input.get("tool"), payload["output"]["args"])
        kind = {"session.idle": STOP, "chat.message": PROMPT}.get(payload["type"], OTHER)
        return HookEvent(kind, self.name, payload, payload.get("properties", {}).get("sessionID"), folder)

    def user_folder(self) -> str:
        return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), self.name)

    def user_settings(self) -> str:
        return os.path.join(self.user_folder(), "plugins", "assay.js")

    def plugin(self, program: list[str]) -> str:
        return opencode_plugin(program)

    def obstacles(self, root: str, file: str, read: Read) -> Iterator[tuple[str, str]]:
        project_switches = () if file == self.user_settings() else ("OPENCODE_DISABLE_PROJECT_CONFIG",)
        for name in ("OPENCODE_PURE", *project_switches):
            if os.environ.get(name, "0").lower() in ("1", "true"):
                yield f"{name} keeps OpenCode from loading the plug-in", "unset it"

    def servers_skeleton(self) -> Json:
        return {"$schema": "https://opencode.ai/config.json"}  # or it writes this in itself

    def server(self, command: list[str], seconds: int) -> Json:
        return {"type": "local", "command": command, "timeout": seconds * self.server_timeout_unit}

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        # Only denials: an "allow" would override what the user has set to "ask".
        denied = self.names_for(tuple(kind for kind, _ in self.tool_names if kind not in tools))
        return {"mode": "subagent", "permission": dict.fromkeys([*denied, "task"], "deny")}


HOST = OpenCode()
