"""Reads CSV and TSV."""

import contextlib
import csv
import io
import sys
from collections.abc import Iterator
from functools import partial

from assay.core.errors import AssayError
from assay.data_gate.readers.grid import HEAD, MAX_FILE, UTF16_MARKS, Cell, Grid, Rows, SheetError, Tab, check_area

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1 << 20


def tabs(contents: bytes, name: str, encoding: str | None) -> list[Tab]:
    remedy = "name its encoding with --encoding, such as gb18030, cp1252 or utf-16"
    try:
        text = contents.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise SheetError(f"--encoding {encoding}: there is no such text encoding", remedy, "encoding") from None
    except UnicodeError:
        if not encoding and contents.startswith(UTF16_MARKS):
            raise SheetError(
                f"{name} is UTF-16 text, not UTF-8", "read it with --encoding utf-16", "encoding"
            ) from None
        raise SheetError(f"{name} is not {encoding or 'UTF-8'} text", remedy, "encoding") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        problem = f"{name} is not {encoding or 'UTF-8'} text: line {line} has a NUL character"
        raise SheetError(problem, f"remove it, or {remedy}", "encoding")
    csv.field_size_limit(MAX_FILE)  # or one long note would make the whole file unreadable
    start = text[:_HEAD_CHARACTERS]
    separators = [separator for separator in _SEPARATORS if separator in start] or [","]
    return [
        Tab(None, partial(_head, start, separator), partial(_grid, text, name, separator)) for separator in separators
    ]


def _head(text: str, separator: str) -> Rows:
    rows: Rows = []
    filled = 0
    with contextlib.suppress(csv.Error):  # reading the whole names the line
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True):
            rows.append([*row])
            filled += any(row)
            if filled > HEAD:
                break
    return rows


def _grid(text: str, name: str, separator: str, header: int) -> Grid:
    lines = max(text.count("\n"), text.count("\r")) + 1
    check_area(name, lines, text.count(separator) // lines + 1)
    return Grid(_rows(text, name, separator, header), is_text=True)


def _rows(text: str, name: str, separator: str, header: int) -> Iterator[list[Cell]]:
    # Some people type a space after each separator; to the others, a space there is part of the cell.
    is_spaced = f'{separator} "' in text[:_HEAD_CHARACTERS] and f'{separator}"' not in text
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # a StringIO takes four bytes a character
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    at = -1
    width = sys.maxsize
    try:
        for at, row in enumerate(reader):
            if at == header:
                width = len(row)
            elif len(row) > width and "".join(row[width:]).strip():  # cells have moved, maybe out of an ignored column
                problem = f"it has {len(row)} cells, and the header has {width}"
                raise AssayError(
                    f"{name}, row {at + 1}: {problem}", f"put quotes round a cell with {separator!r} in it"
                )
            yield row  # type: ignore[misc]
    except csv.Error as error:
        remedy = 'close its quote, and write a quote inside quotes as ""'
        raise AssayError(f"{name}, row {at + 2}: it is not valid CSV: {error}", remedy) from None
