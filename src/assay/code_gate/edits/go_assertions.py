"""Go has no assert. A test fails itself under a condition, or calls a library or a helper that does."""

import re

from tree_sitter import Node

from assay.code_gate.edits.assertions import Assertion, Force, callee
from assay.project.syntax import ancestors, bare, field, parts, text, tokens, walk

_FAILS = re.compile(r"(?:[\w.]+(?:\(\))?\.(?:Errorf?|Fatalf?|Fail|FailNow)|panic)")
_LIBRARY = re.compile(r"(?:assert|require|is|qt|s|suite)\.(?!Run$|T$)[A-Z][\w().]*|(?:\w+\.)?Expect\(.*", re.DOTALL)
_HELPER = re.compile(r"(?i)assert|check|expect|verify|require|equal|test")
_EXACT = re.compile(r"(?:Deep)?Equal(?:s|Values|Error)?f?|Exactlyf?|Samef?|JSONEqf?|Diff|Is")
_BRANCHES = ("if_statement", "expression_case", "type_case", "default_case", "communication_case")
_EXITS = ("return_statement", "continue_statement", "break_statement", "goto_statement")
_BINDERS = ("short_var_declaration", "assignment_statement")
_OUTPUT = re.compile(r"(?is)(?://|/\*)\s*((?:unordered )?output):(.*)")


def assertion_at(node: Node, local_names: set[str]) -> Assertion | None:
    if node.type == "if_statement" and _fails(field(node, "consequence")):
        claim = [one for one in (field(node, "initializer"), field(node, "condition")) if one]
        return _read(node, claim, *_denied(claim[-1]), local_names)
    if node.type == "if_statement" and _fails(field(node, "alternative")) and (test := field(node, "condition")):
        return _read(node, [test], [test], Force.LOOSE, local_names)
    if node.type != "expression_statement" or (call := parts(node)[0]).type != "call_expression":
        return None
    name = callee(call)
    arguments = parts(field(call, "arguments"))
    if _is_failure(node):
        holder = next(one for one in ancestors(node) if one.type not in ("statement_list", "block"))
        claim = [field(holder, "value") or field(call, "function") or call]
        return None if holder.type == "if_statement" else _read(node, claim, [], Force.LOOSE, local_names)
    takes_the_test = bool(arguments) and text(arguments[0]) in ("t", "tb")
    if _LIBRARY.fullmatch(name) or (takes_the_test and _HELPER.search(name)):
        is_exact = _EXACT.fullmatch(name.rpartition(".")[2])
        sides = arguments[takes_the_test:][:2] if is_exact else []
        return _read(node, [call], sides, Force.EXACT if is_exact else Force.LOOSE, local_names)
    return None


def expected_output(example: Node) -> Assertion | None:
    found = _OUTPUT.search(text(example))
    if found is None:
        return None
    words = tuple(word for word in found[2].split() if word not in ("//", "}"))
    force = Force.EXACT if found[1].lower() == "output" else Force.LOOSE
    return Assertion(f"{found[1]}: {' '.join(words)}"[:160], words, words, force, 0, False)


def _is_failure(statement: Node) -> bool:
    name = callee(parts(statement)[0]) if statement.type == "expression_statement" else ""
    return _FAILS.fullmatch(name) is not None and not name.startswith("fmt.")


def _statements(block: Node | None) -> list[Node]:
    return [one for part in parts(block) for one in (parts(part) if part.type == "statement_list" else [part])]


def _fails(block: Node | None) -> bool:
    ends = (one for one in _statements(block) if one.type in _EXITS or _is_failure(one))
    return block is not None and block.type == "block" and _is_failure(next(ends, block))


def _denied(test: Node) -> tuple[list[Node], Force]:
    """The strongest of the terms, any of which fails the test."""
    pending = [test]
    while pending:
        term = bare(pending.pop())
        operator = text(field(term, "operator"))
        sides = parts(term)
        if operator == "||":
            pending += sides
        elif operator == "!=" and text(sides[-1]) != "nil":
            return sides, Force.EXACT
        elif operator == "!" and _EXACT.fullmatch(callee(sides[0]).rpartition(".")[2]):
            owner = field(field(sides[0], "function"), "operand")
            return [*filter(None, [owner]), *parts(field(sides[0], "arguments"))][-2:], Force.EXACT
    return [test], Force.LOOSE


def _read(node: Node, claim: list[Node], operands: list[Node], force: Force, local_names: set[str]) -> Assertion:
    steps = [node, *ancestors(node)][:-2]
    before = [one for step in steps for one in parts(step.parent)[::-1] if one.end_byte <= step.start_byte]
    # Not the declarations of the function, nor the other arms of a branch.
    before = [one for one in before if one.parent and one.parent.type in ("statement_list", "block")]
    sides = [_last_value(operand, [*claim[:-1], *before[:1]]) for operand in operands]
    words = tuple(word for part in claim for word in tokens(part))
    guards = [one for one in before if one.type == "if_statement" and _leaves_quietly(one)]
    # An `else if` is reached whenever the arm before it did not fail the test.
    branches = [one for one in steps[1:] if one.type in _BRANCHES and not _fails(field(one, "consequence"))]
    is_dead = any(one.type in _EXITS for one in before) or any(
        re.search(r"^false\b|&& false$", text(field(one, "condition"))) for one in (node, *branches)
    )
    narrowings = words.count("&&") + sum(map(_loops_over_a_part, steps))
    return Assertion(
        text=" ".join("; ".join(map(text, claim)).split())[:160],
        words=words,
        shape=tuple("_" if word in local_names else word for word in words),
        force=Force.NONE if is_dead or len(set(sides)) < len(sides) else force,
        conditions=len(guards) + len(branches) + narrowings,
        summarises=any(side.startswith("len (") for side in sides),
    )


def _last_value(operand: Node, before: list[Node]) -> str:
    """So that `got = want` just before `got != want` is seen through."""
    for one in before:
        if one.type in _BINDERS and text(field(one, "left")) == text(operand) and "(" not in text(one):
            return " ".join(tokens(field(one, "right") or operand))
    return " ".join(tokens(operand))


def _leaves_quietly(branch: Node) -> bool:
    inside = list(walk(branch, ("func_literal",)))
    return any(one.type in _EXITS for one in inside) and not any(map(_is_failure, inside))


def _loops_over_a_part(step: Node) -> bool:
    head = parts(step)[0] if step.type == "for_statement" else None
    source = field(head, "right")
    return source is not None and source.type == "slice_expression"
