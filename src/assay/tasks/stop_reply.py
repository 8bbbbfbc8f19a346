"""An agent that wants to stop gets a `StopReply`, before the hook's `Deadline`."""

import time
from enum import Enum, auto

from msgspec import Struct

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.message.message import statements_in
from assay.code_gate.message.statement import Statement
from assay.core.decision import Decision, Ground
from assay.core.errors import AssayError
from assay.core.evidence import EvidenceKind


class Concern(Enum):
    """In check mode, this is what a finding asks of the agent that wants to stop."""

    MUST_FIX = auto()  # it is sent back while it has retries
    ALTERED_TEST = auto()  # or a loosened setting: it is sent back once, and then a person decides
    OLD_FAILURE = auto()  # it is sent back once, to fix it or say so
    REFUTED = auto()  # its message says what is not so: it is sent back once, to make it true or take it back
    RED_TEST = auto()  # written before its code: the agent may stop, and the test must pass later
    ANOTHER_SESSIONS = auto()  # it is in a file that another session is writing, which answers for it
    FOR_A_PERSON = auto()  # the agent may stop


class StopReply(Struct, frozen=True, kw_only=True):
    decision: Decision | None = None
    refused: bool = False
    retries: tuple[int, int] = (0, 0)  # used, and allowed
    is_reused: bool = False
    base: str | None = None  # of the turn, in check mode
    note: str = ""
    alarm: str | None = None
    concerns: frozenset[Concern] = frozenset()  # in check mode, those of the verdict's findings
    needs_a_signature: bool = False  # an approval of it does
    is_reminder: bool = False  # it has nothing that needs the person, and that they have not been told


def statements_at_a_stop(said: str) -> tuple[Statement, ...]:
    """A message that is too long to read has none, and the work is judged without it."""
    try:
        return statements_in(said)
    except AssayError:
        return ()


def agent_can_fix(decision: Decision) -> bool:
    return decision.decision.refuses and any(agent_can_meet(ground, decision) for ground in decision.grounds)


def agent_can_meet(ground: Ground, decision: Decision) -> bool:
    """Says whether the ground refuses, and not because of a standing constraint."""
    standing = {item.id for item in decision.evidence if item.kind is EvidenceKind.CONSTRAINT}
    return ground.outcome.refuses and standing.isdisjoint(ground.evidence)


class OutOfTimeError(Exception):
    pass


class Deadline:
    """A host kills a hook at its time-out and lets the agent stop, so the answer must come before that."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.began = time.time()
        self._end = time.monotonic() + seconds - min(10.0, seconds * 0.6, 3 + seconds / 10)

    def left(self) -> float:
        return self._end - time.monotonic()

    def has_waited_for(self, decision: Decision) -> bool:
        """Says whether the decision was made after this stop arrived, and so for a stop that came together with it."""
        return decision.date.timestamp() > self.began

    def watch(self, _: str) -> None:
        """Pass it as a run's progress."""
        if self.left() < 0:
            raise OutOfTimeError


def too_slow(seconds: float, command: str) -> CheckReport:
    why = f"it would outlast the stop hook's time-out of {seconds:.0f} s"
    return not_run(why, f"run {command}; a person can raise [tests] timeout and run assay init again")
