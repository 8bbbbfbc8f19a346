"""The `percent` type: a share, so that 15% is 0.15."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal

from assay.data_gate.column_types.base import Reading, TokenValue, unresolved
from assay.data_gate.column_types.decimal import DecimalType
from assay.data_gate.column_types.field import Field
from assay.data_gate.column_types.measured import Amount, MeasuredType
from assay.data_gate.readers.grid import Cell, token_of
from assay.data_gate.spelling import plain
from assay.data_gate.values import numbers
from assay.data_gate.values.numbers import tidy
from assay.data_gate.vocabulary import Reason, Value, as_text

_SIGN = r"[%\u066a]|(?:per ?cent[oe]?|pct|pro[cz]ent|pour ?cent|por c(?:ie|e)nto)\b|百分之"
_SIGNED = re.compile(rf" ?(?:{_SIGN}) ?")
POINTS = "%"  # as the field's unit: a bare 15 is 15%
SHARES = "1"  # a bare 0.15 is 15%


class PercentType(MeasuredType):
    settings = ("min", "max", "unit")

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        self.description = "a percentage, such as 15%"
        self._bare = field.unit or ("" if self._units else self._meaning_of_bare_numbers())

    def _meaning_of_bare_numbers(self) -> str:
        """15 under a heading with % is 15%. Under another heading, 0.15 is that."""
        read = (self._numbers.read(amount.number) for amount in self._amounts.values() if amount)
        sizes = [abs(Decimal(number)) for number in read if not isinstance(number, Reason)]
        sizes += (abs(Decimal(token_of(cell))) for cell in self.cells if type(cell) in (int, float))
        above = sum(size > 1 for size in sizes)
        below = sum(0 < size < 1 for size in sizes)
        if _SIGNED.search(plain(" ".join(self.field.spellings))):
            return POINTS if above > below else ""
        return SHARES if below and not above else ""

    def split(self, token: str) -> Amount | None:
        number, signs = _SIGNED.subn(" ", plain(token))
        number = re.sub(r"(?<=[-+(]) | (?=\))", "", number.strip())
        is_a_number = signs < 2 and numbers.readings(number) and not numbers.currency_in(number)
        return Amount(number, POINTS if signs else "") if is_a_number else None

    def note_units(self, units: Iterable[str]) -> bool:
        self._bare = self.field.unit
        return True

    def convert(self, number: Decimal, unit: str) -> Decimal | Reason:
        unit = unit or self._bare
        if not unit and number:
            return Reason.NO_PERCENT_SIGN
        return tidy(number.scaleb(-2)) if unit == POINTS else number

    def read_formatted(self, cell: Cell, unit: str, shown: str) -> Reading:
        number = tidy(Decimal(token_of(cell)))
        if unit == POINTS:
            return self.reading_of(shown, number)
        if plain(unit) == POINTS:  # the sign is quoted in the format, which then does not multiply
            return self.reading_of(shown, self.convert(number, POINTS))
        return unresolved(shown, Reason.OTHER_UNIT)

    def read_bound(self, text: str) -> Decimal:
        return Decimal(text[:-1]).scaleb(-2) if text.endswith("%") else Decimal(text)

    def json_schema(self) -> dict[str, object]:
        return super().json_schema() | {"description": "a share: 15% is 0.15"}

    def find(self, token: str) -> TokenValue | None:
        found = DecimalType.find(self, token)
        if found is None or not isinstance(found.value, Decimal) or not (sign := _SIGNED.match(found.after)):
            return None
        if found.before.strip() == "(":  # an accountant's (5%) is negative
            return None
        return TokenValue(tidy(found.value.scaleb(-2)), found.before, f" {found.after[sign.end() :]}".rstrip())

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        if reason is not Reason.NO_PERCENT_SIGN or not (amount := self.split(token)):
            return super().rival_values(token, reason)
        return [tidy(number.scaleb(power)) for number in numbers.readings(amount.number).values() for power in (-2, 0)]

    def as_typed(self, text: str) -> str:
        return text and f"{super().as_typed(as_text(tidy(Decimal(text).scaleb(2))))}%"


COLUMN_TYPE = PercentType
