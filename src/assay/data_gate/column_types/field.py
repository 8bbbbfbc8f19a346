"""A field of a profile: its column, its type and that type's settings."""

from typing import Any, Literal

from msgspec import Struct

from assay.data_gate.column_types import Type
from assay.data_gate.vocabulary import Permission

DateOrder = Literal["DMY", "MDY", "YMD"]


DecimalMark = Literal[".", ","]


class Field(Struct, frozen=True, kw_only=True, omit_defaults=True):
    column: str | tuple[str, ...] = ()
    type: Type
    permission: Permission = Permission.RECOVERABLE
    required: bool = False
    derive: str = ""
    choices: tuple[str | int, ...] = ()
    choices_file: str = ""
    aliases: dict[str, str | bool | tuple[str, ...]] = {}
    complete: bool = False
    remarks: tuple[str, ...] = ()
    share_choices: bool = True
    min: Any = None
    max: Any = None
    pattern: str = ""
    unit: str = ""
    currency: str = ""
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    missing: tuple[str, ...] = ()
    not_applicable: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    output: bool = True

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column

    @property
    def values_by_alias(self) -> dict[str, str | bool]:
        """These are all the aliases of a checked field, whose lists have been spread out."""
        return {alias: value for alias, value in self.aliases.items() if not isinstance(value, tuple)}
