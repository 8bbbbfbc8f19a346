"""A task: opened by a freeze, closed by a pass or by a person. Its record changes together with a ledger entry."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, structs

from assay.code_gate.config import RETRIES
from assay.code_gate.seal import Seal
from assay.code_gate.tasks.phases import ANSWERS, MOVES, OPEN, SEALED, Event, Phase
from assay.core.errors import AssayError, RefusedError, StorageError
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction

TASK_FORMAT = 1
MAX_FAILING = 1000
_KEY = "task "


class StopCaller(Struct, frozen=True):
    """Who wants to stop."""

    agent: str
    session: str
    via: str  # whose hook settings brought the call

    def echoes(self, other: "StopCaller | None") -> bool:
        """Some agents run Claude Code's hooks as well as their own."""
        return other is not None and self.via != other.via and structs.replace(other, via=self.via) == self


class Task(Struct, frozen=True, kw_only=True):
    format: int = TASK_FORMAT
    id: str  # that of its first freeze's entry
    phase: Phase
    opened: datetime
    terms: str  # the digest of the terms in force
    amended_by: str | None = None  # the freeze that drew them up, if not the first
    rebased_by: str | None = None  # the freeze that took in upstream's tests, and stands in for the first
    command: str = ""
    files: int = 0
    tests: int = 0
    red: int = 0
    unloadable: tuple[str, ...] = ()
    seconds: float = 0  # what a whole run took last
    failing: tuple[str, ...] = ()  # and the tests or files that failed in it
    retries: int = 0
    max_retries: int = RETRIES
    accepted: tuple[str, ...] = ()  # failing tests whose risk a person took
    installed: Seal = {}  # what `assay init` wrote meanwhile
    was_meddled_with: bool = False
    last_decision: str | None = None
    judged: str = ""  # the contents that it judged
    waiting: str | None = None  # the decision with which the work was handed to a person
    excused: str | None = None  # the contents with which the agent then stopped; None until it has
    last_refused: StopCaller | None = None

    @property
    def is_open(self) -> bool:
        return self.phase in OPEN

    @property
    def is_frozen(self) -> bool:
        return self.phase in SEALED


def after(task: Task, event: Event, **changes: Any) -> Task:
    return structs.replace(task, phase=phase_after(task, event), **changes)


def phase_after(task: Task | None, event: Event) -> Phase:
    if phase := MOVES.get((task.phase if task else Phase.IDLE, event)):
        return phase
    if task is None or not task.is_open:
        raise nothing_frozen(task)
    if task.phase in ANSWERS:
        raise RefusedError(f"the task is {task.phase}, and waits for a person", f"assay show {task.waiting}")
    if event is Event.FREEZE:
        raise RefusedError(
            "the tests are already frozen",
            'finish the task with assay verify; or a person ends it with assay unfreeze --reason "…",'
            " or after a pull runs assay freeze --rebase",
        )
    raise RefusedError(f"{event} has no place while the task is {task.phase}", "assay status names the next command")


def nothing_frozen(task: Task | None) -> AssayError:
    why = ": the last task passed, which closed it" if task and task.phase is Phase.COMPLETE else ""
    return AssayError(f"nothing is frozen here{why}", "assay freeze starts a task; assay check needs none")


def read_task(ledger: Ledger, place: str) -> Task | None:
    stored = ledger.state(_KEY + place)
    try:
        if stored and msgspec.json.decode(stored)["format"] > TASK_FORMAT:
            raise AssayError("this freeze was made by a newer Assay", "upgrade Assay")
        return msgspec.json.decode(stored, type=Task) if stored else None
    except (msgspec.DecodeError, LookupError, TypeError) as error:
        raise StorageError(f"the task's record in {ledger.name} is damaged: {error}", "put back a copy") from None


def all_tasks(ledger: Ledger) -> Iterator[tuple[str, Task]]:
    """The newest of each place."""
    places = [key.removeprefix(_KEY) for key in ledger.state_keys(_KEY)]
    return ((place, task) for place in places if (task := read_task(ledger, place)))


def save_task(transaction: Transaction, place: str, task: Task) -> None:
    transaction.set_state(_KEY + place, task)
