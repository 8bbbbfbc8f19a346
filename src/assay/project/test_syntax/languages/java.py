"""JUnit and TestNG."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, line, parts, text
from assay.project.test_syntax.source import NEVER_RUN, SKIPPED, Declared, Heading, Source

TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|Test\w*\.java$)|(?:Tests?|IT|TestCase|Spec)\.java$")
SIGN = re.compile(rb"Test")

_IS_TEST = re.compile(r"@(?:[\w.]+\.)?(?:(?:Parameterized|Repeated)?Test(?:Factory|Template)?|Property)\b")
_IS_OFF = re.compile(r"@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|\benabled\s*=\s*false")
_DISPLAY_NAME = re.compile(r'@DisplayName\(\s*"((?:[^"\\]|\\.)*)"')


def tests(source: Source) -> Iterator[Declared]:
    statements = parts(source.root)
    first = statements[0].start_point[0] if statements and statements[0].type == "class_declaration" else None
    return _within(source, source.root, (Heading(comments=source.top(first)),), "")


def _within(source: Source, holder: Node, around: tuple[Heading, ...], prefix: str) -> Iterator[Declared]:
    for node in (one for one in parts(holder) if one.type in ("class_declaration", "method_declaration")):
        name = field(node, "name")
        body = field(node, "body")
        comments = source.above(node)
        markers = text(next((one for one in node.children if one.type == "modifiers"), None))
        is_class = node.type == "class_declaration"
        shown = _DISPLAY_NAME.search(markers)
        heading = Heading(
            title=f"{text(name)} {shown[1]}" if shown else text(name),
            comments=f"{comments}\n{source.below(body) if body and not is_class else ''}",
            doc=comments if comments.startswith("/**") else "",
            markers=markers,
            flaw=SKIPPED if _IS_OFF.search(markers) else NEVER_RUN if re.search(r"\bprivate$", markers) else "",
        )
        is_old_style = text(name).startswith("test") and b"extends TestCase" in source.contents
        if is_class and body:
            yield from _within(source, body, (*around, heading), f"{prefix}{text(name)}::")
        elif name and (_IS_TEST.search(markers) or is_old_style):
            expects = re.search(r"\bexpected(?:Exceptions)?\s*=", markers) is not None
            yield Declared(prefix + text(name), line(name), (*around, heading), node, expects)
