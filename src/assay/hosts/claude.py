"""Claude Code. Copilot and Cursor run its hooks too, and each needs its own reply."""

from __future__ import annotations

import os

from assay.hosts import host_named
from assay.hosts.protocol import CONFIG, TOOL, HookEvent, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from assay.hosts.protocol import Answer, Json, Read


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    programs = ("claude",)
    folder = ".claude"
    settings = ".claude/settings.json"
    home_variable = "CLAUDE_CONFIG_DIR"
    events = (*Host.events, ("ConfigChange", CONFIG))
    skills = ".claude/skills"
    signs = ("CLAUDE.md",)
    exit_code_blocks = (TOOL, CONFIG)
    most_refused_stops = 8
    refused_stops_variable = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
    servers = (".mcp.json",)
    tool_names = (
        ("read", "Read Grep Glob"),
        ("edit", "Edit Write NotebookEdit"),
        ("shell", "Bash"),
        ("web", "WebFetch WebSearch"),
    )

    def read(self, payload: Json) -> HookEvent:
        if "conversation_id" in payload:
            return host_named("cursor").read(payload)
        event = super().read(payload)
        if "timestamp" in payload and "permission_mode" not in payload:
            event.agent = "copilot"
        return event

    def deny(self, reason: str, event: HookEvent | None) -> Answer:
        # With exit 2 the call is denied whoever sent it, and the JSON carries the reason to a guest.
        guest = host_named(event.agent).deny(reason, event)[1] if event and event.agent != self.name else ""
        return 2, guest, reason

    def send_back(self, reason: str, event: HookEvent) -> Answer:
        return self._sender(event).send_back(reason, event)

    def tell(self, notice: str, event: HookEvent) -> Answer:
        return self._sender(event).tell(notice, event)

    def add_to_the_prompt(self, context: str, event: HookEvent) -> Answer:
        return self._sender(event).add_to_the_prompt(context, event)

    def _sender(self, event: HookEvent) -> Host:
        return Host() if event.agent == self.name else host_named(event.agent)

    def user_skills(self) -> str:
        return os.path.join(self.user_folder(), "skills")

    def handler(self, kind: str, call: list[str], seconds: int) -> Json:
        return super().handler(kind, call, seconds) | ({"onFailure": "block"} if kind == TOOL else {})

    def obstacles(self, root: str, file: str, read: Read) -> Iterator[tuple[str, str]]:
        # The nearest file that has the key decides.
        for path in (f"{root}/.claude/settings.local.json", f"{root}/{self.settings}", self.user_settings()):
            if (is_off := read(path).get("disableAllHooks")) is not None:
                if is_off:
                    yield f"{path} sets disableAllHooks", "remove that key"
                return

    def user_servers(self) -> list[str]:
        return [os.path.join(os.environ.get(self.home_variable) or os.path.expanduser("~"), ".claude.json")]

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        # An empty list might be read as no limit.
        names = ["Skill", *self.names_for(tools), *(f"mcp__{name}" for name in servers)]
        return {"tools": ", ".join(names)} | ({"mcpServers": [servers]} if servers else {})


HOST = Claude()
