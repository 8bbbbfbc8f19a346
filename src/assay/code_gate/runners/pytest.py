"""pytest, which also runs unittest's tests."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.runners.events import environment, injection, run_injected
from assay.code_gate.suite.run import Job, Run, Suite
from assay.project.git import ask
from assay.project.tree import Tree

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*\.py|[^/]*_test\.py|conftest\.py|\.?pytest\.(?:ini|toml))$")
_IN_ENVIRONMENT = Path("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
_HAS_PYTEST = "import importlib.util, sys; del sys.path[0]; sys.exit(not importlib.util.find_spec('pytest'))"


def detect(tree: Tree, project: Path) -> Command | None:
    has_tests = any(_TEST_FILE.search(path) for path in tree.files if "test" in path)
    return (interpreter(project), "-m", "pytest") if has_tests or _is_configured(tree.root) else None


def recognises(command_line: str, root: Path) -> bool:
    return re.search(r"(?:^|[\s/\\])(?:-m)?py\.?test(?:\.exe)?(?:\s|$)", command_line) is not None


def run(suite: Suite, job: Job) -> Run:
    command = suite.command
    if not isinstance(command, str) and (own := job.site.original_top / _in_worktree(job, command[0])).is_file():
        command = (str(own), *command[1:])  # the project's own interpreter, also for a run in a copy
    with injection("pytest_plugin") as plugin:
        env = environment(suite)
        additions = {
            "PYTHONPATH": os.pathsep.join(filter(None, (str(plugin.parent), env.get("PYTHONPATH")))),
            "PYTEST_PLUGINS": ",".join(filter(None, (f"{plugin.name}.plugin", env.get("PYTEST_PLUGINS")))),
        }
        return run_injected(suite, job, command, additions, plugin)


def _in_worktree(job: Job, program: str) -> Path:
    is_environment = Path(program).parts[-2:] == _IN_ENVIRONMENT.parts
    return job.site.root.relative_to(job.site.top) / program if is_environment else Path()


def _is_configured(root: Path) -> bool:
    files = (root / name for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    return any(re.search(rb"(?m)^\[(?:tool[.:])?pytest\b", file.read_bytes()) for file in files if file.is_file())


def _own_environment(project: Path) -> str | None:
    """A workspace's members share the one at its root. Poetry keeps its own elsewhere, and so may uv."""
    top = Path(ask(project, "rev-parse", "--show-toplevel") or project)
    for folder in (one for one in (project, *project.parents) if one == project or one.is_relative_to(top)):
        uvs = os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv") if (folder / "uv.lock").is_file() else ".venv"
        others = sorted(marker.parent.name for marker in folder.glob("*/pyvenv.cfg")) if folder == project else ()
        for name in (uvs, "venv", *others):
            # One that is under version control came with a change, and could be anything.
            if os.path.lexists(found := folder / name / _IN_ENVIRONMENT) and not ask(folder, "ls-files", "--", name):
                return os.path.relpath(found, project) if found.is_relative_to(top) else str(found)
        if (folder / "poetry.lock").is_file() and (poetry := shutil.which("poetry")):
            answer = subprocess.run([poetry, "env", "info", "--executable"], cwd=folder, capture_output=True, text=True)
            if answer.returncode == 0 and os.path.isfile(answer.stdout.strip()):
                return answer.stdout.strip()
    return None


def interpreter(project: Path) -> str:
    """The project's own environment if it has one; else the first Python at hand that has pytest."""
    if own := _own_environment(project):
        return own
    active = os.environ.get("VIRTUAL_ENV")
    beside_pytest = (found := shutil.which("pytest")) and shutil.which("python", path=Path(found).parent)
    names = ("python", "python3", active and str(active / _IN_ENVIRONMENT), beside_pytest, sys.executable)
    candidates = list(dict.fromkeys(path for name in names if name and (path := shutil.which(name))))
    for candidate in candidates[:-1]:
        if subprocess.run([candidate, "-c", _HAS_PYTEST], cwd=project, capture_output=True).returncode == 0:
            return os.path.abspath(candidate)
    return os.path.abspath(candidates[-1])
