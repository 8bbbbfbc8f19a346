"""Runs the standard library's unittest, for a project that does not have pytest."""

import posixpath
import re
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.dependencies.python import interpreter_for
from assay.code_gate.runners.events import injection, run_injected
from assay.code_gate.runners.python.launch import additions, in_own_environment
from assay.code_gate.runners.python.layout import IMPORTS_PYTEST, Layout
from assay.code_gate.runners.runner import Runner
from assay.code_gate.suite.run import Job, Run, Suite
from assay.project.tree import Tree

SCRIPTS = ("runtests.py", "tests/runtests.py")
# The start of a line that runs Python on this machine, where injected code reaches it.
STARTS_PYTHON = (
    r"""\s*(?:cd +\S+ *&& *)?(?:\w+=\S* +)*(?:(?:uv|poetry|pdm|pipenv) run +(?:-\S+ +)*)?"""
    r"""(?:(?:'[^']*'|"[^"]*"|\S*python[\d.]*(?:\.exe)?|py) +(?:-[WX] *\S+ +|-[bBuv]+ +)*)?"""
    r"""(?:(?:-m +)?coverage run +(?:--\S+ +)*)?"""
)
# `unittest discover` takes only one folder and one pattern.
_DISCOVER_SEVERAL = (
    "import os, sys, unittest as u; "
    "found = u.TestSuite(u.TestLoader().discover(*os.path.split(glob)) for glob in sys.argv[1:]); "
    "sys.exit(not u.TextTestRunner().run(found).wasSuccessful())"
)


def detect(tree: Tree, project: Path) -> Command | None:
    layout = Layout(tree)
    if not layout.test_cases or not any(b"unittest" in text for text in layout.named_as_tests.values()):
        return None
    python = interpreter_for(project)
    for script in SCRIPTS:
        if b"unittest" in (text := layout.read(script)) and not IMPORTS_PYTEST.search(text):
            return (python, script)
    searches = sorted({(layout.start_of(path) or ".", _pattern(path)) for path in layout.test_cases})
    if searches[1:]:
        return (python, "-c", _DISCOVER_SEVERAL, *(f"{folder}/{pattern}" for folder, pattern in searches))
    folder, pattern = searches[0]
    options = [*(("-s", folder) if folder != "." else ()), *(("-p", pattern) if pattern != "test*.py" else ())]
    return (python, "-m", "unittest", "discover", *options)


def _pattern(path: str) -> str:
    return "test*.py" if posixpath.basename(path).startswith("test") else "*_test.py"


def recognises(command_line: str, root: Path) -> bool:
    return re.match(rf"{STARTS_PYTHON}-m *unittest(?:\s|$)", command_line) is not None


def run(suite: Suite, job: Job) -> Run:
    suite, command = in_own_environment(suite, job)
    with injection("pytest_plugin") as package:
        run = run_injected(suite, job, command, additions(suite, package / "unittests" / "start", {}), package)
    if run.exit_code and run.cut_short and not (run.results or run.broken or run.problem):
        # As when Django's system checks fail, or its database is down.
        run.problem = f"no test started: `{suite.shown}` exited with {run.exit_code}"
    elif run.exit_code == 0 and not run.started:
        run.problem = f"`{suite.shown}` ran no unittest suite in a Python that reads PYTHONPATH"
    return run


RUNNER = Runner(
    title="unittest",
    run=run,
    detect=detect,
    recognises=recognises,
    yields_to_report=True,
    injects=True,
    probes=True,
    watches=True,
    selects_tests=True,
    names_files=True,
    imports_from_copy=True,
    suffixes=(".py",),
    test_globs=("test.py", "**/tests.py", "**/tests_*.py"),
)
