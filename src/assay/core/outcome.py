"""The outcomes that a case can have."""

from collections.abc import Iterable
from enum import StrEnum


class Outcome(StrEnum):
    """Listed from least cautious to most."""

    PROCEED = "proceed"
    HOLD = "hold"
    ESCALATE = "escalate"
    REDUCE = "reduce"
    REVISE = "revise"
    STOP = "stop"

    @property
    def caution(self) -> int:
        return _CAUTION[self]

    @property
    def refuses(self) -> bool:
        return _CAUTION[self] >= _CAUTION[Outcome.REDUCE]

    @property
    def exit_code(self) -> int:
        if self is Outcome.PROCEED:
            return 0
        return 1 if self.refuses else 3


_CAUTION = {outcome: rank for rank, outcome in enumerate(Outcome)}


def most_cautious(outcomes: Iterable[Outcome]) -> Outcome:
    """With nothing to go on there is no pass, so an empty list holds."""
    return max(outcomes, key=_CAUTION.__getitem__, default=Outcome.HOLD)
