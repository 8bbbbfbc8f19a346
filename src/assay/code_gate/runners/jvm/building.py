"""Runs Maven or Gradle in a fresh copy, so that no old class or report counts and the user's build stays as it is."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.files import copies
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.jvm.canary import Canaries
from assay.code_gate.runners.jvm.sources import TestSources
from assay.code_gate.runners.plain_command import PlainCommand
from assay.code_gate.suite.run import WHOLE_SUITE, Canary, Job, ResultStatus, Run, Suite
from assay.project import process
from assay.project.cleanup import temporary_folder
from assay.project.junit import UNREADABLE, cases_in, without_retries
from assay.project.tree import Tree, survey

_COMPILER_ERROR = re.compile(
    r"(?m)^(?:\[ERROR\] (\S.*\.(?:java|kt|scala|groovy):\W*\d.*)|(\S.*\.java:\d+: error: .*)|e: (\S+\.kt:.*))"
)
_EXITED = re.compile(r"terminated without properly saying goodbye|Process 'Gradle Test Executor \d+' finished with")
_STEERING = ("MAVEN_ARGS",)  # whoever starts Assay could filter the tests with it


class Built(Struct, frozen=True):
    finished: process.Finished
    reports: list[tuple[Path, Path]]  # each with the folder of its module
    retries: bool = False  # a test's last try decides
    has_exited: bool = False  # a test ended its process, and the output does not say so


Execute = Callable[[tuple[str, ...]], process.Finished]  # runs the command with more arguments
BuildTool = Callable[[Path, Execute], Built]


def launcher(tree: Tree, wrapper: str, on_windows: str, program: str) -> tuple[str, ...]:
    """Returns the project's wrapper, or else the installed program."""
    if sys.platform == "win32":
        return ("cmd", "/c", f".\\{on_windows}" if on_windows in tree.files else program)
    if wrapper not in tree.files:
        return (program,)
    return (f"./{wrapper}",) if os.access(tree.root / wrapper, os.X_OK) else ("sh", wrapper)


def run_build(suite: Suite, job: Job, command: PlainCommand, tool: BuildTool) -> Run:
    run = _run_once(suite, job, command, tool, has_canary=job.check_rigging)
    # A style or licence check may have refused the canary's file.
    if run.not_injected == Canaries.NEVER_RAN and run.exit_code and not run.cut_short and not _is_red(run):
        run = _run_once(suite, job, command, tool, has_canary=False)
        run.not_injected = "the build does not accept an added test"
    return run


def _is_red(run: Run) -> bool:
    return bool(run.broken or run.count(ResultStatus.FAILED))


def _run_once(suite: Suite, job: Job, command: PlainCommand, tool: BuildTool, *, has_canary: bool) -> Run:
    env = {name: value for name, value in environment(suite).items() if name not in _STEERING}
    env |= suite.env | command.variables
    with _fresh_copy(job.location, job.state) as root:
        sources = TestSources(survey(root))
        canaries = Canaries(sources)
        if has_canary:
            canaries.write()
        built = tool(
            root, lambda more: process.run((*command.words, *more), root, env, suite.timeout, job.show_progress)
        )
        finished = built.finished
        run = Run(exit_code=finished.exit_code, output=finished.output.replace(f"{root}{os.sep}", ""))
        run.problem = finished.problem
        run.started = finished.started
        try:
            _read_reports(built, sources, canaries, run)
        except UNREADABLE as error:
            run.problem = run.problem or f"a report of `{suite.shown}` is unreadable: {error}"
    errors = dict.fromkeys("".join(groups) for groups in _COMPILER_ERROR.findall(run.output))
    if run.exit_code and errors and canaries.token not in "".join(errors):
        run.broken[WHOLE_SUITE] = "\n".join(errors)[:4000]
    elif built.has_exited or _EXITED.search(run.output):
        run.cut_short.append(WHOLE_SUITE)
    elif run.exit_code and not (run.results or run.problem):
        run.started = False
        run.problem = f"no test ran: `{suite.shown}` exited with {run.exit_code}"
    if run.exit_code == 0 and _is_red(run):  # the build was told to go on after a failure
        run.exit_code = 1
    if has_canary and not run.canaries:
        run.not_injected = canaries.why_none_ran()
    return run


def _read_reports(built: Built, sources: TestSources, canaries: Canaries, run: Run) -> None:
    for report, module in built.reports:
        for case in without_retries(cases_in(report), last_decides=built.retries):
            if canaries.token not in f"{case.holder} {case.suite}":
                run.results.append(sources.result(case, module))
            elif case.outcome != "skipped":
                run.canaries.append(Canary(name="a test", of="runner", passed=case.outcome == "passed"))


@contextlib.contextmanager
def _fresh_copy(location: RunLocation, state: Path | None) -> Iterator[Path]:
    tree = survey(location.top, state)
    kept = [folder for folder in tree.builds if folder.rpartition("/")[2] not in ("build", "target")]
    with temporary_folder() as folder:
        top = folder.resolve() / (location.top.name or "project")
        root = top / location.root.relative_to(location.top)
        root.mkdir(parents=True)
        copies.fill(RunLocation(root, top, location.top), structs.replace(tree, builds=kept), tree.files)
        yield root
