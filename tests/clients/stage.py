"""The part of a play that runs inside the network namespace. The plan comes on stdin, the result goes to stdout."""

import fcntl
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

from clients.hosts import HOSTS
from clients.model import Model

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def raise_loopback():
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def run(command, root, env, seconds):
    """The exit code, or None if time ran out, and the output."""
    # A pipe would be held open by whatever the client leaves running.
    with tempfile.TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        client = subprocess.Popen(command, cwd=root, env=env, start_new_session=True, **streams)
        try:
            with suppress(subprocess.TimeoutExpired):
                client.wait(seconds)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(client.pid, signal.SIGKILL)
        output.seek(0)
        return client.returncode, output.read().decode(errors="replace")


def perform(host, steps, command, root, env, seconds, delegated):
    def replies():
        # One step at a time, because how to change a file depends on what the earlier steps left there.
        while steps:
            yield from HOSTS[host].replies(steps.pop(0), root)

    raise_loopback()
    model = Model(replies(), delegated)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    return *run(command, root, env, seconds), model.requests, steps


if __name__ == "__main__":
    pickle.dump(perform(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
