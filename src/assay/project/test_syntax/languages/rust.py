"""Rust's #[test], in a file of tests or beside the code."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, line, parts, text
from assay.project.test_syntax.source import SKIPPED, Declared, Heading, Source

TEST_FILE = re.compile("")
SIGN = re.compile(rb"#\[(?:\w+::)*(?:rs)?test(?:_case)?\b")

_IS_OFF = re.compile(r"#\[(?:ignore\b|cfg\((?:any\(\)|false|FALSE)\))")


def tests(source: Source) -> Iterator[Declared]:
    statements = parts(source.root)
    first = statements[0].start_point[0] if statements and statements[0].type == "attribute_item" else None
    return _within(source, source.root, (Heading(comments=source.top(first)),), "")


def _within(source: Source, holder: Node, around: tuple[Heading, ...], prefix: str) -> Iterator[Declared]:
    attributes: list[Node] = []
    for node in parts(holder):
        if node.type == "attribute_item":
            attributes.append(node)
            continue
        name = text(field(node, "name"))
        body = field(node, "body")
        first = (*attributes, node)[0]
        markers = source.contents[first.start_byte : node.start_byte].decode(errors="replace")
        attributes = []
        is_test = node.type == "function_item" and SIGN.search(markers.encode())
        if body and (is_test or node.type == "mod_item"):
            comments = source.above(first)
            heading = Heading(
                title=name,
                comments=f"{comments}\n{source.below(body) if is_test else ''}",
                doc=comments if comments.startswith("///") else "",
                markers=markers,
                flaw=SKIPPED if _IS_OFF.search(markers) else "",
            )
            if is_test:
                yield Declared(prefix + name, line(node), (*around, heading), node, "should_panic" in markers)
            else:
                yield from _within(source, body, (*around, heading), f"{prefix}{name}::")
