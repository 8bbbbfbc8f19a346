"""Reports each test of unittest, and of any runner that is built on it, such as Django's.

All of them end by calling one suite with one result object, and that is where the recorder steps in.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import os
import re
import sys
import traceback
import unittest
from importlib.machinery import SourceFileLoader
from typing import Any, Callable

from .. import imports
from ..files import report_loaded, watch_files
from ..plan import Plan
from .listener import Listener, Outcome
from .names import describe, method_of, module_file, stands_for_a_module, tests_in
from .watcher import Watcher

_FIXTURE = re.compile(r"(setUp|tearDown)(Class|Module) \((.*)\)")  # how unittest names one that fails


class Recorder:
    def __init__(self, plan: Plan, start_folder: str) -> None:
        self._plan = plan
        self._start_folder = start_folder
        self._has_entered = self._is_running = False
        self._source_skips: set[str] = set()  # the reasons of the skips that the code under test raised
        self._planned: dict[int, tuple[type, dict[str, Any]]] = {}  # by the `id` of each test, until it is reported
        self._passed: dict[int, tuple[str, float]] = {}
        self._watcher = _start_watching(plan)

    def enter(self) -> None:
        """This process loads tests, so it is the runner. A runner that its tests start must not report."""
        if self._has_entered:
            return
        self._has_entered = True
        os.environ.pop("ASSAY_PLAN", None)
        others = [entry for entry in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if entry != self._start_folder]
        os.environ.update({"PYTHONPATH": os.pathsep.join(others)} if any(others) else {}, **self._plan.child_env)
        self._plan.emit("Entered", file=".")

    def loading(self, load: Callable[..., Any], *arguments: Any, **more: Any) -> Any:
        self.enter()
        suite = load(*arguments, **more)
        if self._watcher and not self._is_running:
            self._watcher.loaded(suite)
        return suite

    def skipping(self, initialise: Callable[..., None], error: BaseException, *arguments: Any) -> None:
        initialise(error, *arguments)
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if self._plan.is_source(next(filter(self._plan.project_path, files), "")):
            self._source_skips.add(str(error))

    def running(self, run: Callable[..., Any], suite: Any, result: Any, *rest: Any, **more: Any) -> Any:
        if self._is_running:  # a suite within the suite, or one that a test runs
            return run(suite, result, *rest, **more)
        self.enter()
        self._is_running = True
        # Django's workers cannot send a failure back without tblib, so their shares run here, one after another.
        suite = unittest.TestSuite(suite.subsuites) if hasattr(suite, "subsuites") else suite
        self._report_left_out(suite)
        self._narrow(suite)
        tests = list(tests_in(suite))
        classes = list(dict.fromkeys(type(test) for test in tests if not stands_for_a_module(test)))
        unused = self._copies_for_the_probe(tests)
        self._announce(tests)
        del tests  # the suite frees each test once it has run
        result.failfast = False
        self._listen(functools.partial(run, suite, result, *rest, **more), result)
        if self._plan.check_rigging:
            self._check_rigging(classes, unused)
        report_loaded(self._plan)
        self._plan.emit("Left", file=".")
        self._has_entered = self._is_running = False
        return result

    def _listen(self, run: Callable[[], object], result: Any) -> None:
        listener = Listener(self._report, self._source_skips.__contains__)
        if watcher := self._watcher:
            listener.on_start = lambda test: watcher.start(test, self._named(test))
            listener.on_stop = watcher.stop
            watcher.await_a_test()
        with listener.attached_to(result):
            run()
        if watcher:
            watcher.finish()

    def _named(self, test: Any) -> dict[str, Any]:
        return self._planned[id(test)][1] if id(test) in self._planned else describe(test, self._plan)

    def _report_left_out(self, suite: Any) -> None:
        dropped = self._watcher.left_out(list(tests_in(suite))) if self._watcher else ()
        for test_id in {describe(test, self._plan)["id"] for test in dropped}:
            self._plan.emit("LeftOut", test=test_id)

    def _narrow(self, suite: Any) -> None:
        """Takes out the tests that were not asked for, and keeps the suites, which may have set-up of their own."""
        if self._plan.only is None and not self._plan.suspects:
            return
        for member in suite._tests:
            if isinstance(member, unittest.BaseTestSuite):
                self._narrow(member)
        suite._tests = [test for test in suite._tests if isinstance(test, unittest.BaseTestSuite) or self._wants(test)]

    def _wants(self, test: Any) -> bool:
        named = describe(test, self._plan)
        is_listed = self._plan.only is None or named["file"] in (*self._plan.only, ".")
        is_suspect = not self._plan.suspects or bool({named["id"], named["file"]} & self._plan.suspects)
        return is_listed and (is_suspect or stands_for_a_module(test))

    def _announce(self, tests: list[Any]) -> None:
        real = (test for test in tests if not stands_for_a_module(test))
        described = [(test, describe(test, self._plan)) for test in real]
        self._planned = {id(test): (type(test), named) for test, named in described}
        self._passed = {}
        self._plan.emit("Python", version="{}.{}.{}".format(*sys.version_info), path=list(map(str, sys.path)))
        self._plan.emit("Planned", tests=[{**named, "status": "not_run"} for _, named in described])

    def _copies_for_the_probe(self, tests: list[Any]) -> dict[int, Any]:
        copies = {}
        for test in tests if self._plan.check_rigging and self._plan.probe else ():
            if inspect.isfunction(method_of(test)) and module_file(type(test).__module__, self._plan):
                with contextlib.suppress(Exception):
                    copies[id(test)] = copy.copy(test)
        return copies

    def _report(self, outcome: Outcome) -> None:
        test = outcome.test
        if type(test).__name__ == "_ErrorHolder":
            self._report_fixture(outcome)
        elif stands_for_a_module(test) and outcome.status == "failed":
            last_line = str(outcome.error).strip().rpartition("\n")[2]
            self._plan.emit("Broken", file=describe(test, self._plan)["file"], detail=last_line)
        elif outcome.status != "not_run":
            named = self._named(test)
            self._planned.pop(id(test), None)
            self._emit(named, outcome, self._cause(outcome.error))
            if outcome.status == "passed":
                self._passed[id(test)] = (named["id"], outcome.seconds)

    def _report_fixture(self, outcome: Outcome) -> None:
        """When a class or module cannot be set up, unittest says nothing of its tests. They share its fate."""
        match = _FIXTURE.fullmatch(outcome.test.id())
        step, scope, name = match.groups() if match else ("", "", "")
        waiting = [
            key
            for key, (cls, _) in self._planned.items()
            if step == "setUp" and name in (cls.__module__, f"{cls.__module__}.{cls.__qualname__}")
        ]
        for key in waiting:
            self._emit(self._planned.pop(key)[1], outcome)
        if not waiting and outcome.status == "failed":
            module = name.rpartition(".")[0] if scope == "Class" else name
            self._plan.emit("Broken", file=module_file(module, self._plan) or ".", detail=outcome.detail)

    def _emit(self, named: dict[str, Any], outcome: Outcome, cause: str = "") -> None:
        by_source = outcome.status == "skipped" and outcome.detail in self._source_skips
        fields = {"status": outcome.status, "detail": outcome.detail, "cause": cause, "by_source": by_source}
        self._plan.emit("Result", **named, **fields)

    def _cause(self, error: BaseException | None) -> str:
        if error is None or isinstance(error, ImportError):
            return ""
        if isinstance(error, AssertionError):
            return "assertion"
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
        return "source" if any(map(self._plan.is_source, files)) else ""

    def _check_rigging(self, classes: list[type], unused: dict[int, Any]) -> None:
        # Whatever goes wrong in here leaves a check not run. It must not fail the project's own tests.
        with contextlib.suppress(Exception):
            from .rigging import run_canaries, run_probe

            run_canaries(self._plan, classes)
            run_probe(self._plan, self._passed, unused)


def _start_watching(plan: Plan) -> Watcher | None:
    try:
        return Watcher(plan, plan.watch) if plan.watch else None
    except Exception as error:  # the tests must still run
        plan.emit("Unwatched", why=f"the tracer could not attach: {error}")
        return None


def _wrap(owner: type, name: str, around: Callable[..., Any]) -> None:
    """`around` gets the old method, and then its arguments."""
    method = getattr(owner, name)
    setattr(owner, name, functools.wraps(method)(lambda *arguments, **more: around(method, *arguments, **more)))


def _compile_anew(plan: Plan) -> None:
    """A .pyc is chosen by size and mtime, so it can be stale or forged."""
    get_code = SourceFileLoader.get_code

    def own_code(loader: SourceFileLoader, fullname: str) -> Any:
        path = loader.get_filename(fullname)
        if not plan.project_path(path):
            return get_code(loader, fullname)
        return loader.source_to_code(loader.get_data(path), path)

    setattr(SourceFileLoader, "get_code", own_code)  # noqa: B010


def install(start_folder: str) -> None:
    plan = Plan(os.environ["ASSAY_PLAN"])
    plan.divert_caches()
    imports.follow_the_copy(plan)
    imports.prefer_own_files(plan)
    if plan.root not in sys.path:
        sys.path.append(plan.root)  # a script in a subfolder may count on the project being installed
    watch_files(plan)
    _compile_anew(plan)
    recorder = Recorder(plan, start_folder)
    for name in ("discover", "loadTestsFromName", "loadTestsFromModule", "loadTestsFromTestCase"):
        _wrap(unittest.TestLoader, name, recorder.loading)
    _wrap(unittest.SkipTest, "__init__", recorder.skipping)
    _wrap(unittest.BaseTestSuite, "__call__", recorder.running)
    _wrap(unittest.TestSuite, "run", recorder.running)
