"""Temporary folders and child processes go away even if Assay is killed.

While any of them exists, a guardian process waits on a pipe. If the pipe closes without a word, Assay has died, and
`guardian.py` removes whatever its list still names.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from assay.project.platforms import IS_WINDOWS

# A shell waits in Python's place, since it starts in a tenth of the time and Python is seldom needed.
_WAITING_SHELL = ("/bin/sh", "-c", 'read -r _ || exec "$@"', "assay-guardian")


class _Guardian:
    def __init__(self) -> None:
        self.users = 0
        self._list = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lives as long as the guardian
        program = (sys.executable, "-I", "-S", str(Path(__file__).with_name("guardian.py")))
        self._process = subprocess.Popen(
            (*_WAITING_SHELL, *program) if not IS_WINDOWS and os.path.exists(_WAITING_SHELL[0]) else program,
            stdin=subprocess.PIPE,
            stdout=self._list,  # it reads this: a standard stream is the one way to pass a file on every system
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            start_new_session=True,  # a signal to Assay's whole group must not reach it
        )

    def note(self, leftover: str | int, exists: bool) -> None:
        with contextlib.suppress(OSError):  # a full disk must not stop the ordinary clean-up
            self._list.write(json.dumps([leftover, exists]).encode() + b"\n")

    def dismiss(self) -> None:
        self._process.communicate(b"\n")
        self._list.close()


_lock = threading.Lock()
_guardians: dict[int, _Guardian] = {}  # by the id of the process that each one guards, which a fork changes


@contextlib.contextmanager
def guarded() -> Iterator[Callable[[str | int], None]]:
    """Yields a function that takes a folder's path or a process group's id.

    The guardian removes those if this process dies inside the block. Otherwise that is the caller's job.
    """
    leftovers: list[str | int] = []

    def guard(leftover: str | int) -> None:
        with _lock:
            leftovers.append(leftover)
            guardian.note(leftover, exists=True)

    with _lock:
        guardian = _guardians[os.getpid()] = _guardians.get(os.getpid()) or _Guardian()
        guardian.users += 1
    try:
        yield guard
    finally:
        with _lock:
            for leftover in leftovers:
                guardian.note(leftover, exists=False)
            guardian.users -= 1
            if not guardian.users:
                _guardians.pop(os.getpid()).dismiss()


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yields the real path of a new private folder."""
    with guarded() as guard, tempfile.TemporaryDirectory(prefix="assay-", ignore_cleanup_errors=True) as folder:
        guard(os.path.abspath(folder))
        yield Path(folder).resolve()
