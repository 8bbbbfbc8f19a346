"""Keeps the tracer on while there is something to see, and reports each watched test. It serves any runner."""

from __future__ import annotations

import contextlib
import inspect
import sys
from pathlib import Path
from typing import Any, Iterator, Sequence

from ..plan import Plan
from .children import Children, has_spawned_workers, is_self_contained
from .findings import summarise
from .observer import Activity, Body, Observer
from .references import Use
from .tracers import start_tracer

_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec"}
_FORKS = {"os.fork", "os.forkpty"}
_LEAVES_THE_PROCESS = {*_STARTS_A_PROGRAM, *_FORKS, "socket.connect", "socket.sendto"}
_READS = {"open", "os.listdir", "os.scandir"}
_LINES_AFTER = 3  # a deletion at the end of a function shows on one of them
REPLACED = "a test or a plug-in replaced the tracer"
_UNTRACED_CHILD = "a test started a Python process that could not be traced"


class Watching:
    """A subclass follows its runner's phases, and adds `_audit` as an audit hook once it is ready."""

    def __init__(self, plan: Plan, watch: dict[str, Any]) -> None:
        self._plan = plan
        self._files = set(watch["test_files"])
        self._edited_lines: dict[str, list[int]] = watch["edited_lines"]
        self._observer = Observer(plan, watch["changed_lines"])
        self._children = Children(plan, self._observer.unseen, lambda: self._is_tracing)
        self._tracer = start_tracer(self._observer)
        self._is_tracing = False
        self._is_resumed = False
        self._imports = self._observer.activity  # what ran before any test
        self._imports.uses.add(Use.REAL)  # only its functions are of interest
        self._needs_the_tracer = True  # to tell which changed lines run
        self._has_failed = False  # the watched test that runs now
        self._gaps: set[str] = set()

    def finish(self) -> None:
        if has_spawned_workers():
            self._lose_sight(_UNTRACED_CHILD)

    def _report(
        self,
        test: dict[str, Any],
        function: object,
        body: Body,
        set_up: tuple[Sequence[Activity], Sequence[Activity]],
        cache_hits_before: int,
    ) -> None:
        """`set_up` is what the test asked for and what it got anyway. `function` is None for a doctest and its like."""
        observer = self._observer
        around = observer.around_body
        if self._has_failed:
            # A cached result may be the work of changed code, and so may a worker's.
            body.is_partial |= observer.references.cache_hits() > cache_hits_before or has_spawned_workers()
            body.is_partial |= any(activity.is_partial for activity in set_up[1])
            around.entered |= self._imports.entered if body.may_use_project or around.may_use_project else set()
        if body.code is None:
            body.uses.add(Use.REAL if function is None else Use.NOTHING)
            body.is_partial |= not self._has_failed
            if inspect.iscoroutinefunction(function) and not (around.is_partial or self._has_failed):
                body.unawaited_at = test["line"]
        file = observer.parsed(body.file) if body.file.endswith(".py") else None
        self._plan.emit("Observation", test=test["id"], **summarise(body, file, *set_up))

    def _is_as_it_was(self, test: dict[str, Any], path: str) -> bool:
        """Says whether the test was green at the base, and the change has left its function alone."""
        if path not in self._edited_lines or test["id"] not in self._plan.already_green:
            return False
        file = self._observer.parsed(path) if path.endswith(".py") else None
        function = file and file.functions.get(test["line"])
        if not function:
            return False
        end = (function.end_lineno or 0) + _LINES_AFTER
        return not any(test["line"] <= line <= end for line in self._edited_lines[path])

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
                    self._lose_sight(REPLACED)
            observer.record_in(outer, is_observing=was_observing)
            self._is_tracing = was_tracing

    def _tracing_imports(self) -> contextlib.AbstractContextManager[None]:
        """Which changed functions run on import bears only on a failure that the base had too."""
        return self._tracing(self._imports if self._observer.unseen and self._plan.has_old_failures else None)

    def _resume(self) -> None:
        self._is_resumed = True
        self._tracer.resume()

    def _executed(self, code: object, caller: str) -> None:
        """A subclass may need to know when a module or other compiled code is run, and by which module."""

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
            caller = sys._getframe().f_back  # nothing calls the main script
            self._executed(arguments[0], str(caller and caller.f_globals.get("__name__")))
        elif event in _LEAVES_THE_PROCESS and self._is_tracing:
            # From Python 3.13, `Popen` may start its program through `posix_spawn`.
            if event in ("subprocess.Popen", "os.posix_spawn") and is_self_contained(arguments[1]):
                return
            observer.activity.is_partial = True
            if observer.body and event in _FORKS:
                observer.body.may_assert_unseen = True
            if event in _STARTS_A_PROGRAM and self._children.runs_unseen(event, arguments):
                self._lose_sight(_UNTRACED_CHILD)

    def _lose_sight(self, why: str) -> None:
        self._observer.activity.is_partial = True
        if self._observer.body and why == REPLACED:
            self._observer.body.is_partial = True
            self._observer.body.may_assert_unseen = True
        if why not in self._gaps:
            self._gaps.add(why)
            self._plan.emit("Unwatched", why=why)
