"""An agent that wants to stop gets a `StopReply`, before the hook's `Deadline`."""

import time

from msgspec import Struct

from assay.code_gate.check_report import CheckReport, not_run
from assay.core.decision import Decision
from assay.core.evidence import EvidenceKind


class StopReply(Struct, frozen=True, kw_only=True):
    decision: Decision | None = None
    refused: bool = False
    retries: tuple[int, int] = (0, 0)  # used, and allowed
    is_reused: bool = False
    base: str | None = None  # of the turn, in check mode
    note: str = ""
    alarm: str | None = None


def agent_can_fix(decision: Decision) -> bool:
    """An agent can fix any refusal but that of a standing constraint."""
    standing = {item.id for item in decision.evidence if item.kind is EvidenceKind.CONSTRAINT}
    grounds = (ground for ground in decision.grounds if standing.isdisjoint(ground.evidence))
    return decision.decision.refuses and any(ground.outcome.refuses for ground in grounds)


class OutOfTimeError(Exception):
    pass


class Deadline:
    """A host kills a hook at its time-out and lets the agent stop, so the answer must come before that."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds - min(10.0, seconds * 0.6, 3 + seconds / 10)

    def left(self) -> float:
        return self._end - time.monotonic()

    def watch(self, _: str) -> None:
        """Pass it as a run's progress."""
        if self.left() < 0:
            raise OutOfTimeError


def too_slow(seconds: float, command: str) -> CheckReport:
    why = f"it would outlast the stop hook's time-out of {seconds:.0f} s"
    return not_run(why, f"run {command}; a person can raise [tests] timeout and run assay init again")
