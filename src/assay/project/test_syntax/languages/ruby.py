"""This module reads the tests of RSpec and Minitest."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import arguments_of, field, first_part, line, name_of, parts, text
from assay.project.test_syntax.chains import STRINGS, unquoted
from assay.project.test_syntax.source import SKIPPED, DeclaredTest, Heading, Source

_TESTS = {"it", "specify", "example", "scenario", "test", "its"}
_SUITES = {"describe", "context", "feature", "shared_examples", "shared_examples_for"}
_ALWAYS_SKIPS = re.compile(r""":(?:skip|pending)\b(?!\s*=>\s*(?:false|nil))|\b(?:skip|pending):\s*(?:true|["'])""")
_SET_UP_SKIPS = re.compile(r"(?:before\b.{0,20}(?:\{|do)|def setup|setup do)\s*skip\b(?!.*\b(?:if|unless)\b)")


class RubySource(Source):
    TEST_FILE = re.compile(r"_(?:spec|test)\.rb$|(?:^|/)test_(?!helper)[^/]*\.rb$")
    HELPER = re.compile(rb"\bdef\s+(?:self\.)?([\w?!]+)")
    CATCHES_FAILURES = re.compile(r"rescue[^\n]*(?:\bException|Assertion|ExpectationNotMetError)\b")
    COMMENT_MARKS = ("#",)

    def tests(self) -> Iterator[DeclaredTest]:
        comments = self.file_comments(not text(first_part(self.root)).startswith("require"))
        return self._tests_in(self.root, (Heading(comments=comments),))

    def _tests_in(self, holder: Node, around: tuple[Heading, ...]) -> Iterator[DeclaredTest]:
        for node in holder.named_children:
            method = text(field(node, "method")) if node.type == "call" else ""
            word = method[1:] if method[:1] in ("x", "f") and method != "feature" else method
            block = field(node, "block")
            if node.type == "method":
                if name_of(node).startswith("test_"):
                    yield _test(node, (*around, self._heading(node, name_of(node))), node)
            elif node.type in ("class", "module"):
                yield from self._tests_in(node, (*around, self._heading(node, name_of(node))))
            elif word in _TESTS | _SUITES or (method in ("skip", "pending") and block):
                arguments = arguments_of(node)
                titles = [title for title in arguments[:2] if title.type in (*STRINGS, "constant", "scope_resolution")]
                markers = " ".join(text(argument) for argument in arguments if argument not in titles)
                is_off = method in ("skip", "pending", f"x{word}") or bool(_ALWAYS_SKIPS.search(markers))
                headings = (*around, self._heading(node, " ".join(map(unquoted, titles)), markers, is_off))
                if word in _SUITES:
                    yield from self._tests_in(block, headings) if block else ()
                elif block or titles:
                    yield _test(node, headings, block)
            else:
                yield from self._tests_in(node, around)

    def _heading(self, node: Node, title: str, markers: str = "", is_off: bool = False) -> Heading:
        statements = parts(field(field(node, "block") or node, "body"))
        is_off = is_off or any(_SET_UP_SKIPS.match(text(statement)) for statement in statements)
        is_test = node.type == "method" or text(field(node, "method")).lstrip("xf") in _TESTS
        comments = f"{self.comments_above(node)}\n{self.comments_below(node) if is_test else ''}"
        return Heading(title, comments, markers=markers, flaw=SKIPPED if is_off else "")


def _test(node: Node, headings: tuple[Heading, ...], function: Node | None) -> DeclaredTest:
    return DeclaredTest(" ".join(level.title for level in headings if level.title), line(node), headings, function)
