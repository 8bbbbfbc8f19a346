"""`assay ledger push` and `pull`, against a real server."""

import json
import shutil
import socket

import pytest
from msgspec import structs

import assay
from assay.judge.answers import draft_answer
from assay.ledger.audit import audit_store
from assay.ledger.entry import Author, EntryKind, from_line, to_line
from assay.ledger.sqlite import SqliteLedger
from assay.server.team import Team
from assay.server.witness import answers
from server.running_server import RunningServer, escalating
from simulator import SOURCE, Repo

pytestmark = pytest.mark.team


class Witness:
    """The server has a store of its own; the agent's machine knows only its address."""

    def __init__(self, server, local, database):
        self.server = server
        self.local = local
        self._database = database
        self.state = local.root / ".git/assay"

    def grow(self, count):
        with SqliteLedger(self.state) as ledger, ledger.transaction(Author(".", "", "agent")) as transaction:
            for _ in range(count):
                transaction.append(EntryKind.RESTORE, "放回", {})
            self.origin = ledger.head().origin

    def push(self):
        return self.local.assay("ledger", "push", "--json")

    def there(self, look):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ASSAY_DATABASE_URL", self._database or "")
            return look(Team(self.server.repo.root))

    def copy(self, look):
        def read(team):
            with team.ledger("office", self.origin) as copy:
                return look(copy)

        return self.there(read)

    def decisions(self):
        return self.there(lambda _: self.server.repo.assay("log", "--kind", "decision", "--json").json)


@pytest.fixture
def witness(cart, tmp_path, either_store, monkeypatch):
    with RunningServer(Repo.create(tmp_path / "office", {})) as server:
        monkeypatch.setenv("ASSAY_TOKEN", server.token("--agent", "mason"))
        monkeypatch.setenv("ASSAY_SERVER", server.url)
        monkeypatch.delenv("ASSAY_DATABASE_URL", raising=False)
        yield Witness(server, cart, either_store)


def test_only_new_entries_are_sent_with_their_output_and_a_person_sends_its_erasure(witness, monkeypatch):
    assert witness.push().json["sent"] == 0
    witness.grow(4500)
    assert witness.push().json == {"origin": witness.origin, "size": 4500, "sent": 4500}
    assert witness.push().json["sent"] == 0
    witness.local.append(SOURCE, "# no fix\n")
    decision = witness.local.check().json
    digest = next(result["blobs"]["output"] for result in decision["tool_results"] if "output" in result["blobs"])
    assert 0 < witness.push().json["sent"] < 20
    assert "test_discount" in witness.copy(lambda copy: copy.blob(digest))
    witness.local.assay("ledger", "erase", decision["id"], "--reason", "it held an address")
    assert witness.push().json.items() >= {"sent": 1, "waiting_erasures": 1}.items()
    assert "test_discount" in witness.copy(lambda copy: copy.blob(digest))
    monkeypatch.setenv("ASSAY_TOKEN", witness.there(lambda _: witness.server.token("--person", "keeper")))
    assert "waiting_erasures" not in witness.push().json
    assert witness.copy(lambda copy: copy.blob(digest)) is None
    assert not witness.copy(lambda copy: any(b"test_discount" in line for line, *_ in copy.rows()))
    with SqliteLedger(witness.state) as local:
        assert witness.copy(audit_store) == audit_store(local)


@pytest.mark.parametrize(
    ("instead", "problem"), [(0, "tail was cut"), (1, "rewritten"), (3, "rewritten"), (9, "rewritten")]
)
def test_a_changed_history_is_refused_and_a_person_is_told_once(witness, tmp_path, instead, problem):
    witness.grow(5)
    shutil.copytree(witness.state, tmp_path / "earlier")
    witness.grow(3)
    assert witness.push().code == 0
    seen = witness.copy(audit_store)
    shutil.rmtree(witness.state)
    shutil.move(tmp_path / "earlier", witness.state)
    witness.grow(instead)
    for answer in (witness.push(), witness.push()):
        assert answer.code == 1, answer.err
        assert problem in answer.err, answer.err
    assert witness.copy(audit_store) == seen
    assert [entry["summary"].partition(":")[0] for entry in witness.decisions()] == ["escalate"]


def test_the_server_checks_each_entry_itself(witness):
    witness.grow(3)
    with SqliteLedger(witness.state) as local:
        first, second, third = (row[0] for row in local.rows())

    def forged(**changes):
        return to_line(structs.replace(from_line(second), **changes))[0]

    client = witness.server.client(witness.there(lambda _: witness.server.token("--agent", "mason")))
    for wrong in (
        third,
        b"{}",
        second.replace(b"agent", b"other"),
        forged(prev="0" * 64),
        forged(kind="decision"),
        forged(id="<b>"),
        forged(id=from_line(first).id),
        forged(key="\0"),
        forged(origin="assay/" + "0" * 16),
    ):
        push = {"origin": witness.origin, "start": 0, "entries": [first.decode(), wrong.decode()]}
        assert client.post("/api/v1/ledgers", json=push).status_code in (400, 409), wrong
    for body in ("[", json.dumps({"origin": "../x", "start": 0, "entries": []})):
        assert client.post("/api/v1/ledgers", content=body).status_code == 400
    assert witness.copy(lambda copy: copy.size()) == 0


def test_an_answer_given_at_the_server_counts_where_it_is_pulled_and_nowhere_else(witness):
    decision = assay.arbitrate(escalating(), witness.local.root)
    witness.grow(0)
    witness.push()
    draft = draft_answer("approve", "the window is open", (), None)
    witness.there(lambda team: answers.answer_pushed(team, "office", witness.origin, "reviewer", decision.id, draft))
    same = witness.there(lambda _: assay.arbitrate(escalating(), witness.server.repo.root))
    assert same.case_key == decision.case_key
    assert same.decision == "escalate"
    assert "approved by reviewer (unsigned)" in witness.local.assay("ledger", "pull").out
    assert witness.local.assay("ledger", "pull").out == "There are no new answers.\n"
    assert assay.arbitrate(escalating(), witness.local.root).decision == "proceed"


@pytest.mark.parametrize(
    ("settings", "code", "message"),
    [
        ({"ASSAY_SERVER": ""}, 2, "say which server"),
        ({"ASSAY_TOKEN": ""}, 2, "does not hold a token"),
        ({"ASSAY_SERVER": "ftp://127.0.0.1"}, 2, "no https:// address"),
        ({"ASSAY_CLIENT_CERT": "absent.pem"}, 2, "ASSAY_CLIENT_CERT"),
        ({}, 3, "cannot reach"),
    ],
)
def test_a_push_that_cannot_start_says_why(cart, monkeypatch, settings, code, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        usual = {"ASSAY_SERVER": f"http://127.0.0.1:{closed.getsockname()[1]}", "ASSAY_TOKEN": "assay_0_0"}
        for name, value in (usual | settings).items():
            monkeypatch.setenv(name, value)
        answer = cart.assay("ledger", "push")
    assert answer.code == code, answer.err
    assert message in answer.err, answer.err
