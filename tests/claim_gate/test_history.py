"""A failure, a rejection and a request for a person stay until they are answered."""

import pytest

import assay
from assay.claim_gate import cases
from claim_gate.probes import CALL, FIXED, LEAKY, RIGGED, probe_table, probed, quoted
from disputes import call, claim, commit, receipt, settle, table
from simulator import Repo

ANOTHER = claim({"file": "adr.md", "quote": "on Tuesdays"}, owner="mason", type="runtime", statement="It is Tuesday.")


@pytest.fixture
def leaky(project):
    return project(LEAKY)


def opened(repo, *claims):
    case = cases.open_case("May pages be cached?", repo.root, "argus", (), {}, ()).id
    for filed in claims:
        cases.add_claim(case, repo.root, filed["owner_agent"], filed)
    return case


def refiled(repo, case, filed):
    cases.add_claim(case, repo.root, filed["owner_agent"], filed)
    return assay.arbitrate(case, repo.root)


def test_a_failure_stays_with_its_case_until_the_same_tool_passes(leaky):
    case = opened(leaky, probed())
    assert assay.arbitrate(case, leaky.root).decision == "stop"
    assert refiled(leaky, case, quoted()).decision == "stop"
    leaky.write(FIXED)
    held = assay.arbitrate(case, leaky.root)
    assert held.decision == "hold"
    assert held.grounds[0].reason == "probe failed earlier, and has not passed since"
    call(leaky, "probe")
    assert assay.arbitrate(case, leaky.root).decision == "proceed"
    leaky.write({"pages.py": "LEAKS = 2\n"})
    assert assay.arbitrate(case, leaky.root).decision == "hold"


def test_a_failure_is_on_the_case_once_a_claim_has_cited_it(leaky):
    case = opened(leaky, probed(receipt(leaky, "probe")))
    assert refiled(leaky, case, quoted()).decision == "stop"


def test_a_failed_call_that_no_case_cites_blocks_nothing(leaky):
    assert call(leaky, "probe").decision == "stop"
    assert settle(leaky, quoted()).decision == "proceed"


@pytest.mark.parametrize(
    ("conflict", "changes", "outcome"),
    [
        ("does it", {}, "stop"),
        ("Another question?", {"statement": "It holds!"}, "stop"),
        ("Another question?", {"owner_agent": "argus"}, "stop"),
        ("Another question?", {}, "proceed"),
    ],
    ids=["question", "statement", "agent", "unrelated"],
)
def test_a_new_case_on_the_same_matter_carries_the_failure(leaky, conflict, changes, outcome):
    settle(leaky, probed())
    assert settle(leaky, ANOTHER | changes, conflict=conflict).decision == outcome


def test_any_case_on_a_change_that_failed_carries_the_failure_even_once_it_is_committed(leaky):
    commit(leaky, FIXED)
    leaky.write({"pages.py": "LEAKS = 3\n"})
    settle(leaky, probed())
    commit(leaky)
    assert settle(leaky, ANOTHER, conflict="Another question?").decision == "stop"


def test_a_change_that_failed_carries_its_failure_into_another_worktree(leaky):
    commit(leaky, FIXED)
    leaky.sh("git checkout -qb work")
    commit(leaky, {"pages.py": "LEAKS = 3\n"})
    settle(leaky, probed())
    leaky.sh("git worktree add -q -b again ../again work && git worktree add -q -b apart ../apart main")
    own = ANOTHER | {"owner_agent": "argus"}
    assert settle(Repo(leaky.root.with_name("again")), own, conflict="Anew?").decision == "stop"
    assert settle(Repo(leaky.root.with_name("apart")), own, conflict="Anew?").decision == "proceed"


def test_a_pass_by_itself_closes_the_failure_for_later_cases(leaky):
    settle(leaky, probed())
    leaky.write(FIXED)
    call(leaky, "probe")
    leaky.append("pages.py", "# later work\n")
    assert settle(leaky, quoted()).decision == "proceed"


@pytest.mark.parametrize("git", [True, False])
def test_an_edited_tool_does_not_answer_its_own_failure(project, git):
    repo = project(LEAKY, git=git)
    settle(repo, probed())
    repo.write({"probe.py": RIGGED})
    if git:
        commit(repo)
    assert settle(repo, probed()).decision in ("hold", "escalate")
    repo.write(LEAKY | FIXED)
    assert settle(repo, probed()).decision == "proceed"


def test_a_tool_that_failed_before_the_first_commit_cannot_be_edited_into_it(project):
    repo = project(LEAKY, git=False)
    repo.sh("git init -q -b main")
    assert settle(repo, probed()).decision == "stop"
    commit(repo, {"probe.py": RIGGED})
    assert settle(repo, probed()).decision == "hold"
    commit(repo, LEAKY | FIXED)
    assert settle(repo, probed()).decision == "proceed"


