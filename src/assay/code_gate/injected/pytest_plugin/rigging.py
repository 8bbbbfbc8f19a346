"""Runs the canaries and the probe in the same session, once the real tests have been reported."""

from __future__ import annotations

import contextlib
from typing import Any

import pytest

from .canary import canaries, disarmed_assertions
from .plan import Plan
from .probe import Probed, Prober, alarm, worth_probing


class _SessionKeeper(pytest.Item):
    """Keeps the session's fixtures alive, while a module's are torn down as they would be without Assay."""

    def runtest(self) -> None:
        pass


class RiggingChecks:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._prober = Prober(plan)
        self._passed: dict[pytest.Item, tuple[str, float]] = {}
        self._canaries: list[pytest.Item] = []
        self._opening: pytest.Item | None = None
        self._closing: pytest.Item | None = None
        self._before: tuple[int, Any, Any] = (0, False, False)
        self.collected: list[pytest.Item] = []  # also those that will not run
        self.under_way = False

    def reserve(self, session: pytest.Session) -> None:
        """pytest looks one item ahead, so it takes two to keep the session open while more are added."""
        if self._plan.check_rigging and self.collected and not session.config.option.collectonly:
            self._opening, spacer, self._closing = (
                _SessionKeeper.from_parent(session, name=f"{self._plan.token}_{index}") for index in range(3)
            )
            session.items += [self._opening, spacer]

    def passed(self, item: pytest.Item, test_id: str, seconds: float) -> None:
        self._passed[item] = (test_id, seconds)

    def begin(self, item: pytest.Item) -> bool:
        """Returns whether the item is Assay's own: a canary, a probe's rerun or a placeholder."""
        session = item.session
        if item is self._opening:
            self.under_way = True
            self._before = (session.testsfailed, session.shouldfail, session.shouldstop)
            self._schedule(session)
        elif self.under_way and item in self._passed:
            self._prober.begin(_probed(item), self._passed[item][0])
            alarm(10 + 5 * self._passed[item][1], pytest.fail.Exception)
        return self.under_way

    def end(self, item: pytest.Item, status: str, detail: str) -> None:
        session = item.session
        session.testsfailed, session._shouldfail, session._shouldstop = self._before
        if item in self._canaries and status in ("passed", "failed"):
            name = "a unittest test" if getattr(item, "cls", None) else "a pytest test"
            self._plan.emit("Canary", name=name, of="runner", passed=status == "passed")
        elif item in self._passed:
            alarm(0)
            self._prober.end(_probed(item), status == "passed")
        elif item is self._closing:
            self.under_way = False
            if status == "failed":  # a session fixture's teardown, which the last real test would have met
                self._plan.emit("Broken", file=".", detail=detail)

    def _schedule(self, session: pytest.Session) -> None:
        session.config.option.tbstyle = "native"  # the quickest, and nobody reads these failures
        chosen = worth_probing(self._plan, self._passed) if self._plan.probe else []
        reruns = [item for item in chosen if isinstance(item, pytest.Function)]
        hosts = [
            item
            for item in (*reruns, *self._passed, *session.items, *self.collected)
            if isinstance(item, pytest.Function)
        ]
        # Whatever goes wrong in here leaves a check not run. It must not fail the project's own tests.
        with contextlib.suppress(Exception):
            for name, passed in disarmed_assertions(self._plan.token):
                self._plan.emit("Canary", name=name, of="assertion", passed=passed)
        with contextlib.suppress(Exception):
            if module := hosts[0].getparent(pytest.Module):
                self._canaries += canaries(module, self._plan.token)
        try:
            files = {self._plan.project_path(item.path) for item in hosts}
            self._prober.instrument([_probed(item) for item in reruns], files)
        except Exception:
            reruns = []
        session.items += [*self._canaries, *reruns, *filter(None, [self._closing])]


def _probed(item: Any) -> Probed:
    marks = frozenset(mark.name for mark in item.iter_markers())
    return Probed(item.function, item.originalname, item.path, item.cls, marks)
