"""OpenAI's Codex CLI."""

from __future__ import annotations

import os

from assay.guard import quick_json
from assay.guard.own_files import CODEX_RULES
from assay.hosts.protocol import HookEvent, Host, handlers_of, may_be_under_powershell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from assay.hosts.protocol import Answer, Json, Read

# Codex hands a server only the variables that are named.
_PASSED_ON = ("ASSAY_AGENT", "ASSAY_HOME", "ASSAY_LIMITS", "ASSAY_RUN", "ASSAY_SERVER", "ASSAY_TOKEN", "VIRTUAL_ENV")


class Codex(Host):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    folder = ".codex"
    settings = ".codex/hooks.json"
    home_variable = "CODEX_HOME"
    servers = (".codex/config.toml",)
    servers_key = "mcp_servers"
    server_timeout_key = "tool_timeout_sec"
    server_timeout_unit = 1
    subagent_suffix = ".toml"
    subagents_have_servers = False  # it ignores them

    def deny(self, reason: str, event: HookEvent | None) -> Answer:
        """PowerShell turns exit code 2 into 1, on which Codex goes on. Its command must suit cmd.exe too."""
        if not may_be_under_powershell():
            return super().deny(reason, event)
        output = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
        return 0, quick_json.dumps({"hookSpecificOutput": output}), ""

    def extras(self) -> dict[str, str]:
        return {"rules/assay.rules": CODEX_RULES}

    def obstacles(self, root: str, file: str, read: Read) -> Iterator[tuple[str, str]]:
        user_config = os.path.join(self.user_folder(), "config.toml")
        for path in (f"{root}/.codex/config.toml", user_config):
            if read(path).get("features", {}).get("hooks") is False:
                yield f"{path} sets features.hooks to false", "remove that key"
        if read(user_config).get("projects", {}).get(root, {}).get("trust_level") == "untrusted":
            yield "Codex does not trust this project", f"change its trust_level in {user_config}"

    def distrust(self, root: str, file: str, read: Read) -> tuple[str, str] | None:
        records = read(os.path.join(self.user_folder(), "config.toml")).get("hooks", {}).get("state", {})
        for event, name in (("PreToolUse", "pre_tool_use"), ("Stop", "stop")):
            for group, entry in enumerate(read(file)["hooks"][event]):
                for index, handler in enumerate(handlers_of(entry)):
                    record = records.get(f"{file}:{name}:{group}:{index}", {})
                    if self.is_called_by(handler) and not ("trusted_hash" in record and record.get("enabled", True)):
                        return "Codex runs no hook until you trust it", "start codex, and trust Assay's hooks in /hooks"
        return None

    def server(self, command: list[str], seconds: int) -> Json:
        return super().server(command, seconds) | {"env_vars": list(_PASSED_ON)}

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        # Its documentation has these keys, but the version that was run gives a subagent all that its parent has.
        limits = (("edit", "sandbox_mode", "read-only"), ("web", "web_search", "disabled"))
        return {key: value for kind, key, value in limits if kind not in tools}


HOST = Codex()
