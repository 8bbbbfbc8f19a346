"""A tab may hold several tables. Each is read by its own header, and one that cannot be read is noted."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256

from assay.core.wording import counted, listed
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import class_of, column_type_of
from assay.data_gate.parsing.headers import Header, columns_in, fields_by_heading, places_of
from assay.data_gate.readers.grid import Cell, Tab, is_blank, token_of
from assay.data_gate.spelling import heading
from assay.data_gate.vocabulary import Reason

_MAX_TRIED = 10  # rows of a tab, for data that has no header
_VALUE = re.compile(r"[-+(€$£¥]?\d")


class UnreadTable:
    """Rows with something in a named column that are in no result. Their text is not stored: it may be private."""

    def __init__(self, tab: str | None, cause: str, fields: Mapping[int, str], *, is_whole: bool) -> None:
        """`fields` names the columns of amounts. With `is_whole`, its header has all the profile's columns."""
        self.tab = tab
        self.is_whole = is_whole
        self._fields = fields
        self.amounts: dict[str, list[Cell]] = {name: [] for name in fields.values()}
        self.figures = ""  # how it differs from the tabs that it sums up
        self._cause = cause
        self._digest = sha256(f"{tab}\n{cause}".encode())
        self.rows: list[int] = []

    def add(self, number: int, column: int, cell: Cell) -> None:
        if column in self._fields:
            self.amounts[self._fields[column]].append(cell)
        if self.rows[-1:] != [number]:
            self.rows.append(number)
        self._digest.update(f"\0{token_of(cell)}".encode())

    @property
    def id(self) -> str:
        return f"table:{self._digest.hexdigest()[:16]}"

    @property
    def message(self) -> str:
        where = f"from row {self.rows[0]}" + (f" of the tab {self.tab}" if self.tab else "")
        return f"{counted(len(self.rows), 'row')} not read, {where}: {self.figures or self._cause}"


