"""This module parses source with tree-sitter, which reads any version of a language and reads on past an error."""

from collections.abc import Container, Iterator, Set
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

# Each suffix maps to the grammar's module and its entry point.
GRAMMARS = {
    **dict.fromkeys((".py", ".pyw"), ("tree_sitter_python", "language")),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), ("tree_sitter_javascript", "language")),
    **dict.fromkeys((".ts", ".mts", ".cts"), ("tree_sitter_typescript", "language_typescript")),
    ".tsx": ("tree_sitter_typescript", "language_tsx"),
}
SUFFIXES = tuple(GRAMMARS)  # the languages whose changes the code gate reads
GRAMMARS |= {
    suffix: (f"tree_sitter_{name}", "language")
    for suffix, name in {".go": "go", ".java": "java", ".rb": "ruby", ".rs": "rust"}.items()
}

# The node types that mean the same in the different grammars.
CALLS = frozenset({"call", "call_expression", "method_invocation", "macro_invocation"})
MEMBERS = frozenset({"attribute", "member_expression", "selector_expression", "field_access", "field_expression"})
FUNCTIONS = frozenset(
    {"function_definition", "lambda", "function_declaration", "function_expression", "arrow_function"}
    | {"method_definition", "method_declaration", "func_literal", "lambda_expression", "method"}
    | {"singleton_method", "function_item", "closure_expression"}
)
IMPORTS = ("import_statement", "import_from_statement", "future_import_statement", "import_declaration")
TERNARIES = ("conditional_expression", "ternary_expression")
_LARGE = 1 << 18  # bytes
_STRINGS = ("string", "interpreted_string_literal", "raw_string_literal")


def parse(path: str, source: bytes) -> Node:
    return _parser(*GRAMMARS[path[path.rfind(".") :]]).parse(source).root_node


@cache
def _parser(module: str, entry_point: str) -> Parser:
    return Parser(Language(getattr(import_module(module), entry_point)()))


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def lines(node: Node) -> range:
    return range(line(node), node.end_point[0] + 2)


def field(node: Node | None, *names: str) -> Node | None:
    """Returns the child in the first of these fields that the node has."""
    return next(filter(None, map(node.child_by_field_name, names)), None) if node else None


def parts(node: Node | None) -> list[Node]:
    """Returns the named children, without comments."""
    return [child for child in node.named_children if not child.type.endswith("comment")] if node else []


def first_part(node: Node | None) -> Node | None:
    return next(iter(parts(node)), None)


def name_of(definition: Node | None) -> str:
    return text(field(definition, "name"))


def callee(call: Node | None) -> str:
    return text(field(call, "function"))


def arguments_of(call: Node | None) -> list[Node]:
    return parts(field(call, "arguments"))


def copy_of(node: Node) -> Node:
    """A node keeps the children that it has listed, and they keep theirs. A walk from a copy leaves nothing behind."""
    return node.walk().node or node


def walk(node: Node, skip: Container[str] = ()) -> Iterator[Node]:
    """Yields the node and its descendants in source order. It does not enter nodes of the `skip` types."""
    yield node
    if node.end_byte - node.start_byte > _LARGE:
        node = copy_of(node)
    pending = node.named_children[::-1]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in skip:
            pending += node.named_children[::-1]


def is_apart_from(node: Node, numbers: Set[int] | None) -> bool:
    """Says whether the node is a function that holds none of these lines. None stands for every line."""
    return numbers is not None and node.type in FUNCTIONS and numbers.isdisjoint(lines(node))


def walk_around(root: Node, numbers: Set[int] | None, skip: Container[str] = ()) -> Iterator[Node]:
    """Works as `walk` does, but leaves out each function that holds none of these lines."""
    pending = [copy_of(root)]
    while pending:
        node = pending.pop()
        if not is_apart_from(node, numbers):
            yield node
            pending += () if node.type in skip else node.named_children[::-1]


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent:
        yield parent
        parent = parent.parent


def function_of(node: Node) -> Node | None:
    return next((ancestor for ancestor in ancestors(node) if ancestor.type in FUNCTIONS), None)


def bare(node: Node) -> Node:
    """Returns the expression inside any parentheses and `await`."""
    while node.type in ("parenthesized_expression", "await", "await_expression", "literal_element") and parts(node):
        node = parts(node)[0]
    return node


def tokens(node: Node) -> Iterator[str]:
    """Yields the words of the code, without what a formatter changes: comments, quotes, commas and semicolons."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type == "string":
            yield "'" + "".join(
                text(part) for part in node.named_children if not part.type.endswith(("_start", "_end"))
            )
        elif node.type == "parenthesized_expression":
            pending += parts(node)
        elif node.child_count:
            pending += node.children[::-1]
        elif node.type not in ("comment", ",", ";", "\n"):
            yield text(node)


def leaves(node: Node) -> list[Node]:
    """Returns the nodes of the code's words in order, without comments. A plain string is one word."""
    found = []
    pending = [node]
    while pending:
        node = pending.pop()
        if node.child_count and not (node.type in _STRINGS and b"{" not in (node.text or b"")):
            pending += node.children[::-1]
        elif node.type not in ("comment", "\n"):
            found.append(node)
    return found


def is_name(node: Node) -> bool:
    return node.type.endswith(("identifier", "identifier_pattern"))
