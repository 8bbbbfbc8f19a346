"""Runs Django's own test runner, which is built on unittest and is recorded in the same way."""

import os
import posixpath
import re
from pathlib import Path

from msgspec import structs

from assay.code_gate.config import Command, shell_line
from assay.code_gate.dependencies.python import interpreter_for
from assay.code_gate.runners.python import unittest
from assay.code_gate.runners.python.layout import IMPORTS_PYTEST, ONLY_FOR_PYTEST, Layout
from assay.guard.boundary import Role
from assay.project.tree import Tree, survey

_USES_DJANGO = re.compile(rb"(?m)^\s*(?:import|from) +(?:django|rest_framework)\b")
_COMMAND = re.compile(
    rf"{unittest.STARTS_PYTHON}(?:(?:\S*manage\.py|\S*django-admin|-m +django) +test|\S*runtests\.py)(?:\s|$)"
)
_DEEPEST = 2  # folders above manage.py


def detect(tree: Tree, project: Path) -> Command | None:
    layout = Layout(tree)
    scripts = [script for script in unittest.SCRIPTS if _USES_DJANGO.search(layout.read(script))]
    sites = [posixpath.dirname(path) for path in settings_files(tree) if b"django" in layout.read(path).lower()]
    if not (scripts or sites) or layout.asks_for_pytest or _hands_over_to_pytest(layout):
        return None
    if scripts:
        return (interpreter_for(project, "django"), scripts[0])
    # The site that holds the most tests, and then the one nearest to the root.
    site = min(sites, key=lambda site: (-sum(_is_in(site, path) for path in layout.test_cases), len(site), site))
    return _manage_command(layout, site, project) if _is_for_django(layout, site) else None


def settings_files(tree: Tree) -> dict[str, Role]:
    scripts = (path for path in tree.files if path == "manage.py" or path.endswith("/manage.py"))
    return {path: Role.STEERING for path in scripts if path.count("/") <= _DEEPEST}


def _is_for_django(layout: Layout, site: str) -> bool:
    """A library that pytest tests may have a Django site among its examples."""
    texts = layout.named_as_tests
    outside = [text for path, text in texts.items() if not _is_in(site, path)]
    if not layout.test_cases or any(map(ONLY_FOR_PYTEST.search, outside)):
        return False
    helpers = (layout.read(path) for path in layout.files if path.endswith(".py") and "test" in path)
    return any(map(_USES_DJANGO.search, helpers))


def _manage_command(layout: Layout, site: str, project: Path) -> Command:
    python = interpreter_for(project, "django")
    is_all_inside = all(_is_in(site, path) for path in layout.test_cases)
    is_a_package = (layout.root / site / "__init__.py").is_file()
    cwd = site if is_all_inside and not is_a_package else ""
    # Without labels, Django would pass over a folder of tests that is not a package.
    starts = sorted({posixpath.relpath(layout.start_of(path) or ".", cwd or ".") for path in layout.test_cases})
    arguments = ("test", "--noinput", *(starts if starts != ["."] else ()))
    if not cwd:
        return (python, posixpath.join(site, "manage.py"), *arguments)
    return f"{shell_line(('cd', cwd))} && {shell_line((os.path.abspath(project / python), 'manage.py', *arguments))}"


def _is_in(folder: str, path: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _hands_over_to_pytest(layout: Layout) -> bool:
    """A script or a TEST_RUNNER may only call pytest."""
    names = (path for path in layout.files if path.endswith(".py") and re.search(r"(?:run|manage)[^/]*$", path))
    return any(IMPORTS_PYTEST.search(text) and b"main(" in text for text in map(layout.read, names))


def recognises(command_line: str, root: Path) -> bool:
    return _COMMAND.match(command_line) is not None and not _hands_over_to_pytest(Layout(survey(root)))


RUNNER = structs.replace(
    unittest.RUNNER,
    title="Django",
    detect=detect,
    recognises=recognises,
    settings_files=settings_files,
    overrides=("pytest", "unittest"),
)
