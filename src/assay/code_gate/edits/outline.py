"""An outline shows a test file as its tests and helpers, each with what it asserts, tries and skips."""

import re

from msgspec import Struct
from tree_sitter import Node

from assay.code_gate.edits import assertions, go_assertions
from assay.code_gate.edits.assertions import Assertion, Strictness
from assay.code_gate.edits.weakening import unmatched
from assay.project.syntax import CALLS, callee, field, name_of, parts, text, tokens
from assay.project.test_syntax.languages import read_source
from assay.project.test_syntax.languages.python import undecorated
from assay.project.test_syntax.source import TOP_LEVEL


class Unit(Struct):
    """A unit is a test, a helper function, a class, or the file's top level."""

    name: str
    line: int
    is_test: bool = False
    skips_at_will: bool = False
    skips: int = 0  # how many ways it has of not running
    assertions: list[Assertion] = []
    calls: list[str] = []
    rows: list[str] = []  # the rows of its literal tables of cases

    @property
    def own_name(self) -> str:
        """Returns the name without the class or the suite that holds it."""
        return re.split("::| > ", self.name)[-1]

    def is_carried_by(self, other: "Unit") -> bool:
        """Tells whether `other` is this test under another name."""
        shapes = {assertion.shape for assertion in other.assertions}
        is_moved = self.own_name == other.own_name  # then a loose assertion may also have become stricter
        has_them_all = all(
            old.shape in shapes or (is_moved and old.strictness is Strictness.LOOSE) for old in self.assertions
        )
        is_as_sure = other.is_test and other.skips <= self.skips and set(self.rows) <= set(other.rows)
        return has_them_all and is_as_sure and not unmatched(self.assertions, other.assertions)


class Outline(Struct, frozen=True):
    units: dict[str, Unit]
    words: str
    imported: set[str]
    defined: set[str]

    def find(self, test_id: str) -> Unit | None:
        name = test_id.partition("::")[2]
        return self.units.get(name) or self.units.get(name.partition("/" if ".go::" in test_id else "[")[0])

    def assertions_of(self, unit: Unit) -> list[Assertion]:
        """Returns the unit's own assertions, and those of the helpers in this file that it calls."""
        owner = unit.name.rpartition("::")[0]
        called = (self.units.get(f"{owner}::{name}") or self.units.get(name) for name in unit.calls)
        helpers = (helper for helper in called if helper and helper is not unit and not helper.is_test)
        return [*unit.assertions, *(assertion for helper in helpers for assertion in helper.assertions)]


class _OutlinePlace(Struct, frozen=True):
    unit: Unit
    node: Node
    prefix: str = ""
    local_names: set[str] = set()
    in_function: bool = False


def outline(path: str, contents: bytes) -> Outline:
    source = read_source(path, contents)
    reader = go_assertions if path.endswith(".go") else assertions
    units = {TOP_LEVEL: Unit(TOP_LEVEL, 1)}
    pending = [(source.root, _OutlinePlace(units[TOP_LEVEL], source.root))]
    while pending:
        node, place = pending.pop()
        if definition := source.definition_at(node, place.in_function):
            name = place.prefix + definition.name
            if definition.replaces or name not in units:
                units[name] = Unit(name, definition.line, definition.is_test)
            units[name].skips_at_will |= definition.skips_at_will
            prefix = name + definition.separator if definition.separator else place.prefix
            local_names = set() if definition.is_class else reader.names_bound_in(node)
            place = _OutlinePlace(units[name], node, prefix, local_names, in_function=not definition.is_class)
        unit = place.unit
        if assertion := reader.read_assertion(source, node, place.node, place.local_names):
            unit.assertions.append(assertion)
        if node.type in CALLS:
            unit.calls.append(callee(node).rpartition(".")[2])
        unit.rows += source.case_rows(node, place.in_function)
        unit.skips += source.may_skip(node, unit.name == TOP_LEVEL)
        pending += [(child, place) for child in reversed(node.named_children)]
    return Outline(units, " ".join(tokens(source.root)), *_imported_and_defined(source.root))


def _imported_and_defined(root: Node) -> tuple[set[str], set[str]]:
    imported: set[str] = set()
    defined: set[str] = set()
    for statement in parts(root):
        if statement.type in ("import_statement", "import_from_statement", "import_alias"):
            imported.update(tokens(statement))
        else:
            defined.add(name_of(undecorated(statement)))
            defined.update(text(field(part, "left")) for part in parts(statement) if part.type == "assignment")
    return imported, defined
