"""`assay status` says where the work stands, who it waits for, and the next command."""

import os
import shlex
from datetime import datetime

from msgspec import Struct, structs

from assay.code_gate.accepted.acceptance import is_approved
from assay.code_gate.accepted.history import LAST_ACCEPTED, History, TurnFiles
from assay.code_gate.config import RETRIES
from assay.code_gate.trusted.watch import changes_since, seal_project
from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.guard.check_mode import config_sets_check_mode
from assay.guard.marker import is_within
from assay.guard.state_folders import MarkerFinder
from assay.guard.supervision import supervised
from assay.judge.answers import is_answered
from assay.judge.violations import Violations, read_violations, unanswered_alarm
from assay.judge.workspace import Workspace
from assay.project.root import Directory, Project
from assay.tasks.inbox.item import InboxItem
from assay.tasks.inbox.local import is_here, read_inbox
from assay.tasks.open_task import refuse_if_lost, task_at
from assay.tasks.state import AGREEING, OPEN, Phase, Task
from assay.tasks.stop_findings import StopFindings
from assay.tasks.task_store import Stage, load_terms, read_stage

UNDER_RUN = "end your turn: assay run does the rest"


class Status(Struct, frozen=True, kw_only=True):
    """Where the work in one project folder of one worktree stands."""

    phase: str
    frozen: bool = False
    task: str | None = None
    since: datetime | None = None
    command: str | None = None
    frozen_files: int = 0
    tests: int = 0  # at the freeze, as are the next two
    red_tests: int = 0
    unloadable: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()  # frozen files that differ now
    unaccepted: bool = False  # in check mode, whether a turn has left work that nobody accepted
    retries: int = 0
    max_retries: int = RETRIES
    accepted: tuple[str, ...] = ()  # failing tests whose risk a person took
    violations: Violations = Violations()
    escalation: str | None = None  # the CRITICAL decision that nobody has answered
    last_decision: str | None = None
    last_outcome: Outcome | None = None
    waiting: tuple[InboxItem, ...] = ()  # for a person, on any branch; first what is about the work here
    more_waiting: int = 0  # that are not listed
    answered: tuple[InboxItem, ...] = ()  # in this worktree, until the work moves on
    waiting_for: str | None = None
    next: str


def is_thawed(status: Status) -> bool:
    return not status.frozen and status.task is not None and status.phase in OPEN


def status(directory: Directory = ".") -> Status:
    """Return the phase, what waits for whom, and the next command. It runs no tests."""
    with task_at(directory) as (workspace, task):
        if task is None and (marker := supervised(directory)):  # the agent's view, which has no ledger
            return Status(phase=marker.phase, frozen=marker.is_frozen, waiting_for="agent", next=UNDER_RUN)
        if task is None or not task.is_open:
            refuse_if_lost(workspace)
            return status_of(workspace, task)
        terms = load_terms(workspace.ledger, task)
        now = seal_project(workspace.project, terms)
        return status_of(workspace, task, tuple(change.path for change in changes_since(terms, now)))


def _with_the_inbox(workspace: Workspace, status: Status) -> Status:
    inbox = read_inbox(workspace)
    here = [item for item in inbox.items if is_here(item, workspace)]
    status = structs.replace(
        status,
        waiting=(*here, *(item for item in inbox.items if item not in here)),
        more_waiting=sum(inbox.counts.values()) - len(inbox.items),
        answered=tuple(item for item in inbox.answered if item.worktree == str(workspace.project.worktree)),
    )
    if here and status.waiting_for is None:
        command = "assay review" if here[0].needs_only_review else f"assay show {here[0].id}"
        return structs.replace(status, waiting_for="person", next=command)
    if status.waiting_for is None and any(item.is_a_change and is_here(item, workspace) for item in inbox.answered):
        return structs.replace(status, next="assay check")
    return status


