"""Finds where an agent is, and which open tasks and check-mode projects guard that place."""

import os

from assay.guard.check_mode import FIRED, CheckModeProject, check_mode_project_above, open_turns
from assay.guard.effects import native_path
from assay.guard.marker import Marker, is_within
from assay.guard.state_folders import MarkerFinder, StateFolder


class AgentLocation:
    """An agent may have left its project, so the folder that it was started in counts too."""

    def __init__(self) -> None:
        self.finder = MarkerFinder(_repair)
        start = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("GEMINI_PROJECT_DIR")
        self._start = [self.finder.spelling.real_path(start)] if start else []
        self._process_folder = _getcwd()
        self._projects: dict[str, CheckModeProject | None] = {}
        self.cwd = (*self._start, self._process_folder)[0]

    def move_to(self, folder: str) -> None:
        if os.path.isabs(native_path(folder)):
            self.cwd = self.finder.spelling.real_path(folder)

    def tasks(self) -> list[Marker]:
        """Returns the open tasks in the worktrees of those folders."""
        return list(dict.fromkeys(marker for folder in self._folders() for marker in self.finder.markers(folder)))

    def frozen_roots(self) -> list[str]:
        """Returns the task that the agent stands or started in; or else those below, as at a monorepo's top."""
        roots = [marker.root for marker in self.tasks()]
        folders = self._folders()
        above = [root for root in roots if any(is_within(folder, root) for folder in folders)]
        return above[:1] or [root for root in roots if any(is_within(root, folder) for folder in folders)]

    def check_mode_project(self, session: str) -> CheckModeProject | None:
        """Returns the project in check mode that the agent stands or started in."""
        if session not in self._projects:
            projects = (self.check_mode_project_at(folder, session) for folder in (self.cwd, *self._start))
            self._projects[session] = next(filter(None, projects), None)
        return self._projects[session]

    def check_mode_project_at(self, folder: str, session: str) -> CheckModeProject | None:
        """A turn that is guarded in one worktree is guarded in the repository's others too."""
        for state_folder in self.finder.state_folders(folder):
            if project := check_mode_project_above(folder, state_folder, session):
                return project
            for root in open_turns(state_folder.state, session):
                tops = [other.top for other in self.finder.state_folders(root) if other.state == state_folder.state]
                twin = (
                    os.path.normpath(os.path.join(state_folder.top, os.path.relpath(root, tops[0]))) if tops else root
                )
                if twin != root and os.path.isdir(twin):
                    return CheckModeProject(twin, state_folder.state, state_folder.place_of(twin), session)
        return None

    def check_mode_roots(self, session: str) -> list[str]:
        """Returns every project in check mode that this session's turn may have changed."""
        here = self.check_mode_project(session)
        states = dict.fromkeys(
            state_folder.state
            for folder in (self.cwd, *self._start)
            for state_folder in self.finder.state_folders(folder)
        )
        visited = (root for state in states for root in open_turns(state, session) if os.path.isdir(root))
        return list(dict.fromkeys([here.root, *visited] if here else visited))

    def other_worktree(self, root: str) -> str | None:
        """Returns the agent's worktree, if it is another one of this project's repository."""
        there = self.finder.state_folders(root)[:1]
        here = self.finder.state_folders(self.cwd)[:1]
        is_other = there and here and here[0].state == there[0].state and here[0].top != there[0].top
        return here[0].top if is_other else None

    def nearest_state(self, folder: str | None = None) -> StateFolder | None:
        """Returns the nearest state folder that exists: a hook creates none."""
        return next(
            (
                state_folder
                for state_folder in self.finder.state_folders(folder or self.cwd)
                if os.path.isdir(state_folder.state)
            ),
            None,
        )

    def note_firing(self, host: str, kind: str) -> None:
        try:
            if state_folder := self.nearest_state():
                with open(os.path.join(state_folder.state, f"{FIRED}-{host}-{kind}"), "wb") as file:
                    os.utime(file.name)
        except OSError:
            return  # only `doctor` will miss it

    def _folders(self) -> list[str]:
        return [self.cwd, *(self._start or ([] if self.finder.state_folders(self.cwd) else [self._process_folder]))]


def _getcwd() -> str:
    try:
        return os.getcwd()
    except OSError:
        return os.sep


def _repair(state_folder: StateFolder) -> None:
    from assay.tasks.open_task import repair_markers

    try:
        repair_markers(state_folder.state)
    except Exception:
        return  # the finder falls back on the default boundary
