"""Finding Assay's state from a path, as `project.root` does, but without starting git."""

from __future__ import annotations

import os

from assay.guard.marker import Marker, read_marker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SEALS = "seals"
RUN_LOCK = "run.lock"  # in a seal's folder, held by `assay run`


class StateFolder:
    """A state folder, as one worktree sees it."""

    def __init__(self, state: str, top: str, worktree: str | None) -> None:
        self.state = state
        self.top = top
        self._worktree = worktree  # its name within the state; None outside git

    def root_of(self, place: str) -> str | None:
        """The inverse of `Project.place`; None for a place in another worktree."""
        if self._worktree is None:
            return os.path.normpath(os.path.join(self.top, place))
        worktree, _, folder = place.partition(":")
        return os.path.normpath(os.path.join(self.top, folder)) if worktree == self._worktree else None

    def place_of(self, root: str) -> str:
        """As `Project.place` has it."""
        if self._worktree is None:
            return root.replace(os.sep, "/") if self.top == os.path.dirname(self.top) else "."
        return f"{self._worktree}:{os.path.relpath(root, self.top).replace(os.sep, '/')}"


class MarkerFinder:
    """Finds the open tasks above a path, and remembers them. `repair` is asked to make lost markers again."""

    def __init__(self, repair: Callable[[StateFolder], None]) -> None:
        self._repair = repair
        self._homes: dict[str, list[StateFolder]] = {}
        self._markers: dict[StateFolder, list[Marker]] = {}

    def homes(self, path: str) -> list[StateFolder]:
        """Nearest first. The search goes on past a repository: a `git init` in a subfolder must hide nothing."""
        missing = []
        while path not in self._homes:
            missing.append(path)
            if path == (path := os.path.dirname(path)):
                break
        found = self._homes.get(path, [])
        for folder in reversed(missing):
            found = self._homes[folder] = [*_homes_at(folder), *found]
        return found

    def markers(self, path: str) -> list[Marker]:
        """Of every open task in the worktrees that hold this path."""
        for home in self.homes(path):
            if home not in self._markers:
                self._markers[home] = self._read(home)
        return [marker for home in self.homes(path) for marker in self._markers[home]]

    def _read(self, home: StateFolder, repaired: bool = False) -> list[Marker]:
        seals = os.path.join(home.state, SEALS)
        markers = []
        for task in os.listdir(seals) if os.path.isdir(seals) else ():
            if found := read_marker(os.path.join(seals, task)):
                if root := home.root_of(found[0]["place"]):
                    markers.append(Marker(home.state, root, *found))
            elif not os.path.isdir(os.path.join(seals, task)):
                continue
            elif not repaired:
                self._repair(home)
                return self._read(home, repaired=True)
            else:  # the ledger is damaged too, so guard the default boundary
                markers.append(Marker(home.state, home.top, {"task": task}, None))
        return markers


def _homes_at(folder: str) -> list[StateFolder]:
    git_dir = os.path.join(folder, ".git")
    shared = os.environ.get("ASSAY_HOME")
    if shared:
        return [StateFolder(os.path.realpath(shared), folder, None)] if folder == os.path.dirname(folder) else []
    homes = [StateFolder(own, folder, None)] if os.path.isdir(own := os.path.join(folder, ".assay")) else []
    if os.path.exists(git_dir):
        git_dir = os.path.realpath(os.path.join(folder, _first_line(git_dir).removeprefix("gitdir: ") or ".git"))
        common = os.path.realpath(os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir"))))
        homes.append(
            StateFolder(os.path.join(common, "assay"), folder, os.path.relpath(git_dir, common).replace(os.sep, "/"))
        )
    return homes


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096)).strip()
