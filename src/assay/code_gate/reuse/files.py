"""Digests of every file that a run could use, ignored ones and build output included."""

import contextlib
import os
import stat

from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Stamp, stamp
from assay.code_gate.reuse.store import Store
from assay.project import platforms
from assay.project.tree import CLOCK_GRAIN_NS, Tree, files_below

Digests = dict[str, str]  # by path; a copy of the files has the same ones
_DIGITS = 32


def digests_of(tree: Tree, store: Store | None = None) -> Digests:
    """With a `store`, a file that has not been written since the last call is not read again."""
    key = ("stamps", ascii(str(tree.root)))
    known = (store and store.get(key, dict[str, tuple[Stamp, str]])) or {}
    digests = {}
    settled = {}
    for path in paths_of(tree):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # it went after it was listed
            full = f"{tree.root}/{path}"
            status = platforms.lstat(full)
            earlier, digest = known.get(path, (None, ""))
            digests[path] = digest if earlier == stamp(status) else _digest(full, status)
            if status.st_ctime_ns < tree.taken - CLOCK_GRAIN_NS:  # or another write could get the same stamp
                settled[path] = (stamp(status), digests[path])
    if store and settled != known:
        store.put(key, settled)
    return digests


def paths_of(tree: Tree) -> list[str]:
    builds = (folder for folder in tree.builds if not folder.endswith("target"))  # Cargo's and Maven's are huge
    return [*tree.files, *(f"{folder}/{name}" for folder in builds for name in files_below(tree.root / folder))]


def _digest(path: str, status: os.stat_result) -> str:
    packed = Pack().add(path, status)
    return f"{packed.form[0]}{'x' if status.st_mode & stat.S_IXUSR else '-'}{packed.digest[:_DIGITS]}"
