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


class Item(Struct, eq=False):
    """An item is something that a test can be linked to. A format's reader starts it, and `drafts` completes it."""

    kind: ItemKind
    id: str  # as a test cites it; an edge case may have none
    text: str
    line: int
    priority: Priority = Priority.MUST
    requirement: "Item | None" = None  # what a criterion or an edge case belongs to
    names: tuple[str, ...] = ()  # ids that it names: the first that is a requirement's outranks where it stands
    aliases: tuple[str, ...] = ()  # other ways to cite it
    file: str = ""
    feature: str = ""  # its id is meant to be unique within this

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


class MalformedError(Exception):
    def __init__(self, line: int, problem: str, remedy: str) -> None:
        self.line = line
        self.problem = problem
        self.remedy = remedy
