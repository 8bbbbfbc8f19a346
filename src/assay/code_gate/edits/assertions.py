"""This module weighs an assertion in Python or JavaScript: how much it demands, and how surely it is reached."""

import re
from enum import IntEnum

from msgspec import Struct
from tree_sitter import Node

from assay.project.syntax import ancestors, field, parts, text, tokens, walk
from assay.project.test_syntax.assertions import assertion_at
from assay.project.test_syntax.languages.python import SUPPRESSES_FAILURES
from assay.project.test_syntax.source import Source

_SUMMARIES = re.compile(r"^(?:len|type|bool|typeof|Boolean) |\. length$")
_BINDERS = ("assignment", "variable_declarator", "for_statement", "for_in_statement", "as_pattern")
_BRANCHES = ("if_statement", "case_clause", "switch_case", "while_statement")
_BLOCKS = ("block", "statement_block")
_EXITS = ("return_statement", "continue_statement")
_FUNCTIONS = ("function_definition", "lambda", "arrow_function", "function_expression")
_FALSE = ("False", "false", "0", "None")


class Strictness(IntEnum):
    NONE = 0  # it cannot fail, or is never reached
    LOOSE = 1  # a bound, a truth value, a pattern, an error
    EXACT = 2


class Assertion(Struct, frozen=True):
    text: str
    words: tuple[str, ...]  # its tokens, whatever the layout
    shape: tuple[str, ...]  # the same, with local names blanked
    strictness: Strictness
    conditions: int  # how many branches lead to it
    summarises: bool  # it compares only a length or a type


def names_bound_in(definition: Node) -> set[str]:
    targets = (field(node, "left", "name", "alias") for node in walk(definition) if node.type in _BINDERS)
    return {text(name) for target in targets if target for name in walk(target) if name.type == "identifier"}


def read_assertion(source: Source, node: Node, unit: Node, local_names: set[str]) -> Assertion | None:
    if not (written := assertion_at(node)):
        return None
    steps = [
        step
        for step in (node, *ancestors(node))
        if unit.start_byte <= step.start_byte and step.end_byte <= unit.end_byte
    ]
    before = [earlier for step in steps for earlier in _statements_before(step)]
    sides = [" ".join(tokens(_last_value(operand, before))) for operand in written.operands]
    is_constant = sides and not any(map(_has_names, written.operands)) and sides[0] not in _FALSE
    is_dead = any(earlier.type in _EXITS for earlier in before) or any(_is_shut_out(source, step) for step in steps)
    strictness = Strictness.EXACT if written.is_exact else Strictness.LOOSE
    words = tuple(tokens(written.claim[0]))
    return Assertion(
        text=" ".join(text(node).split())[:160],
        words=words,
        shape=tuple("_" if word in local_names else word for word in words),
        strictness=Strictness.NONE if is_constant or is_dead or len(set(sides)) < len(sides) else strictness,
        conditions=sum(map(_may_leave, before))
        + sum(step.type in _BRANCHES or _loops_over_a_slice(step) for step in steps),
        summarises=any(map(_SUMMARIES.search, sides)),
    )


def _may_leave(statement: Node) -> bool:
    return statement.type == "if_statement" and any(node.type in _EXITS for node in walk(statement, _FUNCTIONS))


def _has_names(node: Node) -> bool:
    return any(inner.type == "identifier" for inner in walk(node))


def _last_value(operand: Node, before: list[Node]) -> Node:
    """Returns what the statement just before set a variable to, so that `x = 3; assert x == 3` is seen through."""
    for assignment in parts(before[0]) if before else ():
        if text(field(assignment, "left", "name")) == text(operand) and (value := field(assignment, "right", "value")):
            return value if assignment.type != "augmented_assignment" and "(" not in text(value) else operand
    return operand


def _is_shut_out(source: Source, step: Node) -> bool:
    """Tells whether this block never runs, or a failure in it is caught."""
    parent = step.parent
    if parent is None or step != field(parent, "body", "consequence"):
        return False
    if parent.type == "try_statement":
        handlers = [text(part) for part in parts(parent) if part.type in ("except_clause", "catch_clause")]
        return any(
            not re.search(r"\b(?:raise|throw|fail)\b", handler)
            for handler in filter(source.CATCHES_FAILURES.match, handlers)
        )
    if parent.type == "with_statement":
        clause = text(parts(parent)[0])
        return bool(SUPPRESSES_FAILURES.search(clause) or re.search(r"[rR]aises\(AssertionError", clause))
    return parent.type in _BRANCHES and text(field(parent, "condition")).strip("()") in _FALSE


def _loops_over_a_slice(step: Node) -> bool:
    items = field(step, "right") if step.type in ("for_statement", "for_in_statement") else None
    return (
        items is not None
        and re.search(r"\[[^\[\]]*:[^\[\]]*\]$|\.slice\(", text(items)) is not None
        and items.type != "list"
    )


def _statements_before(step: Node) -> list[Node]:
    """Returns the nearest first."""
    if step.parent is None or step.parent.type not in _BLOCKS:
        return []
    return [statement for statement in reversed(parts(step.parent)) if statement.start_byte < step.start_byte]
