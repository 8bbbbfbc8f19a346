"""The parser: one reading of a whole token, or the reason why there is none."""

import re
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from assay.data_gate.profiles.profile import Field
from assay.data_gate.readers.grid import Cell, token_of
from assay.data_gate.spelling import PLACEHOLDERS, plain, unpunctuated
from assay.data_gate.values.dates import Dates
from assay.data_gate.values.numbers import Numbers, tidy
from assay.data_gate.vocabulary import CellState, Origin, Reason, Type, Value

_YES = "yes y true 1 是 是的 有 ✓ ✔ √ ja wahr oui vrai sí verdadero"
_NO = "no n false 0 否 不是 无 没有 ✗ ✘ nein falsch non faux falso"
BOOLEANS: dict[str, Value] = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_BIRTH = re.compile(r"birth|born|\bd\.?o\.?b\b|gebur|geboren|naiss|nacim|nasc|出生|生日|生年")
_YEARS_AHEAD = 10
_ERROR = re.compile(r"#(?:N/A|(?:NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC|ERROR)!|NAME\?|#{2,})")


class Reading(Struct, frozen=True, gc=False):
    token: str
    value: Value | None
    state: CellState = CellState.RESOLVED
    reason: Reason = Reason.READ
    origin: Origin = Origin.PARSER
    suggestion: Value | None = None  # for a cell whose reading is in doubt


def spellings_of(field: Field) -> dict[str, Value]:
    """Each way to write a choice, or a boolean. Two choices that differ in case alone must be written exactly."""
    known: dict[str, Value] = dict(BOOLEANS) if field.type is Type.BOOLEAN else {}
    twins = {plain(one) for one in map(str, field.choices) if known.setdefault(plain(one), one) != one}
    aliases = {plain(alias): target for alias, target in field.aliases.items() if not isinstance(target, tuple)}
    return {spelling: value for spelling, value in known.items() if spelling not in twins} | aliases


def _years_ahead(field: Field) -> int | None:
    """How far ahead a two-digit year is believed. None where the profile's own limit decides."""
    if field.max is not None:
        return None
    return 0 if _BIRTH.search(plain(" ".join(field.spellings)).replace("_", " ")) else _YEARS_AHEAD


class CellParser:
    """For one field, in a column that has these distinct cells."""

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        self.field = field
        self._cells = cells
        self._bounds = field.bounds
        self._markers = dict.fromkeys(
            map(plain, field.not_applicable), (CellState.NOT_APPLICABLE, Reason.DOES_NOT_APPLY)
        )
        self._markers |= dict.fromkeys(("", *map(plain, field.missing)), (CellState.MISSING, Reason.EMPTY))
        is_number = field.type in (Type.INTEGER, Type.DECIMAL)
        texts = [one for one in cells if isinstance(one, str) and one not in self._markers] if is_number else []
        self.numbers = Numbers(texts, field.decimal_mark, field.type is Type.INTEGER)
        dates = {plain(token_of(cell)) for cell in cells} if field.type is Type.DATE else ()
        self.dates = Dates(dates, field.date_order, _years_ahead(field))
        self.spellings = spellings_of(field)
        self._choices = set(field.choices)

    def readings(self) -> list[Reading]:
        """A large sheet is mostly ids, names and amounts that need no thought, so those are taken first."""
        field = self.field
        read = self.read
        if field.type is Type.TEXT and len(self._markers) == 1:
            fits = re.compile(field.pattern).fullmatch if field.pattern else len
            return [
                Reading(one, one)
                if type(one) is str and one[:1].isalnum() and one == one.strip() and fits(one)
                else read(one)
                for one in self._cells
            ]
        if field.type not in (Type.INTEGER, Type.DECIMAL):
            return list(map(read, self._cells))
        tokens = [one if type(one) is str else token_of(one) for one in self._cells]
        is_free = self._bounds == (None, None)
        return [
            Reading(token, value)
            if value is not None and token not in self._markers and (is_free or self.is_in_range(value))
            else read(cell)
            for cell, token, value in zip(self._cells, tokens, self.numbers.evident(tokens), strict=True)
        ]

    def choice_spelt(self, token: str) -> Value | None:
        """The one choice from which the token differs only in case, spacing, width or punctuation."""
        bare = unpunctuated(token)
        fits = self._unpunctuated.get(bare, ()) if bare not in PLACEHOLDERS else ()
        return next(iter(fits)) if len(fits) == 1 else None

    @cached_property
    def _unpunctuated(self) -> dict[str, set[Value]]:
        found: dict[str, set[Value]] = {}
        for spelling, value in (*((str(choice), choice) for choice in self.field.choices), *self.spellings.items()):
            found.setdefault(unpunctuated(spelling), set()).add(value)
        return found

    def is_in_range(self, value: Value) -> bool:
        low, high = self._bounds
        return (low is None or low <= value) and (high is None or value <= high)

    def read(self, cell: Cell) -> Reading:
        token = token_of(cell)
        text = plain(token)
        if text in self._markers:
            return Reading(token, None, *self._markers[text])
        if _ERROR.fullmatch(token.strip()) and token.strip() not in self._choices:
            return Reading(token, None, CellState.UNRESOLVED, Reason.ERROR_CELL)
        value = _READERS[self.field.type](self, cell, token, text)
        if type(value) is Reason:
            return Reading(token, None, CellState.UNRESOLVED, value)
        if not self.is_in_range(value):  # it was read, so there is nothing for a model to do
            return Reading(token, None, CellState.CONFLICT, Reason.OUT_OF_RANGE)
        return Reading(token, value)

    def _text(self, cell: Cell, token: str, text: str) -> Value:
        return token.strip() if self.field.fits_pattern(token.strip()) else Reason.PATTERN_MISMATCH

    def _number(self, cell: Cell, token: str, text: str) -> Value:
        if type(cell) in (float, int):
            return self.numbers.typed(tidy(Decimal(token)))
        return self.numbers.read(text) if isinstance(cell, str) else Reason.NOT_A_NUMBER

    def _date(self, cell: Cell, token: str, text: str) -> Value:
        return self.dates.read(text)

    def _boolean(self, cell: Cell, token: str, text: str) -> Value:
        return self.spellings.get(text, Reason.NOT_A_BOOLEAN)

    def _choice(self, cell: Cell, token: str, text: str) -> Value:
        return token.strip() if token.strip() in self._choices else self.spellings.get(text, Reason.UNKNOWN_CHOICE)


_READERS: dict[Type, Callable[[CellParser, Cell, str, str], Value]] = {
    Type.TEXT: CellParser._text,
    Type.INTEGER: CellParser._number,
    Type.DECIMAL: CellParser._number,
    Type.DATE: CellParser._date,
    Type.BOOLEAN: CellParser._boolean,
    Type.CHOICE: CellParser._choice,
}
