"""Prepares a Python test command to run in the project's own environment, with Assay's code on its path."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, shell_line
from assay.code_gate.dependencies.python import VENV_PYTHON, own_interpreter
from assay.code_gate.runners.environment import environment
from assay.code_gate.suite.run import Job, Suite

_AFTER_CD = re.compile(r"cd [^&]+&& (?:'([^']+)'|(\S+))")


def in_own_environment(suite: Suite, job: Job) -> tuple[Suite, Command]:
    """A command that asks for the project's own environment gets that one, also in a copy of the project."""
    command = suite.command
    project = job.location.original_top / job.location.root.relative_to(job.location.top)
    if not isinstance(command, str) and Path(command[0]).parts[-2:] == VENV_PYTHON.parts:
        if (python := project / command[0]).is_file():
            return _activated(suite, python), (str(python), *command[1:])
    elif (after_cd := _AFTER_CD.match(shell_line(command))) and os.path.isabs(program := after_cd[1] or after_cd[2]):
        return _activated(suite, Path(program)), command
    elif job.location.is_copy and (project / "poetry.lock").is_file() and (own := own_interpreter(project)):
        # Poetry names an environment after the project's path, and would make an empty one for the copy.
        return structs.replace(suite, env={"VIRTUAL_ENV": str((project / own).parent.parent), **suite.env}), command
    return suite, command


def _activated(suite: Suite, python: Path) -> Suite:
    """Tests may start the project's commands, whether or not the caller has activated its environment."""
    if not python.parent.with_name("pyvenv.cfg").is_file():
        return suite
    path = os.pathsep.join((str(python.parent), *os.get_exec_path(environment(suite))))
    return structs.replace(suite, env={**suite.env, "PATH": path})


def additions(suite: Suite, folder: Path, more: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that put `folder` on Python's path. tox would drop them, unless told to pass them on."""
    env = environment(suite)
    added = {"PYTHONPATH": os.pathsep.join(filter(None, (str(folder), env.get("PYTHONPATH")))), **more}
    passed = [*added, "ASSAY_PLAN", "CI", "PYTHONDONTWRITEBYTECODE", *suite.env.keys() - {"PATH"}]
    overrides = (env.get("TOX_OVERRIDE"), f"testenv.pass_env+={','.join(passed)}")
    return {**added, "TOX_OVERRIDE": ";".join(filter(None, overrides))}
