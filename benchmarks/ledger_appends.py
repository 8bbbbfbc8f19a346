"""Durable appends beside agent-governance-toolkit-core's audit log, which does not fsync, and beside bare SQLite.

Both tools are installed by pip into a fresh environment, as a user has them, so this needs PyPI. They write to the
temporary folder, which must be on a disk for a commit to cost anything: TMPDIR chooses it.
"""

import contextlib
import sqlite3
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from assay.ledger.audit import audit_store
from assay.ledger.entry import Author, EntryKind
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.transaction import new_id
from measuring import ENV, at_least, install, medians

PEER = "agent-governance-toolkit-core==5.0.0"
ROUNDS = 41
BATCH = 100
BATCHES = 5
SINGLES = 200
WARM_UP = 1000  # commits; a write-ahead log is slower to sync while it still grows, and the bare one grows for longest
AUTHOR = Author(".", "/home/someone/project", "mason")
SUMMARY = "the tests are frozen"
BODY = {"tool": "Edit", "path": "tests/test_cart.py", "rule": "frozen", "detail": "An edit was refused. " * 10}


def ours(ledger, size):
    with ledger.transaction(AUTHOR) as transaction:
        for _ in range(size):
            transaction.append(EntryKind.VIOLATION, SUMMARY, BODY)


def rate(commit, times, size=1):
    started = time.perf_counter()
    for _ in range(times):
        commit()
    return times * size / (time.perf_counter() - started)


def in_batches(ledger, folder):
    from agentmesh.governance.audit import AuditEntry, AuditLog
    from agentmesh.governance.audit_backends import FileAuditSink

    logged, direct = (FileAuditSink(folder / name, b"k" * 32) for name in ("logged", "direct"))
    event = {"event_type": "violation", "agent_did": AUTHOR.actor, "action": SUMMARY, "data": BODY}
    log = partial(AuditLog(sink=logged).log, **event)  # it takes no batches

    def write_batch():
        direct.write_batch([AuditEntry(**event) for _ in range(BATCH)])

    rounds = [
        (
            rate(partial(ours, ledger, BATCH), BATCHES, BATCH),
            rate(log, BATCHES * BATCH),
            rate(write_batch, BATCHES, BATCH),
        )
        for _ in range(ROUNDS)
    ]
    assert logged.verify_integrity() == direct.verify_integrity() == (True, None)
    mine, whole, sink = medians(rounds)
    is_met = at_least(f"batches of {BATCH}, beside the peer's log", mine / whole, 4, "x", beside(mine, whole))
    at_least("the same, beside its sink alone, in batches too", mine / sink, None, "x", beside(mine, sink))
    return is_met


def connect(path):
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
    return contextlib.closing(db)


def sql_alone(db, row):
    """What an append asks of SQLite, with no entry to make, hash or lock for: the most that the format allows."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        (size,) = db.execute("SELECT size FROM head").fetchone()
        db.execute("INSERT INTO entries VALUES (?, ?, 'violation', '', ?)", (size, new_id(), row))
        db.execute("UPDATE head SET size = ?", (size + 1,))


def singly(ledger, folder):
    with SqliteLedger(folder / "tables") as tables:
        ours(tables, 1)
        ((row, *_),) = tables.rows()
    with connect(folder / "bare.db") as plain, connect(tables.path) as indexed:
        plain.execute("CREATE TABLE plain (row BLOB)")
        insert = partial(plain.execute, "INSERT INTO plain VALUES (?)", (row,))
        ways = (partial(ours, ledger, 1), insert, partial(sql_alone, indexed, row))
        for way in ways:
            rate(way, WARM_UP)
        mine, bare, most = medians([rate(way, SINGLES) for way in ways] for _ in range(ROUNDS))
    context = f"{beside(mine, bare)}; rows of {len(row)} bytes"
    at_least("single appends, beside bare SQLite commits", mine / bare, None, "x", context)
    at_least("their SQL alone, beside the same", most / bare, None, "x", beside(most, bare))


def beside(mine, theirs):
    return f"{mine:,.0f} a second beside {theirs:,.0f}"


@contextlib.contextmanager
def verified_afterwards(folder, entries):
    with SqliteLedger(folder) as ledger:
        yield ledger
        audit = audit_store(ledger)
        assert audit.problem == "", audit
        assert audit.size == entries, audit


def compare(folder):
    with verified_afterwards(folder / "in_batches", ROUNDS * BATCHES * BATCH) as ledger:
        is_met = in_batches(ledger, folder)
    with verified_afterwards(folder / "singly", WARM_UP + ROUNDS * SINGLES) as ledger:
        singly(ledger, folder)
    return 0 if is_met else 1


def main():
    with tempfile.TemporaryDirectory() as folder:
        python = install(Path(folder, "env"), PEER) / "python"
        command = (python, "-W", "ignore::DeprecationWarning", __file__, folder)  # the peer warns of its own old name
        return subprocess.run(command, env=ENV | {"HOME": folder}, check=False).returncode


if __name__ == "__main__":
    sys.exit(compare(Path(sys.argv[1])) if sys.argv[1:] else main())
