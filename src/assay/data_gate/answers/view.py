"""A view lays accepted values over the observations. With none, it is the parse itself."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import structs

from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.columns import Column, evaluate
from assay.data_gate.parsing.observations import Observations, agreed, ancestor, ancestors
from assay.data_gate.profiles.plan import BEFORE, RowCheck
from assay.data_gate.spelling import plain
from assay.data_gate.vocabulary import CellState, Origin, Reason, as_text

Changes = Mapping[str, Mapping[int, Reading]]  # by field and unit


class View:
    """A view is never changed: each change gives a new one."""

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        self.plan = observations.plan
        self.changes: Changes = {}
        self.parents = observations.parents
        self.leaves: Sequence[int] = range(len(observations.lines[-1]))  # the units of the last level that are shown
        self.merged: frozenset[int] = frozenset()  # the rows that took others in
        self._columns = dict(observations.columns)

    def column(self, name: str, level: int | None = None) -> Column:
        """With a lower `level`, each of that level's units gets the field of the unit that holds it."""
        if name not in self._columns:
            rule = self.plan.derived[name]
            field_level = self.plan.level_of[name]
            inputs = [self.column(needed, field_level) for needed in rule.names]
            self._columns[name] = evaluate(rule, inputs, self.plan.fields[name].type)
        column = self._columns[name]
        for step in range(self.plan.level_of[name], level or 0):
            column = column.at(self.parents[step + 1])
        return column

    def units(self, level: int) -> Sequence[int]:
        """Returns the units that are shown."""
        if isinstance(self.leaves, range):
            return range(len(self.observations.lines[level]))
        return sorted(set(ancestors(self.parents, self.leaves)[level]))

    def open_units(self, level: int) -> Collection[int]:
        """Returns the units that are shown, and are not history."""
        change = self.plan.written.change
        if not change or self.plan.level_of[change] > level:
            units = self.units(level)
            return units if isinstance(units, range) else set(units)
        return set(self.units(level)).difference(
            self.column(change, level).where(lambda reading: reading.value == BEFORE)
        )

    def failures(self, check: RowCheck) -> Iterator[dict[str, int]]:
        """Yields, for each unit that fails the check, the units of the fields that the check reads there."""
        verdicts = evaluate(check.rule, [self.column(name, check.level) for name in check.rule.names])
        shown = self.open_units(check.level)
        level_of = self.plan.level_of
        for unit in verdicts.where(lambda verdict: verdict.value is False or verdict.reason is Reason.DERIVE_FAILED):
            if unit in shown:
                yield {name: ancestor(self.parents, check.level, unit, level_of[name]) for name in check.sources}

    def keys(self) -> list[tuple[object, ...]]:
        """Returns each row's key, in a form to compare."""
        return list(zip(*(self.column(name).each(_as_key) for name in self.plan.key), strict=True))

    def key_of(self, row: int) -> str:
        return ", ".join(as_text(self.column(name)[row].value) for name in self.plan.key)

    def same_keys(self) -> list[list[int]]:
        if not self.plan.key:
            return []
        keys = self.keys()
        if len(set(keys)) == len(keys):
            return []
        rows = defaultdict(list)
        for unit in sorted(self.open_units(0)):
            rows[keys[unit]].append(unit)
        return [units for key, units in rows.items() if len(units) > 1 and None not in key]

    def with_(self, changes: Changes) -> "View":
        changes = {name: readings for name, readings in changes.items() if readings}
        if not changes:
            return self
        view = copy.copy(self)
        view.changes = {**self.changes, **{name: {**self.changes.get(name, {}), **changes[name]} for name in changes}}
        view._columns = {name: self._columns[name].with_(changes.get(name, {})) for name in self.observations.columns}
        return view

    def without(self, level: int, units: Collection[int]) -> "View":
        if not units:
            return self
        view = copy.copy(self)
        last = self.observations.last_level
        view.leaves = [leaf for leaf in self.leaves if ancestor(self.parents, last, leaf, level) not in units]
        return view

    def merging(self, groups: Sequence[Sequence[int]]) -> "View":
        """The first row of each group takes the others' segments, and what they say in the row's own fields."""
        into = {unit: group[0] for group in groups for unit in group[1:]}
        if not into:
            return self
        row_fields = [name for name in self.observations.columns if self.plan.level_of[name] == 0]
        view = copy.copy(
            self.with_({name: {rows[0]: self._joined(name, rows) for rows in groups} for name in row_fields})
        )
        view.merged = frozenset(into.values())
        if len(self.parents) == 1:
            return view.without(0, into)
        view.parents = [[], [into.get(unit, unit) for unit in self.parents[1]], *self.parents[2:]]
        view.leaves = sorted(
            self.leaves, key=lambda leaf: ancestor(view.parents, self.observations.last_level, leaf, 0)
        )
        view._columns = {name: view._columns[name] for name in self.observations.columns}
        return view

    def _joined(self, name: str, rows: Sequence[int]) -> Reading:
        column = self.column(name)
        joined = column[rows[0]] if name in self.plan.key else agreed([column[unit] for unit in rows])
        is_taken_over = joined != column[rows[0]] and joined.state is CellState.RESOLVED
        return structs.replace(joined, origin=Origin.HUMAN) if is_taken_over else joined


def _as_key(reading: Reading) -> object:
    return plain(reading.value) if isinstance(reading.value, str) else reading.value
