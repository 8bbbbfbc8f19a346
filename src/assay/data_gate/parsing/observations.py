"""Observations are what the parser saw. Nothing changes them afterwards."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from operator import itemgetter

import msgspec

from assay.data_gate.column_types.base import ColumnType, Reading, column_type_of, unresolved
from assay.data_gate.parsing import nesting
from assay.data_gate.parsing.cells import factorize
from assay.data_gate.parsing.columns import UNREAD, Column, evaluate
from assay.data_gate.parsing.other_tables import captions, rows_of_other_tables
from assay.data_gate.parsing.second_look import take_second_look
from assay.data_gate.parsing.table import Table
from assay.data_gate.parsing.totals import Totals
from assay.data_gate.profiles.plan import BEFORE
from assay.data_gate.readers.grid import is_blank
from assay.data_gate.vocabulary import MARKS, VERSIONS, CellState, Permission, Reason


class Observations:
    """A unit is a row, or a member of a lower level. It is named after the line of the sheet on which it starts."""

    def __init__(self, table: Table) -> None:
        self.plan = plan = table.plan
        self.tab = table.tab
        self.unread = table.unread
        self.summaries = table.summaries
        self.letters = table.letters[0][1]  # under the first header
        self._letters = table.letters
        whole = table
        table, self._starts = _selected(table)
        self.lines = [list(map(table.numbers.__getitem__, level)) for level in self._starts]
        self.last_level = len(self.lines) - 1
        self.parents = nesting.parents_of(self._starts)
        self.column_types = {
            name: column_type_of(plan.fields[name], cells.distinct) for name, cells in table.cells.items()
        }
        first = {name: _by_line(table, name, column_type) for name, column_type in self.column_types.items()}
        struck = _struck_rows(table)
        unmarked = {name: _by_line(table, name, self.column_types[name], struck) for name in first} if struck else first
        second = {
            name: take_second_look(unmarked[name], column_type, table, name, self._starts[plan.level_of[name]])
            for name, column_type in self.column_types.items()
        }
        totals = Totals(table, second, self.column_types) if table.numbers == whole.numbers else _totals_of(whole)
        self.totals = {line: total for line, total in totals.find().items() if _is_among(line, table.numbers)}
        self.sums = totals.sums  # of all the table's lines, selected or not
        self.length = len(whole.numbers)
        evident = {line: table.doubtful[line] for line in filter(table.doubtful.__contains__, table.numbers)}
        self.doubtful = dict.fromkeys([*self.totals, *captions(table, second)], Reason.TOTAL_OR_NOTE)
        self.doubtful |= dict.fromkeys(rows_of_other_tables(table, second), Reason.OTHER_HEADER) | evident
        self.doubtful |= dict.fromkeys(sorted(struck), Reason.STRUCK_ROW)
        self.columns: dict[str, Column] = {}
        self.if_kept: dict[str, dict[int, Reading]] = {}  # what the cells of doubtful rows say
        self._first: dict[str, Column] = {}
        for name in table.cells:
            self.columns[name], self.if_kept[name] = self._by_unit(name, second[name], self.doubtful)
            is_the_same = second[name] is first[name] and self.doubtful == evident
            self._first[name] = self.columns[name] if is_the_same else self._by_unit(name, first[name], evident)[0]

    def _by_unit(self, name: str, lines: Column, doubtful: Mapping[int, Reason]) -> tuple[Column, dict[int, Reading]]:
        """Returns the column with its doubtful rows marked, and what their cells say."""
        level = self.plan.level_of[name]
        column = _folded(lines, self._starts[level])
        units = {unit: why for line, why in doubtful.items() if (unit := self.unit_at(level, line)) is not None}
        said = {unit: column[unit] for unit in units if column[unit].token.strip()}
        return column.with_({unit: unresolved(reading.token, units[unit]) for unit, reading in said.items()}), said

    def canonical(self) -> Iterator[bytes]:
        """Yields a line of JSON for the sheet, then one for each column's first reading."""
        written = self.plan.written
        versions = [VERSIONS[name] for name in ("observation", "role", "reason")]
        roles = (self.plan.key, written.change, written.select)
        yield msgspec.json.encode((versions, written.name, str(written.version), roles, self.plan.levels, self.lines))
        for name, column in sorted(self._first.items()):
            yield self._line_of(name, column)

    def _line_of(self, name: str, column: Column) -> bytes:
        field = self.plan.fields[name]
        readings = column.readings
        tokens = [reading.token for reading in readings]
        values = [reading.value for reading in readings]
        others = [(at, readings[at].state, readings[at].reason) for at in column.valueless_readings]
        about = (name, self.letters[name], self.plan.level_of[name], field.type, field.permission)
        return msgspec.json.encode((*about, tokens, values, others, column.codes))

    @cached_property
    def hash(self) -> str:
        """Answers are stored under this. It leaves out the second look, so that a new doubt loses no answer."""
        return _digest(self.canonical())

    @cached_property
    def digest(self) -> str:
        """This covers all that was seen. Decisions and approvals are bound to it."""
        more = [self._line_of(name, column) for name, column in self.columns.items() if column is not self._first[name]]
        more += [table.id.encode() for table in self.unread]
        return _digest([self.hash.encode(), *more]) if more else self.hash

    @cached_property
    def left_out(self) -> list[int]:
        """Lists the row numbers of the totals that agree with the rows above them, and so need no question."""
        certain = (line for line, total in self.totals.items() if total.is_certain)
        return [line for line in certain if self.doubtful[line] is Reason.TOTAL_OR_NOTE]

    def line(self, name: str, unit: int) -> int:
        return self.lines[self.plan.level_of[name]][unit]

    def field_id(self, name: str, unit: int) -> str:
        return f"{name}@{self.line(name, unit)}"

    def tokens_in(self, line: int) -> list[str]:
        """Returns the filled cells of the units that start on a line."""
        units = ((name, self.unit_at(self.plan.level_of[name], line)) for name in self.columns)
        return list(filter(None, (self.columns[name][unit].token for name, unit in units if unit is not None)))

    def owner(self, level: int, unit: int) -> str:
        return f"{self.plan.levels[level]}:{self.lines[level][unit]}"

    def cell(self, name: str, unit: int) -> str | None:
        return self.cells(name, [self.line(name, unit)])[0]

    def cells(self, name: str, lines: Sequence[int]) -> Sequence[str | None]:
        if name not in self.letters:
            return [None] * len(lines)
        if len(self._letters) == 1:
            return [f"{self.letters[name]}{line}" for line in lines]
        layouts = (self._letters[bisect_right(self._letters, line, key=itemgetter(0)) - 1] for line in lines)
        return [f"{letters[name]}{line}" for (_, letters), line in zip(layouts, lines, strict=True)]

    def find(self, field_id: str) -> tuple[str, int] | None:
        name, _, line = field_id.rpartition("@")
        if name not in self.plan.fields or not line.isdecimal() or len(line) > 9:
            return None
        unit = self.unit_at(self.plan.level_of[name], int(line))
        return None if unit is None else (name, unit)

    def unit_at(self, level: int, line: int) -> int | None:
        unit = bisect_left(self.lines[level], line)
        return unit if self.lines[level][unit : unit + 1] == [line] else None

    def unit_holding(self, level: int, line: int) -> int:
        return bisect_right(self.lines[level], line) - 1

    def beside(self, name: str, level: int, unit: int) -> Reading | None:
        """Returns a field of this unit, or of one that holds it."""
        field_level = self.plan.level_of[name]
        return self.columns[name][ancestor(self.parents, level, unit, field_level)] if field_level <= level else None

    def permission(self, name: str, unit: int) -> Permission:
        """History is locked. A cell is for a person alone while its role, its selection or its text is in doubt."""
        plan = self.plan
        level = plan.level_of[name]
        change = self.beside(plan.written.change, level, unit) if plan.written.change else None
        if plan.fields[name].permission is Permission.LOCKED or (change and change.value == BEFORE):
            return Permission.LOCKED
        is_in_doubt = (change and change.state in UNREAD) or self.columns[name][unit].reason in MARKS
        if is_in_doubt or ancestor(self.parents, level, unit, 0) in self._undecided:
            return Permission.REVIEW_ONLY
        return plan.fields[name].permission

    @cached_property
    def _undecided(self) -> set[int]:
        """Returns the rows of which it is not known whether `select` takes them."""
        if not (select := self.plan.select):
            return set()
        verdicts = evaluate(select, [self.columns[name] for name in select.names])
        return set(verdicts.where(lambda verdict: verdict.value is None))


