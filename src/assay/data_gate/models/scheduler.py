"""Schedules the calls of one run: which tasks are asked next, which again, and when to give up."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from assay.core.wording import counted
from assay.data_gate.answers.protocol import CellTask, Patch
from assay.data_gate.models import UNANSWERED, Model, Replies
from assay.data_gate.models.connection import Completion, ModelConnection, ModelFailure, Retry, Stop
from assay.data_gate.models.prompt import batches, patches_in, prompt_for

AT_ONCE = 4
TRIES = 3
FIRST_WAIT = 0.5
PATIENCE = AT_ONCE * TRIES  # failed calls in a row, after which the server counts as down


class _TaskBatch(Struct, frozen=True):
    tasks: tuple[CellTask, ...]
    failures: int = 0
    cause: str = ""  # why it is asked again


def ask_all(model: Model, tasks: Sequence[CellTask], guidance: str, progress: Callable[[str], None]) -> Replies:
    run = _Scheduler(model, tasks, guidance, progress).run
    if not _is_in_a_loop():
        return asyncio.run(run())
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: asyncio.run(run())).result()


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class _Scheduler:
    def __init__(self, model: Model, tasks: Sequence[CellTask], guidance: str, progress: Callable[[str], None]) -> None:
        self.model = model
        self.tasks = tasks
        self.guidance = guidance
        self.progress = progress
        self.connection = ModelConnection(model)
        self.queue = deque(map(_TaskBatch, batches(tasks)))
        self.patches: dict[str, Patch] = {}
        self.causes: dict[str, str] = {}  # by field_id, for the tasks that will not be asked again
        self.calls = 0
        self.reached = False
        self.strikes = 0
        self.quiet_until = 0.0
        self.given_up = ""
        self.is_spent = False
        self.turn = asyncio.Lock()

    async def run(self) -> Replies:
        self.progress(f"asking {self.model.provider}:{self.model.name} about {counted(len(self.tasks), 'token')}")
        running: set[asyncio.Task[None]] = set()
        started = 0  # ahead of `calls` by those that are waiting out a pause
        try:
            while not self.given_up:
                while self.queue and len(running) < AT_ONCE and started < self.model.budget and not self.is_spent:
                    started += 1
                    running.add(asyncio.create_task(self._ask(self.queue.popleft())))
                if not running:
                    break
                finished, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for call in finished:
                    call.result()
        finally:
            for call in running:
                call.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            await self.connection.close()
        return Replies(self.patches, self.calls, self.reached, self._problems())

    async def _ask(self, batch: _TaskBatch) -> None:
        if not await self._is_admitted():
            self.queue.append(batch)
            return
        self.calls += 1
        outcome = await self.connection.call(prompt_for(batch.tasks, self.guidance))
        if isinstance(outcome, ModelFailure):
            self._failed(batch, outcome)
        else:
            self._answered(batch, outcome)

    async def _is_admitted(self) -> bool:
        async with self.turn:
            while (pause := self.quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if self.model.admit and not self.is_spent:
                self.connection.open()  # which is slow, and would make the call late for its turn
                self.is_spent = not await asyncio.to_thread(self.model.admit)
        return not self.is_spent

    def _answered(self, batch: _TaskBatch, completion: Completion) -> None:
        self.reached = True
        if completion.stop is Stop.REFUSED:
            self._leave(batch.tasks, "the model refused")
        elif completion.stop is Stop.CUT_OFF:
            self._again(batch, batch.tasks, "the model's answer was cut off")
        elif (patches := patches_in(completion.text, batch.tasks)) is None:
            self._failed(batch, ModelFailure("the model's answer was not the JSON asked for", Retry.LESS_WORK))
        else:
            self.strikes = 0
            self.patches |= patches
            left = tuple(task for task in batch.tasks if task.field_id not in patches)
            self._again(batch, left, "left out of the model's answer")
            if patches:
                self.progress(f"the model has answered {len(self.patches):,} of {len(self.tasks):,}")

    def _again(self, batch: _TaskBatch, left: tuple[CellTask, ...], cause: str) -> None:
        if len(batch.tasks) == 1:
            self._leave(left, cause)
        else:
            self.queue.extend(_smaller(left, len(batch.tasks), 0, cause))

    def _failed(self, batch: _TaskBatch, failure: ModelFailure) -> None:
        # These failures are slow or paid for, so they get fewer tries.
        weight = 2 if failure.retry is Retry.LESS_WORK else 1
        self.strikes += weight
        failures = batch.failures + weight
        if failure.retry is Retry.NONE or self.strikes >= PATIENCE:
            self.given_up = self.given_up or failure.cause
        elif failure.retry is Retry.WAIT:
            self._wait(batch, failure)
        elif len(batch.tasks) == 1 or (failure.retry is Retry.LESS_WORK and failures >= TRIES):
            self._leave(batch.tasks, failure.cause)
        else:
            self.queue.extendleft(_smaller(batch.tasks, len(batch.tasks), failures, failure.cause))

    def _wait(self, batch: _TaskBatch, failure: ModelFailure) -> None:
        is_last = batch.failures + 1 >= TRIES
        backoff = 0 if is_last else FIRST_WAIT * 2**batch.failures
        wait = backoff if failure.retry_after is None else failure.retry_after
        # A limit is the account's, so every batch waits.
        self.quiet_until = max(self.quiet_until, time.monotonic() + wait)
        if is_last:
            self._leave(batch.tasks, failure.cause)
        else:
            self.queue.appendleft(_TaskBatch(batch.tasks, batch.failures + 1, failure.cause))
            self.progress(f"{failure.cause}; waiting {wait:.1f} s")

    def _leave(self, tasks: Sequence[CellTask], cause: str) -> None:
        self.causes |= {task.field_id: cause for task in tasks}

    def _problems(self) -> tuple[str, ...]:
        spent = f"the budget of {counted(self.model.budget, 'call')} was spent (--budget)"
        for batch in self.queue:
            self._leave(batch.tasks, self.given_up or (f"{batch.cause}, and {spent}" if batch.cause else spent))
        left = (task.field_id for task in self.tasks if task.field_id not in self.patches)
        causes = Counter(self.causes.get(field_id, self.given_up) for field_id in left)
        return tuple(f"{counted(number, 'task')}{UNANSWERED}{cause}" for cause, number in causes.items())


def _smaller(tasks: tuple[CellTask, ...], than: int, failures: int, cause: str) -> list[_TaskBatch]:
    size = (than + 1) // 2
    return [_TaskBatch(tasks[start : start + size], failures, cause) for start in range(0, len(tasks), size)]
