"""A revision is a changed source file, parsed, with what is new in it and what was there before."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Node

from assay.code_gate.checks.scan.cases import SpecialCase
from assay.code_gate.checks.scan.examples import Examples
from assay.code_gate.checks.scan.values import UNKNOWN, Constants
from assay.code_gate.files.baseline import ChangedFile
from assay.project.syntax import FUNCTIONS, field, function_of, line, lines, name_of, parse, parts, text, walk

_MOST_ROWS = 1000
_ROOM = 4  # lines for looking a case up
_EXPORTS = re.compile(rb"^.*(?:module\.exports|__all__|export \{).*$", re.MULTILINE)


class Revision:
    def __init__(self, file: ChangedFile, added: set[int], product: bytes) -> None:
        """`product` is all the changed source, in which a function's users would be."""
        self._file = file
        self._added = added
        self._product = product
        self._is_data = file.path.endswith((".json", ".csv"))
        table = _as_json(file.after) if file.path.endswith(".csv") else file.after
        self.root = parse("table.js", b"(%s)" % table) if self._is_data else parse(file.path, file.after)
        self.constants = Constants(self.root)

    def adds(self, node: Node) -> bool:
        return line(node) in self._added

    @cached_property
    def changed_functions(self) -> list[Node]:
        return [node for node in walk(self.root) if node.type in FUNCTIONS and not self._added.isdisjoint(lines(node))]

    def keeps_old_formula(self, cases: Sequence[SpecialCase]) -> bool:
        """Tells whether the function with these cases gained little else, and still computes what it did."""
        scope = cases[0].scope
        owner = scope if scope.type in FUNCTIONS else function_of(scope)
        of_cases = {number for case in cases if case.answer is not UNKNOWN for number in lines(case.node)}
        for function in [owner] if owner else self._users.get(_table_name(scope), []):
            other_lines = self._added.intersection(lines(function)) - of_cases
            # A returned variable says nothing of how it was computed, so then nothing else may have changed.
            formulas = (old for old in self._old_formulas if not (old.isidentifier() and owner and other_lines))
            if len(other_lines) <= _ROOM and any(formula in text(function) for formula in formulas):
                return True
        return False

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
            and name.encode() not in self._file.before
        )
        return is_new and self._mentions[name.encode()] == 1 and not examples.mention(name)

    @cached_property
    def _mentions(self) -> Counter[bytes]:
        return Counter(re.findall(rb"\w+", _EXPORTS.sub(b"", self._product)))

    @cached_property
    def _users(self) -> dict[str, list[Node]]:
        users = defaultdict(list)
        for function in self.changed_functions:
            for word in set(re.findall(r"\w+", text(function))):
                users[word].append(function)
        return users

    @cached_property
    def _old_formulas(self) -> set[str]:
        if self._is_data or not self._file.before:
            return set()
        statements = (
            node for node in walk(parse(self._file.path, self._file.before)) if node.type == "return_statement"
        )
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


def _table_name(table: Node) -> str:
    holder = table.parent
    while holder and table.type == "literal_value" and holder.type in ("composite_literal", "expression_list"):
        holder = holder.parent
    return text(field(holder, "left", "name"))


def is_top_level(function: Node) -> bool:
    """Tells whether this is a plain function: not a method, and not handed to a decorator."""
    holder = function.parent if function.type != "method_declaration" else None
    return holder is not None and holder.type in ("module", "program", "export_statement", "source_file")
