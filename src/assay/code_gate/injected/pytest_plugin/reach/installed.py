"""Lists the installed code that this process has used, so that Assay can tell later whether it has changed."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Iterator

from ..plan import Plan


def installed_code(plan: Plan) -> Iterator[str]:
    """Yields absolute paths, as `Reached.paths` has them."""

    def is_installed(path: str) -> bool:
        return os.path.isabs(path) and not (plan.project_path(path) or path.startswith(os.path.dirname(plan.scratch)))

    yield os.path.realpath(sys.executable)
    for entry in (entry for entry in map(str, sys.path) if is_installed(os.path.join(entry, "x"))):
        yield os.path.join(entry, "")
        names = os.listdir(entry) if os.path.isdir(entry) else []
        yield from (os.path.join(entry, name) for name in names if name.endswith(".pth"))
    yield from filter(is_installed, (path for path, _ in loaded_modules()))


def loaded_modules() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each module's file and globals. It does not ask the module, which may load itself when asked."""
    for module in list(sys.modules.values()):
        with contextlib.suppress(Exception):
            namespace = object.__getattribute__(module, "__dict__")
            yield os.fspath(namespace["__file__"]), namespace
