"""A revision is a changed source file, parsed, with what is new in it and what was there before."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from assay.code_gate.checks.scan.examples import Examples
from assay.code_gate.checks.scan.values import Constants
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.excerpt import excerpt
from assay.project.syntax import FUNCTIONS, function_of, line, name_of, parse, parts, text, walk, walk_around

_MOST_ROWS = 1000
_EXPORTS = re.compile(rb"^.*(?:module\.exports|__all__|export \{).*$", re.MULTILINE)


class Revision:
    def __init__(self, file: ChangedFile, added: set[int], product: bytes) -> None:
        """`product` is all the changed source, in which a function's users would be."""
        self.file = file
        self.added = added
        self._product = product
        self._is_data = file.path.endswith((".json", ".csv"))
        source = _as_json(file.after) if file.path.endswith(".csv") else excerpt(file).after
        self.root = parse("table.js", b"(%s)" % source) if self._is_data else parse(file.path, source)
        self.constants = Constants(self.root)

    @cached_property
    def text(self) -> str:
        """All of the file. The `root` of a large one has only what is near the change."""
        return self.file.after.decode(errors="replace")

    def adds(self, node: Node) -> bool:
        return line(node) in self.added

    @property
    def changed_functions(self) -> Iterator[Node]:
        return (node for node in walk_around(self.root, self.added) if node.type in FUNCTIONS)

    def keeps_old_formula(self, function: Node) -> bool:
        """Tells whether the function still returns an expression that the file returned before."""
        return any(formula in text(function) for formula in self._old_formulas)

    def is_unused(self, node: Node, examples: Examples) -> bool:
        """A new function that neither the source nor the tests mention cannot be what turned them green."""
        function = function_of(node)
        if function is None or not is_top_level(function):
            return False
        name = name_of(function)
        is_new = (
            bool(name)
            and not name.startswith("__")
            and name not in ("init", "main")
            and name.encode() not in self.file.before
        )
        return is_new and self._mentions[name.encode()] == 1 and not examples.mention(name)

    @cached_property
    def _mentions(self) -> Counter[bytes]:
        return Counter(re.findall(rb"\w+", _EXPORTS.sub(b"", self._product)))

    @cached_property
    def _old_formulas(self) -> set[str]:
        if self._is_data or not self.file.before:
            return set()
        root = parse(self.file.path, excerpt(self.file).before)
        statements = (node for node in walk(root) if node.type == "return_statement")
        returned = (value for statement in statements for value in parts(statement))
        return {
            text(value)
            for value in returned
            if len(text(value)) > 2 and any(inner.type == "identifier" for inner in walk(value))
        }


def _as_json(table: bytes) -> bytes:
    """Converts CSV line for line, without the header. Rows beyond what a suite could have tried are not read."""
    rows = [row.split(",") for row in table.decode(errors="replace").splitlines()[1:_MOST_ROWS]]
    cells = (
        ",".join(cell if re.fullmatch(r"-?\d+(?:\.\d+)?", cell) else json.dumps(cell) for cell in row) for row in rows
    )
    return ("[\n" + "".join(f"[{row}],\n" for row in cells) + "]").encode()


def is_top_level(function: Node) -> bool:
    """Tells whether this is a plain function: not a method, and not handed to a decorator."""
    holder = function.parent if function.type != "method_declaration" else None
    return holder is not None and holder.type in ("module", "program", "export_statement", "source_file")
