"""Asks a server of forking.py to run its program. Every project's `python` loads this, so it imports little."""

import _signal
import _socket
import marshal
import os
import sys

_NUMBER = 12  # the width of each of the server's two replies


def run(address, arguments, folder, streams, path=(), timeout=None, on_start=lambda pid: None):
    """Returns the exit code, or None if only a new interpreter would behave as one. `path` goes first in sys.path."""
    entries = extra.split(os.pathsep) if (extra := os.environ.get("PYTHONPATH")) else ()
    path = [*path, *(os.path.abspath(os.path.join(folder, entry)) for entry in entries)]
    umask = os.umask(0o077)
    os.umask(umask)
    request = marshal.dumps(
        {
            "arguments": arguments,
            "folder": folder,
            "path": path,
            "environment": dict(os.environ),
            "umask": umask,
            "mounts": os.readlink("/proc/self/ns/mnt"),
        }
    )
    descriptors = b"".join(stream.to_bytes(4, sys.byteorder) for stream in streams)
    server = _socket.socket(_socket.AF_UNIX)
    try:
        server.settimeout(timeout)
        server.connect(address)
        server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
        server.sendall(b"%d\n%s" % (len(request), request))
        if not (pid := server.recv(_NUMBER)):
            return None
        on_start(int(pid))
        return int(server.recv(_NUMBER))
    finally:
        server.close()


def hand_over_pytest(address):
    """If this interpreter was started as `python -m pytest`, lets a fork do that."""
    if sys.orig_argv[1:3] != ["-m", "pytest"] or not os.access(address, os.W_OK):
        return
    _hand_over(address, sys.orig_argv[3:], [os.getcwd()])


def hand_over_assay(address, script):
    """Stands in for the `assay` script, and leaves a hook to it."""
    if sys.argv[1:2] != ["hook"]:
        _hand_over(address, sys.argv[1:], ())
    os.execv(script, [script, *sys.argv[1:]])


def _hand_over(address, arguments, path):
    """Ends this process as the fork ends. Returns only if a fork will not do."""
    code = run(address, arguments, os.getcwd(), (0, 1, 2), path, on_start=_forward_signals)
    if code is None:
        return
    if code < 0:
        if -code != _signal.SIGKILL:
            _signal.signal(-code, _signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def _forward_signals(pid):
    for forwarded in (_signal.SIGINT, _signal.SIGTERM):
        _signal.signal(forwarded, lambda number, _: os.kill(pid, number))
