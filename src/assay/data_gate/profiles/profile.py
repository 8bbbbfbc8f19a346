"""A profile as its author writes it: what one kind of sheet holds."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from assay.data_gate.column_types.field import DateOrder, DecimalMark, Field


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
