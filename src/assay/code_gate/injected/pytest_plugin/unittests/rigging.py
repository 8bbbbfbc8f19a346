"""Runs the canaries and the probe once the real tests have been reported, while Django's databases are still there."""

from __future__ import annotations

import contextlib
import inspect
import os
import unittest
from typing import Any, Callable, Mapping, Sequence

from ..falsehoods import disarmed_methods
from ..plan import Plan
from ..probe import Probed, Prober, alarm, worth_probing
from .listener import Listener, Outcome
from .names import method_of, module_file

_TESTS = """
class Test{token}(base):
    def test_{token}_a(self):
        self.assertEqual("{token}".upper(), "{token}!")

    def test_{token}_b(self):
        raise LookupError("{token}")

    def test_{token}_c(self):
        with self.subTest():
            raise AssertionError("{token}")
"""
_BASES = {
    "unittest.case.TestCase": "a unittest test",
    "django.test.testcases.SimpleTestCase": "a Django test",
    "django.test.testcases.TestCase": "a Django test",
}


class _WithoutModuleFixtures(unittest.TestSuite):
    """A canary only poses as a member of a module, whose set-up may not work twice."""

    def _handleModuleFixture(self, *_: object) -> None:  # noqa: N802
        pass

    def _handleModuleTearDown(self, *_: object) -> None:  # noqa: N802
        pass


def run_canaries(plan: Plan, classes: Sequence[type]) -> None:
    """Each stock class that the project's tests derive from gets its own, placed like one of those tests."""
    for name, passed in disarmed_methods(plan.token):
        plan.emit("Canary", name=name, of="assertion", passed=passed)
    hosts = {base: host for host in classes for base in host.__mro__ if _full_name(base) in _BASES}
    for base, host in (hosts or {unittest.TestCase: unittest.TestCase}).items():
        with contextlib.suppress(Exception):  # this leaves a check not run, and must not fail the project's tests
            _run_canary(plan, base, host)


def _run_canary(plan: Plan, base: type, host: type) -> None:
    namespace: dict[str, Any] = {"base": base, "__name__": host.__module__}
    path = os.path.join(plan.root, module_file(host.__module__, plan))
    exec(compile(_TESTS.format(token=plan.token), path, "exec", dont_inherit=True), namespace)
    canary = namespace[f"Test{plan.token}"]
    if getattr(base, "databases", None):  # Django has set up only those that the real tests use
        canary.databases = getattr(host, "databases", ())

    def done(outcome: Outcome) -> None:
        if isinstance(outcome.test, canary) and outcome.status in ("passed", "failed"):
            plan.emit("Canary", name=_BASES[_full_name(base)], of="runner", passed=outcome.status == "passed")

    _run(_WithoutModuleFixtures(canary(name) for name in list(vars(canary)) if plan.token in name), done)


def run_probe(plan: Plan, passed: Mapping[int, tuple[str, float]], unused: Mapping[int, Any]) -> None:
    """`unused` has a copy of each test from before it ran, under the key that `passed` has for it."""
    prober = Prober(plan)
    chosen = {id(unused[key]): key for key in worth_probing(plan, passed) if key in unused}
    probed = {key: _probed(unused[key], plan) for key in chosen.values()}
    files = {test_id.partition("::")[0] for test_id, _ in passed.values()}
    prober.instrument(list(probed.values()), files)

    class Result(unittest.TestResult):
        def startTest(self, test: unittest.TestCase) -> None:  # noqa: N802
            key = chosen[id(test)]
            prober.begin(probed[key], passed[key][0])
            alarm(10 + 5 * passed[key][1])

        def stopTest(self, test: unittest.TestCase) -> None:  # noqa: N802
            alarm(0)

    def done(outcome: Outcome) -> None:
        if id(outcome.test) in chosen and outcome.has_started:
            prober.end(probed[chosen[id(outcome.test)]], outcome.status == "passed")

    _run(unittest.TestSuite(unused[key] for key in chosen.values()), done, Result())


def _probed(test: Any, plan: Plan) -> Probed:
    path = os.path.join(plan.root, module_file(type(test).__module__, plan))
    return Probed(inspect.unwrap(method_of(test)), test._testMethodName, path, type(test))


def _run(suite: unittest.TestSuite, done: Callable[[Outcome], None], result: unittest.TestResult | None = None) -> None:
    """The result is not the runner's, so these failures reach neither its output nor its exit code."""
    result = result or unittest.TestResult()
    with Listener(done, lambda reason: False).attached_to(result):
        suite(result)


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
