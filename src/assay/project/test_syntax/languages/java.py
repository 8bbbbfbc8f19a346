"""This module reads the tests of JUnit and TestNG."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, first_part, line, parts, text
from assay.project.test_syntax.source import NEVER_RUN, SKIPPED, DeclaredTest, Heading, Source

_IS_TEST = re.compile(r"@(?:[\w.]+\.)?(?:(?:Parameterized|Repeated)?Test(?:Factory|Template)?|Property)\b")
_IS_OFF = re.compile(r"@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|\benabled\s*=\s*false")
_DISPLAY_NAME = re.compile(r'@DisplayName\(\s*"((?:[^"\\]|\\.)*)"')


class JavaSource(Source):
    TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|Test\w*\.java$)|(?:Tests?|IT|TestCase|Spec)\.java$")
    TEST_SIGN = re.compile(rb"Test")
    HELPER = re.compile(rb"([\w$]+)\([^()]*\)\s*(?:throws[^{;\n]+)?\{")
    SKIP_MARKER = re.compile(r"@(?:Disabled|Ignore)\b")
    CATCHES_FAILURES = re.compile(r"catch\s*\([^)]*\b(?:Throwable|Error|Assertion\w*Error|ComparisonFailure)\b")

    def tests(self) -> Iterator[DeclaredTest]:
        comments = self.file_comments((first_part(self.root) or self.root).type == "class_declaration")
        return self._tests_in(self.root, (Heading(comments=comments),), "")

    def _tests_in(self, holder: Node, around: tuple[Heading, ...], prefix: str) -> Iterator[DeclaredTest]:
        for node in (part for part in parts(holder) if part.type in ("class_declaration", "method_declaration")):
            name = field(node, "name")
            body = field(node, "body")
            comments = self.comments_above(node)
            markers = text(next((child for child in node.children if child.type == "modifiers"), None))
            is_class = node.type == "class_declaration"
            shown = _DISPLAY_NAME.search(markers)
            flaw = NEVER_RUN if re.search(r"\bprivate$", markers) else ""
            heading = Heading(
                title=f"{text(name)} {shown[1]}" if shown else text(name),
                comments=f"{comments}\n{self.comments_below(body) if body and not is_class else ''}",
                doc=comments if comments.startswith("/**") else "",
                markers=markers,
                flaw=SKIPPED if _IS_OFF.search(markers) else flaw,
            )
            is_old_style = text(name).startswith("test") and b"extends TestCase" in self.contents
            if is_class and body:
                yield from self._tests_in(body, (*around, heading), f"{prefix}{text(name)}::")
            elif name and (_IS_TEST.search(markers) or is_old_style):
                expects_an_error = re.search(r"\bexpected(?:Exceptions)?\s*=", markers) is not None
                yield DeclaredTest(prefix + text(name), line(name), (*around, heading), node, expects_an_error)
