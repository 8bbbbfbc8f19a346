"""Throw-away copies of the worktree, for runs that need other files than the user has."""

import contextlib
import os
import shlex
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from assay.core.errors import NoResultError
from assay.project import platforms
from assay.project.cleanup import temporary_folder
from assay.project.git import GitError, commit_of, git, submodules_at, write_files
from assay.project.root import Project
from assay.project.tree import Tree, files_below, survey

# These are not linked, or a tool would install the copy into the original's. It can make its own.
_REBUILT = (".tox", ".nox")


class RunLocation(Struct, frozen=True):
    """A run happens in the project itself, or in a copy of its worktree."""

    root: Path  # the project's folder
    top: Path  # the top of the worktree or copy that holds it
    original_top: Path

    @property
    def is_copy(self) -> bool:
        return self.top != self.original_top


@contextlib.contextmanager
def empty_copy(project: Project) -> Iterator[RunLocation]:
    with temporary_folder() as folder:
        # The copy keeps the folder's name, since some tests import the project by it.
        top = folder / (project.worktree.name or "project")
        (top / project.folder).mkdir(parents=True)
        yield RunLocation(top / project.folder, top, project.worktree)


@contextlib.contextmanager
def full_copy(project: Project, top: Path) -> Iterator[RunLocation]:
    """Copies the files below `top`, which is the worktree or another copy of it."""
    with empty_copy(project) as location:
        tree = survey(top, project.state)
        fill(location, tree, tree.files)
        yield location


def in_place(project: Project) -> RunLocation:
    return RunLocation(project.root, project.worktree, project.worktree)


def check_out(repository: Path, commit: str, target: Path) -> list[Path]:
    """Checks out the commit and its submodules, and returns the submodules' folders."""
    write_files(repository, commit, target)
    folders = []
    for path, inner in submodules_at(repository, commit).items():
        if commit_of(repository / path, inner) is None:
            raise NoResultError(
                f"the submodule {path} lacks the commit that the base has of it",
                f"git -C {shlex.quote(str(repository / path))} fetch origin {inner}",
            )
        folders += [target / path, *check_out(repository / path, inner, target / path)]
    return folders


def fill(copy: RunLocation, source: Tree, paths: Iterable[str]) -> None:
    """Copies `paths`, and adds the dependencies, build output and history that a run needs. It overwrites nothing."""
    top = copy.top
    builds = (folder for folder in source.builds if not folder.endswith("target"))  # Cargo's and Maven's are huge
    built = (f"{folder}/{name}" for folder in builds for name in files_below(source.root / folder))
    add(top, source.root, (*paths, *built), copy.original_top)
    _add_history(copy)
    for folder in source.dependencies:
        if (top / folder).parent.is_dir() and not os.path.lexists(top / folder) and not folder.endswith(_REBUILT):
            _share(source.root / folder, top / folder, source.root, top)
    for folder in source.folders:
        with contextlib.suppress(OSError):  # tests may write into an empty folder, which git does not keep
            if not any((source.root / folder).iterdir()):
                (top / folder).mkdir(exist_ok=True)


def replace(root: Path, source: Path, paths: Iterable[str]) -> None:
    """Makes these paths of a copy match `source`, and removes those that are absent there."""
    paths = sorted(paths)  # a file goes before the paths that would lie below it
    for path in paths:
        remove(root, path)
    add(root, source, paths, source)


def add(root: Path, source: Path, paths: Iterable[str], origin_top: Path) -> None:
    """Copies those of the files that `root` lacks. A link to a place below `origin_top` will lead into the copy."""
    is_ready: dict[str, bool] = {}
    for path in paths:
        origin = f"{source}/{path}"
        target = f"{root}/{path}"
        folder = path.rpartition("/")[0]
        try:
            mode = os.lstat(origin).st_mode
            if folder not in is_ready:
                is_ready[folder] = _is_inside(root / path, root)
                if is_ready[folder]:
                    os.makedirs(root / folder, exist_ok=True)
            if is_ready[folder] and stat.S_ISLNK(mode):
                points_at = Path(os.readlink(origin))
                is_own = points_at.is_relative_to(origin_top)
                platforms.link(target, root / points_at.relative_to(origin_top) if is_own else points_at)
            elif is_ready[folder] and stat.S_ISREG(mode):
                _copy_file(origin, target)
        except (FileNotFoundError, FileExistsError, NotADirectoryError, PermissionError):
            continue


def write(root: Path, path: str, contents: bytes) -> None:
    remove(root, path)
    if _is_inside(root / path, root):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(contents)


def remove(root: Path, path: str) -> None:
    if _is_inside(root / path, root):
        if (root / path).is_dir() and not (root / path).is_symlink():
            shutil.rmtree(root / path)
        (root / path).unlink(missing_ok=True)


def _add_history(copy: RunLocation) -> None:
    """Some tests ask git for the root or the version. A clone answers, and keeps them off the original."""
    if not (copy.original_top / ".git").exists():
        return
    with contextlib.suppress(GitError):
        git(copy.top, "clone", "--quiet", "--bare", "--shared", "--template=", str(copy.original_top), ".git")
        git(copy.top, "config", "--file", ".git/config", "core.bare", "false")
        git(copy.top, "read-tree", "HEAD")


def _copy_file(origin: str, target: str) -> None:
    """Keeps the mode and the times, as `shutil.copy2` does with three times the system calls. It overwrites nothing."""
    with open(origin, "rb", buffering=0) as source, open(target, "xb") as copy:
        status = os.fstat(source.fileno())
        shutil.copyfileobj(source, copy)
    os.chmod(target, stat.S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _is_inside(target: Path, top: Path) -> bool:
    """A link among the copy's folders may lead back to the user's own files."""
    return Path(os.path.realpath(target.parent)).is_relative_to(top)


def _share(origin: Path, target: Path, origin_top: Path, top: Path) -> None:
    """Links to a dependency folder, but lets a workspace's own packages resolve within the copy."""
    real = origin.resolve()
    if origin.is_dir() and (origin.name in ("node_modules", ".bin") or origin.name.startswith("@")):
        target.mkdir()
        for entry in origin.iterdir():
            _share(entry, target / entry.name, origin_top, top)
    elif "node_modules" in origin.parts and real.is_relative_to(origin_top) and "node_modules" not in real.parts:
        platforms.link(target, top / real.relative_to(origin_top))
    else:
        platforms.link(target, real)
