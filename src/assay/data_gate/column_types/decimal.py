"""The `decimal` type: an exact number. The other numeric types extend it."""

import re
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any, cast

from msgspec import structs

from assay.data_gate.column_types.base import ColumnType, Reading, TokenValue, unresolved
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell, has_lost_digits, token_of
from assay.data_gate.spelling import plain
from assay.data_gate.values import numbers, qualifiers
from assay.data_gate.values.number_words import has_one_meaning, number_in_words
from assay.data_gate.values.numbers import MAX_DIGITS, Numbers, tidy
from assay.data_gate.values.numerals import spelt_numbers
from assay.data_gate.values.remarks import Remarks, units_in
from assay.data_gate.vocabulary import NUMBER, Reason, Scalar, Value, as_text

_NUMBER = re.compile(r"(?:(?<![\w.,)])-)?(?:(?<![\w.])\.)?\d+(?:[.,']\d+| \d{3}(?!\d))*", re.ASCII)
_NO_NUMBER = re.compile(r"(?<![a-z])[ck]?m[23²³](?!\d)|一[共起定般]|[统唯]一")
_MINUS_LAST = re.compile(r"\d[\d.,' ]*[.,]\d\d?-")  # as ledgers print it. Without decimals, 12- may be a range
_MISREAD = (Reason.READ, Reason.OUT_OF_RANGE, Reason.NOT_A_WHOLE_NUMBER)


class DecimalType(ColumnType):
    description = "a number"
    kind = NUMBER
    settings: tuple[str, ...] = ("min", "max", "unit", "currency")
    is_amount = True
    is_whole = False

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        texts = [cell for cell in cells if isinstance(cell, str) and cell not in self.markers]
        self._numbers = Numbers(texts, field.decimal_mark, self.is_whole)
        self.has_currency_signs = self._numbers.has_signs

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        if type(cell) in (float, int):
            return self._numbers.typed(tidy(Decimal(token)))
        return self._numbers.read(text) if isinstance(cell, str) else Reason.NOT_A_NUMBER

    def readings(self) -> list[Reading]:
        """A large sheet is mostly amounts that mean the same in any column, so those skip `read`."""
        tokens = cast(Collection[str], self.cells) if self.is_all_text else list(map(token_of, self.cells))
        is_unbounded = self.bounds == [None, None]
        return [
            Reading(token, value)
            if value is not None and token not in self.markers and (is_unbounded or self.is_in_range(value))
            else self.read(cell)
            for cell, token, value in zip(self.cells, tokens, self._numbers.evident(tokens), strict=True)
        ]

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        changed = {
            at: unresolved(readings[at].token, Reason.LOST_DIGITS)
            for at, cell in enumerate(() if self.is_all_text else self.cells)
            if type(cell) is not str and len(readings[at].token) > 15 and has_lost_digits(cell)
        }
        for at, reading in enumerate(readings):
            if reading.reason is Reason.NOT_A_NUMBER and _MINUS_LAST.fullmatch(text := plain(reading.token)):
                changed[at] = structs.replace(self.read(f"-{text[:-1]}"), token=reading.token)
        if doubtful := self._numbers.doubtful():
            for at, cell in enumerate(self.cells):
                if isinstance(cell, str) and plain(cell) in doubtful and readings[at].reason in _MISREAD:
                    changed[at] = unresolved(cell, Reason.AMBIGUOUS_NUMBER)
        return changed

    def from_text(self, text: str) -> Value:
        return Decimal(text)

    def read_bound(self, text: str) -> Decimal:
        return Decimal(text)

    @classmethod
    def from_expression(cls, result: Any) -> Value | None:
        number = Decimal(result)
        if abs(number.adjusted()) >= MAX_DIGITS:
            return None
        if cls.is_whole:
            return int(number) if number == int(number) else None
        return tidy(number)

    def json_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "integer" if self.is_whole else "number"}
        for name, bound in zip(("minimum", "maximum"), self.bounds, strict=True):
            if bound is not None:
                schema[name] = int(bound) if bound == int(bound) else float(bound)
        return schema

    def text_from_json(self, value: Scalar) -> str | None:
        if isinstance(value, str | bool) or not abs(value) < 10**MAX_DIGITS:  # NaN is not below it either
            return None
        return as_text(tidy(Decimal(repr(value))))

    def find(self, token: str) -> TokenValue | None:
        text = plain(token)
        column = self._numbers
        masked = _NO_NUMBER.sub(lambda word: "#" * len(word[0]), text)
        digits = list(_NUMBER.finditer(masked))
        mentions = [(column.choose(match[0], numbers.readings(match[0])), match) for match in digits]
        for number, match in spelt_numbers(masked):
            mentions.append((Reason.NOT_A_NUMBER if number is None else column.typed(number), match))
        if not digits and (foreign := self._in_other_words(text)):
            return foreign
        if not mentions or any(column.is_in_doubt(match[0]) for match in digits):
            return None
        if isinstance(value := mentions[0][0], Reason):
            return None
        first, *others = sorted((match for _, match in mentions), key=re.Match.start)
        before = text[: first.start()]
        after = text[first.end() :]
        if not others:
            return TokenValue(value, before, after)
        gloss = f"({others[0][0]})"  # "2 (two)" says one number twice
        is_repeated = len(others) == len(digits) == 1 and mentions[1][0] == value and after.lstrip().startswith(gloss)
        return TokenValue(value, before, after.lstrip().removeprefix(gloss)) if is_repeated else None

    def spelt_out(self, token: str) -> Value | None:
        if any(map(str.isdigit, token)) or (found := self.find(token)) is None or any(found.remark):
            return None
        return found.value if has_one_meaning(plain(token)) else None

    def _in_other_words(self, text: str) -> TokenValue | None:
        """Many of these are ordinary words too, so only the field's own unit may follow."""
        for words in (text, text.rpartition(" ")[0]):
            after = text.removeprefix(words)
            if (number := number_in_words(words)) is not None and self.remarks().are_harmless("", after):
                value = self._numbers.typed(Decimal(number))
                return None if isinstance(value, Reason) else TokenValue(value, "", after)
        return None

    def remarks(self) -> Remarks:
        return Remarks(self.field.remarks, after=[units_in(self.field.spellings)])

    def looks_changed(self, found: TokenValue) -> bool:
        return qualifiers.is_denied(found.before, found.after) or qualifiers.is_another_amount(
            found.before, found.after
        )

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        rivals = sorted(numbers.readings(plain(token)).values()) if reason is Reason.AMBIGUOUS_NUMBER else []
        return [value for value in map(self._numbers.typed, rivals) if not isinstance(value, Reason)]

    def as_typed(self, text: str) -> str:
        if self.field.decimal_mark:  # with decimal commas, 1.234 is over a thousand
            return text.replace(".", self.field.decimal_mark)
        return f"{text}0" if text[-4:-3] == "." else text  # or the three digits could be a group


COLUMN_TYPE = DecimalType
