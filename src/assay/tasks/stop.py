"""The stop hook verifies an open task when the agent wants to end its turn."""

from pathlib import Path

from msgspec import structs

from assay.code_gate.message.claims import answers, fails_a_check, refutes_a_statement
from assay.code_gate.message.message import Message
from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.guard.supervision import markers_over, supervised
from assay.judge.violations import unanswered_alarm
from assay.ledger.lock import is_locked, locked
from assay.project.root import Directory
from assay.tasks import state, task_store
from assay.tasks.open_task import OpenTask, open_task_at, task_at
from assay.tasks.state import WORKING, StopCaller
from assay.tasks.stop_reply import Deadline, OutOfTimeError, StopReply, agent_can_fix, statements_at_a_stop
from assay.tasks.verify import decide_task, unchanged_verdict, use_a_retry
from assay.tasks.working_tree import TaskEvidence, WorkingTree

SLOW = 2.0  # seconds; a quicker suite runs whole, which tells the agent more


def on_stop(
    directory: Directory, caller: StopCaller, deadline: Deadline, can_refuse: bool, said: str = ""
) -> StopReply:
    """`said` is the agent's closing message."""
    if supervised(directory) or not (markers := markers_over(directory)):
        return StopReply()
    lock = task_store.folder_of(Path(markers[0].state), markers[0].task) / "stop.lock"
    is_duplicate = is_locked(lock)  # the same stop, through a second copy of the hook
    with locked(lock):
        with task_at(directory) as (_, task):
            if task and not task.is_open and not markers_over(directory):
                return StopReply()
        with open_task_at(directory) as open_task:
            reply = _reply(open_task, caller, deadline, said)
            if reply.refused and reply.decision is not None and can_refuse and not is_duplicate:
                verdict, task = use_a_retry(open_task, reply.decision, caller)
                reply = structs.replace(
                    reply, decision=verdict, refused=verdict.decision.refuses, retries=task.retry_count
                )
            alarm = unanswered_alarm(open_task.workspace.ledger, open_task.project.place)
            return structs.replace(reply, refused=reply.refused and can_refuse, alarm=alarm)


def _reply(open_task: OpenTask, caller: StopCaller, deadline: Deadline, said: str) -> StopReply:
    task = open_task.task
    handover = StopReply(decision=open_task.workspace.decision(task.waiting)) if task.waiting else None
    if task.phase not in WORKING:
        return handover or StopReply(
            note="the tests are thawed, and nothing is verified until assay freeze seals them again"
        )
    with open_task.working_tree() as tree:
        if handover and task.excused is None:  # the first stop after the agent handed its work to a person
            with open_task.transaction() as update:
                update.task = state.excused(update.task, tree.digest)
            return handover
        is_excused = handover is not None and task.excused == tree.digest
        # After a hold the person may have repaired something that is not in the contents.
        unchanged = None if is_excused else unchanged_verdict(open_task, tree)
        is_idle = unchanged is not None or not tree.has_changed_since(task.opened)
        message = Message(statements=statements_at_a_stop(said))
        is_echo = caller.echoes(task.last_refused)
        if unchanged is not None and _can_be_reused(unchanged, message, is_echo or deadline.has_waited_for(unchanged)):
            verdict = unchanged
        else:
            evidence = _gather(structs.replace(tree, message=message), deadline)
            verdict = decide_task(open_task, tree, evidence, is_a_stop=True)[0]
    if handover and is_excused and verdict.decision is not Outcome.PROCEED:
        return handover
    asks = said.rstrip().rstrip("*_\"')").endswith(("?", "\uff1f"))
    refused = agent_can_fix(verdict) and not (asks and is_idle)
    if _refuses_only_the_message(verdict):  # the agent is sent back once for that
        last = None if task.last_decision is None else open_task.workspace.decision(task.last_decision)
        refused = is_echo or last is None or not (task.retries and _refuses_only_the_message(last))
    return StopReply(decision=verdict, refused=refused, retries=task.retry_count, is_reused=verdict is unchanged)


def _can_be_reused(verdict: Decision, message: Message, is_echo: bool) -> bool:
    """The agent may have made its words true by a repair that is not in the files."""
    return answers(verdict, message.statements) and (is_echo or not _refuses_only_the_message(verdict))


def _refuses_only_the_message(verdict: Decision) -> bool:
    return verdict.decision.refuses and refutes_a_statement(verdict) and not fails_a_check(verdict)


def _gather(tree: WorkingTree, deadline: Deadline) -> TaskEvidence:
    task = tree.task
    # The run that ends the retries is a whole one, so that the person sees every failure.
    hurry = task.seconds > SLOW and (task.retries < task.max_retries or task.seconds > deadline.left())
    try:
        if hurry and (failure := tree.first_failure(deadline.watch)):
            return failure
        return tree.gather(deadline.watch) if task.seconds < deadline.left() else tree.out_of_time(deadline.seconds)
    except OutOfTimeError:
        return tree.out_of_time(deadline.seconds)
