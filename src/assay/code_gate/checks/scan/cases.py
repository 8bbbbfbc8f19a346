"""This module finds where source maps particular values to particular answers: in branches and tables."""

import re
from collections.abc import Hashable, Iterator

from msgspec import Struct
from tree_sitter import Node

from assay.code_gate.checks.scan.guards import Selections, both, branches
from assay.code_gate.checks.scan.values import MAPPINGS, SEQUENCES, UNKNOWN, Constants, unwrapped
from assay.project.syntax import (
    CALLS,
    FUNCTIONS,
    TERNARIES,
    arguments_of,
    callee,
    copy_of,
    field,
    is_apart_from,
    parts,
    text,
)

_ASSIGNMENTS = ("assignment", "assignment_expression", "assignment_statement", "short_var_declaration")
_EXTENSIONS = ("augmented_assignment", "augmented_assignment_expression")
_OUTPUTS = re.compile(r"(?i)(?:.*\.)?(?:f?print(?:ln|f)?|write(?:lines|string)?|append|extend|push|join)|console\.log")
_TAKES_A_TARGET = re.compile(r"append|fmt\.Fprint\w*")  # in Go
_MAKES_A_TABLE = re.compile(r"\b(?:Map|dict|freeze|fromEntries|\w+Dict|MappingProxyType)$")


class SpecialCase(Struct, frozen=True):
    """A special case is one branch of a function, or one entry of a table."""

    node: Node
    selections: Selections
    answers: list[Hashable]  # the literals that it returns, prints, appends or assigns
    scope: Node  # its function, or its table
    in_table: bool = False


def cases_in(root: Node, constants: Constants, around: set[int]) -> list[SpecialCase]:
    """Leaves out the functions that hold none of the lines `around`."""
    cases: list[SpecialCase] = []
    guarded: dict[int, SpecialCase] = {}  # by the id of a node that runs only in that case
    pending = [(copy_of(root), SpecialCase(root, [()], [], root))]
    while pending:
        node, case = pending.pop()
        if is_apart_from(node, around):
            continue
        if node.type in FUNCTIONS:
            case = SpecialCase(node, [()], [], node)
        elif node.id in guarded:
            case = guarded[node.id]
        if case.node != case.scope:
            case.answers.extend(_answers(node, case, constants))
        if node.type in (*MAPPINGS, *SEQUENCES):
            cases += _entries(node, constants)
        for branch in branches(node, constants):
            inner = SpecialCase(branch.node, both(case.selections, branch.selections), [], case.scope)
            cases.append(inner)
            guarded |= {outcome.id: inner for outcome in branch.outcomes}
            if node.type in TERNARIES:
                inner.answers.extend(_literals(branch.outcomes, constants))
        pending += [(child, case) for child in reversed(node.named_children)]
    return cases


def _answers(node: Node, case: SpecialCase, constants: Constants) -> list[Hashable]:
    if node.type in ("return_statement", "yield", "yield_expression"):
        return _literals(parts(node), constants)
    if node.type in ("for_statement", "for_in_statement") and (rows := field(node, "right")):
        return _literals([rows], constants)
    if node.type in CALLS and _OUTPUTS.fullmatch(name := callee(node)):
        arguments = [argument for argument in arguments_of(node) if argument.type != "keyword_argument"]
        if name.lower().endswith("join"):
            return [answer for answer in _literals(arguments[:1], constants) if isinstance(answer, tuple)]
        arguments = arguments[1:] if _TAKES_A_TARGET.fullmatch(name) else arguments
        has_a_format = name.endswith("rintf") and len(arguments) > 1
        return _literals(arguments[1:] if has_a_format else arguments, constants)
    if node.type in (*_ASSIGNMENTS, *_EXTENSIONS) and (value := field(node, "right")):
        # A flag, a step of a counter, and `if hour == 24: hour = 0` give no answer.
        is_a_step = text(field(node, "operator")) not in ("", "=")
        is_compared = f"{text(field(node, 'left'))} ==" in text(field(case.node, "condition"))
        ignored = (bool, type(None), int, float) if is_a_step or is_compared else (bool, type(None))
        return [answer for answer in _literals([value], constants) if not isinstance(answer, ignored)]
    return []


def _literals(nodes: list[Node], constants: Constants) -> list[Hashable]:
    """Returns the one value that these expressions make together, if they are all constant."""
    values = tuple(map(constants.of, nodes))
    # A variable that starts empty has been filled since.
    is_filled = any(unwrapped(node).type == "identifier" and not constants.of(node) for node in nodes)
    if not values or UNKNOWN in values or is_filled:
        return []
    return [values[0] if len(values) == 1 else values]


def _entries(table: Node, constants: Constants) -> Iterator[SpecialCase]:
    entries = [entry for entry in map(unwrapped, parts(table)) if _is_entry(entry, table)]
    for entry in entries if entries and _may_be_looked_up(table) else ():
        *keys, answer = map(constants.of, parts(entry))
        is_a_matrix_row = len(keys) > 1 and all(value in range(13) for value in (*keys, answer) if type(value) is int)
        if UNKNOWN not in keys and not (is_a_matrix_row and all(type(key) is int for key in keys)):
            yield SpecialCase(entry, [tuple(keys)], [] if answer is UNKNOWN else [answer], table, in_table=True)


def _is_entry(entry: Node, table: Node) -> bool:
    if table.type == "expression_list" and len(parts(table)) == 1:  # Go puts one round every value
        return False
    is_a_row = entry.type in SEQUENCES and table.type in SEQUENCES and 2 <= len(parts(entry)) <= 4
    return is_a_row or (entry.type in ("pair", "keyed_element") and len(parts(entry)) == 2)


def _may_be_looked_up(table: Node) -> bool:
    """What is returned, compared or passed on as a whole is one value, and no table."""
    holder = table.parent
    while holder and holder.type in ("composite_literal", "expression_list"):
        holder = holder.parent
    if holder and holder.type in ("arguments", "argument_list"):
        return _MAKES_A_TABLE.search(text(field(holder.parent, "function", "constructor"))) is not None
    return holder is None or holder.type not in ("return_statement", "comparison_operator", "binary_expression")
