"""The `datetime` type: a date and a time of day. A stated zone is kept, and nothing is converted."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

from msgspec import structs

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import ColumnType, Reading, TokenValue, unresolved
from assay.data_gate.column_types.date import DateType
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell, token_of
from assay.data_gate.spelling import plain
from assay.data_gate.values import qualifiers
from assay.data_gate.values.calendar_words import names_a_half_of_the_day
from assay.data_gate.values.remarks import Remarks, heading_phrases
from assay.data_gate.values.times import ZONE_NAME, Clock, clocks_in
from assay.data_gate.vocabulary import DATETIME, MARKS, Reason, Scalar, Value, as_text

_ISO = "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2})?(Z|[-+][0-9]{2}:[0-9]{2})?$"


class _DayPart(DateType):
    has_times = False


class DatetimeType(ColumnType):
    description = "a date and a time, such as 2026-08-10 14:30"
    kind = DATETIME
    settings = ("min", "max")

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        self._clocks = {cell: _clock_of(cell) for cell in cells if isinstance(cell, str)}
        clocks = list(filter(None, self._clocks.values()))
        self._has_zones = any(clock.time.tzinfo for clock in clocks)
        self._has_halves = any(clock.has_half for clock in clocks)

    @cached_property
    def _dates(self) -> DateType:
        """This is the column without its times."""
        last = self.bounds[1] and self.bounds[1].date()
        field = structs.replace(self.field, type=Type.DATE, min=None, max=last)
        return _DayPart(field, list(dict.fromkeys(map(self._day_part, self.cells))))

    @cached_property
    def _days(self) -> dict[Cell, Reading]:
        readings = self._dates.readings()
        changed = self._dates.second_look(readings)
        return {cell: changed.get(at, readings[at]) for at, cell in enumerate(self._dates.cells)}

    def _day_part(self, cell: Cell) -> Cell:
        if isinstance(cell, str) and (clock := self._clocks[cell]):
            return clock.rest
        return cell.date() if isinstance(cell, datetime) else cell

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        day = self._days[self._day_part(cell)]
        if not isinstance(day.value, date):
            return Reason.NOT_A_DATE if day.reason in (Reason.EMPTY, Reason.DOES_NOT_APPLY) else day.reason
        if (moment := self._on(day.value, cell)) is None or "midnight" in text:  # at the day's start, or its end?
            return Reason.NOT_A_TIME
        if self._has_zones and not moment.tzinfo:
            return Reason.UNCLEAR_ZONE
        clock = self._clocks.get(token)
        return Reason.AMBIGUOUS_TIME if clock and clock.is_either_half and self._has_halves else moment

    def _on(self, day: date, cell: Cell) -> datetime | None:
        if isinstance(cell, date):  # a workbook does not tell midnight from no time
            return datetime.combine(day, cell.time() if isinstance(cell, datetime) else time())
        clock = self._clocks.get(token_of(cell))
        return datetime.combine(day, clock.time) if clock else None

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        changed = {}
        for at, (reading, cell) in enumerate(zip(readings, self.cells, strict=True)):
            if reading.reason in MARKS and isinstance(day := self._days[self._day_part(cell)].suggestion, date):
                changed[at] = unresolved(reading.token, reading.reason, self._on(day, cell))
        return changed

    def is_in_range(self, value: Value) -> bool:
        """A bound without a zone is in the value's own zone."""
        low, high = self.bounds
        if not isinstance(value, datetime) or (low is None and high is None):
            return True
        return (low is None or _in_order(low, value)) and (high is None or _in_order(value, high))

    def from_text(self, text: str) -> Value:
        if ":" not in text:
            raise ValueError(text)
        return datetime.fromisoformat(text)

    def read_bound(self, text: str) -> datetime:
        is_last_day = ":" not in text and text == str(self.field.max)
        return datetime.combine(date.fromisoformat(text), time.max) if is_last_day else datetime.fromisoformat(text)

    def json_schema(self) -> dict[str, Any]:
        # JSON Schema's own format "date-time" demands a zone.
        notes = self._dates.json_schema()["description"].replace("YYYY-MM-DD", "YYYY-MM-DDTHH:MM")
        return {"type": "string", "pattern": _ISO, "description": notes}

    def text_from_json(self, value: Scalar) -> str | None:
        return as_text(self.value_of(str(value))) or None  # a patch may leave out the seconds

    def find(self, token: str) -> TokenValue | None:
        clock = _clock_of(token)
        if clock is None or (self._has_zones and not clock.time.tzinfo) or (clock.is_either_half and self._has_halves):
            return None
        found = self._dates.find(clock.rest)
        if found is None or not isinstance(found.value, date) or clocks_in(f"{found.before} {found.after}"):
            return None
        if ZONE_NAME.match(clock.after):
            return None
        if clock.time.hour <= 12 and not clock.has_half and names_a_half_of_the_day(f"{found.before} {found.after}"):
            return None
        is_guess = found.is_guess or "midnight" in plain(token)
        return found._replace(value=datetime.combine(found.value, clock.time), is_guess=is_guess)

    def remarks(self) -> Remarks:
        return Remarks(self.field.remarks, ["on|the|eta|arr(?:ival)?", *heading_phrases(self.field.spellings)])

    def looks_changed(self, found: TokenValue) -> bool:
        return self._dates.looks_changed(found) or qualifiers.is_another_time(found.before, found.after)

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        if (clock := _clock_of(token)) is None:
            return ()
        if reason is Reason.AMBIGUOUS_TIME and (found := DateType(self._dates.field, [clock.rest]).find(clock.rest)):
            days: Iterable[Value] = [found.value]
            times = [clock.time.replace(hour=clock.time.hour % 12 + half) for half in (0, 12)]
        else:
            days = self._dates.rival_values(clock.rest, reason)
            times = [clock.time]
        return [datetime.combine(day, when) for day in days if isinstance(day, date) for when in times]


def _clock_of(token: str) -> Clock | None:
    clocks = clocks_in(plain(token))
    is_a_span = sum(not clock.is_dotted for clock in clocks) > 1
    return clocks[0] if clocks and clocks[0].rest and not is_a_span else None


def _in_order(early: datetime, late: datetime) -> bool:
    if early.tzinfo and late.tzinfo:
        return early <= late
    return early.replace(tzinfo=None) <= late.replace(tzinfo=None)


COLUMN_TYPE = DatetimeType
