"""Tests that stand in a file with the source, as Rust's do. The file may change, but what its tests demand may not."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.diffs import changed_lines, text_diff
from assay.code_gate.trusted.reported_names import names_in
from assay.core.evidence import Finding
from assay.project.syntax import field, line, parts, text, tokens, walk
from assay.project.test_syntax.languages import LANGUAGES
from assay.project.test_syntax.source import Source

_ALWAYS_INLINE = re.compile(rb"#\[cfg\(test\)\]|#\[(?:\w+::)*(?:rs)?test\b|^\s*//[/!] *```|import\.meta\.vitest", re.M)
_DOC_LINE = re.compile(rb"^\s*//[/!] ?(.*)", re.MULTILINE)


def changed_inline_tests(files: Iterable[ChangedFile], unplaced: Collection[str]) -> Iterator[Finding]:
    """`unplaced` names the reported tests that no frozen file holds. The inventory finds a removed test."""
    for file in files:
        if not file.after or not (_ALWAYS_INLINE.search(file.before) or names_in(file.before, unplaced)):
            continue
        if PurePosixPath(file.path).suffix in LANGUAGES:
            yield from _changed_tests(file)
        else:
            detail = changed_lines(text_diff(file.path, file.before, file.after))
            message = "was edited, and holds tests that Assay cannot tell from its other code"
            yield Finding(code="inline_test", message=message, path=file.path, detail=detail)


def _changed_tests(file: ChangedFile) -> Iterator[Finding]:
    old = _definitions(file.path, file.before)
    new = _definitions(file.path, file.after)
    used = {word for node in old.values() for word in tokens(node)}
    for name, node in new.items():
        if name in old and not _only_grew(old[name], node):
            detail = changed_lines(text_diff(file.path, old[name].text or b"", node.text or b""))
            yield Finding(
                code="inline_test", message=f"{name} was edited", path=file.path, line=line(node), detail=detail
            )
        elif name not in old and _is_helper(node) and name.rpartition("::")[2] in used:
            message = f"{name} takes the place of what the tests used"
            yield Finding(code="inline_test", message=message, path=file.path, line=line(node))
    if lost := [row for row in _doc_examples(file.before) if row not in _doc_examples(file.after)]:
        detail = "\n".join(f"- {row.decode(errors='replace')}" for row in lost)
        yield Finding(code="inline_test", message="had a documentation test edited", path=file.path, detail=detail)


def _definitions(path: str, contents: bytes) -> dict[str, Node]:
    """Each test, and in Rust whatever else a module of tests defines."""
    source = Source(path, contents)
    found = {test.name: test.function for test in LANGUAGES[source.suffix].tests(source) if test.function}
    for module in (node for node in walk(source.root) if node.type == "mod_item" and _has_attribute(node, "cfg(test)")):
        for item in parts(field(module, "body")):
            if item.type != "mod_item" and (name := text(field(item, "name"))):
                found.setdefault(f"{text(field(module, 'name'))}::{name}", item)
    return found


def _attributes(node: Node) -> Iterator[str]:
    before = node.prev_named_sibling
    while before and before.type.endswith(("attribute_item", "comment")):
        if before.type == "attribute_item":
            yield "".join(text(before).split())
        before = before.prev_named_sibling


def _has_attribute(node: Node, word: str) -> bool:
    return any(word in attribute for attribute in _attributes(node))


def _is_helper(node: Node) -> bool:
    return node.type.endswith(("_item", "macro_definition")) and not _has_attribute(node, "test")


def _only_grew(old: Node, new: Node) -> bool:
    """Whether the test is the same but for its layout, more cases, and statements added at its end."""
    added = set(_attributes(new)) - set(_attributes(old))
    if set(_attributes(old)) - set(_attributes(new)) or any("should_panic" in attribute for attribute in added):
        return False
    before, after = ([list(tokens(part)) for part in parts(field(node, "body") or node)] for node in (old, new))
    return after[: len(before)] == before


def _doc_examples(contents: bytes) -> list[bytes]:
    """The assertions in Rust's documentation comments."""
    return [b" ".join(row.split()) for row in _DOC_LINE.findall(contents) if re.match(rb"[#\s]*assert\w*!", row)]
