"""Makes values that differ from an expected one and have its type."""

from __future__ import annotations

import copy
import dataclasses
import datetime
import enum
import itertools
import math
import pathlib
from collections import OrderedDict
from decimal import Decimal
from fractions import Fraction
from typing import Any, Iterator

# Two near misses and two far ones. The far ones are primes, which no modulus or rounding hides.
STEPS = (1, -1, 1_000_003, -1_000_033)
_MAX_DEPTH = 8
_MAX_PAIRS = 10_000

_SCALARS = (bool, int, float, complex, str, bytes, type(None), Decimal, Fraction, datetime.date, datetime.datetime)
_CONTAINERS = (list, tuple, dict, set, frozenset, OrderedDict)
_STOCK = {id(kind.__eq__) for kind in (object, *_SCALARS, *_CONTAINERS)}


def has_stock_equality(value: object) -> bool:
    return id(type(value).__eq__) in _STOCK


def custom_pairs(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    """Yields the places within two equal values where a custom `__eq__` decided."""
    return itertools.islice(_descend(left, right, 0), _MAX_PAIRS)


def _descend(left: Any, right: Any, depth: int) -> Iterator[tuple[Any, Any]]:
    if left is right or depth > _MAX_DEPTH:
        return
    inner: Any = ()
    if type(left) is type(right) and _compares_by_fields(left):
        names = [field.name for field in dataclasses.fields(left) if field.compare]
        inner = ((getattr(left, name), getattr(right, name)) for name in names)
    elif not (has_stock_equality(left) and has_stock_equality(right)):
        yield left, right
    elif isinstance(left, dict) and isinstance(right, dict):
        inner = ((value, dict.get(right, key)) for key, value in dict.items(left))
    elif isinstance(left, (list, tuple)) and isinstance(right, (list, tuple)):
        inner = zip(left, right)
    for left_item, right_item in inner:
        yield from _descend(left_item, right_item, depth + 1)


def ignored_fields(left: Any, right: Any) -> Iterator[str]:
    """Yields the dataclass fields that the two sides give different values, and that equality ignores."""
    if type(left) is type(right) and _compares_by_fields(left):
        for field in dataclasses.fields(left):
            values = [getattr(side, field.name) for side in (left, right)]
            is_given = field.default_factory is dataclasses.MISSING and field.default not in values
            if not field.compare and field.init and is_given and values[0] != values[1]:
                yield field.name


def _compares_by_fields(value: object) -> bool:
    code = getattr(type(value).__eq__, "__code__", None)
    return dataclasses.is_dataclass(value) and code is not None and code.co_filename.startswith("<")


def altered(value: Any, step: int, depth: int = 0) -> Any:
    """Returns `value` itself if there is no other of its type, or no sure way to make one."""
    if isinstance(value, enum.Enum):
        others = [member for member in type(value) if member is not value]
        return others[step % len(others)] if others else value
    if type(value) in _SCALARS or isinstance(value, (datetime.timedelta, pathlib.PurePath)):
        return _altered_scalar(value, step)
    if depth > _MAX_DEPTH:
        return value
    if type(value) in _CONTAINERS:
        return _altered_container(value, step, depth + 1)
    changes = {name: altered(inner, step, depth + 1) for name, inner in state_of(value).items()}
    if callable(value) or all(changes[name] is inner for name, inner in state_of(value).items()):
        return value
    twin = copy.copy(value)
    if twin is not value:
        for name, inner in changes.items():
            object.__setattr__(twin, name, inner)
    return twin


def state_of(value: object) -> dict[str, Any]:
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    in_slots = {name: getattr(value, name) for name in slots if not name.startswith("__") and hasattr(value, name)}
    return {**in_slots, **getattr(value, "__dict__", {})}


def _altered_scalar(value: Any, step: int) -> Any:
    if value is None or (isinstance(value, (float, Decimal)) and not math.isfinite(value)):
        return value
    if isinstance(value, bool):
        return not value
    if isinstance(value, (str, bytes)):
        return _altered_text(value, step)
    if isinstance(value, pathlib.PurePath):
        return value / f"q{step}"
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(days=step if abs(step) == 1 else step // 1000)
    if isinstance(value, int) and abs(step) == 1:
        return value + step
    return value + step * type(value)(max(1, abs(int(value.real)) // 100))


def _altered_text(value: str | bytes, step: int) -> str | bytes:
    text = value if isinstance(value, str) else value.decode("latin-1")
    if abs(step) == 1 or not text:
        text = f"{text}q7" if step > 0 else f"7q{text}"
    else:
        first, second = "qz" if step > 0 else "79"
        text = "".join(second if letter.lower() == first else first for letter in text)
    return text if isinstance(value, str) else text.encode("latin-1")


def _altered_container(value: Any, step: int, depth: int) -> Any:
    """Keeps the shape and alters the leaves, so that comparing lengths or keys alone cannot tell them apart."""
    if not value:
        return type(value)([(step, step)])
    old = list(value.values() if isinstance(value, dict) else value)
    new = [altered(inner, step, depth) for inner in old]
    if all(before is after for before, after in zip(old, new)):
        return value
    twin = type(value)(zip(value, new) if isinstance(value, dict) else new)
    return value if isinstance(value, (set, frozenset)) and twin == value else twin
