"""Runs pytest, which also runs unittest's tests."""

import posixpath
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, shell_line
from assay.code_gate.dependencies.python import find_interpreter, has_module
from assay.code_gate.runners.environment import environment
from assay.code_gate.runners.events import injection, run_injected
from assay.code_gate.runners.pytest.task_runners import through_a_task_runner
from assay.code_gate.runners.python.launch import additions, in_own_environment
from assay.code_gate.runners.python.layout import Layout, configures_pytest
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
    files = [path for path in tree.files if "test" in path and _TEST_FILE.search(path)]
    if not (files or configures_pytest(tree.root)):
        return None
    layout = Layout(tree)
    python = find_interpreter(project)
    has_pytest = partial(has_module, python, project, "pytest")
    if command := through_a_task_runner(tree.root, project, has_pytest):
        return command
    if layout.is_plain_unittest() and not has_pytest():
        return None
    return (python, "-m", "pytest", *(["--import-mode=importlib"] if _members_share_names(layout, files) else []))


def _members_share_names(layout: Layout, files: list[str]) -> bool:
    """Each member of a uv workspace may have its own `tests` package. By default, pytest can import only one."""
    manifest = layout.read("pyproject.toml")
    if b"[tool.uv.workspace]" not in manifest or configures_pytest(layout.root):
        return False
    starts = defaultdict(set)
    for path in files:
        start = layout.start_of(path)
        starts[posixpath.relpath(path, start or ".").partition("/")[0]].add(start)
    return any(len(folders) > 1 for name, folders in starts.items() if name != "conftest.py")


def recognises(command_line: str, root: Path) -> bool:
    return re.search(r"(?:^|[\s/\\])(?:-m)?py\.?test(?:\.exe)?(?:\s|$)", command_line) is not None


def run(suite: Suite, job: Job) -> Run:
    suite, command = in_own_environment(suite, job)
    if not _ONLY_PYTEST.fullmatch(shell_line(suite.command)):  # its other steps may read or write anything
        job = structs.replace(job, learns_reach=False)
    with injection("pytest_plugin") as plugin:
        plugins = ",".join(filter(None, (f"{plugin.name}.plugin", environment(suite).get("PYTEST_PLUGINS"))))
        return run_injected(suite, job, command, additions(suite, plugin.parent, {"PYTEST_PLUGINS": plugins}), plugin)


def effect_of(changes: FileChanges) -> Effect:
    from assay.code_gate.runners.pytest import effect  # only a check that selects tests needs it

    return effect.effect_of(changes)


RUNNER = Runner(
    title="pytest",
    run=run,
    detect=detect,
    recognises=recognises,
    overrides=("unittest",),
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
