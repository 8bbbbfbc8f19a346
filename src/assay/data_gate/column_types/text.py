"""The `text` type: any text, or text that fits a pattern."""

import re
from collections.abc import Sequence
from typing import Any

from assay.data_gate.column_types.base import ColumnType, Reading, TokenValue, unresolved
from assay.data_gate.readers.grid import Cell, has_lost_digits
from assay.data_gate.spelling import plain
from assay.data_gate.vocabulary import Reason, Value


class TextType(ColumnType):
    settings = ("pattern",)
    is_code = True

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        return token.strip() if self._fits(token.strip()) else Reason.PATTERN_MISMATCH

    def readings(self) -> list[Reading]:
        """A large sheet is mostly ids and names that need no cleaning, so those skip `read`."""
        if len(self.markers) > 1:
            return super().readings()
        fits = re.compile(self.field.pattern).fullmatch if self.field.pattern else len
        return [
            Reading(cell, cell)
            if type(cell) is str and cell[:1].isalnum() and cell == cell.strip() and fits(cell)
            else self.read(cell)
            for cell in self.cells
        ]

    def second_look(self, readings: Sequence[Reading]) -> dict[int, Reading]:
        if self.is_all_text and "+" not in "".join(self.cells):  # type: ignore[arg-type]
            return {}
        suspects = [(at, cell) for at, cell in enumerate(self.cells) if type(cell) is not str or "+" in cell]
        return {
            at: unresolved(readings[at].token, Reason.LOST_DIGITS) for at, cell in suspects if has_lost_digits(cell)
        }

    def from_text(self, text: str) -> Value:
        if not self._fits(text):
            raise ValueError(text)
        return text

    def json_schema(self) -> dict[str, Any]:
        return {"type": "string"} | ({"pattern": f"^(?:{self.field.pattern})$"} if self.field.pattern else {})

    def find(self, token: str) -> TokenValue | None:
        """Finds the token's only word, or run of words, that fits the pattern."""
        parts = re.split(r"((?:[\s,;:()\[\]]|\.(?!\S))+)", token)
        runs = (
            "".join(parts[start:end])
            for start in range(0, len(parts), 2)
            for end in range(start + 1, len(parts) + 1, 2)
        )
        fitting = {run for run in runs if run and self._fits(run)} if len(parts) < 60 else set()
        if len(fitting) != 1:
            return None
        before, value, after = token.partition(fitting.pop())
        return TokenValue(value, plain(before), plain(after))

    def _fits(self, text: str) -> bool:
        return not self.field.pattern or re.fullmatch(self.field.pattern, text) is not None


COLUMN_TYPE = TextType
