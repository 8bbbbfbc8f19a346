"""Caches how each test did when it last ran here. Reports read this, and no verdict does."""

import contextlib
from pathlib import Path

import msgspec

from assay.code_gate.suite.run import ResultStatus, Run
from assay.core.digest import short_id
from assay.project.root import Project


def remember(project: Project, run: Run) -> None:
    with contextlib.suppress(OSError):
        if run.results:
            _file(project).parent.mkdir(parents=True, exist_ok=True)
            _file(project).write_bytes(msgspec.json.encode([(test.id, test.status) for test in run.results]))


def recall(project: Project) -> list[tuple[str, ResultStatus]]:
    try:
        return msgspec.json.decode(_file(project).read_bytes(), type=list[tuple[str, ResultStatus]])
    except (OSError, msgspec.DecodeError):
        return []


def _file(project: Project) -> Path:
    return project.state / "results" / short_id(ascii(project.place))
