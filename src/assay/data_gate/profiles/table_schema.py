"""Converts a Frictionless Table Schema (https://datapackage.org/standard/table-schema/) to a profile."""

import contextlib
import re
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.profiles.expressions import MAX_EXPRESSION
from assay.data_gate.profiles.profile import names_for
from assay.data_gate.profiles.writing import as_toml
from assay.project.documents import Document

_TYPES = {
    "integer": Type.INTEGER,
    "year": Type.INTEGER,
    "number": Type.DECIMAL,
    "date": Type.DATE,
    "datetime": Type.DATETIME,
    "time": Type.TIME,
    "boolean": Type.BOOLEAN,
}
_RANGED = (Type.INTEGER, Type.DECIMAL, Type.DATE, Type.DATETIME, Type.TIME)
_MOMENTS = ("date", "datetime", "time")


class _Labelled(Struct):
    value: str | int


class _Constraints(Struct, rename="camel"):
    required: bool = False
    enum: list[Any] = []
    minimum: str | int | float | None = None
    maximum: str | int | float | None = None
    exclusive_minimum: str | int | float | None = None
    exclusive_maximum: str | int | float | None = None
    pattern: str = ""


class _SchemaField(Struct, rename="camel"):
    name: str
    title: str = ""
    type: str = "string"
    format: str = ""
    constraints: _Constraints = msgspec.field(default_factory=_Constraints)
    categories: list[str | int | _Labelled] = []
    missing_values: list[str | _Labelled] | None = None
    true_values: list[str] = []
    false_values: list[str] = []
    decimal_char: str | None = None
    group_char: str = ""


class _Schema(Struct, rename="camel"):
    fields: list[_SchemaField]
    name: str = ""
    missing_values: list[str | _Labelled] = []
    primary_key: str | list[str] = []


def import_table_schema(contents: bytes, file: Path) -> str:
    """Returns TOML. The schema may stand in a Data Resource, or in a Data Package that has one resource."""
    given = Document(contents, file.name).read(dict[str, Any])
    if isinstance(resources := given.get("resources"), list) and len(resources) == 1 and isinstance(resources[0], dict):
        given = resources[0]
    try:
        schema = msgspec.convert(given.get("schema", given), _Schema)
    except msgspec.ValidationError as error:
        raise AssayError(f"{file.name} is not a Table Schema: {error}", "give one, or a .toml profile") from None
    names = dict(
        zip((field.name for field in schema.fields), names_for(field.name for field in schema.fields), strict=True)
    )
    key = [schema.primary_key] if isinstance(schema.primary_key, str) else schema.primary_key
    # A field's own missing values replace the schema's, where a profile's would add to them.
    are_shared = all(field.missing_values is None for field in schema.fields)
    missing = _values(schema.missing_values)
    profile = {
        "name": schema.name or file.stem,
        "key": [names.get(name, name) for name in key],
        "missing": missing if are_shared else [],
        "checks": [check for field in schema.fields for check in _checks(names[field.name], field)],
        "fields": {
            names[field.name]: _field(field, field.name in key, [] if are_shared else missing)
            for field in schema.fields
        },
    }
    return as_toml(
        profile, "From a Table Schema. Its other types are read as text, and its other constraints are left out."
    )


def _values(given: list[str | _Labelled] | list[str | int | _Labelled]) -> list[str]:
    return [text for item in given if (text := str(item.value if isinstance(item, _Labelled) else item))]


def _field(given: _SchemaField, is_key: bool, missing: list[str]) -> dict[str, Any]:
    limits = given.constraints
    type_ = _TYPES.get(given.type, Type.TEXT)
    choices = _allowed(given) if type_ is Type.TEXT else []
    order = "".join(re.findall("%([dmy])", given.format.replace("%M", "").lower().replace("%b", "%m"))).upper()
    is_ranged = type_ in _RANGED
    field = {
        "column": [given.name, given.title] if given.title not in ("", given.name) else given.name,
        "type": (Type.CHOICE if choices else type_).value,
        "required": limits.required or is_key or None,
        "choices": choices or None,
        "aliases": (dict.fromkeys(given.true_values, True) | dict.fromkeys(given.false_values, False)) or None,
        "min": _bound(limits.minimum, given) if is_ranged else None,
        "max": _bound(limits.maximum, given) if is_ranged else None,
        "pattern": limits.pattern if limits.pattern and type_ is Type.TEXT and not choices else None,
        "date_order": order if given.type in _MOMENTS and order in ("DMY", "MDY", "YMD") else None,
        "decimal_mark": _decimal_mark(given, type_),
        "missing": (missing if given.missing_values is None else _values(given.missing_values)) or None,
    }
    return {key: value for key, value in field.items() if value is not None}


def _allowed(field: _SchemaField) -> list[str]:
    """An enum is a subset of the categories. One of objects or arrays has no spelling to compare."""
    return [str(value) for value in field.constraints.enum if not isinstance(value, dict | list)] or _values(
        field.categories
    )


def _decimal_mark(field: _SchemaField, type_: Type) -> str | None:
    return field.decimal_char or {".": ",", ",": "."}.get(field.group_char, "." if type_ is Type.DECIMAL else None)


def _checks(name: str, field: _SchemaField) -> Iterator[str]:
    """Yields checks for the constraints on a number or a date that a profile's field has no key for."""
    if _TYPES.get(field.type) not in _RANGED:
        return

    def spelt(given: str | float) -> str:
        return f"{field.type}({str(_bound(given, field))!r})" if field.type in _MOMENTS else str(_bound(given, field))

    bounds = {">": field.constraints.exclusive_minimum, "<": field.constraints.exclusive_maximum}
    tests = [f"{sign} {spelt(bound)}" for sign, bound in bounds.items() if bound is not None]
    tests += [f"in [{', '.join(map(spelt, allowed))}]"] if (allowed := _allowed(field)) else []
    checks = (f"{name} == blank or {name} {test}" for test in tests)
    yield from (check for check in checks if len(check) <= MAX_EXPRESSION)


def _bound(bound: str | float | None, field: _SchemaField) -> date | str | float | None:
    """Converts a bound. One that is given as text is written as the field's cells are."""
    if not isinstance(bound, str):
        return bound
    if field.type in _MOMENTS:
        with contextlib.suppress(ValueError, re.error):
            moment = datetime.strptime(bound, field.format.removeprefix("fmt:"))  # noqa: DTZ007
            return moment.date() if field.type == "date" else str(moment.time() if field.type == "time" else moment)
        return bound
    return bound.replace(field.group_char, "").replace(field.decimal_char or ".", ".")
