"""Builds the environment variables that a suite runs with."""

import os
import shutil
import tempfile
from pathlib import Path

from assay.code_gate.suite.run import Suite
from assay.project import process
from assay.project.tree import Tree

# Whoever starts Assay could steer the run with these. `[tests] env` sets them from the trusted side.
_STEERING = ("PYTEST_", "PYTHONOPTIMIZE", "NODE_OPTIONS", "NODE_TEST_", "ASSAY_PLAN")
_STEERING_NPM = ("npm_config_node_options", "npm_config_script_shell", "npm_config_ignore_scripts")


def environment(suite: Suite) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in process.own_environment().items()
        if not name.startswith(_STEERING) and name.lower() not in _STEERING_NPM
    }
    # Without CI, snapshot libraries write a missing snapshot and pass.
    return {**inherited, "CI": "true", "PYTHONDONTWRITEBYTECODE": "1", **suite.env}


def fresh_bytecode(tree: Tree, cache: Path | None) -> dict[str, str]:
    """Returns the variables that make Python compile the project anew where Assay cannot inject code.

    Python chooses a .pyc by the size and time of its source, so one can be stale or forged. Installed packages stay
    compiled in `cache`.
    """
    if cache is None or not any(os.path.isdir(f"{tree.root}/{folder}__pycache__") for folder in tree.folders):
        return {}
    prefix = cache / "children"
    for folder, subfolders, names in os.walk(_mirror(prefix, tree.root)):
        subfolders[:] = [name for name in subfolders if name != "site-packages"]
        for name in names:
            Path(folder, name).unlink(missing_ok=True)
    if not tree.root.is_relative_to(temporary := Path(tempfile.gettempdir()).resolve()):
        shutil.rmtree(_mirror(prefix, temporary), ignore_errors=True)  # scripts that earlier tests wrote
    return {"PYTHONPYCACHEPREFIX": str(prefix), "PYTHONDONTWRITEBYTECODE": ""}


def _mirror(prefix: Path, folder: Path) -> Path:
    return prefix.joinpath(*folder.parts[1:])
