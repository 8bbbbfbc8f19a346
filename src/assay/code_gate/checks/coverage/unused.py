"""This module finds new functions that nothing but a test calls."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from assay.code_gate.files.baseline import ChangedFile
from assay.project.syntax import FUNCTIONS, field, line, name_of, parse, parts, walk

_FEW = 50  # a search for each of so many names is quicker than splitting a file into words
_IMPLICIT = re.compile(r"|__\w+__|constructor|init|main")


def called_only_by_tests(revised: Sequence[ChangedFile], source: Iterable[bytes], tests: Iterable[bytes]) -> list[str]:
    """Returns each such function with its place. `source` and `tests` are read only if there is a candidate."""
    old = {name_of(node) for file in revised if file.before for node in _functions(file.path, file.before)}
    new = [(file, node) for file in revised for node in _functions(file.path, file.after) if name_of(node) not in old]
    defined = Counter(name_of(node).encode() for _, node in new)
    tested = _mentions(set(defined), tests)
    used = _mentions(set(tested), source)
    names = {name.decode() for name in tested if used[name] <= defined[name]}
    return [f"{name_of(node)} ({file.path}:{line(node)})" for file, node in new if name_of(node) in names]


def _functions(path: str, contents: bytes) -> Iterator[Node]:
    """Leaves out those that a decorator registers, and those that the language itself calls."""
    for node in walk(parse(path, contents), FUNCTIONS):
        is_assigned = node.type == "variable_declarator" and (value := field(node, "value")) and value.type in FUNCTIONS
        is_decorated = node.type in FUNCTIONS and _is_decorated(node)
        if (is_assigned or node.type in FUNCTIONS) and not is_decorated and not _IMPLICIT.fullmatch(name_of(node)):
            yield node


def _is_decorated(function: Node) -> bool:
    holder = function.parent
    may_hold_one = holder is not None and holder.parent is not None  # a file's root has none, and may be huge
    return may_hold_one and any(part.type == "decorator" for part in parts(holder))


def _mentions(names: set[bytes], files: Iterable[bytes]) -> Counter[bytes]:
    """A comment that starts a line does not count, since Go's start with the function's name."""
    if not names:
        return Counter()
    code = (re.sub(rb"(?m)^[ \t]*(?:#|//|/?\*).*", b"", contents) for contents in files if _may_name(contents, names))
    words = (match[0] for contents in code for match in re.finditer(rb"[\w$]+", contents))
    return Counter(word for word in words if word in names)


def _may_name(contents: bytes, names: set[bytes]) -> bool:
    return len(names) > _FEW or any(name in contents for name in names)
