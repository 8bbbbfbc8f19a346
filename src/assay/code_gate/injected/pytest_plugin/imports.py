"""Makes the tests import the very files that are being judged, and no older or other copy of them."""

from __future__ import annotations

import glob
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from typing import Any

from .plan import Plan


def follow_the_copy(plan: Plan) -> None:
    """An editable install points at the original project, however the run's folder is named."""
    if plan.top == plan.original_top:
        return
    moved = [_in_copy(plan, entry) for entry in sys.path]
    sys.path[:] = [new or old for new, old in zip(moved, sys.path)]
    sys.meta_path.insert(0, _ImportRedirect(plan))
    _tell_children([*filter(None, moved), plan.root])


def prefer_own_files(plan: Plan) -> None:
    """A `src` layout is often not installed. Any layout may be installed as a copy, as tox and nox do."""
    src = os.path.join(plan.root, "src")
    _prefer(plan, src, _modules_in(src), if_missing=True)
    packages = [name for name in _modules_in(plan.root) if not name.startswith(("test", "setup", "conftest"))]
    _prefer(plan, plan.root, packages, if_missing=False)


def _modules_in(folder: str) -> list[str]:
    names = [os.path.basename(os.path.dirname(path)) for path in _files(folder, "*", "__init__.py")]
    return names + [os.path.basename(path)[:-3] for path in _files(folder, "*.py")]


def _prefer(plan: Plan, folder: str, names: list[str], if_missing: bool) -> None:
    if folder in sys.path or "__init__" in names:
        return
    specs = [find_spec(name) for name in names if name.isidentifier() and name not in sys.modules]
    installed = [place for spec in specs if spec for place in spec.submodule_search_locations or ()]
    if any(_files(place, "**", f"*{EXTENSION_SUFFIXES[-1]}") for place in installed):
        return  # the compiled parts are only in the installed copy
    standard = os.path.dirname(os.__file__)
    behind = [index for index, entry in enumerate(sys.path) if entry.startswith(standard) and "-packages" not in entry]
    elsewhere = [spec for spec in specs if not spec or not plan.project_path(spec.origin)]
    if any(if_missing or (spec and "-packages" in str(spec.origin)) for spec in elsewhere):
        sys.path.insert(max(behind, default=-1) + 1, folder)
        _tell_children([folder])


class _ImportRedirect:
    """Redirects editable installs that work through an import hook and not through `sys.path`."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        origin = _in_copy(self._plan, spec.origin or "") if spec else ""
        if origin and not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, origin) if origin else spec


def _in_copy(plan: Plan, path: str) -> str:
    """Returns the copy's path for a path in the original, or an empty string for any other."""
    real = os.path.join(os.path.realpath(path), "") if os.path.isabs(path) else ""
    original = os.path.join(plan.original_top, "")
    elsewhere = (os.path.join(os.path.realpath(folder), "") for folder in (sys.prefix, plan.top, plan.scratch))
    if not real.startswith(original) or real.startswith(tuple(elsewhere)) or "site-packages" in real:
        return ""
    return os.path.normpath(os.path.join(plan.top, real[len(original) :]))


def _tell_children(folders: list[str]) -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (*folders, os.environ.get("PYTHONPATH"))))


def _files(folder: str, *pattern: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(folder), *pattern), recursive=True)
