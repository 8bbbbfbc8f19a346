"""Runs a suite: its setup, its runner, its teardown, and more tries for flaky tests."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable

from msgspec import structs

from assay.code_gate.runners import RUNNERS
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.parts import run_parts
from assay.code_gate.runners.reports import fresh_reports
from assay.code_gate.suite.inventory import is_known
from assay.code_gate.suite.run import Job, ResultStatus, Run, Suite
from assay.project import process

_MORE_TRIES = 2
RunMember = Callable[[Suite, Job], Run]


def run_suite(suite: Suite, job: Job, run_one: RunMember | None = None) -> Run:
    """`run_one` takes the place of `run_member`."""
    started = time.monotonic()
    run = _run(suite, job, run_one or run_member)
    if suite.flaky and job.check_rigging and not run.problem:
        _try_flaky_tests_again(suite, job, run)
    run.seconds = time.monotonic() - started
    return run


def _run(suite: Suite, job: Job, run_one: RunMember) -> Run:
    return run_parts(suite, job, run_one) if suite.parts else run_one(suite, job)


def run_member(suite: Suite, job: Job) -> Run:
    """Runs a suite that has no parts."""
    job.show_progress()
    if job.location.is_copy:  # or `uv run` would point the project's own environment at the copy
        suite = structs.replace(suite, env=suite.env | {"UV_NO_SYNC": "1"})
    root = job.location.root
    env = environment(suite)
    notes = []
    with fresh_reports(suite, job), contextlib.ExitStack() as services:
        try:
            if suite.setup:
                setup = services.enter_context(process.run_keeping_children(suite.setup, root, env, suite.timeout))
                if setup.exit_code != 0:
                    return Run(output=setup.output, problem=_failure("setup", setup))
            run = RUNNERS[suite.runner].run(suite, job)
        finally:
            if suite.teardown and (teardown := process.run(suite.teardown, root, env, suite.timeout)).exit_code != 0:
                notes.append(_failure("teardown", teardown))
    run.notes += notes
    return run


def _failure(step: str, finished: process.Finished) -> str:
    return f"its {step} failed: {finished.problem or f'exit {finished.exit_code}'}"


def _try_flaky_tests_again(suite: Suite, job: Job, run: Run) -> None:
    occurrences = Counter(result.id for result in run.results)
    for index, test in enumerate(run.results):
        if test.status is not ResultStatus.FAILED or not is_known(test.id, suite.flaky):
            continue
        only = (test.file,) if (job.location.root / test.file).is_file() else None
        its_suite = structs.replace(suite, parts=tuple(part for part in suite.parts if part.name == test.suite))
        again = structs.replace(job, title="running a flaky test again", only=only, suspects=frozenset({test.id}))
        again = structs.replace(again, check_rigging=False, watch=None)
        for attempt in range(2, 2 + _MORE_TRIES):
            results = [result for result in _run(its_suite, again, run_member).results if result.id == test.id]
            if [result.status for result in results] == [ResultStatus.PASSED] * occurrences[test.id]:
                run.results[index] = results[0]
                run.notes.append(f"flaky: {test.id} passed on try {attempt}")
                run.exit_code = run.exit_code if run.broken or run.count(ResultStatus.FAILED) else 0
                break
        else:
            run.notes.append(f"flaky: {test.id} failed all {1 + _MORE_TRIES} tries")
