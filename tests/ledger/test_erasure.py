"""No text lies in a leaf, and erasing it breaks no proof and turns nothing into a pass."""

import json
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.ledger.audit import audit_lines, audit_store
from assay.ledger.checkpoint import Checkpoint
from assay.ledger.entry import ERASED, Author, EntryKind, from_line, leaf_of, texts_in, without_texts
from assay.ledger.erasure import ErasedTexts, Erasure, apply_erasure
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.stores import open_ledger
from assay.project.redaction import learn
from simulator import CART, SOURCE, TESTS, ssh_key

AUTHOR = Author(".", "worktree", "tester")
PRIVATE = "Zelda Quartermain"
FORMS = ("text", "markdown", "html", "adr", "sarif")
CLAIM = {"id": "c", "owner_agent": "janus", "type": "business", "requested_action": "proceed"}


def appended(folder, summary, body):
    with SqliteLedger(folder) as ledger:
        with ledger.transaction(AUTHOR) as transaction:
            entry = transaction.append(EntryKind.UNFREEZE, summary, body)
        return ledger.line(entry.id)


def with_new_checksum(line):
    unsummed = line[: line.rindex(b',"sum"')]
    return unsummed + b',"sum":"%s"}' % sha256(unsummed).hexdigest().encode()


def newest(repo, kind):
    return repo.assay("log", "--kind", kind, "--json").json[0]["id"]


def erase(repo, entry_id):
    answer = repo.assay("ledger", "erase", entry_id, "--reason", "asked to", "--json")
    assert answer.code == 0, answer.err
    return answer.json


def files_with(repo, text):
    files = (path for path in (repo.root / ".git/assay").rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def assert_all_can_be_read(repo):
    assert repo.assay("ledger", "verify").code == 0
    assert repo.assay("ledger", "replay").code == 0
    assert repo.assay("status").code == 0
    for entry in repo.assay("log", "--json").json:
        for form in FORMS if entry["kind"] == "decision" else ("text",):
            answer = repo.assay("show", entry["id"], "--format", form)
            assert answer.code == 0, (entry["kind"], form, answer.err)


@given(texts=st.lists(st.text(min_size=1), min_size=1, max_size=4), data=st.data())
def test_any_texts_can_be_erased_and_the_leaf_stays(tmp_path, texts, data):
    texts = [f"<{text}>" for text in texts]
    line = appended(tmp_path, "summary of it", {"count": 7, "kind": EntryKind.CASE, "texts": texts})
    chosen = data.draw(st.sets(st.integers(1, len(texts))))
    erased = without_texts(line, chosen)
    assert b"<" not in leaf_of(line)
    assert leaf_of(erased) == leaf_of(line)
    left = [ERASED if number in chosen else text for number, text in enumerate(texts, 1)]
    assert json.loads(erased)["body"] == {"count": 7, "kind": "case", "texts": left}
    assert from_line(erased).erased == bool(chosen)


def test_a_secret_that_looks_like_a_digest_is_text(tmp_path):
    learn({"DEPLOY_TOKEN": (secret := sha256(b"deploy").hexdigest())})
    assert secret.encode() not in appended(tmp_path, "", {"message": secret})


def test_an_erased_text_cannot_be_guessed_from_what_is_left(tmp_path):
    line = appended(tmp_path, "1234", {"reason": "1234", "blobs": {"answer": sha256(b"1234").hexdigest()}})
    erased = without_texts(line, range(3))
    spans = json.loads(erased)["texts"]
    assert len({digest for _, _, digest in spans}) == 3
    assert not [salt for _, _, salt in json.loads(line)["texts"] if salt.encode() in erased]
    assert sha256(b"1234").hexdigest().encode() not in erased


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"kept back", b"kept bank"),
        (b'"(erased)"', b'"approved"'),
        (b'"count":7', b'"count":8'),
        (b',"erased":true', b""),
        (b',"erased":true', b',"erased":true,"summary":"forged"'),
    ],
)
def test_an_edit_changes_the_leaf_whatever_the_checksum_says(tmp_path, old, new):
    line = without_texts(appended(tmp_path, "gone", {"count": 7, "reason": "kept back"}), [0])
    assert leaf_of(with_new_checksum(line.replace(old, new))) != leaf_of(line)


def test_text_that_is_gone_without_an_erasure_is_found(tmp_path):
    line = appended(tmp_path, "awkward", {})
    assert "no erasure of it is on record" in audit_lines([without_texts(line, [0])]).problem


def test_the_store_keeps_no_copy(either_store, tmp_path):
    with open_ledger(tmp_path, "one") as ledger, open_ledger(tmp_path, "one") as other:
        with ledger.transaction(AUTHOR) as transaction:
            body = {"reason": PRIVATE * 500, "blobs": {"output": transaction.put_blob(PRIVATE)}}
            entry = transaction.append(EntryKind.UNFREEZE, PRIVATE, body)
        before = audit_store(other)  # its connection stays open, as a server's does, and so does the WAL
        erasure = Erasure(entries=(ErasedTexts(entry.id, tuple(t.number for t in texts_in(ledger.line(entry.id)))),))
        with ledger.transaction(AUTHOR) as transaction:
            assert apply_erasure(ledger, transaction, erasure) == 1
            transaction.append(EntryKind.ERASURE, "", erasure)
        assert ledger.purge()
        assert not [file for file in tmp_path.glob("ledger.*") if PRIVATE.encode() in file.read_bytes()]
        assert other.get(entry.id).summary == ERASED
        assert list(other.blobs()) == []
        assert audit_store(other, Checkpoint(before.origin, before.size, before.root)).problem == ""


