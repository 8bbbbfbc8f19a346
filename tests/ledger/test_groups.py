"""Threads that share a commit in PostgreSQL also share what they have read. None may get a stale answer."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from assay.ledger.entry import Author, EntryKind
from assay.ledger.postgres import commits
from assay.ledger.stores import open_ledger

pytestmark = pytest.mark.team
AUTHOR = Author(".", "", "")


@pytest.fixture
def together(database, tmp_path, monkeypatch):
    """Runs two transactions in one group, and returns what the second found."""
    monkeypatch.setattr(commits, "_LONGEST_GROUP", 60)
    monkeypatch.setattr(commits, "_QUEUES", {})

    def run(act):
        with open_ledger(tmp_path, "one") as ledger, ledger.transaction(AUTHOR) as transaction:
            return act(ledger, transaction)

    def both(first, second):
        def lead(ledger, transaction):
            first(ledger, transaction)
            follower = pool.submit(run, second)
            while not any(line.waiting for line in commits._QUEUES.values()) and not follower.done():
                time.sleep(0.001)
            return follower

        with ThreadPoolExecutor(1) as pool:
            return run(lead).result()

    return both


def approve_elsewhere(folder, *keys):
    with open_ledger(folder / "elsewhere", "one") as ledger, ledger.transaction(AUTHOR) as transaction:
        for key in keys:
            transaction.append(EntryKind.APPROVAL, "", {}, key=key)


def answered(ledger, _):
    return "".join(entry.key for key in "abcd" for entry in ledger.newest(EntryKind.APPROVAL, key))


def test_answers_are_found_whoever_gave_them_and_whenever(together, tmp_path):
    assert together(answered, answered) == ""
    approve_elsewhere(tmp_path, "a")
    assert together(answered, answered) == "a"
    assert together(lambda _, transaction: transaction.append(EntryKind.APPROVAL, "", {}, key="b"), answered) == "ab"
    approve_elsewhere(tmp_path, "c", "a")
    assert together(answered, answered) == "aabc"


@pytest.mark.parametrize("keys", ["c", "cd", "cdd"])
def test_answers_are_found_after_the_database_is_given_another_history(together, database, tmp_path, keys):
    approve_elsewhere(tmp_path, "a", "b")
    assert together(answered, answered) == "ab"
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("DELETE FROM assay.entries; UPDATE assay.ledgers SET size = 0, last = ''")
    approve_elsewhere(tmp_path, *keys)
    assert together(answered, answered) == keys


def test_state_that_was_read_gives_way_to_a_write_and_ends_with_its_group(together, tmp_path):
    def read(ledger, _):
        return ledger.state("data/key")

    assert together(lambda ledger, transaction: transaction.set_state("data/key", read(ledger, 0) or 1), read) == b"1"
    assert together(read, read) == b"1"
    with open_ledger(tmp_path / "elsewhere", "one") as ledger, ledger.transaction(AUTHOR) as transaction:
        transaction.set_state("data/key", 2)
    assert together(read, read) == b"2"


def test_a_process_that_caches_which_keys_exist_still_sees_each_new_constraint(together, tmp_path):
    def constraints(ledger, _):
        return [entry.summary for entry in ledger.newest(EntryKind.CONSTRAINT, ".")]

    def constrain(folder, summary):
        with open_ledger(folder, "one") as ledger, ledger.transaction(AUTHOR) as transaction:
            transaction.append(EntryKind.CONSTRAINT, summary, {}, key=".")

    assert together(constraints, constraints) == []
    constrain(tmp_path / "elsewhere", "first")
    with open_ledger(tmp_path, "one") as ledger, ledger.transaction(AUTHOR) as transaction:
        transaction.append(EntryKind.RESTORE, "", {})  # this commit must not hide the one before it
    with open_ledger(tmp_path, "one") as ledger, ledger.transaction(AUTHOR) as transaction:
        assert constraints(ledger, transaction) == ["first"]
    constrain(tmp_path, "second")
    assert together(constraints, constraints) == ["second", "first"]
