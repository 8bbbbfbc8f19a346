"""The results of an analysis, and the rounding of its figures."""

from collections.abc import Iterable
from typing import NamedTuple

from assay.construction.structure import Member, Node


class Peak(NamedTuple):
    value: float
    at: float


class NodeResult(NamedTuple):
    dx: float
    dy: float
    fx: float  # the reactions
    fy: float
    moment: float


class MemberResult(NamedTuple):
    """The value of greatest size along the member, for each quantity."""

    deflection: Peak
    dx: float
    dy: float
    axial: float  # tension is positive
    shear: float
    sagging: float  # with the member drawn from left to right
    hogging: float

    @property
    def moment(self) -> float:
        return max(self.sagging, self.hogging)


class Solution(NamedTuple):
    nodes: dict[Node, NodeResult]
    members: dict[Member, MemberResult]
    solver: str


def greatest(values: Iterable[float]) -> float:
    return max(values, key=abs)


def rounded(value: float) -> float:
    """Rounds to seven digits, without rounding noise or a negative zero."""
    return float(f"{round(value, 9):.7g}") + 0.0


def milli(value: float) -> float:
    return rounded(value * 1e3)


def kilo(value: float) -> float:
    return rounded(value / 1e3)
