"""An agent wants to end its turn: may it?"""

from pathlib import Path

from msgspec import structs

from assay.api.code.tasks import OpenTask, open_task_at, task_at, updating
from assay.api.code.verdicts import look, rule_on, standing_verdict, use_a_retry
from assay.api.preconditions import markers_over, supervised
from assay.api.workspace import Directory
from assay.code_gate.tasks import vault
from assay.code_gate.tasks.phases import WORKING
from assay.code_gate.tasks.reply import Deadline, OutOfTimeError, StopReply, can_be_mended
from assay.code_gate.tasks.task import StopCaller, Task
from assay.code_gate.tasks.violations import unanswered_alarm
from assay.code_gate.verify import TaskEvidence, WorkingTree
from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.judge.decide import read_decision
from assay.ledger.lock import is_locked, locked

SLOW = 2.0  # seconds; a quicker suite runs whole, which tells the agent more


def on_stop(directory: Directory, caller: StopCaller, deadline: Deadline, can_refuse: bool, asks: bool) -> StopReply:
    """`asks` says that the agent's last words were a question."""
    if supervised(directory) or not (markers := markers_over(directory)):
        return StopReply()
    lock = vault.folder_of(Path(markers[0].state), markers[0].task) / "stop.lock"
    is_twin = is_locked(lock)  # the same stop, through a second copy of the hook
    with locked(lock):
        with task_at(directory) as (_, task):
            if task and not task.is_open and not markers_over(directory):
                return StopReply()
        with open_task_at(directory) as held:
            reply = _reply(held, deadline, asks)
            if reply.refused and reply.decision is not None and can_refuse and not is_twin:
                verdict, task = use_a_retry(held, reply.decision, caller)
                reply = structs.replace(
                    reply, decision=verdict, refused=verdict.decision.refuses, retries=_retries(task)
                )
            alarm = unanswered_alarm(held.workspace.ledger, held.workspace.project.place)
            return structs.replace(reply, refused=reply.refused and can_refuse, alarm=alarm)


def _reply(held: OpenTask, deadline: Deadline, asks: bool) -> StopReply:
    task = held.task
    if task.phase not in WORKING:
        note = "the tests are thawed, and nothing is verified until assay freeze seals them again"
        return StopReply(decision=_recorded(held, task.waiting), note="" if task.waiting else note)
    with look(held) as now:
        is_excused = task.waiting is not None and task.excused in (None, now.digest)
        if is_excused and task.excused is None:
            with updating(held.workspace, task) as change:
                change.task = structs.replace(change.task, excused=now.digest)
            return StopReply(decision=_recorded(held, task.waiting))
        # After a hold the person may have repaired something that is not in the contents.
        standing = None if is_excused else standing_verdict(held, now)
        verdict = rule_on(held, now, _gather(now, deadline))[0] if standing is None else standing
        is_idle = standing is not None or not now.has_changed_since(task.opened)
    if is_excused and verdict.decision is not Outcome.PROCEED:
        return StopReply(decision=_recorded(held, task.waiting))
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


def _recorded(held: OpenTask, decision_id: str | None) -> Decision | None:
    return read_decision(held.workspace.ledger, held.workspace.ledger.get(decision_id)) if decision_id else None


def _retries(task: Task) -> tuple[int, int]:
    return task.retries, task.max_retries