def test_a_tests_name_goes_from_the_freeze_the_earlier_runs_and_the_state(project, monkeypatch):
    monkeypatch.setenv("WHO", PRIVATE)
    test = "\nimport os, pytest\n@pytest.mark.parametrize('who', [os.environ['WHO']])\n"
    test += "def test_known(who):\n    assert not who\n"
    repo = project(CART | {TESTS: CART[TESTS] + test})
    repo.assay("freeze")
    first = repo.verify().json["id"]
    repo.append(SOURCE, "# no fix\n")
    second = repo.verify().json["id"]
    repo.sh("assay ledger checkpoint > ../checkpoint")
    assert PRIVATE not in repo.assay("ledger", "export", "--leaves").out
    assert "the seal in" in erase(repo, second)["remains"][0]
    assert files_with(repo, PRIVATE) == ["terms.json"]
    assert "The tests pass." in repo.assay("show", first).out
    assert ERASED in repo.assay("show", second).out
    assert "1 not replayed" in repo.assay("ledger", "replay").out
    assert_all_can_be_read(repo)
    repo.sh("assay ledger export > ../export")
    assert repo.assay("ledger", "verify", "--file", "../export", "--checkpoint", "../checkpoint").code == 0
    assert repo.verify().outcome == "revise"


def test_an_agents_question_goes_and_still_waits_for_its_answer(frozen):
    frozen.verify()
    frozen.assay("triage", "spec", "--reason", f"ask {PRIVATE}")
    decision = newest(frozen, "decision")
    erase(frozen, decision)
    assert files_with(frozen, PRIVATE) == []
    assert_all_can_be_read(frozen)
    assert frozen.assay("approve", decision, "--answer", "confirm", "--reason", "it is right").code == 0


def test_a_short_reason_takes_nothing_else_with_it(frozen):
    frozen.assay("unfreeze", "--reason", "test")
    assert erase(frozen, newest(frozen, "unfreeze"))["entries"] == 1
    assert "test_discount" in frozen.assay("ledger", "export").out


@pytest.fixture(params=["unsigned", pytest.param("signed", marks=pytest.mark.needs("ssh-keygen"))])
def office(request, project, tmp_path):
    """A project, and the options with which a person answers in it."""
    if request.param == "unsigned":
        return project({"a.txt": ""}), ()
    signers = {"signers": ssh_key(tmp_path / "key"), "assay.toml": '[people]\nallowed_signers = "signers"\n'}
    return project(signers), ("--key", tmp_path / "key")


def arbitrate(repo, statement="Ship it."):
    case = {"conflict": "Shall we ship?", "claims": [CLAIM | {"statement": statement}]}
    return repo.assay("arbitrate", "-", "--json", stdin=json.dumps(case))


def test_an_erased_rejection_still_stops_its_case(office):
    repo, key = office
    decision = arbitrate(repo).json["id"]
    assert repo.assay("approve", decision, "--reason", "fine", *key).code == 0
    assert repo.assay("reject", decision, "--reason", "PIN 48x21", *key).code == 0
    assert arbitrate(repo).outcome == "stop"
    erase(repo, newest(repo, "approval"))
    assert files_with(repo, "48x21") == []
    assert arbitrate(repo).outcome == "stop"
    assert_all_can_be_read(repo)


def test_an_erased_constraint_still_holds_until_it_is_lifted(office):
    repo, key = office
    repo.assay("constraint", "add", f"wait for {PRIVATE}", "--outcome", "stop", "--path", "db/**", *key)
    repo.write({"db/drop.sql": ""})
    assert arbitrate(repo).outcome == "stop"
    erase(repo, constraint := newest(repo, "constraint"))
    assert files_with(repo, PRIVATE) == []
    assert arbitrate(repo).outcome == "stop"
    assert repo.assay("constraint", "lift", constraint, "--reason", "over", *key).code == 0
    assert arbitrate(repo).outcome == "escalate"


@pytest.mark.parametrize("kind", ["decision", "case"])
def test_a_statement_goes_from_its_case(project, kind):
    repo = project({"a.txt": ""})
    arbitrate(repo, f"{PRIVATE} agrees.")
    erase(repo, newest(repo, kind))
    assert files_with(repo, PRIVATE) == []
    assert repo.assay("arbitrate", newest(repo, "case"), "--json").outcome == "escalate"
    assert_all_can_be_read(repo)


def test_a_routed_task_goes_with_its_pack(project):
    repo = project({"a.txt": ""})
    repo.assay("route", f"review the login of {PRIVATE}", "--pack")
    assert len(files_with(repo, PRIVATE)) == 2
    erase(repo, newest(repo, "route"))
    assert files_with(repo, PRIVATE) == []


def test_an_agent_cannot_erase(project, monkeypatch):
    repo = project({"a.txt": ""})
    decision = arbitrate(repo).json["id"]
    monkeypatch.setenv("ASSAY_AGENT", "mason")
    assert repo.assay("ledger", "erase", decision, "--reason", "awkward").code == 1
    assert "Ship it." in repo.assay("show", decision).out
