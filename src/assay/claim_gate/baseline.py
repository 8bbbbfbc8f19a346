"""A case's baseline is its trusted side: the project at the base revision, and how the working tree differs."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from assay.claim_gate.shared_reads import shared
from assay.core.errors import AssayError
from assay.project import git
from assay.project.cached import cached_property
from assay.project.cleanup import temporary_folder
from assay.project.documents import Document
from assay.project.names import BUILD_FOLDERS, is_left_out
from assay.project.root import Project

_CASE_KEYS = {"conflict", "triggers", "context", "claims", "paths"}
_changed_since = shared(git.changed_since)
_visible_files = shared(git.visible_files)


class CaseBaseline:
    """Outside git there is no history, so no file counts as edited. Before the first commit, every file does."""

    def __init__(self, project: Project, commit: str | None) -> None:
        self.project = project
        self.root = project.root
        self.commit = commit
        self.identity = commit or ""  # what a receipt says that it was compared with
        self.has_history = project.repository is not None
        self._contents: dict[str, bytes] = {}

    @cached_property
    def files(self) -> dict[str, str]:
        """The object id of each file at the base, with those of its submodules."""
        return {
            prefix + path: object_id
            for prefix, commit in self._commits.items()
            for path, object_id in git.files_at(self.root / prefix, commit).items()
        }

    @cached_property
    def differing(self) -> set[str]:
        """The files that git says were added, edited or removed, even in a submodule that .gitmodules ignores."""
        return {
            prefix + path
            for prefix, commit in self._commits.items()
            for path in _changed_since(self.root / prefix, commit)
        }

    @cached_property
    def changed(self) -> set[str]:
        """The files of the change, with ignored files that were added by force, but no case files or dependencies."""
        if not self.has_history:
            return set()
        tracked = cache(lambda: set(git.records(self.root, "ls-files")))
        added = _visible_files(self.root) - self.files.keys()
        return {
            path
            for path in (added | self.differing if self.commit else added)
            if (path in self.files or not self._is_installed(path) or path in tracked())
            and (path in self.files or not is_case_file(self.root / path))
        }

    def before(self, path: str) -> bytes:
        """Returns the file as it is at the base, or nothing if the base does not have it."""
        if path not in self._contents:
            prefix = self._repository_of(path)
            contents = git.contents_at(self.root / prefix, self._commits.get(prefix), path.removeprefix(prefix))
            self._contents[path] = contents or b""
        return self._contents[path]

    def all_before(self, paths: Iterable[str]) -> Iterator[bytes]:
        """Yields those of the files that the base has, in no fixed order, with one call to git for each repository."""
        object_ids: dict[str, list[str]] = {}
        for path in self.files.keys() & paths:
            object_ids.setdefault(self._repository_of(path), []).append(self.files[path])
        for prefix, wanted in object_ids.items():
            yield from git.read_objects(self.root / prefix, wanted)

    def now(self, path: str) -> bytes:
        """Returns the file as it is now, or nothing if it is gone or cannot be read."""
        with contextlib.suppress(OSError):
            if (self.root / path).is_file():
                return (self.root / path).read_bytes()
        return b""

    def is_edited(self, path: str) -> bool:
        """Returns whether the change adds, edits or removes the file. Ignoring a file does not hide it."""
        if not self.has_history:
            return False
        exists = os.path.lexists(self.root / path)
        if path in self.files:
            # Line endings and other filters can give the same file another id, and only git can tell.
            return not (exists and git.has_id(self.now(path), self.files[path])) and path in self.differing
        if os.path.isdir(self.root / path):  # a submodule
            return path in self.differing
        link = next((str(folder) for folder in PurePosixPath(path).parents if str(folder) in self.files), None)
        return link in self.differing if link else exists

    @contextlib.contextmanager
    def checked_out(self) -> Iterator[Path]:
        """Yields a temporary copy of the project as it is at the base."""
        with temporary_folder() as scratch:
            top = scratch / "base"
            root = top / self.project.folder
            root.mkdir(parents=True)
            for prefix, commit in self._commits.items():
                git.write_files(self.root / prefix, commit, root / prefix if prefix else top)
            yield root

    @cached_property
    def _commits(self) -> dict[str, str]:
        """The base commit of the project, under "", and of each submodule, under its folder with a final slash."""
        return dict(_with_submodules(self.root, "", self.commit)) if self.commit else {}

    def _repository_of(self, path: str) -> str:
        return max(filter(path.startswith, self._commits), key=len, default="")

    def _is_installed(self, path: str) -> bool:
        return BUILD_FOLDERS.isdisjoint(path.split("/")[:1]) and is_left_out(str(self.root), path)


def _with_submodules(root: Path, prefix: str, commit: str) -> Iterator[tuple[str, str]]:
    yield prefix, commit
    for path, inner in git.submodules_at(root / prefix, commit).items():
        if git.commit_of(root / prefix / path, inner):
            yield from _with_submodules(root, f"{prefix}{path}/", inner)


def is_case_file(file: Path) -> bool:
    """Recognises a case, a claim or a saved Decision. Writing down a receipt's id must not make it stale."""
    if file.suffix not in (".yaml", ".yml", ".json") or not os.access(file, os.R_OK) or not file.is_file():
        return False
    if file.stat().st_size > 1 << 20 or b"requested_action" not in (contents := file.read_bytes()):
        return file.stat().st_size == 0  # the shell has opened it for the Decision
    with contextlib.suppress(AssayError):
        if isinstance(table := Document(contents, "").value, dict):
            return "requested_action" in table or "case_key" in table or table.keys() <= _CASE_KEYS
    return False
