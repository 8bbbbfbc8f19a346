"""The `date` type: a day, without a time."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from assay.data_gate.column_types.base import ColumnType, Reading, TokenValue, unresolved
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell, token_of
from assay.data_gate.spelling import plain
from assay.data_gate.values import qualifiers
from assay.data_gate.values.dates import Dates, agrees_with_weekday, contradicts, in_digits, respell
from assay.data_gate.values.remarks import BESIDE_A_DATE, Remarks, heading_phrases
from assay.data_gate.vocabulary import DATE, Reason, Value

if TYPE_CHECKING:
    from assay.data_gate.values.long_dates import LongDates

_BIRTH = re.compile(r"birth|born|\bd\.?o\.?b\b|gebur|geboren|naiss|nacim|nasc|出生|生日|生年")
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:[ap]m)?(?:z|[-+]\d\d:?\d\d)$")
_YEARS_AHEAD = 10
_ORDERS = {"DMY": "day, month, year", "MDY": "month, day, year", "YMD": "year, month, day"}


class DateType(ColumnType):
    description = "a date, as year-month-day"
    kind = DATE
    settings = ("min", "max")
    has_times = True  # a time of day beside a date is passed over

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        self._texts = {plain(token_of(cell)) for cell in cells}
        self._dates = Dates(self._texts, field.date_order, _years_ahead(field))

    @cached_property
    def _long_dates(self) -> "LongDates":
        from assay.data_gate.values.long_dates import LongDates

        unread = {text for text in self._texts if self._dates.read(text) is Reason.NOT_A_DATE}
        unread = {text for text in unread if not qualifiers.is_unsure(text)}
        return LongDates(self._texts - unread, unread, self.field.date_order, _years_ahead(self.field), self.has_times)

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        return self._dates.read(text)

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        stored = {cell.date() if isinstance(cell, datetime) else cell for cell in self.cells if isinstance(cell, date)}
        meant = self._dates.swapped(stored)
        changed = {}
        for at, (reading, cell) in enumerate(zip(readings, self.cells, strict=True)):
            if reading.reason is Reason.NOT_A_DATE and isinstance(cell, str) and not qualifiers.is_unsure(cell):
                if (found := self._long_dates.find(plain(cell))) and found.is_certain:
                    changed[at] = self.reading_of(cell, min(found.days))
            elif not isinstance(day := reading.value, date):
                continue
            elif isinstance(cell, date) and day in meant:
                changed[at] = unresolved(reading.token, Reason.SWAPPED_DATE, meant[day])
            elif reason := self._dates.doubt(plain(reading.token), day):
                changed[at] = unresolved(reading.token, reason)
            elif ":" in reading.token and _ZONE.search(text := plain(reading.token)) and _may_be_another_day(text):
                changed[at] = unresolved(reading.token, Reason.UNCLEAR_ZONE, day)
        return changed

    def from_text(self, text: str) -> Value:
        return date.fromisoformat(text)

    def json_schema(self) -> dict[str, Any]:
        notes = [f"the sheet writes {_ORDERS[self._dates.order]}"] if self._dates.order else []
        notes += (f"{name} {day}" for name, day in zip(("minimum", "maximum"), self.bounds, strict=True) if day)
        return {"type": "string", "format": "date", "description": "; ".join(("YYYY-MM-DD", *notes))}

    def find(self, token: str) -> TokenValue | None:
        text = plain(token)
        usual = self._find_usual(in_digits(text))
        if qualifiers.is_unsure(text) or (found := self._long_dates.find(text)) is None:
            return usual
        if len(found.days) != 1 or (usual and usual.value not in found.days):
            return None
        if usual and not (usual.before or usual.after):
            return usual
        if usual and (found.before or found.after):
            return usual._replace(is_guess=usual.is_guess or found.is_guess)
        if qualifiers.ends_in_a_count(text.removesuffix(found.after), found.after):
            return None
        is_guess = found.is_guess or bool(found.before or found.after)
        return TokenValue(min(found.days), found.before, found.after, is_guess)

    def _find_usual(self, text: str) -> TokenValue | None:
        mentions = list(self._dates.within(text)) or list(self._dates.within(text := respell(text)))
        days = {day for readings, _ in mentions for day in readings}
        if len(days) != 1 or not all(readings for readings, _ in mentions):
            return None
        day = days.pop()
        match = max((match for _, match in mentions), key=lambda match: len(match[0]))
        before = text[: match.start()]
        after = text[match.end() :]
        if contradicts(before, after, day) or qualifiers.ends_in_a_count(match[0], after):
            return None
        is_guess = not agrees_with_weekday(f"{before} {after}", day) or (":" in after and _may_be_another_day(after))
        return TokenValue(day, before, after, is_guess)

    def remarks(self) -> Remarks:
        return Remarks(self.field.remarks, [*BESIDE_A_DATE, *heading_phrases(self.field.spellings)])

    def looks_changed(self, found: TokenValue) -> bool:
        return qualifiers.is_denied(found.before, found.after) or qualifiers.is_another_day(found.before, found.after)

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        text = plain(token)
        if reason is Reason.AMBIGUOUS_DATE:
            readers = [Dates((), order) for order in _ORDERS]
        elif reason is Reason.AMBIGUOUS_CENTURY:
            readers = [Dates([text], self.field.date_order, years_ahead=0)]
        else:
            found = self._long_dates.find(text) if reason is Reason.NOT_A_DATE else None
            return sorted(found.days) if found and len(found.days) > 1 else ()
        return [day for dates in readers for days, _ in dates.within(in_digits(text)) for day in sorted(days)]


def _may_be_another_day(text: str) -> bool:
    from assay.data_gate.values.times import ZONE_NAME, clocks_in, may_be_another_day

    return any(may_be_another_day(clock.time) or ZONE_NAME.match(clock.after) for clock in clocks_in(text))


def _years_ahead(field: Field) -> int | None:
    """Returns how far ahead a two-digit year is believed, or None if the field's own max decides."""
    if field.max is not None:
        return None
    return 0 if _BIRTH.search(plain(" ".join(field.spellings)).replace("_", " ")) else _YEARS_AHEAD


COLUMN_TYPE = DateType
