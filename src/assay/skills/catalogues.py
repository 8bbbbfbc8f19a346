"""A project's own lists of values, which belong in its profiles and in no skill."""

import contextlib
import csv
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.spelling import plain
from assay.project.config import MAX_CONFIG
from assay.project.documents import Document, contents_of
from assay.project.tree import survey

SEVERAL = 3
_EVERYONES = frozenset(
    ["yes", "no", "true", "false", "none", "null", "n/a", "other", "before", "after", "low", "medium", "high"]
)
_WORD = re.compile(r"[a-z0-9]+|[^\W_]")  # Chinese goes by the character
_BETWEEN_ITEMS = re.compile(r"[,;|\t\"'`\[\]()<>=:/*\u3001]|^\s*(?:[-+]|\d+\.)\s")
_TYPES = tuple(Type)

_Key = str | tuple[str, ...]


class Catalogues:
    def __init__(self, roots: Iterable[Path]) -> None:
        self._owners: dict[_Key, set[str]] = {}
        self._lengths: dict[str, set[int]] = {}  # of the phrases that start with each word
        self._enough: dict[str, int] = {}
        for root in roots:
            for name in sorted(survey(root).files):
                for field, choices, aliases in _catalogues_of(root / name):
                    self._add(f"field {field} in {name}", choices, aliases)

    def _add(self, owner: str, choices: list[str], aliases: list[str]) -> None:
        self._enough[owner] = 2 if len(choices) <= 2 else SEVERAL
        for value in (*choices, *aliases):
            words = tuple(_WORD.findall(plain(value)))
            if len(value) < 2 or plain(value) in _EVERYONES or not any(map(str.isalpha, value)) or not words:
                continue
            if value.isascii() and value.isalpha():
                self._owners.setdefault(value, set()).add(owner)
            else:
                self._owners.setdefault(words, set()).add(owner)
                self._lengths.setdefault(words[0], set()).add(len(words))

    def found_in(self, text: str) -> Iterator[tuple[int, str]]:
        """Yields each catalogue in the text, with the line of its first value."""
        if _profile_fields(text):
            yield 1, "a recovery profile"
        seen: dict[str, dict[_Key, int]] = {}
        for number, line in enumerate(text.split("\n") if self._owners else (), 1):
            for key in self._keys(line):
                for owner in self._owners.get(key, ()):
                    seen.setdefault(owner, {}).setdefault(key, number)
        for owner, lines in seen.items():
            if len(lines) >= self._enough[owner]:
                yield min(lines.values()), f"{len(lines)} values of {owner}"

    def _keys(self, line: str) -> Iterator[_Key]:
        # A plain word may be prose, so it counts only in capitals or as an item of a list.
        yield from re.findall(r"\b[A-Z]{2,}\b", line, re.ASCII)
        yield from (item.strip(" .\r") for item in _BETWEEN_ITEMS.split(line))
        words = _WORD.findall(plain(line))
        for at, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                yield tuple(words[at : at + length])


def _profile_fields(text: str) -> dict[str, dict[str, Any]]:
    """Reads a profile more leniently than `recover`: one with a mistake in it still holds a catalogue."""
    try:
        fields = tomllib.loads(text).get("fields") if "fields" in text and len(text) <= MAX_CONFIG else None
    except (ValueError, RecursionError):
        return {}
    tables = fields.items() if isinstance(fields, dict) else ()
    typed = {name: field for name, field in tables if isinstance(field, dict) and field.get("type") in _TYPES}
    return typed if any(field.keys() & {"column", "choices", "choices_file"} for field in typed.values()) else {}


def _catalogues_of(file: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    suffix = file.suffix.lower()
    if suffix == ".toml":
        for name, field in _profile_fields(_text_of(file, MAX_CONFIG)).items():
            choices = [*_strings(field.get("choices")), *_listed(file.parent, field.get("choices_file"))]
            yield name, choices, _strings(field.get("aliases"))
    elif suffix in (".json", ".yaml", ".yml") and "enum" in (text := _text_of(file, MAX_CONFIG)) and "fields" in text:
        with contextlib.suppress(AssayError, LookupError, TypeError, AttributeError):  # it is no Table Schema
            for field in Document(text.encode(), file.name).value["fields"]:
                yield field["name"], _strings(field.get("constraints", {}).get("enum")), []


def _listed(folder: Path, name: object) -> list[str]:
    if not isinstance(name, str):
        return []
    lines = _text_of(folder / name, 16 * MAX_CONFIG).splitlines()
    with contextlib.suppress(csv.Error):
        lines = [row[0] for row in csv.reader(lines) if row] if name.lower().endswith(".csv") else lines
    return [line.strip() for line in lines if line.strip()]


def _text_of(file: Path, most: int) -> str:
    with contextlib.suppress(AssayError, OSError):
        return contents_of(file, most).decode("utf-8-sig", "replace") if file.is_file() else ""
    return ""


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for inner in value for text in _strings(inner)]
    return [str(value)] if isinstance(value, str) else []
