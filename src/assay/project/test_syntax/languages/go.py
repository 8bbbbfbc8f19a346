"""Go's testing package, and testify's suites."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, line, parts, text, walk
from assay.project.test_syntax.chains import STRINGS, chain, unquoted
from assay.project.test_syntax.source import NEVER_RUN, SKIPPED, Declared, Heading, Source

TEST_FILE = re.compile(r"_test\.go$")
SIGN = re.compile(b"")

_NAME = re.compile(r"(?:Test|Fuzz)(?![a-z]|Main$)")
_IGNORED = re.compile(r"^//(?:go:build| \+build) ignore\b", re.MULTILINE)
_SKIPS_AT_ONCE = re.compile(r"\{\s*\w+\.Skip")


def tests(source: Source) -> Iterator[Declared]:
    own = Heading(comments=source.top(), flaw=NEVER_RUN if _IGNORED.search(source.top()) else "")
    for node in parts(source.root):
        if node.type in ("function_declaration", "method_declaration") and _NAME.match(
            name := text(field(node, "name"))
        ):
            comments = source.above(node)
            flaw = SKIPPED if _SKIPS_AT_ONCE.match(text(field(node, "body"))) else ""
            heading = Heading(name, f"{comments}\n{source.below(node)}", comments, flaw=flaw)
            yield Declared(name, line(node), (own, heading), node)
            yield from _subtests(source, node, name, (own, heading))


def _subtests(source: Source, test: Node, name: str, around: tuple[Heading, ...]) -> Iterator[Declared]:
    for node in walk(test) if b".Run(" in (test.text or b"") else ():
        last = chain(node)[-1] if node.type == "call_expression" else None
        if (
            last
            and last.name == "Run"
            and last.arguments
            and len(last.arguments) == 2
            and last.arguments[0].type in STRINGS
        ):
            title = unquoted(last.arguments[0])
            function = last.arguments[1]
            headings = (*around, Heading(title, f"{source.above(node)}\n{source.below(node)}"))
            yield Declared(f"{name}/{title.replace(' ', '_')}", line(node), headings, function, is_a_part=True)
