"""Keeps the base's version of each changed file, and lays out either side in a copy for a checker to read."""

import contextlib
import copy
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from assay.code_gate.change import Change
from assay.code_gate.checkers.config_files import text_of
from assay.code_gate.files import copies
from assay.code_gate.files.copies import RunLocation
from assay.project.ci import is_ci
from assay.project.root import Project
from assay.project.tree import survey

_MOST_HOLDERS = 20
_TOOL_CACHES = (".cache", ".tmp")  # in node_modules


class Versions:
    """Make this before the base's tests run, because later steps put the change's tests into the base's copy."""

    def __init__(self, project: Project, change: Change) -> None:
        self.project = project
        self.head = change.head
        self.changed = frozenset(change.paths())
        self.originals = change.base.top.parent / "assay-originals"
        self._visible = change.visible
        # An agent can write to the state folder, so CI trusts no cache there.
        self.tool_caches = self.originals.with_name("assay-caches") if is_ci() else project.state / "checkers"
        self._forget()
        self.originals.mkdir()
        copies.replace(self.originals, change.base.root, self.changed)

    def anew(self) -> Self:
        """Returns versions that share no memory of the change's files with these, since a test may write to one."""
        other = copy.copy(self)
        other._forget()
        return other

    def _forget(self) -> None:
        self._lines_after = cache(lambda path: self.after(path).split("\n"))
        self.origin = cache(self._origin)
        vars(self).pop("_old_lines", None)

    def before(self, path: str) -> str:
        return text_of(self.file_at_the_base(path))

    def after(self, path: str) -> str:
        return text_of(self.head.root / path)

    def file_at_the_base(self, path: str) -> Path:
        return (self.originals if path in self.changed else self.head.root) / path

    def is_ignored(self, path: str) -> bool:
        return self._visible is not None and path not in self._visible and path not in self.changed

    def _origin(self, path: str) -> str:
        """Returns the base's file that most of a new file came from, or else the path itself."""
        if path not in self.changed or os.path.lexists(self.originals / path):
            return path
        lines = _distinct_lines(self.after(path))
        shared = Counter(source for line in lines for source in self._old_lines.get(line, ()))
        best = max(shared, key=lambda source: (shared[source], source), default=path)
        return best if shared[best] * 2 > len(lines) else path

    def is_written(self, path: str, number: int) -> bool:
        """Says whether the change wrote this line of a file, and did not just move it."""
        if path not in self.changed:
            return False
        line = "".join(self._lines_after(path)[number - 1 : number]).strip()
        return bool(line) and line not in self._old_lines

    @cached_property
    def _old_lines(self) -> dict[str, list[str]]:
        """Maps each line of the changed files at the base to the first few files that lost it."""
        files: dict[str, list[str]] = {}
        for path in sorted(self.changed):
            kept = _distinct_lines(self.after(path))
            for line in _distinct_lines(self.before(path)):
                holders = files.setdefault(line, [])
                if len(holders) < _MOST_HOLDERS and line not in kept:
                    holders.append(path)
        return files

    @contextlib.contextmanager
    def copy(self, restored: Iterable[str] = (), rewritten: dict[str, str] | None = None) -> Iterator[RunLocation]:
        """Copies the change, with the base's version of the `restored` files and new text in the `rewritten` ones."""
        restored = list(restored)
        with copies.full_copy(self.project, self.head.top) as location:
            copies.replace(location.root, self.originals, restored)
            for path, text in (rewritten or {}).items():
                copies.remove(location.root, path)  # it may be a link to one of the user's files
                (location.root / path).write_text(text, encoding="utf-8")
            for file in (location.root / path for path in (*restored, *(rewritten or ()))):
                if file.is_file() and not file.is_symlink():
                    # A tool's cache takes a file of the same size and time for the same file.
                    moment = zlib.crc32(file.read_bytes()) >> 2
                    os.utime(file, (moment, moment))
            for folder in survey(location.top).dependencies:
                for link in (location.top / folder / name for name in _TOOL_CACHES):
                    if not link.parent.is_symlink() and link.is_symlink():
                        link.unlink()
            yield location


def _distinct_lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}
