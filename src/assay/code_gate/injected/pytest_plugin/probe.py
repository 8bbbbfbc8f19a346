"""Runs a newly green test again, trying each exact comparison with its expected side altered."""

from __future__ import annotations

import ast
import builtins
import contextlib
import gc
import os
import re
import signal
import sys
import unittest
from collections import Counter
from types import FunctionType
from typing import Any, Callable, Mapping, NamedTuple, Sequence, TypeVar

from .alter import STEPS, altered, custom_pairs, ignored_fields
from .equality import code_file, describe, describe_ignored, judge
from .instrument import (
    CALL,
    EQUAL,
    TRIP,
    Comparison,
    Definition,
    Instrumenter,
    functions_in,
    is_unwrapped,
    surely_runs,
)
from .plan import Plan

_PLAIN_MARKS = {"parametrize", "skipif", "usefixtures", "filterwarnings"}
_MAX_VISITS = 200  # of one comparison in one test

Test = TypeVar("Test")


class Probed(NamedTuple):
    """This is what the probe needs to know of a test, whichever runner has it."""

    function: Any
    name: str
    path: object
    cls: type | None
    marks: frozenset[str] = frozenset()


def worth_probing(plan: Plan, passed: Mapping[Test, tuple[str, float]]) -> list[Test]:
    """`passed` has each test's id and seconds. Newly green tests are chosen, and the quickest others if asked for."""
    chosen = {test for test, (test_id, _) in passed.items() if test_id not in plan.already_green}
    if plan.probe_already_green:
        budget = max(2.0, sum(seconds for _, seconds in passed.values()) / 20)
        for test in sorted(passed.keys() - chosen, key=lambda test: passed[test][::-1]):
            budget -= passed[test][1] + 0.002
            if budget > 0:
                chosen.add(test)
    return [test for test in passed if test in chosen]


def alarm(seconds: float, error: type[BaseException] = AssertionError) -> None:
    """A test that leans on state may hang the second time round."""

    def ring(*_: object) -> None:
        raise error("the probe ran out of time")

    if sys.platform == "win32":
        return
    with contextlib.suppress(ValueError):  # a thread
        if seconds:
            signal.signal(signal.SIGALRM, ring)
        signal.setitimer(signal.ITIMER_REAL, seconds)


