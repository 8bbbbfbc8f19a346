"""A Go test file as its tests and helpers. Subtests belong to the function that starts them."""

import re

from tree_sitter import Node

from assay.code_gate.edits.assertions import callee
from assay.code_gate.edits.go_assertions import assertion_at, expected_output
from assay.code_gate.edits.outline import TOP_LEVEL, Outline, Unit
from assay.project.syntax import ancestors, bare, field, line, parse, parts, text, tokens, walk

_TEST = re.compile(r"(?:Test|Fuzz|Example)(?![a-z]|Main$)\w*")
_SKIPS = re.compile(r".+\.Skip(?:f|Now)?")
_FOR_THE_SURROUNDINGS = re.compile(r"\b(?:runtime|os|exec|testing)\.|\berr != nil|(?i:version|windows|race)")
_CONSTRAINT = re.compile(rb"(?m)^//(?:go:build| *\+build) +(.*\S)")
_BINDERS = ("short_var_declaration", "range_clause", "var_spec", "parameter_declaration")
_TABLES = ("slice_type", "array_type", "implicit_length_array_type", "map_type")


def go_outline(path: str, source: bytes) -> Outline:
    root = parse(path, source)
    units = {TOP_LEVEL: Unit(TOP_LEVEL, 1)}
    for declaration in parts(root):
        unit = units[TOP_LEVEL]
        if declaration.type in ("function_declaration", "method_declaration"):
            name = text(field(declaration, "name"))
            unit = units.setdefault(name, Unit(name, line(declaration), _TEST.fullmatch(name) is not None))
        _fill(unit, declaration)
    return Outline(units, " ".join(tokens(root)), set(), set())


def new_constraint(path: str, before: bytes, after: bytes) -> str:
    """The build tags that an old Go file has gained or changed. They may keep it from running elsewhere."""
    old, new = (_CONSTRAINT.findall(re.split(rb"(?m)^package ", side)[0]) for side in (before, after))
    is_changed = path.endswith(".go") and before and new and set(old).isdisjoint(new)
    return new[0].decode(errors="replace") if is_changed else ""


def _fill(unit: Unit, declaration: Node) -> None:
    binders = (node for node in walk(declaration) if node.type in _BINDERS)
    local_names = {
        text(name) for one in binders for name in parts(field(one, "left")) or one.children_by_field_name("name")
    }
    if unit.name.startswith("Example") and (output := expected_output(declaration)):
        unit.assertions.append(output)
    for node in walk(declaration):
        if assertion := assertion_at(node, local_names):
            unit.assertions.append(assertion)
        if node.type == "call_expression":
            unit.calls.append(callee(node).rpartition(".")[2])
            if _SKIPS.fullmatch(callee(node)):
                unit.skips += 1
                reasons = (text(one).partition("{")[0] for one in ancestors(node) if one.type == "if_statement")
                unit.skips_at_will |= not any(map(_FOR_THE_SURROUNDINGS.search, reasons))
        if _is_table_of_cases(node):
            # Without its closing brace, so that a row may gain a column.
            unit.rows += [" ".join(tokens(row)).rstrip("} ").lstrip("{ ") for row in parts(field(node, "body"))]


def _is_table_of_cases(node: Node) -> bool:
    kind = field(node, "type")
    holder = node.parent
    if node.type != "composite_literal" or kind is None or kind.type not in _TABLES or holder is None:
        return False
    if holder.type == "range_clause":
        return True
    rows = (bare(field(row, "value") or row) for row in parts(field(node, "body")))
    return holder.type == "expression_list" and all(row.type in ("literal_value", "composite_literal") for row in rows)
