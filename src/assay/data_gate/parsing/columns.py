"""A column holds a field for every unit. Work is done once for each distinct reading, and the units point at those."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress, count
from typing import Any, TypeVar

from msgspec import Struct

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import Reading, class_of
from assay.data_gate.parsing.cells import factorize
from assay.data_gate.profiles.expressions import Expression
from assay.data_gate.vocabulary import CellState, Origin, Reason

UNREAD = (CellState.UNRESOLVED, CellState.CONFLICT)

T = TypeVar("T")


class Column(Struct, frozen=True, dict=True):
    readings: list[Reading]
    codes: list[int]  # for each unit, its place in `readings`

    def __getitem__(self, unit: int) -> Reading:
        return self.readings[self.codes[unit]]

    def each(self, render: Callable[[Reading], T]) -> list[T]:
        return list(map(list(map(render, self.readings)).__getitem__, self.codes))

    def where(self, test: Callable[[Reading], object]) -> Iterator[int]:
        wanted = set(compress(count(), map(test, self.readings)))
        return compress(count(), map(wanted.__contains__, self.codes)) if wanted else iter(())

    def where_valueless(self, test: Callable[[Reading], object]) -> list[int]:
        """Works like `where`, but looks only at the few units that have no value."""
        return [unit for unit in self._valueless if test(self[unit])]

    @cached_property
    def valueless_readings(self) -> list[int]:
        """Their places in `readings`."""
        return [at for at, reading in enumerate(self.readings) if reading.value is None]

    @cached_property
    def _valueless(self) -> list[int]:
        wanted = set(self.valueless_readings)
        return list(compress(count(), map(wanted.__contains__, self.codes))) if wanted else []

    def at(self, units: Iterable[int]) -> "Column":
        return Column(self.readings, list(map(self.codes.__getitem__, units)))

    def with_(self, changes: Mapping[int, Reading]) -> "Column":
        if not changes:
            return self
        added = dict(zip(dict.fromkeys(changes.values()), count(len(self.readings))))
        codes = self.codes.copy()
        for unit, reading in changes.items():
            codes[unit] = added[reading]
        return Column([*self.readings, *added], codes)


def evaluate(rule: Expression, inputs: Sequence[Column], type_: Type = Type.BOOLEAN) -> Column:
    """Runs an expression once for each distinct combination of its inputs."""
    distinct, codes = factorize(list(zip(*(column.codes for column in inputs), strict=True)))
    values = [
        [_UNREAD if reading.state in UNREAD else reading.value for reading in column.readings] for column in inputs
    ]
    by_input = zip(*distinct, strict=True)
    arguments = zip(
        *(map(column_values.__getitem__, part) for column_values, part in zip(values, by_input, strict=False)),
        strict=True,
    )
    results, places = factorize([_result(rule, given) for given in arguments])
    return Column([_reading(result, type_) for result in results], list(map(places.__getitem__, codes)))


_UNREAD = object()
_FAILED = object()


def _result(rule: Expression, values: tuple[Any, ...]) -> Any:
    if any(value is _UNREAD for value in values):
        return _UNREAD
    try:
        return rule.run(values)
    except TypeError:
        return None  # an input is empty
    except (ValueError, ArithmeticError):
        return _FAILED


def _reading(result: Any, type_: Type) -> Reading:
    if result is _UNREAD:
        return Reading("", None, CellState.UNRESOLVED, Reason.INPUT_UNREAD, Origin.PROFILE_DERIVED)
    if result is None:
        return Reading("", None, CellState.MISSING, Reason.EMPTY, Origin.PROFILE_DERIVED)
    if result is _FAILED or (value := class_of(type_).from_expression(result)) is None:
        return Reading("", None, CellState.UNRESOLVED, Reason.DERIVE_FAILED, Origin.PROFILE_DERIVED)
    return Reading("", value, origin=Origin.PROFILE_DERIVED)
