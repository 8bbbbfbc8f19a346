"""One job, from its sheet's bytes to its decision. It may be run again, or twice at once, and is applied once."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from msgspec import structs

from assay.core.errors import AssayError, StorageError
from assay.data_gate import intake
from assay.data_gate.models import Model, model_named
from assay.data_gate.models.consultation import Consultation
from assay.data_gate.recovery_run import RecoveryRun
from assay.judge.caller import Caller, acting_as, ledger_name
from assay.judge.workspace import Workspace
from assay.ledger.postgres import PostgresLedger
from assay.project.process import Progress, silent
from assay.project.root import Project, Repository
from assay.server.workers.messages import JobOutcome, Order, decoded, failed
from assay.server.workers.profiles import unpacked
from assay.server.workers.queue import JobQueue, QueuedJob
from assay.server.workers.rate_limit import Rate
from assay.server.workers.tables import opened, patiently

MOST_STARTS = 3
# A job's outcome is committed under this key with its entries, and stays until the board has it.
_APPLIED = "server/job/"

T = TypeVar("T")


class Performer:
    def __init__(self, url: str, worker: str, key_urls: Collection[str], scratch: Path, say: Progress) -> None:
        self._url = url
        self._worker = worker
        self._key_urls = key_urls
        self._scratch = scratch
        self._say = say
        self._database = opened(url)
        self._board, self._rate = JobQueue(self._database), Rate(self._database)
        self._quarantine = threading.Lock()

    def perform(self, job_id: str) -> None:
        # Interrupted jobs run one at a time, so that one which ends its workers does not use up the others' starts.
        is_suspect = self._patiently(lambda: self._board.was_interrupted(job_id))
        with self._quarantine if is_suspect else contextlib.nullcontext():
            if (job := self._patiently(lambda: self._board.start(job_id, self._worker))) is None:
                return
            try:
                self._perform(job, decoded(job.terms, Order))
            except AssayError as error:
                self._end(job, failed(self._own(error), is_the_sheets=False))
            except Exception as error:
                fault = StorageError(f"Assay itself failed on {job.name}: {error!r}", "try it without --queue")
                self._end(job, failed(self._own(fault), is_the_sheets=True))

    def _perform(self, job: QueuedJob, order: Order) -> None:
        top = Path(order.worktree)  # on the submitter's machine: it is recorded, and never opened
        project = Project(top / order.folder, Repository(top, top, top), home=self._scratch)
        with (
            PostgresLedger(self._scratch, self._url, ledger_name(order.project)) as ledger,
            acting_as(Caller(project, lambda: ledger, order.actor, is_agent=False)),
        ):
            workspace = Workspace(project, ledger)
            self._end(job, self._patiently(lambda: _applied(workspace, job)) or self._recover(workspace, job, order))
            self._patiently(lambda: _forget(workspace, job))

    def _recover(self, workspace: Workspace, job: QueuedJob, order: Order) -> JobOutcome:
        model = self._model(job, order)
        try:
            found = self._read(job, order)
        except AssayError as error:
            return failed(error, is_the_sheets=True)
        sheets = order.manner.sheets_of(found)
        new_run = partial(RecoveryRun, workspace, [job.name], found, sheets, order.policy)

        def consult() -> Consultation | None:
            run = new_run()
            return Consultation(model, run.heard(), run.store, silent) if model else None

        # Apart, so that a commit which fails does not cost the model's answers.
        consultation = self._patiently(consult)
        outcome = JobOutcome(
            hashes={sheet.name: sheet.seen.hash for sheet in sheets},
            problems=tuple(consultation.problems) if consultation else (),
        )
        return self._patiently(lambda: self._apply(workspace, job, new_run(), consultation, outcome))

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
            if self._board.count_open([job.id]):
                decision = run.apply(transaction, consultation=consultation).decision
                outcome = structs.replace(outcome, decision=decision.id, taken_by_sheet=run.taken_by_sheet)
                transaction.set_state(_APPLIED + job.id, outcome)
        return outcome

    def _read(self, job: QueuedJob, order: Order) -> intake.Intake:
        if job.starts > MOST_STARTS:
            remedy = "it may need more memory, or a longer --lease; try it without --queue"
            raise AssayError(f"{job.name}: {MOST_STARTS} workers died or fell silent on it", remedy)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            plans = [unpacked(profile, Path(folder)) for profile in order.profiles]
            (file := Path(folder, "sheet", Path(PurePosixPath(job.name).name).name)).parent.mkdir()
            file.write_bytes(job.sheet)
            observe = intake.observer(plans, order.manner.sheet, order.manner.encoding)
            return intake.take_in({job.name: file}, observe, is_folder=order.is_folder, progress=silent)

    def _model(self, job: QueuedJob, order: Order) -> Model | None:
        if order.model is None:
            return None
        model = model_named(order.model, order.base_url, order.timeout, job.budget)
        return structs.replace(
            model, sends_key=model.base_url in self._key_urls, admit=partial(self._rate.admit, job.id)
        )

    def _end(self, job: QueuedJob, outcome: JobOutcome) -> None:
        self._patiently(lambda: self._board.end(job.id, outcome))
        if outcome.failure:
            self._say(f"{job.name} failed: {outcome.failure.message}")
        elif outcome.decision:
            self._say(f"{job.name}: decision {outcome.decision}")

    def _own(self, error: AssayError) -> AssayError:
        return type(error)(f"on {self._worker}: {error.message}", error.remedy)

    def _patiently(self, action: Callable[[], T]) -> T:
        return patiently(self._database, action)


def _applied(workspace: Workspace, job: QueuedJob) -> JobOutcome | None:
    data = workspace.ledger.state(_APPLIED + job.id)
    return None if data is None else decoded(data, JobOutcome)


def _forget(workspace: Workspace, job: QueuedJob) -> None:
    with workspace.transaction() as transaction:
        transaction.drop_state(_APPLIED + job.id)
