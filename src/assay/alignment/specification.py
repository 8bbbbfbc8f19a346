"""A specification, whatever format it was written in."""

from enum import StrEnum

from msgspec import Struct


class ItemKind(StrEnum):
    REQUIREMENT = "requirement"
    CRITERION = "criterion"
    EDGE_CASE = "edge_case"


class Priority(StrEnum):
    MUST = "MUST"
    SHOULD = "SHOULD"
    MAY = "MAY"


class Item(Struct, frozen=True, kw_only=True, eq=False):
    """One thing that a test can be linked to."""

    kind: ItemKind
    id: str  # as a test cites it; an edge case may have none
    text: str
    file: str
    line: int
    feature: str  # within which its id is meant to be unique
    priority: Priority = Priority.MUST
    requirement: "Item | None" = None  # of a criterion or an edge case, if it has one
    aliases: tuple[str, ...] = ()  # other ways to cite it


class Gap(Struct, frozen=True, kw_only=True):
    """Something to mend, in the specification or in the tests."""

    code: str
    id: str = ""
    file: str
    line: int
    message: str
    remedy: str


class Specification(Struct, frozen=True):
    items: tuple[Item, ...]
    gaps: tuple[Gap, ...] = ()  # such as a repeated id, or a template's placeholder
