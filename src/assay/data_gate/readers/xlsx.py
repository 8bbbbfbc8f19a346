"""Reads a worksheet's marks from an xlsx file's own XML.

A worksheet is searched as bytes, and only rows with a hit are looked into: parsing it would take longer than all else.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from assay.data_gate.readers.grid import MAX_CELLS, Grid, check_area
from assay.data_gate.readers.number_formats import BUILT_IN, NumberFormat, number_format
from assay.data_gate.spelling import column_of
from assay.data_gate.vocabulary import Reason

_OFF = ("0", "false")
_ROW = re.compile(rb"<(?:\w+:)?row(?=[\s/>])([^<>]*)>")
_CELL = re.compile(rb"<(?:\w+:)?c(?=[\s/>])([^<>]*)>")
_ATTRIBUTE = re.compile(rb"""\s(\w+)\s*=\s*["']([^"']*)""")
_VALUE = re.compile(rb"<(?:\w+:)?v(?:\s[^<>/]*)?>([^<]+)")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_STRIKE = re.compile(rb"""<(?:\w+:)?strike\b(?!\s+val\s*=\s*["'](?:0|false))""")
_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_DIMENSION = re.compile(rb"""dimension\s+ref=["'](?:\w+:)?([A-Z]{1,3})(\d{1,8})["']""")
_FILLED = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,8})["'][^<>/]*><(?!/)""")
_ERRORS = (b'"e"', b"'e'")
_FORMULAS = (b"<f", b":f")
_UNCALCULATED = re.compile(rb"""fullCalcOnLoad\s*=\s*["'](?:1|true)""")


class _Book(NamedTuple):
    """What a cell's attributes refer to."""

    struck_styles: set[bytes]
    struck_strings: set[bytes]
    formats: dict[bytes, NumberFormat]  # by style
    is_uncalculated: bool  # then the program that wrote it gave each formula a zero or empty result


def read_marks(archive: ZipFile, sheet: str, name: str) -> Grid:
    parts = _parts(archive, sheet)
    xml = archive.read(parts["worksheet"])
    _check_extent(xml, name)
    style_sheet = ElementTree.fromstring(archive.read(parts["styles"]) if "styles" in parts else "<styleSheet/>")
    book = _Book(
        _struck_styles(style_sheet),
        _struck_strings(archive.read(parts["sharedStrings"])) if "sharedStrings" in parts else set(),
        _number_formats(style_sheet),
        _UNCALCULATED.search(archive.read(parts["workbook"])) is not None,
    )
    grid = Grid()
    styles = book.struck_styles
    strings = book.struck_strings
    if book.formats and not _find_formats(xml, book.formats, grid):
        styles = styles | book.formats.keys()
    signs = [re.escape(sign) for sign in (*_ERRORS, b"strike") if sign in xml]
    signs += [rb"""s\s*=\s*["'](?:%s)["']""" % b"|".join(styles)] if styles else []
    signs += [rb">(?:%s)<" % (b"|".join(strings) if len(strings) < 50 else rb"\d+")] if strings else []
    signs += [rb"[<:]f[\s/>]"] if any(sign + end in xml for sign in _FORMULAS for end in (b">", b" ")) else []
    sign = re.compile(b"|".join(signs))
    for row, attributes, start, end in _rows(xml) if signs or b"hidden" in xml or b'ht="0"' in xml else ():
        if attributes.get(b"hidden") in (b"1", b"true") or attributes.get(b"ht") == b"0":
            grid.hidden.add(row)
        if signs and sign.search(xml, start, end):
            _look_into(xml[start:end], row, book, grid)
    return grid


def _find_formats(xml: bytes, formats: dict[bytes, NumberFormat], grid: Grid) -> bool:
    """Finds formats in one pass, without the rows. Returns False unless the cells are written as Excel writes them."""
    styles = b"|".join(formats)
    cells = re.findall(rb'<c r="([A-Z]{1,3})(\d{1,8})" s="(%s)"' % styles, xml)
    columns = {letters: grid.formats[column_of(letters.decode())] for letters in {cell[0] for cell in cells}}
    for letters, row, style in cells:
        columns[letters][int(row) - 1] = formats[style]
    return len(cells) == len(re.findall(rb"""s=["'](?<=\ss=["'])(?:%s)["'](?! customFormat)""" % styles, xml))


