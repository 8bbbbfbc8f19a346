"""Reads a worksheet from an xlsb file's own records, as [MS-XLSB] describes them.

The values are read here too: calamine skips rich text and short cells, and takes some dates for whole numbers.
"""

import re
import struct
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple
from zipfile import ZipFile

from msgspec import structs

from assay.data_gate.readers.grid import Cell, Grid, Place, Rows, check_area
from assay.data_gate.readers.number_formats import BUILT_IN, NumberFormat, number_format
from assay.data_gate.readers.xlsx import links_of, workbook_part
from assay.data_gate.vocabulary import Reason

# Kinds of record
_ROW = 0
_BLANK, _PACKED, _ERROR, _BOOLEAN, _REAL, _TEXT, _SHARED = range(1, 8)
_FORMULAS = {8: _TEXT, 9: _REAL, 10: _BOOLEAN, 11: _ERROR}  # each starts with its result
_SHORT = range(12, 19)  # the seven kinds of cell again, without a column
_SHARED_TEXT = 19
_FONT = 43
_FORMAT = 44
_STYLE = 47
_RICH_TEXT = 62
_BOOK_OPTIONS = 153
_SHEET = 156
_CALCULATION = 157
_MERGE = 176
_CELL_STYLES = 617

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
_BUILT_IN_DATES = dict.fromkeys((*range(14, 23), *range(27, 37), 45, 47, *range(50, 59)), "d") | {46: "[h]"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]', re.IGNORECASE)
_ROWS = 1 << 20
_LAST_DAY = 2_957_003  # 31 December 9999, counted from 1904
_INDEX = struct.Struct("<I").unpack_from
_DOUBLE = struct.Struct("<d").unpack_from


class _Style(NamedTuple):
    is_struck: bool = False
    shows: Literal["number", "moment", "duration"] = "number"
    format: NumberFormat | None = None


