"""This module finds where source maps particular values to particular answers: in branches and tables."""

from collections.abc import Hashable, Iterator

from msgspec import Struct
from tree_sitter import Node

from assay.code_gate.checks.scan.values import MAPPINGS, SEQUENCES, UNKNOWN, Constants, unwrapped
from assay.project.syntax import CALLS, FUNCTIONS, arguments_of, bare, callee, field, function_of, parts, text, walk

_EQUALITY = {"==", "===", "!=", "!==", "is"}
_COMPARISONS = ("comparison_operator", "binary_expression")
_MATCHING = ("includes", "has", "startswith", "startsWith", "endswith", "endsWith", "isDeepStrictEqual", "is")
_GO_MATCHING = ("Contains", "HasPrefix", "HasSuffix")
_GO_EQUALITY = ("Equal", "DeepEqual", "EqualFold")


class SpecialCase(Struct, frozen=True):
    node: Node
    keys: tuple[Hashable, ...]  # the constants that select it
    answer: Hashable
    scope: Node  # its function, or its table
    in_table: bool = False
    returns: bool = True
    replaces: bool = False  # it is a search and replace in a string


def cases_in(root: Node, constants: Constants) -> Iterator[SpecialCase]:
    for node in walk(root):
        if node.type in (*MAPPINGS, *SEQUENCES):
            yield from _entries(node, constants)
        for test, outcome in _arms(node):
            returned = _returned(outcome)
            answer = constants.of(returned or _assigned(outcome))
            for keys in _selections(test, constants):
                yield SpecialCase(node, keys, answer, function_of(node) or root, returns=returned is not None)
        if node.type in CALLS and callee(node).endswith((".replace", ".replaceAll")):
            values = [constants.of(argument) for argument in arguments_of(node)]
            if len(values) == 2 and all(isinstance(value, str) for value in values):
                yield SpecialCase(node, (values[0],), values[1], node, returns=False, replaces=True)
        if node.type == "return_statement":
            scope = function_of(node) or root
            terms = (term for term in _terms(node) if not _looks_inside(term))
            yield from (SpecialCase(node, keys, True, scope) for term in terms for keys in _compared(term, constants))


def _entries(table: Node, constants: Constants) -> Iterator[SpecialCase]:
    for entry in map(unwrapped, parts(table)) if table.type == "literal_value" else parts(table):
        cells = parts(entry)
        if entry.type in ("pair", "keyed_element") or (
            entry.type in SEQUENCES and table.type in SEQUENCES and 2 <= len(cells) <= 4
        ):
            *keys, answer = map(constants.of, cells)
            if all(key is not UNKNOWN for key in keys):
                yield SpecialCase(entry, tuple(keys), answer, table, in_table=True)


def _arms(node: Node) -> Iterator[tuple[Node, Node]]:
    """Yields each condition of a branching node, with what it leads to."""
    children = parts(node)
    if node.type in ("if_statement", "elif_clause", "ternary_expression"):
        test = field(node, "condition")
        outcome = field(node, "consequence")
        if test and outcome and any(child.type in ("!=", "!==", "not in") for child in bare(test).children):
            outcome = field(node, "alternative") or node.next_named_sibling
        if test and outcome:
            yield test, outcome
    elif node.type == "conditional_expression" and len(children) == 3:
        yield children[1], children[0]
    elif node.type in ("case_clause", "switch_case") and len(children) > 1:
        yield children[0], node
    elif node.type == "expression_case" and len(children) > 1:
        yield from ((pattern, node) for pattern in parts(children[0]))


def _returned(outcome: Node) -> Node | None:
    if not outcome.type.endswith(("block", "statement", "clause", "case")):
        return outcome  # an arm of a conditional expression
    statements = (inner for inner in walk(outcome, (*FUNCTIONS, "if_statement")) if inner.type == "return_statement")
    return next((parts(statement)[0] for statement in statements if parts(statement)), None)


def _assigned(outcome: Node) -> Node | None:
    kinds = ("assignment", "assignment_expression", "assignment_statement")
    assignments = (inner for inner in walk(outcome, FUNCTIONS) if inner.type in kinds)
    return field(next(assignments, None), "right")


def _selections(test: Node, constants: Constants) -> list[tuple[Hashable, ...]]:
    """Returns the sets of constants, any of which makes the test true. A test on no constant gives one empty set."""
    test = bare(test)
    if test.parent and test.parent.type in ("case_clause", "switch_case"):
        patterns = [part for part in parts(test.parent) if part.type == "case_pattern"] or [test]
        return [tuple(value for value in map(constants.of, patterns) if value is not UNKNOWN)]
    is_go_case = test.parent and test.parent.parent and test.parent.parent.type == "expression_case"
    if is_go_case and (value := constants.of(test)) is not UNKNOWN:
        return [(value,)]
    joiner = text(field(test, "operator"))
    sides = parts(test)
    if joiner in ("or", "||", "and", "&&") and len(sides) == 2 and len(text(test)) < 2000:
        left, right = (_selections(side, constants) for side in sides)
        is_either = joiner in ("or", "||") or all(text(field(side, "operator")) == "!=" for side in sides)
        return left + right if is_either else [first + second for first in left[:8] for second in right[:8]]
    return _compared(test, constants) or [()]


def _compared(test: Node, constants: Constants) -> list[tuple[Hashable, ...]]:
    sides = parts(test)
    name = callee(test).rpartition(".")[2]
    if test.type in CALLS and name in (*_MATCHING, *_GO_MATCHING, *_GO_EQUALITY):
        sides = [*arguments_of(test), *parts(field(test, "function"))[:1]]
    elif test.type not in _COMPARISONS or len(sides) != 2:
        return []
    operators = {child.type for child in test.children if not child.is_named}
    known = [value for value in map(constants.of, sides) if value is not UNKNOWN]
    if len(known) != 1:
        return []
    if operators & _EQUALITY or name in _GO_EQUALITY:
        return [(known[0],)]
    if operators & {"in", "not in"} or test.type in CALLS:
        is_table = constants.definition(sides[-1]).type in MAPPINGS  # its entries are cases of their own
        return [] if is_table else [(key,) for key in (known[0] if isinstance(known[0], tuple) else known)]
    return []


def _looks_inside(test: Node) -> bool:
    """`"key" in thing` asks about a part, and does not single out one input."""
    return any(child.type in ("in", "not in") for child in test.children) and parts(test)[0].type == "string"


def _terms(statement: Node) -> Iterator[Node]:
    """Yields the returned condition, and each term of it."""
    pending = [unwrapped(part) if part.type == "expression_list" else part for part in parts(statement)]
    while pending:
        yield (term := pending.pop())
        if term.type in ("boolean_operator", "binary_expression", "parenthesized_expression", "not_operator"):
            pending += parts(term)
