"""Notices when tests change objects that outlive them, such as a cache. PYTEST_DONT_REWRITE

It calls none of the project's code, and keeps none of its objects alive.
"""

from __future__ import annotations

import _random
import _thread
import functools
import gc
import io
import sys
import time
import zlib
from contextvars import ContextVar
from enum import Enum, auto
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Callable, Iterable, Iterator, Tuple

Roots = Iterable[Tuple[str, Any]]  # each long-lived object, under the name by which code gets at it

_ATOMS = frozenset((type(None), bool, int, float, complex, str, bytes))
# What these packages keep in their objects is not the project's state.
_BEYOND = frozenset(("_pytest", "pluggy", "logging", "typing", "re", "pathlib", "_abc", __name__.partition(".")[0]))
# These keep their state where it cannot be seen.
_OPAQUE = frozenset(("sqlite3", "itertools", "_socket", "_queue"))
_OF_UNITTEST = ("tearDown_exceptions", "_class_cleanups", "_classSetupFailed")
# These keep it where only a function of their own finds it.
_READERS: dict[type, Callable[[Any], Any]] = {
    _thread._local: lambda local: _thread._local.__getattribute__(local, "__dict__"),
    ContextVar: lambda variable: variable.get(None),
    io.StringIO: lambda stream: None if stream.closed else io.StringIO.getvalue(stream),
    io.BytesIO: lambda stream: None if stream.closed else io.BytesIO.getvalue(stream),
}
_CACHED_FUNCTION = type(functools.lru_cache()(len))
_MOST_OBJECTS = 300_000
_FREE_SECONDS = 0.05
_SHARE_OF_TIME = 0.03
# These are bound now, since a test may patch any of them. `id` would call every audit hook.
_address = object.__hash__
_referents = gc.get_referents
_clock = time.perf_counter


class TooMuchStateError(Exception):
    pass


class _Kind(Enum):
    BEYOND = auto()
    OPAQUE = auto()
    SEQUENCE = auto()
    TABLE = auto()
    FUNCTION = auto()
    CACHED_FUNCTION = auto()
    BUFFER = auto()
    RANDOM = auto()
    READABLE = auto()
    OTHER = auto()


_kinds: dict[type, _Kind] = {
    **dict.fromkeys((list, tuple, set, frozenset), _Kind.SEQUENCE),
    dict: _Kind.TABLE,
    FunctionType: _Kind.FUNCTION,
    _CACHED_FUNCTION: _Kind.CACHED_FUNCTION,
}


