"""Calls to git."""

import contextlib
import hashlib
import os
import shutil
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from assay.core.errors import AssayError
from assay.project.cleanup import temporary_folder
from assay.project.names import is_worktree
from assay.project.process import own_environment

# A replacement ref would forge the base revision; optional locks would write to the index.
_SETTINGS = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_WHOLE_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
_LARGE = 8 << 20  # bytes
# With these, git streams a large file and maps only a little of a pack at a time.
_LITTLE_MEMORY = (
    *("-c", f"core.bigFileThreshold={_LARGE}"),
    *("-c", "core.packedGitWindowSize=16m", "-c", "core.packedGitLimit=32m", "-c", "core.deltaBaseCacheLimit=32m"),
)
_CHUNK = 1 << 16
_LONGEST_ARGUMENT = 30_000
_SUBMODULE = "160000"
_PERMISSIONS = {"100644": 0o644, "100755": 0o755}
_HASHES = {40: hashlib.sha1, 64: hashlib.sha256}


class GitError(AssayError):
    """git ran and refused."""


def git(folder: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    if any("\0" in argument or len(argument) > _LONGEST_ARGUMENT for argument in args):
        raise GitError("git cannot be given a name that has a NUL in it, or is that long", "check the name")
    try:
        process = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *args],
            cwd=folder,
            env={**own_environment(), **_SETTINGS, **(env or {})},
            input=stdin,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise AssayError("git is not installed", "install it, or put it on PATH") from None
    if process.returncode:
        raise GitError(process.stderr.decode(errors="replace").strip() or f"git {args[0]} failed")
    return process.stdout


def ask(folder: Path, *args: str) -> str | None:
    """Returns git's one-line answer, or None if git fails."""
    try:
        return os.fsdecode(git(folder, *args)).strip()
    except GitError:
        return None


