"""Follows pytest through its phases, and reports each watched test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import threading
from typing import Any, Callable, Generator

import pytest
from _pytest.assertion import rewrite

from ..bytecode import LOADERS, Compiler
from ..plan import Plan
from .observer import Activity, Body
from .places import Owner
from .references import Use
from .session import REPLACED, Watching

Wrapper = Generator[None, Any, None]


class Watcher(Watching):
    def __init__(
        self,
        plan: Plan,
        watch: dict[str, Any],
        compiler: Compiler,
        identify: Callable[[pytest.Item], dict[str, Any]],
        is_rerun: Callable[[], bool],
    ) -> None:
        super().__init__(plan, watch)
        self._identify = identify
        self._is_rerun = is_rerun
        self._compiler = compiler
        # Where the tracer is slow, marks tell which changed lines run, until some code runs without them.
        self._needs_the_tracer = not self._tracer.is_slow
        if self._tracer.is_slow:
            compiler.lines_to_mark = {path: watch["changed_lines"][path] for path in self._observer.unseen}
            compiler.marks.on_line = self._observer.line_ran
            compiler.on_unmarking.append(lambda file, code: self._runs_unmarked(file))
        self._fixtures: dict[object, Activity] = {}  # each fixture's last set-up
        self._start_up = contextlib.ExitStack()
        self._is_unreached = False  # the test that runs now cannot run a changed line
        self._rewrite_test = rewrite._rewrite_test
        vars(rewrite)["_rewrite_test"] = self._rewrite_untraced
        sys.addaudithook(self._audit)

    def pytest_load_initial_conftests(self) -> None:
        """This runs after pytest-cov has started its tracer, and before pytest imports the first conftest.py."""
        self._start_up.enter_context(self._tracing_imports())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Wrapper:
        with self._tracing_imports():
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """In an xdist worker, pytest-cov starts only now."""
        self._start_up.close()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        path = self._plan.project_path(item.path)
        self._is_unreached = bool(self._plan.unreached) and self._identify(item)["id"] in self._plan.unreached
        is_due = path in self._files and not (self._is_rerun() or self._is_unreached)
        if not is_due or self._is_as_it_was(self._identify(item), path):
            yield
            return
        observer = self._observer
        function = getattr(item, "function", None)
        name = getattr(function, "__name__", "")
        body = observer.body = Body(name, path, set(getattr(item, "fixturenames", ())) - _direct_parameters(item))
        around = observer.around_body = Activity()
        self._has_failed = False
        hits = observer.references.cache_hits()
        yield
        observer.body = None
        asked_for, ambient = self._fixtures_of(item, body)
        function = function if isinstance(item, pytest.Function) else None
        self._report(self._identify(item), function, body, (asked_for, [around, *ambient]), hits)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Wrapper:
        yield from self._phase(self._is_rerun())

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        yield from self._phase(self._is_rerun(), is_a_doctest=hasattr(item, "dtest"))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Wrapper:
        yield from self._phase(is_skipped=False)  # the session's fixtures end after the reruns

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failed |= report.failed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        """A fixture of a wider scope is set up once, perhaps for a test that is not watched."""
        observer = self._observer
        if self._is_rerun() or not (observer.body or (self._files and fixturedef.scope != "function")):
            yield
            return
        activity = self._fixtures[fixturedef] = Activity()
        with self._tracing(activity):
            yield

    def pytest_sessionfinish(self) -> None:
        self.finish()

    def _phase(self, is_skipped: bool, is_a_doctest: bool = False) -> Wrapper:
        if is_skipped or self._is_unreached:
            yield
            return
        with self._tracing(self._observer.around_body if self._observer.body else None, is_a_doctest):
            yield

    def _runs_unmarked(self, file: str) -> None:
        if self._observer.unseen.get(file):
            self._needs_the_tracer = True
            if self._is_tracing:
                self._resume()

    def _rewrite_untraced(self, *arguments: Any) -> Any:
        """pytest makes millions of calls to rewrite assertions, and none of them is the project's."""
        if not self._is_resumed or threading.current_thread() is not threading.main_thread():
            return self._rewrite_test(*arguments)
        if not self._tracer.pause():
            self._lose_sight(REPLACED)
        try:
            return self._rewrite_test(*arguments)
        finally:
            self._tracer.resume()

    def _fixtures_of(self, item: pytest.Item, body: Body) -> tuple[list[Activity], list[Activity]]:
        """Returns the set-up of the fixtures that the test names, with those that they need, and of the others."""
        info = getattr(item, "_fixtureinfo", None)
        definitions = dict(getattr(info, "name2fixturedefs", {}))
        named = [
            *getattr(info, "argnames", ()),
            *(name for mark in item.iter_markers("usefixtures") for name in mark.args),
        ]
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        if parameters and not any(mark.name == "parametrize" for mark in item.own_markers):
            body.uses.add(Use.INDIRECT)  # the cases come from code that was not looked at
        for name in named:
            for definition in definitions.get(name, ()):
                named += [needed for needed in definition.argnames if needed not in named]
                owner, path = self._observer.places.locate(
                    getattr(inspect.getmodule(definition.func), "__file__", None) or "<>"
                )
                body.has_shared_fixtures |= owner is Owner.TESTS and path != body.file
        asked_for: list[Activity] = []
        ambient: list[Activity] = []
        for name, chain in definitions.items():
            (asked_for if name in named else ambient).extend(filter(None, map(self._fixtures.get, chain)))
        return asked_for, ambient

    def _executed(self, code: object, caller: str) -> None:
        file = self._plan.project_path(getattr(code, "co_filename", ""))
        is_marked = file in self._compiler.lines_to_mark and self._compiler.compiled.get(file)
        if file and not (is_marked and caller in LOADERS):
            self._runs_unmarked(file)


def _direct_parameters(item: pytest.Item) -> set[str]:
    """Returns the names that `parametrize` fills, which pytest lists among the fixtures."""
    marks = (mark for mark in item.iter_markers("parametrize") if mark.args and not mark.kwargs.get("indirect"))
    return {name for mark in marks for name in re.findall(r"\w+", str(mark.args[0]))}
