from datetime import timedelta

import pytest
from msgspec import structs

from arbitration import NOW, claim
from assay.core import arbiter
from assay.core.claims import Case, ClaimType
from assay.core.decision import Policy
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.judge.case_key import case_key
from assay.judge.decide import StoredDecision, Submission, decide, read_decision
from assay.judge.receipts import MAX_FINDINGS, same_runs, weigh
from assay.judge.replay import replay
from assay.ledger.entry import Author, EntryKind
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.transaction import new_id

AUTHOR = Author(".", "", "")
FOUND = Finding(code="failed", message="test_a fails", test="test_a", detail="at 0x7f00")


def receipt(status="pass", **more):
    fields = {"version": "1", "input": {}, "examined": "contents", "summary": "", "claim_types": (ClaimType.DELIVERY,)}
    return Receipt(id=new_id(), capability="tests", status=ToolStatus(status), **fields | more)


def case_of(recorded):
    return Case(conflict="?", claims=(claim("a", "proceed", recorded.id),))


def submit(ledger, recorded, contents="contents"):
    with ledger.transaction(AUTHOR) as transaction:
        submission = Submission(case=case_of(recorded), receipts=(recorded,), contents=contents, policy=Policy())
        return decide(ledger, transaction, submission, NOW)


@pytest.fixture
def ledger(tmp_path):
    with SqliteLedger(tmp_path) as ledger:
        yield ledger


# @covers CLAIM-1.4
def test_a_receipt_counts_only_for_the_contents_that_it_examined(ledger):
    assert submit(ledger, receipt()).decision == "proceed"
    stale = submit(ledger, receipt(), contents="changed")
    assert stale.decision == "hold"
    assert stale.evidence[0].need_verify == "it is stale: what it examined has changed"
    assert submit(ledger, receipt(examined=""), contents="").decision == "hold"


def test_an_invented_receipt_is_not_on_record(ledger):
    assert weigh(receipt(), same_runs(ledger, receipt()), "contents").need_verify == "it is not on record"


def test_the_newest_run_speaks_whichever_is_cited(ledger):
    old = receipt()
    submit(ledger, old)
    submit(ledger, receipt("fail", input={"other": "input"}))
    assert weigh(old, same_runs(ledger, old), "contents").status == "pass"
    submit(ledger, receipt("fail"))
    assert weigh(old, same_runs(ledger, old), "contents").status == "fail"


def test_a_pass_after_a_failure_is_marked_unstable(ledger):
    assert not submit(ledger, receipt()).evidence[0].unstable
    submit(ledger, receipt("fail"))
    assert submit(ledger, receipt()).evidence[0].unstable


def test_a_decision_reads_back_whole_with_its_quotations_outside_the_leaves(ledger):
    decision = submit(ledger, receipt("fail", findings=(FOUND,) * (MAX_FINDINGS + 5)))
    assert read_decision(ledger, ledger.get(decision.id)) == decision
    assert decision.tool_results[0].notes == ("5 more findings are not listed",)
    assert decision.tool_results[0].findings[0].detail == "at 0x7f00"
    assert not any(b"0x7f00" in row[0] for row in ledger.rows())


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"id": "other", "date": NOW + timedelta(1), "blobs": {"output": "x"}}, True),
        ({"findings": (structs.replace(FOUND, detail="at 0x7fff"),)}, True),
        ({"findings": (structs.replace(FOUND, test="test_b"),)}, False),
        ({"examined": "other"}, False),
        ({"version": "2"}, False),
        ({"status": ToolStatus.PASS}, False),
    ],
)
def test_the_case_key_follows_substance_alone(change, same):
    recorded = receipt("fail", findings=(FOUND,))
    other = structs.replace(recorded, **change)
    assert (case_key(case_of(recorded), [recorded], Policy()) == case_key(case_of(other), [other], Policy())) == same


def test_the_case_key_covers_the_policy():
    recorded = receipt()
    assert case_key(case_of(recorded), [recorded], Policy()) != case_key(
        case_of(recorded), [recorded], Policy(signers="x")
    )


def test_replay_tells_a_changed_rule_from_a_changed_record(ledger):
    honest = submit(ledger, receipt("fail"))
    assert replay(ledger.rows()).differences == ()
    ruling = ledger.get(honest.id).read(StoredDecision)
    with ledger.transaction(AUTHOR) as transaction:
        for name, rules in (("forged", arbiter.RULES_VERSION), ("older", arbiter.RULES_VERSION - 1)):
            decision = structs.replace(ruling.decision, decision=Outcome.PROCEED, rules=rules)
            transaction.append(EntryKind.DECISION, "", structs.replace(ruling, decision=decision), id=name)
    found = replay(ledger.rows())
    assert found.decisions == 3
    assert [(difference.id, difference.cause) for difference in found.differences] == [
        ("forged", "record"),
        ("older", "rule"),
    ]
