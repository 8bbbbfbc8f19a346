"""What an agent may do with a case, and what is left to others."""

import json

import pytest

import assay
from assay.claim_gate import cases
from claim_gate.probes import LEAKY, QUOTE, quoted
from disputes import claim, settle


@pytest.fixture
def repo(project):
    return project(LEAKY)


@pytest.mark.parametrize("answer", [assay.approve, assay.reject])
def test_an_agent_cannot_answer(repo, monkeypatch, answer):
    waiting = settle(repo, quoted(), triggers=["production_release"])
    monkeypatch.setenv("ASSAY_AGENT", "mason")
    with pytest.raises(assay.AssayError, match="only a person"):
        answer(waiting.id, repo.root, reason="it looks fine")
    assert repo.assay("log", "--kind", "approval", "--json").json == []


def test_an_agent_cannot_add_or_lift_a_constraint(repo, monkeypatch):
    added = repo.assay("constraint", "add", "No releases", "--json").json["id"]
    monkeypatch.setenv("ASSAY_AGENT", "mason")
    assert repo.assay("constraint", "lift", added, "--reason", "it is in my way").code == 1
    assert repo.assay("constraint", "add", "Nobody else may work").code == 1


@pytest.mark.parametrize(("worker", "author", "reviewer"), [("mason", "Mason", "argus"), (None, "argus", "mason")])
def test_the_author_of_a_change_does_not_review_it(repo, worker, author, reviewer):
    case = settle(repo, quoted()).id
    for state in ("planned", "executed"):
        cases.advance(case, repo.root, state, worker)
    with pytest.raises(assay.AssayError, match="cannot review it"):
        cases.advance(case, repo.root, "reviewed", author)
    cases.advance(case, repo.root, "reviewed", reviewer)
    assert cases.advance(case, repo.root, "completed", author).state == "completed"


def test_a_case_is_read_back_without_being_changed(repo):
    case = cases.open_case("May it?", repo.root, "argus", (), {"region": "CN"}, ()).id
    secret = {"call": "probe", "input": {"api_key": "hunter2hunter2"}}
    cases.add_claim(case, repo.root, "argus", claim(QUOTE, secret, owner="argus", assumptions=["\x1b[2Jdry"]))
    before = repo.assay("ledger", "export").out
    shown = repo.assay("case", "show", case[:8]).out
    for words in ("It holds.", "adr.md", "Every page may be cached", "region=CN", "dry"):
        assert words in shown
    assert "hunter2" not in shown
    assert "\x1b" not in shown
    assert repo.assay("case", "show", case, "--json").json["claims"][0]["evidence"][0] == QUOTE
    assert repo.assay("ledger", "export").out == before


def test_cases_are_listed_once_each_with_the_latest_first(repo):
    assert repo.assay("case", "list").out == "no cases\n"
    first, second = (cases.open_case(conflict, repo.root, "argus", (), {}, ()).id for conflict in ("A?", "B?"))
    cases.add_claim(first, repo.root, "argus", quoted())
    assert [case["id"] for case in repo.assay("case", "list", "--json").json] == [first, second]
    assert repo.assay("case", "list", "--state", "proposed").out == f"{second} proposed: B?\n"
    assert len(cases.list_cases(repo.root, limit=1)) == 1


def test_an_agent_is_told_which_of_its_claims_it_replaced(repo):
    case = cases.open_case("May it?", repo.root, "argus", (), {}, ()).id
    assert cases.add_claim(case, repo.root, "argus", quoted(asks="stop", statement="It stores cards.")).replaced is None
    said = repo.assay("case", "add", case, "--agent", "argus", stdin=json.dumps(quoted(asks="revise"))).out
    assert "replaced: c argus asks to stop: It stores cards." in said
