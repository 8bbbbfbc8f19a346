"""What calamine does not show of a worksheet: hidden rows, errors, struck-out text and number formats."""

from collections import defaultdict

from msgspec import Struct, field

from assay.data_gate.readers.grid import Formats, Place
from assay.data_gate.vocabulary import Reason


class SheetMarks(Struct, frozen=True):
    hidden: set[int] = field(default_factory=set)
    reasons: dict[Place, Reason] = {}
    texts: dict[Place, str] = {}  # for the marked cells that it shows as blank
    merged: list[tuple[Place, Place]] = []
    formats: Formats = field(default_factory=lambda: defaultdict(dict))

    def mark_error(self, place: Place, text: str) -> None:
        self.reasons[place] = Reason.ERROR_CELL
        self.texts[place] = text or "#ERROR!"

    def mark_uncalculated(self, place: Place) -> None:
        self.reasons[place] = Reason.UNCALCULATED_FORMULA
        self.texts[place] = "="  # the formula itself may quote an ignored column
