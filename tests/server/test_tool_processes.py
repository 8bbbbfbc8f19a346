"""The processes that run agents' tools: they work side by side, and the server still behaves as one."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from assay.server.auth import MAX_CONCURRENT
from server.running_server import RunningServer, escalating
from server.worker_pool import until
from simulator import Repo

pytestmark = pytest.mark.team
# It says that it runs, and waits until it is let go.
WAITER = """
import os, pathlib, sys, time
gate = pathlib.Path(sys.argv[1])
(gate / f"running-{os.getpid()}").touch()
while not (gate / "go").exists():
    time.sleep(0.05)
print("{}")
"""


class Office:
    """A server of two projects, each with a capability that waits."""

    def __init__(self, folder, *arguments):
        self.gate = folder / "gate"
        self.gate.mkdir()
        config = f"""
            [capabilities.wait]
            command = ["{sys.executable}", "waiter.py", "{self.gate}"]
            claim_types = ["delivery"]
        """
        files = {"waiter.py": WAITER, "assay.toml": config}
        self.repos = {name: Repo.create(folder / name, files, git=False) for name in ("one", "two")}
        self.server = RunningServer(self.repos["one"], "--project", f"two={folder / 'two'}", *arguments)
        self.tokens = {name: self.server.token("--agent", "mason", "--project", name) for name in self.repos}

    def post(self, project, tool, **arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        with self.server.client(self.tokens[project]) as client:
            return client.post("/mcp", json=call, headers={"accept": "application/json"})

    def call(self, project, tool, **arguments):
        return self.post(project, tool, **arguments).json()["result"]

    def keep_busy(self, pool):
        """Returns the calls, once a tool of each project is running."""
        calls = [pool.submit(self.call, name, "call", capability="wait") for name in self.repos]
        until(lambda: len(self.waiters()) == len(calls))
        return calls

    def waiters(self):
        return [int(file.name.removeprefix("running-")) for file in self.gate.glob("running-*")]

    def let_go(self):
        (self.gate / "go").touch()


def living():
    """Returns the parent of each process."""
    listing = subprocess.run(("ps", "-A", "-o", "pid=,ppid=,stat="), capture_output=True, text=True, check=True).stdout
    return {int(pid): int(parent) for pid, parent, state in map(str.split, listing.splitlines()) if state[0] != "Z"}


def children_of(pid):
    return {child for child, parent in living().items() if parent == pid}


def descendants_of(pid):
    return {process for child in children_of(pid) for process in (child, *descendants_of(child))}


@pytest.fixture
def office(tmp_path):
    made = Office(tmp_path, "--processes", 2)
    yield made
    made.let_go()
    made.server.process.kill()
    made.server.process.wait()


def test_busy_projects_get_a_process_each_and_a_slow_tool_holds_up_nothing(office):
    with office.server, ThreadPoolExecutor() as pool:
        calls = office.keep_busy(pool)
        parents = {living()[waiter] for waiter in office.waiters()}
        assert len(parents) == 2
        assert parents == children_of(office.server.process.pid)
        for project in office.repos:
            assert office.call(project, "arbitrate", case=escalating())["structuredContent"]["decision"] == "escalate"
        assert "Ship it?" in office.server.person().get("/").text
        office.let_go()
        assert [call.result()["isError"] for call in calls] == [False, False]
    assert parents.isdisjoint(living())


def test_every_answer_goes_to_its_own_caller_and_is_on_record(either_store, office):
    def ask(number):
        reply = office.call(("one", "two")[number % 2], "arbitrate", case=escalating(f"Part {number}?"))
        return reply["structuredContent"]["conflict"]

    with office.server, ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(60))) == [f"Part {number}?" for number in range(60)]
    for repo in office.repos.values():
        assert repo.assay("ledger", "verify", "--json").json["entries"] == 60


def test_a_revoked_token_ends_at_once_while_its_process_is_busy(office):
    with office.server, ThreadPoolExecutor() as pool:
        office.keep_busy(pool)
        office.repos["one"].assay("server", "token", "revoke", office.tokens["two"])
        replies = pool.map(lambda project: office.post(project, "status").status_code, ("one", "two") * 4)
        assert list(replies) == [200, 401] * 4
        office.let_go()


def test_a_process_that_dies_fails_its_own_calls_and_is_replaced(office):
    with office.server, ThreadPoolExecutor() as pool:
        calls = office.keep_busy(pool)
        os.kill(living()[office.waiters()[0]], signal.SIGKILL)
        until(lambda: any(call.done() for call in calls))
        office.let_go()
        (failed,) = [call.result() for call in calls if call.result()["isError"]]
        assert "the process that ran this tool has ended" in failed["content"][0]["text"]
        assert [office.call(project, "status")["isError"] for project in office.repos] == [False, False]


def test_a_server_that_is_stopped_lets_its_calls_finish(office):
    with ThreadPoolExecutor() as pool:
        calls = office.keep_busy(pool)
        children = children_of(office.server.process.pid)
        office.server.process.terminate()
        until(lambda: not is_listening(office.server))
        office.let_go()
        assert [call.result()["isError"] for call in calls] == [False, False]
    assert office.server.process.wait(30) == 0
    assert children.isdisjoint(living())


def is_listening(server):
    try:
        return server.client().get("/healthz").is_success
    except httpx.TransportError:
        return False


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_no_process_outlives_the_server(office, how):
    with ThreadPoolExecutor() as pool:
        office.keep_busy(pool)
        started = descendants_of(office.server.process.pid)
        assert started > set(office.waiters())
        office.server.process.send_signal(how)
        office.server.process.wait(30)
        until(lambda: started.isdisjoint(living()))


def test_a_tokens_limit_counts_the_requests_that_wait_in_a_process(office):
    with office.server, ThreadPoolExecutor(MAX_CONCURRENT + 1) as pool:
        office.call("one", "status")
        (process,) = children_of(office.server.process.pid)
        os.kill(process, signal.SIGSTOP)
        try:
            calls = [pool.submit(office.post, "one", "status") for _ in range(MAX_CONCURRENT + 1)]
            until(lambda: any(call.done() for call in calls))
            assert office.post("two", "status").status_code == 200
        finally:
            os.kill(process, signal.SIGCONT)
        assert sorted(call.result().status_code for call in calls) == [200] * MAX_CONCURRENT + [429]
