"""Runs any command, and knows only its exit code. The whole command counts as one test."""

import re
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command
from assay.code_gate.dependencies import npm
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.runner import COULD_NOT_START, Runner
from assay.code_gate.suite.run import Job, Result, ResultStatus, Run, Suite
from assay.project import process
from assay.project.tree import Tree

NAME = "command"
_TEST = "the test command"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def detect(tree: Tree, project: Path) -> Command | None:
    script = npm.section(npm.manifest(tree.root), "scripts").get("test")
    if isinstance(script, str) and script.strip() and npm.NO_SCRIPT not in script:
        return f"{npm.manager(project)} test"
    makefile = next((tree.root / name for name in _MAKEFILES if name in tree.files), None)
    targets = re.findall(rb"(?m)^(test|check) *:(?!=)", makefile.read_bytes()) if makefile else []
    return f"make {max(targets).decode()}" if targets else None


def run(suite: Suite, job: Job) -> Run:
    env = environment(suite) | npm.offline(suite.shown) | job.child_env
    finished = process.run(suite.command, job.location.root, env, suite.timeout, job.show_progress)
    return _by_exit_code(suite, Run(exit_code=finished.exit_code, output=finished.output, problem=finished.problem))


def without_a_wrong_guess(suite: Suite, trusted: Run) -> tuple[Suite, Run]:
    """A wrapper that passes on the trusted side without starting the guessed runner is judged by its exit code.

    A change can never bring that about, or it could get rid of the runner.
    """
    if not (suite.is_guessed and not trusted.started and trusted.exit_code == 0):
        return suite, trusted
    suite = structs.replace(suite, runner=NAME, is_guessed=False)
    return suite, _by_exit_code(suite, Run(exit_code=0, output=trusted.output, seconds=trusted.seconds))


def _by_exit_code(suite: Suite, run: Run) -> Run:
    if run.exit_code in COULD_NOT_START:
        run.problem = run.problem or f"`{suite.shown}` could not be started: it exited with {run.exit_code}"
    run.started = run.exit_code not in (None, *COULD_NOT_START)
    if not run.problem:
        status = ResultStatus.FAILED if run.exit_code else ResultStatus.PASSED
        run.results.append(Result(id=_TEST, status=status, detail=run.output_tail() if run.exit_code else ""))
    return run


RUNNER = Runner(title="a command that gives only its exit code", run=run, detect=detect, lists_tests=False)