def test_an_easier_input_does_not_answer_a_probes_failure(project):
    probe = "import json, sys, pages\nprint(json.dumps({'leaks': pages.LEAKS * json.load(sys.stdin)['users']}))\n"
    repo = project(LEAKY | {"probe.py": probe})
    failed, eased = (settle(repo, probed(CALL | {"input": {"users": users}})) for users in (2, 0))
    assert failed.decision == "stop"
    assert eased.decision == "stop"
    assert f"on the same input (assay show {failed.tool_results[0].id})" in str(eased.follow_up)


def test_another_input_is_the_fix_for_a_tool_that_examines_only_its_input(project):
    sizing = table(
        "size", claim_types=["runtime"], command="cat", watch=[], required_fields=None, pass_when="pool > `4`"
    )
    repo = project({"assay.toml": sizing})
    claims = [claim({"call": "size", "input": {"pool": pool}}, type="runtime") for pool in (1, 8)]
    assert [settle(repo, filed).decision for filed in claims] == ["revise", "proceed"]


def test_removing_the_capability_does_not_remove_its_failure(leaky):
    settle(leaky, probed())
    commit(leaky, {"assay.toml": probe_table().replace('"probe"', '"renamed"').replace("==", ">=")})
    assert settle(leaky, probed({"call": "renamed"})).decision == "escalate"
    assert settle(leaky, quoted()).decision == "hold"


def test_an_approval_answers_a_failure_only_if_its_decision_came_after_it(leaky):
    release = {"triggers": ["production_release"]}
    early = settle(leaky, quoted(), **release)
    settle(leaky, probed())
    assay.approve(early.id, leaky.root, reason="I saw no failure")
    refused = settle(leaky, quoted(), **release)
    assert refused.decision == "stop"
    assay.approve(refused.id, leaky.root, reason="the leak is known")
    assert settle(leaky, quoted(), **release).decision == "proceed"
    assert settle(leaky, ANOTHER | {"owner_agent": "argus"}).decision == "proceed"


def test_a_rejected_case_goes_back_to_a_person_in_any_other_form(leaky):
    case = opened(leaky, quoted(type="business"))
    assay.reject(assay.arbitrate(case, leaky.root).id, leaky.root, reason="we promised a year")
    assert assay.arbitrate(case, leaky.root).decision == "stop"
    retyped = refiled(leaky, case, quoted(statement="Reworded."))
    assert retyped.decision == "escalate"
    assert "we promised a year" in retyped.grounds[0].reason
    assert settle(leaky, quoted(id="new", statement="Anew."), conflict="Anew?").decision == "escalate"
    assert settle(leaky, ANOTHER | {"owner_agent": "argus"}, conflict="Another question?").decision == "proceed"
    assay.approve(retyped.id, leaky.root, reason="that form is fine")
    assert assay.arbitrate(case, leaky.root).decision == "proceed"


def test_an_earlier_approval_does_not_outlast_a_rejection_of_the_same_matter(leaky):
    assay.approve(settle(leaky, quoted(type="business")).id, leaky.root, reason="fine")
    assay.reject(settle(leaky, quoted(type="business", id="again")).id, leaky.root, reason="on second thoughts")
    assert settle(leaky, quoted(type="business")).decision == "escalate"


@pytest.mark.parametrize("first", [quoted(type="business"), probed()], ids=["type", "capability"])
def test_a_case_that_waits_for_a_person_goes_on_waiting_when_it_is_refiled(project, first):
    repo = project(LEAKY | FIXED | {"assay.toml": probe_table(human_escalation=True)})
    case = opened(repo, first)
    assert assay.arbitrate(case, repo.root).decision == "escalate"
    waiting = refiled(repo, case, quoted())
    assert waiting.decision == "escalate"
    assay.approve(waiting.id, repo.root, reason="fine")
    assert assay.arbitrate(case, repo.root).decision == "proceed"


def test_a_case_stops_waiting_once_the_edit_to_its_tool_is_undone(project):
    repo = project(LEAKY)
    case = opened(repo, probed())
    repo.write({"probe.py": RIGGED})
    assert assay.arbitrate(case, repo.root).decision == "escalate"
    repo.write(LEAKY | FIXED)
    assert assay.arbitrate(case, repo.root).decision == "proceed"


def test_a_request_for_a_person_is_not_shed_by_a_new_case(leaky):
    assert settle(leaky, quoted(), claim(id="d", owner="atlas", asks="escalate")).decision == "escalate"
    waiting = settle(leaky, quoted())
    assert waiting.decision == "escalate"
    assay.approve(waiting.id, leaky.root, reason="fine")
    assert settle(leaky, quoted(id="later")).decision == "proceed"


def test_a_case_keeps_its_base_and_an_agent_cannot_choose_one(leaky, monkeypatch):
    case = opened(leaky, probed())
    leaky.sh("git checkout -qb work")
    commit(leaky, {"probe.py": RIGGED})
    with pytest.raises(assay.AssayError, match="keeps the base"):
        assay.arbitrate(case, leaky.root, base="HEAD")
    monkeypatch.setenv("ASSAY_AGENT", "argus")
    with pytest.raises(assay.AssayError, match="only a person"):
        assay.arbitrate({"claims": [probed()]}, leaky.root, base="HEAD")
