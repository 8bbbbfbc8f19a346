"""Gives unittest's tests the ids that they have under pytest, which are the same in any copy of the project."""

from __future__ import annotations

import contextlib
import inspect
import os
import re
import sys
import unittest
from typing import Any, Iterator

from ..doctests import checksums
from ..plan import Plan


def tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from tests_in(member)
    elif suite is not None:  # a suite forgets the tests that it has run
        yield suite


def stands_for_a_module(test: object) -> bool:
    """The loader makes such a test for a module that failed to load, or that skipped itself."""
    return type(test).__module__ == "unittest.loader"


def method_of(test: Any) -> Any:
    return getattr(test, "_testFunc", None) or getattr(type(test), getattr(test, "_testMethodName", ""), None)


def describe(test: Any, plan: Plan) -> dict[str, Any]:
    if stands_for_a_module(test):
        file = _unloaded_file(test, plan)
        return {"id": file, "file": file}
    name = test.id() if hasattr(test, "id") else type(test).__name__
    if doctest := getattr(test, "_dt_test", None):
        file = plan.project_path(os.path.abspath(doctest.filename)) if doctest.filename else ""
        return {"id": f"{file}::{name}", "file": file, "inline": True, "examples": checksums(doctest)}
    owner = getattr(test, "_testFunc", type(test))
    file = module_file(owner.__module__, plan)
    name = name.replace(plan.top, "")
    if not file:  # its class is a library's
        return {"id": name, "file": "", "inline": True}
    own = f"{owner.__module__}.{owner.__qualname__}."
    if name.startswith(own):
        name = f"{owner.__name__}::{name[len(own) :]}"
    return {"id": f"{file}::{name}", "file": file, "line": _line(test, file, plan)}


def module_file(name: str, plan: Plan) -> str:
    path = getattr(sys.modules.get(name), "__file__", None)
    return plan.project_path(os.path.abspath(path)) if path else ""


def _line(test: Any, file: str, plan: Plan) -> int:
    with contextlib.suppress(Exception):
        code = inspect.unwrap(method_of(test)).__code__
        return int(code.co_firstlineno) if plan.project_path(code.co_filename) == file else 0
    return 0


def _unloaded_file(test: Any, plan: Plan) -> str:
    """The loader may give only the last part of the module's name. Its traceback then names the file."""
    parts = test._testMethodName.split(".")
    stems = [os.path.join(os.path.abspath(folder), *parts) for folder in sys.path]
    paths = [path for stem in stems for path in (f"{stem}.py", os.path.join(stem, "__init__.py"))]
    paths += re.findall(r'File "(.+?)", line', str(getattr(test, "_exception", "")))
    return next((plan.project_path(path) for path in paths if plan.project_path(path) and os.path.isfile(path)), ".")
