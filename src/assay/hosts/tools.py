"""What a tool call would do. Hosts and MCP servers name tools and arguments alike, so one reading serves them all."""

from __future__ import annotations

import json
import os

from assay.guard.effects import DELETE, MOVE, WRITE, Effect, UnreadableError, known, replacing, writing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from assay.hosts.protocol import HookEvent, Json

# Words in a tool's name. The first kind that has one of them is the tool's.
_KINDS = {
    "shell": "bash shell terminal exec command cmd process monitor",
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
        arguments = json.loads(arguments) if arguments.lstrip().startswith("{") else {"input": arguments}
    kind, words = _kind(tool)
    given = _normalised(arguments)
    line = _first(given, ("command", "cmd", "script", "input"))
    if kind == "shell" and isinstance(line, str | list):
        folder = _first(given, _FOLDERS)
        return _read_shell(line, os.path.join(cwd, folder) if isinstance(folder, str) else cwd, report, roots)
    if tool.lower() in ("bash", "shell", "write", "edit") and not given:
        raise UnreadableError(f"the hook's input has no arguments for {tool}")
    if "owner" in given and "repo" in given:  # the file is on a server
        return None
    for effect in _of_files(kind, words, given, cwd):
        report(effect)
    return None


def kinds_of(event: HookEvent) -> set[str]:
    """The kinds of tool, as the roster names them, that this call takes. Assay's own are always at hand."""
    kind, words = _kind(event.tool)
    line = str(_first(_normalised(event.arguments), ("command", "cmd")))
    is_plain = line.startswith(("assay triage ", "assay status")) and not set(line) & set(";&|<>$`\n")
    if is_plain or event.tool.startswith(("mcp__assay__", "mcp_assay_", "assay-", "assay_")):
        return set()
    takes = {
        "mcp": event.tool.lower().startswith("mcp") or "mcp_context" in event.payload,
        "shell": kind == "shell",
        "web": not words.isdisjoint(("web", "webfetch", "websearch")),
    }
    return {name for name, is_taken in takes.items() if is_taken}


def may_write(tool: str) -> bool:
    kind, words = _kind(tool)
    return kind != "read" or not words.isdisjoint(("run", "test", "lint"))


def _kind(tool: str) -> tuple[str, set[str]]:
    own = tool.rpartition("__")[2][:200]  # without an MCP server's name
    spaced = "".join(f" {char}" if char.isupper() else char if char.isalnum() else " " for char in own)
    words = {*spaced.lower().split(), own.lower()}
    return next((kind for kind, some in _KINDS.items() if not words.isdisjoint(some.split())), "unknown"), words


def _read_shell(line: str | list[object], cwd: str, report: Callable[[Effect], None], roots: list[str]) -> None:
    from assay.guard.shell.reader import ShellReader
    from assay.guard.shell.state import Disk

    shell = ShellReader(Disk(report, roots), os.path.normpath(cwd))
    if isinstance(line, str):
        shell.read(line)
    else:
        shell.run(list(map(str, line)))


def _of_files(kind: str, words: set[str], given: Json, cwd: str) -> Iterator[Effect]:
    patch = next((one for key in _PATCHES if isinstance(one := given.get(key), str) and "\n" in one), "")
    if _ENVELOPE in patch or (patch and "patch" in words):
        from assay.guard.shell import patches

        yield from patches.of_envelope(patch, cwd) if _ENVELOPE in patch else patches.of_diff(patch, cwd)
    if kind == "other" and not words.isdisjoint(("directory", "dir", "folder")):
        kind = next((one for one in (DELETE, MOVE) if not words.isdisjoint(_KINDS[one].split())), kind)
    if kind == "unknown" and any(key in given for key in (*_CONTENTS, "newstring", "newstr", "edits")):
        kind = WRITE
    if given.get("command") == "view" or given.get("dryrun") is True:
        return
    if kind in (MOVE, "copy"):
        yield from (Effect(MOVE, path) for path in _paths(given, (*_SOURCES, *_PATHS), cwd) if kind == MOVE)
        yield from (Effect(WRITE, path) for path in _paths(given, _DESTINATIONS, cwd))
    elif kind == DELETE:
        yield from (Effect(DELETE, path) for path in _paths(given, (*_PATHS, "paths", "files"), cwd))
    elif kind == WRITE:
        inner = [_normalised(one) for key in ("files", "edits") for one in _listed(given.get(key))]
        for one in (given, *inner):
            yield from (_write(path, one, "append" in words) for path in _paths(one, (*_PATHS, "paths"), cwd))


def _write(path: str, given: Json, appends: bool) -> Effect:
    edits = [_normalised(one) for one in _listed(given.get("edits"))] or [given]
    pairs = [(str(one[old]), str(one[new])) for one in edits for old, new in _PAIRS if old in one and new in one]
    if pairs:
        return replacing(path, pairs, everywhere=bool(given.get("replaceall") or given.get("allowmultiple")))
    if isinstance(text := _first(given, _CONTENTS), str):
        return writing(path, known(text), append=appends or given.get("mode") == "append")
    return Effect(WRITE, path)


def _paths(given: Json, keys: tuple[str, ...], cwd: str) -> list[str]:
    names = (name for key in keys for name in _listed(given.get(key)) if isinstance(name, str) and name)
    return [os.path.join(cwd, os.path.expanduser(name.removeprefix("file://").replace("\0", ""))) for name in names]


def _normalised(arguments: object) -> Json:
    items = arguments.items() if isinstance(arguments, dict) else ()
    return {key.replace("_", "").lower(): value for key, value in items}


def _first(given: Json, keys: tuple[str, ...]) -> object:
    return next((given[key] for key in keys if given.get(key) is not None), None)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]
