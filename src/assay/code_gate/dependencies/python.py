"""Finds the Python interpreter that has a project's packages."""

import math
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from assay.project.git import ask

VENV_PYTHON = Path("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


_HAS_PYTEST = "import importlib.util, sys; del sys.path[0]; sys.exit(not importlib.util.find_spec('pytest'))"
_REMEMBERED = 5  # seconds
_answers: dict[tuple[str, Path], tuple[float, bool]] = {}


def _project_interpreter(project: Path) -> str | None:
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


def find_interpreter(project: Path) -> str:
    """Returns the project's own environment if it has one, or else the first Python at hand that has pytest."""
    if python := _project_interpreter(project):
        return python
    active = os.environ.get("VIRTUAL_ENV")
    beside_pytest = (pytest := shutil.which("pytest")) and shutil.which("python", path=Path(pytest).parent)
    names = ("python", "python3", active and str(active / VENV_PYTHON), beside_pytest, sys.executable)
    candidates = list(dict.fromkeys(path for name in names if name and (path := shutil.which(name))))
    for candidate in candidates[:-1]:
        if _has_pytest(os.path.abspath(candidate), project):
            return os.path.abspath(candidate)
    return os.path.abspath(candidates[-1])


def _has_pytest(python: str, project: Path) -> bool:
    """One check asks several times, so an answer is remembered for a few seconds."""
    asked, answer = _answers.get((python, project), (-math.inf, False))
    if time.monotonic() - asked > _REMEMBERED:
        answer = subprocess.run([python, "-c", _HAS_PYTEST], cwd=project, capture_output=True).returncode == 0
        _answers[python, project] = (time.monotonic(), answer)
    return answer
