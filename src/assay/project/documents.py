"""Reads a YAML or JSON document, within limits."""

import json
import math
import os
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any, NoReturn, TypeVar

import msgspec

from assay.core.errors import AssayError
from assay.project.conform import KeyPath, MismatchError, Unquoted, conform, dotted, found_at

MAX_DOCUMENT = 16 << 20
MAX_VALUES = 1_000_000  # with aliases expanded
MAX_NESTING = 60
_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPED = tuple(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))

T = TypeVar("T")


class Document:
    def __init__(self, contents: bytes, name: str, repeatable: Collection[str] = ()) -> None:
        """In YAML, a `repeatable` key may come again: it is then kept in its place, with a number after a space."""
        self.name = name
        self._repeatable = repeatable
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[object, int, int]] = {}  # each with its size and depth
        self._size = self._deepest = 0
        text = as_text(contents, name)
        try:
            self.value: Any = json.loads(
                text, object_pairs_hook=self._object, parse_int=Unquoted, parse_constant=self._constant
            )
            self._measure(self.value, 0)
        except RecursionError:
            self._refuse_size(f"nests more than {MAX_NESTING} deep")
        except ValueError as error:
            if name.lower().endswith(".json"):
                raise AssayError(
                    f"{name} is not valid JSON: {error}{found_at(text, error)}", "correct it there"
                ) from None
            self.value = self._yaml(text)

    def read(self, record: type[T]) -> T:
        try:
            return conform(self.value, record)
        except MismatchError as error:
            self.refuse(error.path, error.problem, error.remedy)
        except msgspec.ValidationError as error:
            self.refuse((), str(error))

    def plain(self) -> Any:
        return self.read(Any)

    def line(self, path: KeyPath) -> int | None:
        return next((self._lines[path[:end]] for end in range(len(path), 0, -1) if path[:end] in self._lines), None)

    def refuse(self, path: KeyPath, problem: str, remedy: str = "correct that value") -> NoReturn:
        line = self.line(path)
        place = f"{self.name}, line {line}" if line else self.name
        raise AssayError(": ".join(filter(None, (place, dotted(path), problem))), remedy) from None

    def _refuse_size(self, limit: str) -> NoReturn:
        raise AssayError(f"{self.name} {limit}", "make it simpler") from None

    def _constant(self, word: str) -> NoReturn:
        self.refuse((), f"{word} is no number")

    def _object(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(mapping := dict(pairs)) < len(pairs):
            keys = sorted(_SURROGATE.sub("?", key) for key, _ in pairs)
            self.refuse((next(a for a, b in pairwise(keys) if a == b),), "the key is there twice")
        return mapping

    def _measure(self, value: object, depth: int) -> None:
        self._count(1, depth)
        # JSON's grammar allows both, but neither could be stored.
        if isinstance(value, float) and not math.isfinite(value):
            self.refuse((), "a number in it is too large")
        text = "".join(value) if isinstance(value, dict) else value
        if isinstance(text, str) and (half := _SURROGATE.search(text)):
            self.refuse((), f"{half[0]!a} is half of a character")
        if isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                self._measure(inner, depth + 1)

    def _count(self, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if self._size > MAX_VALUES:
            self._refuse_size(f"has more than {MAX_VALUES:,} values, counting what its aliases repeat")
        if depth > MAX_NESTING:
            self._refuse_size(f"nests more than {MAX_NESTING} deep")

    def _yaml(self, text: str) -> object:
        """Uses the parser's events, because PyYAML's loaders expand aliases without limit, and guess at types."""
        import yaml

        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        try:
            documents = [self._node(event, events, ()) for event in events if isinstance(event, yaml.NodeEvent)]
        except yaml.YAMLError as error:
            problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
            raise AssayError(f"{self.name} is not valid YAML or JSON: {problem}", "correct it there") from None
        documents = [document for document in documents if document != ""]
        if len(documents) != 1:
            raise AssayError(f"{self.name} has {len(documents) or 'no'} documents in it", "it must have one")
        return documents[0]

    def _node(self, event: Any, events: Iterator[Any], path: KeyPath) -> object:
        kind = type(event).__name__
        before = self._size
        deepest = self._deepest
        self._lines.setdefault(path, event.start_mark.line + 1)
        if kind == "AliasEvent":
            value, size, depth = self._anchors.get(event.anchor) or self.refuse(path, f"*{event.anchor} is not defined")
            self._count(size, len(path) + depth)
            return value
        self._deepest = 0
        self._count(1, len(path))
        if kind == "ScalarEvent":
            self._size += len(event.value) // 64  # a long text counts for more
            is_text = event.tag not in _TYPED and (event.style or event.tag)
            value = event.value if is_text else Unquoted(event.value)
        elif kind == "SequenceStartEvent":
            value = [self._node(child, events, (*path, at)) for at, child in enumerate(_until_the_end(events))]
        else:
            value = self._mapping(events, path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before, self._deepest - len(path)
        self._deepest = max(self._deepest, deepest)
        return value

    def _mapping(self, events: Iterator[Any], path: KeyPath) -> dict[str, object]:
        written: dict[str, object] = {}
        merged: dict[str, object] = {}
        for event in _until_the_end(events):
            key = event.value if type(event).__name__ == "ScalarEvent" else self.refuse(path, "a key must be text")
            if key in written and key.lower() in self._repeatable:
                key = f"{key} {len(written)}"
            self._lines[*path, key] = event.start_mark.line + 1
            if key in written:
                self.refuse((*path, key), "the key is there twice", "remove one")
            value = self._node(next(events), events, (*path, key))
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and not event.style and all(isinstance(source, dict) for source in sources):
                for source in reversed(sources):  # the first has the last word
                    merged |= source
            else:
                written[key] = value
        return merged | written


def contents_of(file: os.PathLike[str], most: int = MAX_DOCUMENT) -> bytes:
    """Reads at most one byte more than `most`, so that the caller can tell a file that is too large."""
    try:
        with open(file, "rb") as stream:
            return stream.read(most + 1)
    except OSError as error:
        raise AssayError(f"cannot read {os.fspath(file)[:200]}: {error.strerror}", "check the name") from None


def as_text(contents: bytes, name: str) -> str:
    if len(contents) > MAX_DOCUMENT:
        raise AssayError(f"{name} is larger than {MAX_DOCUMENT >> 20} MiB", "split it")
    try:
        return contents.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise AssayError(f"{name} is not UTF-8 text", "save it as UTF-8") from None


def _until_the_end(events: Iterator[Any]) -> Iterator[Any]:
    while not type(event := next(events)).__name__.endswith("EndEvent"):
        yield event
