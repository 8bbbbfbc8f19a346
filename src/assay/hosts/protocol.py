"""`Host` holds what differs between coding agents. Its defaults are Claude Code's, which most of them follow."""

from __future__ import annotations

import os

from assay.guard import quick_json
from assay.guard.effects import UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Json = dict[str, Any]
    Answer = tuple[int, str, str]  # the exit code, stdout and stderr
    Read = Callable[[str], Json]  # a settings file, by its path; empty if it is absent or unreadable

TOOL = "tool"
STOP = "stop"
PROMPT = "prompt"
START = "start"
CONFIG = "config"
OTHER = "other"
SILENCE = (0, "", "")  # an explicit allow would skip the host's own permission prompt


class HookEvent:
    def __init__(self, kind: str, agent: str, payload: Json, session: object, folder: object) -> None:
        self.kind = kind
        self.agent = agent
        self.payload = payload
        self.session = str(session or "")[:200].encode(errors="replace").decode()
        self.folder = folder if isinstance(folder, str) and "\0" not in folder else ""
        self.tool = ""
        self.arguments: object = None

    @property
    def is_first_stop(self) -> bool:
        return not (self.payload.get("stop_hook_active") or self.payload.get("loop_count"))

    @property
    def running_subagents(self) -> int:
        """Claude Code also stops to wait for these. A background shell does not count: a server never ends."""
        tasks = objects_in(self.payload.get("background_tasks"))
        agents = [task for task in tasks if task.get("type") in ("subagent", "workflow")]
        return sum(task.get("status") in ("running", "pending") for task in agents)

    def calling(self, tool: object, arguments: object) -> HookEvent:
        if self.kind == TOOL:
            if not isinstance(tool, str):
                raise UnreadableError("the hook's input names no tool")
            self.tool = tool
            self.arguments = arguments
        return self