def links_of(archive: ZipFile, part: str) -> Iterator[tuple[str, str, str]]:
    """Yields the id, the kind and the zip member of each part that this one refers to."""
    members = {member.lower().replace("\\", "/"): member for member in archive.namelist()}
    folder, file = posixpath.split(part.lower().replace("\\", "/"))
    for link in ElementTree.fromstring(archive.read(members[posixpath.join(folder, "_rels", f"{file}.rels")])):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/").lower()
        if target in members:
            yield link.attrib["Id"], link.attrib["Type"].rpartition("/")[2], members[target]


def workbook_part(archive: ZipFile) -> str:
    return {kind: member for _, kind, member in links_of(archive, "")}["officeDocument"]


def _parts(archive: ZipFile, sheet: str) -> dict[str, str]:
    """Names the zip members that hold the workbook, the sheet, the styles and the shared strings."""
    book = workbook_part(archive)
    sheets = ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
    ids = {value for tag in sheets if tag.get("name") == sheet for key, value in tag.items() if key.endswith("}id")}
    parts = {kind: member for link, kind, member in links_of(archive, book) if kind != "worksheet" or link in ids}
    return parts | {"workbook": book}


def _check_extent(xml: bytes, name: str) -> None:
    """Refuses a huge sheet before calamine sets memory aside for the whole rectangle."""
    declared = _DIMENSION.search(xml, 0, 1 << 12)
    if declared and (column_of(declared[1].decode()) + 1) * int(declared[2]) > MAX_CELLS:
        letters = set()
        height = 0
        for cell in _FILLED.finditer(xml):
            letters.add(cell[1])
            height = max(height, int(cell[2]))
        check_area(name, height, max((column_of(column.decode()) + 1 for column in letters), default=0))


def _number_formats(root: ElementTree.Element) -> dict[bytes, NumberFormat]:
    codes = {str(key): code for key, code in BUILT_IN.items()}
    codes |= {
        element.get("numFmtId", ""): element.get("formatCode", "") for element in root.iterfind("{*}numFmts/{*}numFmt")
    }
    styles = (number_format(codes.get(style.get("numFmtId", ""), "")) for style in root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % at: style for at, style in enumerate(styles) if style}


def _struck_styles(root: ElementTree.Element) -> set[bytes]:
    fonts = enumerate(root.iterfind("{*}fonts/{*}font"))
    struck = {str(at) for at, font in fonts for line in font.iterfind("{*}strike") if line.get("val") not in _OFF}
    return {b"%d" % at for at, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")) if style.get("fontId") in struck}


def _struck_strings(xml: bytes) -> set[bytes]:
    items = _STRING.split(xml)[1:] if b"strike" in xml else ()
    return {b"%d" % at for at, item in enumerate(items) if _STRIKE.search(item)}


def _rows(xml: bytes) -> Iterator[tuple[int, dict[bytes, bytes], int, int]]:
    row = -1
    tags = _ROW.finditer(xml)
    tag = next(tags, None)
    while tag:
        following = next(tags, None)
        attributes = dict(_ATTRIBUTE.findall(tag[1]))
        row = int(attributes[b"r"]) - 1 if b"r" in attributes else row + 1
        yield row, attributes, tag.end(), following.start() if following else xml.find(b"sheetData>", tag.end())
        tag = following


def _look_into(xml: bytes, row: int, book: _Book, grid: Grid) -> None:
    column = -1
    pieces = _CELL.split(xml)
    for tag, inside in zip(pieces[1::2], pieces[2::2], strict=True):
        attributes = dict(_ATTRIBUTE.findall(tag))
        column = column_of(attributes[b"r"].rstrip(b"0123456789").decode()) if b"r" in attributes else column + 1
        kind = attributes.get(b"t")
        value = text[1] if (text := _VALUE.search(inside)) else b""
        style = attributes.get(b"s", b"0")
        is_stand_in = value in (b"", b"0") if book.is_uncalculated else not value and kind != b"str"
        if kind == b"e":
            grid.mark_error((row, column), value.decode(errors="replace"))
        elif is_stand_in and kind != b"inlineStr" and _FORMULA.search(inside):
            grid.mark_uncalculated((row, column))
        elif style in book.struck_styles or (kind == b"s" and value in book.struck_strings) or _STRIKE.search(inside):
            grid.marks[row, column] = Reason.STRUCK_OUT
        if style in book.formats:
            grid.formats[column][row] = book.formats[style]
