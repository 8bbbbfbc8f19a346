"""Runs any command that writes JUnit XML. Nothing can be injected, so there is no canary and no probe."""

import os
import re
from pathlib import Path

from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.reports import reports_of
from assay.code_gate.runners.runner import COULD_NOT_START, Runner
from assay.code_gate.suite.run import Job, Result, ResultStatus, Run, Suite
from assay.project import process
from assay.project.junit import UNREADABLE, cases_in, without_retries

MAX_REPORT = 512 << 20
_ONLY_GRADLE = re.compile(r"[^;&|]*\bgradlew?\b[^;&|]*")  # its exit code says whether a later try made up for a failure


def run(suite: Suite, job: Job) -> Run:
    root = job.location.root
    env = environment(suite) | job.child_env
    finished = process.run(suite.command, root, env, suite.timeout, job.show_progress)
    run = Run(exit_code=finished.exit_code, output=finished.output, problem=finished.problem)
    run.started = finished.exit_code not in (None, *COULD_NOT_START)
    reports = reports_of(suite, root)
    if not run.problem and not reports:
        run.problem = f"`{suite.shown}` exited with {finished.exit_code} and wrote no report at {suite.report}"
    for report in reports:
        try:
            _read(
                report, run, root, accepts_retries=finished.exit_code == 0 and bool(_ONLY_GRADLE.fullmatch(suite.shown))
            )
        except UNREADABLE as error:
            run.problem = run.problem or f"{os.path.relpath(report, root)} is not a JUnit report: {error}"
    return run


def _read(report: Path, run: Run, root: Path, *, accepts_retries: bool) -> None:
    if report.stat().st_size > MAX_REPORT:
        raise ValueError(f"it is larger than {MAX_REPORT >> 20} MiB")
    for case in without_retries(cases_in(report), last_decides=accepts_retries):
        if case.is_error and (case.holder == "" or case.name == "initializationError"):
            run.broken[case.holder or case.name] = case.detail  # a file that would not load, dressed as a test
            continue
        test_id = f"{case.holder or case.suite}::{case.name}".replace(f"{root}{os.sep}", "")
        file = case.file.removeprefix(f"{root}{os.sep}").removeprefix("./")
        run.results.append(Result(id=test_id, file=file, status=ResultStatus(case.outcome), detail=case.detail[:2000]))


RUNNER = Runner(title="a plain JUnit command", run=run, needs_report=True)