class Host:
    name: str
    title: str
    programs: tuple[str, ...]  # on PATH
    folder: str  # in a project and in the user's home
    settings: str  # where a project keeps its hooks
    home_variable = ""  # moves the user's folder
    events: tuple[tuple[str, str], ...] = (("PreToolUse", TOOL), ("UserPromptSubmit", PROMPT), ("Stop", STOP))
    skills = ".agents/skills"
    signs: tuple[str, ...] = ()  # other files which show that a project uses it
    default_timeout = 600.0
    timeout_key = "timeout"
    timeout_unit = 1
    allows_comments = False
    uses_plugin = False  # it loads code, and has no settings for hooks
    can_refuse_a_stop = True
    can_add_to_a_prompt = True
    exit_code_blocks: tuple[str, ...] = ()  # for these kinds of event, so the shell must neither lose nor invent one
    most_refused_stops = 0  # in a row, after which it ends the turn as if all were well; 0 for no limit
    refused_stops_variable = ""  # changes that limit
    servers: tuple[str, ...]  # where a project may list its MCP servers; a new list goes in the first
    servers_key = "mcpServers"
    server_timeout_key = "timeout"
    server_timeout_unit = 1000
    subagent_suffix = ".md"
    subagents_have_servers = True
    tool_names: tuple[tuple[str, str], ...] = ()  # its names for each kind of tool in the roster

    # The protocol

    def read(self, payload: Json) -> HookEvent:
        name = payload.get("hook_event_name")
        if not isinstance(name, str) and "tool_name" not in payload:
            raise UnreadableError("the hook's input names no event")
        if not name and "tool_name" in payload:
            kind = TOOL
        else:
            kind = dict(self.events).get(name or "") or (START if str(name).lower() == "sessionstart" else OTHER)
        event = HookEvent(kind, self.name, payload, payload.get("session_id"), payload.get("cwd"))
        return event.calling(payload.get("tool_name"), payload.get("tool_input"))

    def closing_message(self, event: HookEvent) -> str:
        """Returns the words with which the agent ends its turn, or "" if they are not known."""
        from assay.hosts.transcript import last_message, wait_for_hook_record

        payload = event.payload
        if isinstance(said := payload.get("last_assistant_message"), str):
            return said
        transcript = payload.get("transcript_path") or payload.get("transcriptPath")
        if event.agent == "copilot":  # it runs Claude Code's hooks too
            wait_for_hook_record(transcript, payload.get("timestamp"))
        return last_message(transcript)

    def allow(self, event: HookEvent | None) -> Answer:
        return SILENCE

    def deny(self, reason: str, event: HookEvent | None) -> Answer:
        return 2, "", reason

    def send_back(self, reason: str, event: HookEvent) -> Answer:
        return 0, quick_json.dumps({"decision": "block", "reason": reason}), ""

    def tell(self, notice: str, event: HookEvent) -> Answer:
        return 0, quick_json.dumps({"systemMessage": notice}), ""

    def add_to_the_prompt(self, context: str, event: HookEvent) -> Answer:
        output = {"hookEventName": event.payload.get("hook_event_name"), "additionalContext": context}
        return 0, quick_json.dumps({"hookSpecificOutput": output}), ""

    # The settings

    def user_folder(self) -> str:
        return os.environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), self.folder)

    def user_settings(self) -> str:
        return os.path.join(self.user_folder(), os.path.basename(self.settings))

    def user_skills(self) -> str:
        return os.path.join(os.path.expanduser("~"), self.skills)

    def skeleton(self) -> Json:
        """Returns what its settings file must hold beside the hooks."""
        return {}

    def commands(self, kind: str, call: list[str]) -> Json:
        """Returns the keys of a handler that start the hook."""
        from assay.guard import hook_lines

        # The other hooks may fail where Assay is missing: that blocks nothing, and the person sees it.
        return {"command": hook_lines.portable(call) if kind in self.exit_code_blocks else hook_lines.plain(call)}

    def entry(self, kind: str, call: list[str], seconds: int) -> Json:
        return {"hooks": [self.handler(kind, call, seconds)]}

    def handler(self, kind: str, call: list[str], seconds: int) -> Json:
        return {"type": "command", **self.commands(kind, call), self.timeout_key: seconds * self.timeout_unit}

    def plugin(self, program: list[str]) -> str:
        """Returns the plug-in's source, for a host that `uses_plugin`."""
        raise NotImplementedError

    def extras(self) -> dict[str, str]:
        """Returns more files to install, by their paths from the folder of its settings."""
        return {}

    def obstacles(self, root: str, file: str, read: Read) -> Iterator[tuple[str, str]]:
        """Yields each reason why the hooks in `file` would not fire, with its remedy."""
        yield from ()

    def distrust(self, root: str, file: str, read: Read) -> tuple[str, str] | None:
        """Returns a reason and a remedy if the host waits for the user to trust the hooks."""
        return None

    def installed(self, settings: Json) -> dict[str, Json]:
        """Returns Assay's handler for each kind of event that has one."""
        hooks = settings.get("hooks")
        if not isinstance(hooks, dict):
            return {}
        return {
            kind: handler
            for event, kind in self.events
            for handler in handlers_in(hooks.get(event))
            if self.is_called_by(handler)
        }

    def is_called_by(self, handler: Json) -> bool:
        return "assay" in command_of(handler) and f" hook {self.name}" in command_of(handler)

    def owns(self, handler: Json) -> bool:
        """Says whether `init` writes such a handler. A command with anything else in it is the user's."""
        from assay.guard.hook_lines import own_call

        return (own_call(handler) or [""])[-1] == self.name

    # The MCP server and the subagents

    def user_servers(self) -> list[str]:
        return [os.path.join(self.user_folder(), os.path.basename(name)) for name in self.servers]

    def servers_skeleton(self) -> Json:
        return {}

    def server(self, command: list[str], seconds: int) -> Json:
        return {"command": command[0], "args": command[1:], self.server_timeout_key: seconds * self.server_timeout_unit}

    def subagents(self) -> str:
        return f"{self.folder}/agents"

    def subagent(self, tools: tuple[str, ...], servers: dict[str, Json]) -> Json:
        """Returns the settings that keep a subagent to these kinds of tool, and give it these servers."""
        return {"tools": self.names_for(tools)} | ({self.servers_key: servers} if servers else {})

    def names_for(self, tools: tuple[str, ...]) -> list[str]:
        return [name for kind, names in self.tool_names if kind in tools for name in names.split()]


def may_be_under_powershell() -> bool:
    """PowerShell sets this variable for what it starts. Windows sets it for every process."""
    return "PSModulePath" in os.environ


def objects_in(value: object) -> list[Json]:
    """Returns the objects in a JSON array, and none for any other value."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def handlers_of(entry: object) -> list[Json]:
    return objects_in(entry.get("hooks", [entry])) if isinstance(entry, dict) else []


def handlers_in(entries: object) -> list[Json]:
    return [handler for entry in objects_in(entries) for handler in handlers_of(entry)]


def command_of(handler: Json) -> str:
    return str(handler.get("command") or handler.get("bash") or "")
