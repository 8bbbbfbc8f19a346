"""Runs a suite: its setup, its runner, its teardown, and more tries for flaky tests."""

import contextlib
import time
from collections import Counter

from msgspec import structs

from assay.code_gate.runners import RUNNERS
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.parts import run_parts
from assay.code_gate.runners.reports import fresh_reports
from assay.code_gate.suite.inventory import is_known
from assay.code_gate.suite.run import Job, ResultStatus, Run, Suite
from assay.project import process

_MORE_TRIES = 2


def run_suite(suite: Suite, job: Job) -> Run:
    started = time.monotonic()
    run = _run(suite, job)
    if suite.flaky and job.check_rigging and not run.problem:
        _try_flaky_tests_again(suite, job, run)
    run.seconds = time.monotonic() - started
    return run


def _run(suite: Suite, job: Job) -> Run:
    if suite.parts:
        return run_parts(suite, job, _run)
    job.show_progress()
    if job.location.is_copy:  # or `uv run` would point the project's own environment at the copy
        suite = structs.replace(suite, env=suite.env | {"UV_NO_SYNC": "1"})
    root = job.location.root
    env = environment(suite)
    notes = []
    with fresh_reports(suite, job), contextlib.ExitStack() as services:
        try:
            done = (
                services.enter_context(process.run_keeping_children(suite.setup, root, env, suite.timeout))
                if suite.setup
                else None
            )
            if done and done.exit_code != 0:
                return Run(output=done.output, problem=f"its setup failed: {done.problem or f'exit {done.exit_code}'}")
            run = RUNNERS[suite.runner].run(suite, job)
        finally:
            if suite.teardown and (last := process.run(suite.teardown, root, env, suite.timeout)).exit_code != 0:
                notes.append(f"its teardown failed: {last.problem or f'exit {last.exit_code}'}")
    run.notes += notes
    return run


def _try_flaky_tests_again(suite: Suite, job: Job, run: Run) -> None:
    bearers = Counter(one.id for one in run.results)
    for at, test in enumerate(run.results):
        if test.status is not ResultStatus.FAILED or not is_known(test.id, suite.flaky):
            continue
        only = (test.file,) if (job.location.root / test.file).is_file() else None
        own = structs.replace(suite, parts=tuple(part for part in suite.parts if part.name == test.suite))
        again = structs.replace(
            job, title="running a flaky test again", only=only, suspects=frozenset({test.id}), check_rigging=False
        )
        for attempt in range(2, 2 + _MORE_TRIES):
            results = [one for one in _run(own, again).results if one.id == test.id]
            if [one.status for one in results] == [ResultStatus.PASSED] * bearers[test.id]:
                run.results[at] = results[0]
                run.notes.append(f"flaky: {test.id} passed on try {attempt}")
                run.exit_code = run.exit_code if run.broken or run.count(ResultStatus.FAILED) else 0
                break
        else:
            run.notes.append(f"flaky: {test.id} failed all {1 + _MORE_TRIES} tries")
