"""Notes which lines of the changed files each test runs. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import sys
import threading
from types import FrameType
from typing import Any, Callable, Generator

import pytest

from .plan import Plan

_STARTS_A_PROCESS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}


class Tracer:
    def __init__(self, plan: Plan, identify: Callable[[pytest.Item], dict[str, Any]]) -> None:
        self._plan = plan
        self._identify = identify
        self._paths: dict[str, str] = {}
        self._test = ""  # none for what several tests may share
        self._lines: set[tuple[str, int]] = set()
        self._is_partial = self._has_begun = False
        self._hook = self._called
        sys.addaudithook(self._audit)
        self._switch("")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self._switch("")  # a coverage plug-in has started meanwhile
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._switch(self._identify(item)["id"])
        self._has_begun = True
        yield
        self._switch("")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        test = self._test
        if fixturedef.scope != "function":
            self._switch("")
        yield
        self._switch(test)

    def pytest_sessionfinish(self) -> None:
        self._switch("")

    def _switch(self, test: str) -> None:
        seen = self._lines
        self._lines = set()
        lines: dict[str, list[int]] = {}
        for path, number in list(seen):
            lines.setdefault(path, []).append(number)
        is_partial = self._has_begun and (self._is_partial or sys.gettrace() is not self._hook)
        if lines or is_partial:
            self._plan.emit("Trace", test=self._test, lines=lines, is_partial=is_partial)
        self._test = test
        self._is_partial = False
        threading.settrace(self._hook)
        sys.settrace(self._hook)

    def _audit(self, event: str, _: object) -> None:
        if event in _STARTS_A_PROCESS:
            self._is_partial = True

    def _called(self, frame: FrameType, event: str, _: object) -> Any:
        name = frame.f_code.co_filename
        if name not in self._paths:
            self._paths[name] = (
                self._plan.project_path(name) if self._plan.project_path(name) in self._plan.traced else ""
            )
        return self._stepped if self._paths[name] else None

    def _stepped(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self._lines.add((self._paths[frame.f_code.co_filename], frame.f_lineno))
        return self._stepped
