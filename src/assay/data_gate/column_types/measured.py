"""Numbers with a unit beside them. A `decimal` or an `integer` with a `unit` is read here."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple, cast

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import Reading, TokenValue, unresolved
from assay.data_gate.column_types.decimal import DecimalType
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell, token_of
from assay.data_gate.spelling import plain
from assay.data_gate.values import numbers, units
from assay.data_gate.values.numbers import MAX_DIGITS, Numbers, tidy
from assay.data_gate.values.remarks import Remarks
from assay.data_gate.vocabulary import Reason, Value

_NUMBER_AND_UNIT = re.compile(r"([-+]?[\d.,' ]*\d(?:[eE][-+]\d\d?)?) ?((?:[^\W\d]|[%°]).*?)?\.?")
_BARE = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_AROUND_DIGITS = re.compile(r"(\D*)([0-9](?:[0-9.,]*[0-9])?)(\D*)")
_PROBE = "1.5"
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")


class Amount(NamedTuple):
    number: str
    unit: str = ""


class MeasuredType(DecimalType):
    has_unit = True

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        self.is_whole = field.type is Type.INTEGER
        super().__init__(field)
        self.cells = cells
        self.is_all_text = set(map(type, cells)) <= {str}
        texts = (cell for cell in cells if isinstance(cell, str) and cell not in self.markers)
        self._unit_between: dict[tuple[str, str], str | None] = {}
        self._amounts = {text: Amount(text) if _BARE.fullmatch(text) else self._split_once(text) for text in texts}
        amounts = list(filter(None, self._amounts.values()))
        self._units = {amount.unit for amount in amounts} - {""}
        # 1.5 kg is a whole number of grams.
        is_whole = self.is_whole and self._units <= {field.unit}
        self._numbers = Numbers([amount.number for amount in amounts], field.decimal_mark, is_whole)
        if field.unit or field.currency:
            self.description = f"a {'whole ' if self.is_whole else ''}number, in {field.unit or field.currency}"

    def _split_once(self, token: str) -> Amount | None:
        """A column writes the same around most of its numbers, so that is worked out for one of them only."""
        if not (match := _AROUND_DIGITS.fullmatch(token)):
            return self.split(token)
        before, digits, after = match.groups()
        if (before, after) not in self._unit_between:
            probe = self.split(f"{before}{_PROBE}{after}")
            self._unit_between[before, after] = probe.unit if probe and probe.number == _PROBE else None
        unit = self._unit_between[before, after]
        return self.split(token) if unit is None else Amount(digits, unit)

    def split(self, token: str) -> Amount | None:
        """Keeps the unit's letter case, which tells mW from MW."""
        number, power = re.subn("[²³](?=/|$)", lambda sign: "^2" if sign[0] == "²" else "^3", token.strip())
        if not power and any(unicodedata.category(sign) == "No" for sign in number):
            return None
        match = _NUMBER_AND_UNIT.fullmatch(" ".join(unicodedata.normalize("NFKC", number).translate(_SIGNS).split()))
        return Amount(match[1].lower(), match[2] or "") if match else None

    def convert(self, number: Decimal, unit: str) -> Decimal | Reason:
        if not unit:
            return number
        if (conversion := units.conversion(unit, self.field.unit)) is None:
            return Reason.OTHER_UNIT if units.is_a_unit(unit) else Reason.NOT_A_NUMBER
        if conversion is units.SAME:
            return number
        if conversion.power_of_ten is not None:
            with localcontext(prec=MAX_DIGITS):
                return tidy(number.scaleb(conversion.power_of_ten))
        exact = Fraction(number) * conversion.factor + conversion.offset
        with localcontext(prec=MAX_DIGITS):
            result = Decimal(exact.numerator) / exact.denominator
        return tidy(result) if Fraction(result) == exact else Reason.INEXACT_UNIT

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        if type(cell) in (float, int):
            return self._in_own_unit(tidy(Decimal(token)), "")
        if not isinstance(cell, str) or not (amount := self._amounts.get(cell) or self.split(cell)):
            return Reason.NOT_A_NUMBER
        number = self._numbers.read(amount.number)
        return number if isinstance(number, Reason) else self._in_own_unit(Decimal(number), amount.unit)

    def readings(self) -> list[Reading]:
        """An amount whose number means the same in any column skips `read`."""
        if not self.is_all_text or len(self.markers) > 1:
            return list(map(self.read, self.cells)) if self.field.type is Type.PERCENT else DecimalType.readings(self)
        tokens = cast(Collection[str], self.cells)
        amounts = [self._amounts.get(token) or Amount("") for token in tokens]
        evident = self._numbers.evident(amount.number for amount in amounts)
        return [
            self.read(token) if number is None else self.reading_of(token, self._in_own_unit(Decimal(number), unit))
            for token, (_, unit), number in zip(tokens, amounts, evident, strict=True)
        ]

    def _in_own_unit(self, number: Decimal, unit: str) -> Value | Reason:
        value = self.convert(number, unit)
        if isinstance(value, Reason):
            return value
        if not value.is_finite() or value.adjusted() >= MAX_DIGITS:
            return Reason.NOT_A_NUMBER
        if self.is_whole:
            return int(value) if value == int(value) else Reason.NOT_A_WHOLE_NUMBER
        return value

    def read_formatted(self, cell: Cell, unit: str, shown: str) -> Reading:
        if unit == "%" and self.field.unit != "%":
            return unresolved(shown, Reason.OTHER_UNIT)
        amount = self.split(f"1 {unit}")
        number = tidy(Decimal(token_of(cell)).scaleb(2 if unit == "%" else 0))
        value = self._in_own_unit(number, amount.unit) if amount else Reason.OTHER_UNIT
        return self.reading_of(token_of(cell) if value == number and unit != "%" else shown, value)

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        changed = super().second_look(readings)
        doubtful = self._numbers.doubtful()
        for at, cell in enumerate(self.cells if doubtful else ()):
            amount = self._amounts.get(cell) if isinstance(cell, str) else None
            if amount and amount.number in doubtful and readings[at].value is not None:
                changed[at] = unresolved(readings[at].token, Reason.AMBIGUOUS_NUMBER)
        return changed

    def from_text(self, text: str) -> Value:
        return int(text) if self.is_whole else Decimal(text)

    def find(self, token: str) -> TokenValue | None:
        """Finds a number with the unit that stands right after it. A bare number only counts if it is alone."""
        found = DecimalType.find(self, token)
        if found is None or not isinstance(found.value, int | Decimal):
            return None
        word = re.match(r" ?([^\s,;()]*)", found.after)[1]  # type: ignore[index]
        as_written = re.search(rf"(?<![^\W\d]){re.escape(word)}(?![^\W\d])", token, re.IGNORECASE)
        unit = (as_written[0] if as_written else word).rstrip(".") if word.isprintable() else ""
        value = self._in_own_unit(Decimal(found.value), unit)
        if isinstance(value, Reason):
            return None
        return TokenValue(value, found.before, found.after.lstrip().removeprefix(word) if unit else found.after)

    def remarks(self) -> Remarks:
        return Remarks(self.field.remarks)

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        if reason is not Reason.AMBIGUOUS_NUMBER or not (amount := self.split(token)):
            return ()
        rivals = sorted(numbers.readings(plain(amount.number)).values())
        values = (self._in_own_unit(number, amount.unit) for number in rivals)
        return [value for value in values if not isinstance(value, Reason)]


COLUMN_TYPE = MeasuredType
