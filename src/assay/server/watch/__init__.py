"""Follows and verifies the ledgers in the background, so that no page has to read a whole one."""

import contextlib
import logging
import threading
import time
from collections.abc import Generator, Iterator

from msgspec import Struct

from assay.core.errors import AssayError
from assay.server.team import Team
from assay.server.watch.project import ProjectWatch

_CPU_SHARE = 0.05  # of one core, once every ledger has been read
_SHORTEST_PAUSE = 0.001
_IDLE = 0.5
_LONGEST_PAUSE = 60.0  # seconds
_GIVE_WAY = 0.2  # the longest that a step through a backlog waits for a page to be served
_REST = 2.0  # between two verifications of a ledger


class _AuditSchedule(Struct):
    """The verification of one ledger that is under way, or when the next is due."""

    steps: Generator[None, None, None] | None = None
    is_asked_for: bool = False
    due: float = 0.0


class Watcher:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._lock = threading.Lock()
        self._projects: dict[str, ProjectWatch] = {}
        self._schedules: dict[tuple[str, str], _AuditSchedule] = {}
        self._pages = 0
        self._no_page = threading.Event()
        self._no_page.set()

    @contextlib.contextmanager
    def giving_way(self) -> Iterator[None]:
        """A page's request runs inside it, on the event loop. A busy thread would slow each of its system calls."""
        self._pages += 1
        self._no_page.clear()
        try:
            yield
        finally:
            self._pages -= 1
            if not self._pages:
                self._no_page.set()

    def for_project(self, project: str) -> ProjectWatch:
        with self._lock:
            if project not in self._projects:
                self._projects[project] = ProjectWatch(self._team, project)
            return self._projects[project]

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        last_error = ""
        while not stopping.wait(pause):
            try:
                pause = self._round(stopping)
                last_error = ""
            except Exception as error:  # whatever it is, the watch must outlast it
                if str(error) != last_error:
                    logging.warning("cannot follow the ledgers: %s", error, exc_info=not isinstance(error, AssayError))
                pause = _REST
                last_error = str(error)

    def _round(self, stopping: threading.Event) -> float:
        """Gives every ledger a step, and returns the pause before the next round."""
        started = time.monotonic()
        ledgers = [(name, origin) for name in self._team.projects() for origin in self.for_project(name).origins()]
        if urgent := [ledger for ledger in ledgers if self._step(*ledger)]:
            until = time.monotonic() + _REST
            while urgent and time.monotonic() < until and not stopping.wait(_SHORTEST_PAUSE):
                urgent = [ledger for ledger in urgent if self._step(*ledger)]
            return _SHORTEST_PAUSE
        pause = min((time.monotonic() - started) * (1 / _CPU_SHARE - 1), _LONGEST_PAUSE)
        return pause if any(schedule.steps for schedule in self._schedules.values()) else max(pause, _IDLE)

    def _step(self, project: str, origin: str) -> bool:
        """Reads or verifies a little more of one ledger. Returns True if someone waits for the next step."""
        watch = self.for_project(project)
        schedule = self._schedules.setdefault((project, origin), _AuditSchedule())
        state = watch.refresh(origin, in_background=True)
        if state.outage:
            return False
        if state.is_behind or state.inbox_is_behind:
            self._no_page.wait(_GIVE_WAY)
            return True
        is_asked_for = state.verifying is not None
        if (is_asked_for and not schedule.is_asked_for) or (not schedule.steps and time.monotonic() >= schedule.due):
            schedule.steps = watch.verification(origin)
            schedule.is_asked_for = is_asked_for
        try:
            if schedule.steps:  # two steps, so that a short ledger is done in one round
                next(schedule.steps)
                next(schedule.steps)
        except StopIteration:
            self._schedules[project, origin] = _AuditSchedule(due=time.monotonic() + _REST)
        return is_asked_for
