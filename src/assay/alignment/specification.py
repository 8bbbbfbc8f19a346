"""These records hold a specification, whatever format it was written in."""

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
    """An item is something that a test can be linked to."""

    kind: ItemKind
    id: str  # as a test cites it; an edge case may have none
    text: str
    file: str
    line: int
    feature: str  # its id is meant to be unique within this
    priority: Priority = Priority.MUST
    requirement: "Item | None" = None  # what a criterion or an edge case belongs to
    aliases: tuple[str, ...] = ()  # other ways to cite it

    @property
    def root(self) -> "Item":
        """Returns the item's requirement, or the item itself if it has none."""
        return self.requirement or self


class Gap(Struct, frozen=True, kw_only=True):
    """A gap is something to fix, in the specification or in the tests."""

    code: str
    id: str = ""
    file: str
    line: int
    message: str
    remedy: str


class Specification(Struct, frozen=True):
    items: tuple[Item, ...]
    gaps: tuple[Gap, ...] = ()  # such as a repeated id, or a template's placeholder


class SpecEntry(Struct, eq=False):
    """An entry is what a reader finds in one file, before placeholders are left out."""

    kind: ItemKind
    id: str
    text: str
    line: int
    priority: Priority = Priority.MUST
    under: "SpecEntry | None" = None  # the requirement that it stands under
    names: tuple[str, ...] = ()  # ids that it names: the first that is a requirement's outranks `under`
    aliases: tuple[str, ...] = ()


class MalformedError(Exception):
    def __init__(self, line: int, problem: str, remedy: str) -> None:
        self.line = line
        self.problem = problem
        self.remedy = remedy
