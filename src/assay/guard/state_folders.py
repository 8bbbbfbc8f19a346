"""Finds Assay's state folders from a path, as `project.root` does, but without starting git, and writes into them."""

from __future__ import annotations

import os
import time

from assay.guard import quick_json
from assay.guard.effects import Spelling
from assay.guard.marker import Marker, read_marker
from assay.project.names import SPOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SEALS = "seals"
RUN_LOCK = "run.lock"  # in a seal's folder, held by `assay run`
SPOOL_FORMAT = 1
TRIAGE_NOTE = ".triage"  # an agent's request for triage under `assay run`


class StateFolder:
    """A state folder, as one worktree sees it."""

    def __init__(self, state: str, top: str, worktree: str | None) -> None:
        self.state = state
        self.top = top
        self._worktree = worktree  # its name within the state; None outside git

    def root_of(self, place: str) -> str | None:
        """Reverses `Project.place`. Returns None for a place in another worktree."""
        if self._worktree is None:
            return os.path.normpath(os.path.join(self.top, place))
        worktree, _, folder = place.partition(":")
        return os.path.normpath(os.path.join(self.top, folder)) if worktree == self._worktree else None

    def place_of(self, root: str) -> str:
        """Returns what `Project.place` would."""
        if self._worktree is None:
            return root.replace(os.sep, "/") if self.top == os.path.dirname(self.top) else "."
        return f"{self._worktree}:{os.path.relpath(root, self.top).replace(os.sep, '/')}"


class MarkerFinder:
    """Finds the open tasks above a path, and remembers them. `repair` is asked to make lost markers again."""

    def __init__(self, repair: Callable[[StateFolder], None]) -> None:
        self._repair = repair
        self.spelling = Spelling()
        self._above: dict[str, list[StateFolder]] = {}
        self._markers: dict[StateFolder, list[Marker]] = {}

    def state_folders(self, path: str) -> list[StateFolder]:
        """Returns the nearest first. The search goes past a repository, so that a `git init` below hides nothing."""
        missing = []
        while path not in self._above:
            missing.append(path)
            if path == (path := os.path.dirname(path)):
                break
        states = self._above.get(path, [])
        for folder in reversed(missing):
            states = self._above[folder] = [*_state_folders_at(folder), *states]
        return states

    def markers(self, path: str) -> list[Marker]:
        """Returns the marker of every open task in the worktrees that hold this path."""
        state_folders = self.state_folders(path)
        for state_folder in state_folders:
            if state_folder not in self._markers:
                self._markers[state_folder] = self._read(state_folder)
        return [marker for state_folder in state_folders for marker in self._markers[state_folder]]

    def _read(self, state_folder: StateFolder, repaired: bool = False) -> list[Marker]:
        seals = os.path.join(state_folder.state, SEALS)
        markers = []
        for task in os.listdir(seals) if os.path.isdir(seals) else ():
            if contents := read_marker(os.path.join(seals, task)):
                if root := state_folder.root_of(contents[0]["place"]):
                    markers.append(Marker(state_folder.state, root, *contents))
            elif not os.path.isdir(os.path.join(seals, task)):
                continue
            elif not repaired:
                self._repair(state_folder)
                return self._read(state_folder, repaired=True)
            else:  # the ledger is damaged too, so guard the default boundary
                markers.append(Marker(state_folder.state, state_folder.top, {"task": task}, None))
        return markers


def _state_folders_at(folder: str) -> list[StateFolder]:
    git_dir = os.path.join(folder, ".git")
    shared = os.environ.get("ASSAY_HOME")
    if shared:
        return [StateFolder(os.path.realpath(shared), folder, None)] if folder == os.path.dirname(folder) else []
    states = [StateFolder(local, folder, None)] if os.path.isdir(local := os.path.join(folder, ".assay")) else []
    if os.path.exists(git_dir):
        git_dir = os.path.realpath(os.path.join(folder, _first_line(git_dir).removeprefix("gitdir: ") or ".git"))
        common = os.path.realpath(os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir"))))
        states.append(
            StateFolder(os.path.join(common, "assay"), folder, os.path.relpath(git_dir, common).replace(os.sep, "/"))
        )
    return states


def _first_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(4096)).strip()


def leave_note(state: str, kind: str, note: dict[str, object]) -> None:
    """Leaves a note in the spool for the next command. Each is a file of its own, so writers need no lock."""
    folder = os.path.join(state, SPOOL)
    name = os.urandom(8).hex()
    os.makedirs(folder, exist_ok=True)
    contents = quick_json.dumps({"format": SPOOL_FORMAT, "id": name, "time": time.time(), **note})
    write_atomically(os.path.join(folder, name + kind), contents.encode())


def write_atomically(path: str, contents: bytes) -> None:
    """Writes durably, and so that no reader sees half a file."""
    from assay.project.platforms import sync_file, sync_folder

    draft = f"{path}.{os.getpid()}.draft"
    with open(draft, "wb") as file:
        file.write(contents)
        file.flush()
        sync_file(file.fileno())
    os.replace(draft, path)
    sync_folder(os.path.dirname(path))
