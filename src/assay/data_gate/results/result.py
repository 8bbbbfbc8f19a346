"""Turns a view into rows. A clean parse and a recovered one both go through here."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from assay.core.digest import digest_of
from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.answers.view import View
from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.observations import ancestor
from assay.data_gate.vocabulary import VERSIONS, CellState, Origin, SheetStatus, Value, as_text


class FieldView(Struct, frozen=True, gc=False):
    value: Value | None
    state: CellState
    origin: Origin
    token: str
    cell: str | None


class ResultRow(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A row of the result, or one of its parts."""

    sheet: str = ""  # if there are several
    tab: str | None = None  # of a workbook
    row: int
    id: str = ""  # if the profile has levels
    owner: str = ""
    status: SheetStatus | None = None  # of a whole row
    fields: dict[str, FieldView]
    parts: "list[ResultRow]" = []


class Solved(NamedTuple):
    """Cells that the parser could not read, and that now have the same answer."""

    field: str
    reading: Reading
    cells: list[str]


class SheetResult:
    def __init__(self, sheet: str, view: View, flags: list[ReviewFlag]) -> None:
        self.sheet = sheet
        self.view = view
        self.flags = flags
        self.observations = view.observations
        self.plan = view.plan
        self._last = view.observations.last_level
        self.shown = [name for name, field in self.plan.fields.items() if field.output]

    @cached_property
    def digest(self) -> str:
        view = self.view
        changes = {
            name: [(at, as_text(readings[at].value), readings[at].origin) for at in sorted(readings)]
            for name, readings in view.changes.items()
        }
        leaves = None if isinstance(view.leaves, range) else view.leaves
        return digest_of(
            (
                VERSIONS["view"],
                self.observations.digest,
                self.plan.digest,
                changes,
                leaves,
                view.parents[1:2],
                len(self.flags),
            )
        )

    @cached_property
    def solved(self) -> list[Solved]:
        cells: dict[tuple[str, Reading], list[str]] = defaultdict(list)
        for name, unit in self._recovered:
            cells[name, self.view.changes[name][unit]].append(self.observations.cell(name, unit) or "")
        return [Solved(name, reading, addresses) for (name, reading), addresses in cells.items()]

    @property
    def totals(self) -> list[int]:
        """Lists the row numbers of the totals that agree with the rows above them, and are left out."""
        shown = set(self.view.leaves) if self.observations.left_out else set()
        return [line for line in self.observations.left_out if self.observations.unit_at(self._last, line) not in shown]

    @property
    def is_recovered(self) -> bool:
        return bool(self._recovered or self.view.merged)

    @cached_property
    def row_statuses(self) -> list[SheetStatus]:
        level_of = self.plan.level_of
        parents = self.view.parents
        recovered = {ancestor(parents, level_of[name], unit, 0) for name, unit in self._recovered} | self.view.merged
        waiting = {self._row_at(line) for line in {flag.row for flag in self.flags} if line}
        statuses = [SheetStatus.BASELINE] * len(self.observations.lines[0])
        for unit in recovered | waiting:
            statuses[unit] = SheetStatus.of(unit in recovered, unit in waiting)
        return statuses

    def rows(self, sheet: str = "") -> list[ResultRow]:
        observations = self.observations
        parts: dict[int, list[ResultRow]] = {}  # by the unit that holds them
        for level in range(self._last, 0, -1):
            below = parts
            parts = defaultdict(list)
            units = self.view.units(level)
            for unit, fields in zip(units, self._fields(level, units), strict=True):
                parent = self.view.parents[level][unit]
                line = observations.lines[level][unit]
                part_id = observations.owner(level, unit)
                owner = observations.owner(level - 1, parent)
                parts[parent].append(
                    ResultRow(row=line, id=part_id, owner=owner, fields=fields, parts=below.get(unit, []))
                )
        units = self.view.units(0)
        statuses = self.row_statuses
        return [
            ResultRow(
                sheet=sheet,
                tab=observations.tab,
                row=observations.lines[0][unit],
                id=observations.owner(0, unit) if self._last else "",
                status=statuses[unit],
                fields=fields,
                parts=parts.get(unit, []),
            )
            for unit, fields in zip(units, self._fields(0, units), strict=True)
        ]

    def _fields(self, level: int, units: Sequence[int]) -> list[dict[str, FieldView]]:
        rows: list[dict[str, FieldView]] = [{} for _ in units]
        lines = [self.observations.lines[level][unit] for unit in units]
        for name in (name for name in self.shown if self.plan.level_of[name] == level):
            column = self.view.column(name).at(units)
            readings = map(column.readings.__getitem__, column.codes)
            for fields, cell, reading in zip(rows, self.observations.cells(name, lines), readings, strict=True):
                fields[name] = FieldView(reading.value, reading.state, reading.origin, reading.token, cell)
        return rows

    @cached_property
    def _recovered(self) -> list[tuple[str, int]]:
        shown = [self.view.units(level) for level in range(len(self.plan.levels))]
        shown_units = [units if isinstance(units, range) else set(units) for units in shown]
        return [
            (name, unit)
            for name, readings in self.view.changes.items()
            for unit in sorted(readings)
            if readings[unit].origin is not Origin.PARSER and unit in shown_units[self.plan.level_of[name]]
        ]

    def _row_at(self, line: int) -> int:
        leaf = self.observations.unit_holding(self._last, line)
        return ancestor(self.view.parents, self._last, leaf, 0)
