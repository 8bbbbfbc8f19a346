"""Finds the effects of a unified or context diff, or of the envelope of the `apply_patch` tool."""

import os
from collections.abc import Iterable, Iterator

from assay.guard.effects import DELETE, MOVE, WRITE, Effect, known, replacing, writing
from assay.guard.shell.syntax import unescaped

_HEADS = ("*** Add File:", "*** Update File:", "*** Delete File:")
_GIT = "diff --git "
_NOTHING = "/dev/null"


def of_envelope(patch: str, cwd: str) -> list[Effect]:
    effects = []
    all_lines = _lines(patch)
    for head, *lines in _sections(all_lines, _heads(all_lines)):
        path = os.path.join(cwd, head.partition(":")[2].strip())
        if "Delete" in head.partition(":")[0]:
            effects.append(Effect(DELETE, path))
        elif "Add" in head.partition(":")[0]:
            effects.append(writing(path, known("".join(f"{line[1:]}\n" for line in lines if line[:1] == "+"))))
        elif lines and lines[0].strip().startswith("*** Move to:"):
            effects += [Effect(MOVE, path), Effect(WRITE, os.path.join(cwd, lines[0].partition(":")[2].strip()))]
        else:
            effects.append(replacing(path, _hunks(lines)))
    return effects


def of_diff(patch: str, cwd: str, strip: int | None = 1, reverse: bool = False) -> list[Effect]:
    """With no `strip`, a name is taken whole if there is such a file, as `patch` does."""

    def path(name: str, levels: int | None = strip) -> str:
        name = unquoted(name.partition("\t")[0].strip())
        if levels is None:
            return os.path.join(cwd, name if os.path.lexists(os.path.join(cwd, name)) else os.path.basename(name))
        return os.path.join(cwd, name.split("/", levels)[-1])

    effects = []
    lines = _lines(patch)
    for line in lines:
        if line.startswith(("rename from ", "rename to ", "copy to ")):
            leaves = line.startswith("rename from ") != reverse
            effects.append(Effect(MOVE if leaves else WRITE, path(line.split(" ", 2)[2], 0)))
    for old, new, *body in _sections(lines, (at for at in range(len(lines)) if _starts_a_file(lines, at))):
        if old.startswith(_GIT):  # an empty or binary file has no other header
            if new.startswith(("deleted file", "new file", "old mode")) or "GIT binary patch" in body[:1]:
                gone = new.startswith("new file" if reverse else "deleted file")
                effects.append(Effect(DELETE if gone else WRITE, path(_second_name(old.removeprefix(_GIT)))))
        else:
            is_unified = old.startswith("--- ")
            old, new = (new[4:], old[4:]) if reverse else (old[4:], new[4:])
            pairs = [pair[::-1] if reverse else pair for pair in _hunks(body)]
            named = old if os.path.lexists(path(old)) and not os.path.lexists(path(new)) else new
            gone = new.startswith(_NOTHING)
            edit = replacing(path(named), pairs) if is_unified else Effect(WRITE, path(named))
            effects.append(Effect(DELETE, path(old)) if gone else edit)
    return effects


def unquoted(name: str) -> str:
    """git writes an unusual name as a C string of its bytes."""
    return unescaped(name[1:].removesuffix('"')) if name.startswith('"') else name


def _lines(patch: str) -> list[str]:
    """Only a line feed ends a line: a form feed, say, is part of the text."""
    return patch.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _heads(lines: list[str]) -> Iterator[int]:
    """A head may be indented, except within an update, where that makes it a line of context."""
    is_update = False
    for at, line in enumerate(lines):
        if (line if is_update else line.lstrip()).startswith(_HEADS):
            is_update = line.lstrip().startswith("*** Update") and line.startswith("*")
            yield at
        elif line.startswith("*** End"):
            is_update = False


def _starts_a_file(lines: list[str], at: int) -> bool:
    first, second, third, *_ = (*lines[at : at + 3], "", "")
    if first.startswith(_GIT):
        return bool(second)
    return (first[:4], second[:4], third[:2]) in (("--- ", "+++ ", "@@"), ("*** ", "--- ", "**"))


def _second_name(names: str) -> str:
    """git's two names may hold spaces. Unless the file is renamed, they differ only in their prefixes."""
    middle = len(names) // 2
    if names[middle : middle + 1] == " " and names[:middle].split("/", 1)[-1] == names[middle + 1 :].split("/", 1)[-1]:
        return names[middle + 1 :]
    return names[max(names.rfind(" b/"), names.rfind(' "b/')) + 1 :]


def _sections(lines: list[str], heads: Iterable[int]) -> list[list[str]]:
    starts = list(heads)
    return [[*lines[start:end], "\\"] for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)]


def _hunks(lines: list[str]) -> list[tuple[str, str]]:
    hunks: list[list[str]] = [[]]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if line.startswith("@@"):
            hunks.append([])
        elif line == "-- " and following[:1].isdigit():  # git's version, with which it signs a mailed patch
            break
        elif line[:1] in (" ", "+", "-", ""):
            ending = "" if following.startswith("\\ ") else "\n"  # "\ No newline at end of file"
            hunks[-1].append((line or " ") + ending)
    sides = (["".join(line[1:] for line in hunk if line[0] != other) for other in "+-"] for hunk in hunks)
    return [(old, new) for old, new in sides if old != new]
