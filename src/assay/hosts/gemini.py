"""Google's Gemini CLI."""

from __future__ import annotations

import os

from assay.guard.marker import is_within
from assay.hosts.protocol import PROMPT, STOP, TOOL, HookEvent, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from assay.hosts.protocol import Json, Read


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    programs = ("gemini",)
    folder = ".gemini"
    settings = ".gemini/settings.json"
    events = (("BeforeTool", TOOL), ("BeforeAgent", PROMPT), ("AfterAgent", STOP))
    signs = ("GEMINI.md",)
    default_timeout = 60
    timeout_unit = 1000
    allows_comments = True
    exit_code_blocks = (TOOL, PROMPT, STOP)  # it takes any exit code above 1, with text, for a denial
    servers = (settings,)
    tool_names = (
        ("read", "read_file list_directory glob grep_search"),
        ("edit", "replace write_file"),
        ("shell", "run_shell_command"),
        ("web", "web_fetch google_web_search"),
    )

    def read(self, payload: Json) -> HookEvent:
        for name in [name for name in os.environ if name.startswith("ASSAY_") and not os.environ[name]]:
            del os.environ[name]  # its settings pass on a variable that is not set as an empty one
        return super().read(payload)

    def closing_message(self, event: HookEvent) -> str:
        """Its payload joins all that the agent said in the turn, even what it has since taken back."""
        whole = str(event.payload.get("prompt_response") or "").strip()
        last = super().closing_message(event).strip()
        if last and whole.endswith(last):
            return last
        return whole if event.is_first_stop else whole.rpartition("\n")[2]

    def user_folder(self) -> str:
        return os.path.join(os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~"), self.folder)

    def user_skills(self) -> str:
        return os.path.join(os.path.dirname(self.user_folder()), self.skills)

    def handler(self, kind: str, call: list[str], seconds: int) -> Json:
        from assay.guard.hook_lines import PASSED_ON

        return super().handler(kind, call, seconds) | {"env": PASSED_ON}

    def distrust(self, root: str, file: str, read: Read) -> tuple[str, str] | None:
        if self._trusts(root, read):
            return None
        return "Gemini CLI runs no hook in a folder that it does not trust", "start gemini here, and trust the folder"

    def _trusts(self, root: str, read: Read) -> bool:
        if os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
            return False
        if (forced := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
            return forced == "true"
        if read(self.user_settings()).get("security", {}).get("folderTrust", {}).get("enabled") is False:
            return True
        default = os.path.join(self.user_folder(), "trustedFolders.json")
        rules = read(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or default)
        for path in sorted(rules, key=len, reverse=True):
            folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if is_within(root.lower(), os.path.realpath(folder).lower()):  # it saves them in lower case on a Mac
                return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False

    def obstacles(self, root: str, file: str, read: Read) -> Iterator[tuple[str, str]]:
        for path in (f"{root}/{self.settings}", self.user_settings()):
            config = read(path).get("hooksConfig", {})
            disabled = (self.is_called_by({"command": command}) for command in config.get("disabled", []))
            if config.get("enabled") is False or any(disabled):
                yield f"hooksConfig in {path} turns the hooks off", "remove that setting"

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        # Its documentation says mcpServers, but its loader refuses that key.
        return {"tools": self.names_for(tools)} | ({"mcp_servers": servers} if servers else {})


HOST = Gemini()
