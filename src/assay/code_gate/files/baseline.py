"""A baseline records the files outside the boundary on the trusted side, to tell which have changed since."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from assay.code_gate.dependencies.pins import declares_pins
from assay.code_gate.files.languages import ANY_CODE, GO_MANIFESTS, MAX_SOURCE, is_source
from assay.code_gate.files.line_diff import shared_lines
from assay.code_gate.files.pack import Pack, PackedFile
from assay.project import git
from assay.project.root import Project


class Baseline(Struct, frozen=True):
    """A baseline is a commit, and a record of each file that differed from it."""

    commit: str | None
    overlay: dict[str, PackedFile] = {}


class ChangedFile(Struct, frozen=True):
    """This file differs from the baseline."""

    path: str
    before: bytes  # empty if the file is new, or if only its digest was kept
    after: bytes


def uncommitted(project: Project, files: Iterable[str]) -> tuple[str | None, list[str]]:
    """Returns HEAD and the files that differ from it. It believes the index, since whoever freezes is trusted."""
    if project.repository is None:
        return None, list(files)
    commit = git.commit_of(project.root, "HEAD")
    visible = git.visible_files(project.root)
    unchanged: set[str] = set()
    if commit:
        differing = git.records(project.root, "diff-index", "--name-only", "--relative", "--no-renames", commit)
        unchanged = set(git.records(project.root, "ls-files")).difference(differing)
    return commit, [path for path in files if path not in unchanged and (path in visible or is_source(path))]


def record_baseline(root: Path, commit: str | None, paths: Iterable[str], pack: Pack) -> Baseline:
    """`paths` are the files below `root` that the commit does not have as they are."""
    overlay = {}
    for path in paths:
        full = os.path.join(root, path)
        if path == path.encode(errors="replace").decode() and os.path.lexists(full):
            status = os.lstat(full)
            overlay[path] = (pack if _is_kept(path, status.st_size) else Pack()).add(full, status)
    return Baseline(commit, overlay)


def _is_kept(path: str, size: int) -> bool:
    """Data may hold secrets, so only its digest is kept. The same goes for huge files."""
    return size <= MAX_SOURCE and (path.endswith(ANY_CODE + GO_MANIFESTS) or declares_pins(path))


class BaselineComparison:
    """Compares the files below `root` with a baseline."""

    def __init__(self, baseline: Baseline, pack: Pack, repository: Path, root: Path) -> None:
        self._overlay = baseline.overlay
        self._pack = pack
        self._repository = repository
        self._root = root
        self._committed = git.files_at(repository, baseline.commit) if baseline.commit else {}

    def gone(self, present: Collection[str]) -> list[str]:
        paths = {*self._committed, *self._overlay}.difference(present)
        return [path for path in paths if not os.path.lexists(self._root / path)]

    def revised(self, digests: Mapping[str, str]) -> list[ChangedFile]:
        """Returns those of the files that differ. A deleted file is given with an empty digest."""
        changed = sorted(path for path, digest in digests.items() if not self._is_unchanged(path, digest))
        in_git = [path for path in changed if path in self._committed and path not in self._overlay]
        objects = git.read_objects(self._repository, [self._committed[path] for path in in_git]) if in_git else ()
        before = dict(zip(in_git, objects, strict=True))
        before |= {path: self._pack.contents(self._overlay[path]) for path in changed if path in self._overlay}
        return [ChangedFile(path, before.get(path) or b"", read_source_file(self._root / path)) for path in changed]

    def _is_unchanged(self, path: str, digest: str) -> bool:
        if path in self._overlay:
            return self._overlay[path].digest == digest
        return path in self._committed and git.file_has_id(self._root / path, self._committed[path])


def read_source_file(path: Path) -> bytes:
    if not path.is_file() or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(MAX_SOURCE + 1)


def added_lines(revised: Sequence[ChangedFile]) -> dict[str, set[int]]:
    """Returns the numbers of each file's new lines. A line that only moved, even from another file, is not new."""
    old = {line.strip() for file in revised for line in file.before.split(b"\n")}
    return {
        file.path: {number for number, line in enumerate(file.after.split(b"\n"), 1) if line.strip() not in old}
        for file in revised
    }


def changed_line_numbers(file: ChangedFile, *, after_deletions: bool = True) -> list[int]:
    """Returns the lines that the change wrote in one file, and each line that follows a deletion."""
    before, after = (contents.splitlines() for contents in (file.before, file.after))
    numbers: list[int] = []
    old_end = new_end = 0
    for old, new, length in (*shared_lines(before, after), (len(before), len(after), 0)):
        numbers += range(new_end + 1, new + 1)
        if after_deletions and length and new == new_end and old > old_end:
            numbers.append(new + 1)
        old_end = old + length
        new_end = new + length
    return numbers
