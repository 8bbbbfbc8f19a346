"""Assay's orders for this run, and the way to answer."""

from __future__ import annotations

import json
import os
from typing import Any

# Taken now: a test may leave any of these patched.
_write = os.write
_dumps = json.JSONEncoder(ensure_ascii=False).encode
_realpath = os.path.realpath


class Plan:
    def __init__(self, path: str) -> None:
        with open(path, encoding="ascii") as file:
            orders = json.load(file)
        self.scratch = os.path.dirname(path)
        self.root: str = orders["root"]
        self.top: str = orders["top"]
        self.original_top: str = orders["original_top"]
        self.cache: str | None = orders["cache"]
        self.child_env: dict[str, str] = orders["child_env"]
        self.only: list[str] | None = orders["only"]
        self.suspects: set[str] = set(orders["suspects"])
        self.check_rigging: bool = orders["check_rigging"]
        self.probe: bool = orders["probe"]
        self.probe_already_green: bool = orders["probe_already_green"]
        self.traced: set[str] = set(orders["traced"])
        self.lifetime: float | None = orders["lifetime"]
        self.token: str = orders["token"]
        self.frozen: set[str] = set(orders["frozen"])
        self.already_green: set[str] = set(orders["already_green"])
        self._events = os.open(orders["events"], os.O_WRONLY | os.O_APPEND)
        self._names: dict[str, str] = {}
        self.additions = {name: os.environ[name] for name in orders["environment"] if name in os.environ}
        # A pytest that a test starts must not report as this one.
        for name, value in orders["environment"].items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value

    def emit(self, event: str, **fields: Any) -> None:
        _write(self._events, (_dumps({"type": event, **fields}) + "\n").encode(errors="replace"))

    def own(self, path: object) -> str:
        """The project's name for a file, or "" if it belongs to something else."""
        path = str(path)
        if path not in self._names:
            prefix = os.path.join(self.root, "")
            full = path if path.startswith(prefix) or not os.path.isabs(path) else _realpath(path)
            name = full[len(prefix) :].replace(os.sep, "/") if full.startswith(prefix) else ""
            self._names[path] = "" if "site-packages/" in name else name
        return self._names[path]

    def is_source(self, path: object) -> bool:
        return bool(self.own(path)) and self.own(path) not in self.frozen
