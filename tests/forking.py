"""Runs `assay` in a fork of an interpreter that has already imported it, which saves most of each command's start-up.

The command still has a process of its own, with the caller's folder, environment and umask. Run as a script, this
file is the server. `Repo.start`, hooks and the manual's commands start a new interpreter, and so cover start-up.
"""

import atexit
import contextlib
import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from importlib import import_module

# Those that most commands need. Packages that load a large library are left to the commands that use them.
_PRELOADED = (
    "cli",
    "tasks",
    "records",
    "routing",
    "report",
    "alignment",
    "code_gate",
    "claim_gate",
    "data_gate",
    "judge",
)
_NOT_PRELOADED = (
    "assay.code_gate.injected",
    "assay.claim_gate.capabilities.adapters.mcp",
    "assay.cli.server",
    "assay.cli.worker",
    "assay.cli.run",  # importing it replaces the function of that name
)
# An interpreter reads these once, when it starts.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


def start_up_settings():
    settings = {name: value for name, value in os.environ.items() if name.startswith(_READ_AT_START)}
    return settings | {"PYTHONDONTWRITEBYTECODE": "1"}


class ForkServer:
    """It starts on first use, and ends when this process does."""

    def __init__(self):
        self._settings = start_up_settings()
        self._channel = None
        self._lock = threading.Lock()

    def can_run(self, arguments):
        is_hook = arguments[:1] == ["hook"]  # which imports little, and must work with only that
        return sys.platform == "linux" and not is_hook and start_up_settings() == self._settings

    def run(self, arguments, folder, stdin, timeout):
        """The exit code, stdout and stderr."""
        umask = os.umask(0o077)
        os.umask(umask)
        request = {"arguments": arguments, "folder": str(folder), "environment": dict(os.environ), "umask": umask}
        ours, theirs = socket.socketpair()
        with contextlib.ExitStack() as stack:
            given, out, err = (stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3))
            given.write(stdin)
            given.seek(0)
            with self._lock, theirs:
                socket.send_fds(self._connect(), [b"."], [file.fileno() for file in (given, out, err, theirs)])
            stack.enter_context(ours).settimeout(timeout)
            ours.sendall(json.dumps(request).encode() + b"\n")
            replies = stack.enter_context(ours.makefile())
            pid = int(replies.readline())
            try:
                code = int(replies.readline())
            except TimeoutError:
                os.kill(pid, signal.SIGTERM)
                raise
            out.seek(0)
            err.seek(0)
            return code, out.read(), err.read()

    def _connect(self):
        if self._channel is None:
            self._channel, theirs = socket.socketpair()
            with theirs:
                server = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, cwd=os.sep)
            atexit.register(server.wait)
            atexit.register(self._channel.close)
        return self._channel


def _preload():
    for package in _PRELOADED:
        for module in pkgutil.walk_packages(import_module(f"assay.{package}").__path__, f"assay.{package}."):
            if not module.name.startswith(_NOT_PRELOADED):
                import_module(module.name)
    gc.freeze()


def _serve():
    """Returns only in a command's process, with its request."""
    channel = socket.socket(fileno=os.dup(0))
    while descriptors := socket.recv_fds(channel, 1, 4)[1]:
        if os.fork() == 0:
            channel.close()
            return _supervise(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    sys.exit()


def _supervise(descriptors):
    """Forks the command, and reports its process id and then its exit code."""
    *streams, reply = descriptors
    with socket.socket(fileno=reply) as caller, caller.makefile("rw") as lines:
        request = json.loads(lines.readline())
        if pid := os.fork():
            print(pid, file=lines, flush=True)
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), file=lines, flush=True)
            os._exit(0)
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    return request


def _become(request):
    os.chdir(request["folder"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    sys.argv = ["assay", *request["arguments"]]
    sys.stdin, sys.stdout, sys.stderr = (
        open(number, mode, encoding=old.encoding, errors=old.errors, closefd=False)  # noqa: SIM115
        for number, mode, old in ((0, "r", sys.stdin), (1, "w", sys.stdout), (2, "w", sys.stderr))
    )
    try:
        import_module("assay.__main__").main()
    except SystemExit as ending:
        # Taking the interpreter apart would cost more than most commands do.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)


if __name__ == "__main__":
    _preload()
    _become(_serve())
