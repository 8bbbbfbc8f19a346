"""Reports the watched tests that pytest finds, but that its settings leave out. PYTEST_DONT_REWRITE"""

from __future__ import annotations

from pathlib import Path
from typing import Any, Generator

import pytest

from .. import workers
from ..plan import Plan

Wrapper = Generator[None, Any, None]


class Selection:
    def __init__(self, plan: Plan, files: list[str]) -> None:
        self._plan = plan
        self._files = set(files)
        self._folders = {folder.as_posix() for file in files for folder in Path(file).parents}
        self._found: dict[Any, None] = {}  # tests, and classes that were not looked into
        self._ignored: list[str] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Wrapper:
        outcome = yield
        path = self._plan.project_path(collection_path)
        if (path in self._files or path in self._folders) and not outcome.excinfo and outcome.get_result():
            self._ignored.append(path)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        outcome = yield
        self._found.pop(collector, None)
        if self._plan.project_path(collector.path) in self._files and not outcome.excinfo:
            self._found.update(dict.fromkeys(outcome.get_result().result or ()))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Wrapper:
        """It looks before Assay leaves out the tests that the change cannot reach."""
        if workers.speaks_for_all(session.config):
            chosen = set(session.items)
            dropped = (node for node in self._found if node not in chosen)
            ids = (f"{self._plan.project_path(node.path)}::{node.nodeid.partition('::')[2]}" for node in dropped)
            for test in (*self._ignored, *ids):
                self._plan.emit("LeftOut", test=test)
        yield
