"""An entry is what a reader finds in one file, before placeholders are left out."""

from msgspec import Struct

from assay.alignment.specification import ItemKind, Priority


class SpecEntry(Struct, eq=False):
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