class Blocks:
    """Follows one tab from its top. On any tab but the header's own, nothing is read."""

    def __init__(self, header: Header, tab: Tab, file: str) -> None:
        self._header = header
        self._tab = tab
        self._file = file
        self._start = header.row if tab is header.tab else None
        self._fields = fields_by_heading(header.plan)
        titles = {*header.titles, *header.plan.written.ignore} - {""}
        titles.update(spelling for field in header.plan.columns.values() for spelling in field.spellings)
        self._headings = set(map(heading, titles))
        cases = (str, str.lower, str.upper, str.title, str.capitalize)
        self._titles = {form.format(case(title)) for title in titles for case in cases for form in ("{}", " {}", "{} ")}
        self._current: dict[str, int] = {}  # each field's column, while rows are read
        self._watched: dict[int, UnreadTable] = {}  # by column
        self._unread: list[UnreadTable] = []
        self._tried = 0
        self.home = places_of(header, file)
        self.layouts: list[tuple[int, dict[str, int]]] = []  # each with the row, from 0, where it starts
        self.headers: set[int] = set()  # by row number

    @property
    def unread(self) -> list[UnreadTable]:
        return [table for table in self._unread if table.rows]

    def rows(self, rows: Iterable[list[Cell]]) -> Iterator[list[Cell]]:
        """Yields each row with its cells where the first header has them, or empty if the row is not read."""
        is_apart = True
        for at, row in enumerate(rows):
            may_be_a_header = is_apart or at == self._start or not self._titles.isdisjoint(row)
            if self._current is self.home and not may_be_a_header and not self._watched:  # nearly every row
                is_apart = not any(row)
                yield row
                continue
            is_header = may_be_a_header and self._follow(at, row, is_apart)
            if not (self.layouts or self._watched or is_header):
                self._try_as_data(row)
            for column, table in self._watched.items():
                if column < len(row) and not is_blank(row[column]) and at + 1 not in self.headers:
                    table.add(at + 1, column, row[column])
            is_apart = not any(row)
            if is_header:
                yield []
            else:
                yield row if self._current is self.home else self._moved(row)

    def _moved(self, row: list[Cell]) -> list[Cell]:
        moved: list[Cell] = [""] * (max(self.home.values()) + 1)
        for name, column in self._current.items():
            moved[self.home[name]] = row[column] if column < len(row) else ""
        return moved

    def _follow(self, at: int, row: list[Cell], is_apart: bool) -> bool:
        """Starts the table of which this row is the header, if it is one. Returns True if no data is beside it."""
        titles = [token_of(cell).strip() for cell in row]
        header = self._header._replace(row=at, titles=titles, columns=columns_in(titles, self._fields))
        if at != self._start and not self._is_a_header(header, is_apart):
            return False
        named = sorted(column for columns in header.columns.values() for column in columns)
        span = _span_around(titles, named[0], named[-1])
        self.headers.add(at + 1)
        self._watched = {column: table for column, table in self._watched.items() if column not in span}
        beside = [column for column in self._current.values() if column not in span]
        if len(beside) == len(self._current) and any(titles[column] for column in beside if column < len(titles)):
            self._watch(named, "it stands beside another table")
            return False
        self._watch(beside, "no header is above it")
        self._current = {}
        if self._start is None or at < self._start or not header.is_whole:
            places = {name: columns[0] for name, columns in header.columns.items()}
            self._watch(named, self._cause(header), places, is_whole=header.is_whole)
        else:
            places = places_of(header, f"{self._file}, row {at + 1}")
            self._current = self.home if places == self.home else places
            if not self.layouts or self.layouts[-1][1] != places:
                self.layouts.append((at, places))
        return True

    def _is_a_header(self, header: Header, is_apart: bool) -> bool:
        if len(header.columns) != 1:
            return bool(header.columns)
        # One title may be a cell's value, or a label above the table.
        filled = [title for title in header.titles if title]
        if sum(heading(title) in self._headings for title in filled) > 1:
            return True
        if header.is_whole:
            return is_apart or len(filled) == 1 or not self._current
        is_a_label = any(_VALUE.match(title) or title.endswith(":") for title in filled)
        if is_a_label or (len(filled) == 1 and self._start is not None):
            return False
        return is_apart or not self._current

    def _cause(self, header: Header) -> str:
        if header.is_whole:
            return "the tab is hidden" if self._tab.is_hidden else "its header is too far down"
        absent = [repr(field.spellings[0]) for name, field in header.plan.columns.items() if name not in header.columns]
        return f"its header lacks {listed(absent, 5)}; if it has another spelling, add that to the profile"

    def _watch(
        self, columns: Iterable[int], cause: str, places: Mapping[str, int] = {}, *, is_whole: bool = False
    ) -> None:
        fields = self._header.plan.fields
        amounts = {column: name for name, column in places.items() if class_of(fields[name].type).is_amount}
        self._unread.append(table := UnreadTable(self._tab.name, cause, amounts, is_whole=is_whole))
        self._watched = self._watched | dict.fromkeys(columns, table)

    def _try_as_data(self, row: list[Cell]) -> None:
        """A tab may go on with the table, and not repeat its header."""
        cells = {name: row[at] for name, at in self.home.items() if at < len(row) and not is_blank(row[at])}
        is_other_tab = self._start is None  # above the header, a lone value or a row of words is a title
        if len(cells) < max(1 if is_other_tab else 2, len(self.home) * 2 / 3) or self._tried == _MAX_TRIED:
            return
        self._tried += 1
        fields = self._header.plan.fields
        typed = [
            column_type_of(fields[name], [cell]).read(cell)
            for name, cell in cells.items()
            if fields[name].type is not Type.TEXT
        ]
        read = sum(reading.reason in (Reason.READ, Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER) for reading in typed)
        is_text_alone = all(fields[name].type is Type.TEXT for name in self.home)
        has_its_shape = _width(row) == _width(self._header.titles) > 1
        fits = is_other_tab and has_its_shape if is_text_alone else 2 * read > len(typed)
        if fits and not any(token_of(cell).strip().endswith(":") for cell in cells.values()):
            self._watch(self.home.values(), "no header is above it", self.home)


def _width(row: Sequence[Cell]) -> int:
    return max((at + 1 for at, cell in enumerate(row) if not is_blank(cell)), default=0)


def _span_around(titles: Sequence[str], first: int, last: int) -> range:
    """Returns the header's own columns, which end at an empty cell or at a number."""

    def is_a_title(at: int) -> bool:
        return 0 <= at < len(titles) and bool(titles[at]) and not _VALUE.match(titles[at])

    while is_a_title(first - 1):
        first -= 1
    while is_a_title(last + 1):
        last += 1
    return range(first, last + 1)
