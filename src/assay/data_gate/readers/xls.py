"""Reads a worksheet's marks from an xls file."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import xlrd  # type: ignore[import-untyped]

from assay.data_gate.readers.grid import Grid, Place
from assay.data_gate.readers.number_formats import number_format
from assay.data_gate.vocabulary import Reason

_FORMULA = 0x06
_END = 0x0A
_SHEET = 0x85
_CALCULATED_BY = 0x1C1  # kinds of record, in [MS-XLS]
_STAND_INS = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")  # for a result: zero, and empty text


def read_marks(contents: bytes, sheet: str) -> Grid:
    try:
        book = xlrd.open_workbook(file_contents=contents, formatting_info=True, on_demand=True, logfile=io.StringIO())
        with book:
            grid = _of_cells(book, book.sheet_by_name(sheet))
        for place in _uncalculated(contents, book.sheet_names().index(sheet)):
            grid.mark_uncalculated(place)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError) as error:
        raise ValueError(error) from None
    return grid


def _of_cells(book: Any, page: Any) -> Grid:
    grid = Grid(hidden={row for row, about in page.rowinfo_map.items() if about.hidden or not about.height})
    struck = {at for at, font in enumerate(book.font_list) if font.struck_out}
    codes = {key: known.format_str or "" for key, known in book.format_map.items()}
    for row in range(page.nrows):
        for column, cell in enumerate(page.row(row)):
            if cell.ctype in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            style = book.xf_list[cell.xf_index]
            runs = page.rich_text_runlist_map.get((row, column), ())
            if cell.ctype == xlrd.XL_CELL_ERROR:
                grid.mark_error((row, column), xlrd.error_text_from_code.get(cell.value, ""))
            elif struck.intersection([style.font_index, *(font for _, font in runs)]):
                grid.marks[row, column] = Reason.STRUCK_OUT
            if cell.ctype == xlrd.XL_CELL_NUMBER and (shown := number_format(codes.get(style.format_key, ""))):
                grid.formats[column][row] = shown
    return grid


def _uncalculated(contents: bytes, sheet: int) -> Iterator[Place]:
    """xlrd does not tell a formula from a value. A program that calculates them names itself in the file."""
    container = xlrd.compdoc.CompDoc(contents, logfile=io.StringIO())
    stream = container.get_named_stream("Workbook") or container.get_named_stream("Book")
    about_book = list(_records(stream, 0))
    if any(kind == _CALCULATED_BY for kind, _ in about_book):
        return
    starts = [struct.unpack_from("<I", body)[0] for kind, body in about_book if kind == _SHEET and body[5] == 0]
    for kind, body in _records(stream, starts[sheet]):
        if kind == _FORMULA and body[6:14] in _STAND_INS:
            yield struct.unpack_from("<HH", body)


def _records(stream: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    kind = None
    while kind != _END:
        kind, size = struct.unpack_from("<HH", stream, start)
        yield kind, stream[start + 4 : start + 4 + size]
        start += 4 + size
