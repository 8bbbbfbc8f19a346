"""The first rows of a file that no profile describes yet. Nothing here is stored."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.data_gate.parsing.columns import UNREAD
from assay.data_gate.parsing.headers import Header, columns_in, fields_by_heading
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import Table, tables_in
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers.grid import Grid, Tab, titles_in
from assay.data_gate.spelling import heading, letter_of

MAX_ROWS = 5000  # of each tab


class Tally(NamedTuple):
    """How a field reads its column."""

    read: Counter[str]  # by token
    unread: Counter[str]


class Sample(Struct, frozen=True):
    name: str
    tabs: list[Tab]
    tab: Tab  # the one with the header
    row: int
    row_titles: list[str]

    @property
    def titles(self) -> list[str]:
        """Lists the headings from left to right, each once."""
        return [title for at, title in enumerate(self.row_titles) if heading(title) and not self._repeats(at)]

    @property
    def repeated(self) -> list[str]:
        """Lists the letters of the columns that have the heading of an earlier one."""
        return [letter_of(at) for at, title in enumerate(self.row_titles) if heading(title) and self._repeats(at)]

    @property
    def has_rows(self) -> bool:
        return any(at > self.row for at, _ in titles_in(self.tab.head()))

    def _repeats(self, at: int) -> bool:
        return heading(self.row_titles[at]) in map(heading, self.row_titles[:at])

    def header_for(self, plan: ProfilePlan) -> Header:
        return Header(plan, self.tab, self.row, self.row_titles, columns_in(self.row_titles, fields_by_heading(plan)))

    def tables(self, plan: ProfilePlan) -> list[Table]:
        return tables_in(self.tabs, [plan], self.name, is_chosen=True)


def sample_of(tabs: Sequence[Tab], name: str) -> Sample:
    """Takes the header under which the most cells stand, on all tabs together. A cover page or a summary has few."""
    shortened = [_shortened(tab) for tab in tabs if not tab.is_hidden]
    heads = []
    weights = Counter[frozenset[str]]()
    for tab in shortened:
        rows = list(titles_in(tab.head()))
        row, titles = _header_among(rows)
        if headings := frozenset(map(heading, titles)) - {""}:
            heads.append((headings, Sample(name, shortened, tab, row, titles)))
            weights[headings] += _header_score(titles) * (1 + sum(at > row for at, _ in rows))
    if not heads:
        raise AssayError(f"{name} has no header to draft a profile from", "check that it is the right file and sheet")
    return max(heads, key=lambda head: weights[head[0]])[1]


def tallies(observed: Sequence[Observations]) -> dict[str, Tally]:
    """Counts the filled cells of each field, without totals and footnotes."""
    counted = {name: Tally(Counter(), Counter()) for name in observed[0].columns}
    for observations in observed:
        for name, column in observations.columns.items():
            for unit, line in enumerate(observations.lines[0]):
                reading = column[unit]
                if line not in observations.doubtful and (token := reading.token.strip()):
                    (counted[name].unread if reading.state in UNREAD else counted[name].read)[token] += 1
    return counted


def _header_among(rows: Sequence[tuple[int, list[str]]]) -> tuple[int, list[str]]:
    """A record may outscore a header that has gaps or years. Then the header is further up in the same block."""
    by_row = dict(rows)
    row, titles = max(rows, key=lambda head: _header_score(head[1]), default=(0, list[str]()))
    full_enough = 0.7 * sum(map(bool, titles))
    above = row - 1
    while above in by_row and _may_be_a_record(titles, by_row.values()):
        if sum(map(bool, by_row[above])) >= full_enough and not any(cell.endswith(":") for cell in by_row[above]):
            row, titles = above, by_row[above]
        above -= 1
    return row, titles


def _may_be_a_record(cells: list[str], rows: Iterable[list[str]]) -> bool:
    """Says whether it has a number, or a cell that another row has in the same column."""
    shared = (cell for other in rows if other != cells for cell, own in zip(other, cells, strict=False) if cell == own)
    return any(cell[:1].isdigit() for cell in cells) or any(shared)


def _header_score(titles: Sequence[str]) -> int:
    """Scores a row as a header. That has more words than a title above it, and no fewer than any row below."""
    return sum(any(map(str.isalpha, title)) for title in set(titles)) + sum(map(bool, titles))


def _shortened(tab: Tab) -> Tab:
    @cache
    def grid(header: int) -> Grid:
        whole = tab.grid(header)
        return structs.replace(whole, rows=list(islice(whole.rows, header + MAX_ROWS + 1)))

    return tab._replace(head=cache(tab.head), grid=grid)
