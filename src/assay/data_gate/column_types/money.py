"""A `decimal` with a `currency`. Another currency is never converted."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal

from assay.data_gate.column_types.base import TokenValue
from assay.data_gate.column_types.decimal import DecimalType
from assay.data_gate.column_types.field import Field
from assay.data_gate.column_types.measured import Amount, MeasuredType
from assay.data_gate.readers.grid import Cell
from assay.data_gate.spelling import plain
from assay.data_gate.values import currencies
from assay.data_gate.vocabulary import Reason

_MARK = r"[^\d\s()+,.'-][^\d()+,-]*?"
_AMOUNT = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<before>{_MARK})? ?(?P<inner>[-+(]?) ?(?P<digits>(?:\d[\d.,' ]*)?\d)"
    rf"(?:(?P<point>[.,:])--?)?(?P<early>[-)]?) ?(?P<after>{_MARK})? ?(?P<late>[-)]?)"
)
_NO_LEADING_ZERO = re.compile(r"(?<![\w.,'])(?=[.,]\d)")  # $.50 is fifty cents, but Fr.50 is fifty francs
_CODE_AND_POINT = re.compile(r"(?<![^\W\d])[a-z]{3}\.\d")
_MINOR = re.compile(r"\b(?:c|cts?|c[eé]nt\w*|pence|penny|rp|rappen|[oöø]re|gr|grosz\w*|коп\w*)\b|[分角毛]")
_WORD = re.compile(r"[^\d\s(),;:]+")


class MoneyType(MeasuredType):
    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        self._is_own: dict[str, bool] = {}

    def split(self, token: str) -> Amount | None:
        text = _NO_LEADING_ZERO.sub("0", plain(token))
        if not (match := _AMOUNT.fullmatch(text)) or _CODE_AND_POINT.search(text):
            return None
        signs = match["lead"] + match["inner"] + match["early"] + match["late"]
        marks = [mark.strip() for mark in (match["before"], match["after"]) if mark]
        is_a_note = signs == "()" and not marks and match["digits"].isdigit()
        if signs not in ("", "+", "-", "()") or is_a_note:
            return None
        cents = f"{match['point']}00" if match["point"] in (".", ",") else ""  # 12,- has none
        return Amount(f"{'' if signs in ('', '+') else '-'}{match['digits']}{cents}", "\n".join(marks))

    def note_units(self, units: Iterable[str]) -> bool:
        self._units |= set(map(plain, units))
        self._is_own.clear()
        return bool(self._amounts)

    def convert(self, number: Decimal, unit: str) -> Decimal | Reason:
        others = [mark for mark in unit.splitlines() if not self._is_its_currency(mark)]
        if not others:
            return number
        is_another = any(" " not in mark and currencies.currencies_of(mark) for mark in others)
        return Reason.OTHER_UNIT if is_another else Reason.NOT_A_NUMBER

    def _is_its_currency(self, mark: str) -> bool:
        """`$` is the field's dollar, unless the column also names another dollar."""
        if mark not in self._is_own:
            code = self.field.currency
            marks = {mark for unit in self._units for mark in unit.splitlines()}
            others = (other for other in marks if not currencies.stands_for(other, code))
            is_shared = mark != code.lower() and any(currencies.share_a_mark(mark, other) for other in others)
            self._is_own[mark] = currencies.stands_for(mark, code) and not is_shared
        return self._is_own[mark]

    def find(self, token: str) -> TokenValue | None:
        if (found := DecimalType.find(self, token)) is None or found.before.rstrip().endswith(("-", "(")):
            return None
        before = found.before.rstrip()
        after = found.after.lstrip()
        if (words := _WORD.findall(before)) and before.endswith(words[-1]) and self._is_its_currency(words[-1]):
            before = before.removesuffix(words[-1])
        if (word := _WORD.match(after)) and self._is_its_currency(word[0]):
            after = after.removeprefix(word[0])
        is_signed = after.startswith(("-", ",-", ".-")) or before.rstrip().endswith("(") or "cr" in after.split()[:1]
        if _MINOR.match(after) or _CODE_AND_POINT.search(plain(token)):
            return None
        if is_signed or any(map(currencies.currencies_of, _WORD.findall(f"{before} {after}"))):
            return None
        return TokenValue(found.value, before, f" {after}" if after else "")


COLUMN_TYPE = MoneyType
