"""Finds the command for a project that gets its pytest from tox or nox."""

import ast
import contextlib
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from assay.code_gate.config import Command
from assay.code_gate.dependencies.python import made_interpreter, own_interpreter
from assay.code_gate.runners.python.layout import read

_TOX_FILES = {"tox.ini": rb"", "tox.toml": rb"", "pyproject.toml": rb"\[tool\.tox\b", "setup.cfg": rb"\[tox:tox\]"}
# With these, the tests may need more than the environment's interpreter.
_SETS_THE_SCENE = re.compile(rb"\b(?:set_?env|change_?dir|commands_pre|chdir)\b|\benv *[=\[]")


def through_a_task_runner(root: Path, project: Path, has_pytest: Callable[[], bool]) -> Command | None:
    """An environment that tox or nox has made is used as it is, which is quicker and needs no network.

    `has_pytest` says whether some other Python at hand has pytest.
    """
    for folder, (settings, command) in {".tox": _tox(root), ".nox": _nox(root)}.items():
        if not command:
            continue
        own = own_interpreter(project)
        if own and has_pytest():
            return None
        made = made_interpreter(project, folder)
        program = shutil.which(command[0], path=(project / own).parent) if own else None
        program = program or shutil.which(command[0])
        if made and not (program and _SETS_THE_SCENE.search(settings)):
            return (made, "-m", "pytest")
        if program and (made or not has_pytest()):
            return (program, *command[1:])
    return None


def _tox(root: Path) -> tuple[bytes, tuple[str, ...]]:
    """`py` is the default environment, on the Python that tox itself has."""
    for name, heading in _TOX_FILES.items():
        settings = b"".join(re.split(b"(%s)" % heading, read(root / name), maxsplit=1)[1:])
        if re.search(rb"(?s)\bcommands\b.*\bpy\.?test\b", settings):
            return settings, ("tox", "-e", "py")
    return b"", ()


def _nox(root: Path) -> tuple[bytes, tuple[str, ...]]:
    """Takes the first session that runs pytest, and prefers one that is named for tests."""
    sessions = {}
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.parse(read(root / "noxfile.py")).body:
            if isinstance(node, ast.FunctionDef) and (name := _session_name(node)):
                sessions[name] = ast.unparse(node).encode()
    names = [name for name, code in sessions.items() if re.search(rb"\.run\(.*'py\.?test'", code)]
    if not names:
        return b"", ()
    name = min(names, key=lambda name: not re.fullmatch(r"(?:unit_?|py)?tests?|unit", name))
    python = "{}.{}".format(*sys.version_info)
    return sessions[name], ("nox", "--force-python", python, "-s", name)


def _session_name(function: ast.FunctionDef) -> str:
    for decorator in map(ast.unparse, function.decorator_list):
        if re.match(r"(?:\w+\.)?session\b", decorator):
            given = re.search(r"\bname='([^']+)'", decorator)
            return given[1] if given else function.name
    return ""
