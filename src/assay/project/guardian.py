"""The program that cleans up after an Assay process that was killed. `cleanup.py` starts it, and it stands alone."""

import contextlib
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time

_GRACE = 2.0  # seconds in which fixtures may clean up
_PAUSE = 0.1
_SETTLED = 1.0  # seconds for which a folder must stay away, since a git that still runs would make it again
_PATIENCE = 60.0


def _main() -> None:
    if sys.stdin.buffer.readline():
        return
    with open(sys.stdout.fileno(), "rb", closefd=False) as notes:
        notes.seek(0)
        exists = dict(json.loads(line) for line in notes if line.endswith(b"\n"))
    leftovers = [leftover for leftover in exists if exists[leftover]]
    _end_groups({group for group in leftovers if isinstance(group, int)})
    _remove_folders([folder for folder in leftovers if isinstance(folder, str)])


def _end_groups(groups: set[int]) -> None:
    if sys.platform == "win32":
        for leader in groups:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
        return
    groups = _signal(_with_descendants(groups), signal.SIGINT)
    deadline = time.monotonic() + _GRACE
    while groups and time.monotonic() < deadline:
        time.sleep(_PAUSE)
        groups = _signal(_with_descendants(groups), 0)
    _signal(groups, signal.SIGKILL)


def _signal(groups: set[int], number: int) -> set[int]:
    """Returns the groups that still exist."""
    reached: set[int] = set()
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform != "win32":
                os.killpg(group, number)
            reached.add(group)
    return reached


def _with_descendants(groups: set[int]) -> set[int]:
    """Adds the groups and sessions that these have started, as a test does for a server. It needs Linux's /proc."""
    processes = {}
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            parent, group, session = map(int, file.read().rpartition(b")")[2].split()[1:4])
            processes[int(name)] = (parent, group, session)
    while True:
        members = {pid for pid, (_, group, session) in processes.items() if group in groups or session in groups}
        found = {group for pid, (parent, group, _) in processes.items() if pid in members or parent in members}
        if found <= groups:
            return groups
        groups = groups | found


def _remove_folders(folders: list[str]) -> None:
    started = last_seen = time.monotonic()
    while folders and time.monotonic() < min(last_seen + _SETTLED, started + _PATIENCE):
        for folder in filter(os.path.lexists, folders):
            shutil.rmtree(folder, ignore_errors=True)
            _unlock(folder)
            last_seen = time.monotonic()
        time.sleep(_PAUSE)


def _unlock(folder: str) -> None:
    """Tests may leave folders that cannot be read or written."""
    with contextlib.suppress(OSError):
        if stat.S_ISDIR(os.lstat(folder).st_mode):
            os.chmod(folder, stat.S_IRWXU)
            for name in os.listdir(folder):
                _unlock(os.path.join(folder, name))


if __name__ == "__main__":
    _main()
