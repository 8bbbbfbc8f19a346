"""Finds a tool call's effects. Hosts and MCP servers name tools and arguments alike, so one reading serves all."""

from __future__ import annotations

import os

from assay.guard import quick_json
from assay.guard.effects import DELETE, MOVE, WRITE, Effect, UnreadableError, known, replacing, writing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from assay.hosts.protocol import HookEvent, Json

# Words in a tool's name. The first kind that has one of them is the tool's.
_KINDS = {
    "shell": "bash powershell shell terminal exec command cmd process monitor",
    "other": "todo todowrite memory memories issue comment pull plan task agent skill directory dir folder",
    DELETE: "delete remove rm unlink trash",
    MOVE: "move rename mv",
    "copy": "copy cp",
    WRITE: "write edit multiedit create replace put insert append patch save update modify overwrite apply",
    "read": "read view get list ls search grep glob find open show cat info stat tree diff fetch run test lint",
}
_PATHS = ("filepath", "path", "notebookpath", "relativepath", "absolutepath", "targetfile", "filename", "file", "uri")
_SOURCES = ("source", "src", "from", "oldpath", "sourcepath")
_DESTINATIONS = ("destination", "dest", "dst", "to", "newpath", "destinationpath", "target")
_FOLDERS = ("workdir", "dirpath", "cwd", "workingdirectory", "directory")
_CONTENTS = ("content", "contents", "filetext", "text", "data")
_PAIRS = (("oldstring", "newstring"), ("oldstr", "newstr"), ("oldtext", "newtext"))
_PATCHES = ("patchtext", "patch", "input", "command", "diff")
_ENVELOPE = "*** Begin Patch"


def read_call(tool: str, arguments: object, cwd: str, report: Callable[[Effect], None], roots: list[str]) -> None:
    """Reports each effect. `roots` are those of the open tasks nearby."""
    if isinstance(arguments, str):
        arguments = quick_json.loads(arguments) if arguments.lstrip().startswith("{") else {"input": arguments}
    kind, words = _kind(tool)
    fields = _normalised(arguments)
    line = _first(fields, ("command", "cmd", "script", "input"))
    if kind == "shell" and isinstance(line, str | list):
        folder = _first(fields, _FOLDERS)
        return _read_shell(line, os.path.join(cwd, folder) if isinstance(folder, str) else cwd, report, roots)
    if tool.lower() in ("bash", "shell", "write", "edit") and not fields:
        raise UnreadableError(f"the hook's input has no arguments for {tool}")
    if "owner" in fields and "repo" in fields:  # the file is on a server
        return None
    for effect in _file_effects(kind, words, fields, cwd):
        report(effect)
    return None


def kinds_of(event: HookEvent) -> set[str]:
    """Returns the roster's kinds of tool that this call needs. Assay's own tools need none."""
    kind, words = _kind(event.tool)
    line = str(_first(_normalised(event.arguments), ("command", "cmd")))
    is_plain = line.startswith(("assay triage ", "assay status")) and not set(line) & set(";&|<>$`\n")
    if is_plain or event.tool.startswith(("mcp__assay__", "mcp_assay_", "assay-", "assay_")):
        return set()
    needs = {
        "mcp": event.tool.lower().startswith("mcp") or "mcp_context" in event.payload,
        "shell": kind == "shell",
        "web": not words.isdisjoint(("web", "webfetch", "websearch")),
    }
    return {name for name, is_needed in needs.items() if is_needed}


def delegates(tool: str) -> bool:
    """Says whether the tool starts a subagent, whose calls may come under a session of their own."""
    return not _kind(tool)[1].isdisjoint(("task", "agent", "subagent"))


def may_write(tool: str) -> bool:
    kind, words = _kind(tool)
    return kind != "read" or not words.isdisjoint(("run", "test", "lint"))


def _kind(tool: str) -> tuple[str, set[str]]:
    name = tool.rpartition("__")[2][:200]  # without an MCP server's name
    plain = (char if char.isalnum() else " " for char in name)
    spaced = "".join(f" {char}" if char.isupper() else char for char in plain)
    words = {*spaced.lower().split(), name.lower()}
    return next((kind for kind, keywords in _KINDS.items() if not words.isdisjoint(keywords.split())), "unknown"), words


def _read_shell(line: str | list[object], cwd: str, report: Callable[[Effect], None], roots: list[str]) -> None:
    from assay.guard.shell.reader import ShellReader
    from assay.guard.shell.state import Disk

    shell = ShellReader(Disk(report, roots), os.path.normpath(cwd))
    if isinstance(line, str):
        shell.read(line)
    else:
        shell.run(list(map(str, line)))


def _file_effects(kind: str, words: set[str], fields: Json, cwd: str) -> Iterator[Effect]:
    patch = next((text for text in map(fields.get, _PATCHES) if isinstance(text, str) and "\n" in text), "")
    if _ENVELOPE in patch or (patch and "patch" in words):
        from assay.guard.shell import patches

        yield from patches.of_envelope(patch, cwd) if _ENVELOPE in patch else patches.of_diff(patch, cwd)
    if kind == "other" and not words.isdisjoint(("directory", "dir", "folder")):
        kind = next((removal for removal in (DELETE, MOVE) if not words.isdisjoint(_KINDS[removal].split())), kind)
    if kind == "unknown" and any(key in fields for key in (*_CONTENTS, "newstring", "newstr", "edits")):
        kind = WRITE
    if fields.get("command") == "view" or fields.get("dryrun") is True:
        return
    if kind in (MOVE, "copy"):
        yield from (Effect(MOVE, path) for path in _paths(fields, (*_SOURCES, *_PATHS), cwd) if kind == MOVE)
        yield from (Effect(WRITE, path) for path in _paths(fields, _DESTINATIONS, cwd))
    elif kind == DELETE:
        yield from (Effect(DELETE, path) for path in _paths(fields, (*_PATHS, "paths", "files"), cwd))
    elif kind == WRITE:
        inner = [_normalised(item) for key in ("files", "edits") for item in as_list(fields.get(key))]
        for item in (fields, *inner):
            yield from (_write(path, item, "append" in words) for path in _paths(item, (*_PATHS, "paths"), cwd))


def _write(path: str, fields: Json, appends: bool) -> Effect:
    edits = [_normalised(edit) for edit in as_list(fields.get("edits"))] or [fields]
    pairs = [(str(edit[old]), str(edit[new])) for edit in edits for old, new in _PAIRS if old in edit and new in edit]
    if pairs:
        return replacing(path, pairs, everywhere=bool(fields.get("replaceall") or fields.get("allowmultiple")))
    if isinstance(text := _first(fields, _CONTENTS), str):
        return writing(path, known(text), append=appends or fields.get("mode") == "append")
    return Effect(WRITE, path)


def _paths(fields: Json, keys: tuple[str, ...], cwd: str) -> list[str]:
    names = (name for key in keys for name in as_list(fields.get(key)) if isinstance(name, str) and name)
    return [os.path.join(cwd, os.path.expanduser(name.removeprefix("file://").replace("\0", ""))) for name in names]


def _normalised(arguments: object) -> Json:
    items = arguments.items() if isinstance(arguments, dict) else ()
    return {key.replace("_", "").lower(): value for key, value in items}


def _first(fields: Json, keys: tuple[str, ...]) -> object:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def as_list(value: object) -> list[object]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
