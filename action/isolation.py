"""Keeps the token from the tests, which run the pull request's code as the same user.

One process holds the token, in memory only. Once the tests start it loads no more code, and no later step needs it.
"""

import base64
import contextlib
import ctypes
import encodings.idna  # noqa: F401  (a socket would load it on first use, which may be after the tests)
import os
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from assay.project import git

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_STEP_FILES = ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
# The tests are not told the files through which a step controls the job.
WITHHELD = (*_STEP_FILES, "INPUT_")


def take_token() -> str:
    """/proc shows the environment that a program started with, so this one starts again with the token in a pipe."""
    _prctl(_PR_SET_DUMPABLE, 0)  # only root can now read this process's memory or open its files
    if len(sys.argv) > 1:
        with open(int(sys.argv[1]), encoding="utf-8") as pipe:
            return pipe.read()
    if not (token := os.environ.pop("INPUT_TOKEN", "").strip()):
        return ""
    for name, value in list(os.environ.items()):
        if token in value or basic_credentials(token) in value:
            os.environ[name] = ""
    if sys.platform != "win32":
        reader, writer = os.pipe()
        os.write(writer, token.encode())
        os.close(writer)
        os.set_inheritable(reader, True)
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:], str(reader)])
    return token


def basic_credentials(token: str) -> str:
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()


@contextlib.contextmanager
def untrusted_code(folder: Path) -> Iterator[None]:
    """Hides what actions/checkout left in git's config. Afterwards it puts that and the step's files back."""
    configs = _files_with_credentials(folder)
    files = (*configs, *(Path(os.environ[name]) for name in _STEP_FILES if os.environ.get(name)))
    saved = {file: file.read_bytes() for file in files if file.is_file()}
    for file in configs:
        file.write_bytes(re.sub(rb"(?im)^[ \t]*extraheader\s*=.*authorization.*\n?", b"", saved[file]))
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # a process that the tests detach becomes a child of this one
    sys.meta_path.clear()  # the tests can rewrite any module that is not loaded yet
    try:
        yield
    finally:
        for file, contents in saved.items():
            if file.is_symlink():
                file.unlink()
            file.write_bytes(contents)


def _files_with_credentials(folder: Path) -> set[Path]:
    top = Path(git.ask(folder, "rev-parse", "--show-toplevel") or folder)
    try:
        rows = git.records(top, "config", "--show-origin", "--get-regexp", r"^http\..*extraheader$")
    except git.GitError:  # there is none
        return set()
    files = {top / origin.removeprefix("file:") for origin in rows[::2] if origin.startswith("file:")}
    # The machine's own config is shared with other jobs.
    own = (top, Path(os.environ["RUNNER_TEMP"]))
    return {file for file in files if any(file.is_relative_to(place) for place in own)}


def end_leftovers(child: int) -> None:
    """Waits for the child to exit, and ends whatever it left running. The caller still has to reap the child."""
    if sys.platform != "linux":
        return
    while (exited := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)) and exited.si_pid != child:
        os.waitpid(exited.si_pid, 0)  # as init would, since a test may wait for its daemon to be gone
    spared = {child}
    while leftovers := set(_children()) - spared:
        for pid in leftovers:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except PermissionError:  # it was started through sudo
                spared.add(pid)


def _children() -> Iterator[int]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            if int(Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                yield int(name)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