class Prober:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._comparisons: list[Comparison] = []
        self._definitions: dict[str, dict[str, list[Definition]]] = {}
        self._words: dict[str, set[str]] = {}
        self._helpers: set[str] = set()
        self._test = self._name = ""
        self._tripped = False
        self._visits: Counter[int] = Counter()
        self._worst: dict[int, dict[str, Any]] = {}

    def instrument(self, tests: Sequence[Probed], test_files: set[str]) -> None:
        """Swaps the code of the tests and their helpers in place, so that every reference to them follows."""
        if not tests:
            return
        project_path = self._plan.project_path
        frozen = self._plan.frozen
        functions: dict[str, list[FunctionType]] = {}
        for thing in (*gc.get_objects(), *(test.function for test in tests)):
            if type(thing) is FunctionType and project_path(thing.__code__.co_filename) in frozen:
                functions.setdefault(project_path(thing.__code__.co_filename), []).append(thing)
        self._helpers = functions.keys() - test_files
        names = {test.name for test in tests}
        wanted = {project_path(path) for test in tests for path in (test.path, code_file(test.function))}
        for file in (wanted | self._helpers) & frozen:
            self._recompile(file, names, functions.get(file, []))
        vars(builtins).update({EQUAL: self._equal, CALL: self._call, TRIP: self._trip})

    def begin(self, test: Probed, test_id: str) -> None:
        self._test = test_id
        self._name = test.name
        self._tripped = False
        self._visits = Counter()
        self._worst = {}

    def end(self, test: Probed, passed: bool) -> None:
        for index in self._visits:
            file, line = self._comparisons[index][:2]
            self._plan.emit(
                "Probe", test=self._test, file=file, line=line, **self._worst.get(index, {"result": "exact"})
            )
        file = self._plan.project_path(test.path)
        definitions = self._definitions.get(file, {}).get(self._name, [])
        if (
            passed
            and definitions
            and all(
                is_unwrapped(definition) and (self._tripped or surely_runs(definition)) for definition in definitions
            )
        ):
            # A mark may hand the test to a plug-in that runs it elsewhere.
            sure = self._tripped or test.marks <= _PLAIN_MARKS
            why = "is reported as passing " + ("when it is made to fail" if self._tripped else "without being run")
            result = "held" if sure else "doubtful"
            if self._tripped or _is_defined_here(test, definitions):
                self._plan.emit("Probe", test=self._test, file=file, line=definitions[0].lineno, result=result, why=why)
        self._test = self._name = ""

    def _recompile(self, file: str, names: set[str], functions: list[FunctionType]) -> None:
        path = os.path.join(self._plan.root, file)
        with open(path, "rb") as stream:
            source = stream.read()
        instrumenter = Instrumenter(file, names, self._comparisons)
        tree = ast.fix_missing_locations(instrumenter.visit(ast.parse(source)))
        compiled = functions_in(compile(tree, path, "exec", dont_inherit=True, optimize=0))
        codes = {(code.co_name, code.co_firstlineno, code.co_freevars): code for code in compiled}
        for function in functions:
            old = function.__code__
            new = codes.get((old.co_name, old.co_firstlineno, old.co_freevars))
            if new and old.co_name != "<lambda>":
                function.__code__ = new
        self._definitions[file] = instrumenter.definitions
        self._words[file] = set(re.findall(r"\w+", source.decode(errors="replace")))

    def _trip(self, name: str) -> None:
        if name == self._name:
            self._tripped = True
            raise AssertionError(self._plan.token)

    def _equal(self, index: int, left: Any, right: Any) -> Any:
        self._examine(index, left, right)
        return left == right

    def _call(self, index: int, method: Callable[..., Any], left: Any, right: Any, *rest: Any, **more: Any) -> Any:
        self._examine(index, left, right)
        answer = method(left, right, *rest, **more)
        name = next((n for n, f in vars(unittest.TestCase).items() if f is getattr(method, "__func__", method)), "")
        if name and self._visits[index] <= 3 and not self._is_the_tests_own(method):
            with contextlib.suppress(Exception):
                wrong = altered(right, STEPS[-1])
                is_plain_and_short = not any(custom_pairs(left, right)) and len(repr(right)) < 500
                if is_plain_and_short and wrong is not right and wrong != right:
                    method(left, wrong)
                    self._worst[index] = {"result": "held", "why": f"passes {name} with another expected value"}
        return answer

    def _is_the_tests_own(self, method: Any) -> bool:
        """Says whether the suite has taken over how its assertions fail, as soft assertions do."""
        case = getattr(method, "__self__", None)
        parts = (method, *(getattr(case, name, None) for name in ("fail", "_baseAssertEqual")))
        has_own_rules = any(callable(rule) for rule in getattr(case, "_type_equality_funcs", {}).values())
        overridden = getattr(type(case), "fail", unittest.TestCase.fail) is not unittest.TestCase.fail
        return (
            has_own_rules
            or overridden
            or any(self._plan.project_path(code_file(p)) in self._plan.frozen for p in parts)
        )

    def _examine(self, index: int, left: Any, right: Any) -> None:
        self._visits[index] += 1
        if self._visits[index] > _MAX_VISITS or self._worst.get(index, {}).get("result") == "held":
            return
        comparison = self._comparisons[index]
        with contextlib.suppress(Exception):
            for name in ignored_fields(left, right) if comparison.left.calls != comparison.right.calls else ():
                self._worst[index] = describe_ignored(self._plan, left, name)
            words = [self._words.get(file, set()) for file in (comparison.file, *self._helpers)]
            for lhs, rhs in custom_pairs(left, right):
                for subject, expected, sides in (
                    (lhs, rhs, (comparison.left, comparison.right)),
                    (rhs, lhs, (comparison.right, comparison.left)),
                ):
                    if result := judge(self._plan, subject, expected, words, *sides):
                        self._worst[index] = describe(self._plan, result, subject)
                        if result == "held":
                            return


def _is_defined_here(test: Probed, definitions: list[Definition]) -> bool:
    """Returns False for an inherited test that only shares its name with one in this file."""
    owner = test.cls
    return (
        definitions[0].name in vars(owner) if owner else any(definition.col_offset == 0 for definition in definitions)
    )
