"""A profile as its author writes it: what one kind of sheet holds."""

import keyword
import re
from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from assay.data_gate.column_types.field import DateOrder, DecimalMark, Field
from assay.data_gate.spelling import plain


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


class Renaming(Struct, frozen=True):
    """Says that a sheet's column with this title is a field of a profile."""

    profile: str
    field: str
    title: str


def names_for(titles: Iterable[str]) -> list[str]:
    """Turns column titles into names that an expression can use."""
    names: dict[str, None] = {}
    for title in titles:
        name = re.sub(r"\W+", "_", plain(re.sub("(?<=[a-z])(?=[A-Z])", " ", title))).strip("_")
        name = name if name.isidentifier() and not keyword.iskeyword(name) else f"field_{name}"
        while name in names:
            name += "_"
        names[name] = None
    return list(names)
