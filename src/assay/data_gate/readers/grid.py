"""The cells, grids and tabs that every reader returns."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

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
    rows: Iterable[list[Cell]]  # from A1; they may differ in length
    merged: Sequence[tuple[Place, Place]] = ()
    marks: dict[Place, Reason] = {}
    hidden: frozenset[int] = frozenset()
    formats: Formats = {}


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
