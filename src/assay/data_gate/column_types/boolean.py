"""The `boolean` type: yes or no, in several languages."""

import re
from functools import cached_property
from typing import Any

from assay.data_gate.column_types.base import ColumnType, TokenValue
from assay.data_gate.readers.grid import Cell
from assay.data_gate.spelling import plain
from assay.data_gate.values.remarks import LISTED, Remarks, heading_phrases
from assay.data_gate.values.similarity import words_of
from assay.data_gate.vocabulary import TRUTH, Reason, Scalar, Value, as_text

_YES = "yes y true 1 是 是的 有 ✓ ✔ √ ja wahr oui vrai sí verdadero"
_NO = "no n false 0 否 不是 无 没有 ✗ ✘ nein falsch non faux falso"
_WORDS: dict[str, Value] = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_AFTER_AN_ANSWER = re.compile(rf"[,;:!(。{LISTED}]|\.(?! ?\d|[a-z]\b)| - |(?<=yes) |(?<=no) (?=thank)")


class BooleanType(ColumnType):
    description = "yes or no"
    kind = TRUTH
    settings = ("aliases",)
    is_word = True

    @cached_property
    def _spellings(self) -> dict[str, Value]:
        return _WORDS | {plain(alias): value for alias, value in self.field.values_by_alias.items()}

    def parse(self, cell: Cell, token: str, text: str) -> Value | Reason:
        return self._spellings.get(text, Reason.NOT_A_BOOLEAN)

    def from_text(self, text: str) -> Value:
        return {"true": True, "false": False}[text]

    def json_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}

    def text_from_json(self, value: Scalar) -> str | None:
        return as_text(value) if isinstance(value, bool) else None

    def find(self, token: str) -> TokenValue | None:
        """Finds the answer in "yes, paid". In "no idea", "N.A." and "1 child" the word answers something else."""
        text = plain(token)
        first = _AFTER_AN_ANSWER.split(text, maxsplit=1)[0].strip()
        value = self._spellings.get(first)
        rest = text.removeprefix(first)
        if (
            value is None
            or first.isdigit()
            or any(self._spellings.get(word, value) != value for word in words_of(rest))
        ):
            return None
        return TokenValue(value, "", rest)

    def remarks(self) -> Remarks:
        return Remarks(self.field.remarks, heading_phrases(self.field.spellings))

    def looks_changed(self, found: TokenValue) -> bool:
        return found.value is True and super().looks_changed(found)  # "no, not yet" denies nothing


COLUMN_TYPE = BooleanType
