"""`assay approve` and `assay reject` record a person's answer to a decision of any gate."""

from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import structs

from assay.claim_gate.carry_over import record_answer
from assay.code_gate.suite.inventory import is_known
from assay.core.arbiter import LAST_WORD
from assay.core.claims import PARTIAL, TESTS_PASS
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.core.wording import listed
from assay.guard.news import announce
from assay.guard.supervision import refuse_under_run
from assay.judge.answers import dated_after, draft_answer, is_answered, refuse_if_overtaken
from assay.judge.approvals import Approval, approvals_of, record_approval, sign_approval
from assay.judge.checkout import checkout_of
from assay.judge.decide import StoredDecision
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.blobs import redact
from assay.ledger.entry import EntryKind
from assay.project.root import Directory
from assay.tasks import state
from assay.tasks.open_task import task_at, transaction_on
from assay.tasks.state import ANSWERS, Event, Phase, Task
from assay.tasks.status import status_of
from assay.tasks.task_store import load_terms
from assay.tasks.waiting import is_a_change, needs_a_person, topic_of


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
    seen: Collection[str] | None = None,
) -> Approval:
    """Let a waiting or refused case proceed when it is run again, unchanged; or give a blocked task its `answer`.

    If `seen` is given, it refuses when the case has an answer whose id is not in it.
    """
    draft = structs.replace(draft_answer("approve", reason, constraints, expires), choice=answer, tests=tuple(tests))
    return give(draft, decision, directory, key, seen)


def reject(
    decision: str,
    directory: Directory = ".",
    *,
    reason: str,
    key: Directory | None = None,
    constraints: Sequence[str] = (),
    expires: datetime | None = None,
    seen: Collection[str] | None = None,
) -> Approval:
    """Make a case stop when it is run again, unchanged. `seen` is as for `approve`."""
    return give(draft_answer("reject", reason, constraints, expires), decision, directory, key, seen)


def waiting_verdict(directory: Directory) -> Decision:
    """Returns the last verdict on the code of this worktree and branch, if it waits for a person."""
    with workspace_at(directory) as workspace:
        author = workspace.author
        branch = checkout_of(workspace.project, ()).branch
        status = status_of(workspace, None)  # in check mode, a refusal waits too once the agent has stopped
        for entry in workspace.ledger.newest(EntryKind.DECISION):
            stored = entry.read(StoredDecision)
            is_here = (entry.worktree, entry.project) == (author.worktree, author.project)
            is_on_another_branch = is_a_change(stored) and stored.checkout.is_on_another_branch_than(branch)
            if is_here and topic_of(stored) == TESTS_PASS and not is_on_another_branch:
                is_left_waiting = status.last_decision == entry.id and status.waiting_for == "person"
                if (needs_a_person(stored) or is_left_waiting) and not is_answered(workspace, stored.decision):
                    return workspace.decision(entry.id)
                break
    raise AssayError(
        "the last verdict on the code does not wait for a person", "run assay check, or give a decision's ID"
    )


def give(
    draft: Approval, decision_id: str, directory: Directory, key: Directory | None, seen: Collection[str] | None = None
) -> Approval:
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        ruling = workspace.stored_decision(decision_id)
        if not draft.decision:  # a fetched answer keeps its date
            draft = dated_after(draft, (entry.read(Approval) for entry in workspace.ledger.newest(EntryKind.APPROVAL)))
        draft = fitted(draft, ruling)
        approval = sign_approval(draft, Path(key).expanduser() if key else None, ruling.policy)
        with workspace.transaction() as transaction:
            refuse_if_overtaken(approvals_of(workspace.ledger, approval.case_key), seen)
            if approval.choice is None:
                record_approval(transaction, approval)
                record_answer(workspace, transaction, ruling.decision, approval)
        worktree = workspace.ledger.get(approval.decision).worktree
    if approval.choice is not None:
        with task_at(directory) as (workspace, task):
            if task is None or task.phase not in ANSWERS or task.waiting != approval.decision:
                refuse_if_overtaken(approvals_of(workspace.ledger, approval.case_key), seen)
                raise AssayError(f"no task here waits for an answer to {approval.decision}", "assay status")
            _unblock(workspace, task, approval, Event(approval.choice), seen)
    announce(str(workspace.project.state), worktree)
    return approval


def fitted(draft: Approval, ruling: StoredDecision) -> Approval:
    """Refuses an answer that this case does not take."""
    decision = ruling.decision
    answers = ruling.case.answers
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


def _unblock(workspace: Workspace, task: Task, approval: Approval, choice: Event, seen: Collection[str] | None) -> None:
    accepted: list[str] = []
    terms = load_terms(workspace.ledger, task)
    tests = (*task.failing, *(test.id for test in terms.inventory.tests))
    for name in approval.tests:
        # Only what fails now, unless the name is a test's whole id.
        matches = [test for test in task.failing if is_known(test, [name])] or [test for test in tests if test == name]
        matches = matches or [test for test in task.failing if redact(test) == name]  # as a report or a page shows it
        if not matches:
            raise AssayError(f"no failing test is called {name}", f"failing: {listed(task.failing, 10) or 'none'}")
        accepted += matches
    with transaction_on(workspace, task) as update:
        refuse_if_overtaken(approvals_of(workspace.ledger, approval.case_key), seen)
        record_approval(update.transaction, approval)
        update.move(state.answered(update.task, choice, accepted), choice, approval.reason)
        if update.task.phase is Phase.FIXING_TESTS and terms.alignment.gates_the_freeze:
            update.move(state.aligned(update.task, Event.REALIGN), Event.REALIGN, "the tests must be aligned again")
