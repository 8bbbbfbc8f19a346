"""Runs pytest, which also runs unittest's tests."""

import os
import re
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, shell_line
from assay.code_gate.dependencies.python import VENV_PYTHON, find_interpreter
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.events import injection, run_injected
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.reach import Effect, FileChanges
from assay.code_gate.suite.run import Job, Run, Suite
from assay.project.tree import Tree

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*\.py|[^/]*_test\.py|conftest\.py|\.?pytest\.(?:ini|toml))$")
_ONLY_PYTEST = re.compile(
    r"""(?!.*[;&|`<>\n]|.*\$\()(?:\w+=\S* +)*(?:(?:uv|poetry|pdm|pipenv) run .*?)?(?:'[^']*'|"[^"]*"|\S*?)"""
    r"(?:(?: +-\w+(?: +[\w:=]+)?)* +-m *|\b)py\.?test(?:\.exe)?(?: .*)?"
)


def detect(tree: Tree, project: Path) -> Command | None:
    has_tests = any(_TEST_FILE.search(path) for path in tree.files if "test" in path)
    return (find_interpreter(project), "-m", "pytest") if has_tests or _is_configured(tree.root) else None


def recognises(command_line: str, root: Path) -> bool:
    return re.search(r"(?:^|[\s/\\])(?:-m)?py\.?test(?:\.exe)?(?:\s|$)", command_line) is not None


def run(suite: Suite, job: Job) -> Run:
    command = suite.command
    if not isinstance(command, str) and (python := job.location.original_top / _in_worktree(job, command[0])).is_file():
        command = (str(python), *command[1:])  # the project's own interpreter, also for a run in a copy
        suite = _activated(suite, python.parent)
    if not _ONLY_PYTEST.fullmatch(shell_line(suite.command)):  # its other steps may read or write anything
        job = structs.replace(job, learns_reach=False)
    with injection("pytest_plugin") as plugin:
        env = environment(suite)
        additions = {
            "PYTHONPATH": os.pathsep.join(filter(None, (str(plugin.parent), env.get("PYTHONPATH")))),
            "PYTEST_PLUGINS": ",".join(filter(None, (f"{plugin.name}.plugin", env.get("PYTEST_PLUGINS")))),
        }
        return run_injected(suite, job, command, additions, plugin)


def effect_of(changes: FileChanges) -> Effect:
    from assay.code_gate.runners.pytest import effect  # only a check that selects tests needs it

    return effect.effect_of(changes)


def _activated(suite: Suite, programs: Path) -> Suite:
    """Tests may start the project's commands, whether or not the caller has activated its environment."""
    if not programs.with_name("pyvenv.cfg").is_file():
        return suite
    path = os.pathsep.join((str(programs), *os.get_exec_path(environment(suite))))
    return structs.replace(suite, env={**suite.env, "PATH": path})


def _in_worktree(job: Job, program: str) -> Path:
    is_environment = Path(program).parts[-2:] == VENV_PYTHON.parts
    return job.location.root.relative_to(job.location.top) / program if is_environment else Path()


def _is_configured(root: Path) -> bool:
    files = (root / name for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    return any(re.search(rb"(?m)^\[(?:tool[.:])?pytest\b", file.read_bytes()) for file in files if file.is_file())


RUNNER = Runner(
    title="pytest",
    run=run,
    detect=detect,
    recognises=recognises,
    injects=True,
    probes=True,
    watches=True,
    selects_tests=True,
    effect_of=effect_of,
    names_files=True,
    imports_from_copy=True,
    suffixes=(".py",),
    process_of=lambda result: result.suite if result.file.endswith(".py") else result.file,
)
