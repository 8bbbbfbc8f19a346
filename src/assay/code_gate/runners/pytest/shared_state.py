"""A test can depend on changed code that it never runs, through a cache or other state that an earlier test left."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from assay.code_gate.injected.pytest_plugin.marks import ANY_NAME
from assay.code_gate.runners.pytest.modules import last_name, pattern_for
from assay.code_gate.runners.pytest.program import Name, Program
from assay.code_gate.suite.reach import Reached, numbers_in

_EMPTIES = ("clear", "cache_clear")


class _Tests:
    """It joins the records of each test."""

    def __init__(self, records: Sequence[Reached]) -> None:
        self._records: dict[str, list[Reached]] = defaultdict(list)
        self.left_by: dict[Name, set[str]] = defaultdict(set)  # the tests that changed each piece of state
        for record in records:
            self._records[record.test].append(record)
            for path, _, name in (state.rpartition("::") for state in record.leaves):
                self.left_by[path, name].add(record.test)
        self.ids = self._records.keys() - {""}

    def entered(self, test: str, functions: set[int]) -> bool:
        return any(not functions.isdisjoint(numbers_in(record)) for record in self._records.get(test, ()))


class SharedState:
    def __init__(self, program: Program, reached: Sequence[Reached]) -> None:
        self._program = program
        self._tests = _Tests(reached)
        self._users = cache(lambda name: program.users_of([name]))

    def with_dependants(self, tests: Collection[str], changed: set[int]) -> set[str]:
        """Adds the tests that use state which one of these has changed, or which a changed function mentions."""
        known = self._tests
        tests = set(tests)
        waiting = {**dict.fromkeys(self._emptied, known.ids), **known.left_by} if changed or tests else {}
        while shared := [name for name, writers in waiting.items() if self._is_tainted(name, writers & tests, changed)]:
            users = {ANY_NAME}.union(*map(self._users, shared))
            tests |= {test for test in known.ids - tests if known.entered(test, users)}
            waiting = {name: writers for name, writers in waiting.items() if name not in shared}
        return tests

    def with_prerequisites(self, tests: Collection[str]) -> set[str]:
        """Adds the tests that leave state which one of these uses. Without them it may pass or fail differently."""
        tests = set(tests)
        waiting = dict(self._prerequisites) if tests else {}
        while used := [name for name in waiting if self._is_used_by(name, tests)]:
            tests.update(*map(waiting.pop, used))
        return tests

    def surprise_in(self, fresh: Sequence[Reached]) -> str:
        """A test that has begun to change or use some state may disturb, or be disturbed by, one that did not run."""
        known = self._tests
        ran = _Tests(fresh)
        for name, writers in ran.left_by.items():
            users = self._users(name)
            # A test that runs apart from the others fills caches that it used to find full.
            is_a_cache = name in known.left_by
            writers = {test for test in writers if not (is_a_cache and known.entered(test, users))}
            is_new = any(ran.entered(test, users) for test in writers) or not is_a_cache
            if is_new and any(known.entered(test, users) for test in known.ids - ran.ids):
                return f"a test now changes {name[1]}, which other tests use"
        for name in (name for name, writers in self._prerequisites.items() if writers - ran.ids):
            if any(ran.entered(test, self._users(name)) for test in ran.ids if not self._is_used_by(name, [test])):
                return f"a test now uses {name[1]}, which other tests change"
        return ""

    def _is_tainted(self, name: Name, writers: set[str], changed: set[int]) -> bool:
        return not self._users(name).isdisjoint(changed) or self._is_used_by(name, writers)

    def _is_used_by(self, name: Name, tests: Collection[str]) -> bool:
        return any(self._tests.entered(test, self._users(name)) for test in tests)

    @cached_property
    def _prerequisites(self) -> dict[Name, set[str]]:
        """A cached function gives the same answer whichever test called it first."""
        return {
            name: {test for test in writers if self._is_used_by(name, [test])}
            for name, writers in self._tests.left_by.items()
            if not self._program.is_a_cached_function(name)
        }

    @cached_property
    def _emptied(self) -> list[Name]:
        """State may be filled and emptied between two looks at it."""
        return list(self._emptied_names())

    def _emptied_names(self) -> Iterator[Name]:
        pattern = pattern_for(("cache_clear", ".clear()", "global "))
        for module in self._program.modules.values():
            own = module.path
            for _, function in module.functions_with(pattern):
                for node in ast.walk(function):
                    match node:
                        case ast.Global(names=names):
                            yield from ((own, name) for name in names)
                        case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _EMPTIES:
                            yield own, name
                        case ast.Attribute(value=holder, attr="cache_clear"):
                            yield "", last_name(holder)
