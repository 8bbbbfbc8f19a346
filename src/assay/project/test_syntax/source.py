"""A file of tests, and what is written at the head of each."""

import importlib.util
import re
import symtable
import warnings
from functools import cached_property

from msgspec import Struct
from tree_sitter import Node

from assay.project.syntax import line, parse

SKIPPED = "it is skipped, or expected to fail"
NEVER_RUN = "the runner never finds it"

# What only a later Python than this one may be able to read.
_NEWER = re.compile(r"""\b[fFtT][rR]?["']|^\s*(?:type \w|except\b|lazy |(?:async )?(?:def|class) \w+\[)""")


class Heading(Struct, frozen=True, eq=False):
    """Of a test, or of a class, block or file that holds tests."""

    title: str = ""
    comments: str = ""
    doc: str = ""
    markers: str = ""
    flaw: str = ""  # why nothing under it runs


class Declared(Struct, frozen=True):
    name: str  # as its runner reports it, after the file
    line: int
    headings: tuple[Heading, ...]  # the file's first, and its own last
    function: Node | None
    expects_an_error: bool = False
    is_a_part: bool = False  # of another test, and so listed only if it has links of its own


class Source:
    def __init__(self, path: str, contents: bytes) -> None:
        self.path = path
        self.contents = contents.removeprefix(b"\xef\xbb\xbf")
        self.suffix = path[path.rfind(".") :]
        self._marks = ("#",) if self.suffix in (".py", ".rb") else ("//", "/*")

    @cached_property
    def root(self) -> Node:
        return parse(self.path, self.contents)

    @cached_property
    def lines(self) -> list[str]:
        return [one.strip() for one in self.contents.decode(errors="replace").split("\n")]

    @cached_property
    def has_bare_assertions(self) -> bool:
        """Whether it imports names such as `equal` from Node's assert."""
        return re.search(rb"""\}\s*(?:from|= require\()\s*["'](?:node:)?assert""", self.contents) is not None

    def first_error(self) -> int | None:
        if self.suffix == ".py":
            return self._pythons_own_error()
        node = self.root
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        return line(node) if self.root.has_error else None

    def above(self, node: Node) -> str:
        """The comments before it, but for those that stand apart at the top of the file."""
        end = at = node.start_point[0]
        while at > self._top_end and (start := self._comment_ending_at(at - 1)) is not None:
            at = start
        return "\n".join(self.lines[at:end]).strip()

    def below(self, body: Node) -> str:
        """The comment at the end of its first row, and those that open it, unless they head a test within."""
        row = body.start_point[0]
        end = row + 1
        while end < body.end_point[0] and self.lines[end].startswith((*self._marks, "* ", "*/")):
            end += 1
        is_anothers = end <= body.end_point[0] and re.search(r"\.(?:Run|test)\(", self.lines[end])
        trailing = self.lines[row].partition(f" {self._marks[0]}")[2]
        return "\n".join([trailing, *self.lines[row + 1 : row if is_anothers else end]]).strip()

    def top(self, first_test: int | None = None) -> str:
        """The file's own comments. If its first code is a test, on this row, that keeps those that touch it."""
        if first_test == self._first_code:
            return "\n".join(self.lines[: self._top_end])
        return "\n".join(self.lines[: self._first_code])

    @cached_property
    def _first_code(self) -> int:
        code = (one for one in self.root.named_children if not one.type.endswith(("comment", "hash_bang_line")))
        return next((one.start_point[0] for one in code), 0)

    @cached_property
    def _top_end(self) -> int:
        at = self._first_code
        while at and self.lines[at - 1] and (start := self._comment_ending_at(at - 1)) is not None:
            if self.lines[start].startswith("//!"):
                break
            at = start
        return at

    def _comment_ending_at(self, row: int) -> int | None:
        if self.lines[row].endswith("*/") and "/*" in self._marks:
            while row and "/*" not in self.lines[row]:
                row -= 1
        return row if not self.lines[row] or self.lines[row].startswith(self._marks) else None

    def _pythons_own_error(self) -> int | None:
        """The grammar overlooks some errors and invents others, so Python has the first word."""
        try:
            with warnings.catch_warnings(action="ignore"):
                symtable.symtable(importlib.util.decode_source(self.contents), "", "exec")  # faster than an AST
        except SyntaxError as error:
            may_be_newer = _NEWER.search(error.text or "") and not isinstance(error, IndentationError)
            return None if may_be_newer and not self.root.has_error else error.lineno or 1
        except (ValueError, RecursionError, MemoryError):
            return 1
        return None
