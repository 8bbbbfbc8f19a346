"""A call is read alike in every language: `expect(x).not.toBe(1)` has the steps expect(x), not and toBe(1)."""

from typing import NamedTuple

from tree_sitter import Node

from assay.project.syntax import CALLS, MEMBERS, field, parse, parts, text, walk

STRINGS = frozenset({"string", "template_string", "string_literal", "interpreted_string_literal", "raw_string_literal"})
_WRAPPERS = frozenset(
    {"parenthesized_expression", "parenthesized_statements", "await", "await_expression", "non_null_expression"}
    | {"as_expression", "expression_statement"}
)
_OPTIONS = ("keyword_argument", "block_argument")


class ChainStep(NamedTuple):
    name: str  # empty if the value has no name
    arguments: list[Node] | None  # None if it is not called
    node: Node


def unwrap(node: Node) -> Node:
    while node.type in _WRAPPERS and (inside := parts(node)):
        node = inside[0]
    return node


def chain(node: Node) -> list[ChainStep]:
    steps: list[ChainStep] = []
    rest: Node | None = node
    while rest:
        rest, step = _last_step(unwrap(rest))
        steps.append(step)
    return steps[::-1]


def positional(arguments: list[Node] | None) -> list[Node]:
    return [argument for argument in arguments or () if argument.type not in _OPTIONS]


def unquoted(node: Node) -> str:
    return text(node)[1:-1] if node.type in STRINGS else text(node)


def _last_step(node: Node) -> tuple[Node | None, ChainStep]:
    if node.type == "macro_invocation":
        return None, ChainStep(f"{text(field(node, 'macro')).rpartition('::')[2]}!", _macro_arguments(node), node)
    if node.type in MEMBERS:
        receiver, *_, name = parts(node)
        return receiver, ChainStep(text(name), None, node)
    if node.type not in CALLS:
        is_name = node.type.endswith(("identifier", "constant")) or node.type in ("self", "this", "generic_function")
        return None, ChainStep(text(node).partition("::<")[0].rpartition("::")[2] if is_name else "", None, node)
    given = field(node, "arguments")
    arguments = parts(given) if given is None or given.type.startswith("argument") else [given]
    if function := field(node, "function"):
        if function.type in CALLS:
            return function, ChainStep("", arguments, node)
        rest, step = _last_step(function)
        return rest, ChainStep(step.name, arguments, node)
    return field(node, "receiver", "object"), ChainStep(text(field(node, "method", "name")), arguments, node)


def _macro_arguments(node: Node) -> list[Node]:
    """Rust's grammar leaves a macro's arguments as tokens, so they are parsed again as those of a call."""
    tree = parse("arguments.rs", f"fn f() {{ g({text(parts(node)[-1])[1:-1]}); }}".encode())
    return next(
        (parts(child) for child in walk(tree) if child.type == "arguments" and not tree.has_error), parts(node)[-1:]
    )