def ancestor(parents: Sequence[Sequence[int]], level: int, unit: int, wanted: int) -> int:
    for step in range(level, wanted, -1):
        unit = parents[step][unit]
    return unit


def ancestors(parents: Sequence[Sequence[int]], leaves: Sequence[int]) -> list[Sequence[int]]:
    """Returns, for each level, the unit that holds each of these units of the last level."""
    levels = [leaves]
    for step in reversed(parents[1:]):
        levels.insert(0, [step[unit] for unit in levels[0]])
    return levels


def _digest(lines: Iterable[bytes]) -> str:
    digest = sha256()
    for line in lines:
        digest.update(line + b"\n")
    return digest.hexdigest()


def _selected(table: Table) -> tuple[Table, nesting.Starts]:
    plan = table.plan
    starts = nesting.starts_of(table)
    if not plan.select:
        return table, starts
    inputs = []
    for name in plan.select.names:
        column_type = column_type_of(plan.fields[name], table.cells[name].distinct)
        inputs.append(
            _folded(
                take_second_look(_by_line(table, name, column_type), column_type, table, name, starts[0]), starts[0]
            )
        )
    chosen = evaluate(plan.select, inputs).each(lambda verdict: verdict.value is not False)
    return nesting.only(table, starts, chosen)


def _totals_of(table: Table) -> Totals:
    """A total covers the rows that `select` leaves out too."""
    types = {name: column_type_of(table.plan.fields[name], cells.distinct) for name, cells in table.cells.items()}
    lines = range(len(table.numbers))
    columns = {
        name: take_second_look(_by_line(table, name, each), each, table, name, lines) for name, each in types.items()
    }
    return Totals(table, columns, types)


