"""`assay run` starts an agent and verifies its work, round after round, until it passes or needs a person."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from assay.code_gate.examination import ScopeFacts
from assay.code_gate.files.pack import Pack
from assay.core.decision import Decision
from assay.core.wording import counted, listed
from assay.guard.state_folders import TRIAGE_NOTE
from assay.guard.supervision import refuse_under_run
from assay.project.names import SPOOL
from assay.project.process import Progress
from assay.project.root import Directory
from assay.tasks import state, task_store, triage
from assay.tasks.freeze import freeze, freeze_again
from assay.tasks.open_task import open_task_at, task_at
from assay.tasks.restore import put_back_all
from assay.tasks.run import agent
from assay.tasks.run.agent_scope import AgentScope
from assay.tasks.run.protected_task import ProtectedTask
from assay.tasks.run.sandbox import Sandbox, find_sandbox, mounts
from assay.tasks.state import ANSWERS, TRIAGE, Event, Task
from assay.tasks.stop_reply import StopReply, agent_can_fix
from assay.tasks.verify import decide_task, terms_with_timeout, use_a_retry
from assay.tasks.working_tree import open_working_tree


class TriageRequest(Struct, frozen=True):
    """The agent's `assay triage` waits in the spool for the end of its round."""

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


def run(directory: Directory, options: RunOptions) -> Decision:
    agent.require_program(options.command, Path(directory))
    refuse_under_run(directory)
    with task_at(directory) as (workspace, task):
        agent_scope = (
            AgentScope(workspace.project, options.agent, options.allowed) if options.agent or options.allowed else None
        )
        if task and task.phase in ANSWERS and task.waiting:
            return workspace.decision(task.waiting)
    if not (task and task.is_frozen) or options.held_out:
        freeze(directory, held_out=options.held_out, timeout=options.timeout, progress=options.progress)
    sandbox = find_sandbox(options.command) if options.sandbox else Sandbox(problem="--no-sandbox was given")
    if sandbox.problem:
        options.progress(f"frozen files are not read-only, as {sandbox.problem}; each round is still verified")
    with contextlib.ExitStack() as stack:
        with open_task_at(directory) as open_task:
            protected = ProtectedTask(open_task.workspace, open_task.task, stack)
        reply: StopReply | Decision = StopReply()
        while isinstance(reply, StopReply):
            before = agent_scope.look() if agent_scope else {}
            _start_agent(protected, Path(directory), options, sandbox, reply, agent_scope.env if agent_scope else {})
            if agent_scope:
                agent_scope.note_changes(before, protected.terms)
            reply = _after_round(protected, options, agent_scope.facts() if agent_scope else None)
        return reply


def _start_agent(
    protected: ProtectedTask, folder: Path, options: RunOptions, sandbox: Sandbox, reply: StopReply, env: dict[str, str]
) -> None:
    with protected.open_task() as open_task:
        if open_task.task.is_frozen:
            with open_task.transaction() as update:
                update.move(state.started(update.task), Event.START, Path(options.command[0]).name)
            protected.task = update.task
    task = protected.task
    launcher = []
    if sandbox.launcher:
        mount_options, left_out = mounts(protected.project, task.id, open_task.terms, task.is_frozen)
        launcher = [*sandbox.launcher, *mount_options, "--chdir", str(folder.resolve()), "--"]
        if left_out:
            options.progress(
                f"too many mounts would be slow, so this leaves {counted(left_out, 'frozen path')} writable"
            )
    options.progress(f"starting the agent, with {task.retries} of {counted(task.max_retries, 'retry', 'retries')} used")
    if code := agent.start(options.command, launcher, folder, options.brief(task, reply), options.quiet, env):
        options.progress(f"the agent exited with {code}")


def _after_round(protected: ProtectedTask, options: RunOptions, scope: ScopeFacts | None) -> StopReply | Decision:
    """Returns the final verdict, or what the next round is to be told."""
    request = _last_request(protected)
    was_thawed = not protected.task.is_frozen
    if was_thawed:
        with protected.open_task() as open_task:
            protected.adopt(
                open_task.workspace,
                freeze_again(open_task.workspace, open_task.task, options.timeout, options.progress),
            )
    if request and not (was_thawed and request.kind is Event.TEST_DATA):
        with protected.open_task() as open_task:
            protected.task = triage.apply(open_task, request.kind, request.reason, request.tests, options.progress)
            if protected.task.waiting:
                return open_task.workspace.decision(protected.task.waiting)
        if not protected.task.is_frozen:
            return StopReply(note=request.reason)
    verdict = _verify(protected, options, scope)
    if not agent_can_fix(verdict):
        return verdict
    with protected.open_task() as open_task:
        verdict, protected.task = use_a_retry(open_task, verdict)
        if not verdict.decision.refuses:
            return verdict
        options.progress(f"refused: {verdict.grounds[0].reason}")
        restored = put_back_all(open_task)
    if restored.restored:
        options.progress(f"put back as frozen: {', '.join(restored.restored)}")
    if restored.kept:
        options.progress(f"what was there is kept in {restored.kept}")
    note = f"these frozen files had to be put back: {listed(restored.restored, 10)}" if restored.restored else ""
    return StopReply(decision=verdict, refused=True, retries=protected.task.retry_count, note=note)


def _verify(protected: ProtectedTask, options: RunOptions, scope: ScopeFacts | None) -> Decision:
    while True:
        with protected.open_task() as open_task:
            task = open_task.task
            terms = terms_with_timeout(open_task.terms, options.timeout)
        with (
            Pack(protected.folder / task_store.CONTENTS) as sealed,
            open_working_tree(protected.project, task, terms, sealed) as tree,
        ):
            began = time.monotonic()
            evidence = tree.gather(options.progress, scope=scope)
            seconds = time.monotonic() - began
            submission = structs.replace(evidence.submission, unsigned_answers=protected.answers, seconds=seconds)
            with protected.open_task() as open_task:
                # The tests run the agent's code too. If that meddled, a second run puts it among the findings.
                if open_task.task.was_meddled_with == task.was_meddled_with:
                    verdict, protected.task = decide_task(
                        open_task, tree, structs.replace(evidence, submission=submission), is_a_stop=True
                    )
                    return verdict


def _last_request(protected: ProtectedTask) -> TriageRequest | None:
    requests = []
    for file in (protected.project.state / SPOOL).glob(f"*{TRIAGE_NOTE}"):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            request = msgspec.json.decode(file.read_bytes(), type=TriageRequest)
            if request.task == protected.task.id:
                file.unlink()
                requests += [request] if request.kind in TRIAGE else []
    return max(requests, key=lambda request: request.time, default=None)
