"""A valid value need not be true. A value is applied only if it accounts for its whole token, whoever proposed it."""

from collections.abc import Container
from functools import cached_property

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import ColumnType, TokenValue
from assay.data_gate.spelling import plain
from assay.data_gate.values import qualifiers
from assay.data_gate.values.remarks import LISTED, Remark, Remarks
from assay.data_gate.values.similarity import MAX_TOKEN
from assay.data_gate.vocabulary import Value


class Grounding:
    def __init__(self, column_type: ColumnType) -> None:
        self._type = column_type
        self._found: dict[str, TokenValue | None] = {}
        self._suggested: dict[str, Value | None] = {}

    def grounded(self, token: str, confirmed: Container[Remark] = ()) -> Value | None:
        """Returns the value that accounts for the whole token. A person has `confirmed` values with those remarks."""
        value = self.beside_a_known_remark(token, confirmed)
        return self._whole_value(token) if value is None else value

    def beside_a_known_remark(self, token: str, confirmed: Container[Remark]) -> Value | None:
        """Returns the token's value if the profile or a person has said that its remark is harmless."""
        if confirmed and (found := self.find(token)) and not found.is_guess and found.remark in confirmed:
            return found.value
        field = self._type.field
        if not field.remarks or LISTED in token:
            return None
        marked = self._remarks.marked(token if field.type is Type.TEXT else plain(token))
        return self._whole_value(marked) if LISTED in marked else None

    def suggested(self, token: str) -> Value | None:
        """Returns a value to put to a person. They may confirm many at once, so it is none that looks ruled out."""
        if token not in self._suggested:
            self._suggested[token] = self._suggest(token)
        return self._suggested[token]

    def _suggest(self, token: str) -> Value | None:
        if len(token) > MAX_TOKEN or qualifiers.is_unsure(token):
            return None
        if (found := self.find(token)) is None:
            return self._type.nearest(token)
        return found.value if self._accounts_for_all(found) or not self._type.looks_changed(found) else None

    def find(self, token: str) -> TokenValue | None:
        if token not in self._found:
            self._found[token] = self._type.find(token) if len(token) <= MAX_TOKEN else None
        return self._found[token]

    @cached_property
    def _remarks(self) -> Remarks:
        return self._type.remarks()

    def _whole_value(self, token: str) -> Value | None:
        found = self.find(token)
        return found.value if found and self._accounts_for_all(found) else None

    def _accounts_for_all(self, found: TokenValue) -> bool:
        return not found.is_guess and self._remarks.are_harmless(found.before, found.after)
