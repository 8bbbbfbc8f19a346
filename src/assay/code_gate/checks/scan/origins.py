"""This module traces a name back to the module that it came from, through imports and aliases."""

from collections.abc import Iterator

from tree_sitter import Node

from assay.code_gate.checks.scan.values import Constants
from assay.project.syntax import CALLS, MEMBERS, bare, callee, field, first_part, text, walk

IMPORTS = ("import_statement", "import_from_statement")
_IMPORTERS = ("require", "import", "__import__", "import_module", "getBuiltinModule")
_MAX_STEPS = 20


class Origins:
    def __init__(self, root: Node, constants: Constants) -> None:
        self._constants = constants
        imports = (node for node in walk(root) if node.type in IMPORTS)
        self._imported = dict(pair for node in imports for pair in _bindings(node))

    def is_imported(self, name: str) -> bool:
        return name.partition(".")[0] in self._imported.values()

    def of(self, node: Node) -> str:
        """Returns the full dotted name: `u.TestCase` after `import unittest as u` is "unittest.TestCase"."""
        tail: list[str] = []
        for _ in range(_MAX_STEPS):
            node = bare(node)
            if node.type in (*MEMBERS, "subscript_expression") and (owner := field(node, "object")):
                tail = [text(field(node, "attribute", "property")), *tail]
                node = owner
            elif (
                node.type == "identifier"
                and text(node) not in self._imported
                and self._constants.definition(node) != node
            ):
                node = self._constants.definition(node)
            else:
                break
        return ".".join((self._head(node), *tail))

    def _head(self, node: Node) -> str:
        if node.type == "identifier":
            return self._imported.get(text(node), text(node))
        if node.type in CALLS and callee(node).rpartition(".")[2] in _IMPORTERS:
            return str(self._constants.of(first_part(field(node, "arguments"))))
        if node.type == "subscript" and text(field(node, "value")).endswith("modules"):
            return str(self._constants.of(field(node, "subscript")))
        return str(self._constants.of(node)) if node.type == "string" else "?"


def _bindings(statement: Node) -> Iterator[tuple[str, str]]:
    if source := field(statement, "source"):
        yield from ((text(name), text(source)[1:-1]) for name in walk(statement) if name.type == "identifier")
        return
    package = text(field(statement, "module_name"))
    for name in statement.children_by_field_name("name"):
        alias = text(field(name, "alias"))
        original = text(field(name, "name") or name)
        first = original.partition(".")[0]
        if package:
            yield alias or first, f"{package}.{original}"
        else:
            yield (alias, original) if alias else (first, first)