class _Picture:
    """It has a checksum of what each object holds directly."""

    def __init__(self, roots: Roots) -> None:
        self.roots: dict[str, list[int]] = {}
        self.checksums: dict[int, int] = {}
        self.opaque: list[int] = []
        self._holders: dict[int, list[int]] = {}
        pending = []
        for name, value in roots:
            self.roots.setdefault(name, []).append(hash(value) if type(value) in _ATOMS else _address(value))
            pending.append(value)
        while pending:
            value = pending.pop()
            if type(value) not in _ATOMS and _address(value) not in self.checksums:
                pending += self._add(value)
            if len(self.checksums) > _MOST_OBJECTS:
                raise TooMuchStateError

    def names_holding(self, addresses: Iterable[int]) -> set[str]:
        found = set(addresses)
        pending = list(found)
        while pending:
            new = set(self._holders.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return {name for name, values in self.roots.items() if not found.isdisjoint(values)} if found else set()

    def _add(self, value: Any) -> list[Any]:
        """Returns the objects that it holds."""
        address = _address(value)
        kind = _kinds.get(type(value)) or _kind_of(value)
        held = _held_by(value, kind)
        objects = [] if _ATOMS.issuperset(map(type, held)) else [item for item in held if type(item) not in _ATOMS]
        for item in objects:
            self._holders.setdefault(_address(item), []).append(address)
        if kind is _Kind.CACHED_FUNCTION:  # a hit only changes the order of what it holds
            held = [*value.cache_info()[1:]]
        elif objects:
            held = [item if type(item) in _ATOMS else _address(item) for item in held]
        self.checksums[address] = hash(tuple(held))
        if kind is _Kind.OPAQUE:
            self.opaque.append(address)
        return objects


class StateWatch:
    """A look takes time, so several quick tests may share one. Each of them is then taken to have made every change."""

    def __init__(self, roots: Callable[[], Roots]) -> None:
        self._roots = roots
        self._began = _clock()
        self._picture = _Picture(roots())
        self._spent = _clock() - self._began
        self.tests: list[str] = []  # since the last look

    def add(self, roots: Roots) -> None:
        """Starts to watch a module that has just been loaded."""
        picture = _Picture(roots)
        self._picture.checksums = {**picture.checksums, **self._picture.checksums}
        for name, values in picture.roots.items():
            self._picture.roots.setdefault(name, []).extend(values)

    def is_due(self) -> bool:
        return self._spent < _FREE_SECONDS + _SHARE_OF_TIME * (_clock() - self._began)

    def look(self) -> set[str]:
        """Returns the names of what has changed since the last look, or may have."""
        started = _clock()
        old = self._picture
        new = self._picture = _Picture(self._roots())
        edited = [address for address, _ in new.checksums.items() - old.checksums.items() if address in old.checksums]
        rebound = {name for name in (*old.roots, *new.roots) if old.roots.get(name) != new.roots.get(name)}
        changed = rebound | new.names_holding((*edited, *new.opaque))
        self._spent += _clock() - started
        return changed


def roots_of(file: str, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """A global is named "file::name". An attribute of a class is named "::name", as code anywhere may get at it."""
    for name, value in list(namespace.items()):
        if issubclass(type(value), type):
            if _attributes(value).get("__module__") == namespace.get("__name__"):
                yield from _class_roots(f"{file}::{name}", value)
        elif type(name) is str and not name.startswith(("__", "@")) and _may_hold_state(name, value):
            yield f"{file}::{name}", value


def _class_roots(class_name: str, cls: type) -> Iterator[tuple[str, Any]]:
    for name, value in list(_attributes(cls).items()):
        if not (name.startswith("__") and name.endswith("__")):
            if _may_hold_state(name, value) and name not in _OF_UNITTEST:
                yield f"::{_unmangled(name)}", value
        elif type(value) in (FunctionType, staticmethod, classmethod, _CACHED_FUNCTION):  # no caller names these
            yield class_name, value


def _unmangled(name: str) -> str:
    return name[name.index("__", 1) :] if name.startswith("_") and "__" in name[1:-2] else name


def _attributes(cls: type) -> Any:
    return vars(type)["__dict__"].__get__(cls)


def _may_hold_state(name: str, value: Any) -> bool:
    is_a_test = type(value) is FunctionType and name.startswith("test")
    return not is_a_test and not issubclass(type(value), ModuleType)


def _kind_of(value: Any) -> _Kind:
    cls = type(value)
    packages = {str(base.__module__).partition(".")[0] for base in cls.__mro__ if base.__name__ != "Generic"}
    if issubclass(cls, (type, ModuleType, CodeType, FrameType)) or str(cls.__module__).partition(".")[0] in _BEYOND:
        kind = _Kind.BEYOND
    elif cls.__name__ == "generator" or not packages.isdisjoint(_OPAQUE):
        kind = _Kind.OPAQUE
    elif issubclass(cls, tuple(_READERS)):
        kind = _Kind.READABLE
    elif issubclass(cls, _random.Random):
        kind = _Kind.RANDOM
    elif cls is bytearray or (cls.__module__, cls.__name__) in (("array", "array"), ("numpy", "ndarray")):
        kind = _Kind.BUFFER
    else:
        kind = _Kind.BEYOND if "logging" in packages else _Kind.OTHER
    _kinds[cls] = kind
    return kind


def _held_by(value: Any, kind: _Kind) -> list[Any]:
    if kind is _Kind.SEQUENCE:
        return list(value)
    if kind is _Kind.TABLE:
        return [*value, *value.values()]
    if kind is _Kind.FUNCTION:
        keywords = value.__kwdefaults__ or {}
        return [*(value.__closure__ or ()), *(value.__defaults__ or ()), *keywords.values(), *vars(value).values()]
    if kind is _Kind.BUFFER:
        return [zlib.crc32(value if type(value) is bytearray else value.tobytes())]
    if kind is _Kind.READABLE:
        return [read(value) for cls, read in _READERS.items() if issubclass(type(value), cls)]
    if kind is _Kind.RANDOM:  # the one that the `random` module keeps is not the project's
        return [] if value is getattr(sys.modules.get("random"), "_inst", None) else [*_random.Random.getstate(value)]
    return [] if kind in (_Kind.BEYOND, _Kind.OPAQUE) else _referents(value)
