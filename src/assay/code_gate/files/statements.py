"""This module finds the statements of a source file that can run, as opposed to comments and declarations."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, first_part, is_apart_from, line, lines, parse, parts, text

_STATEMENTS = frozenset(
    {
        *("expression_statement", "return_statement", "if_statement", "elif_clause", "for_statement", "with_statement"),
        *("while_statement", "raise_statement", "assert_statement", "delete_statement", "match_statement"),
        *("break_statement", "continue_statement", "for_in_statement", "throw_statement", "switch_statement"),
        *("lexical_declaration", "variable_declaration", "short_var_declaration", "assignment_statement"),
        *("inc_statement", "dec_statement", "go_statement", "defer_statement", "send_statement", "goto_statement"),
        *("expression_switch_statement", "type_switch_statement", "select_statement"),
    }
)
_BODIES = frozenset({"block", "statement_block", "class_body", "switch_body", "statement_list"})
_ONLY_TYPES = frozenset({"ambient_declaration", "interface_declaration", "type_alias_declaration", "type_declaration"})
_NEVER_IN_A_TEST = re.compile(r"""(?:\w+\.)?TYPE_CHECKING|__name__\s*==\s*["']__main__["']""")


def statements_by_line(path: str, contents: bytes, around: set[int] | None = None) -> dict[int, int]:
    """Maps each line that holds a part of a runnable statement to that statement's first line.

    Given `around`, it may leave out the functions that hold none of those lines.
    """
    owners: dict[int, int] = {}
    pending: list[tuple[Node, int]] = [(parse(path, contents), 0)]
    while pending:
        node, start = pending.pop()
        if node.type.endswith("comment") or node.type in _ONLY_TYPES or _does_nothing(node):
            continue
        if not start and is_apart_from(node, around):  # inside a statement, its lines may stand for that one
            continue
        if node.type in _STATEMENTS:
            start = line(node)
            owners[start] = start
        elif node.type in _BODIES:
            start = 0
        if start and not node.named_child_count:
            for number in lines(node):
                owners.setdefault(number, start)
        pending += [(child, start) for child in reversed(list(_children_that_run(node)))]
    return owners


def _children_that_run(node: Node) -> Iterator[Node]:
    is_guard = node.type == "if_statement" and _NEVER_IN_A_TEST.fullmatch(text(field(node, "condition")))
    return (child for child in node.named_children if not (is_guard and child == field(node, "consequence")))


def _does_nothing(node: Node) -> bool:
    """A docstring, a stub's `...` and a name that is only declared compile to no code."""
    inner = first_part(node)
    if node.type == "expression_statement" and inner:
        is_declaration = inner.type == "assignment" and not field(inner, "right")
        return is_declaration or inner.type in ("string", "concatenated_string", "ellipsis")
    if node.type in ("lexical_declaration", "variable_declaration"):
        return not any(field(declarator, "value") for declarator in parts(node))
    return False
