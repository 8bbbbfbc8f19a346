"""This module reads Rust's #[test] functions, in a file of tests or beside the code."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from assay.project.syntax import field, first_part, line, name_of, parts, text, walk
from assay.project.test_syntax.source import SKIPPED, DeclaredTest, Heading, Source

_IS_OFF = re.compile(r"#\[(?:ignore\b|cfg\((?:any\(\)|false|FALSE)\))")
_ONLY_IN_TESTS = re.compile(r"#\[cfg\((?:all\((?:[^()]*,)?)?test[,)]")
_DOC_COMMENT = re.compile(rb"^[ \t]*//[/!](.*)", re.MULTILINE)
_DOC_ASSERTION = re.compile(rb"^[# \t]*(assert\w*!(?:[^;`]|;(?![ \t]*(?://.*)?$))*)", re.MULTILINE)


class RustSource(Source):
    TEST_SIGN = re.compile(rb"#\[(?:\w+::)*(?:rs)?test(?:_case)?\b")
    HELPER = re.compile(rb"\bfn\s+(\w+)")
    SKIP_MARKER = re.compile(r"#\[\s*(?:cfg_attr\([^\]]{0,200},\s*)?(?:ignore|should_panic)\b")

    def tests(self) -> Iterator[DeclaredTest]:
        comments = self.file_comments((first_part(self.root) or self.root).type == "attribute_item")
        return self._tests_in(self.root, (Heading(comments=comments),), "")

    def helpers(self) -> Iterable[re.Match[bytes]]:
        """The code under test comes first in the file, and its own assertions are not the tests'."""
        return self.HELPER.finditer(self.contents, max(0, self.contents.find(b"#[cfg(test)]")))

    def _tests_in(self, holder: Node, around: tuple[Heading, ...], prefix: str) -> Iterator[DeclaredTest]:
        for node in (part for part in parts(holder) if part.type in ("function_item", "mod_item")):
            name = name_of(node)
            first = [node, *_attribute_nodes(node)][-1]
            markers = self.contents[first.start_byte : node.start_byte].decode(errors="replace")
            is_test = node.type == "function_item" and self.TEST_SIGN.search(markers.encode())
            if (body := field(node, "body")) and (is_test or node.type == "mod_item"):
                comments = self.comments_above(first)
                heading = Heading(
                    title=name,
                    comments=f"{comments}\n{self.comments_below(body) if is_test else ''}",
                    doc=comments if comments.startswith("///") else "",
                    markers=markers,
                    flaw=SKIPPED if _IS_OFF.search(markers) else "",
                )
                if is_test:
                    yield DeclaredTest(prefix + name, line(node), (*around, heading), node, "should_panic" in markers)
                else:
                    yield from self._tests_in(body, (*around, heading), f"{prefix}{name}::")


def attributes(node: Node) -> set[str]:
    """Returns the item's attributes, without their white space."""
    return {"".join(text(attribute).split()) for attribute in _attribute_nodes(node)}


def items_for_tests(root: Node) -> Iterator[tuple[str, Node]]:
    """Yields all that the modules of tests define, by name."""
    for module in walk(root):
        if module.type == "mod_item" and any(map(_ONLY_IN_TESTS.match, attributes(module))):
            for item in parts(field(module, "body")):
                inner = (first_part(item) if item.type == "expression_statement" else None) or item
                if inner.type == "macro_invocation":  # it may declare tests
                    yield f"{name_of(module)}::{text(field(inner, 'macro'))}!", inner
                elif item.type != "mod_item" and name_of(item):
                    yield f"{name_of(module)}::{name_of(item)}", item


def is_helper(node: Node) -> bool:
    is_item = node.type.endswith(("_item", "macro_definition"))
    return is_item and not any("test" in attribute for attribute in attributes(node))


def doc_assertions(contents: bytes) -> list[bytes]:
    """Returns the assertions in the documentation comments."""
    documentation = b"\n".join(_DOC_COMMENT.findall(contents))
    return [b" ".join(row.split()) for row in _DOC_ASSERTION.findall(documentation)]


def _attribute_nodes(node: Node) -> Iterator[Node]:
    """Yields the nearest first."""
    before = node.prev_named_sibling
    while before and before.type.endswith(("attribute_item", "comment")):
        if before.type == "attribute_item":
            yield before
        before = before.prev_named_sibling
