"""Follows unittest from test to test, and reports each watched one."""

from __future__ import annotations

import contextlib
import sys
from collections import defaultdict
from typing import Any

from ..plan import Plan
from ..watching.observer import Activity, Body
from ..watching.session import Watching
from .names import method_of, tests_in


class Watcher(Watching):
    def __init__(self, plan: Plan, watch: dict[str, Any]) -> None:
        super().__init__(plan, watch)
        self._phase = contextlib.ExitStack()
        self._has_begun = False
        self._between = Activity()  # what runs before the next test, such as its class's set-up
        self._set_up: dict[str, list[Activity]] = defaultdict(list)  # by test file
        self._loaded: list[Any] = []
        self._current: tuple[dict[str, Any], object, int] | None = None
        sys.addaudithook(self._audit)

    def loaded(self, suite: Any) -> None:
        self._loaded += tests_in(suite)

    def left_out(self, planned: list[Any]) -> list[Any]:
        """Returns the tests that were found and then dropped, as by a tag or by `load_tests`."""
        kept = set(map(id, planned))
        dropped = [test for test in self._loaded if id(test) not in kept]
        self._loaded = []
        return dropped

    def await_a_test(self) -> None:
        self._has_begun = True
        self._phase.close()
        self._between = Activity()
        self._phase.enter_context(self._tracing(self._between if self._files else None))

    def start(self, test: Any, named: dict[str, Any]) -> None:
        self._phase.close()
        path = named["file"]
        observer = self._observer
        around = None
        if path in self._files:
            between = self._between
            self._set_up[path] += [between] if between.uses or between.entered or between.is_partial else []
        if path in self._files and not self._is_as_it_was({"line": 0, **named}, path):
            function = None if named.get("inline") else method_of(test)
            observer.body = Body(getattr(function, "__name__", ""), path, ())
            around = observer.around_body = Activity()
            self._current = ({"line": 0, **named}, function, observer.references.cache_hits())
        self._phase.enter_context(self._tracing(around, is_a_doctest=hasattr(test, "_dt_test")))

    def stop(self, has_failed: bool) -> None:
        self._phase.close()
        body = self._observer.body
        self._observer.body = None
        if body and self._current:
            named, function, hits = self._current
            self._has_failed = has_failed
            self._report(named, function, body, ((), [self._observer.around_body, *self._set_up[body.file]]), hits)
        self.await_a_test()

    def finish(self) -> None:
        self._phase.close()
        super().finish()

    def _executed(self, code: object, caller: str) -> None:
        """Tracing starts with the first module that is imported from the project, which is after `coverage run`."""
        is_imported = "importlib" in caller
        if not self._has_begun and is_imported and self._plan.project_path(getattr(code, "co_filename", "")):
            self._has_begun = True
            self._phase.enter_context(self._tracing_imports())
