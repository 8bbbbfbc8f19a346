"""A person's answers."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from msgspec import structs

from assay.api.claims.history import note_answer
from assay.api.code.tasks import task_at, updating
from assay.api.preconditions import MAX_TEXT, refuse_under_run, require_a_reason, require_the_future
from assay.api.seats import actor, require_a_person
from assay.api.workspace import Directory, Workspace, workspace_at
from assay.code_gate.checks.inventory import is_known
from assay.code_gate.tasks.phases import ANSWERS, Event, Phase
from assay.code_gate.tasks.task import Task
from assay.code_gate.tasks.vault import load_terms
from assay.code_gate.verify import PARTIAL
from assay.core.arbiter import LAST_WORD
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.core.wording import listed
from assay.judge.approvals import Approval, record_approval, signed
from assay.judge.decide import Ruling, read_ruling
from assay.ledger.blobs import redact
from assay.ledger.transaction import new_id

DEFAULT_LIFE = timedelta(days=30)


def approve(
    decision: str,
    directory: Directory = ".",
    *,
    reason: str,
    key: Directory | None = None,
    constraints: Sequence[str] = (),
    expires: datetime | None = None,
    answer: str | None = None,
    tests: Sequence[str] = (),
) -> Approval:
    """Let a waiting or refused case proceed when it is run again, unchanged; or give a blocked task its `answer`."""
    draft = structs.replace(draft_answer("approve", reason, constraints, expires), choice=answer, tests=tuple(tests))
    return give(draft, decision, directory, key)


def reject(
    decision: str,
    directory: Directory = ".",
    *,
    reason: str,
    key: Directory | None = None,
    constraints: Sequence[str] = (),
    expires: datetime | None = None,
) -> Approval:
    """Make a case stop when it is run again, unchanged."""
    return give(draft_answer("reject", reason, constraints, expires), decision, directory, key)


def counts(approval: Approval, directory: Directory) -> bool:
    """False for an approval that is on record, but that its case will not accept."""
    with workspace_at(directory) as workspace:
        policy = read_ruling(workspace.ledger.get(approval.decision)).policy
    return approval.signer is not None or approval.answer == "reject" or not policy.signed_only


def draft_answer(
    answer: Literal["approve", "reject"], reason: str, constraints: Sequence[str], expires: datetime | None
) -> Approval:
    require_a_person(answer)
    now = datetime.now(UTC)
    expires = expires.astimezone(UTC) if expires else now + DEFAULT_LIFE
    if len(reason) + sum(map(len, constraints)) > MAX_TEXT:
        raise AssayError(f"the reason and constraints are longer than {MAX_TEXT:,} characters", "link to the details")
    require_a_reason(reason)
    require_the_future(expires)
    return Approval(
        id=new_id(),
        answer=answer,
        decision="",
        case_key="",
        reason=reason,
        constraints=tuple(constraints),
        by=actor(),
        date=now,
        expires=expires,
    )


def give(draft: Approval, decision_id: str, directory: Directory, key: Directory | None) -> Approval:
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        ruling = read_ruling(workspace.ledger.get(decision_id))
        draft = fitted(draft, ruling)
        approval = signed(draft, Path(key).expanduser() if key else None, ruling.policy)
        if approval.choice is None:
            with workspace.transaction() as transaction:
                record_approval(transaction, approval)
                note_answer(workspace, transaction, ruling.decision, approval)
            return approval
    with task_at(directory) as (workspace, task):
        if task is None or task.phase not in ANSWERS or task.waiting != approval.decision:
            raise AssayError(f"no task here waits for an answer to {approval.decision}", "assay status")
        _unblock(workspace, task, approval, Event(approval.choice))
    return approval


def fitted(draft: Approval, ruling: Ruling) -> Approval:
    """Refuses an answer that this case does not take."""
    decision, answers = ruling.decision, ruling.case.answers
    draft = structs.replace(draft, decision=decision.id, case_key=decision.case_key)
    if decision.decision is Outcome.PROCEED and decision.grounds[0].rule != LAST_WORD:
        raise AssayError(
            f"decision {decision.id} is already `proceed`", "only a waiting or refused one takes an answer"
        )
    if PARTIAL in ruling.case.context:
        raise AssayError(f"decision {decision.id} rests on a part of the suite", "run assay verify, and answer that")
    if draft.answer == "reject":  # to reject the agent's doubt is to confirm the specification
        return structs.replace(draft, choice=Event.CONFIRM.value if Event.CONFIRM in answers else None)
    if draft.choice not in (answers or (None,)):
        remedy = f"choose with --answer {'|'.join(answers)}" if answers else "leave out --answer"
        raise AssayError(f"decision {decision.id} does not take {draft.choice or 'a plain approval'}", remedy)
    if (draft.choice == Event.SKIP) != bool(draft.tests):
        raise AssayError("--answer skip and --test go together", "name each test whose risk you accept: --test NAME")
    return draft


def _unblock(workspace: Workspace, task: Task, approval: Approval, choice: Event) -> None:
    accepted, terms = list(task.accepted), load_terms(workspace.ledger, task)
    tests = (*task.failing, *(test.id for test in terms.inventory.tests))
    for name in approval.tests:
        # Only what fails now, unless the name is a test's whole id.
        found = [one for one in task.failing if is_known(one, [name])] or [one for one in tests if one == name]
        found = found or [test for test in task.failing if redact(test) == name]  # as a report or a page shows it
        if not found:
            raise AssayError(f"no failing test is called {name}", f"failing: {listed(task.failing, 10) or 'none'}")
        accepted += found
    retries = 0 if choice in (Event.INVESTIGATE, Event.REDESIGN) else task.retries
    with updating(workspace, task) as change:
        record_approval(change.transaction, approval)
        unblocked = {"accepted": tuple(dict.fromkeys(accepted)), "waiting": None, "last_decision": None}
        change.move(choice, approval.reason, retries=retries, **unblocked)
        if change.task.phase is Phase.FIXING_TESTS and terms.alignment.gates_the_freeze:
            change.move(Event.REALIGN, "the tests must be aligned again")
