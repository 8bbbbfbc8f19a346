"""Finds the Python interpreter that has a project's packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from assay.project.git import ask

VENV_PYTHON = Path("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


_HAS_PYTEST = "import importlib.util, sys; del sys.path[0]; sys.exit(not importlib.util.find_spec('pytest'))"


def _project_interpreter(project: Path) -> str | None:
    """A workspace's members share the one at its root. Poetry keeps its own elsewhere, and so may uv."""
    top = Path(ask(project, "rev-parse", "--show-toplevel") or project)
    for folder in (one for one in (project, *project.parents) if one == project or one.is_relative_to(top)):
        uvs = os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv") if (folder / "uv.lock").is_file() else ".venv"
        others = sorted(marker.parent.name for marker in folder.glob("*/pyvenv.cfg")) if folder == project else ()
        for name in (uvs, "venv", *others):
            # One that is under version control came with a change, and could be anything.
            if os.path.lexists(found := folder / name / VENV_PYTHON) and not ask(folder, "ls-files", "--", name):
                return os.path.relpath(found, project) if found.is_relative_to(top) else str(found)
        if (folder / "poetry.lock").is_file() and (poetry := shutil.which("poetry")):
            answer = subprocess.run([poetry, "env", "info", "--executable"], cwd=folder, capture_output=True, text=True)
            if answer.returncode == 0 and os.path.isfile(answer.stdout.strip()):
                return answer.stdout.strip()
    return None


def find_interpreter(project: Path) -> str:
    """The project's own environment if it has one; else the first Python at hand that has pytest."""
    if own := _project_interpreter(project):
        return own
    active = os.environ.get("VIRTUAL_ENV")
    beside_pytest = (found := shutil.which("pytest")) and shutil.which("python", path=Path(found).parent)
    names = ("python", "python3", active and str(active / VENV_PYTHON), beside_pytest, sys.executable)
    candidates = list(dict.fromkeys(path for name in names if name and (path := shutil.which(name))))
    for candidate in candidates[:-1]:
        if subprocess.run([candidate, "-c", _HAS_PYTEST], cwd=project, capture_output=True).returncode == 0:
            return os.path.abspath(candidate)
    return os.path.abspath(candidates[-1])
