"""`assay verify` holds the working tree to the terms of its freeze. A pass closes the task."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import structs

from assay.code_gate.examination import StrengthRequest
from assay.code_gate.files.contents import read_digest
from assay.code_gate.files.seal import Difference, Seal
from assay.code_gate.message.message import Message, statements_in
from assay.code_gate.trusted.affected import affected_terms
from assay.code_gate.trusted.terms import Terms
from assay.core.decision import Decision
from assay.core.digest import short_id
from assay.guard.supervision import refuse_under_run
from assay.judge import violations
from assay.judge.answers import still_stands
from assay.project import git
from assay.project.process import Progress, silent
from assay.project.root import Directory
from assay.tasks import handover, state
from assay.tasks.open_task import OpenTask, TaskUpdate, open_task_at
from assay.tasks.state import Event, StopCaller, Task
from assay.tasks.working_tree import TaskEvidence, WorkingTree


def verify(
    directory: Directory = ".",
    *,
    message: str | None = None,
    affected: bool = False,
    timeout: float | None = None,
    strength: bool = False,
    budget: float | None = None,
    progress: Progress = silent,
) -> Decision:
    """Judge the working tree against its freeze, and what `message` says of it. A pass closes the task."""
    refuse_under_run(directory)
    with open_task_at(directory) as open_task:
        said = Message(statements=statements_in(message))
        terms = _for_affected_suites(open_task.terms, open_task.project.root) if affected else open_task.terms
        with structs.replace(open_task, terms=terms_with_timeout(terms, timeout)).working_tree() as tree:
            evidence = structs.replace(tree, message=said).gather(progress, strength=StrengthRequest(strength, budget))
            decision, _ = decide_task(open_task, tree, evidence)
    return decision


def unchanged_verdict(open_task: OpenTask, tree: WorkingTree) -> Decision | None:
    """Returns the last verdict, if nothing has happened since that could change it."""
    task = open_task.task
    if task.last_decision is None or task.judged != tree.digest:
        return None
    decision = open_task.workspace.decision(task.last_decision)
    return decision if still_stands(open_task.workspace, decision) else None


def decide_task(
    open_task: OpenTask, tree: WorkingTree, evidence: TaskEvidence, *, is_a_stop: bool = False
) -> tuple[Decision, Task]:
    submission = structs.replace(evidence.submission, is_a_stop=is_a_stop)
    with open_task.transaction() as update:
        record_violations(open_task, update, evidence.changes, tree.now.seal)
        decision = open_task.workspace.decide(update.transaction, submission)
        update.task = state.judged(update.task, decision, tree.digest, evidence.failing, evidence.seconds)
    return decision, update.task


def record_violations(open_task: OpenTask, update: TaskUpdate, changes: Sequence[Difference], seal: Seal) -> None:
    """Records each changed frozen file as a violation, once for each version of it."""
    task = open_task.task
    for change in changes if task.is_frozen else ():
        fingerprint = seal[change.path].fingerprint if change.path in seal else ""
        violation = found_violation(task, short_id((task.id, change.path, fingerprint)), change.edit.value, change.path)
        violations.record_violation(open_task.workspace.ledger, update.transaction, open_task.project.place, violation)


def found_violation(task: Task, violation_id: str, operation: str, target: str) -> violations.Violation:
    return violations.Violation(
        id=violation_id,
        time=datetime.now(UTC),
        phase=task.phase.value,
        operation=operation,
        target=target,
        response=violations.FOUND,
        task=task.id,
    )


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
    return affected_terms(terms, (changed - as_sealed) | {amendment.path for amendment in terms.amendments})


def use_a_retry(open_task: OpenTask, refusal: Decision, caller: StopCaller | None = None) -> tuple[Decision, Task]:
    """Returns the refusal; or, with no retry left, the decision that hands the task to a person."""
    with open_task.transaction() as update:
        task = state.refused(update.task, caller)
        if task is None:
            case = handover.exhausted(update.task, refusal, open_task.project.root, open_task.terms.policy)
            refusal = open_task.workspace.decide(update.transaction, case)
            update.move(state.exhausted(update.task, refusal.id), Event.EXHAUST, f"decision {refusal.id}")
        elif task.retries > update.task.retries:
            update.move(task, Event.FAIL, f"retry {task.retries} of {task.max_retries}, after decision {refusal.id}")
        else:
            update.task = task
    return refusal, update.task