def _is_among(line: int, numbers: Sequence[int]) -> bool:
    at = bisect_left(numbers, line)
    return at < len(numbers) and numbers[at] == line


def _struck_rows(table: Table) -> set[int]:
    """Returns the row numbers of the lines that have several filled cells, all of them struck out."""
    struck = set()
    marked = {row for marks in table.marks.values() for row, reason in marks.items() if reason is Reason.STRUCK_OUT}
    for at, row in enumerate(table.numbers) if marked else ():
        if row in marked:
            filled = [name for name, cells in table.cells.items() if not is_blank(cells.at(at))]
            if len(filled) > 1 and all(table.marks[name].get(row) is Reason.STRUCK_OUT for name in filled):
                struck.add(row)
    return struck


def _by_line(table: Table, name: str, column_type: ColumnType, unmarked: Container[int] = ()) -> Column:
    column = Column(column_type.readings(), table.cells[name].codes)
    if not (marks := {row: reason for row, reason in table.marks[name].items() if row not in unmarked}):
        return column
    lines = (at for at, number in enumerate(table.numbers) if number in marks and column[at].token.strip())
    return column.with_({at: unresolved(column[at].token, marks[table.numbers[at]]) for at in lines})


def _folded(lines: Column, starts: Sequence[int]) -> Column:
    if len(starts) == len(lines.codes):
        return lines
    return Column(
        *factorize([agreed([lines[line] for line in span]) for span in nesting.spans(starts, len(lines.codes))])
    )


def agreed(readings: Sequence[Reading]) -> Reading:
    """Returns what several cells for one field say together."""
    said = [reading for reading in readings if reading.state is not CellState.MISSING]
    distinct = {
        (reading.value, reading.reason, reading.token if reading.value is None else ""): reading
        for reading in reversed(said)
    }
    if len(distinct) > 1:
        tokens = dict.fromkeys(reading.token.strip() for reading in said)
        return Reading(" | ".join(tokens), None, CellState.CONFLICT, Reason.CONFLICTING_VALUES)
    return (said or readings)[0]
