"""Reaching a verdict on an open task, and what each verdict does to it."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import structs

from assay.api.code.standing import still_stands
from assay.api.code.tasks import OpenTask, TaskUpdate, updating
from assay.code_gate.seal import Difference, Seal
from assay.code_gate.tasks import handover, violations
from assay.code_gate.tasks.phases import ANSWERS, Event
from assay.code_gate.tasks.task import MAX_FAILING, StopCaller, Task, after
from assay.code_gate.verify import TaskEvidence, WorkingTree, looking_at
from assay.core.decision import Decision
from assay.core.digest import short_id
from assay.core.outcome import Outcome
from assay.judge.decide import read_decision


def look(held: OpenTask) -> contextlib.AbstractContextManager[WorkingTree]:
    return looking_at(held.workspace.project, held.task, held.terms, held.sealed)


def standing_verdict(held: OpenTask, now: WorkingTree) -> Decision | None:
    """The last one, if nothing has happened since that could change it."""
    task, ledger = held.task, held.workspace.ledger
    if task.last_decision is None or task.judged != now.digest:
        return None
    decision = read_decision(ledger, ledger.get(task.last_decision))
    return decision if still_stands(held.workspace, decision) else None


def rule_on(held: OpenTask, now: WorkingTree, gathered: TaskEvidence) -> tuple[Decision, Task]:
    """A pass closes the task."""
    with updating(held.workspace, held.task) as change:
        note_changes(held, change, gathered.changes, now.now.seal)
        decision = held.workspace.decide(change.transaction, gathered.submission)
        task = structs.replace(change.task, last_decision=decision.id, judged=now.digest)
        if gathered.failing is not None:
            task = structs.replace(
                task, failing=gathered.failing[:MAX_FAILING], seconds=gathered.seconds or task.seconds
            )
        change.task = after(task, Event.PASS, waiting=None) if decision.decision is Outcome.PROCEED else task
        if task.phase not in ANSWERS and task.excused not in (None, now.digest):
            change.task = structs.replace(change.task, waiting=None, excused=None)  # the work has gone on
    return decision, change.task


def use_a_retry(held: OpenTask, refusal: Decision, caller: StopCaller | None = None) -> tuple[Decision, Task]:
    """Returns the refusal; or, with no retry left, the decision that hands the task to a person."""
    with updating(held.workspace, held.task) as change:
        task = change.task
        if caller and caller.echoes(task.last_refused):
            change.task = structs.replace(task, last_refused=None)
        elif task.retries < task.max_retries:
            note = f"retry {task.retries + 1} of {task.max_retries}, after decision {refusal.id}"
            change.move(Event.FAIL, note, retries=task.retries + 1, last_refused=caller, waiting=None)
        else:
            case = handover.exhausted(task, refusal, held.workspace.project.root, held.terms.policy)
            refusal = held.workspace.decide(change.transaction, case)
            change.move(Event.EXHAUST, f"decision {refusal.id}", waiting=refusal.id)
    return refusal, change.task


def note_changes(held: OpenTask, change: TaskUpdate, changes: Sequence[Difference], now: Seal) -> None:
    """What no hook stopped is a violation too. The same change, found again, is the same one."""
    for one in changes if held.task.is_frozen else ():
        violation = violations.Violation(
            id=short_id((held.task.id, one.path, now[one.path].fingerprint if one.path in now else "")),
            time=datetime.now(UTC),
            phase=held.task.phase.value,
            operation=one.edit.value,
            target=one.path,
            response=violations.FOUND,
            task=held.task.id,
        )
        violations.record(held.workspace.ledger, change.transaction, held.workspace.project.place, violation)
