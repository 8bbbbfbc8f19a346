"""`assay run`: all of phase 2 for any agent. What it knows of the task, it keeps out of the agent's reach."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from assay.api.code import triage
from assay.api.code.confinement import AgentScope
from assay.api.code.custody import ProtectedTask
from assay.api.code.freezing import freeze, freeze_again
from assay.api.code.judging import put_back_all, within
from assay.api.code.tasks import open_task_at, task_at, updating
from assay.api.code.verdicts import rule_on, use_a_retry
from assay.api.preconditions import refuse_under_run
from assay.api.workspace import Directory
from assay.code_gate import agent
from assay.code_gate.pack import Pack
from assay.code_gate.sandbox import Sandbox, find_sandbox, mounts
from assay.code_gate.tasks import vault
from assay.code_gate.tasks.phases import ANSWERS, TRIAGE, Event
from assay.code_gate.tasks.reply import StopReply, can_be_mended
from assay.code_gate.tasks.task import Task
from assay.code_gate.verdict import CheckReport
from assay.code_gate.verify import looking_at
from assay.core.decision import Decision
from assay.core.wording import counted, listed
from assay.guard import spool
from assay.judge.decide import read_decision
from assay.project.process import Progress


class TriageRequest(Struct, frozen=True):
    """The agent's `assay triage`, which waits for the end of its round."""

    task: str
    time: float
    kind: Event
    reason: str
    tests: tuple[str, ...] = ()


class RunOptions(Struct, frozen=True, kw_only=True):
    command: Sequence[str]
    brief: Callable[[Task, StopReply], str]  # the feedback for a round
    progress: Progress
    held_out: Directory | None = None
    timeout: float | None = None
    sandbox: bool = True
    quiet: bool = False
    agent: str | None = None
    allowed: Sequence[str] = ()


def run(directory: Directory, orders: RunOptions) -> Decision:
    agent.require_program(orders.command, Path(directory))
    refuse_under_run(directory)
    with task_at(directory) as (workspace, task):
        limits = AgentScope(workspace.project, orders.agent, orders.allowed) if orders.agent or orders.allowed else None
        if task and task.phase in ANSWERS and task.waiting:
            return read_decision(workspace.ledger, workspace.ledger.get(task.waiting))
    if not (task and task.is_frozen) or orders.held_out:
        freeze(directory, held_out=orders.held_out, timeout=orders.timeout, progress=orders.progress)
    sandbox = find_sandbox(orders.command) if orders.sandbox else Sandbox(problem="--no-sandbox was given")
    if sandbox.problem:
        orders.progress(f"frozen files are not read-only, as {sandbox.problem}; each round is still verified")
    with contextlib.ExitStack() as stack:
        with open_task_at(directory) as held:
            custody = ProtectedTask(held.workspace, held.task, stack)
        reply: StopReply | Decision = StopReply()
        while isinstance(reply, StopReply):
            before = limits.look() if limits else {}
            _start_agent(custody, Path(directory), orders, sandbox, reply, limits.env if limits else {})
            if limits:
                limits.note_changes(before, custody.terms)
            reply = _after_round(custody, orders, [limits.report()] if limits else [])
        return reply


def _start_agent(
    custody: ProtectedTask, folder: Path, orders: RunOptions, sandbox: Sandbox, reply: StopReply, env: dict[str, str]
) -> None:
    with custody.held() as held:
        if held.task.is_frozen:
            with updating(held.workspace, held.task) as change:
                change.move(Event.START, Path(orders.command[0]).name, waiting=None)
            custody.task = change.task
    task, launcher = custody.task, []
    if sandbox.launcher:
        options, left_out = mounts(custody.project, task.id, held.terms, task.is_frozen)
        launcher = [*sandbox.launcher, *options, "--chdir", str(folder.resolve()), "--"]
        if left_out:
            orders.progress(
                f"too many mounts would be slow, so this leaves {counted(left_out, 'frozen path')} writable"
            )
    orders.progress(f"starting the agent, with {task.retries} of {counted(task.max_retries, 'retry', 'retries')} used")
    if code := agent.start(orders.command, launcher, folder, orders.brief(task, reply), orders.quiet, env):
        orders.progress(f"the agent exited with {code}")


def _after_round(custody: ProtectedTask, orders: RunOptions, reports: list[CheckReport]) -> StopReply | Decision:
    """The verdict, or what the next round is to be told."""
    request, was_thawed = _last_request(custody), not custody.task.is_frozen
    if was_thawed:
        with custody.held() as held:
            custody.adopt(held.workspace, freeze_again(held.workspace, held.task, orders.timeout, orders.progress))
    if request and not (was_thawed and request.kind is Event.TEST_DATA):
        with custody.held() as held:
            custody.task = triage.apply(held, request.kind, request.reason, request.tests, orders.progress)
            if custody.task.waiting:
                return read_decision(held.workspace.ledger, held.workspace.ledger.get(custody.task.waiting))
        if not custody.task.is_frozen:
            return StopReply(note=request.reason)
    verdict = _verify(custody, orders, reports)
    if not can_be_mended(verdict):
        return verdict
    with custody.held() as held:
        verdict, custody.task = use_a_retry(held, verdict)
        if not verdict.decision.refuses:
            return verdict
        orders.progress(f"refused: {verdict.grounds[0].reason}")
        done = put_back_all(held)
    if done.restored:
        orders.progress(f"put back as frozen: {', '.join(done.restored)}")
    if done.kept:
        orders.progress(f"what was there is kept in {done.kept}")
    note = f"these frozen files had to be put back: {listed(done.restored, 10)}" if done.restored else ""
    return StopReply(
        decision=verdict, refused=True, retries=(custody.task.retries, custody.task.max_retries), note=note
    )


def _verify(custody: ProtectedTask, orders: RunOptions, reports: list[CheckReport]) -> Decision:
    while True:
        with custody.held() as held:
            task, terms = held.task, within(held, orders.timeout).terms
        with Pack(custody.folder / vault.CONTENTS) as sealed, looking_at(custody.project, task, terms, sealed) as now:
            gathered = now.gather(orders.progress, reports)
            submission = structs.replace(gathered.submission, unsigned_answers=custody.answers)
            with custody.held() as held:
                # The tests run the agent's code too. If that meddled, a second run puts it among the findings.
                if held.task.was_meddled_with == task.was_meddled_with:
                    verdict, custody.task = rule_on(held, now, structs.replace(gathered, submission=submission))
                    return verdict


def _last_request(custody: ProtectedTask) -> TriageRequest | None:
    requests = []
    for file in map(Path, spool.notes(str(custody.project.state), spool.TRIAGE)):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            request = msgspec.json.decode(file.read_bytes(), type=TriageRequest)
            if request.task == custody.task.id:
                file.unlink()
                requests += [request] if request.kind in TRIAGE else []
    return max(requests, key=lambda request: request.time, default=None)
