"""Following the ledgers as they grow, so that no page has to read a whole one."""

import logging
import threading
import time
from collections.abc import Generator

from msgspec import Struct

from assay.core.errors import AssayError
from assay.server.team import Team
from assay.server.watch.project import ProjectWatch

_DUTY = 0.05  # of one core, once every ledger has been read
_BREATH = 0.001
_IDLE = 0.5
_LONGEST_PAUSE = 60.0  # seconds
_REST = 2.0  # between two verifications of a ledger


class _Pass(Struct):
    """The verification of one ledger that is under way, or when the next is due."""

    steps: Generator[None, None, None] | None = None
    is_asked_for: bool = False
    due: float = 0.0


class Watch:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._lock = threading.Lock()
        self._boards: dict[str, ProjectWatch] = {}
        self._passes: dict[tuple[str, str], _Pass] = {}

    def board(self, project: str) -> ProjectWatch:
        with self._lock:
            if project not in self._boards:
                self._boards[project] = ProjectWatch(self._team, project)
            return self._boards[project]

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        complaint = ""
        while not stopping.wait(pause):
            try:
                pause = self._round(stopping)
                complaint = ""
            except Exception as error:  # whatever it is, the watch must outlast it
                if str(error) != complaint:
                    logging.warning("cannot follow the ledgers: %s", error, exc_info=not isinstance(error, AssayError))
                pause = _REST
                complaint = str(error)

    def _round(self, stopping: threading.Event) -> float:
        """Returns the pause before the next."""
        started = time.monotonic()
        ledgers = [(name, origin) for name in self._team.projects() for origin in self.board(name).origins()]
        if urgent := [one for one in ledgers if self._tend(*one)]:
            until = time.monotonic() + _REST
            while urgent and time.monotonic() < until and not stopping.wait(_BREATH):
                urgent = [one for one in urgent if self._tend(*one)]
            return _BREATH
        fair = min((time.monotonic() - started) * (1 / _DUTY - 1), _LONGEST_PAUSE)
        return fair if any(one.steps for one in self._passes.values()) else max(fair, _IDLE)

    def _tend(self, project: str, origin: str) -> bool:
        """One step for one ledger. True if someone waits for the next."""
        board = self.board(project)
        current = self._passes.setdefault((project, origin), _Pass())
        state = board.refresh(origin, in_background=True)
        if state.outage or state.is_behind:
            return not state.outage
        is_asked_for = state.verifying is not None
        if (is_asked_for and not current.is_asked_for) or (not current.steps and time.monotonic() >= current.due):
            current.steps = board.verification(origin)
            current.is_asked_for = is_asked_for
        try:
            if current.steps:  # two steps, so that a short ledger is done in one round
                next(current.steps)
                next(current.steps)
        except StopIteration:
            self._passes[project, origin] = _Pass(due=time.monotonic() + _REST)
        return is_asked_for
