"""An agent may push, so the pages believe a pushed ledger no further than they can check it."""

import json

import pytest

import assay
from assay.ledger.entry import from_line, to_line
from assay.ledger.merkle import leaf_hash
from assay.ledger.transaction import new_origin
from server.running_server import RunningServer, escalating
from simulator import Repo, ssh_key

pytestmark = [pytest.mark.team, pytest.mark.needs("ssh-keygen")]


class Office:
    def __init__(self, server):
        self.person = server.person()
        self.agent = server.client(server.token("--agent", "mason"))

    def push(self, laptop, change=lambda _: None):
        """Its whole ledger under a new origin, with each entry changed and then chained again."""
        self.origin = new_origin()
        last = ""
        lines = []
        for entry in map(json.loads, laptop.assay("ledger", "export").out.splitlines()):
            change(entry)
            line, leaf = to_line(from_line(json.dumps(entry | {"origin": self.origin, "prev": last}).encode()))
            lines.append(line)
            last = leaf_hash(leaf).hex()
        push = {"origin": self.origin, "start": 0, "entries": [line.decode() for line in lines]}
        return self.agent.post("/api/v1/ledgers", json=push).status_code

    def page(self, path):
        return self.person.get(path, params={"origin": self.origin}).raise_for_status().text

    def waits(self):
        self.page("/ledger")
        return self.origin.replace("/", "%2F") in self.page("/")


@pytest.fixture
def office(tmp_path):
    with RunningServer(Repo.create(tmp_path / "office", {})) as server:
        yield Office(server)


def test_an_unsigned_answer_in_a_push_is_hearsay(project, office):
    decision = assay.arbitrate(escalating(), (laptop := project({})).root)
    assay.approve(decision.id, laptop.root, reason="trust me")
    assert assay.arbitrate(decision.id, laptop.root).decision == "proceed"
    assert office.push(laptop) == 200
    assert office.waits() is True
    page = office.page(f"/decisions/{decision.id}")
    assert "A push reports" in page
    assert "<b>Approved</b>" not in page
    assert 'value="approve"' in page


def test_a_signed_answer_in_a_push_counts_if_its_signature_does(project, office, tmp_path):
    laptop = project({"signers": ssh_key(tmp_path / "key"), "assay.toml": 'people.allowed_signers = "signers"'})
    decision = assay.arbitrate(escalating(), laptop.root)
    assay.approve(decision.id, laptop.root, reason="seen", key=tmp_path / "key")
    assert office.push(laptop) == 200
    assert office.waits() is False
    assert "<b>Approved</b>" in office.page(f"/decisions/{decision.id}")
    office.push(laptop, lambda entry: entry["kind"] == "approval" and entry["body"].update(reason="forged"))
    assert office.waits() is True
    assert "<b>Approved</b>" not in office.page(f"/decisions/{decision.id}")


def test_no_date_breaks_a_page_and_a_decision_without_reasons_is_refused(project, office):
    decision = assay.arbitrate(escalating(), (laptop := project({})).root)
    for date in ("0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00", "2026-01-01T00:00:00"):
        assert office.push(laptop, lambda entry, date=date: entry.update(date=date)) == 200
        assert office.waits() is True
        assert "Ship it?" in office.page(f"/decisions/{decision.id}")
    for wrong in ({"claims": []}, {"grounds": []}, {"grounds": [{"rule": 99, "outcome": "hold", "reason": ""}]}):

        def spoil(entry, wrong=wrong):
            if entry["kind"] == "decision":
                entry["body"]["decision"] |= wrong

        assert office.push(laptop, spoil) == 400
