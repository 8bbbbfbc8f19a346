"""Says which changed files are fully explained by what the tests were seen to use."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from assay.code_gate.suite.reach import EVERYTHING_BELOW, Effect, FileChanges, Reached
from assay.project import platforms
from assay.project.tree import files_below

SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
STILL_THERE = "/."  # after a folder's name, it says that only the presence of the folder matters
# Native compilers and resolvers read these out of sight.
_SETTINGS = re.compile(r"(?:^|/)(?:package\.json|[jt]sconfig[^/]*|\.[^/]*|[^/]*\.(?:config|workspace)\.[^/]*)$")
_COMPUTES_IMPORT = rb"""\bimport\s*\((?!\s*(?:"[^"]*"|'[^']*')\s*[,)])|\bimport\.meta\.(?:glob|resolve)"""


def effect_of(changes: FileChanges) -> Effect:
    """Every script that runs is seen to load, so one that no record names bears on no test."""
    paths = {path for record in changes.reached for path in record.paths}
    reached = {path for path in paths if not os.path.isabs(path) and "node_modules/" not in path}
    moved = changes.added | changes.removed
    explained = {
        path
        for path in changes.paths
        if not (_SETTINGS.search(path) or (path in moved and "__mocks__/" in path))  # jest finds those by itself
        and (SCRIPT.search(path) or not reached.isdisjoint(_names_for(path)))
    }
    return Effect(
        explained=frozenset(explained),
        paths=frozenset({*_emptied_folders(changes), *_may_resolve_anew(changes, moved & explained, reached)}),
        surprise_in=partial(_written_meanwhile, changes, {path: _stamp(changes.root, path) for path in reached}),
    )


def _written_meanwhile(changes: FileChanges, stamps: Mapping[str, object], fresh: Sequence[Reached]) -> str:
    """A build step, or a test that did not before, may have written what a test that was left out uses."""
    ran = {record.file for record in fresh}
    used = {path for record in changes.reached if record.file not in ran for path in record.paths}
    used.difference_update(*(record.paths for record in changes.reached if not record.file))  # the suite's own output
    changed = [path for path in used & stamps.keys() if _stamp(changes.root, path) != stamps[path]]
    return f"{min(changed)} changed during the run" if changed else ""


def _stamp(root: Path, path: str) -> object:
    try:
        if path.endswith(STILL_THERE):
            return (root / path).is_dir()
        if path.endswith("/"):
            return set(os.listdir(root / path))
        if path.endswith(EVERYTHING_BELOW):
            return {name: _stamp((root / path).parent, name) for name in files_below((root / path).parent)}
        status = platforms.stat(f"{root}/{path}")
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _names_for(path: str) -> list[str]:
    return [path, *(f"{folder}/{EVERYTHING_BELOW}" for folder in _folders_above(path))]


def _emptied_folders(changes: FileChanges) -> Iterator[str]:
    for folder in {folder for path in changes.removed for folder in _folders_above(path)}:
        if not any(files_below(changes.root / folder)):
            yield folder + STILL_THERE


def _may_resolve_anew(changes: FileChanges, moved: frozenset[str], reached: set[str]) -> Iterator[str]:
    """Yields the reached files that a new or removed file may hide or mock, and those that may ask for it by name."""
    if not moved:
        return
    stems = {stem for path in moved for stem in _stems(path, changes.frozen)}
    indexes = {posixpath.dirname(path) for path in moved if _stem(path) == "index"}
    names = b"|".join(re.escape(stem.encode(errors="replace")) for stem in stems)
    asks = re.compile(_COMPUTES_IMPORT + (rb"""|["'`/:](?:%b)["'`/.?]""" % names if names else b""), re.IGNORECASE)
    for path in reached:
        is_index = _stem(path) == "index" and posixpath.dirname(path) in indexes
        is_alike = is_index or not stems.isdisjoint(map(_stem, path.split("/")))
        if is_alike or asks.search(_code_of(changes.root / path)):
            yield path


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0].lower()


def _stems(path: str, tests: frozenset[str]) -> set[str]:
    """Returns the names by which the file can be imported. `cart.ios.js` may be `cart`, but not `cart.test.js`."""
    name = posixpath.basename(path).lower()
    if path in tests and re.search(r"\.(?:test|spec)\.\w+$", name):
        return {name.rpartition(".")[0]}
    return {_stem(posixpath.dirname(path) if _stem(path) == "index" else path)} - {""}


def _code_of(file: Path) -> bytes:
    try:
        is_code = SCRIPT.search(file.name) or file.suffix in (".vue", ".svelte", ".astro", ".mdx")
        return file.read_bytes() if is_code else b""
    except OSError:
        return b""
