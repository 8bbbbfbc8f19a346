"""The `time` type: a time of day, without a zone."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, time, timedelta
from typing import Any

from assay.data_gate.column_types.base import ColumnType, TokenValue
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers.grid import Cell
from assay.data_gate.spelling import plain
from assay.data_gate.values import qualifiers
from assay.data_gate.values.calendar_words import names_a_half_of_the_day
from assay.data_gate.values.remarks import Remarks, heading_phrases
from assay.data_gate.values.times import ZONE_NAME, clocks_in
from assay.data_gate.vocabulary import TIME, Reason, Scalar, Value, as_text

_HOURS_WITH_DECIMALS = re.compile(r"\d+\.(?:\d|[6-9]\d|\d{3,})")
_WITHOUT_A_COLON = re.compile(r"([01]\d|2[0-3])([0-5]\d)(?: ?h(?:rs?)?)?")
_DAY_ZERO = 1900  # a workbook's bare time may come with a day in this year or the one before


class TimeType(ColumnType):
    description = "a time of day, such as 14:30"
    kind = TIME
    settings = ("min", "max")

    def __init__(self, field: Field, cells: Collection[Cell] = ()) -> None:
        super().__init__(field, cells)
        texts = [plain(cell) for cell in cells if isinstance(cell, str)]
        self._clocks = {text: clocks_in(text) for text in texts}
        self._has_halves = any(clock.has_half for clocks in self._clocks.values() for clock in clocks)
        self._has_decimals = any(map(_HOURS_WITH_DECIMALS.fullmatch, texts))

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        if isinstance(cell, timedelta) and cell.days == 0:
            return (datetime.min + cell).time()  # noqa: DTZ901
        if isinstance(cell, datetime) and cell.year <= _DAY_ZERO and cell.day > 29:
            return cell.time()
        if not isinstance(cell, str):
            return cell if isinstance(cell, time) else Reason.NOT_A_TIME
        clocks = self._clocks.get(text) or clocks_in(text)
        if not clocks or (clock := clocks[0]).rest or "-" in clock.before or (clock.is_dotted and self._has_decimals):
            return Reason.NOT_A_TIME
        if clock.time.tzinfo:
            return Reason.UNCLEAR_ZONE
        return Reason.AMBIGUOUS_TIME if clock.is_either_half and self._has_halves else clock.time

    def from_text(self, text: str) -> Value:
        value = time.fromisoformat(text)
        if value.tzinfo or ":" not in text:
            raise ValueError(text)
        return value

    def json_schema(self) -> dict[str, Any]:
        # JSON Schema's own format "time" demands a zone.
        return {"type": "string", "pattern": "^[0-9]{2}:[0-9]{2}(:[0-9]{2})?$", "description": "HH:MM, in 24 hours"}

    def text_from_json(self, value: Scalar) -> str | None:
        return as_text(self.value_of(str(value))) or None  # a patch may leave out the seconds

    def find(self, token: str) -> TokenValue | None:
        text = plain(token)
        if match := _WITHOUT_A_COLON.fullmatch(text):
            return TokenValue(time(int(match[1]), int(match[2])), is_guess=True)
        if len(clocks := clocks_in(text)) != 1:
            return None
        (clock,) = clocks
        is_unclear = (clock.is_either_half and self._has_halves) or (clock.is_dotted and self._has_decimals)
        if is_unclear or clock.time.tzinfo or ZONE_NAME.match(clock.after) or clock.before.endswith("-"):
            return None
        if clock.time.hour <= 12 and not clock.has_half and names_a_half_of_the_day(clock.rest):
            return None
        return TokenValue(clock.time, clock.before, clock.after, is_guess=clock.is_dotted)

    def remarks(self) -> Remarks:
        return Remarks(self.field.remarks, ["at|eta|arr(?:ival)?", *heading_phrases(self.field.spellings)])

    def looks_changed(self, found: TokenValue) -> bool:
        return super().looks_changed(found) or qualifiers.is_another_time(found.before, found.after)

    def rival_values(self, token: str, reason: Reason) -> Iterable[Value]:
        clocks = clocks_in(plain(token))[:1] if reason is Reason.AMBIGUOUS_TIME else []
        return [clock.time.replace(hour=clock.time.hour % 12 + half) for clock in clocks for half in (0, 12)]


COLUMN_TYPE = TimeType
