"""The project's own files, found by looking: git's index and ignore rules play no part."""

import os
import time
from collections.abc import Iterator, Mapping
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from assay.project import platforms
from assay.project.names import (
    CACHE_FOLDERS,
    DEPENDENCY_FOLDERS,
    MANIFESTS,
    TEST_FOLDERS,
    is_build,
    is_litter,
    is_worktree,
)

CLOCK_GRAIN_NS = 2_000_000_000  # the coarsest that a file system's times may be


class _Listing(Struct, frozen=True):
    """One folder's entries, sorted by what they are."""

    files: list[str]
    subfolders: list[tuple[str, bool]]  # each with whether it lies in a test folder
    dependencies: list[str]
    builds: list[str]


class Tree(Struct, frozen=True):
    """Paths below a root, with forward slashes."""

    root: Path
    taken: int  # when, in nanoseconds
    files: list[str]  # links included, whatever they point at
    folders: dict[str, _Listing]  # by their paths, which end in a slash
    dependencies: list[str]  # folders, not entered
    builds: list[str]  # folders, not entered


def survey(root: Path, state: Path | None = None, earlier: Tree | None = None) -> Tree:
    """Lists the files, leaving out caches, dependencies, build output and Assay's `state` folder.

    Given an `earlier` survey, only the folders that have changed since are read again.
    """
    tree = Tree(root, time.time_ns(), [], {}, [], [])
    pending = [("", False)]
    while pending:
        prefix, in_tests = pending.pop()
        folder = f"{root}/{prefix}"
        if earlier and prefix in earlier.folders and _is_older(folder, earlier.taken):
            listing = earlier.folders[prefix]
        else:
            listing = _list(folder, prefix, in_tests, state)
        if listing.dependencies != [prefix[:-1]]:
            tree.folders[prefix] = listing
        tree.files.extend(listing.files)
        tree.dependencies.extend(listing.dependencies)
        tree.builds.extend(listing.builds)
        pending += listing.subfolders
    return tree


def _is_older(path: str, moment: int) -> bool:
    """Returns True if the path last changed well before that moment. Unlike an mtime, a ctime cannot be set back."""
    try:
        status = platforms.lstat(path)
    except OSError:
        return False
    return max(status.st_ctime_ns, status.st_mtime_ns) < moment - CLOCK_GRAIN_NS


def files_below(folder: Path) -> Iterator[str]:
    """Yields every file of a folder that is not a project, such as build output."""
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(set(subfolders) - CACHE_FOLDERS - DEPENDENCY_FOLDERS)
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in sorted(names))


def _list(folder: str, prefix: str, in_tests: bool, state: Path | None) -> _Listing:
    entries = _entries(folder)
    names = [entry.name for entry in entries if not entry.is_dir(follow_symlinks=False)]
    subfolders = (
        [entry for entry in entries if entry.is_dir(follow_symlinks=False)] if len(names) < len(entries) else []
    )
    if prefix and ("pyvenv.cfg" in names or any(entry.name == "conda-meta" for entry in subfolders)):
        return _Listing([], [], [prefix[:-1]], [])
    if prefix and ".git" in names and is_worktree(folder):
        return _Listing([], [], [prefix[:-1]], [])
    linked = [name for name in DEPENDENCY_FOLDERS.intersection(names) if os.path.isdir(folder + name)]
    files = [prefix + name for name in filterfalse(is_litter, names) if name not in linked]
    listing = _Listing(files, [], [prefix + name for name in linked], [])
    builds_here = not in_tests and not (prefix and MANIFESTS.isdisjoint(names))
    for entry in subfolders:
        name = entry.name
        if name in DEPENDENCY_FOLDERS:
            listing.dependencies.append(prefix + name)
        elif name.endswith(".egg-info") or (builds_here and is_build(entry.path)):
            listing.builds.append(prefix + name)
        elif name not in CACHE_FOLDERS and not (state and name == state.name and Path(entry.path) == state):
            listing.subfolders.append((f"{prefix}{name}/", in_tests or name.lower() in TEST_FOLDERS))
    return listing


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (PermissionError, FileNotFoundError):
        return []  # the tests cannot read it either; frozen files in it show up as removed


def differing(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    """Compares two tables of digests, and returns the paths that were added, removed or changed."""
    return {path for path, _ in old.items() ^ new.items()}
