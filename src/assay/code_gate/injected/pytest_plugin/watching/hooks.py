"""Follows pytest through its phases, and reports each watched test. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import threading
from pathlib import Path
from typing import Any, Callable, Generator, Iterator

import pytest
from _pytest.assertion import rewrite

from ..bytecode import LOADERS, Compiler
from ..plan import Plan
from .children import Children, has_spawned_workers, is_self_contained
from .findings import summarise
from .observer import Activity, Body, Observer
from .places import Owner
from .references import Use
from .tracers import start_tracer

Wrapper = Generator[None, Any, None]

_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec"}
_FORKS = {"os.fork", "os.forkpty"}
_LEAVES_THE_PROCESS = {*_STARTS_A_PROGRAM, *_FORKS, "socket.connect", "socket.sendto"}
_READS = {"open", "os.listdir", "os.scandir"}
_LINES_AFTER = 3  # a deletion at the end of a function shows on one of them
_REPLACED = "a test or a plug-in replaced the tracer"
_UNTRACED_CHILD = "a test started a Python process that could not be traced"


class Watcher:
    def __init__(
        self,
        plan: Plan,
        watch: dict[str, Any],
        compiler: Compiler,
        identify: Callable[[pytest.Item], dict[str, Any]],
        is_rerun: Callable[[], bool],
    ) -> None:
        self._plan = plan
        self._identify = identify
        self._is_rerun = is_rerun
        self._files = set(watch["test_files"])
        self._edited_lines: dict[str, list[int]] = watch["edited_lines"]
        self._observer = Observer(plan, watch["changed_lines"])
        self._children = Children(plan, self._observer.unseen, lambda: self._is_tracing)
        self._tracer = start_tracer(self._observer)
        self._is_tracing = False
        self._is_resumed = False
        self._compiler = compiler
        # Where the tracer is slow, marks tell which changed lines run, until some code runs without them.
        self._needs_the_tracer = not self._tracer.is_slow
        if self._tracer.is_slow:
            compiler.lines_to_mark = {path: watch["changed_lines"][path] for path in self._observer.unseen}
            compiler.marks.on_line = self._observer.line_ran
            compiler.on_unmarking.append(lambda file, code: self._runs_unmarked(file))
        self._imports = self._observer.activity  # what ran before any test
        self._imports.uses.add(Use.REAL)  # only its functions are of interest
        self._fixtures: dict[object, Activity] = {}  # each fixture's last set-up
        self._start_up = contextlib.ExitStack()
        self._has_failed = False
        self._is_unreached = False  # the test that runs now cannot run a changed line
        self._gaps: set[str] = set()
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
        if path not in self._files or self._is_rerun() or self._is_unreached or self._is_as_it_was(item, path):
            yield
            return
        observer = self._observer
        file = observer.parsed(path) if path.endswith(".py") else None
        function = getattr(item, "function", None)
        name = getattr(function, "__name__", "")
        body = observer.body = Body(name, path, set(getattr(item, "fixturenames", ())) - _direct_parameters(item))
        around = observer.around_body = Activity()
        self._has_failed = False
        hits = observer.references.cache_hits()
        yield
        observer.body = None
        asked_for, ambient = self._fixtures_of(item, body)
        if self._has_failed:
            # A cached result may be the work of changed code, and so may a worker's.
            body.is_partial |= observer.references.cache_hits() > hits or has_spawned_workers()
            body.is_partial |= any(activity.is_partial for activity in (around, *ambient))
            around.entered |= self._imports.entered if body.may_use_project or around.may_use_project else set()
        if body.code is None:
            body.uses.add(Use.REAL if not isinstance(item, pytest.Function) else Use.NOTHING)
            body.is_partial |= not self._has_failed
            if inspect.iscoroutinefunction(function) and not (around.is_partial or self._has_failed):
                body.unawaited_at = self._identify(item)["line"]
        self._plan.emit(
            "Observation", test=self._identify(item)["id"], **summarise(body, file, asked_for, [around, *ambient])
        )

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
        if has_spawned_workers():
            self._lose_sight(_UNTRACED_CHILD)

    def _is_as_it_was(self, item: pytest.Item, path: str) -> bool:
        """Says whether the test was green at the base, and the change has left its function alone."""
        if path not in self._edited_lines or self._identify(item)["id"] not in self._plan.already_green:
            return False
        file = self._observer.parsed(path) if path.endswith(".py") else None
        function = file and file.functions.get(self._identify(item)["line"])
        if not function:
            return False
        end = (function.end_lineno or 0) + _LINES_AFTER
        return not any(self._identify(item)["line"] <= line <= end for line in self._edited_lines[path])

    def _phase(self, is_skipped: bool, is_a_doctest: bool = False) -> Wrapper:
        if is_skipped or self._is_unreached:
            yield
            return
        with self._tracing(self._observer.around_body if self._observer.body else None, is_a_doctest):
            yield

    @contextlib.contextmanager
    def _tracing(self, activity: Activity | None, is_a_doctest: bool = False) -> Iterator[None]:
        """With no activity to record, it looks only for changed lines that have not run yet."""
        observer = self._observer
        if activity is None and not any(observer.unseen.values()):
            yield
            return
        outer = observer.activity
        was_observing = observer.is_observing
        was_tracing = self._is_tracing
        was_resumed = self._is_resumed
        observer.record_in(activity or Activity(), is_observing=activity is not None)
        self._is_tracing = True
        if activity is not None or self._needs_the_tracer:
            self._resume()
        try:
            yield
        finally:
            if self._is_resumed and not was_resumed:
                self._is_resumed = False
                # doctest resets the trace function, but only after its examples have run.
                if not self._tracer.pause() and not is_a_doctest:
                    self._lose_sight(_REPLACED)
            observer.record_in(outer, is_observing=was_observing)
            self._is_tracing = was_tracing

    def _tracing_imports(self) -> contextlib.AbstractContextManager[None]:
        """Which changed functions run on import bears only on a failure that the base had too."""
        return self._tracing(self._imports if self._observer.unseen and self._plan.has_old_failures else None)

    def _resume(self) -> None:
        self._is_resumed = True
        self._tracer.resume()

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
            self._lose_sight(_REPLACED)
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

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        observer = self._observer
        if event in _READS:
            if (
                observer.is_observing
                and Use.REAL not in observer.activity.uses
                and isinstance(arguments[0], (str, Path))
            ):
                observer.file_read(str(arguments[0]))
        elif event == "exec":
            file = self._plan.project_path(getattr(arguments[0], "co_filename", ""))
            is_marked = file in self._compiler.lines_to_mark and self._compiler.compiled.get(file)
            if file and not (is_marked and sys._getframe(1).f_globals.get("__name__") in LOADERS):
                self._runs_unmarked(file)
        elif event in _LEAVES_THE_PROCESS and self._is_tracing:
            if event == "subprocess.Popen" and is_self_contained(arguments[1]):
                return
            observer.activity.is_partial = True
            if observer.body and event in _FORKS:
                observer.body.may_assert_unseen = True
            if event in _STARTS_A_PROGRAM and self._children.runs_unseen(event, arguments):
                self._lose_sight(_UNTRACED_CHILD)

    def _lose_sight(self, why: str) -> None:
        self._observer.activity.is_partial = True
        if self._observer.body and why == _REPLACED:
            self._observer.body.is_partial = True
            self._observer.body.may_assert_unseen = True
        if why not in self._gaps:
            self._gaps.add(why)
            self._plan.emit("Unwatched", why=why)


def _direct_parameters(item: pytest.Item) -> set[str]:
    """Returns the names that `parametrize` fills, which pytest lists among the fixtures."""
    marks = (mark for mark in item.iter_markers("parametrize") if mark.args and not mark.kwargs.get("indirect"))
    return {name for mark in marks for name in re.findall(r"\w+", str(mark.args[0]))}
