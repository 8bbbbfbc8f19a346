"""`assay verify` holds the working tree to the terms of its freeze. A pass closes the task."""

import contextlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from assay.code_gate.affected import narrowed
from assay.code_gate.contents import read_digest
from assay.code_gate.examination import StrengthRequest
from assay.code_gate.seal import Difference, Seal
from assay.code_gate.terms import Terms
from assay.core.decision import Decision
from assay.core.digest import short_id
from assay.guard.supervision import refuse_under_run
from assay.judge import violations
from assay.judge.answers import still_stands
from assay.judge.decide import read_decision
from assay.project import git
from assay.project.process import Progress, silent
from assay.project.root import Directory
from assay.tasks import handover, state
from assay.tasks.open_task import OpenTask, TaskUpdate, open_task_at, updating
from assay.tasks.state import Event, StopCaller, Task
from assay.tasks.working_tree import TaskEvidence, WorkingTree, looking_at


def verify(
    directory: Directory = ".",
    *,
    affected: bool = False,
    timeout: float | None = None,
    strength: bool = False,
    budget: float | None = None,
    progress: Progress = silent,
) -> Decision:
    """Judge the working tree against its freeze. A pass closes the task."""
    refuse_under_run(directory)
    with open_task_at(directory) as open_task:
        project = open_task.workspace.project
        terms = _for_affected_suites(open_task.terms, project.root) if affected else open_task.terms
        terms = terms_with_timeout(terms, timeout)
        with looking_at(project, open_task.task, terms, open_task.sealed) as tree:
            evidence = tree.gather(progress, strength=StrengthRequest(strength, budget))
            decision, _ = rule_on(open_task, tree, evidence)
    return decision


def look(open_task: OpenTask) -> contextlib.AbstractContextManager[WorkingTree]:
    return looking_at(open_task.workspace.project, open_task.task, open_task.terms, open_task.sealed)


def standing_verdict(open_task: OpenTask, now: WorkingTree) -> Decision | None:
    """The last one, if nothing has happened since that could change it."""
    task = open_task.task
    ledger = open_task.workspace.ledger
    if task.last_decision is None or task.judged != now.digest:
        return None
    decision = read_decision(ledger, ledger.get(task.last_decision))
    return decision if still_stands(open_task.workspace, decision) else None


def rule_on(open_task: OpenTask, tree: WorkingTree, evidence: TaskEvidence) -> tuple[Decision, Task]:
    with updating(open_task.workspace, open_task.task) as update:
        note_changes(open_task, update, evidence.changes, tree.now.seal)
        decision = open_task.workspace.decide(update.transaction, evidence.submission)
        update.task = state.judged(update.task, decision, tree.digest, evidence.failing, evidence.seconds)
    return decision, update.task


def use_a_retry(open_task: OpenTask, refusal: Decision, caller: StopCaller | None = None) -> tuple[Decision, Task]:
    """Returns the refusal; or, with no retry left, the decision that hands the task to a person."""
    with updating(open_task.workspace, open_task.task) as update:
        task = state.refused(update.task, caller)
        if task is None:
            case = handover.exhausted(update.task, refusal, open_task.workspace.project.root, open_task.terms.policy)
            refusal = open_task.workspace.decide(update.transaction, case)
            update.move(state.exhausted(update.task, refusal.id), Event.EXHAUST, f"decision {refusal.id}")
        elif task.retries > update.task.retries:
            update.move(task, Event.FAIL, f"retry {task.retries} of {task.max_retries}, after decision {refusal.id}")
        else:
            update.task = task
    return refusal, update.task


def note_changes(open_task: OpenTask, update: TaskUpdate, changes: Sequence[Difference], now: Seal) -> None:
    """What no hook stopped is a violation too. The same change, found again, is the same one."""
    for one in changes if open_task.task.is_frozen else ():
        violation = violations.Violation(
            id=short_id((open_task.task.id, one.path, now[one.path].fingerprint if one.path in now else "")),
            time=datetime.now(UTC),
            phase=open_task.task.phase.value,
            operation=one.edit.value,
            target=one.path,
            response=violations.FOUND,
            task=open_task.task.id,
        )
        violations.record(open_task.workspace.ledger, update.transaction, open_task.workspace.project.place, violation)


def terms_with_timeout(terms: Terms, timeout: float | None) -> Terms:
    if timeout is None:
        return terms
    parts = tuple(structs.replace(part, timeout=timeout) for part in terms.suite.parts)
    return structs.replace(terms, suite=structs.replace(terms.suite, timeout=timeout, parts=parts))


def _for_affected_suites(terms: Terms, root: Path) -> Terms:
    baseline = terms.baseline
    if baseline.commit is None:  # nothing tells what has changed
        return terms
    same = {path for path, file in baseline.overlay.items() if read_digest(root, path)[0] == file.digest}
    changed = (git.changed_since(root, baseline.commit) | baseline.overlay.keys()) - same
    # A frozen file that was not committed yet is no change, unless it was amended.
    as_sealed = {
        path for path in changed & terms.seal.keys() if read_digest(root, path)[0] == terms.seal[path].stored.digest
    }
    return narrowed(terms, (changed - as_sealed) | {amendment.path for amendment in terms.amendments})
