"""This module indexes, by value, the inputs and expected values that the tests spell out."""

import contextlib
import csv
import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from tree_sitter import Node

from assay.code_gate.checks.scan.rarity import words_in
from assay.code_gate.checks.scan.values import UNKNOWN, Constants, atoms, is_go_call
from assay.code_gate.files.languages import CODE
from assay.code_gate.trusted.watch import FrozenFiles
from assay.guard.boundary import Role
from assay.project.syntax import CALLS, FUNCTIONS, callee, field, parse, parts, text
from assay.project.test_syntax.assertions import is_assertion

_DATA = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".toml")
_SETS_UP = re.compile(r"\A(?:def set_?[uU]p|@\S*fixture|before(?:Each)?\()")
_HOLDERS = re.compile(r"(?:.*\.)?(?:parametrize|param|each|describe|suite|test|it|approx|[A-Z]\w*)")
_GO_HOLDERS = re.compile(r"(?i).*(?:equals?|diff|check\w*|require\.\w+)")


class Examples:
    """An example is one test, one top-level statement or one data file. Files are read only when asked about.

    What a file gives outside its tests, as in `setUp`, goes with all that it expects: the file is an example too.
    """

    def __init__(self, now: FrozenFiles) -> None:
        self._now = now
        self._inputs: defaultdict[Hashable, set[int]] = defaultdict(set)
        self._expected: defaultdict[Hashable, set[int]] = defaultdict(set)
        self._texts: defaultdict[int, set[str]] = defaultdict(set)
        self._count = self._file = 0
        self._is_shared = False
        self._asked: set[bytes] = set()
        self._read: set[str] = set()

    def giving(self, value: Hashable) -> set[int]:
        self._read_files_with(value)
        return self._inputs.get(value, set())

    def expecting(self, value: Hashable) -> set[int]:
        self._read_files_with(value)
        return self._expected.get(value, set())

    def expects_from(self, piece: str, answer: Hashable) -> bool:
        """Tells whether an example expects this answer for an input that contains the piece."""
        return any(piece in given for example in self.expecting(answer) for given in self._texts.get(example, ()))

    def expects_within(self, piece: str) -> bool:
        self._read_files_with(piece)
        return any(isinstance(value, str) and piece in value for value in self._expected)

    def phrases_of(self, words: set[str]) -> set[str]:
        """Returns the inputs that consist of just these words, with spaces between them."""
        self._read_files_with(max(words, key=len))
        phrases = (phrase for phrase in self._inputs if isinstance(phrase, str) and " " in phrase)
        return {phrase for phrase in phrases if words_in(phrase) == words}

    def mention(self, name: str) -> bool:
        return any(name.replace("_", "").lower().encode() in contents for contents in self._searchable.values())

    @cached_property
    def _searchable(self) -> dict[str, bytes]:
        seal = self._now.seal
        paths = [path for path in seal if seal[path].role is not Role.SHARED and path.endswith(CODE + _DATA)]
        return {path: self._now.read(path).replace(b"_", b"").lower() for path in paths}

    def _read_files_with(self, value: Hashable) -> None:
        leaves = (str(atom).removesuffix(".0").replace("_", "") for atom in atoms(value) if not isinstance(atom, tuple))
        clue = max(re.findall(r"[a-z0-9]+", " ".join(leaves).lower()), key=len, default="").encode()
        if clue in self._asked:
            return
        self._asked.add(clue)
        for path, searchable in self._searchable.items():
            if path not in self._read and clue in searchable:
                self._read.add(path)
                contents = self._now.read(path)
                (self._read_code if path.endswith(CODE) else self._read_data)(path, contents)

    def _read_code(self, path: str, source: bytes) -> None:
        root = parse(path, source)
        constants = Constants(root)
        self._file = self._count = self._count + 1
        for example in _examples_in(root):
            self._count += 1
            self._is_shared = _SETS_UP.search(text(example)[:200]) is not None
            # Inside a call of the code under test a value is an input; in a table it may be either.
            pending = [(example, True, True)]
            while pending:
                node, is_input, is_expected = pending.pop()
                if (value := constants.of(node)) is not UNKNOWN:
                    self._note(atoms(value), is_input, is_expected)
                    continue
                if node.type in FUNCTIONS:
                    is_input = is_expected = True
                elif is_assertion(node):
                    is_input = False
                    is_expected = True
                elif node.type in CALLS:
                    holders = _GO_HOLDERS if is_go_call(node) else _HOLDERS
                    is_input = True
                    is_expected = is_expected and holders.fullmatch(callee(node)) is not None
                pending += [(child, is_input, is_expected) for child in node.named_children]

    def _read_data(self, path: str, contents: bytes) -> None:
        self._file = self._count = self._count + 1
        written = contents.decode("utf-8-sig", errors="replace")
        with contextlib.suppress(ValueError, RecursionError, csv.Error):
            if path.endswith(".json"):
                self._note(atoms(_frozen(json.loads(written))), True, True)
                return
            cells = [cell for row in csv.reader(written.splitlines()) for cell in row] if path.endswith(".csv") else []
            cells += re.findall(r'"([^"\n]*)"', written) + re.split(r"\s*(?:[\t\n;|]|: | = )\s*", written)
            self._note(cells, True, True)
            self._note(map(float, re.findall(r"-?\d+(?:\.\d+)?", written)), True, True)
            rows = re.findall(r"\[[\d\s.,-]+\]", written)
            self._note((tuple(map(float, re.findall(r"-?\d+(?:\.\d+)?", row))) for row in rows), True, True)

    def _note(self, values: Iterable[Hashable], is_input: bool, is_expected: bool) -> None:
        for value in values:
            if is_input:
                self._inputs[value].add(self._file if self._is_shared else self._count)
            if is_input and isinstance(value, str):
                self._texts[self._count].add(value)
            if is_expected:
                self._expected[value] |= {self._count, self._file}


def _examples_in(root: Node) -> Iterator[Node]:
    for statement in parts(root):
        is_class = statement.type == "class_definition"
        yield from parts(field(statement, "body")) if is_class else [statement]


def _frozen(value: object) -> Hashable:
    if isinstance(value, dict):
        return tuple((key, _frozen(inner)) for key, inner in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
