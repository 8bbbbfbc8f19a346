"""Finding the function that a test calls, among the files of the tests."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from tree_sitter import Node

from assay.project.syntax import field
from assay.project.test_syntax.chains import FUNCTIONS, ChainStep
from assay.project.test_syntax.source import Source

_DEFINES = re.compile(
    rb"\b(?:def|function|fn|func)\s+(?:self\.|\([^()]*\)\s*)?([\w?!$]+)"
    rb"|\b(?:const|let|exports\.)\s*([\w$]+)\s*(?::[^=\n]+)?=\s*(?:async\b|function\b|\(|\w+\s*=>)"
)
_METHOD = re.compile(rb"([\w$]+)\([^()]*\)\s*(?:(?:throws|:)[^{;\n]+)?\{")
_OWN = ("self", "this", "cls")
_MOST = 8  # a name with more definitions than this is too common to follow


class Helpers:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._functions: dict[tuple[str, int], Node | None] = {}
        self.known: dict[Hashable, Any] = {}  # what each was found to do

    def called(self, steps: Sequence[ChainStep], caller: Source) -> tuple[list[tuple[Source, Node]], bool]:
        """The definitions that the call may mean, and whether it surely means one of them."""
        name = steps[-1].name
        family = _family(caller)
        if not (files := self._index.get((family, name))):
            return [], False
        is_plain = len(steps) == 1 or (len(steps) == 2 and steps[0].name in _OWN)
        is_sure = is_plain and caller in files
        if is_sure:
            files = {caller: files[caller]}
        elif len(steps) == 1 and family in (".py", ".js"):  # it must come from where the name is defined
            files = {one: places for one, places in files.items() if _is_in_reach(one, caller)}
            is_sure = bool(files)
        places = [(source, at) for source, own in files.items() for at in own[:_MOST]] if len(files) <= _MOST else []
        return [(source, function) for source, at in places if (function := self._function(source, at))], is_sure or (
            family == ".go" and is_plain
        )

    @cached_property
    def _index(self) -> dict[tuple[str, str], dict[Source, list[int]]]:
        """By their text, so that a file is parsed only when a test calls into it."""
        index: dict[tuple[str, str], dict[Source, list[int]]] = defaultdict(lambda: defaultdict(list))
        for source in self._sources:
            family = _family(source)
            # In Rust the code under test comes first, and its own assertions are not the test's.
            start = max(0, source.contents.find(b"#[cfg(test)]")) if family == ".rs" else 0
            for pattern in (_DEFINES, _METHOD) if family in (".js", ".java") else (_DEFINES,):
                for found in pattern.finditer(source.contents, start):
                    group = found.lastindex or 1
                    index[family, found[group].decode()][source].append(found.start(group))
        return dict(index)

    def _function(self, source: Source, at: int) -> Node | None:
        if (source.path, at) not in self._functions:
            name = source.root.descendant_for_byte_range(at, at + 1)
            holder = name.parent if name else None
            holder = holder.parent if holder and holder.type == "member_expression" else holder
            function = holder if holder and holder.type in FUNCTIONS else field(holder, "value", "right")
            self._functions[source.path, at] = function if function and function.type in FUNCTIONS else None
        return self._functions[source.path, at]


def _family(source: Source) -> str:
    return source.suffix if source.suffix in (".py", ".go", ".java", ".rb", ".rs") else ".js"


def _is_in_reach(source: Source, caller: Source) -> bool:
    *folders, name = source.path.removesuffix(source.suffix).split("/")
    module = folders[-1] if name in ("__init__", "index") and folders else name
    return name == "conftest" or name.startswith("setup") or module.encode() in caller.contents
