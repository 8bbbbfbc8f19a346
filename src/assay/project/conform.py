"""Turns what a user wrote into typed records, with errors that name the key and what was expected."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

KeyPath = tuple[str | int, ...]
T = TypeVar("T")

_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_SEQUENCES = (inspect.VarTupleType, inspect.ListType)
_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


class Unquoted(str):
    """A bare word or number, whose type depends on where it stands: `5.10` is a clause's id, and `NO` a region."""

    @property
    def value(self) -> object:
        if self.lower() in _WORDS:
            return _WORDS[self.lower()]
        if len(self) > 300 or not re.fullmatch(_NUMBER, self):
            return str(self)
        return int(self) if self.lstrip("+-").isdecimal() else float(self)


class MismatchError(Exception):
    def __init__(self, path: KeyPath, problem: str, remedy: str = "correct that value") -> None:
        self.path = path
        self.problem = problem
        self.remedy = remedy


class UnknownKeyError(MismatchError):
    pass


def found_at(text: str, error: BaseException) -> str:
    """Quotes what a syntax error points to, since a no-break space cannot be seen. Three characters leak no secret."""
    if not (place := re.search(r"line (\d+),? column (\d+)", str(error))):
        return ""
    lines = text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1 :]
    found = "\n".join(lines)[int(place[2]) - 1 :][:3]
    if found:
        return f"; found {found!r}"
    return "; the file ends there" if text.strip() else "; the file is empty"


def dotted(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def conform(value: object, record: type[T]) -> T:
    whole = _type_info(record)
    return msgspec.convert(_shaped(value, whole, (), whole), record)


def _shaped(value: Any, kind: inspect.Type, path: KeyPath, whole: inspect.Type) -> object:
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    if isinstance(value, dict):
        if record := next((option for option in options if isinstance(option, inspect.StructType)), None):
            return _record(value, record, path, whole)
        inner = next(
            (option.value_type for option in options if isinstance(option, inspect.DictType)), inspect.AnyType()
        )
        return {key: _shaped(item, inner, (*path, key), whole) for key, item in value.items()}
    if isinstance(value, list) or (isinstance(value, Unquoted) and isinstance(kind, _SEQUENCES)):
        inner = next((option.item_type for option in options if isinstance(option, _SEQUENCES)), inspect.AnyType())
        items = value if isinstance(value, list) else [value]
        return [_shaped(item, inner, (*path, at), whole) for at, item in enumerate(items)]
    if isinstance(options[0], inspect.StructType) and len(options) == 1:
        raise MismatchError(
            path, f"expected a table with {', '.join(field.encode_name for field in options[0].fields)}"
        )
    return _scalar(value, options, path)


def _scalar(value: object, options: Sequence[inspect.Type], path: KeyPath) -> object:
    for option in options if isinstance(value, str) else ():
        if isinstance(option, inspect.EnumType | inspect.LiteralType):
            choices = _values_of(option.cls) if isinstance(option, inspect.EnumType) else option.values
            if (spelling := _plain(str(value))) in (spelled := _by_spelling(choices)):
                return spelled[spelling]
            raise MismatchError(path, f"expected one of {', '.join(map(str, choices))}; got {str(value)[:50]!r}")
    if not isinstance(value, Unquoted):
        return value
    if isinstance(options[0], inspect.BoolType) and value.lower() in ("yes", "no"):
        return value.lower() == "yes"
    return str(value) if any(isinstance(option, inspect.StrType) for option in options) else value.value


def _record(given: dict[str, object], kind: inspect.StructType, path: KeyPath, whole: inspect.Type) -> object:
    fields = {field.encode_name: field for field in kind.fields}
    for key in given.keys() - fields.keys():
        raise UnknownKeyError((*path, key), "unknown key", _suggestion(key, path, list(fields), whole))
    present = {
        key: item for key, item in given.items() if (item.value if isinstance(item, Unquoted) else item) is not None
    }
    if missing := [name for name, field in fields.items() if field.required and name not in present]:
        raise MismatchError(path, f"{missing[0]} is missing", f"give {', '.join(missing)}")
    shaped = {key: _shaped(item, fields[key].type, (*path, key), whole) for key, item in present.items()}
    try:
        return msgspec.convert(shaped, kind.cls)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$.")
        raise MismatchError((*path, *re.findall(r"^\w+", where)), problem) from None


@cache
def _values_of(kind: type[Enum]) -> tuple[object, ...]:
    return tuple(member.value for member in kind)


@cache
def _by_spelling(choices: tuple[object, ...]) -> dict[str, object]:
    return {_plain(str(choice)): choice for choice in reversed(choices)}


def _plain(word: str) -> str:
    return word.strip().lower().replace("-", "_").replace(" ", "_")


def _suggestion(key: str, path: KeyPath, here: list[str], whole: inspect.Type) -> str:
    elsewhere = {name[-1]: name for name in _keys(whole, ())}
    known = elsewhere | {name: (*path, name) for name in here}
    for names in (here, [str(name) for name in known]):
        if nearest := difflib.get_close_matches(_plain(key), names, n=1, cutoff=0.75 if names is here else 0.6):
            return f"did you mean {dotted(known[nearest[0]])}?"
    return f"known here: {', '.join(dotted((*path, name)) if len(path) < 2 else name for name in here)}"


def _keys(kind: inspect.Type, path: KeyPath) -> Iterator[KeyPath]:
    for field in kind.fields if isinstance(kind, inspect.StructType) else ():
        yield (*path, field.encode_name)
        yield from _keys(field.type, (*path, field.encode_name))
