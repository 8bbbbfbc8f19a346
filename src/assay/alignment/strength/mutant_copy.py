"""Mutants run in a throw-away copy of the project, against a deadline."""

import contextlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from assay.code_gate.files import copies
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.files.seal import Stamp, stamp_of
from assay.code_gate.runners import sole_runner
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.execute import run_suite
from assay.code_gate.suite.run import Job, Run, Suite
from assay.project.root import Project
from assay.project.tree import survey


class BudgetSpentError(Exception):
    pass


class MutantCopy:
    def __init__(self, suite: Suite, job: Job, origin: RunLocation, deadline: float) -> None:
        self._suite = suite
        self._job = job
        self._origin = origin
        self._deadline = deadline
        self._tree = survey(job.location.top)
        self._stamps = self._stamped(self._tree.files)

    def holds(self, path: str) -> bool:
        """Returns False for a link, which may lead back to the user's own file."""
        file = self._job.location.root / path
        return file.is_file() and os.path.realpath(file) == str(file)

    def run(self, title: str, files: Mapping[str, bytes], limit: float, **job_fields: Any) -> Run:
        """Runs the suite with these files in place of the copy's. A run that outlasts its own `limit` is a result."""
        left = self._deadline - time.monotonic()
        root = self._job.location.root
        if left <= 0:
            raise BudgetSpentError
        suite = self._suite.within(min(limit, left))
        job = structs.replace(self._job, title=title, is_brief=bool(files), **job_fields)
        for path in filter(self.holds, files):
            (root / path).chmod((root / path).stat().st_mode | stat.S_IWUSR)
            (root / path).write_bytes(files[path])
        run = run_suite(suite, job)
        if left < limit and run.seconds >= left and run.exit_code is None:
            raise BudgetSpentError
        self._tidy({(root / path).relative_to(self._tree.root).as_posix() for path in files})
        return run

    def _tidy(self, mutated: set[str]) -> None:
        """What one mutant leaves behind must not kill the next."""
        now = survey(self._tree.root, earlier=self._tree)
        changed = [path for path, stamp in self._stamps.items() if stamp_of(now.root, path) != stamp]
        changed += mutated
        new = {*now.files, *(folder[:-1] for folder in now.folders.keys() - self._tree.folders.keys())}
        for path in new - self._stamps.keys():
            copies.remove(now.root, path)
        copies.replace(now.root, self._origin.top, changed)
        self._stamps |= self._stamped(changed)

    def _stamped(self, paths: list[str]) -> dict[str, Stamp | None]:
        return {path: stamp_of(self._tree.root, path) for path in paths}


@contextlib.contextmanager
def mutant_copy(suite: Suite, project: Project, origin: Job, deadline: float) -> Iterator[MutantCopy]:
    with copies.full_copy(project, origin.location.top) as location:
        runner = sole_runner(suite)
        if not (runner and runner.imports_from_copy):
            folders = (str(location.root / "src"), str(location.root), environment(suite).get("PYTHONPATH"))
            suite = structs.replace(suite, env=suite.env | {"PYTHONPATH": os.pathsep.join(filter(None, folders))})
        yield MutantCopy(suite, origin.plain_run(location, ""), origin.location, deadline)
