"""A profile as its author writes it: what one kind of sheet holds."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from assay.data_gate.vocabulary import Permission, Type, Value

DateOrder = Literal["DMY", "MDY", "YMD"]
DecimalMark = Literal[".", ","]

_FROM_TEXT: dict[Type, Callable[[str], Value]] = {
    Type.INTEGER: int,
    Type.DECIMAL: Decimal,
    Type.DATE: date.fromisoformat,
    Type.BOOLEAN: {"true": True, "false": False}.__getitem__,
}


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
    def bounds(self) -> tuple[Any, Any]:
        """Raises ValueError or ArithmeticError for one that is not of the field's type."""
        read = date.fromisoformat if self.type is Type.DATE else Decimal
        low, high = (None if bound is None else read(str(bound)) for bound in (self.min, self.max))
        return low, high

    def is_in_range(self, value: Value) -> bool:
        low, high = self.bounds
        return (low is None or low <= value) and (high is None or value <= high)

    def value_of(self, text: str) -> Value | None:
        """From the spelling that `as_text` gives, if the field allows it."""
        try:
            value = _FROM_TEXT.get(self.type, str)(text)
            is_allowed = self.is_in_range(value) and self.fits_pattern(text)
        except (ValueError, ArithmeticError, KeyError):
            return None
        return value if is_allowed and (self.type is not Type.CHOICE or value in self.choices) else None

    def fits_pattern(self, text: str) -> bool:
        return not self.pattern or re.fullmatch(self.pattern, text) is not None


class NestingLevel(Struct, frozen=True):
    """What a row holds several of, or the level before does."""

    name: str
    fields: tuple[str, ...]


class Profile(Struct, frozen=True, kw_only=True):
    name: str
    version: str | int = "1"
    sheet: str | None = None
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    ignore: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    remarks: tuple[str, ...] | UnsetType = UNSET  # left out of the digest, which approvals bind, unless it is given
    trust: Literal["grounded", "valid"] = "grounded"
    guidance: str = ""
    key: str | tuple[str, ...] = ()
    change: str | None = None
    select: str = ""
    checks: tuple[str, ...] = ()
    levels: tuple[NestingLevel, ...] = ()
    fields: dict[str, Field]
