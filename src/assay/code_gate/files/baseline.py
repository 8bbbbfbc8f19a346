"""The files outside the boundary as they stood on the trusted side, and which of them have changed since."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from assay.code_gate.dependencies.pins import declares_pins
from assay.code_gate.files.pack import Pack, PackedFile
from assay.project import git
from assay.project.root import Project

MUTATED = (".py", ".pyw", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")  # what --strength can change
CODE = (*MUTATED, ".go")
# Code that the scan cannot read.
OTHER_CODE = (
    *(".rb", ".java", ".kt", ".scala", ".groovy", ".clj", ".rs", ".c", ".cc", ".cpp", ".h", ".hpp", ".cs", ".fs"),
    *(".php", ".swift", ".dart", ".zig", ".nim", ".ex", ".exs", ".erl", ".hs", ".ml", ".lua", ".pl", ".jl", ".R"),
    *(".sh", ".bats"),
)
GO_MANIFESTS = ("go.mod", "go.work")
MAX_SOURCE = 8 << 20


class Baseline(Struct, frozen=True):
    """A commit, and a record of each file that differed from it."""

    commit: str | None
    overlay: dict[str, PackedFile] = {}


class ChangedFile(Struct, frozen=True):
    """A file that differs from the baseline."""

    path: str
    before: bytes  # empty if the file is new, or if only its digest was kept
    after: bytes


def is_source(path: str) -> bool:
    return path.endswith((*CODE, *GO_MANIFESTS, ".json", ".csv"))


def uncommitted(project: Project, files: Iterable[str]) -> tuple[str | None, list[str]]:
    """HEAD, and the files that are not as it has them. The index is believed: whoever freezes is the trusted side."""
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
    """Of data and of huge files only the digest is kept, since they may hold secrets."""
    return size <= MAX_SOURCE and (path.endswith(CODE + OTHER_CODE + GO_MANIFESTS) or declares_pins(path))


class BaselineComparison:
    """Holds the files below `root` against a baseline."""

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
        """Those of these files that differ. One that is gone has an empty digest, and comes back empty."""
        changed = sorted(path for path, digest in digests.items() if not self._is_unchanged(path, digest))
        in_git = [path for path in changed if path in self._committed and path not in self._overlay]
        objects = git.read_objects(self._repository, [self._committed[path] for path in in_git]) if in_git else ()
        before = dict(zip(in_git, objects, strict=True))
        before |= {path: self._pack.contents(self._overlay[path]) for path in changed if path in self._overlay}
        return [ChangedFile(path, before.get(path) or b"", _read(self._root / path)) for path in changed]

    def _is_unchanged(self, path: str, digest: str) -> bool:
        if path in self._overlay:
            return self._overlay[path].digest == digest
        return path in self._committed and git.file_has_id(self._root / path, self._committed[path])


def _read(path: Path) -> bytes:
    if not path.is_file() or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(MAX_SOURCE + 1)


def added_lines(revised: Sequence[ChangedFile]) -> dict[str, set[int]]:
    """A line that merely moved, also from another file, is not new."""
    old = {line.strip() for file in revised for line in file.before.split(b"\n")}
    return {
        file.path: {number for number, line in enumerate(file.after.split(b"\n"), 1) if line.strip() not in old}
        for file in revised
    }
