"""This module finds the function that a test calls, among the files of the tests."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from tree_sitter import Node

from assay.project.syntax import FUNCTIONS, field
from assay.project.test_syntax.chains import ChainStep
from assay.project.test_syntax.languages.go import GoSource
from assay.project.test_syntax.languages.javascript import JavaScriptSource
from assay.project.test_syntax.languages.python import PythonSource
from assay.project.test_syntax.source import Source

_OWN = ("self", "this", "cls")
_MOST = 8  # a name with more definitions than this is too common to follow


class Helpers:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._functions: dict[tuple[str, int], Node | None] = {}
        self.known: dict[Hashable, Any] = {}  # what each helper was found to do

    def called(self, steps: Sequence[ChainStep], caller: Source) -> tuple[list[tuple[Source, Node]], bool]:
        """Returns the definitions that the call may mean, and whether it surely means one of them."""
        if not (files := self._index.get((type(caller), steps[-1].name))):
            return [], False
        is_plain = len(steps) == 1 or (len(steps) == 2 and steps[0].name in _OWN)
        is_sure = is_plain and (caller in files or isinstance(caller, GoSource))
        if is_plain and caller in files:
            files = {caller: files[caller]}
        elif len(steps) == 1 and isinstance(caller, PythonSource | JavaScriptSource):  # it must be imported
            files = {source: offsets for source, offsets in files.items() if _is_in_reach(source, caller)}
            is_sure = bool(files)
        places = [(source, at) for source in files for at in files[source][:_MOST]] if len(files) <= _MOST else []
        return [(source, function) for source, at in places if (function := self._function(source, at))], is_sure

    @cached_property
    def _index(self) -> dict[tuple[type[Source], str], dict[Source, list[int]]]:
        """Maps a language and a name to the offsets of its definitions in each file."""
        index: dict[tuple[type[Source], str], dict[Source, list[int]]] = defaultdict(lambda: defaultdict(list))
        for source in self._sources:
            for match in source.helpers():
                group = match.lastindex or 1
                index[type(source), match[group].decode()][source].append(match.start(group))
        return index

    def _function(self, source: Source, at: int) -> Node | None:
        if (source.path, at) not in self._functions:
            name = source.root.descendant_for_byte_range(at, at + 1)
            holder = name.parent if name else None
            holder = holder.parent if holder and holder.type == "member_expression" else holder
            function = holder if holder and holder.type in FUNCTIONS else field(holder, "value", "right")
            self._functions[source.path, at] = function if function and function.type in FUNCTIONS else None
        return self._functions[source.path, at]


def _is_in_reach(source: Source, caller: Source) -> bool:
    *folders, name = source.path.rpartition(".")[0].split("/")
    module = folders[-1] if name in ("__init__", "index") and folders else name
    return name == "conftest" or name.startswith("setup") or module.encode() in caller.contents
