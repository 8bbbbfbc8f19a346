"""A lock between processes that the kernel queues and that a crash releases.

SQLite's busy wait and the usual lock libraries poll, which starves some writers under load.
"""

from __future__ import annotations

import contextlib

from assay.project import platforms

TYPE_CHECKING = False
if TYPE_CHECKING:  # hooks take this lock, and import little
    from collections.abc import Iterator
    from pathlib import Path


class Lock:
    """The lock is held inside each `with`. Its file stays open in between, since opening costs more than locking."""

    def __init__(self, path: Path | str) -> None:
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115 - `close` closes it

    def __enter__(self) -> None:
        platforms.lock(self._file.fileno())

    def __exit__(self, *_: object) -> None:
        platforms.unlock(self._file.fileno())

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def locked(path: Path | str) -> Iterator[None]:
    with contextlib.closing(Lock(path)) as lock, lock:
        yield


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            platforms.try_lock(file.fileno())
    except (BlockingIOError, PermissionError):
        return True
    except OSError:
        return False
    return False
