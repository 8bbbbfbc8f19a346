"""Finds a profile's tables in a file. Only the columns that the profile names leave this module."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import compress, count, islice, pairwise
from operator import itemgetter
from pathlib import Path

from msgspec import Struct, structs

from assay.data_gate.parsing.blocks import Blocks, UnreadTable
from assay.data_gate.parsing.cells import Cells, by_column
from assay.data_gate.parsing.footers import footers
from assay.data_gate.parsing.headers import Header, headers_in
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers import tabs_of
from assay.data_gate.readers.grid import Grid, Place, SheetError, Tab, is_blank
from assay.data_gate.readers.number_formats import NumberFormat
from assay.data_gate.spelling import letter_of
from assay.data_gate.vocabulary import Reason

Layouts = list[tuple[int, dict[str, int]]]  # each field's column, below the header in that row


class Table(Struct, frozen=True):
    """The lines of one tab that are below a header, and have something in a named column."""

    plan: ProfilePlan
    tab: str | None
    numbers: list[int]  # each line's row in the sheet, from 1
    letters: list[tuple[int, dict[str, str]]]  # each field's column, from that row number on
    cells: dict[str, Cells]
    marks: dict[str, dict[int, Reason]]  # by field and row number
    formats: dict[str, dict[int, NumberFormat]]  # likewise
    merged: dict[str, list[range]]  # by field: the row numbers of each merged cell
    merged_across: set[int]  # the row numbers where a merged cell spans several named columns
    doubtful: dict[int, Reason]  # by row number: those that may be no part of the table
    headers: set[int]  # their row numbers
    unread: list[UnreadTable]
    summaries: tuple[str, ...] = ()  # the tabs that are not read, since they sum up the others and agree
    summary: str | None = None  # if it sums up the other tabs: how it differs from them


def tabs_to_read(file: Path, plans: Sequence[ProfilePlan], sheet: str | None, encoding: str | None) -> list[Tab]:
    tabs = tabs_of(file, sheet or (plans[0].written.sheet if len(plans) == 1 else None), encoding)
    if sheet and tabs[0].name is None:
        raise SheetError(f"{file.name} is text, and has no sheet called {sheet!r}", "leave out --sheet", "tab")
    return tabs


def tables_in(tabs: Sequence[Tab], plans: Sequence[ProfilePlan], file: str, *, is_chosen: bool) -> list[Table]:
    """Returns a table for each tab that is read. The first also notes what other tabs have in a named column."""
    headers = headers_in(tabs, plans, file, is_chosen=is_chosen)
    every = [_cut(header, file) for header in headers]
    read = {header.tab.name for header in headers}
    others = [tab for tab in tabs if tab.name not in read and not headers[0].plan.written.sheet]
    unread = [table for tab in others for table in _unread_in(tab, headers[0], file)]
    first, *rest = [table for table in every if table.numbers or table.unread] or every[:1]
    return [structs.replace(first, unread=first.unread + unread), *rest]


def _unread_in(tab: Tab, header: Header, file: str) -> list[UnreadTable]:
    blocks = Blocks(header, tab, file)
    deque(blocks.rows(tab.grid(0).rows), maxlen=0)
    return blocks.unread


def _cut(header: Header, file: str) -> Table:
    grid = header.tab.grid(header.row)
    blocks = Blocks(header, header.tab, file)
    first = header.row + 1
    rows = islice(blocks.rows(grid.rows), first, None)
    cells = dict(zip(blocks.home, by_column(rows, [*blocks.home.values()], is_text=grid.is_text), strict=True))
    kept = _filled_lines(cells)
    end = first + len(kept)
    marks = {name: dict[int, Reason]() for name in cells}
    for place, reason in grid.marks.items():
        if name := _field_at(place, blocks.layouts):
            marks[name][place[0] + 1] = reason
    merged = {name: list[range]() for name in cells}
    formats = {name: _formats_of(name, grid, blocks.layouts, end) for name in cells}
    for name, top, below in _merged_down(grid, blocks, end):
        codes = cells[name].codes
        codes[below.start - first : below.stop - first] = [codes[top - first]] * len(below)
        merged[name].append(range(top + 1, below.stop + 1))
        if top + 1 in marks[name]:
            marks[name] |= dict.fromkeys(merged[name][-1], marks[name][top + 1])
        if top + 1 in formats[name]:
            formats[name] |= dict.fromkeys(merged[name][-1], formats[name][top + 1])
    if grid.merged or not all(kept):
        cells = {name: column.only(kept) for name, column in cells.items()}
    numbers = list(compress(count(first + 1), kept))
    from_the_left = {name: cells[name] for name in sorted(cells, key=blocks.home.__getitem__)}
    doubtful = dict.fromkeys(footers(from_the_left, header.plan.fields, numbers), Reason.TOTAL_OR_NOTE)
    doubtful |= dict.fromkeys((row + 1 for row in grid.hidden), Reason.HIDDEN_ROW)
    return Table(
        plan=header.plan,
        tab=header.tab.name,
        numbers=numbers,
        letters=[(row + 1, {name: letter_of(at) for name, at in places.items()}) for row, places in blocks.layouts],
        cells=cells,
        marks=marks,
        formats=formats,
        merged=merged,
        merged_across=set(_merged_across(grid, blocks.layouts)),
        doubtful=doubtful,
        headers=blocks.headers,
        unread=blocks.unread,
    )


def _places_at(row: int, layouts: Layouts) -> dict[str, int]:
    after = bisect_right(layouts, row, key=itemgetter(0))
    return layouts[after - 1][1] if after else {}


def _field_at(place: Place, layouts: Layouts) -> str | None:
    row, column = place
    return next((name for name, at in _places_at(row, layouts).items() if at == column), None)


def _merged_down(grid: Grid, blocks: Blocks, end: int) -> Iterator[tuple[str, int, range]]:
    """Follows a merge down its own column only: one that starts in another must not carry that one's text in."""
    for (top, column), (bottom, _) in grid.merged:
        name = top < min(bottom, end) and _field_at((top, column), blocks.layouts)
        if name and top + 1 not in blocks.headers:
            yield name, top, range(top + 1, min(bottom + 1, end))


def _merged_across(grid: Grid, layouts: Layouts) -> Iterator[int]:
    for (top, left), (_, right) in grid.merged:
        if left < right and sum(left <= column <= right for column in _places_at(top, layouts).values()) > 1:
            yield top + 1


def _formats_of(name: str, grid: Grid, layouts: Layouts, end: int) -> dict[int, NumberFormat]:
    formats = {}
    for (start, places), (stop, _) in pairwise([*layouts, (end, {})]):
        if column := grid.formats.get(places[name]):
            formats.update({row + 1: column[row] for row in range(start, stop) if row in column})
    return formats


def _filled_lines(cells: dict[str, Cells]) -> list[bool]:
    distinct, codes = min(cells.values(), key=lambda column: len(column.distinct))
    kept = [True] * len(codes)
    blanks = {at for at, cell in enumerate(distinct) if is_blank(cell)}
    for line in compress(count(), map(blanks.__contains__, codes)):
        kept[line] = not all(is_blank(column.at(line)) for column in cells.values())
    return kept
