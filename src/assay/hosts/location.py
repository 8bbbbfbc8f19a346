"""Where an agent is, and what is on guard there."""

from __future__ import annotations

import os

from assay.guard.check_mode import FIRED, CheckModeProject, check_mode_project_above, open_turns
from assay.guard.marker import Marker, is_within
from assay.guard.state_folders import MarkerFinder, StateFolder


class AgentLocation:
    """An agent may have left its project, so the folder that it was started in counts too."""

    def __init__(self) -> None:
        self.lookout = MarkerFinder(_repair)
        start = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("GEMINI_PROJECT_DIR")
        self._start = [os.path.realpath(start)] if start else []
        self._own = _own_folder()
        self._checked: dict[str, CheckModeProject | None] = {}
        self.cwd = (*self._start, self._own)[0]

    def stand_in(self, folder: str) -> None:
        if os.path.isabs(folder):
            self.cwd = os.path.realpath(folder)

    def tasks(self) -> list[Marker]:
        """The open ones in the worktrees of those folders."""
        return list(dict.fromkeys(marker for folder in self._folders() for marker in self.lookout.markers(folder)))

    def frozen_roots(self) -> list[str]:
        """Of the task that it stands or started in; or else of those below, as when it works from a monorepo's top."""
        roots = [marker.root for marker in self.tasks()]
        folders = self._folders()
        above = [root for root in roots if any(is_within(folder, root) for folder in folders)]
        return above[:1] or [root for root in roots if any(is_within(root, folder) for folder in folders)]

    def checked(self, session: str) -> CheckModeProject | None:
        """The project in check mode that the agent stands or started in."""
        if session not in self._checked:
            found = (self.checked_at(folder, session) for folder in (self.cwd, *self._start))
            self._checked[session] = next(filter(None, found), None)
        return self._checked[session]

    def checked_at(self, folder: str, session: str) -> CheckModeProject | None:
        """A turn that is guarded in one worktree is guarded in the repository's others too."""
        for home in self.lookout.homes(folder):
            if found := check_mode_project_above(folder, home, session):
                return found
            for root in open_turns(home.state, session):
                tops = [other.top for other in self.lookout.homes(root) if other.state == home.state]
                twin = os.path.normpath(os.path.join(home.top, os.path.relpath(root, tops[0]))) if tops else root
                if twin != root and os.path.isdir(twin):
                    return CheckModeProject(twin, home.state, home.place_of(twin), session)
        return None

    def checked_roots(self, session: str) -> list[str]:
        """Of every project in check mode that this session's turn may have changed."""
        here = self.checked(session)
        states = dict.fromkeys(home.state for folder in (self.cwd, *self._start) for home in self.lookout.homes(folder))
        visited = (root for state in states for root in open_turns(state, session) if os.path.isdir(root))
        return list(dict.fromkeys([here.root, *visited] if here else visited))

    def other_worktree(self, root: str) -> str | None:
        """The worktree that the agent stands in, if it is one of this project's repository, but not the project's."""
        own = self.lookout.homes(root)[:1]
        here = self.lookout.homes(self.cwd)[:1]
        is_other = own and here and here[0].state == own[0].state and here[0].top != own[0].top
        return here[0].top if is_other else None

    def home(self, folder: str | None = None) -> StateFolder | None:
        """The nearest whose state exists: a hook creates none."""
        return next((home for home in self.lookout.homes(folder or self.cwd) if os.path.isdir(home.state)), None)

    def note_firing(self, host: str, kind: str) -> None:
        try:
            if home := self.home():
                with open(os.path.join(home.state, f"{FIRED}-{host}-{kind}"), "wb") as file:
                    os.utime(file.name)
        except OSError:
            return  # only `doctor` will miss it

    def _folders(self) -> list[str]:
        return [self.cwd, *(self._start or ([] if self.lookout.homes(self.cwd) else [self._own]))]


def _own_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return os.sep


def _repair(home: StateFolder) -> None:
    from assay.tasks.open_task import repair_markers

    try:
        repair_markers(home.state)
    except Exception:
        return  # the lookout falls back on the default boundary
