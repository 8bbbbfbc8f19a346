"""Operators put faults into Python, JavaScript and TypeScript. Each seldom leaves the behaviour as it was."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node

from assay.alignment.strength.equivalence import is_continuous, is_trimmed_anyway
from assay.alignment.strength.spared import is_logging
from assay.project.syntax import CALLS, TERNARIES, bare, field, parts, text

_BOUNDARY = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPPOSITES = {"<": ">=", ">": "<=", "==": "!=", "===": "!==", "is": "is not"}
_NEGATION = _OPPOSITES | {new: old for old, new in _OPPOSITES.items()}
_MEMBERSHIP = {"in": "not in", "not in": "in"}
_LOGIC = {"and": "or", "or": "and", "&&": "||", "||": "&&"}
_ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "%": "*", "++": "--", "--": "++"}
_ARITHMETIC |= {"+=": "-=", "-=": "+=", "*=": "/=", "/=": "*="}
_TRUTH = {"True": "False", "False": "True", "true": "false", "false": "true"}
_EXTREMES = {"min": "max", "max": "min", "Math.min": "Math.max", "Math.max": "Math.min"}

_COMPARISONS = ("comparison_operator", "binary_expression")
_OPERATIONS = (
    *("binary_operator", "boolean_operator", "binary_expression", "update_expression"),
    *("augmented_assignment", "augmented_assignment_expression"),
)
_TEXTS = ("string", "template_string", "concatenated_string")
_NUMBERS = ("integer", "float", "number")
_HOLDS_A_VALUE = ("return_statement", "assignment", "assignment_expression", "variable_declarator")
# These give back the type that they were given, so that only a test of the value can miss them.
_REFINING_METHOD = re.compile(
    r"lower|upper|casefold|title|capitalize|[lr]?strip|remove(?:pre|suf)fix|replace(?:All)?"
    r"|to(?:Lower|Upper)Case|trim(?:Start|End)?|filter|toSorted|toReversed"
)
_REFINING_FUNCTION = re.compile(r"abs|round|sorted|reversed|[mM]ath\.(?:abs|round|floor|ceil|trunc)")


class Mutation(NamedTuple):
    node: Node
    replacement: bytes
    change: str
    at: Node | None = None  # where to point, if not at the start of the node


def _sign(node: Node) -> Node | None:
    return field(node, "operator", "operators")


def _swapped(node: Node | None, table: dict[str, str]) -> Mutation | None:
    old = " ".join(text(node).split())
    return Mutation(node, table[old].encode(), f"`{old}` became `{table[old]}`") if node and old in table else None


def _boundary(node: Node, is_python: bool) -> Mutation | None:
    fault = _swapped(_sign(node), _BOUNDARY) if node.type in _COMPARISONS else None
    return fault if fault and not is_continuous(node) else None


def _second_boundary(node: Node, is_python: bool) -> Mutation | None:
    """Mutates the second comparison of `low <= value <= high`."""
    signs = node.children_by_field_name("operators") if node.type == "comparison_operator" else []
    return _swapped(signs[-1], _BOUNDARY) if len(signs) > 1 and not is_continuous(node) else None


def _logic(node: Node, is_python: bool) -> Mutation | None:
    return _swapped(_sign(node), _LOGIC) if node.type in _OPERATIONS else None


def _refinement(node: Node, is_python: bool) -> Mutation | None:
    if node.type not in CALLS or (node.parent and node.parent.type == "expression_statement"):
        return None
    function = field(node, "function")
    arguments = field(node, "arguments")
    method = field(function, "attribute", "property")
    receiver = field(function, "object")
    if receiver and _REFINING_METHOD.fullmatch(text(method)) and not is_trimmed_anyway(node, text(method)):
        return Mutation(node, receiver.text or b"", f"the call of `{text(method)}` was removed", method)
    given = parts(arguments) if arguments and arguments.type != "generator_expression" else []
    if given and _REFINING_FUNCTION.fullmatch(text(function)) and not re.search("splat|spread|keyword", given[0].type):
        return Mutation(node, b"(%s)" % (given[0].text or b""), f"the call of `{text(function)}` was removed")
    return _swapped(function, _EXTREMES)


def _arithmetic(node: Node, is_python: bool) -> Mutation | None:
    fault = _swapped(_sign(node), _ARITHMETIC) if node.type in _OPERATIONS else None
    if fault is None or any(side.type in (*_TEXTS, "list") for side in parts(node)):
        return None
    neutral = "0" if text(fault.node)[0] in "+-" else "1"
    return None if text(field(node, "right")) == neutral else fault


def _constant(node: Node, is_python: bool) -> Mutation | None:
    parent = node.parent
    if node.type in ("true", "false"):
        return _swapped(node, _TRUTH)
    if parent and node.type in _NUMBERS and re.fullmatch(r"(?!0\d)\d[\d_]{0,14}(?:\.\d+)?", text(node)):
        if parent.type in _COMPARISONS and text(_sign(parent)) in _BOUNDARY:
            return None  # the boundary's own mutant asks the same, and knows when not to
        whole, point, fraction = text(node).partition(".")
        return Mutation(node, f"{int(whole) + 1}{point}{fraction}".encode(), "a number grew by 1")
    if parent and node.type == "string" and parent.type in (*_HOLDS_A_VALUE, *TERNARIES) and text(node)[0] in "\"'":
        quote = text(node)[0]  # another kind might end an enclosing f-string
        inside, how = ("", "emptied") if text(node).strip(quote) else ("?", "filled")
        return Mutation(node, f"{quote}{inside}{quote}".encode(), f"a string was {how}")
    return None


def _statement(node: Node, is_python: bool) -> Mutation | None:
    nothing = b"pass" if is_python else b";"
    if node.type in ("raise_statement", "throw_statement"):
        return Mutation(node, nothing, f"the `{node.type[:5]}` was removed")
    call = bare(parts(node)[0]) if node.type == "expression_statement" and parts(node) else None
    if call and call.type in CALLS and not is_logging(call) and not text(call).startswith(("super(", "require(")):
        return Mutation(node, nothing, "a call was removed")
    return None


def _negation(node: Node, is_python: bool) -> Mutation | None:
    if node.type in _COMPARISONS:
        return _swapped(_sign(node), _NEGATION | _MEMBERSHIP if is_python else _NEGATION)
    if node.type == "not_operator" or (node.type == "unary_expression" and text(_sign(node)) == "!"):
        return Mutation(node, parts(node)[0].text or b"", "a negation was removed")
    if node.type not in ("if_statement", "elif_clause", *TERNARIES):
        return None
    condition = bare(field(node, "condition") or parts(node)[1])
    if condition.type in ("not_operator", "unary_expression", "boolean_operator", *_COMPARISONS):
        return None
    return Mutation(
        condition, (b"not (%s)" if is_python else b"!(%s)") % (condition.text or b""), "a condition was negated"
    )


def _returned(node: Node, is_python: bool) -> Mutation | None:
    value = parts(node)[0] if node.type == "return_statement" and parts(node) else None
    if value is None or value.type in ("none", "null", "undefined", "true", "false", "string", *_NUMBERS):
        return None
    nothing = "None" if is_python else "undefined"
    return Mutation(value, nothing.encode(), f"the result became `{nothing}`")


# Those that a weak test is likeliest to miss come first.
OPERATORS: tuple[Callable[[Node, bool], Mutation | None], ...] = (
    _boundary,
    _second_boundary,
    _logic,
    _refinement,
    _arithmetic,
    _constant,
    _statement,
    _negation,
    _returned,
)
