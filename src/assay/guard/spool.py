"""Hooks leave notes here for the next command. Each note is a file of its own, so writers need no lock."""

import json
import os
import time

from assay.project.names import SPOOL

SPOOL_FORMAT = 1
TRIAGE = ".triage"  # an agent's request for triage under `assay run`


def leave_note(state: str, kind: str, note: dict[str, object]) -> None:
    folder = os.path.join(state, SPOOL)
    name = os.urandom(8).hex()
    os.makedirs(folder, exist_ok=True)
    contents = json.dumps({"format": SPOOL_FORMAT, "id": name, "time": time.time(), **note})
    write_atomically(os.path.join(folder, name + kind), contents.encode())


def write_atomically(path: str, contents: bytes) -> None:
    """Writes durably, and so that no reader sees half a file."""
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
