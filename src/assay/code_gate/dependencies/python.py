"""Finds the Python interpreter that has a project's packages."""

import math
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from assay.project.git import ask

VENV_PYTHON = Path("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

_HAS_MODULE = "import importlib.util, sys; del sys.path[0]; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_REMEMBERED = 5  # seconds
_answers: dict[tuple[str, Path, str], tuple[float, bool]] = {}


def own_interpreter(project: Path) -> str | None:
    """A workspace's members share the environment at its root. Poetry keeps its own elsewhere, and so may uv."""
    top = Path(ask(project, "rev-parse", "--show-toplevel") or project)
    for folder in (above for above in (project, *project.parents) if above == project or above.is_relative_to(top)):
        preferred = os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv") if (folder / "uv.lock").is_file() else ".venv"
        others = sorted(marker.parent.name for marker in folder.glob("*/pyvenv.cfg")) if folder == project else ()
        for name in (preferred, "venv", *others):
            # One that is under version control came with a change, and could be anything.
            if os.path.lexists(python := folder / name / VENV_PYTHON) and not ask(folder, "ls-files", "--", name):
                return os.path.relpath(python, project) if python.is_relative_to(top) else str(python)
        if (folder / "poetry.lock").is_file() and (poetry := shutil.which("poetry")):
            answer = subprocess.run([poetry, "env", "info", "--executable"], cwd=folder, capture_output=True, text=True)
            if answer.returncode == 0 and os.path.isfile(answer.stdout.strip()):
                return answer.stdout.strip()
    return None


def made_interpreter(project: Path, folder: str) -> str | None:
    """Returns an environment in `folder`, where tox or nox makes them, that has pytest and is named for tests."""
    packages = (*project.glob(f"{folder}/*/lib/*/site-packages/pytest"), *project.glob(f"{folder}/*/Lib/*/pytest"))
    names = {path.relative_to(project / folder).parts[0] for path in packages}
    for_tests = sorted(name for name in names if re.match(r"py(?![a-z])|pytest|test|unit|\d", name))
    for name in for_tests:
        if (project / folder / name / VENV_PYTHON).is_file() and not ask(project, "ls-files", "--", folder):
            return str(Path(folder, name, VENV_PYTHON))
    return None


def find_interpreter(project: Path) -> str:
    """Returns the project's own environment if it has one, or else the first Python at hand that has pytest."""
    if python := own_interpreter(project):
        return python
    *others, last = _at_hand()
    return next((python for python in others if has_module(python, project, "pytest")), last)


def interpreter_for(project: Path, module: str = "") -> str:
    """Returns the project's own environment, or else the first Python at hand, preferring one that has `module`."""
    if python := own_interpreter(project):
        return python
    candidates = _at_hand()
    return next((python for python in candidates if not module or has_module(python, project, module)), candidates[0])


def _at_hand() -> list[str]:
    active = os.environ.get("VIRTUAL_ENV")
    beside_pytest = (pytest := shutil.which("pytest")) and shutil.which("python", path=Path(pytest).parent)
    names = ("python", "python3", active and str(active / VENV_PYTHON), beside_pytest, sys.executable)
    return list(dict.fromkeys(os.path.abspath(path) for name in names if name and (path := shutil.which(name))))


def has_module(python: str, project: Path, module: str) -> bool:
    """One check asks several times, so an answer is remembered for a few seconds."""
    prefix = (project / python).parent.parent
    if (prefix / "pyvenv.cfg").is_file() and any(prefix.glob(f"lib/*/site-packages/{module}/__init__.py")):
        return True
    asked, answer = _answers.get((python, project, module), (-math.inf, False))
    if time.monotonic() - asked > _REMEMBERED:
        try:
            command = [str(project / python), "-c", _HAS_MODULE, module]
            answer = subprocess.run(command, cwd=project, capture_output=True).returncode == 0
        except OSError:  # the environment's interpreter is gone
            answer = False
        _answers[python, project, module] = (time.monotonic(), answer)
    return answer