def status_of(workspace: Workspace, task: Task | None, changed: tuple[str, ...] = ()) -> Status:
    ledger = workspace.ledger
    place = workspace.project.place
    turns = TurnFiles(workspace.project)
    history = turns.history()
    if task and task.is_open:
        status = _of_task(workspace, task, changed)
    elif history and (not history.is_settled or turns.sessions.may_have_written()):
        status = _of_unaccepted_work(workspace, history)
    elif stage := read_stage(ledger, place):
        status = _of_alignment(workspace, stage)
    elif task and task.phase is not Phase.IDLE:
        status = _of_task(workspace, task, changed)
    else:
        status = _idle(workspace.project, is_in_check_mode=history is not None)
    alarm = unanswered_alarm(ledger, place)
    waiting_for = "person" if alarm else status.waiting_for
    violations = read_violations(ledger, place).counts
    status = structs.replace(status, violations=violations, escalation=alarm, waiting_for=waiting_for)
    return _with_the_inbox(workspace, status)


def _idle(project: Project, *, is_in_check_mode: bool) -> Status:
    """A task may be open in a folder further down."""
    root = str(project.root)
    roots = (marker.root for marker in MarkerFinder(lambda _: None).markers(root))
    below = [other for other in roots if other != root and is_within(other, root)]
    if below:
        return Status(phase=Phase.IDLE.value, next=f"assay -C {shlex.quote(os.path.relpath(below[0], root))} status")
    is_in_check_mode = is_in_check_mode or config_sets_check_mode(root)
    return Status(phase=Phase.IDLE.value, next="assay check" if is_in_check_mode else "assay freeze")


def _of_alignment(workspace: Workspace, stage: Stage) -> Status:
    return Status(
        phase=stage.phase.value,
        last_decision=stage.decision,
        last_outcome=workspace.stored_decision(stage.decision).decision.decision,
        waiting_for="agent",
        next="assay freeze" if stage.phase is Phase.ALIGNED else "assay align",
    )


def _of_task(workspace: Workspace, task: Task, changed: tuple[str, ...]) -> Status:
    decisions = [workspace.stored_decision(name).decision for name in (task.waiting, task.last_decision) if name]
    asked = decisions[0] if decisions else None
    last = max(decisions, key=lambda decision: decision.date, default=None)
    waiting_for, next_command = _next(task, asked, asked is not None and is_answered(workspace, asked), changed)
    if task.phase in AGREEING and task.phase is not Phase.ALIGNED and waiting_for == "agent":
        next_command = "assay align" if load_terms(workspace.ledger, task).alignment.gates_the_freeze else next_command
    return Status(
        phase=task.phase.value,
        frozen=task.is_frozen,
        task=task.id,
        since=task.opened,
        command=task.command,
        frozen_files=task.files if task.is_frozen else 0,
        tests=task.tests,
        red_tests=task.red,
        unloadable=task.unloadable,
        changed=changed,
        retries=task.retries,
        max_retries=task.max_retries,
        accepted=task.accepted,
        last_decision=None if last is None else last.id,
        last_outcome=None if last is None else last.decision,
        waiting_for=waiting_for,
        next=next_command,
    )


def _of_unaccepted_work(workspace: Workspace, history: History) -> Status:
    """In check mode, a turn has left work that nobody has accepted."""
    status = Status(
        phase=Phase.IDLE.value, unaccepted=True, waiting_for="agent", next=f"assay check --base {LAST_ACCEPTED}"
    )
    if not (history.decision and workspace.ledger.has(history.decision)):
        return status
    last = workspace.stored_decision(history.decision).decision
    if history.proposed == history.seen and is_approved(workspace.ledger, last.id):
        return Status(phase=Phase.IDLE.value, next="assay check")
    status = structs.replace(status, last_decision=last.id, last_outcome=last.decision)
    if is_answered(workspace, last) or (
        last.decision.refuses and TurnFiles(workspace.project).sessions.has_open_turns()
    ):
        return status
    if not StopFindings(workspace.decision(last.id), history.raised).are_for_a_person:
        return status
    return structs.replace(status, waiting_for="person", next=f"assay show {last.id}")


def _next(task: Task, last: Decision | None, answered: bool, changed: tuple[str, ...]) -> tuple[str | None, str]:
    if not task.is_open:
        return None, "assay freeze"
    if last is not None and (task.waiting or last.decision is Outcome.ESCALATE) and not answered:
        return "person", f"assay show {last.id}"
    if not task.is_frozen:
        return "agent", "assay freeze"
    return "agent", "assay restore" if changed and not answered else "assay verify"
