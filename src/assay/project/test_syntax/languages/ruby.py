"""RSpec and Minitest."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, line, parts, text
from assay.project.test_syntax.chains import STRINGS, unquoted
from assay.project.test_syntax.source import SKIPPED, Declared, Heading, Source

TEST_FILE = re.compile(r"_(?:spec|test)\.rb$|(?:^|/)test_(?!helper)[^/]*\.rb$")
SIGN = re.compile(b"")

_TESTS = {"it", "specify", "example", "scenario", "test", "its"}
_GROUPS = {"describe", "context", "feature", "shared_examples", "shared_examples_for"}
_OPTED_OUT = re.compile(r""":(?:skip|pending)\b(?!\s*=>\s*(?:false|nil))|\b(?:skip|pending):\s*(?:true|["'])""")
_ALL_SKIPPED = re.compile(r"(?:before\b.{0,20}(?:\{|do)|def setup|setup do)\s*skip\b(?!.*\b(?:if|unless)\b)")


def tests(source: Source) -> Iterator[Declared]:
    statements = parts(source.root)
    is_first = statements and not text(statements[0]).startswith("require")
    return _within(
        source, source.root, (Heading(comments=source.top(statements[0].start_point[0] if is_first else None)),)
    )


def _within(source: Source, holder: Node, around: tuple[Heading, ...]) -> Iterator[Declared]:
    for node in holder.named_children:
        method = text(field(node, "method")) if node.type == "call" else ""
        word = method[1:] if method[:1] in ("x", "f") and method != "feature" else method
        block = field(node, "block")
        if node.type == "method":
            if (name := text(field(node, "name"))).startswith("test_"):
                yield _test(node, (*around, _heading(source, node, name)), node)
        elif node.type in ("class", "module"):
            yield from _within(source, node, (*around, _heading(source, node, text(field(node, "name")))))
        elif word in _TESTS | _GROUPS or (method in ("skip", "pending") and block):
            given = parts(field(node, "arguments"))
            titles = [one for one in given[:2] if one.type in (*STRINGS, "constant", "scope_resolution")]
            markers = " ".join(text(one) for one in given if one not in titles)
            is_off = method in ("skip", "pending", f"x{word}") or bool(_OPTED_OUT.search(markers))
            headings = (*around, _heading(source, node, " ".join(map(unquoted, titles)), markers, is_off))
            if word in _GROUPS:
                yield from _within(source, block, headings) if block else ()
            elif block or titles:
                yield _test(node, headings, block)
        else:
            yield from _within(source, node, around)


def _heading(source: Source, node: Node, title: str, markers: str = "", is_off: bool = False) -> Heading:
    statements = parts(field(field(node, "block") or node, "body"))
    is_off = is_off or any(_ALL_SKIPPED.match(text(one)) for one in statements)
    is_test = node.type == "method" or text(field(node, "method")).lstrip("xf") in _TESTS
    comments = f"{source.above(node)}\n{source.below(node) if is_test else ''}"
    return Heading(title, comments, markers=markers, flaw=SKIPPED if is_off else "")


def _test(node: Node, headings: tuple[Heading, ...], function: Node | None) -> Declared:
    return Declared(" ".join(one.title for one in headings if one.title), line(node), headings, function)
