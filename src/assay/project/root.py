"""Where the project is, and where Assay keeps what it knows about it."""

import contextlib
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.project.config import CONFIG_FILE
from assay.project.files import make_private
from assay.project.git import GitError, ask, git, visible_files
from assay.project.names import MANIFESTS
from assay.project.tree import Tree, survey

Directory = str | os.PathLike[str]
_STATE_PARTS = """seals spool turns kept reports refused bytecode checkers results packs uploads server inbox
    news""".split()  # noqa: SIM905
_DOTENV_ONE_DOWN = (".env", ".env.local")


class Repository(Struct, frozen=True):
    top: Path
    git_dir: Path
    common_dir: Path

    def branch(self) -> str:
        """Returns "" for a detached HEAD. A server asks for every decision, so git is started only under reftable."""
        head = (self.git_dir / "HEAD").read_text(encoding="utf-8", errors="replace").strip(" \n")
        if head.endswith("/.invalid"):
            return ask(self.top, "branch", "--show-current") or ""
        return head.partition("ref: refs/heads/")[2]


class Project(Struct, frozen=True):
    root: Path
    repository: Repository | None
    home: Path | None = None  # its state, where a server keeps that

    @property
    def name(self) -> str:
        """The name of the main worktree's folder."""
        if self.repository is None:
            return self.root.name
        shared = self.repository.common_dir
        return shared.parent.name if shared.name == ".git" else shared.name.removesuffix(".git")

    @property
    def folder(self) -> str:
        """The root, as seen from the top of the worktree."""
        return _relative(self.root, self.repository.top) if self.repository else "."

    @property
    def prefix(self) -> str:
        """What the paths of its files start with, as seen from the top of the worktree."""
        return "" if self.folder == "." else f"{self.folder}/"

    @property
    def worktree(self) -> Path:
        return self.repository.top if self.repository else self.root

    @property
    def state(self) -> Path:
        if home := self.home or os.environ.get("ASSAY_HOME"):
            return Path(home).resolve()
        return self.repository.common_dir / "assay" if self.repository else self.root / ".assay"

    @property
    def place(self) -> str:
        """Names this worktree and folder within the state, so that a moved checkout keeps its freeze."""
        if os.environ.get("ASSAY_HOME"):
            return self.root.as_posix()
        if self.repository is None:
            return "."
        return f"{Path(os.path.relpath(self.repository.git_dir, self.repository.common_dir)).as_posix()}:{self.folder}"

    def protect_state(self) -> None:
        """Closes the state folder, if there is one, to other users. Inside one that they share, closes each part."""
        make_private(state := self.state)
        for name in set(_names_in(state)).intersection(_STATE_PARTS):
            make_private(state / name)

    def survey(self) -> Tree:
        return survey(self.root, self.state)

    def visible_files(self) -> set[str] | None:
        """Returns the files that git does not ignore, or None outside git."""
        return visible_files(self.root) if self.repository else None

    def dotenv_files(self) -> list[Path]:
        """Returns the `.env` files of the root and of the worktree's top, and of the folders directly in those."""
        return [Path(file) for folder in {self.root, self.worktree} for file in _dotenv_files_in(folder)]

    def public_names(self) -> list[str]:
        """Returns the project's name, and those of its packages and other top folders and files."""
        names = _names_in(self.root)
        names += _names_in(self.root / "src") if "src" in names else ()
        return [self.name, *(os.path.splitext(name)[0] for name in names)]


@lru_cache
def _relative(root: Path, top: Path) -> str:
    return root.relative_to(top).as_posix()


def enclosing_projects(start: Path) -> list[Project]:
    """Returns every folder that could be the project, from `start` upwards."""
    start = start.resolve()
    if not start.is_dir():
        raise AssayError(f"{start} is not a folder")
    repository = _repository(start)
    folders = [start, *start.parents]
    if repository:
        folders = [folder for folder in folders if folder.is_relative_to(repository.top)] or [repository.top]
    return [Project(folder, repository) for folder in folders]


def choose_project(candidates: list[Project]) -> Project:
    """Chooses the nearest with an assay.toml, else with a manifest, else the worktree's top or the start."""
    if len(candidates) == 1:
        return candidates[0]
    in_git = candidates[0].repository is not None
    for marks in ({CONFIG_FILE}, MANIFESTS if in_git else {*MANIFESTS, ".assay"}):
        for candidate in candidates:
            if any((candidate.root / mark).exists() for mark in marks):
                return candidate
    return candidates[-1 if in_git else 0]


def _dotenv_files_in(folder: Path) -> Iterator[str]:
    """A server does this for every decision, and five globs would list the folder five times."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = os.path.normcase(entry.name)
            if name.endswith(".env") or name.startswith(".env.") or name == ".envrc":
                yield entry.path
            if entry.is_symlink() or entry.is_dir():
                yield from filter(os.path.exists, (os.path.join(entry.path, inner) for inner in _DOTENV_ONE_DOWN))


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _repository(start: Path) -> Repository | None:
    try:
        answer = git(start, "rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir")
    except GitError as error:
        if "not a git repository" in error.message:
            return None
        raise
    return Repository(*((start / line).resolve() for line in os.fsdecode(answer).splitlines()))
