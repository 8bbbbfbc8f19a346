"""Some tests share a file with the source, as Rust's do. The file may change, but what its tests demand may not."""

import re
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.diffs import changed_lines
from assay.code_gate.trusted.reported_names import names_in
from assay.core.evidence import Finding
from assay.project.syntax import field, line, parts, tokens
from assay.project.test_syntax.languages import SUFFIXES, read_source, rust

_ALWAYS_INLINE = re.compile(rb"#\[cfg\(test\)\]|#\[(?:\w+::)*(?:rs)?test\b|^\s*//[/!] *```|import\.meta\.vitest", re.M)


def changed_inline_tests(files: Iterable[ChangedFile], unplaced: Collection[str]) -> Iterator[Finding]:
    """`unplaced` names the reported tests that no frozen file holds. The inventory finds a removed test."""
    for file in files:
        if not file.after or not (_ALWAYS_INLINE.search(file.before) or names_in(file.before, unplaced)):
            continue
        if file.path.endswith(SUFFIXES):
            yield from _changed_tests(file)
        else:
            detail = changed_lines(file.path, file.before, file.after)
            message = "was edited, and holds tests that Assay cannot tell from its other code"
            yield Finding(code="inline_test", message=message, path=file.path, detail=detail)


def _changed_tests(file: ChangedFile) -> Iterator[Finding]:
    old = _definitions(file.path, file.before)
    new = _definitions(file.path, file.after)
    used = {word for node in old.values() for word in tokens(node)}
    for name, node in new.items():
        if name in old and not _only_grew(old[name], node):
            detail = changed_lines(file.path, old[name].text or b"", node.text or b"")
            yield Finding(
                code="inline_test", message=f"{name} was edited", path=file.path, line=line(node), detail=detail
            )
        elif name not in old and rust.is_helper(node) and name.rpartition("::")[2] in used:
            message = f"{name} takes the place of what the tests used"
            yield Finding(code="inline_test", message=message, path=file.path, line=line(node))
    if lost := [row for row in rust.doc_assertions(file.before) if row not in rust.doc_assertions(file.after)]:
        detail = "\n".join(f"- {row.decode(errors='replace')}" for row in lost)
        yield Finding(code="inline_test", message="had a documentation test edited", path=file.path, detail=detail)


def _definitions(path: str, contents: bytes) -> dict[str, Node]:
    """Returns each test, and in Rust whatever else a module of tests defines."""
    source = read_source(path, contents)
    definitions = {test.name: test.function for test in source.tests() if test.function}
    for name, item in rust.items_for_tests(source.root):
        definitions.setdefault(name, item)
    return definitions


def _only_grew(old: Node, new: Node) -> bool:
    """Tells whether the test is the same but for its layout, more cases, and statements added at its end."""
    added = rust.attributes(new) - rust.attributes(old)
    if rust.attributes(old) - rust.attributes(new) or any("should_panic" in attribute for attribute in added):
        return False
    before, after = ([list(tokens(part)) for part in parts(field(node, "body") or node)] for node in (old, new))
    return after[: len(before)] == before