def commit_of(folder: Path, revision: str) -> str | None:
    return ask(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def records(folder: Path, command: str, *args: str) -> list[str]:
    return os.fsdecode(git(folder, command, "-z", *args)).split("\0")[:-1]


def visible_files(folder: Path) -> set[str]:
    """Returns every file that git does not ignore, also inside submodules and nested repositories."""
    visible = set()
    for row in records(folder, "ls-files", "-t", "--stage", "--cached", "--others", "--exclude-standard"):
        path = row[2:] if row[0] == "?" else row.partition("\t")[2]
        if not (path.endswith("/") or (row[0] != "?" and row[2:].startswith(_SUBMODULE))):
            visible.add(path)
        elif (folder / path / ".git").exists() and not is_worktree(str(folder / path)):
            visible.update(f"{path.rstrip('/')}/{inner}" for inner in visible_files(folder / path))
    return visible


def outside_sparse_checkout(folder: Path) -> set[str]:
    """Returns the tracked files that a sparse checkout leaves off the disk."""
    if ask(folder, "config", "--bool", "core.sparseCheckout") != "true":
        return set()
    skipped = (row[2:] for row in records(folder, "ls-files", "-t") if row[0] == "S")
    return {path for path in skipped if not os.path.lexists(folder / path)}


def files_at(folder: Path, commit: str) -> dict[str, str]:
    """Returns the object id of each file below `folder` in a commit. The files of submodules are not among them."""
    return {path: name for mode, name, path in _entries(folder, commit) if mode != _SUBMODULE}


def modes_at(folder: Path, commit: str) -> dict[str, tuple[str, str]]:
    """Returns the same files as `files_at`, each with its mode and its object id."""
    return {path: (mode, name) for mode, name, path in _entries(folder, commit) if mode != _SUBMODULE}


def submodules_at(folder: Path, commit: str) -> dict[str, str]:
    """Returns the commit of each submodule below `folder` that is checked out."""
    entries = _entries(folder, commit)
    return {path: name for mode, name, path in entries if mode == _SUBMODULE and (folder / path / ".git").exists()}


def _entries(folder: Path, commit: str) -> Iterator[tuple[str, str, str]]:
    is_an_id = len(commit) in _HASHES and not commit.strip("0123456789abcdef")
    listing = (_listing_by_id if is_an_id else _listing)(folder, commit)
    for about, path in (row.split("\t", 1) for row in os.fsdecode(listing).split("\0")[:-1]):
        yield about.partition(" ")[0], about.rpartition(" ")[2], path


def _listing(folder: Path, commit: str) -> bytes:
    return git(folder, "ls-tree", "-z", "-r", commit)


_listing_by_id = lru_cache(16)(_listing)  # a commit's files never change


def id_of_contents(contents: bytes, length: int) -> str:
    """Returns the object id of a file with these contents. Its `length` tells which hash the repository uses."""
    return _HASHES[length](b"blob %d\0%s" % (len(contents), contents)).hexdigest()


def id_of(file: Path, length: int) -> str:
    if file.is_symlink():
        return id_of_contents(os.fsencode(file.readlink()), length)
    with file.open("rb", buffering=0) as stream:
        hasher = hasher_for(os.fstat(stream.fileno()).st_size, length)
        while chunk := stream.read(_CHUNK):
            hasher.update(chunk)
    return hasher.hexdigest()


def hasher_for(size: int, length: int) -> "hashlib._Hash":
    """Once it is given the `size` bytes of a file, it has their object id."""
    return _HASHES[length](b"blob %d\0" % size)


def has_id(contents: bytes, object_id: str) -> bool:
    return id_of_contents(contents, len(object_id)) == object_id


def file_has_id(file: Path, object_id: str) -> bool:
    is_readable = file.is_symlink() or (file.is_file() and os.access(file, os.R_OK))
    return is_readable and id_of(file, len(object_id)) == object_id


def merge_texts(ours: bytes, ancestor: bytes, theirs: bytes) -> bytes:
    """Merges two edits. Where they collide, theirs stands."""
    with temporary_folder() as scratch:
        for name, contents in (("ours", ours), ("ancestor", ancestor), ("theirs", theirs)):
            (scratch / name).write_bytes(contents)
        return git(scratch, "merge-file", "--stdout", "--theirs", "ours", "ancestor", "theirs")


def read_objects(folder: Path, object_ids: Sequence[str]) -> Iterator[bytes]:
    """Yields the contents of each object in turn, and empty bytes for one that is gone."""
    stream = git(folder, "cat-file", "--batch", stdin="".join(f"{name}\n" for name in object_ids).encode())
    at = 0
    for _ in object_ids:
        start = stream.index(b"\n", at) + 1
        last_word = stream[at:start].split()[-1]
        size = int(last_word) if last_word.isdigit() else -1
        yield stream[start : start + max(size, 0)]
        at = start + size + 1


def default_base(folder: Path) -> str | None:
    """Returns the merge base with the default branch, or else HEAD."""
    return next(filter(None, _forks(folder)), None) or commit_of(folder, "HEAD")


def has_a_remote_default_branch(folder: Path) -> bool:
    refs = (f"refs/remotes/{name}" for name in _DEFAULT_BRANCHES if name.startswith("origin/"))
    return bool(ask(folder, "for-each-ref", *refs))


def is_on_the_default_branch(folder: Path) -> bool:
    """A shallow clone of one branch takes that for the default, so its name must say so."""
    return ask(folder, "branch", "--show-current") in ("main", "master", "trunk", "develop")


def _forks(folder: Path) -> Iterator[str | None]:
    yield from _forks_from(folder, _DEFAULT_BRANCHES)
    if configured := ask(folder, "config", "init.defaultBranch"):
        yield from _forks_from(folder, [configured])


def _forks_from(folder: Path, branches: Sequence[str]) -> Iterator[str | None]:
    refs = [f"refs/{'remotes' if name.startswith('origin/') else 'heads'}/{name}" for name in branches]
    present = (ask(folder, "for-each-ref", "--format=%(refname)", *refs) or "").split()
    return (ask(folder, "merge-base", ref, "HEAD") for ref in refs if ref in present)


def contents_at(folder: Path, commit: str | None, path: str) -> bytes | None:
    try:
        return git(folder, "cat-file", "blob", f"{commit}:./{path}") if commit else None
    except GitError:
        return None


@contextlib.contextmanager
def _index_of(folder: Path, commit: str) -> Iterator[dict[str, str]]:
    """Yields the environment for a temporary index that holds the whole commit."""
    with temporary_folder() as scratch:
        env = {"GIT_INDEX_FILE": str(scratch / "index")}
        git(folder, *_WHOLE_INDEX, "read-tree", commit, env=env)
        yield env


def write_files(folder: Path, commit: str, target: Path) -> None:
    """Writes a commit's files that lie below `folder`. `target` stands for the top of the repository.

    `git archive` will not do: it leaves out what is marked export-ignore, as tests often are.
    """
    entries = list(_entries(folder, commit))
    # git may hold all of a large file in memory, so one that is unchanged is copied from the worktree.
    large = {path: mode for mode, name, path in entries if _is_large(folder, path) and file_has_id(folder / path, name)}
    large = {path: mode for path, mode in large.items() if mode in _PERMISSIONS}
    with _index_of(folder, commit) as env:
        paths = b"".join(os.fsencode(path) + b"\0" for _, _, path in entries if path not in large)
        options = ("--force", f"--prefix={target}{os.sep}", "-z", "--stdin")
        git(folder, *_WHOLE_INDEX, *_LITTLE_MEMORY, "checkout-index", *options, stdin=paths, env=env)
    prefix = ask(folder, "rev-parse", "--show-prefix") if large else ""
    for path, mode in large.items():
        copy = target / f"{prefix}{path}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / path, copy)
        copy.chmod(_PERMISSIONS[mode])


def _is_large(folder: Path, path: str) -> bool:
    try:
        return os.lstat(f"{folder}/{path}").st_size > _LARGE
    except OSError:
        return False


def count_uncommitted(folder: Path, paths: Collection[str]) -> int:
    """Counts those of the files that differ from HEAD. It is quick because it believes the index."""
    status = ("--no-optional-locks", "--literal-pathspecs", "status", "-z", "--no-renames", "--untracked-files=all")
    return git(folder, *status, "--", *paths).count(b"\0")


def branch_tips(folder: Path) -> dict[str, str]:
    lines = git(folder, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
    return {name: commit for name, _, commit in (line.decode(errors="replace").partition(" ") for line in lines)}


def changed_since(folder: Path, commit: str | None) -> set[str]:
    """Returns the files below `folder` that differ from a commit.

    It compares contents, since the index could hide one.
    """
    if commit is None:
        return set()
    with _index_of(folder, commit) as env:
        # Every file of a fresh index would differ. `git diff` can refresh it too, but reads each file whole to do so.
        git(folder, *_WHOLE_INDEX, *_LITTLE_MEMORY, "update-index", "-q", "--refresh", env=env)
        by_index = (*_LITTLE_MEMORY, "-c", "diff.autoRefreshIndex=false")
        plainly = ("--name-only", "--relative", "--no-renames", "--no-ext-diff")
        changed = git(folder, *by_index, "diff", "-z", *plainly, env=env)
        new = git(folder, "ls-files", "-z", "--others", "--exclude-standard", env=env)
    paths = set(os.fsdecode(changed + new).split("\0")[:-1])
    if any((folder / path).is_dir() for path in paths):
        for path, inner in submodules_at(folder, commit).items():
            if commit_of(folder / path, inner):
                paths.update(f"{path}/{name}" for name in changed_since(folder / path, inner))
    return paths
