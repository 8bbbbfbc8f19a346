"""Some tests share a file with the source, as Rust's do. The file may change, but what its tests demand may not."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import filterfalse

from tree_sitter import Node

from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.diffs import changed_lines
from assay.code_gate.trusted.reported_names import names_in
from assay.core.evidence import Finding
from assay.guard.boundary import Boundary, Role
from assay.project.syntax import FUNCTIONS, field, line, name_of, parts, text, tokens, walk
from assay.project.test_syntax.languages import SUFFIXES, read_source, rust

_ALWAYS_INLINE = re.compile(
    rb"#\[cfg\((?:all\()?test\b|#\[(?:\w+::)*(?:rs)?test\b|^\s*//[/!] *```|import\.meta\.vitest", re.M
)
_NAMED_FUNCTIONS = ("function_item", "method_declaration", "method", "singleton_method")
_LEAVES = frozenset({"return", "next", "break"})
_ONLY_RESTRICTS = re.compile(r"#\[(?:cfg\(|ignore\b|allow\()")  # a test that loses one of these demands no less
_HANDLERS = ("rescue", "ensure")  # at the end of a Ruby test, these catch what comes before


def changed_inline_tests(files: Iterable[ChangedFile], unplaced: Collection[str]) -> Iterator[Finding]:
    """`unplaced` names the reported tests that no frozen file holds. The inventory finds a removed test."""
    for file in files:
        if not file.after or not (_ALWAYS_INLINE.search(file.before) or names_in(file.before, unplaced)):
            continue
        if file.path.endswith(SUFFIXES):
            yield from changed_tests(file)
        else:
            detail = changed_lines(file.path, file.before, file.after)
            message = "was edited, and holds tests that Assay cannot tell from its other code"
            yield Finding(code="inline_test", message=message, path=file.path, detail=detail)


def changed_tests(file: ChangedFile) -> Iterator[Finding]:
    old = _definitions(file.path, file.before)
    new = _definitions(file.path, file.after)
    used = {word for nodes in old.values() for node in nodes for word in tokens(node)}
    for name, nodes in new.items():
        unmatched = [node for node in old.get(name, ()) if not any(_only_grew(node, other) for other in nodes)]
        if unmatched:
            edited = next((node for node in nodes if node.text not in [was.text for was in old[name]]), nodes[0])
            detail = changed_lines(file.path, unmatched[0].text or b"", edited.text or b"")
            message = f"{name} was edited"
            yield Finding(code="inline_test", message=message, path=file.path, line=line(edited), detail=detail)
        elif name not in old and rust.is_helper(nodes[0]) and name.rpartition("::")[2] in used:
            message = f"{name} takes the place of what the tests used"
            yield Finding(code="inline_test", message=message, path=file.path, line=line(nodes[0]))
    if lost := [row for row in rust.doc_assertions(file.before) if row not in rust.doc_assertions(file.after)]:
        detail = "\n".join(f"- {row.decode(errors='replace')}" for row in lost)
        yield Finding(code="inline_test", message="had a documentation test edited", path=file.path, detail=detail)


def _definitions(path: str, contents: bytes) -> dict[str, list[Node]]:
    """Returns each test, and what else tests define. A name may repeat, as for overloads and untitled examples."""
    source = read_source(path, contents)
    named = [(test.name, test.function) for test in source.tests() if test.function]
    known = {node for _, node in named}
    named += [(name, item) for name, item in rust.items_for_tests(source.root) if item not in known]
    if Boundary().role(path) is Role.TEST:
        known = {node for _, node in named}
        functions = (node for node in walk(source.root, FUNCTIONS) if node.type in _NAMED_FUNCTIONS)
        named += [(name_of(node), node) for node in functions if node not in known]
    definitions = defaultdict(list)
    for name, node in named:
        definitions[name].append(node)
    return definitions


def _only_grew(old: Node, new: Node) -> bool:
    """Tells whether it is the same but for its layout, more cases or assertions, and statements added at its end."""
    added = rust.attributes(new) - rust.attributes(old)
    lost = filterfalse(_ONLY_RESTRICTS.match, rust.attributes(old) - rust.attributes(new))
    if any(lost) or any("should_panic" in attribute for attribute in added):
        return False
    if old.type == "macro_invocation":
        return _has_more_rows(old, new)
    if old.type == "macro_definition":
        return _macro_code(old, old) == _macro_code(new, old)
    before, after = (_statements(node) for node in (old, new))
    after = [words for words in after if words in before or not _is_a_plain_assertion(words)]
    return after[: len(before)] == before and not any(words[0] in _HANDLERS for words in after[len(before) :])


def _has_more_rows(old: Node, new: Node) -> bool:
    """One call of a macro may declare a whole table of tests, which can grow at its end."""
    before, after = ("".join(text(node).split())[:-1] for node in (old, new))
    is_a_new_row = before.endswith((",", ";", "}")) or after[len(before) :][:1] in ("", ",", ";")
    return after.startswith(before) and is_a_new_row


def _macro_code(macro: Node, old: Node) -> str:
    """Returns a macro's text without its layout, and without the assertions that its `old` version lacks."""
    known = "".join(text(old).split())
    rows = ("".join(row.split()).removesuffix(";") for row in text(macro).splitlines())
    is_whole = re.compile(r"assert\w*!\((?!.*\b(?:return|exit)\b).*\)").fullmatch
    return "".join(row for row in rows if row in known or not is_whole(row))


def _statements(node: Node) -> list[list[str]]:
    return [words for part in parts(field(node, "body") or node) if (words := list(tokens(part)))]


def _is_a_plain_assertion(words: list[str]) -> bool:
    return words[0].startswith(("assert", "expect")) and _LEAVES.isdisjoint(words) and "=" not in words
