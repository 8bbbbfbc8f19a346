"""The cells, grids and tabs that every reader returns, and the error that it raises."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct, field

from assay.core.errors import AssayError
from assay.data_gate.readers.number_formats import NumberFormat
from assay.data_gate.vocabulary import Reason

MAX_FILE = 512 << 20
MAX_CELLS = 30_000_000
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
EXACT_BELOW = 2**53  # a workbook's numbers are doubles
HEAD = 100  # rows with something in them, among which the header must be

Cell = str | float | int | bool | date | time | timedelta
Rows = list[list[Cell]]
Place = tuple[int, int]  # row and column, from 0
Formats = dict[int, dict[int, NumberFormat]]  # by column and row


class Grid(Struct, frozen=True):
    """A grid is a table's cells, with what their values do not show: hidden rows, errors, strikes and formats."""

    rows: Iterable[list[Cell]] = ()  # from A1; they may differ in length
    merged: list[tuple[Place, Place]] = []
    marks: dict[Place, Reason] = {}
    texts: dict[Place, str] = {}  # for the marked cells that calamine shows as blank
    hidden: set[int] = field(default_factory=set)
    formats: Formats = field(default_factory=lambda: defaultdict(dict))
    is_text: bool = False  # every cell is

    def mark_error(self, place: Place, text: str) -> None:
        self.marks[place] = Reason.ERROR_CELL
        self.texts[place] = text or "#ERROR!"

    def mark_uncalculated(self, place: Place) -> None:
        self.marks[place] = Reason.UNCALCULATED_FORMULA
        self.texts[place] = "="  # the formula itself may quote an ignored column


class Tab(NamedTuple):
    """One way to find a table in a file: a worksheet, or for text a separator."""

    name: str | None
    head: Callable[[], Rows]
    grid: Callable[[int], Grid]  # given the header's row
    is_hidden: bool = False


def token_of(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):  # a spreadsheet shows 15 digits, and the rest is noise
        text = f"{cell:.15g}"
        if "e" not in text:
            return text
        return str(int(cell)) if cell.is_integer() and abs(cell) < EXACT_BELOW else format(Decimal(text), "f")
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)


def check_area(name: str, height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise AssayError(
            f"{name} spans {height:,} rows by {width:,} columns, and the limit is {MAX_CELLS:,} cells",
            "split it, or delete stray cells far from the table",
        )


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def titles_in(rows: Rows) -> Iterator[tuple[int, list[str]]]:
    """Yields the rows that could be the header."""
    filled = ((at, row) for at, row in enumerate(rows) if row.count("") < len(row))
    return ((at, [token_of(cell).strip() for cell in row]) for at, row in islice(filled, HEAD))


_SHORTENED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+(?:1[1-9]|[2-9]\d)")


_EXCEL_KEEPS = 10**15  # of a longer number that is typed in, it turns the last digits into zeros


def has_lost_digits(cell: Cell) -> bool:
    if isinstance(cell, str):
        return _SHORTENED.fullmatch(cell.strip()) is not None
    return isinstance(cell, int | float) and abs(cell) >= _EXCEL_KEEPS and (abs(cell) >= EXACT_BELOW or cell % 10 == 0)


class SheetError(AssayError):
    """A user can settle this error without changing the file.

    `cause` lets the upload page ask for the value of an option, where the command line names the option.
    """

    def __init__(
        self,
        message: str,
        remedy: str,
        cause: Literal["encoding", "tab", "several_profiles", "missing_columns", "ignored_column"],
        missing: str = "",
    ) -> None:
        super().__init__(message, remedy)
        self.cause = cause
        self.missing = missing  # names the missing columns and their profile
