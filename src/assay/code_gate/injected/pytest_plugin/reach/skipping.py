"""Leaves out the tests that the change cannot reach. Every module still loads. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from typing import Any, Callable

import pytest

from .. import workers
from ..plan import Plan


class Skipper:
    def __init__(self, plan: Plan, identify: Callable[[pytest.Item], dict[str, Any]]) -> None:
        self._plan = plan
        self._identify = identify
        self._skipped: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """To make thousands of cases can take a large part of a run."""
        holders = collector.nodeid.split("::")[1:]
        cases = "::".join((self._plan.project_path(collector.path), *holders, f"{name}["))
        if cases not in self._plan.unreached:
            return None
        self._skipped.append(cases)
        return []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        unreached = self._plan.unreached
        ids = [self._identify(item)["id"] for item in session.items]
        self._skipped += unreached.intersection(ids)
        session.items[:] = [item for item, test in zip(session.items, ids) if test not in unreached]
        if workers.speaks_for_all(session.config):
            self._plan.emit("Unreached", tests=self._skipped)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._plan.unreached and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
