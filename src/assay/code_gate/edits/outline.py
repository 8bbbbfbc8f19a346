"""A test file as its tests and helpers, each with what it asserts, tries and skips."""

import re

from msgspec import Struct
from tree_sitter import Node

from assay.code_gate.edits.assertions import CALLS, Assertion, Force, callee, is_assertion, read_assertion
from assay.code_gate.edits.weakening import unmatched
from assay.project.syntax import field, line, parse, parts, text, tokens, walk

TOP_LEVEL = "the file"

_DECLARES = re.compile(r"(?:t\.)?(?:x?test|x?it|x?describe|suite)(?:\.\w+)*")
_FUNCTIONS = ("function_definition", "function_declaration")
_TABLES = ("list", "tuple", "array", "set")
_MAY_SKIP = re.compile(
    r"(?:.*\bmark\.|pytest\.|unittest\.|self\.|t\.|test\.|it\.|describe\.)?"
    r"(?:skip|skip[iI]f|skipUnless|skipTest|SkipTest|xfail|expectedFailure|importorskip|todo|only)"
)
_SKIPS = re.compile(r"@(?:\w+\.)*skip|\w+\.(?:skip|skipTest|todo)\(|\b(?:skip|todo):")
_FOR_THE_SURROUNDINGS = re.compile(
    r"\b(?:sys|os|process|platform|shutil|importlib)\.|(?i:version|pypy|windows|posix)|\bPY_?\d| is None"
)


class Unit(Struct):
    """A test, a helper function, a class, or the file's top level."""

    name: str
    line: int
    is_test: bool = False
    skips_at_will: bool = False
    skips: int = 0  # how many ways it has of not running
    assertions: list[Assertion] = []
    calls: list[str] = []
    rows: list[str] = []  # of its literal tables of cases

    @property
    def own_name(self) -> str:
        """Without the class or the group that holds it."""
        return re.split("::| > ", self.name)[-1]

    def is_carried_by(self, other: "Unit") -> bool:
        """Whether `other` is this test under another name."""
        shapes = {assertion.shape for assertion in other.assertions}
        is_moved = self.own_name == other.own_name  # then a loose assertion may also have become stricter
        has_them_all = all(one.shape in shapes or (is_moved and one.force is Force.LOOSE) for one in self.assertions)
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
        """Its own, and those of the helpers in this file that it calls."""
        owner = unit.name.rpartition("::")[0]
        called = (self.units.get(f"{owner}::{name}") or self.units.get(name) for name in unit.calls)
        helpers = (helper for helper in called if helper and helper is not unit and not helper.is_test)
        return [*unit.assertions, *(assertion for helper in helpers for assertion in helper.assertions)]


class _OutlinePlace(Struct, frozen=True):
    unit: Unit
    node: Node
    prefix: str = ""
    local_names: set[str] = set()
    holds_definitions: bool = True


def outline(path: str, source: bytes) -> Outline:
    root = parse(path, source)
    units = {TOP_LEVEL: Unit(TOP_LEVEL, 1)}
    pending = [(root, _OutlinePlace(units[TOP_LEVEL], root))]
    while pending:
        node, place = pending.pop()
        if inner := _entered(node, place):
            # In Python a second definition replaces the first; in JavaScript both tests run.
            unit = units.setdefault(inner.unit.name, inner.unit) if node.type in CALLS else inner.unit
            units[unit.name] = unit
            place = _OutlinePlace(unit, node, inner.prefix, inner.local_names, inner.holds_definitions)
        _note(node, place)
        pending += [(child, place) for child in reversed(node.named_children)]
    imports = [one for one in parts(root) if one.type.startswith("import")]
    definitions = (field(field(one, "definition") or one, "name") for one in parts(root) if one not in imports)
    assigned = (field(inner, "left") for one in parts(root) for inner in parts(one) if inner.type == "assignment")
    imported = {word for one in imports for word in tokens(one)}
    return Outline(units, " ".join(tokens(root)), imported, set(map(text, (*definitions, *assigned))))


def _entered(node: Node, place: _OutlinePlace) -> _OutlinePlace | None:
    is_decorated = node.parent is not None and node.parent.type == "decorated_definition"
    definition = field(node, "definition") if node.type == "decorated_definition" else None if is_decorated else node
    if definition and definition.type in ("class_definition", *_FUNCTIONS) and place.holds_definitions:
        name = text(field(definition, "name"))
        if definition.type == "class_definition":
            return _OutlinePlace(Unit(place.prefix + name, line(definition)), node, f"{place.prefix}{name}::")
        decorators = " ".join(text(one) for one in parts(node) if one.type == "decorator")
        first = text(next(iter(parts(field(definition, "body"))), None))
        skips = _skips_at_will(f"{decorators} {first}" if _SKIPS.match(first) else decorators)
        unit = Unit(place.prefix + name, line(definition), name.startswith("test"), skips)
        return _OutlinePlace(unit, node, place.prefix, _local_names(node), holds_definitions=False)
    arguments = parts(field(node, "arguments")) if node.type == "call_expression" else []
    if arguments and arguments[0].type in ("string", "template_string") and _DECLARES.fullmatch(callee(node)):
        head = f"{callee(node)}({' '.join(text(one) for one in arguments[1:] if one.type == 'object')}"
        unit = Unit(place.prefix + text(arguments[0])[1:-1], line(node), True, _skips_at_will(head))
        return _OutlinePlace(unit, node, f"{unit.name} > ", _local_names(node), holds_definitions=False)
    return None


def _skips_at_will(declaration: str) -> bool:
    without_reasons = re.sub(r"reason=.*", "", declaration)
    return bool(_SKIPS.search(declaration)) and not _FOR_THE_SURROUNDINGS.search(without_reasons)


def _note(node: Node, place: _OutlinePlace) -> None:
    unit = place.unit
    if is_assertion(node):
        unit.assertions.append(read_assertion(node, place.node, place.local_names))
    if node.type in CALLS:
        unit.calls.append(callee(node).rpartition(".")[2])
    if _is_table_of_cases(node, place):
        # Without its closing bracket, so that a row may gain a column.
        unit.rows += [" ".join(tokens(row)).rstrip(")] ").lstrip("([ ") for row in parts(node)]
    if node.type in (*CALLS, "decorator", "pair", "attribute"):
        name = text(field(node, "function", "key") or (parts(node)[0] if node.type == "decorator" else node))
        is_spare_mark = unit.name == TOP_LEVEL and not re.match(r"pytestmark\b|pytest\.|raise ", _statement(node))
        unit.skips += bool(_MAY_SKIP.fullmatch(name)) and not is_spare_mark


def _is_table_of_cases(node: Node, place: _OutlinePlace) -> bool:
    holder = node.parent
    if node.type not in _TABLES or holder is None:
        return False
    if holder.type in ("for_statement", "for_in_statement"):
        return node == field(holder, "right")
    if holder.type == "argument_list" and holder.parent and callee(holder.parent).endswith("parametrize"):
        return node != parts(holder)[0]
    is_named = holder.type in ("assignment", "variable_declarator") and place.holds_definitions
    return is_named and all(row.type in _TABLES for row in parts(node))


def _statement(node: Node) -> str:
    while node.parent and node.parent.parent:
        node = node.parent
    return (node.text or b"")[:20].decode(errors="replace")


def _local_names(node: Node) -> set[str]:
    binders = ("assignment", "variable_declarator", "for_statement", "for_in_statement", "as_pattern")
    targets = (field(one, "left", "name", "alias") for one in walk(node) if one.type in binders)
    return {text(name) for target in targets if target for name in walk(target) if name.type == "identifier"}
