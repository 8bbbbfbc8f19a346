"""Digests of the source that a run examines, which show whether it changed during the run."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from assay.code_gate.files.languages import ANY_CODE, CODE
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.seal import Stamp, stamp, stamp_of
from assay.core.digest import digest_of
from assay.project import platforms
from assay.project.tree import Tree


class Contents:
    """This covers the files outside the boundary: those that git would track, and any code that it ignores."""

    def __init__(self, tree: Tree, frozen: Collection[str], visible: Collection[str] | None) -> None:
        self._root = tree.root
        self._visible = visible
        self.stamps: dict[str, Stamp] = {}
        self.digests: dict[str, str] = {}
        for path in tree.files:
            if path not in frozen and (self.is_visible(path) or path.endswith(CODE)):
                self.digests[path], self.stamps[path] = read_digest(tree.root, path)

    def is_visible(self, path: str) -> bool:
        return self._visible is None or path in self._visible

    def changed_data(self) -> set[str]:
        """Returns the files other than code whose contents have changed since."""
        touched = (path for path in self.digests if stamp_of(self._root, path) != self.stamps[path])
        now = {path: read_digest(self._root, path)[0] for path in touched if not path.endswith(ANY_CODE)}
        return {path for path, digest in now.items() if digest != self.digests[path]}

    def before_and_after(self, tree_now: Tree, context: object, output: Collection[str]) -> tuple[str, str]:
        """Returns two digests, which differ if a file changed meanwhile. The run's own `output` is in neither."""
        before = {}
        after = {}
        present = set(tree_now.files)
        for path, digest in self.digests.items():
            name = path.encode(errors="backslashreplace").decode()
            if path in present and stamp_of(self._root, path) == self.stamps[path]:
                before[name] = after[name] = digest
            elif path not in output and self.is_visible(path):
                now = read_digest(self._root, path)[0]
                if now != digest or path.endswith(CODE):
                    before[name] = digest
                    after[name] = now
        return digest_of((before, context)), digest_of((after, context))

    def refresh(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.digests[path], self.stamps[path] = read_digest(self._root, path)


def read_digest(root: Path, path: str) -> tuple[str, Stamp]:
    full = os.path.join(root, path)
    try:
        status = platforms.lstat(full)
        return Pack().add(full, status).digest, stamp(status)
    except (FileNotFoundError, NotADirectoryError):
        return "", (0, 0, 0)
