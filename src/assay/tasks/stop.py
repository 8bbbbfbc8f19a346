"""An agent wants to end its turn: may it?"""

from pathlib import Path

from msgspec import structs

from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.guard.supervision import markers_over, supervised
from assay.judge.decide import read_decision
from assay.judge.violations import unanswered_alarm
from assay.ledger.lock import is_locked, locked
from assay.project.root import Directory
from assay.tasks import state, task_store
from assay.tasks.open_task import OpenTask, open_task_at, task_at, updating
from assay.tasks.state import WORKING, StopCaller, Task
from assay.tasks.stop_reply import Deadline, OutOfTimeError, StopReply, can_be_mended
from assay.tasks.verify import look, rule_on, standing_verdict, use_a_retry
from assay.tasks.working_tree import TaskEvidence, WorkingTree

SLOW = 2.0  # seconds; a quicker suite runs whole, which tells the agent more


def on_stop(directory: Directory, caller: StopCaller, deadline: Deadline, can_refuse: bool, asks: bool) -> StopReply:
    """`asks` says that the agent's last words were a question."""
    if supervised(directory) or not (markers := markers_over(directory)):
        return StopReply()
    lock = task_store.folder_of(Path(markers[0].state), markers[0].task) / "stop.lock"
    is_twin = is_locked(lock)  # the same stop, through a second copy of the hook
    with locked(lock):
        with task_at(directory) as (_, task):
            if task and not task.is_open and not markers_over(directory):
                return StopReply()
        with open_task_at(directory) as open_task:
            reply = _reply(open_task, deadline, asks)
            if reply.refused and reply.decision is not None and can_refuse and not is_twin:
                verdict, task = use_a_retry(open_task, reply.decision, caller)
                reply = structs.replace(
                    reply, decision=verdict, refused=verdict.decision.refuses, retries=_retries(task)
                )
            alarm = unanswered_alarm(open_task.workspace.ledger, open_task.workspace.project.place)
            return structs.replace(reply, refused=reply.refused and can_refuse, alarm=alarm)


def _reply(open_task: OpenTask, deadline: Deadline, asks: bool) -> StopReply:
    task = open_task.task
    if task.phase not in WORKING:
        note = "the tests are thawed, and nothing is verified until assay freeze seals them again"
        return StopReply(decision=_recorded(open_task, task.waiting), note="" if task.waiting else note)
    with look(open_task) as now:
        is_excused = task.waiting is not None and task.excused in (None, now.digest)
        if is_excused and task.excused is None:
            with updating(open_task.workspace, task) as update:
                update.task = state.excused(update.task, now.digest)
            return StopReply(decision=_recorded(open_task, task.waiting))
        # After a hold the person may have repaired something that is not in the contents.
        standing = None if is_excused else standing_verdict(open_task, now)
        verdict = rule_on(open_task, now, _gather(now, deadline))[0] if standing is None else standing
        is_idle = standing is not None or not now.has_changed_since(task.opened)
    if is_excused and verdict.decision is not Outcome.PROCEED:
        return StopReply(decision=_recorded(open_task, task.waiting))
    refused = can_be_mended(verdict) and not (asks and is_idle)
    return StopReply(decision=verdict, refused=refused, retries=_retries(task), is_reused=standing is not None)


def _gather(now: WorkingTree, deadline: Deadline) -> TaskEvidence:
    task = now.task
    # The run that ends the retries is a whole one, so that the person sees every failure.
    hurry = task.seconds > SLOW and (task.retries < task.max_retries or task.seconds > deadline.left())
    try:
        if hurry and (failure := now.first_failure(deadline.watch)):
            return failure
        return now.gather(deadline.watch) if task.seconds < deadline.left() else now.out_of_time(deadline.seconds)
    except OutOfTimeError:
        return now.out_of_time(deadline.seconds)


def _recorded(open_task: OpenTask, decision_id: str | None) -> Decision | None:
    return (
        read_decision(open_task.workspace.ledger, open_task.workspace.ledger.get(decision_id)) if decision_id else None
    )


def _retries(task: Task) -> tuple[int, int]:
    return task.retries, task.max_retries
