"""Handing a run's sheets to the workers, and making one report of what they did."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate.models import DEFAULT_BUDGET, added_up
from assay.data_gate.readers.grid import MAX_FILE
from assay.data_gate.recover import ReadOptions, RecoveryOptions, carry_out, errand_for, model_for
from assay.data_gate.recovery_run import Elsewhere, Recovery
from assay.judge.caller import actor, name_of
from assay.judge.config import policy_at
from assay.ledger.postgres.database import Database
from assay.project.documents import contents_of
from assay.project.process import LiveLine, Progress
from assay.server.workers.heartbeats import Roster
from assay.server.workers.messages import Order
from assay.server.workers.profiles import packed
from assay.server.workers.queue import JobQueue, Posted
from assay.server.workers.tables import opened, patiently

NO_WORKER = "no worker is alive: the sheets wait until one is started, with assay server worker"
CALLS_A_SHEET = 5  # the default budget grows with the sheets, since here they do not share calls
_MOST_CALLS = 1 << 62
_POLL = 0.25


class QueueStatus(Struct, frozen=True):
    queued: int  # by this command; the others were there
    waiting: int
    done: int
    workers: int

    def __str__(self) -> str:
        sheets = counted(self.done + self.waiting, "sheet")
        return f"{self.done:,} of {sheets} done, {counted(self.workers, 'worker')} alive"


class QueuedRun:
    def __init__(self, database: Database, errand: RecoveryOptions, posted: list[Posted]) -> None:
        self._database = database
        self._errand = errand
        self._board = JobQueue(database)
        self._jobs = [one.id for one in posted]
        self._queued = sum(one.is_new for one in posted)

    def status(self) -> QueueStatus:
        waiting = self._board.count_open(self._jobs)
        workers = len(Roster(self._database).alive())
        return QueueStatus(self._queued, waiting, len(self._jobs) - waiting, workers)

    def result(self, progress: Progress, *, request: bool) -> Recovery:
        """Waits. The answers are then in the ledger, so a run here that calls no model finds them."""
        database = self._database
        while (status := patiently(database, self.status, progress)).waiting:
            progress(LiveLine(f"running: {status}") if status.workers else NO_WORKER)
            time.sleep(_POLL)
        try:
            done = patiently(
                database,
                lambda: carry_out(self._errand, progress, request=request, elsewhere=self._elsewhere()),
                progress,
            )
        except AssayError:
            self._remove(progress)  # so that the same command tries again
            raise
        self._remove(progress)
        return done

    def _remove(self, progress: Progress) -> None:
        patiently(self._database, lambda: self._board.remove(self._jobs), progress)

    def _elsewhere(self) -> Elsewhere:
        rows = self._board.outcomes(self._jobs)
        failures = {name: one.failure for name, _, one in rows if one.failure}
        for failure in (one for one in failures.values() if not one.is_the_sheets):
            raise failure.error
        return Elsewhere(
            taken={name: taken for _, _, outcome in rows for name, taken in outcome.taken_by_sheet.items()},
            hashes={name: digest for _, _, outcome in rows for name, digest in outcome.hashes.items()},
            failures={name: one.error for name, one in failures.items()},
            calls=sum(calls for _, calls, _ in rows),
            problems=added_up(problem for _, _, one in rows for problem in one.problems),
        )


def submit(
    url: str,
    file: Path,
    directory: Path,
    *,
    profile: Path,
    sheet: str | None,
    encoding: str | None,
    output: Path | None,
    rules: bool,
    model: str | None,
    base_url: str | None,
    budget: int | None,
    timeout: float | None,
    progress: Progress,
) -> QueuedRun:
    named = model_for(model, base_url, timeout, budget, is_called_here=False)
    errand = errand_for(file, directory, profile, output, ReadOptions(sheet, encoding, rules))
    order = Order(
        project=name_of(errand.project),
        folder=errand.project.folder,
        worktree=str(errand.project.worktree),
        actor=actor(),
        policy=policy_at(errand.project.root),
        profiles=tuple(map(packed, errand.plans)),
        manner=errand.manner,
        is_folder=errand.folder is not None,
        model=model,
        base_url=named.base_url if named else None,
        timeout=timeout,
        budget=None if budget is None else min(budget, _MOST_CALLS),
    )
    calls = max(DEFAULT_BUDGET, CALLS_A_SHEET * len(errand.files)) if order.budget is None else order.budget
    database = opened(url)
    posted = patiently(database, lambda: JobQueue(database).post(order, calls, _sheets(errand, progress)), progress)
    return QueuedRun(database, errand, posted)


def _sheets(errand: RecoveryOptions, progress: Progress) -> Iterator[tuple[str, bytes]]:
    """In a folder, one that cannot be sent is left to the last pass, which flags it."""
    for name, file in errand.files.items():
        progress(f"queuing: {name}")
        try:
            if len(contents := contents_of(file, MAX_FILE)) > MAX_FILE:
                raise AssayError(f"{file.name} is larger than {MAX_FILE >> 20} MiB", "split it")
        except AssayError as error:
            if errand.folder is None:
                raise
            progress(f"not queued, {name}: {error.message}")
        else:
            yield name, contents
