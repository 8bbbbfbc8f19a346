"""What differs between Linux, macOS and Windows. Hooks load this, so it imports little.

`guardian.py` and the code that is injected into the tests must stand alone, and have their own few lines.
"""

from __future__ import annotations

import contextlib
import errno
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Mapping, Sequence
    from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
_NO_PRIVILEGE = 1314

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _READ_ATTRIBUTES = 0x80
    _SHARE_ALL = 7
    _OPEN_EXISTING = 3
    _ALSO_A_FOLDER = 0x0200_0000
    _THE_LINK_ITSELF = 0x0020_0000
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000  # of 100 ns

    def stat(path: str | Path, *, follow_symlinks: bool = True) -> os.stat_result:
        """Python gives the time of creation as `st_ctime_ns` here. This gives the time of the last change."""
        status = os.stat(path, follow_symlinks=follow_symlinks)
        flags = _ALSO_A_FOLDER | (0 if follow_symlinks else _THE_LINK_ITSELF)
        opened = _kernel.CreateFileW(os.fspath(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, flags, None)
        handle = wintypes.HANDLE(opened)
        times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO, whose fourth field is ChangeTime
        _kernel.GetFileInformationByHandleEx(handle, 0, times, ctypes.sizeof(times))
        _kernel.CloseHandle(handle)
        # FAT keeps no such time, and a file that could not be opened gives none.
        changed = (times[3] - _TICKS_BEFORE_1970) * 100 if times[3] else max(status.st_mtime_ns, status.st_ctime_ns)
        others = {name: getattr(status, name) for name in ("st_atime", "st_atime_ns", "st_mtime", "st_mtime_ns")}
        return os.stat_result(tuple(status), others | {"st_ctime_ns": changed})

    def lstat(path: str | Path, *, dir_fd: int | None = None) -> os.stat_result:
        return stat(path, follow_symlinks=False)

    def lock(descriptor: int) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # Windows gives up after ten seconds
                    raise

    def unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def try_lock(descriptor: int) -> None:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError as error:
            raise BlockingIOError from error
        unlock(descriptor)  # closing the file would release it only after a while

    def end_group(child: subprocess.Popen[bytes]) -> None:
        import subprocess

        if child.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
            child.kill()
        child.wait()

    def is_root() -> bool:
        return False

    def _junction(folder: str, path: str) -> None:
        import _winapi

        _winapi.CreateJunction(folder, path)

else:
    import fcntl

    stat = os.stat
    lstat = os.lstat

    def lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def end_group(child: subprocess.Popen[bytes]) -> None:
        import signal
        import subprocess

        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGINT)  # first a chance for fixtures to clean up
                child.wait(2)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()

    def is_root() -> bool:
        return os.geteuid() == 0

    def _junction(folder: str, path: str) -> None:
        raise NotImplementedError


def output_encoding() -> str | None:
    """Returns None for Python's own choice. For a pipe on Windows that is a code page with no tick and no cross."""
    return "utf-8" if IS_WINDOWS and "PYTHONIOENCODING" not in os.environ else None


def sync_file(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        with contextlib.suppress(OSError):  # some file systems do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: str) -> None:
    """Makes a rename durable. Windows cannot open a folder for this."""
    if not IS_WINDOWS:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def link(path: str | Path, target: str | Path) -> None:
    """Makes a symbolic link. Where Windows allows none, a folder gets a junction, and a file is copied."""
    full = os.path.normpath(os.path.join(os.path.dirname(path), target))
    try:
        os.symlink(target, path, target_is_directory=IS_WINDOWS and os.path.isdir(full))
    except OSError as error:
        if getattr(error, "winerror", None) != _NO_PRIVILEGE:
            raise
        if os.path.isdir(full):
            _junction(full, os.fspath(path))
        elif os.path.isfile(full):
            import shutil

            shutil.copy(full, path)
        else:
            with open(path, "xb") as file:  # as git checks out a link there
                file.write(os.fsencode(target))


def startable(command: str | Sequence[str], env: Mapping[str, str], cwd: Path) -> str | Sequence[str]:
    """Returns a command that `Popen` can start. Windows itself finds no batch file, and ignores the PATH of `env`."""
    if not IS_WINDOWS or isinstance(command, str):
        return command
    program = find_program(command[0], env.get("PATH"), cwd) or command[0]
    return batch_line([program, *command[1:]]) if is_batch_file(program) else [program, *command[1:]]


def find_program(name: str, search_path: str | None, cwd: Path) -> str | None:
    import shutil

    if os.path.dirname(name):
        name = os.path.join(cwd, name)
    # Beside `gemini.cmd`, npm puts a shell script `gemini`, which some versions of `which` would choose.
    endings = os.environ.get("PATHEXT", ".EXE;.BAT;.CMD").lower().split(";") if IS_WINDOWS else [""]
    names = [name] if name.lower().endswith(tuple(endings)) else [name + ending for ending in endings]
    folders = (os.environ.get("PATH", os.defpath) if search_path is None else search_path).split(os.pathsep)
    paths = (os.path.join(cwd, folder, name) for folder in folders for name in names)
    return next(filter(None, map(shutil.which, paths)), None)


def is_batch_file(program: str) -> bool:
    return IS_WINDOWS and program.lower().endswith((".cmd", ".bat"))


def batch_line(command: Sequence[str]) -> str:
    """cmd.exe reads a batch file's arguments as code, so each is quoted by its rules."""
    if any("\n" in word or "\r" in word for word in command):
        raise OSError(errno.EINVAL, "a batch file takes no argument with a line break", command[0])
    words = []
    for word in command:
        # A backslash before a quote is doubled. `%cd:~,%` is empty, and keeps `%NAME%` from being replaced.
        pieces = (piece + "\\" * (len(piece) - len(piece.rstrip("\\"))) for piece in word.split('"'))
        quoted = '"{}"'.format('""'.join(pieces).replace("%", "%%cd:~,%"))
        words.append(word if word.lstrip("-").replace("-", "").isalnum() else quoted)
    shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
    return f'"{shell}" /d /e:on /v:off /s /c "{" ".join(words)}"'


def windows_path(path: str) -> str:
    """Git Bash writes drive C as `/c`, and Cursor as `/c:`. A join with a folder has put that one's drive in front."""
    rest = (path[2:] if path[1:2] == ":" else path).replace("\\", "/")
    drive, _, below = rest[1:].partition("/")
    is_drive = rest[:1] == "/" and drive[:1].isalpha() and drive[1:] in ("", ":")
    if is_drive and (drive[1:] or not os.path.exists(path[: len(path) - len(below)])):
        return f"{drive[0].upper()}:\\" + below.replace("/", "\\")
    return path
