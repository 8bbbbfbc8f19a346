"""A workspace is a project together with its open ledger. Every command starts by opening one."""

import contextlib
import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct, field, structs

from assay.core.claims import TESTS_PASS
from assay.core.decision import Decision
from assay.judge import violations
from assay.judge.caller import actor, ledger_of, projects_at
from assay.judge.checkout import checkout_of
from assay.judge.decide import StoredDecision, Submission, decide, read_decision, read_stored_decision
from assay.judge.prose_notes import import_prose_notes
from assay.judge.receipts import MAX_FINDINGS
from assay.ledger.entry import Author
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project.redaction import learn, learn_from_files, treat_as_public
from assay.project.root import Directory, Project, choose_project


class _Stopwatch:
    def __init__(self) -> None:
        self._started = time.monotonic()

    def lap(self) -> float:
        """Returns the seconds since the last lap, so that a command with two decisions counts no time twice."""
        started = self._started
        self._started = time.monotonic()
        return self._started - started


class Workspace(Struct, frozen=True):
    project: Project
    ledger: Ledger
    stopwatch: _Stopwatch = field(default_factory=_Stopwatch)

    @property
    def author(self) -> Author:
        return Author(self.project.folder, str(self.project.worktree), actor())

    def transaction(self) -> contextlib.AbstractContextManager[Transaction]:
        return self.ledger.transaction(self.author)

    def decision(self, decision_id: str) -> Decision:
        return read_decision(self.ledger, self.ledger.get(decision_id))

    def stored_decision(self, decision_id: str) -> StoredDecision:
        return read_stored_decision(self.ledger.get(decision_id))

    def decide(self, transaction: Transaction, submission: Submission) -> Decision:
        case = submission.case
        if alarm := violations.unanswered_alarm(self.ledger, self.project.place):
            notice = f"CRITICAL escalation, not yet answered: the agent kept trying what is refused; assay show {alarm}"
            case = structs.replace(case, notices=(*case.notices, notice))
        checkout = submission.checkout or checkout_of(self.project, _faulty_files(submission))
        seconds = round((submission.seconds or 0) + self.stopwatch.lap(), 3)
        submission = structs.replace(submission, case=case, checkout=checkout, seconds=seconds)
        return decide(self.ledger, transaction, submission, datetime.now(UTC))


def _faulty_files(submission: Submission) -> set[str]:
    """Returns the files for which a verdict on code asks a person."""
    is_on_code = any(claim.id == TESTS_PASS for claim in submission.case.claims)
    asking = (receipt for receipt in submission.receipts if is_on_code and receipt.asks_a_person)
    return {finding.path for receipt in asking for finding in receipt.findings[:MAX_FINDINGS] if finding.path}


@contextlib.contextmanager
def workspace_of(project: Project) -> Iterator[Workspace]:
    treat_as_public(project.public_names())
    learn(os.environ)
    learn_from_files(project.dotenv_files())
    project.protect_state()
    try:
        with ledger_of(project) as ledger:
            workspace = Workspace(project, ledger)
            violations.import_spool(ledger, project.place, workspace.author)
            import_prose_notes(ledger, project.place, workspace.author)
            yield workspace
    finally:
        project.protect_state()


def workspace_at(directory: Directory) -> contextlib.AbstractContextManager[Workspace]:
    return workspace_of(choose_project(projects_at(directory)))
