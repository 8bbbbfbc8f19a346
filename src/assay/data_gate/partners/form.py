"""A profile in a clerk's terms: what the draft proposes, and what the page lets a person correct."""

import re
from typing import Any

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.profiles.plan import UNSAVED, ProfilePlan, plan_from_text
from assay.data_gate.profiles.writing import as_toml
from assay.data_gate.vocabulary import Permission

MONEY = "money"
MEASURE = "measure"
_DECIMALS = {MONEY: "currency", MEASURE: "unit"}  # these kinds are decimals with that key
_LETTERS = re.compile("[A-Za-z]{1,2}")  # under `ignore`, this would name a column by its place
_MAX_NAME = 60


class ColumnForm(Struct, frozen=True, kw_only=True):
    title: str
    name: str = ""
    kind: str = Type.TEXT.value  # a type, MONEY or MEASURE
    currency: str = ""
    unit: str = ""
    choices: tuple[str, ...] = ()  # kept while the kind is another, so that switching loses nothing
    is_kept: bool = True
    is_private: bool = False

    def as_table(self) -> dict[str, Any]:
        table: dict[str, Any] = {"column": self.title, "type": self.kind}
        if key := _DECIMALS.get(self.kind):
            table |= {"type": Type.DECIMAL.value, key: getattr(self, key)}
        if self.kind == Type.CHOICE:
            table["choices"] = list(self.choices)
        if self.is_private:  # a person could not answer for a locked cell, and only text is always read
            table |= {"permission": Permission.LOCKED.value} if self.kind == Type.TEXT else {}
            table["share_choices"] = False
        return table

    @property
    def problem(self) -> str:
        if self.kind == Type.CHOICE and not self.choices:
            return "List the choices, one on each line."
        try:
            ProfileForm(name="column", columns=(structs.replace(self, is_kept=True),)).plan()
        except AssayError as error:
            problem = error.message.rpartition(": ")[2]
        else:
            problem = "empty" if self.kind in _DECIMALS and not getattr(self, _DECIMALS[self.kind]) else ""
        if problem and self.kind == MONEY:
            return "Give the currency as its three letters, such as EUR or USD."
        if problem and self.kind == MEASURE:
            return "Give a unit that Assay knows, such as kg, km or l. For a count of things, choose a number."
        return problem and f"This column cannot be read so: {problem}."


class ProfileForm(Struct, frozen=True, kw_only=True):
    name: str
    columns: tuple[ColumnForm, ...]
    repeated: tuple[str, ...] = ()  # the letters of columns that are left out because their heading is another's too
    date_order: str = ""
    decimal_mark: str = ""
    sheet: str = ""

    @property
    def name_problem(self) -> str:
        if not self.name:
            return "Give it a name, such as the partner’s."  # noqa: RUF001
        if len(self.name) > _MAX_NAME or not self.name.isprintable() or re.search(r"[/\\]|^\.", self.name):
            return f"Use up to {_MAX_NAME} characters, with no slash, and no full stop at the start."
        return ""

    def as_toml(self, remark: str) -> str:
        left_out = [column.title for column in self.columns if not column.is_kept]
        profile = {
            "name": self.name,
            "version": "1",
            "sheet": self.sheet,
            "date_order": self.date_order,
            "decimal_mark": self.decimal_mark,
            "ignore": [*(title for title in left_out if not _LETTERS.fullmatch(title)), *self.repeated],
            "fields": {column.name: column.as_table() for column in self.columns if column.is_kept},
        }
        return as_toml(profile, remark)

    def plan(self) -> ProfilePlan:
        if not any(column.is_kept for column in self.columns):
            raise AssayError("every column is left out", "keep at least one")
        try:
            return plan_from_text(self.as_toml("Made on Assay's pages."))
        except AssayError as error:
            raise AssayError(re.sub(rf"^{UNSAVED}[^ ]* ", "", error.message)) from None


def form_of(plan: ProfilePlan) -> ProfileForm:
    """Reverses `ProfileForm.plan`."""
    written = plan.written
    kept = [
        ColumnForm(
            title=field.spellings[0],
            name=name,
            kind=MONEY if field.currency else MEASURE if field.unit else field.type.value,
            currency=field.currency or "",
            unit=field.unit or "",
            choices=tuple(map(str, field.choices)),
            is_private=not field.share_choices or field.permission is Permission.LOCKED,
        )
        for name, field in plan.columns.items()
    ]
    left_out = [ColumnForm(title=title, is_kept=False) for title in written.ignore if not _LETTERS.fullmatch(title)]
    return ProfileForm(
        name=plan.name,
        columns=(*kept, *left_out),
        repeated=tuple(filter(_LETTERS.fullmatch, written.ignore)),
        date_order=written.date_order or "",
        decimal_mark=written.decimal_mark or "",
    )
