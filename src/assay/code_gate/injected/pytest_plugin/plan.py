"""Reads Assay's plan for this run, and sends events back."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

# These are bound now, since a test may leave any of these patched.
_dumps = json.JSONEncoder(ensure_ascii=False).encode
_realpath = os.path.realpath


def _open_to_append(path: str) -> int:
    """On Windows, O_APPEND seeks and then writes, so two processes could overwrite each other's events."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        own = _winapi.GetCurrentProcess()
        only_append = 0x100004  # SYNCHRONIZE and FILE_APPEND_DATA
        handle = _winapi.DuplicateHandle(own, msvcrt.get_osfhandle(descriptor), own, only_append, False)
        os.close(descriptor)
        descriptor = msvcrt.open_osfhandle(handle, os.O_APPEND | os.O_NOINHERIT)
    return descriptor


class Plan:
    """`Job` explains most of these fields."""

    events: str
    root: str
    top: str
    original_top: str
    cache: str | None
    child_env: dict[str, str]
    only: list[str] | None
    check_rigging: bool
    probe: bool
    probe_already_green: bool
    is_brief: bool
    has_old_failures: bool
    learns_reach: bool
    skips_unreached: bool
    token: str
    watch: dict[str, Any] | None

    def __init__(self, path: str) -> None:
        with open(path, encoding="ascii") as file:
            fields = json.load(file)
        vars(self).update(fields)
        self.scratch = os.path.dirname(path)
        self.suspects: set[str] = set(fields["suspects"])
        self.traced: set[str] = set(fields["traced"])
        self.frozen: set[str] = set(fields["frozen"])
        self.already_green: set[str] = set(fields["already_green"])
        self.unreached: set[str] = set(fields["unreached"])
        self._events = _open_to_append(fields["events"])
        self._write = os.write  # pyfakefs would replace a global
        self._names: dict[str, str] = {}
        self.additions = {name: os.environ[name] for name in fields["environment"] if name in os.environ}
        self._environment: dict[str, str | None] = fields["environment"]

    def hide(self) -> None:
        """Takes Assay's variables out of the environment: a runner that a test starts must not report as this one."""
        for name, value in self._environment.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value

    def divert_caches(self) -> None:
        os.environ.setdefault("COVERAGE_FILE", os.path.join(self.scratch, "coverage"))
        os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.path.join(self.scratch, "hypothesis"))

    def emit(self, event: str, **fields: Any) -> None:
        self._write(self._events, (_dumps({"type": event, **fields}) + "\n").encode(errors="replace"))

    def project_path(self, path: object) -> str:
        """Returns a file's path within the project, or an empty string if it belongs to something else."""
        path = str(path)
        if path not in self._names:
            prefix = os.path.join(self.root, "")
            full = path if path.startswith(prefix) or not os.path.isabs(path) else _realpath(path)
            name = full[len(prefix) :].replace(os.sep, "/") if full.startswith(prefix) else ""
            self._names[path] = "" if "site-packages/" in name else name
        return self._names[path]

    def is_source(self, path: object) -> bool:
        return bool(self.project_path(path)) and self.project_path(path) not in self.frozen
