"""What every store promises. Each test runs on SQLite and on PostgreSQL."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from assay.core.errors import AssayError, RefusedError, StorageError
from assay.ledger.audit import audit_store
from assay.ledger.entry import Author, EntryKind
from assay.ledger.stores import open_ledger

AUTHOR = Author(".", "worktree", "tester")
WRITER = """
import os, sys
from pathlib import Path
from assay.ledger.entry import Author, EntryKind
from assay.ledger.stores import open_ledger
with open_ledger(Path(sys.argv[1]), "one") as ledger:
    while True:
        with ledger.transaction(Author(".", "", "")) as transaction:
            entry = transaction.append(EntryKind.RESTORE, "", {})
            transaction.set_state("data/last", entry.id)
        os.write(1, entry.id.encode() + b"\\n")
"""


@pytest.fixture
def opened(either_store, tmp_path):
    return lambda name="one": open_ledger(tmp_path / name, name)


@pytest.fixture
def ledger(opened):
    with opened() as ledger:
        yield ledger


def grow(ledger, count, kind=EntryKind.RESTORE, key=""):
    with ledger.transaction(AUTHOR) as transaction:
        return [transaction.append(kind, f"entry {n}", {"n": n}, key=key) for n in range(count)]


def test_reading_creates_nothing(ledger):
    assert list(ledger.newest()) == []
    assert ledger.state("key") is None
    assert ledger.blob("a") is None
    assert ledger.has("a") is False
    assert audit_store(ledger).problem == ""
    assert ledger.size() == 0
    assert not ledger.exists()


def test_entries_come_back_in_order_and_by_kind_key_and_id(ledger, opened):
    many = grow(ledger, 4500)
    keyed = grow(ledger, 3, EntryKind.ROUTE, "钥匙")
    with opened() as other:
        assert [row[1] for row in other.rows()] == [entry.id for entry in many + keyed]
        assert [row[1] for row in other.rows(10, 13)] == [entry.id for entry in many[10:13]]
        assert list(other.newest()) == (many + keyed)[::-1]
        assert list(other.newest("restore", limit=2)) == many[:-3:-1]
        assert list(other.newest("route", "钥匙")) == keyed[::-1]
        assert other.get(f" {many[7].id[:12].upper()} ") == many[7]
        assert audit_store(other).size == 4503
        assert audit_store(other).problem == ""
        with pytest.raises(AssayError, match="several entries"):
            other.get("a")


@pytest.mark.parametrize("text", ["", "%", "_", "zz", "a\0", "'; DROP TABLE entries; --"])
def test_odd_names_find_nothing(ledger, text):
    grow(ledger, 50, key="key")
    with pytest.raises(AssayError, match="no entry"):
        ledger.get(text)
    assert ledger.has(text) is False
    assert ledger.state(text) is None
    assert list(ledger.newest("restore", text)) == []


@pytest.mark.parametrize("key", ["a\0b", "长" * 700])
def test_a_key_that_one_store_cannot_hold_is_refused_by_both(ledger, key):
    with pytest.raises(AssayError, match="has a NUL in it, or over 2,000 bytes"):
        grow(ledger, 1, key=key)
    assert ledger.size() == 0


def test_a_transaction_reads_its_own_writes_and_others_do_not(ledger, opened):
    with ledger.transaction(AUTHOR) as transaction:
        transaction.set_state("data/old", 1)
        transaction.set_state("datum", 1)
        old = transaction.put_blob("old")
    with opened() as other:
        assert other.size() == 0
        with ledger.transaction(AUTHOR) as transaction:
            entry = transaction.append(EntryKind.ROUTE, "", {}, key="k")
            new = transaction.put_blob("new\0")
            transaction.set_state("data/new", [2])
            transaction.drop_state("data/old")
            assert transaction.erase_blob(old) is True
            assert transaction.erase_blob(old) is False

            def seen(by):
                return (
                    by.has(entry.id),
                    list(by.newest("route", "k")),
                    by.state_keys("data/"),
                    by.blob(new),
                    by.blob(old),
                )

            inside = seen(ledger)
            assert inside == (True, [entry], ["data/new"], "new\0", None)
            assert ledger.get(entry.id) == entry
            assert ledger.state("data/new") == b"[2]"
            assert seen(other) == (False, [], ["data/old"], None, "old")
        assert seen(other) == inside


def test_a_transaction_that_fails_leaves_nothing(ledger):
    (first,) = grow(ledger, 1)

    def write(then):
        with ledger.transaction(AUTHOR) as transaction:
            transaction.set_state("key", 1)
            transaction.put_blob("text")
            transaction.append(EntryKind.FREEZE, "lost", {})
            then(transaction)

    with pytest.raises(ZeroDivisionError):
        write(lambda _: 1 / 0)
    with pytest.raises(StorageError):
        write(lambda transaction: transaction.append(EntryKind.FREEZE, "a used id", {}, id=first.id))
    assert ledger.state("key") is None
    assert list(ledger.blobs()) == []
    assert ledger.size() == 1
    assert audit_store(ledger).problem == ""
    assert grow(ledger, 1)[0].seq == 1


def test_ledgers_are_apart(ledger, opened):
    with ledger.transaction(AUTHOR) as transaction:
        entry = transaction.append(EntryKind.ROUTE, "", {})
        digest = transaction.put_blob("text")
        transaction.set_state("data/key", 1)
    with opened("two") as other:
        grow(other, 1)
        assert other.has(entry.id) is False
        assert other.blob(digest) is None
        assert other.state_keys("") == []
        assert other.size() == 1
        assert other.head().origin != ledger.head().origin


def test_a_snapshot_does_not_see_what_comes_meanwhile(ledger, opened):
    grow(ledger, 2)
    with opened() as other, ledger.snapshot():
        assert ledger.head().size == 2
        grow(other, 3)
        assert len(list(ledger.rows())) == 2


def test_adopted_entries_keep_their_bytes_and_must_follow_on(ledger, opened):
    grow(ledger, 3)
    leaves = [row[0] for row in ledger.rows()]

    def adopt(*some):
        with copy.transaction(AUTHOR) as transaction:
            list(map(transaction.adopt, some))

    with opened("copy") as copy:
        for wrong in ([leaves[1]], [leaves[0], leaves[2]], [leaves[0].replace(b"entry 0", b"entry 9")]):
            with pytest.raises(RefusedError):
                adopt(*wrong)
        adopt(*leaves)
        assert audit_store(copy) == audit_store(ledger)


def test_a_key_is_applied_once_among_many_threads_of_which_some_fail(opened):
    def apply(number):
        with opened() as ledger, ledger.transaction(AUTHOR) as transaction:
            if is_first := ledger.state(key := f"data/{number // 8}") is None:
                transaction.set_state(key, number)
                transaction.append(EntryKind.RECOVERY, "", {}, key=key)
            if number % 4 == 0:
                raise LookupError
        return is_first

    with ThreadPoolExecutor(16) as pool:
        done = [pool.submit(apply, number) for number in range(400)]
    assert [type(future.exception()) for future in done] == [LookupError, *[type(None)] * 3] * 100
    assert sum(future.result() for future in done if not future.exception()) == 50
    with opened() as ledger:
        assert sorted(row[3] for row in ledger.rows()) == ledger.state_keys("data/")
        assert ledger.size() == 50
        assert audit_store(ledger).problem == ""


def test_an_acknowledged_entry_survives_its_writer_being_killed(ledger):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, ledger.folder], stdout=subprocess.PIPE) for _ in "abcd"]
    acknowledged = [writer.stdout.readline().decode().strip() for writer in writers]
    for writer in writers:
        time.sleep(0.05)
        writer.kill()
        acknowledged += writer.stdout.read().decode().split()
        writer.communicate()
    stored = [row[1] for row in ledger.rows()]
    assert set(acknowledged) <= set(stored)
    assert audit_store(ledger).problem == ""
    assert ledger.state("data/last") == f'"{stored[-1]}"'.encode()
