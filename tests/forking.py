"""Runs a program in a fork of an interpreter that has already imported it, which saves most of its start-up.

The program still has a process of its own, with the caller's folder, environment, umask and streams. One server runs
`assay`, and another runs the `python -m pytest` of simulated projects. Run as a script, this file is either server.

`Repo.start`, `Repo.hook`, the manual's starts and the tests marked `cold_start` use new interpreters instead.
"""

import _imp
import atexit
import contextlib
import gc
import inspect
import io
import marshal
import os
import pkgutil
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from functools import partial
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path

# Each of these loads a large library, or is of no use to a command.
_NOT_PRELOADED = (
    "assay.__main__",
    "assay.claim_gate.capabilities.adapters.mcp",
    "assay.cli.server",
    "assay.cli.worker",
    "assay.code_gate.injected",
    "assay.construction",
    "assay.ledger.postgres",
    "assay.mcp_server",
    "assay.server",
)
# An interpreter reads these once, when it starts.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")


class ForkServer:
    """A server for `python -m MODULE`. It ends when this process does."""

    def __init__(self, python, module):
        folder = tempfile.TemporaryDirectory(prefix="fork-")
        self.address = os.path.join(folder.name, "socket")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.address)
            listener.listen()
            server = subprocess.Popen(
                [python, "-P", __file__, module, str(listener.fileno())],
                stdin=subprocess.PIPE,
                cwd=os.sep,
                pass_fds=[listener.fileno()],
            )
        atexit.register(folder.cleanup)
        atexit.register(server.communicate)


def _preload_assay():
    _import_all("assay")
    # Nearly every command would compile these patterns.
    redaction = import_module("assay.project.redaction")
    redaction.hide_weak_secrets("password")
    redaction.hide_secrets_in_json(b'"password"')


def _import_all(package):
    for module in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        if module.name.startswith(_NOT_PRELOADED):
            continue
        if module.ispkg:
            _import_all(module.name)
        else:
            import_module(module.name)


def _preload_pytest():
    """Runs a failing test, since pytest imports much of itself, and fills its caches, only then."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        Path(folder, "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
        Path(folder, "test_warm_up.py").write_text("def test_fails():\n    assert [1] == [2]\n")
        import_module("pytest").main([folder, "--import-mode=importlib"])
    del sys.modules["test_warm_up"]
    inspect.getsource(_preload_pytest)  # which compiles the tokenizer's pattern
    _precompile(Path(find_spec("assay").origin).with_name("code_gate").glob("injected/**/*.py"))


def _precompile(files):
    """Assay copies its plug-in to a new folder for each run, where Python would compile it again."""
    compiled = {source: compile(source, "", "exec", dont_inherit=True) for source in map(Path.read_bytes, files)}
    compile_anew = SourceFileLoader.source_to_code

    def source_to_code(loader, source, path, **options):
        if code := compiled.pop(source, None):
            _imp._fix_co_filename(code, path)
            return code
        return compile_anew(loader, source, path, **options)

    SourceFileLoader.source_to_code = source_to_code


def _start_up_settings(environment):
    settings = {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}
    return settings | {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}  # a fork follows these two


def _is_like_a_new_interpreter(request):
    """Returns False if a new interpreter would be set up otherwise, be in a sandbox, or import other modules."""
    imported = {name.partition(".")[0] for name in sys.modules} | {"sitecustomize"}
    importable = {module.name for module in pkgutil.iter_modules(request["path"])}
    return (
        _start_up_settings(request["environment"]) == _start_up_settings(os.environ)
        and request["mounts"] == os.readlink("/proc/self/ns/mnt")
        and not imported & importable
    )


def _serve(listener):
    """Forks a program for each caller. Returns only in a program's process, with its request."""
    events = selectors.PollSelector()
    events.register(sys.stdin, selectors.EVENT_READ, sys.exit)
    events.register(listener, selectors.EVENT_READ, partial(_accept, listener, events))
    while True:
        (event, _), *_ = events.select()
        with contextlib.suppress(ConnectionError):  # its caller has gone
            if request := event.data():
                return request


def _accept(listener, events):
    """Tells the caller the process id of its program, or nothing if a fork will not do."""
    caller, _ = listener.accept()
    streams = socket.recv_fds(caller, 1, 3)[1]
    with contextlib.ExitStack() as stack:
        for descriptor in streams:
            stack.callback(os.close, descriptor)
        request = _read_request(caller)
        if not request or not _is_like_a_new_interpreter(request):
            caller.close()
        elif pid := os.fork():
            ended = os.pidfd_open(pid)
            finish = partial(_finish, events, caller, pid, ended)
            events.register(ended, selectors.EVENT_READ, finish)
            events.register(caller, selectors.EVENT_READ, partial(finish, is_abandoned=True))
            caller.sendall(b"%12d" % pid)
        else:
            os.setsid()
            for number, descriptor in enumerate(streams):
                os.dup2(descriptor, number)
            for unused in (caller, listener):
                unused.close()
            return request
    return None


def _read_request(caller):
    with caller.makefile("rb") as incoming, contextlib.suppress(EOFError, ValueError):
        return marshal.loads(incoming.read(int(incoming.readline())))
    return None


def _finish(events, caller, pid, ended, is_abandoned=False):
    """Tells the caller the exit code. A caller that has gone takes its program's whole process group with it."""
    events.unregister(caller)
    events.unregister(ended)
    os.close(ended)
    if is_abandoned:
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    with caller:
        caller.sendall(b"%12d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(module, request):
    os.chdir(request["folder"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    tempfile.tempdir = None
    sys.path[:0] = request["path"]
    sys.argv = [module, *request["arguments"]]
    sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))
    sys.stdin = sys.__stdin__ = _reopened(sys.stdin)
    sys.stdout = sys.__stdout__ = _reopened(sys.stdout)
    sys.stderr = sys.__stderr__ = _reopened(sys.stderr)
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        # Taking the rest of the interpreter apart would cost more than most programs do.
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)


def _reopened(stream):
    return open(
        stream.fileno(), stream.mode, buffering=1, encoding=stream.encoding, errors=stream.errors, closefd=False
    )


def _main(module, descriptor):
    {"assay": _preload_assay, "pytest": _preload_pytest}[module]()
    gc.collect()
    gc.freeze()
    _become(module, _serve(socket.socket(fileno=int(descriptor))))


if __name__ == "__main__":
    _main(*sys.argv[1:])
