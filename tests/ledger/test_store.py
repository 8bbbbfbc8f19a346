import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from assay.core.errors import AssayError
from assay.ledger.audit import audit_lines, audit_store
from assay.ledger.blobs import MAX_BLOB, redact
from assay.ledger.checkpoint import Checkpoint, parse_checkpoint
from assay.ledger.entry import Author, EntryKind, from_line, to_line
from assay.ledger.sqlite import SqliteLedger

AUTHOR = Author(".", "worktree", "tester")


def grow(ledger, count):
    with ledger.transaction(AUTHOR) as transaction:
        return [transaction.append(EntryKind.RESTORE, f"entry {n}", {"n": n}) for n in range(count)]


def lines_of(ledger):
    return [row[0] for row in ledger.rows()]


def checkpoint(ledger):
    audit = audit_store(ledger)
    return Checkpoint(audit.origin, audit.size, audit.root)


@pytest.fixture
def ledger(tmp_path):
    with SqliteLedger(tmp_path / "state") as ledger:
        grow(ledger, 6)
        yield ledger


def test_reading_creates_nothing(tmp_path):
    with SqliteLedger(tmp_path / "state") as ledger:
        assert list(ledger.newest()) == []
        assert ledger.state("key") is None
        assert audit_store(ledger).problem == ""
    assert not any(tmp_path.iterdir())


def test_a_state_change_and_its_entry_commit_together(ledger):
    def fail_halfway():
        with ledger.transaction(AUTHOR) as transaction:
            transaction.set_state("key", 1)
            transaction.append(EntryKind.FREEZE, "lost", {})
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert ledger.state("key") is None
    assert audit_store(ledger).size == 6
    assert audit_store(ledger).problem == ""


def test_an_entry_is_found_by_the_start_of_its_id(ledger):
    entry = grow(ledger, 40)[0]
    assert ledger.get(entry.id[:10].upper()).summary == entry.summary
    for wrong in ("", "%", "zz"):
        with pytest.raises(AssayError, match="no entry"):
            ledger.get(wrong)


# @covers LEDGER-1.1
@given(data=st.data())
def test_any_changed_byte_is_found(ledger, data):
    lines = lines_of(ledger)
    which = data.draw(st.integers(0, len(lines) - 1))
    edited = bytearray(lines[which])
    edited[data.draw(st.integers(0, len(edited) - 1))] ^= data.draw(st.integers(1, 255))
    assert f"entry {which} was edited" in audit_lines([*lines[:which], bytes(edited), *lines[which + 1 :]]).problem


@given(order=st.lists(st.integers(0, 5), max_size=7))
def test_only_a_prefix_verifies_and_only_the_whole_matches_its_checkpoint(ledger, order):
    lines = [lines_of(ledger)[index] for index in order]
    assert (not audit_lines(lines).problem) == (order == list(range(len(order))))
    assert (not audit_lines(lines, checkpoint(ledger)).problem) == (order == list(range(6)))


def test_a_log_that_has_only_grown_matches_its_checkpoint(ledger):
    kept = checkpoint(ledger)
    grow(ledger, 3)
    assert audit_store(ledger, kept).problem == ""


def test_a_resealed_entry_is_found_by_the_next_one_or_by_a_checkpoint(ledger):
    lines = lines_of(ledger)
    forged = [to_line(structs.replace(from_line(line), actor="other"))[0] for line in lines]
    assert "entry 3 does not follow" in audit_lines([*lines[:2], forged[2], *lines[3:]]).problem
    assert "not those of the checkpoint" in audit_lines([*lines[:5], forged[5]], checkpoint(ledger)).problem


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE entries SET leaf = replace(leaf, 'entry 2', 'entry 9')", "entry 2 was edited"),
        ("UPDATE entries SET kind = 'receipt' WHERE seq = 1", "filed under another name"),
        ("DELETE FROM entries WHERE seq = 3", "entry 3 was removed"),
        ("DELETE FROM entries WHERE seq = 5", "tail was cut"),
        ("UPDATE entries SET seq = 99 WHERE seq = 0", "entry 0 was removed or reordered"),
        ("INSERT INTO blobs VALUES ('abc', 'forged')", "blob abc was edited"),
        ("DROP TABLE entries", "no such table"),
    ],
)
def test_tampering_with_the_database_is_found(ledger, statement, problem):
    db = sqlite3.connect(ledger.path, isolation_level=None)
    db.execute(statement)
    db.close()
    assert problem in audit_store(ledger).problem


def test_a_blob_is_capped_and_can_be_erased_without_breaking_a_proof(ledger):
    with ledger.transaction(AUTHOR) as transaction:
        digest = transaction.put_blob("start " + "x " * MAX_BLOB + "end")
    kept = checkpoint(ledger)
    blob = ledger.blob(digest)
    assert len(blob) == MAX_BLOB
    assert blob[:5] == "start"
    assert blob[-3:] == "end"
    with ledger.transaction(AUTHOR) as transaction:
        assert transaction.erase_blob(digest)
    assert ledger.blob(digest) is None
    assert audit_store(ledger, kept).problem == ""


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "hunter2" * 5,
        "AWS key AKIA" + "HUNTER2HUNTER2XX",
        'password = "hunter2hunter2"',
        "DB_PASSWORD=hunter2",
        "{'api_key': 'hunter2'}",
        "Authorization: Bearer hunter2hunter2",
        "postgres://user:hunter2@example.com/db",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----",
        "printed from the environment: xhunter2x",
    ],
)
def test_secrets_are_redacted(text, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "xhunter2x")
    assert "hunter2" not in redact(text).lower()


@pytest.mark.parametrize(
    "text", ["password=swordfish", "secret: swordfish", "password = swordfish", "PASSWORD=sword.fish"]
)
def test_a_plain_word_is_redacted_where_the_text_calls_it_a_password(text):
    assert redact(text).endswith("[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        "tests/test_token.py::test_password_reset",
        "assert token == expected_token",
        "token = make_token(user)",
        "tokenizer = AutoTokenizer.from_pretrained(name)",
        "def login(password: Optional[str]):",
        "login(user, password=password, api_key=self.api_key, max_tokens=100000)",
        "secret = os.environ['APP']",
        "password = hashed_password",
        "npm_config_user_agent is unset",
        "it needs bearer authentication",
    ],
)
def test_ordinary_text_is_not(text):
    assert redact(text) == text


def test_a_checkpoint_reads_back_also_with_crlf_and_a_witness(ledger):
    made = checkpoint(ledger)
    assert made.text().splitlines()[1] == "6"
    assert parse_checkpoint(f"{made.text()}\n— witness AAAAAAAA\n".replace("\n", "\r\n"), "file") == made


@pytest.mark.parametrize("text", ["", "origin\n3\n", "origin\nthree\nAAAA\n", "origin\n3\nAAAA\n"])
def test_what_is_no_checkpoint_is_refused(text):
    with pytest.raises(AssayError, match="file is not a checkpoint"):
        parse_checkpoint(text, "file")
