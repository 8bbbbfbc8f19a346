"""From what a user wrote to typed records, with errors that name the key and what was expected."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

KeyPath = tuple[str | int, ...]
T = TypeVar("T")

_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_SEQUENCES = (inspect.VarTupleType, inspect.ListType)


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


def found_at(text: str, error: BaseException) -> str:
    """What a syntax error points to, since a no-break space cannot be seen. Three characters give away no secret."""
    if not (place := re.search(r"line (\d+),? column (\d+)", str(error))):
        return ""
    lines = text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1 :]
    found = "\n".join(lines)[int(place[2]) - 1 :][:3]
    return f"; found {found!r}" if found else "; the file ends there" if text.strip() else "; the file is empty"


def dotted(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def conform(value: object, record: type[T]) -> T:
    whole = inspect.type_info(record)
    return msgspec.convert(_shaped(value, whole, (), whole), record)


def _shaped(value: Any, kind: inspect.Type, path: KeyPath, whole: inspect.Type) -> object:
    options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    if isinstance(value, dict):
        if record := next((one for one in options if isinstance(one, inspect.StructType)), None):
            return _record(value, record, path, whole)
        inner = next((one.value_type for one in options if isinstance(one, inspect.DictType)), inspect.AnyType())
        return {key: _shaped(one, inner, (*path, key), whole) for key, one in value.items()}
    if isinstance(value, list) or (isinstance(value, Unquoted) and isinstance(kind, _SEQUENCES)):
        inner = next((one.item_type for one in options if isinstance(one, _SEQUENCES)), inspect.AnyType())
        items = value if isinstance(value, list) else [value]
        return [_shaped(one, inner, (*path, at), whole) for at, one in enumerate(items)]
    if isinstance(options[0], inspect.StructType) and len(options) == 1:
        raise MismatchError(path, f"expected a table with {', '.join(one.encode_name for one in options[0].fields)}")
    return _scalar(value, options, path)


def _scalar(value: object, options: Sequence[inspect.Type], path: KeyPath) -> object:
    for option in options if isinstance(value, str) else ():
        if isinstance(option, inspect.EnumType | inspect.LiteralType):
            choices = [one.value for one in option.cls] if isinstance(option, inspect.EnumType) else option.values
            if found := [one for one in choices if _plain(str(one)) == _plain(str(value))]:
                return found[0]
            raise MismatchError(path, f"expected one of {', '.join(map(str, choices))}; got {str(value)[:50]!r}")
    if not isinstance(value, Unquoted):
        return value
    if isinstance(options[0], inspect.BoolType) and value.lower() in ("yes", "no"):
        return value.lower() == "yes"
    return str(value) if any(isinstance(one, inspect.StrType) for one in options) else value.value


def _record(given: dict[str, object], kind: inspect.StructType, path: KeyPath, whole: inspect.Type) -> object:
    fields = {field.encode_name: field for field in kind.fields}
    for key in given.keys() - fields.keys():
        raise MismatchError((*path, key), "unknown key", _suggestion(key, path, list(fields), whole))
    present = {key: one for key, one in given.items() if (one.value if isinstance(one, Unquoted) else one) is not None}
    if missing := [name for name, field in fields.items() if field.required and name not in present]:
        raise MismatchError(path, f"{missing[0]} is missing", f"give {', '.join(missing)}")
    shaped = {key: _shaped(one, fields[key].type, (*path, key), whole) for key, one in present.items()}
    try:
        return msgspec.convert(shaped, kind.cls)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$.")
        raise MismatchError((*path, *re.findall(r"^\w+", where)), problem) from None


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
