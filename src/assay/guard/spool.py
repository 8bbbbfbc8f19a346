"""Notes that hooks leave for the next command. Each is a file of its own, so writers need no lock."""

from __future__ import annotations

import json
import os
import time

from assay.project.names import SPOOL

SPOOL_FORMAT = 1
TRIAGE = ".triage"  # a request, under `assay run`


def leave_note(state: str, kind: str, note: dict[str, object]) -> None:
    folder = os.path.join(state, SPOOL)
    name = os.urandom(8).hex()
    os.makedirs(folder, exist_ok=True)
    contents = json.dumps({"format": SPOOL_FORMAT, "id": name, "time": time.time(), **note})
    write_atomically(os.path.join(folder, name + kind), contents.encode())


def write_atomically(path: str, contents: bytes) -> None:
    """Durably, and so that no reader sees a part of it."""
    draft = f"{path}.{os.getpid()}.draft"
    with open(draft, "wb") as file:
        file.write(contents)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
    if os.name == "posix":
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
