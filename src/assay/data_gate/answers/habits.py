"""A partner's habits: which answers carry to later sheets, and the date order and decimal mark that they show."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

from msgspec import structs

from assay.data_gate.answers.grounding import Grounding
from assay.data_gate.answers.scope import names_a_value
from assay.data_gate.answers.stored import Alias
from assay.data_gate.column_types.base import class_of, column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.spelling import plain
from assay.data_gate.values import qualifiers
from assay.data_gate.values.remarks import Remark
from assay.data_gate.vocabulary import NUMBER, Reason, Value, as_text

AMBIGUOUS = (Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER)
_CONVENTIONS = {"date_order": ("DMY", "MDY", "YMD"), "decimal_mark": (".", ",")}
_MAX_SEARCHED = 500
_WORD = re.compile(r"[a-z]+|[^\s\d]")  # no digits, which a reader may have made of words
_SEPARATED_DIGITS = re.compile(r"\d[.,/ -]\d")


def _open_setting(field: Field) -> str:
    """Returns the name of the field's convention, if it has one that the profile leaves open."""
    if field.type.startswith("date"):
        return "" if field.date_order else "date_order"
    return "decimal_mark" if class_of(field.type).kind == NUMBER and not field.decimal_mark else ""


def _with_convention(field: Field, convention: str) -> Field:
    setting: dict[str, Any] = {_open_setting(field): convention}
    return structs.replace(field, **setting)


class Lessons:
    """Says what an answer in one field shows about the partner's later sheets."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._grounding = Grounding(column_type_of(field))

    def may_be_a_habit(self, reason: Reason, token: str) -> bool:
        if reason in AMBIGUOUS:
            return bool(self._by_convention)
        if not names_a_value(self._field, reason, token) or qualifiers.is_unsure(token):
            return False
        return class_of(self._field.type).is_word or bool(self._values_in(token))

    def is_a_habit(self, reason: Reason, token: str, value: str | None) -> bool:
        """A number or a date must be one that the token holds. Any other came from what the person knew."""
        if value is None or not self.may_be_a_habit(reason, token):
            return False
        if reason in AMBIGUOUS:
            return bool(self.conventions(token, value))
        return class_of(self._field.type).is_word or value in self._values_in(token)

    def _values_in(self, token: str) -> set[str]:
        values = (grounding.suggested(token) for grounding in (self._grounding, *self._by_convention.values()))
        return {as_text(value) for value in values if value is not None}

    def conventions(self, token: str, value: str | None) -> tuple[str, ...]:
        """Returns the date orders or decimal marks that read the token so, unless they all do."""
        if not _SEPARATED_DIGITS.search(plain(token)):
            return ()
        found = {convention: grounding.find(token) for convention, grounding in self._by_convention.items()}
        fitting = tuple(convention for convention, read in found.items() if read and as_text(read.value) == value)
        return fitting if len(fitting) < len(found) else ()

    def subject(self, token: str) -> Remark | str:
        """Returns what a remembered answer to the token would settle: its remark, or else the token itself."""
        found = (grounding.find(token) for grounding in (self._grounding, *self._by_convention.values()))
        read = next(filter(None, found), None)
        return read.remark if read and any(read.remark) else plain(token)

    def may_settle(self, token: str, subjects: Collection[Remark | str]) -> bool:
        """Takes a token with all the words of a remark to have that remark, since reading thousands is slow."""
        if len(subjects) > _MAX_SEARCHED:
            return self.subject(token) in subjects
        text = plain(token)
        words = set(_WORD.findall(text))
        remarks = (" ".join(subject) for subject in subjects if isinstance(subject, tuple))
        return text in subjects or any(words.issuperset(_WORD.findall(remark)) for remark in remarks)

    @cached_property
    def _by_convention(self) -> dict[str, Grounding]:
        conventions = _CONVENTIONS.get(_open_setting(self._field), ())
        return {each: Grounding(column_type_of(_with_convention(self._field, each))) for each in conventions}


class SettledColumn:
    """A column, read again with a convention that people's answers have shown."""

    def __init__(self, observations: Observations, name: str, convention: str) -> None:
        own = observations.column_types[name]
        column_type = column_type_of(_with_convention(own.field, convention), own.cells)
        readings = column_type.readings()
        doubted = column_type.second_look(readings)
        self.grounding = Grounding(column_type)
        self.values: dict[str, Value | None] = {
            reading.token: reading.value for at, reading in enumerate(readings) if at not in doubted
        }
        self.is_contradicted = any(
            before.value not in (None, after.value) for before, after in zip(own.readings(), readings, strict=True)
        )


class Conventions:
    def __init__(self, observations: Observations) -> None:
        self._observations = observations
        self._columns: dict[tuple[str, str], SettledColumn] = {}

    def settled(self, names: Iterable[str], aliases: Iterable[Alias]) -> dict[str, SettledColumn]:
        """Returns the columns whose convention every answer agrees on, and no cell of this sheet speaks against."""
        shown = defaultdict(set)
        for alias in aliases:
            if alias.conventions:
                shown[alias.field].add(alias.conventions)
        settled = {}
        for name in names if shown else ():
            alike = self._alike(name)
            fitting = [set(conventions) for other in alike for conventions in shown[other]]
            allowed = set(_CONVENTIONS.get(self._setting(name), ()))
            if fitting and len(agreed := allowed.intersection(*fitting)) == 1:
                columns = {other: self._column(other, min(agreed)) for other in alike}
                if not any(column.is_contradicted for column in columns.values()):
                    settled[name] = columns[name]
        return settled

    def _alike(self, name: str) -> list[str]:
        """A sheet writes all its dates one way. Its numbers often come from several systems."""
        if self._setting(name) != "date_order":
            return [name]
        return [other for other in self._observations.columns if self._setting(other) == "date_order"]

    def _setting(self, name: str) -> str:
        return _open_setting(self._observations.plan.fields[name])

    def _column(self, name: str, convention: str) -> SettledColumn:
        if (name, convention) not in self._columns:
            self._columns[name, convention] = SettledColumn(self._observations, name, convention)
        return self._columns[name, convention]
