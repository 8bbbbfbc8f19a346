"""Runs a project's command so that nothing of it outlives the run."""

import contextlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from assay.project.cleanup import guarded
from assay.project.platforms import end_group, startable
from assay.project.redaction import learn

MAX_OUTPUT = 1 << 30
MAX_ANSWER = 32 << 20
_KEPT_OUTPUT = 1 << 20
_TICK = 0.2

# Hooks set GIT_DIR, GIT_INDEX_FILE and more, which would point a child's git at the wrong place.
_HARMLESS_GIT = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_CEILING_", "GIT_EXEC_PATH", "GIT_SSH")
# The tests run an agent's code, which must not reach the team's ledger.
TEAM_SECRETS = ("ASSAY_DATABASE_URL", "ASSAY_TOKEN")

Progress = Callable[[str], None]


class LiveLine(str):
    """A progress message that the next one replaces on a terminal."""


def silent(_: str) -> None:
    pass


class Finished(Struct, frozen=True):
    exit_code: int | None  # None when it never started, or was stopped
    output: str  # the end of it
    problem: str = ""
    stdout: bytes = b""
    started: bool = True
    timed_out: bool = False


def own_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if (not name.startswith("GIT_") or name.startswith(_HARMLESS_GIT)) and name not in TEAM_SECRETS
    }


def run(
    command: str | Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    tick: Callable[[], bool | None] = lambda: None,
    stdin: bytes | None = None,
) -> Finished:
    """Runs a shell line or an argument list. It calls `tick` now and then, and stops the command if that returns True.

    Given `stdin`, even an empty one, it keeps all of stdout apart in `Finished.stdout`.
    """
    with run_keeping_children(command, cwd, env, timeout, tick, stdin, ends_at_once=True) as finished:
        return finished


@contextlib.contextmanager
def run_keeping_children(
    command: str | Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    tick: Callable[[], bool | None] = lambda: None,
    stdin: bytes | None = None,
    *,
    ends_at_once: bool = False,
) -> Iterator[Finished]:
    """Works as `run` does, but a background process, such as a server, lives until the block ends."""
    learn(env)  # the command may print what it was given
    with (
        guarded() as guard,
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as stdout,
    ):
        given.write(stdin or b"")
        given.seek(0)
        try:
            child = subprocess.Popen(
                startable(command, env, cwd),
                shell=isinstance(command, str),
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL if stdin is None else given,
                stdout=output if stdin is None else stdout,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            yield Finished(
                None, "", f"{error.filename or command[0]} could not be started: {error.strerror}", started=False
            )
            return
        limit = MAX_OUTPUT if stdin is None else MAX_ANSWER
        with contextlib.ExitStack() as group:
            group.callback(end_group, child)
            guard(child.pid)
            problem, timed_out = _wait(child, (output.fileno(), stdout.fileno()), limit, timeout, tick)
            if problem or ends_at_once:
                group.close()
            output.seek(max(0, output.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
            stdout.seek(0)
            printed = output.read().decode(errors="replace")
            exit_code = None if problem else child.returncode
            yield Finished(exit_code, printed, problem, stdout.read(MAX_ANSWER), timed_out=timed_out)


def _wait(
    child: subprocess.Popen[bytes], files: Sequence[int], limit: int, timeout: float, tick: Callable[[], bool | None]
) -> tuple[str, bool]:
    """Returns why the command must be stopped, or "" once it has ended, and whether its time ran out."""
    # Popen's own wait with a time-out polls, and so answers late.
    waiter = threading.Thread(target=child.wait, daemon=True)
    deadline = time.monotonic() + timeout
    waiter.start()
    while time.monotonic() < deadline:
        waiter.join(_TICK)
        if sum(os.fstat(file).st_size for file in files) > limit:
            return f"the command printed more than {limit >> 20:,} MiB and was stopped", False
        if not waiter.is_alive():
            return "", False
        if tick():
            return "the command was stopped", False
    return f"the command timed out after {timeout:g} s", True
