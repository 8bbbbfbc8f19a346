"""Runs one job, from its sheet's bytes to its decision. A job may run again, or twice at once, and is applied once."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from msgspec import structs

from assay.core.errors import AssayError, StorageError
from assay.data_gate.inputs import ParsedFiles, parse_files
from assay.data_gate.models import Model, model_named
from assay.data_gate.models.consultation import Consultation
from assay.data_gate.recovery_run import RecoveryRun
from assay.judge.caller import Caller, acting_as, ledger_name
from assay.judge.workspace import Workspace
from assay.ledger.postgres import PostgresLedger
from assay.project.process import Progress, silent
from assay.project.root import Project, Repository
from assay.server.workers.messages import JobOutcome, JobSettings, decode, failed_outcome
from assay.server.workers.profiles import unpack_profile
from assay.server.workers.queue import JobQueue, QueuedJob
from assay.server.workers.rate_limit import RateLimit
from assay.server.workers.tables import open_database, with_retries

MAX_STARTS = 3
# A job's outcome is committed under this key with its entries, and stays until the queue has it.
_APPLIED = "server/job/"

T = TypeVar("T")


class JobRunner:
    def __init__(self, url: str, worker: str, key_urls: Collection[str], scratch: Path, log: Progress) -> None:
        self._url = url
        self._worker = worker
        self._key_urls = key_urls
        self._scratch = scratch
        self._log = log
        self._database = open_database(url)
        self._queue = JobQueue(self._database)
        self._rate = RateLimit(self._database)
        self._quarantine = threading.Lock()

    def run(self, job_id: str) -> None:
        # Interrupted jobs run one at a time, so that one which ends its workers does not use up the others' starts.
        is_suspect = self._with_retries(lambda: self._queue.was_interrupted(job_id))
        with self._quarantine if is_suspect else contextlib.nullcontext():
            if (job := self._with_retries(lambda: self._queue.start(job_id, self._worker))) is None:
                return
            try:
                self._run(job, decode(job.settings, JobSettings))
            except AssayError as error:
                self._end(job, failed_outcome(self._naming_worker(error), is_sheet_fault=False))
            except Exception as error:
                fault = StorageError(f"Assay itself failed on {job.name}: {error!r}", "try it without --queue")
                self._end(job, failed_outcome(self._naming_worker(fault), is_sheet_fault=True))

    def _run(self, job: QueuedJob, settings: JobSettings) -> None:
        top = Path(settings.worktree)  # on the submitter's machine: it is recorded, and never opened
        project = Project(top / settings.folder, Repository(top, top, top), home=self._scratch)
        with (
            PostgresLedger(self._scratch, self._url, ledger_name(settings.project)) as ledger,
            acting_as(Caller(project, lambda: ledger, settings.actor, is_agent=False)),
        ):
            workspace = Workspace(project, ledger)
            self._end(
                job, self._with_retries(lambda: _applied(workspace, job)) or self._recover(workspace, job, settings)
            )
            self._with_retries(lambda: _forget(workspace, job))

    def _recover(self, workspace: Workspace, job: QueuedJob, settings: JobSettings) -> JobOutcome:
        model = self._model(job, settings)
        try:
            parsed = self._read(job, settings)
        except AssayError as error:
            return failed_outcome(error, is_sheet_fault=True)
        new_run = partial(RecoveryRun, workspace, parsed, settings.policy)
        # The model is asked outside the transaction, so that a commit which fails does not cost the model's answers.
        consultation = self._with_retries(lambda: new_run().ask_model(model, silent)) if model else None
        outcome = JobOutcome(
            hashes={sheet.name: sheet.observations.hash for sheet in parsed.sheets},
            problems=tuple(consultation.problems) if consultation else (),
        )
        return self._with_retries(lambda: self._apply(workspace, job, new_run(), consultation, outcome))

    def _apply(
        self,
        workspace: Workspace,
        job: QueuedJob,
        run: RecoveryRun,
        consultation: Consultation | None,
        outcome: JobOutcome,
    ) -> JobOutcome:
        with workspace.transaction() as transaction:
            # Whoever applied it drops the key only after it has ended the job, so one of the two shows.
            if earlier := _applied(workspace, job):
                return earlier
            if self._queue.count_open([job.id]):
                run.apply_answers(transaction, consultation=consultation)
                decision = run.decide(transaction)
                run.queue_for_review(transaction, decision)
                outcome = structs.replace(outcome, decision=decision.id, taken_by_sheet=dict(run.outcomes))
                transaction.set_state(_APPLIED + job.id, outcome)
        return outcome

    def _read(self, job: QueuedJob, settings: JobSettings) -> ParsedFiles:
        if job.starts > MAX_STARTS:
            remedy = "it may need more memory, or a longer --lease; try it without --queue"
            raise AssayError(f"{job.name}: {MAX_STARTS} workers died or fell silent on it", remedy)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            plans = [unpack_profile(profile, Path(folder)) for profile in settings.profiles]
            (file := Path(folder, "sheet", Path(PurePosixPath(job.name).name).name)).parent.mkdir()
            file.write_bytes(job.sheet)
            return parse_files({job.name: file}, plans, settings.read_options, silent, is_folder=settings.is_folder)

    def _model(self, job: QueuedJob, settings: JobSettings) -> Model | None:
        if settings.model is None:
            return None
        model = model_named(settings.model, settings.base_url, settings.timeout, job.budget)
        return structs.replace(
            model, sends_key=model.base_url in self._key_urls, admit=partial(self._rate.admit, job.id)
        )

    def _end(self, job: QueuedJob, outcome: JobOutcome) -> None:
        self._with_retries(lambda: self._queue.end(job.id, outcome))
        if outcome.failure:
            self._log(f"{job.name} failed: {outcome.failure.message}")
        elif outcome.decision:
            self._log(f"{job.name}: decision {outcome.decision}")

    def _naming_worker(self, error: AssayError) -> AssayError:
        return type(error)(f"on {self._worker}: {error.message}", error.remedy)

    def _with_retries(self, action: Callable[[], T]) -> T:
        return with_retries(self._database, action)


def _applied(workspace: Workspace, job: QueuedJob) -> JobOutcome | None:
    data = workspace.ledger.state(_APPLIED + job.id)
    return None if data is None else decode(data, JobOutcome)


def _forget(workspace: Workspace, job: QueuedJob) -> None:
    with workspace.transaction() as transaction:
        transaction.drop_state(_APPLIED + job.id)
