"""Reads a worksheet's marks from an ods file's own XML."""

import re
from collections.abc import Iterator
from xml.parsers import expat
from zipfile import ZipFile

from assay.data_gate.readers.grid import Grid, Place, check_area
from assay.data_gate.readers.number_formats import NumberFormat, number_format
from assay.data_gate.vocabulary import Reason

# For a part of a cell's text, LibreOffice may write the type alone.
_LINE_THROUGH = ("text-line-through-style", "text-line-through-type")


def read_marks(archive: ZipFile, sheet: str, name: str) -> Grid:
    walker = _OdsReader(sheet, name)
    for part in (part for part in ("styles.xml", "content.xml") if part in archive.namelist()):
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = walker.enter
        parser.EndElementHandler = walker.leave
        parser.CharacterDataHandler = walker.text.append
        with archive.open(part) as stream:
            parser.ParseFile(stream)
    return walker.grid


class _OdsReader:
    def __init__(self, sheet: str, name: str) -> None:
        self.grid = Grid()
        self._sheet = sheet
        self._name = name
        self._struck: set[str] = set()
        self._style = self._row_style = ""
        self._column_styles: list[tuple[int, str]] = []  # each with the column where it ends
        self._is_wanted = self._is_hidden = False
        self._rows = self._columns = range(0)
        self.text: list[str] = []  # since the last paragraph began
        self._number: dict[str, str] = {}  # the attributes of the open cell, if it holds one

    def enter(self, tag: str, given: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]
        attributes = {key.rpartition(" ")[2]: value for key, value in given.items()}
        if tag == "p":
            self.text.clear()
        elif tag == "style":
            self._style = attributes.get("name", "")
            if attributes.get("parent-style-name") in self._struck:
                self._struck.add(self._style)
        elif tag == "text-properties" and (line := [attributes[key] for key in _LINE_THROUGH if key in attributes]):
            (self._struck.discard if "none" in line else self._struck.add)(self._style)
        elif tag == "table":
            self._is_wanted = attributes.get("name") == self._sheet
        elif self._is_wanted:
            self._in_the_table(tag, attributes, "error" in given.values())

    def leave(self, tag: str) -> None:
        if self._number and tag.endswith((" p", " table-cell")):
            shown = _number_format(self._number, "".join(self.text).strip() if tag.endswith(" p") else "")
            self._number = {}
            for row, column in self._places() if shown else ():
                self.grid.formats[column][row] = shown  # type: ignore[assignment]

    def _in_the_table(self, tag: str, attributes: dict[str, str], is_error: bool) -> None:
        if tag in ("table-column", "table-cell", "covered-table-cell"):
            self._columns = _after(self._columns, attributes.get("number-columns-repeated"))
        if tag == "table-column":
            self._column_styles.append((self._columns.stop, attributes.get("default-cell-style-name", "")))
        elif tag == "table-row":
            self._rows = _after(self._rows, attributes.get("number-rows-repeated"))
            self._columns = range(0)
            self._is_hidden = attributes.get("visibility", "visible") != "visible"
            self._row_style = attributes.get("default-cell-style-name", "")
        elif tag == "table-cell" and "value-type" in attributes:
            self._filled_cell(attributes, is_error and "formula" in attributes)
            self._number = attributes if "value" in attributes else {}
        elif tag == "table-cell" and "formula" in attributes:
            for place in self._places():
                self.grid.mark_uncalculated(place)
        elif tag == "span" and attributes.get("style-name") in self._struck:
            self._strike()

    def _filled_cell(self, attributes: dict[str, str], is_error: bool) -> None:
        check_area(self._name, self._rows.stop, self._columns.stop)
        row = self._rows.start
        column = self._columns.start
        self.grid.hidden.update(self._rows if self._is_hidden else ())
        if (height := int(attributes.get("number-rows-spanned", 1))) > 1:
            self.grid.merged.append(((row, column), (row + height - 1, column)))
        inherited = (style for end, style in self._column_styles if column < end)
        if is_error:
            for place in self._places():
                self.grid.mark_error(place, "")
        elif self._struck and (attributes.get("style-name") or self._row_style or next(inherited, "")) in self._struck:
            self._strike()

    def _strike(self) -> None:
        self.grid.marks.update(dict.fromkeys(self._places(), Reason.STRUCK_OUT))

    def _places(self) -> Iterator[Place]:
        check_area(self._name, self._rows.stop, self._columns.stop)
        return ((row, column) for row in self._rows for column in self._columns)


def _number_format(cell: dict[str, str], shown: str) -> NumberFormat | None:
    """An ods file keeps each number as it is shown too, which tells its format."""
    if cell["value-type"] == "percentage":
        return number_format("0%")
    if cell["value-type"] == "currency":
        sign = re.sub(r"[\d\s.,'()+-]", "", shown) or cell.get("currency", "$")
        return number_format(f'"{sign}"#,##0')
    if shown in ("", cell["value"]) or re.search(r"\d[eE][-+]\d", shown):
        return None
    guessed = number_format(re.sub(r"[^0.,]+", r'"\g<0>"', re.sub(r"\d", "0", shown)))
    if guessed and guessed.shown(cell["value"]) != shown:  # its point or comma meant something else
        return NumberFormat(guessed.unit, (), 0) if guessed.unit else None
    return guessed


def _after(last: range, repeats: str | None) -> range:
    return range(last.stop, last.stop + int(repeats or 1))
