"""32 clients record decisions in one PostgreSQL ledger, beside 32 that commit single rows to the same database.

These are plain measurements. http_decisions.py has the server's target.
"""

import contextlib
import http.client
import json
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psycopg

from assay.core.claims import Case, Claim, ClaimType
from assay.core.decision import Policy
from assay.core.outcome import Outcome
from assay.judge.decide import Submission
from assay.judge.workspace import Workspace
from assay.ledger.audit import audit_store
from assay.ledger.entry import Author, EntryKind
from assay.server.team import Team
from measuring import at_least

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from cluster import Cluster
from server.running_server import RunningServer, escalating
from simulator import Repo

CLIENTS = 32
SECONDS = float(sys.argv[1]) if sys.argv[1:] else 60.0
ROUNDS = 3
APPROVALS = 1000
CLAIM = Claim(
    id="a", owner_agent="mason", type=ClaimType.DELIVERY, statement="It is ready.", requested_action=Outcome.PROCEED
)


@contextlib.contextmanager
def plain(row):
    with psycopg.connect(os.environ["ASSAY_DATABASE_URL"], autocommit=True) as connection:
        yield lambda _: connection.execute("INSERT INTO plain (row) VALUES (%b)", (row,))


@contextlib.contextmanager
def deciding(team):
    """The path that every gate ends in: look up the case's answers, arbitrate, append, commit."""

    def record(name):
        with team.ledger(team.default_project) as ledger:
            work = Workspace(team.project(team.default_project), ledger)
            with work.transaction() as transaction:
                work.decide(transaction, Submission(case=Case(conflict=name, claims=(CLAIM,)), policy=Policy()))

    yield record


@contextlib.contextmanager
def calling(url, token):
    """A whole `arbitrate` over HTTP, which also checks the token and reads the case and the configuration."""
    headers = {"authorization": f"Bearer {token}", "accept": "application/json", "content-type": "application/json"}

    def record(name):
        call = {"name": "arbitrate", "arguments": {"case": escalating(name)}}
        connection.request(
            "POST", "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}), headers
        )
        assert json.load(connection.getresponse())["result"]["structuredContent"]["decision"] == "escalate"

    with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        yield record


def client(opening, start, seconds, number):
    with opening() as act:
        time.sleep(max(0, start - time.time()))
        done = 0
        while time.time() < start + seconds:
            act(f"Is part {number}.{done} ready at {start}?")
            done += 1
    return done


def race(opening, seconds, pool):
    """How many they did. An error in any client ends the benchmark."""
    with pool(CLIENTS) as clients:
        return sum(clients.map(partial(client, opening, time.time() + 2, seconds), range(CLIENTS)))


def prepare(team):
    """Other cases' answers, for each decision to look among. Returns a decision's entry, to be the plain row."""
    with team.ledger(team.default_project) as ledger:
        with ledger.transaction(Author("", "", "")) as transaction:
            for _ in range(APPROVALS):
                transaction.append(EntryKind.APPROVAL, "", {}, key=os.urandom(32).hex())
        with deciding(team) as record:
            record("Is the first part ready?")
        return next(ledger.rows(APPROVALS))[0]


def compare(what, team, row, pool):
    """In turns, so that other load on the machine falls on both. Returns both counts."""
    sides = (partial(plain, row), partial(deciding, team))
    rounds = [[race(side, SECONDS / ROUNDS, pool) for side in sides] for _ in range(ROUNDS)]
    bare, done = map(sum, zip(*rounds, strict=True))
    context = f"{done / SECONDS:,.0f} a second beside {bare / SECONDS:,.0f}; rows of {len(row):,} bytes"
    at_least(f"decisions by {CLIENTS} {what}", done / bare, None, "x", context)
    return bare, done


def main():
    processes = partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("fork"))
    with Cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        url = cluster.new_database()
        os.environ.update(ASSAY_DATABASE_URL=url, ASSAY_ACTOR="mason")  # a server has the actor from the token
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE TABLE plain (id bigserial PRIMARY KEY, row bytea)")
        repo = Repo.create(Path(folder, "repo"), {}, git=False)
        team = Team(repo.root)
        # A fork must not inherit open connections, so this process opens none until the last is over.
        with processes(1) as apart:
            row = apart.submit(prepare, team).result()
        _, recorded = compare("processes", team, row, processes)
        bare, done = compare("threads, as in the server", team, row, ThreadPoolExecutor)
        with RunningServer(repo) as server:
            calls = race(partial(calling, server.url, server.token("--agent", "mason")), SECONDS, ThreadPoolExecutor)
        context = f"{calls / SECONDS:,.0f} a second beside the threads' {bare / SECONDS:,.0f}"
        at_least(f"whole MCP calls by {CLIENTS} HTTP clients", calls / bare, None, "x", context)
        audit = audit_store(team.ledger(team.default_project))
        assert audit.problem == "", audit
        assert audit.size == APPROVALS + 1 + recorded + done + 2 * calls, audit
        print(f"     the ledger verifies, with all {audit.size:,} entries")


if __name__ == "__main__":
    main()