class Book:
    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive = archive
        self._name = name
        part = workbook_part(archive)
        links = list(links_of(archive, part))
        self._parts = {kind: member for _, kind, member in links}
        members = {link: member for link, _, member in links}
        self._sheets: dict[str, str] = {}
        self._is_from_1904 = self._is_uncalculated = False
        for kind, body in _records(archive.read(part)):
            if kind == _SHEET and _INDEX(body, 8)[0] != 0xFFFFFFFF:
                link, end = _text(body, 8)
                self._sheets[_text(body, end)[0]] = members.get(link, "")
            elif kind == _BOOK_OPTIONS:
                self._is_from_1904 = bool(body[0] & 1)
            elif kind == _CALCULATION:
                self._is_uncalculated = any(flags & 1 for flags in body[24:25])

    def grid(self, sheet: str) -> Grid:
        grid = Grid()
        rows: Rows = []
        formulas: list[Place] = []
        row = width = 0
        column = -1
        for kind, body in _records(self._archive.read(self._sheets[sheet])):
            if kind == _ROW:
                row, height, flags = struct.unpack_from("<I4xHxB", body)
                column = -1
                if row >= _ROWS:
                    raise ValueError("a row is beyond the end of any worksheet")
                if flags & 0x10 or (flags & 0x20 and not height):
                    grid.hidden.add(row)
            elif kind == _MERGE:
                top, bottom, left, right = struct.unpack_from("<4I", body)
                grid.merged.append(((top, left), (bottom, right)))
            elif kind < _SHORT.stop or kind == _RICH_TEXT:
                is_short = kind in _SHORT
                column, body = (column + 1, body) if is_short else (_INDEX(body)[0], body[4:])
                kind = kind - _SHORT.start + _BLANK if is_short else kind
                if kind == _BLANK:
                    continue
                if row >= len(rows) or column >= width:
                    check_area(self._name, max(row + 1, len(rows)), width := max(width, column + 1))
                    rows += [[] for _ in range(row + 1 - len(rows))]
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = self._cell(kind, body, (row, column), grid)
                if kind in _FORMULAS and (row, column) not in grid.texts:
                    formulas.append((row, column))
        # Excel too may ask for a calculation on opening, but then its formulas do have results.
        if self._is_uncalculated and not any(rows[row][column] for row, column in formulas):
            for row, column in formulas:
                grid.mark_uncalculated((row, column))
                rows[row][column] = grid.texts[row, column]
        return structs.replace(grid, rows=rows)

    def _cell(self, kind: int, body: bytes, place: Place, grid: Grid) -> Cell:
        """Returns a cell's value, and notes in `grid` what the value does not show. `body` starts at its style."""
        style = self._styles.get(_INDEX(body)[0] & 0xFFFFFF) or _Style()
        kind = _FORMULAS.get(kind, kind)
        if kind == _ERROR:
            grid.mark_error(place, _ERRORS.get(body[4], ""))
            return grid.texts[place]
        value, is_struck = self._value(kind, body)
        if is_struck or style.is_struck:
            grid.marks[place] = Reason.STRUCK_OUT
        if style.format:
            grid.formats[place[1]][place[0]] = style.format
        if style.shows != "number" and isinstance(value, float) and abs(value) <= _LAST_DAY:
            return self._moment(value) if style.shows == "moment" else _duration(value)
        return value

    def _value(self, kind: int, body: bytes) -> tuple[Cell, bool]:
        """Also says whether a part of the text is struck out."""
        if kind == _SHARED:
            return self._strings[int(_INDEX(body, 4)[0])]
        if kind == _PACKED:
            (bits,) = struct.unpack_from("<i", body, 4)
            number = float(bits >> 2) if bits & 2 else _DOUBLE(struct.pack("<4xi", bits & ~3))[0]
            return number / 100 if bits & 1 else number, False
        if kind == _RICH_TEXT:
            return self._rich_text(body[4:])
        if kind == _TEXT:
            return _text(body, 4)[0], False
        return bool(body[4]) if kind == _BOOLEAN else _DOUBLE(body, 4)[0], False

    def _moment(self, days: float) -> Cell:
        if days < 0:
            return days
        # Excel counts a 29 February 1900, which never was.
        start = "1904-01-01" if self._is_from_1904 else "1899-12-30" if days >= 60 else "1899-12-31"
        moment = datetime.fromisoformat(start) + _duration(days)
        return moment.time() if days < 1 else moment.date() if days.is_integer() else moment

    def _rich_text(self, body: bytes) -> tuple[str, bool]:
        text, end = _text(body, 1)
        runs = body[end + 4 : end + 4 + 4 * _INDEX(body, end)[0]] if body[0] & 1 else b""
        return text, any(font in self._struck_fonts for _, font in struct.iter_unpack("<HH", runs))

    def _records_of(self, part: str) -> Iterator[tuple[int, bytes]]:
        return _records(self._archive.read(self._parts[part]) if part in self._parts else b"")

    @cached_property
    def _strings(self) -> list[tuple[str, bool]]:
        return [self._rich_text(body) for kind, body in self._records_of("sharedStrings") if kind == _SHARED_TEXT]

    @cached_property
    def _struck_fonts(self) -> set[int]:
        fonts = (body for kind, body in self._records_of("styles") if kind == _FONT)
        return {at for at, font in enumerate(fonts) if font[2] & 8}

    @cached_property
    def _styles(self) -> dict[int, _Style]:
        codes = BUILT_IN | _BUILT_IN_DATES
        styles: dict[int, _Style] = {}
        for kind, body in self._records_of("styles"):
            if kind == _FORMAT:
                codes[struct.unpack_from("<H", body)[0]] = _text(body, 2)[0]
            elif kind == _CELL_STYLES:  # those before it are named styles, to which no cell refers
                styles.clear()
            elif kind == _STYLE:
                code, font = struct.unpack_from("<2xHH", body)
                styles[len(styles)] = _style(codes.get(code, ""), font in self._struck_fonts)
        return styles


def _style(code: str, is_struck: bool) -> _Style:
    symbols = _LITERAL.sub("", code).partition(";")[0].lower()
    if "[" in symbols:
        return _Style(is_struck, "duration")
    if not set("dmyhs").isdisjoint(symbols):
        return _Style(is_struck, "moment")
    return _Style(is_struck, "number", number_format(code))


def _duration(days: float) -> timedelta:
    return timedelta(milliseconds=round(days * 86_400_000))


def _text(body: bytes, start: int) -> tuple[str, int]:
    """Returns the text, and where it ends."""
    end = start + 4 + 2 * _INDEX(body, start)[0]
    if end > len(body):
        raise ValueError("a text is longer than its record")
    return body[start + 4 : end].decode("utf-16-le", "replace"), end


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, size = data[at], data[at + 1]
        if (kind | size) < 0x80:  # nearly every record
            at += 2
        else:
            kind, at = _varying(data, at)
            size, at = _varying(data, at)
        if at + size > len(data):
            raise ValueError("a record is cut short")
        yield kind, data[at : at + size]
        at += size


def _varying(data: bytes, start: int) -> tuple[int, int]:
    """Reads a number of seven bits a byte, in which the eighth says that another byte follows."""
    number = 0
    for length in range(4):
        number |= (data[start + length] & 0x7F) << 7 * length
        if data[start + length] < 0x80:
            break
    return number, start + length + 1
