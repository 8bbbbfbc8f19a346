"""Works out which of pytest's tests a change of Python modules can reach.

A test is reached if it entered a function that was edited, or that mentions a name whose meaning changed. So is a test
that uses state, such as a cache, which a reached test left behind.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from assay.code_gate.files.baseline import read_source_file
from assay.code_gate.injected.pytest_plugin.marks import (
    ANY_NAME,
    ANY_STATE,
    FUNCTIONS,
    MAX_MARKED,
    number_of,
    number_of_fixture,
)
from assay.code_gate.runners.pytest.edits import ModuleEdit, targets_of
from assay.code_gate.runners.pytest.modules import Module, UnknownReachError, mentions_in, read_module, without_bodies
from assay.code_gate.runners.pytest.program import Name, Program, reflects
from assay.code_gate.runners.pytest.shared_state import SharedState
from assay.code_gate.suite.reach import Effect, FileChanges, Reached, named_in, numbers_in
from assay.guard.boundary import is_test_name

_TOO_MUCH_STATE = "the suite keeps more in memory than Assay can watch"
# Only Python code would read these in a run of pytest, and it would be seen to.
_FOR_OTHER_TOOLS = re.compile(
    r"\.(?!env|.*versions?$)[^/]+|(?:.*/)?(?:Makefile|Dockerfile|make\.bat)|MANIFEST\.in|codecov\.yml"
)


def effect_of(changes: FileChanges) -> Effect:
    try:
        return _Analysis(changes).effect()
    except (UnknownReachError, RecursionError) as error:
        return Effect(everything=_reason(error))


def _reason(error: Exception) -> str:
    return "a module is nested too deeply for Assay to read" if isinstance(error, RecursionError) else str(error)


class _Analysis:
    def __init__(self, changes: FileChanges) -> None:
        self._changes = changes
        self._written = {path for path in changes.added | changes.edited if path.endswith(".py")}
        new = {path: read_source_file(changes.root / path) for path in self._written if path in changes.modules}
        new |= _new_modules(changes, changes.added & self._written, new.values())
        self._loaded = set(new)
        self._program = Program({**changes.modules, **new}, changes.frozen)
        self._state = SharedState(self._program, changes.reached)
        self._at_loading = {number for record in _shared(changes.reached) for number in numbers_in(record)}
        self._functions: set[int] = set()
        self._test_names: dict[str, set[str]] = defaultdict(set)  # by file; those under "" hold in any file

    def effect(self) -> Effect:
        changes = self._changes
        read = {path for record in changes.reached for path in record.paths}
        for path in sorted(read & (changes.paths - self._written)):  # what was read from it may have been cached
            raise UnknownReachError(f"the tests read {path}")
        for path in sorted(changes.added & self._written):
            if self._may_hide_a_module(path.rpartition("/")[2].removesuffix(".py")):
                raise UnknownReachError(f"{path} is new, and may change what an import finds")
        for_tools = set(filter(_FOR_OTHER_TOOLS.fullmatch, changes.added | changes.edited))
        edits = [self._edit_of(path) for path in sorted(self._loaded)]
        self._follow_names(edits)
        if (self._functions or any(self._test_names.values())) and _has_unwatched_state(changes.reached):
            raise UnknownReachError(_TOO_MUCH_STATE)
        if self._functions & self._at_loading:
            raise UnknownReachError("it changes code that runs as modules load")
        tests = {record.test for record in changes.reached if record.test and self._is_reached(record)}
        tests = self._state.with_prerequisites(self._state.with_dependants(tests, self._functions))
        return Effect(
            explained=frozenset(self._written | (for_tools - named_in(changes.modules, for_tools))),
            tests=frozenset(tests),
            surprise_in=self._surprise_in,
        )

    def _edit_of(self, path: str) -> ModuleEdit:
        new = self._program.modules[path]
        name = path.rpartition("/")[2]
        if len(new.source) > MAX_MARKED:
            raise UnknownReachError(f"{path} is too large to compare")
        holds_tests = path in self._test_files or (path in self._changes.added and is_test_name(name))
        edit = ModuleEdit(
            read_module(path, self._changes.modules.get(path, b"")), new, self._program, holds_tests=holds_tests
        )
        self._functions |= edit.functions
        self._test_names[path] |= edit.tests
        self._test_names[""] |= edit.inherited_tests
        return edit

    def _may_hide_a_module(self, stem: str) -> bool:
        word = re.compile(rb"\b%s\b" % re.escape(stem.encode()))
        installed = (path for record in _shared(self._changes.reached) for path in record.paths)
        is_installed = any(f"/{stem}." in path or f"/{stem}/" in path for path in installed)
        return stem == "__init__" or is_installed or any(map(word.search, self._changes.modules.values()))

    @cached_property
    def _test_files(self) -> set[str]:
        files = {record.test.partition("::")[0] for record in self._changes.reached}
        return files.intersection(self._changes.frozen)

    def _follow_names(self, edits: Sequence[ModuleEdit]) -> None:
        """What a module builds from a changed name as it loads has changed too."""
        judged = {statement for edit in edits for statement in edit.statements}
        names = {name for edit in edits for name in edit.names}
        pending = set(names)
        while pending:
            built: set[Name] = set()
            for module in self._program.modules_with(name for _, name in pending):
                spellings = self._program.spellings(pending, module)
                built |= {(module.path, word) for word in spellings if word not in {name for _, name in pending}}
                for statement in (statement for statement in module.tree.body if statement not in judged):
                    built.update(self._built_from(spellings, statement, module, judged))
            pending = {name for name in built - names if not name[1].startswith(".")}
            names |= pending
        if names:
            self._functions |= {ANY_NAME, *self._program.users_of(names)}
            self._functions.update(number_of_fixture(name) for _, name in names)
        for path in {path for path, _ in names if path and path not in self._test_files}:
            self._follow_reflection(path)

    def _built_from(self, words: set[str], statement: ast.stmt, module: Module, judged: set[ast.AST]) -> Iterable[Name]:
        is_a_listing = isinstance(statement, ast.Import | ast.ImportFrom) or targets_of(statement) == ["__all__"]
        parts = without_bodies(statement)
        if isinstance(statement, ast.ClassDef):  # a method that mentions the name is found with the other functions
            members = (member for member in statement.body if member not in judged and not _is_a_test(member))
            head = (*statement.decorator_list, *statement.bases, *statement.keywords)
            parts = iter((*head, *(part for member in members for part in without_bodies(member))))
        if is_a_listing or _is_a_test(statement) or words.isdisjoint(mentions_in(parts)):
            return ()
        if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) and self._program.is_plain(statement):
            self._test_names[""].add(statement.name)
            own = (name for name in module.functions if name.partition(".")[0] == statement.name)
            self._functions.update(number_of(module.path, name) for name in own)
            return [(module.path, statement.name)]
        if (targets := targets_of(statement)) and not any(isinstance(node, ast.Call) for node in ast.walk(statement)):
            self._test_names[module.path].update([""] if "pytestmark" in targets else [])
            return [(module.path, name) for name in targets]
        raise UnknownReachError(f"{module.path} uses a changed name as it loads, at line {statement.lineno}")

    def _follow_reflection(self, path: str) -> None:
        pattern, names = self._program.reflection_on(path)
        for module in (module for module in self._program.modules.values() if pattern.search(module.source)):
            is_the_module = module.path == path
            for number, function in module.functions_with(pattern):
                if reflects([function], names, is_the_module=is_the_module):
                    self._functions.add(number)
            loading = (statement for statement in module.tree.body if not isinstance(statement, FUNCTIONS))
            for statement in (statement for statement in loading if pattern.search(module.text_of(statement))):
                if reflects(without_bodies(statement), names, is_the_module=is_the_module):
                    raise UnknownReachError(f"{module.path} may go through the names of {path} as it loads")

    def _is_reached(self, record: Reached) -> bool:
        if record.unknown or not self._written.isdisjoint(record.paths):
            return True
        file, *holders = record.test.partition("[")[0].split("::")
        named = self._test_names.get(file, set()) | self._test_names[""]
        return "" in named or not named.isdisjoint(holders) or not self._functions.isdisjoint(numbers_in(record))

    def _surprise_in(self, fresh: Sequence[Reached]) -> str:
        try:
            return self._surprise_in_loading(fresh) or self._state.surprise_in(fresh)
        except (UnknownReachError, RecursionError) as error:  # a module is only parsed once it is needed
            return _reason(error)

    def _surprise_in_loading(self, fresh: Sequence[Reached]) -> str:
        """Loading the modules must have done what it did before."""
        if self._functions and _has_unwatched_state(fresh):
            return _TOO_MUCH_STATE
        old = self._changes.reached
        known = self._program.modules.keys()
        loaded = _modules(fresh)
        for path in sorted((loaded - known) | (_modules(_shared(old)) - _modules(_shared(fresh)))):
            return f"it changes whether {path} is loaded"
        for path in sorted((self._loaded & self._changes.edited) - loaded):
            return f"none of the tests that it reaches loads {path}"
        at_loading = {number for record in _shared(fresh) for number in numbers_in(record)}
        return "it makes more code run as modules load" if at_loading - self._at_loading else ""


def _new_modules(changes: FileChanges, added: Collection[str], importers: Iterable[bytes]) -> dict[str, bytes]:
    """Returns the new files that are likely to be loaded. If another is, every test runs after all."""
    text = b"\n".join(importers)
    names = {path: path.rpartition("/")[2] for path in added}
    found = {
        path: read_source_file(changes.root / path)
        for path, name in names.items()
        if is_test_name(name) or name.removesuffix(".py").encode() in text
    }
    return found | _new_modules(changes, names.keys() - found.keys(), found.values()) if found else {}


def _shared(records: Iterable[Reached]) -> list[Reached]:
    return [record for record in records if not record.test]


def _has_unwatched_state(records: Iterable[Reached]) -> bool:
    return any(ANY_STATE in record.leaves for record in _shared(records))


def _modules(records: Collection[Reached]) -> set[str]:
    return {path for record in records for path in record.modules}


def _is_a_test(statement: ast.stmt) -> bool:
    return isinstance(statement, FUNCTIONS) and statement.name.startswith("test")
