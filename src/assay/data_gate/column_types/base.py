"""What every column type does, and the methods that a type can override."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from msgspec import Struct

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell, token_of
from assay.data_gate.spelling import plain
from assay.data_gate.values import qualifiers
from assay.data_gate.values.remarks import Remark, Remarks
from assay.data_gate.vocabulary import TEXT, CellState, Origin, Reason, Scalar, Value

_MAX_DERIVED_TEXT = 32_767
_ERROR = re.compile(r"#(?:N/A|(?:NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC|ERROR)!|NAME\?|#{2,})")


class Reading(Struct, frozen=True, gc=False):
    """A cell's text, with its value or the reason why it has none."""

    token: str
    value: Value | None
    state: CellState = CellState.RESOLVED
    reason: Reason = Reason.READ
    origin: Origin = Origin.PARSER
    suggestion: Value | None = None  # for a cell whose reading is in doubt


def unresolved(token: str, reason: Reason, suggestion: Value | None = None) -> Reading:
    return Reading(token, None, CellState.UNRESOLVED, reason, suggestion=suggestion)


class TokenValue(NamedTuple):
    """The one value in a token, and the plain text around it."""

    value: Value
    before: str = ""
    after: str = ""
    is_guess: bool = False  # the value only resembles what the token says

    @property
    def remark(self) -> Remark:
        return self.before.strip(), self.after.strip(" ,;.")


class ColumnType(ABC):
    """Reads one field, in a column that has these distinct cells. A type needs `parse` and `from_text` at least."""

    description = "text"  # tells a reviewer what to type
    kind = TEXT  # of its values in an expression
    settings: tuple[str, ...] = ()  # the keys of `Field` that it takes, among those that not every type takes
    is_amount = False  # its cells have units, and add up to totals
    is_code = False  # a number in its column is read as the sheet shows it, such as 02134
    is_word = False  # a token can name a value without holding a number
    has_currency_signs = False
    has_unit = False  # it reads the unit in a cell's number format itself

    def __init_subclass__(cls) -> None:
        """A type with its own `parse` does not inherit the methods that read a cell without calling it."""
        if "parse" in vars(cls):
            for name in {"readings", "find", "near_miss", "nearest"} - vars(cls).keys():
                setattr(cls, name, getattr(ColumnType, name))

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        """Raises ValueError or ArithmeticError if the field's min or max is not of this type."""
        self.field = field
        self.cells = cells
        self.is_all_text = set(map(type, cells)) <= {str}  # as in any CSV file
        self.bounds: list[Any] = [None if end is None else self.read_bound(str(end)) for end in (field.min, field.max)]
        self.markers = dict.fromkeys(
            map(plain, field.not_applicable), (CellState.NOT_APPLICABLE, Reason.DOES_NOT_APPLY)
        )
        self.markers |= dict.fromkeys(("", *map(plain, field.missing)), (CellState.MISSING, Reason.EMPTY))

    # Parsing

    @abstractmethod
    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        """Returns the value of a whole cell, or why it has none. `token` is its text, and `text` is `plain(token)`."""

    def read(self, cell: Cell) -> Reading:
        token = token_of(cell)
        text = plain(token)
        if text in self.markers:
            return Reading(token, None, *self.markers[text])
        if _ERROR.fullmatch(token.strip()) and token.strip() not in self.field.choices:
            return unresolved(token, Reason.ERROR_CELL)
        return self.reading_of(token, self.parse(cell, token, text))

    def reading_of(self, token: str, value: Value | Reason) -> Reading:
        if type(value) is Reason:
            return unresolved(token, value)
        if not self.is_in_range(value):  # it was read, so there is nothing for a model to do
            return Reading(token, None, CellState.CONFLICT, Reason.OUT_OF_RANGE)
        return Reading(token, value)

    def readings(self) -> list[Reading]:
        """Reads each of the cells. A type whose cells are mostly distinct overrides this with a fast path."""
        return list(map(self.read, self.cells))

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        """Returns, by index, the readings that change once the whole column is known."""
        return {}

    def note_units(self, units: Iterable[str]) -> bool:
        """Takes the units of the column's number formats. Returns whether its other cells may now read differently."""
        return False

    def read_formatted(self, cell: Cell, unit: str, shown: str) -> Reading:
        """Reads a number whose format has a unit."""
        return self.read(shown)

    def is_in_range(self, value: Value) -> bool:
        low, high = self.bounds
        return (low is None or low <= value) and (high is None or value <= high)

    # Stored values, expressions and patches

    @abstractmethod
    def from_text(self, text: str) -> Value:
        """Reverses `as_text`. Raises ValueError, ArithmeticError or KeyError for any other text."""

    def value_of(self, text: str) -> Value | None:
        """Returns the value of a stored answer, or None if the field does not allow it."""
        try:
            value = self.from_text(text)
            return value if self.is_in_range(value) else None
        except (ValueError, ArithmeticError, KeyError):
            return None

    def read_bound(self, text: str) -> Any:
        return self.from_text(text)

    @classmethod
    def from_expression(cls, result: Any) -> Value | None:
        """Returns the value of a derived field, or None if the result does not fit the type."""
        return None if isinstance(result, str) and len(result) > _MAX_DERIVED_TEXT else result

    def json_schema(self) -> dict[str, Any]:
        """Returns the schema that a patch's value must fit."""
        return {"type": "string"}

    def candidates(self, token: str) -> list[str]:
        """Returns the values that a patch must choose from. With none, `json_schema` applies."""
        return []

    def text_from_json(self, value: Scalar) -> str | None:
        """Spells a patch's value as `as_text` would. Returns None if it has the wrong JSON type."""
        return value if isinstance(value, str) else None

    # Recovering a token that `parse` could not read

    def find(self, token: str) -> TokenValue | None:
        """Returns the one value among the token's other words."""
        return None

    def spelt_out(self, token: str) -> Value | None:
        """Returns the value that the whole token says in words, if they can mean nothing else."""
        return None

    def remarks(self) -> Remarks:
        """Returns the words that can stand beside a value without changing it."""
        return Remarks(self.field.remarks)

    def looks_changed(self, found: TokenValue) -> bool:
        """Says whether the words around a value deny it, doubt it, or make another value of it."""
        return qualifiers.is_denied(found.before, found.after) or qualifiers.is_doubted(found.before, found.after)

    def near_miss(self, token: str) -> Value | None:
        """Returns the one value that the whole token misspells or abbreviates."""
        return None

    def nearest(self, token: str) -> Value | None:
        """Returns a value to suggest where `find` has none."""
        return None

    # Review

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        """Returns each way to read an ambiguous token, for a person to choose from."""
        return ()

    def as_typed(self, text: str) -> str:
        """Spells a stored value so that `read` gives it back."""
        return text


@cache
def class_of(type_: str) -> type[ColumnType]:
    column_type: type[ColumnType] = import_module(f"{__package__}.{type_}").COLUMN_TYPE
    return column_type


def column_type_of(field: Field, cells: Collection[Cell] = ()) -> ColumnType:
    if field.type in (Type.DECIMAL, Type.INTEGER) and (field.currency or field.unit):
        return class_of("money" if field.currency else "measured")(field, cells)
    return class_of(field.type)(field, cells)
