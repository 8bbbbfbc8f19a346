"""`assay recover --queue` hands a run's sheets to the workers, and makes one report of what they did."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate.inputs import ReadOptions
from assay.data_gate.models import DEFAULT_BUDGET, added_up, model_for
from assay.data_gate.readers.grid import MAX_FILE
from assay.data_gate.recover import RecoveryOptions, carry_out, errand_for
from assay.data_gate.recovery import Recovery
from assay.data_gate.recovery_run import Elsewhere
from assay.judge.caller import actor, name_of
from assay.judge.config import policy_at
from assay.ledger.postgres.database import Database
from assay.project.documents import contents_of
from assay.project.process import LiveLine, Progress
from assay.server.workers.heartbeats import Heartbeats
from assay.server.workers.messages import JobSettings
from assay.server.workers.profiles import pack_profile
from assay.server.workers.queue import JobQueue, PostedJob
from assay.server.workers.tables import open_database, with_retries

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
    def __init__(self, database: Database, options: RecoveryOptions, posted: list[PostedJob]) -> None:
        self._database = database
        self._options = options
        self._queue = JobQueue(database)
        self._jobs = [job.id for job in posted]
        self._queued = sum(job.is_new for job in posted)

    def status(self) -> QueueStatus:
        waiting = self._queue.count_open(self._jobs)
        workers = len(Heartbeats(self._database).alive())
        return QueueStatus(self._queued, waiting, len(self._jobs) - waiting, workers)

    def result(self, progress: Progress, *, request: bool) -> Recovery:
        """Waits for the jobs.

        Their answers are then in the ledger, where a local run that calls no model finds them.
        """
        database = self._database
        while (status := with_retries(database, self.status, progress)).waiting:
            progress(LiveLine(f"running: {status}") if status.workers else NO_WORKER)
            time.sleep(_POLL)
        try:
            recovery = with_retries(
                database,
                lambda: carry_out(self._options, progress, request=request, elsewhere=self._elsewhere()),
                progress,
            )
        except AssayError:
            self._remove(progress)  # so that the same command tries again
            raise
        self._remove(progress)
        return recovery

    def _remove(self, progress: Progress) -> None:
        with_retries(self._database, lambda: self._queue.remove(self._jobs), progress)

    def _elsewhere(self) -> Elsewhere:
        rows = self._queue.outcomes(self._jobs)
        failures = {name: outcome.failure for name, _, outcome in rows if outcome.failure}
        for failure in failures.values():
            if not failure.is_sheet_fault:
                raise failure.error
        return Elsewhere(
            taken={name: taken for _, _, outcome in rows for name, taken in outcome.taken_by_sheet.items()},
            hashes={name: digest for _, _, outcome in rows for name, digest in outcome.hashes.items()},
            failures={name: failure.error for name, failure in failures.items()},
            calls=sum(calls for _, calls, _ in rows),
            problems=added_up(problem for _, _, outcome in rows for problem in outcome.problems),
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
    options = errand_for(file, directory, profile, output, ReadOptions(sheet, encoding, rules))
    settings = JobSettings(
        project=name_of(options.project),
        folder=options.project.folder,
        worktree=str(options.project.worktree),
        actor=actor(),
        policy=policy_at(options.project.root),
        profiles=tuple(map(pack_profile, options.plans)),
        read_options=options.manner,
        is_folder=options.folder is not None,
        model=model,
        base_url=named.base_url if named else None,
        timeout=timeout,
        budget=None if budget is None else min(budget, _MOST_CALLS),
    )
    calls = max(DEFAULT_BUDGET, CALLS_A_SHEET * len(options.files)) if settings.budget is None else settings.budget
    database = open_database(url)
    posted = with_retries(
        database, lambda: JobQueue(database).post(settings, calls, _sheets(options, progress)), progress
    )
    return QueuedRun(database, options, posted)


def _sheets(options: RecoveryOptions, progress: Progress) -> Iterator[tuple[str, bytes]]:
    """In a folder, a file that cannot be sent is left to the final local run, which flags it."""
    for name, file in options.files.items():
        progress(f"queuing: {name}")
        try:
            if len(contents := contents_of(file, MAX_FILE)) > MAX_FILE:
                raise AssayError(f"{file.name} is larger than {MAX_FILE >> 20} MiB", "split it")
        except AssayError as error:
            if options.folder is None:
                raise
            progress(f"not queued, {name}: {error.message}")
        else:
            yield name, contents
