"""`assay recover --queue` hands a run's sheets to the workers, and makes one report of what they did."""

import time
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.data_gate.inputs import ReadOptions, RecoveryInputs, parse_files, read_inputs
from assay.data_gate.models import DEFAULT_BUDGET, merge_problems, model_for
from assay.data_gate.readers.grid import MAX_FILE
from assay.data_gate.recovery import Recovery
from assay.data_gate.recovery_run import RecoveryRun
from assay.judge.caller import actor, name_of
from assay.judge.config import policy_at
from assay.judge.workspace import workspace_of
from assay.ledger.postgres.database import Database
from assay.project.documents import contents_of
from assay.project.gc_pause import gc_paused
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
    def __init__(self, database: Database, inputs: RecoveryInputs, posted: list[PostedJob]) -> None:
        self._database = database
        self._inputs = inputs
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
            recovery = with_retries(database, lambda: self._report(progress, request), progress)
        except AssayError:
            self._remove(progress)  # so that the same command tries again
            raise
        self._remove(progress)
        return recovery

    def _remove(self, progress: Progress) -> None:
        with_retries(self._database, lambda: self._queue.remove(self._jobs), progress)

    def _report(self, progress: Progress, request: bool) -> Recovery:
        """Takes the steps of `recover`, with what the workers did in place of asking a model."""
        inputs = self._inputs
        rows = self._queue.outcomes(self._jobs)
        failures = {name: outcome.failure for name, _, outcome in rows if outcome.failure}
        for failure in failures.values():
            if not failure.is_sheet_fault:
                raise failure.error
        errors = {name: failure.error for name, failure in failures.items()}
        hashes = {name: digest for _, _, outcome in rows for name, digest in outcome.hashes.items()}
        applied = {name: taken for _, _, outcome in rows for name, taken in outcome.taken_by_sheet.items()}
        with workspace_of(inputs.project) as workspace, gc_paused():
            parsed = parse_files(
                inputs.files, inputs.plans, inputs.options, progress, is_folder=bool(inputs.folder), failures=errors
            )
            run = RecoveryRun(workspace, parsed, folder=inputs.folder)
            run.model_calls = sum(calls for _, calls, _ in rows)
            run.problems += merge_problems(problem for _, _, outcome in rows for problem in outcome.problems)
            for sheet in parsed.sheets:
                if hashes.get(sheet.name) not in (None, sheet.observations.hash):
                    run.problems.append(f"{sheet.name} changed after it was queued; run this again")
                elif sheet.name in applied:  # it is in the ledger already, and is only reported
                    run.outcomes.append((sheet.name, applied[sheet.name]))
            with workspace.transaction() as transaction:
                run.apply_answers(transaction, request=request)
                decision = run.decide(transaction)
                run.queue_for_review(transaction, decision)
            run.export(inputs.output)
            return run.report(decision)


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
    inputs = read_inputs(file, directory, profile, output, ReadOptions(sheet, encoding, rules))
    for line in inputs.unused:
        progress(line)
    settings = JobSettings(
        project=name_of(inputs.project),
        folder=inputs.project.folder,
        worktree=str(inputs.project.worktree),
        actor=actor(),
        policy=policy_at(inputs.project.root),
        profiles=tuple(map(pack_profile, inputs.plans)),
        read_options=inputs.options,
        is_folder=inputs.folder is not None,
        model=model,
        base_url=named.base_url if named else None,
        timeout=timeout,
        budget=None if budget is None else min(budget, _MOST_CALLS),
    )
    calls = max(DEFAULT_BUDGET, CALLS_A_SHEET * len(inputs.files)) if settings.budget is None else settings.budget
    database = open_database(url)
    posted = with_retries(
        database, lambda: JobQueue(database).post(settings, calls, _sheets(inputs, progress)), progress
    )
    return QueuedRun(database, inputs, posted)


def _sheets(inputs: RecoveryInputs, progress: Progress) -> Iterator[tuple[str, bytes]]:
    """In a folder, a file that cannot be sent is left to the final local run, which flags it."""
    for name, file in inputs.files.items():
        progress(f"queuing: {name}")
        try:
            if len(contents := contents_of(file, MAX_FILE)) > MAX_FILE:
                raise AssayError(f"{file.name} is larger than {MAX_FILE >> 20} MiB", "split it")
        except AssayError as error:
            if inputs.folder is None:
                raise
            progress(f"not queued, {name}: {error.message}")
        else:
            yield name, contents
