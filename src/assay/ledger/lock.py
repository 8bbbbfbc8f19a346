"""A lock between processes that the kernel queues and that a crash releases.

SQLite's busy wait and the usual lock libraries poll, which starves some writers under load.
"""

from __future__ import annotations

import contextlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:  # hooks take this lock, and import little
    from collections.abc import Iterator
    from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _acquire(descriptor: int) -> None:
        while True:
            with contextlib.suppress(OSError):  # Windows gives up after ten seconds
                return msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)

    def _release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def _try(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _acquire(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    def _release(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def _try(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


class Lock:
    """The lock is held inside each `with`. Its file stays open in between, since opening costs more than locking."""

    def __init__(self, path: Path | str) -> None:
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115 - `close` closes it

    def __enter__(self) -> None:
        _acquire(self._file.fileno())

    def __exit__(self, *_: object) -> None:
        _release(self._file.fileno())

    def close(self) -> None:
        self._file.close()


@contextlib.contextmanager
def locked(path: Path | str) -> Iterator[None]:
    with contextlib.closing(Lock(path)) as lock, lock:
        yield


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            _try(file.fileno())
    except (BlockingIOError, PermissionError):
        return True
    except OSError:
        return False
    return False
