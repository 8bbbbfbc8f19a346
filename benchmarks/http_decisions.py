"""Decisions over HTTP by 32 clients on 8 projects in PostgreSQL, beside those of an earlier release's server.

python benchmarks/http_decisions.py [--seconds N]

git exports the release, so this needs a clone that has its commit. Both servers start with their defaults.
"""

import argparse
import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from measuring import ASSAY, ENV, at_least, commit_all, write

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))
from cluster import Cluster  # noqa: E402
from server.running_server import escalating  # noqa: E402

RELEASE = "920ed7d"
CLIENTS = 32
PROJECTS = [f"project-{number}" for number in range(8)]
ROUNDS = 3
WARM_UP = 4.0  # seconds
TARGET = 3


class Server:
    """One version's server, with a database and projects of its own."""

    def __init__(self, source, folder, database, in_git):
        self.env = ENV | {"PYTHONPATH": str(source), "ASSAY_DATABASE_URL": database}
        self.folders = [folder / name for name in PROJECTS]
        self.decided = 0
        for project in self.folders:
            write(project, [("README.md", f"# {project.name}\n")])
            if in_git:
                commit_all(project)
        imported = self._output(sys.executable, "-c", "import assay; print(assay.__file__)")
        assert Path(imported.strip()).is_relative_to(source), imported
        create = (*ASSAY, "server", "token", "create", "--agent", "mason", "--project")
        self.tokens = [self._output(*create, name).strip() for name in PROJECTS]

    @contextlib.contextmanager
    def running(self):
        others = [f"--project={project.name}={project}" for project in self.folders[1:]]
        command = (*ASSAY, "server", "start", "--port", "0", "--json", *others)
        with subprocess.Popen(command, cwd=self.folders[0], env=self.env, stdout=subprocess.PIPE) as process:
            try:
                self.address = json.loads(process.stdout.readline())["url"].removeprefix("http://")
                yield self
            finally:
                process.terminate()

    def race(self, seconds):
        """Returns the number of decisions and the seconds that they took. An error in any client ends the benchmark."""
        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as clients:
            done = sum(clients.map(lambda number: self._client(number, started + seconds), range(CLIENTS)))
        self.decided += done
        return done, time.perf_counter() - started

    def verify(self):
        """Each ledger verifies, and has a decision and a case for each answer."""
        audits = [self._output(*ASSAY, "-C", project, "ledger", "verify", "--json") for project in self.folders]
        entries = sum(json.loads(audit)["entries"] for audit in audits)
        assert entries == 2 * self.decided, (entries, self.decided)

    def _client(self, number, until):
        """It speaks HTTP by hand. Real clients have other machines, and these take their time from the server."""
        head = (
            f"POST /mcp HTTP/1.1\r\nhost: {self.address}\r\nauthorization: Bearer {self.tokens[number % len(PROJECTS)]}"
            "\r\naccept: application/json\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"
        ).encode()
        done = 0
        with socket.create_connection(self.address.split(":")) as connection, connection.makefile("rb") as replies:
            while time.perf_counter() < until:
                call = {"name": "arbitrate", "arguments": {"case": escalating(f"Is part {os.urandom(6).hex()} ready?")}}
                body = msgspec.json.encode({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
                connection.sendall(head % (len(body), body))
                assert read_reply(replies)["result"]["structuredContent"]["decision"] == "escalate"
                done += 1
        return done

    def _output(self, *command):
        return subprocess.run(
            command, cwd=self.folders[0], env=self.env, capture_output=True, text=True, check=True
        ).stdout


def read_reply(stream):
    status = stream.readline()
    assert status.startswith(b"HTTP/1.1 200"), status
    headers = dict(line.lower().split(b":", 1) for line in iter(stream.readline, b"\r\n"))
    return msgspec.json.decode(stream.read(int(headers[b"content-length"])))


def export_release(folder):
    archive = subprocess.run(("git", "archive", RELEASE, "src"), cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def rates(sources, folder, cluster, seconds, in_git):
    """The servers take turns, so that other load on the machine falls on both.

    Only one runs at a time, since a server verifies its new entries in the background.
    """
    servers = [
        Server(source, folder / str(number), cluster.new_database(), in_git) for number, source in enumerate(sources)
    ]
    totals = {server: [] for server in servers}
    for _ in range(ROUNDS):
        for server in servers:
            with server.running():
                server.race(WARM_UP)
                totals[server].append(server.race(seconds / ROUNDS))
    for server in servers:
        server.verify()
    return [sum(done for done, _ in rounds) / sum(took for _, took in rounds) for rounds in totals.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=24.0, help="for each server and kind of project")
    seconds = parser.parse_args().seconds
    met = []
    with Cluster() as cluster, tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        sources = (export_release(folder / "release"), ROOT / "src")
        for kind, in_git, target in (("plain folders", False, TARGET), ("git checkouts", True, None)):
            before, now = rates(sources, folder / kind, cluster, seconds, in_git)
            what = f"decisions by {CLIENTS} clients on {len(PROJECTS)} {kind}"
            met.append(at_least(what, now / before, target, "x", f"{now:,.0f} a second beside {before:,.0f}"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
