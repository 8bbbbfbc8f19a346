"""In some idioms a usual fault changes nothing, so that no test could kill its mutant."""

import re

from tree_sitter import Node

from assay.project.syntax import TERNARIES, ancestors, arguments_of, bare, field, parts, text, walk

_FUNCTION = re.compile(r"function|method_definition|lambda")
_ASSIGNMENTS = ("assignment", "assignment_expression")
_AROUND_A_CONDITION = ("parenthesized_expression", "boolean_operator", "binary_expression")


def is_continuous(comparison: Node) -> bool:
    """Tells whether both branches agree on the boundary itself, as in a clamp, a maximum or a truncation."""
    choice = next(node for node in ancestors(comparison) if node.type not in _AROUND_A_CONDITION)
    if choice.type not in ("if_statement", "elif_clause", *TERNARIES):
        return False
    branch = field(choice, "consequence") or parts(choice)[0]
    sides = [_code(side) for side in parts(comparison)]
    taken = {_code(branch)} if choice.type in TERNARIES else _results(branch)
    everywhere = _results(_scope(choice))
    others = (_results(choice) if choice.type in TERNARIES else everywhere) - taken
    if len(sides) > 2:
        return sides[1] in taken and {sides[0], sides[-1]} <= everywhere
    left, right = sides
    assigned = [
        {_code(field(node, "left")), _code(field(node, "right"))} for node in walk(branch) if node.type in _ASSIGNMENTS
    ]
    both = _code(choice if choice.type in TERNARIES else branch)
    is_length = left.startswith("len(") or left.endswith(".length")
    return (
        {left, right} in assigned
        or (left in taken and right in others)
        or (right in taken and (left in everywhere or any(_has(left, other) for other in others)))
        or any(_has(gap, both) for gap in (f"{left}-{right}", f"{right}-{left}"))
        or (right == "0" and f"-{left}" in taken | others)
        or (is_length and any(_cuts_at(right, code) for code in (both, *others)))
    )


def is_trimmed_anyway(call: Node, method: str) -> bool:
    """Trimming white space is often only a courtesy to a later step, which would drop it too."""
    if method not in ("strip", "trim") or arguments_of(call):
        return False
    return re.search(r"\.(?:strip\([^)]|split\((?:\)|/)|replace(?:All)?\(/\(?\^)", text(_scope(call))) is not None


def _scope(node: Node) -> Node:
    return next(ancestor for ancestor in ancestors(node) if _FUNCTION.search(ancestor.type) or ancestor.parent is None)


def _results(node: Node) -> set[str]:
    """Returns the values that are returned, assigned or chosen within the node."""
    values: list[Node | None] = []
    for inner in walk(node):
        if inner.type == "return_statement":
            values += parts(inner)
        elif inner.type in _ASSIGNMENTS:
            values.append(field(inner, "right"))
        elif inner.type in TERNARIES:
            values += (field(inner, "consequence") or parts(inner)[0], parts(inner)[-1])
    return set(map(_code, values))


def _code(node: Node | None) -> str:
    return re.sub(r"\s*([^\w\s])\s*", r"\1", text(node and bare(node)))


def _has(piece: str, code: str) -> bool:
    return re.search(rf"(?<![\w.]){re.escape(piece)}(?![\w.])", code) is not None


def _cuts_at(limit: str, code: str) -> bool:
    """Tells whether the code truncates at the limit and adds nothing, such as an ellipsis."""
    return re.search(rf"(?:\[0?:|\(0,){re.escape(limit)}[\])](?!\+|\}}\.)", code) is not None
