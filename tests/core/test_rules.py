import pytest

from arbitration import DAY, NOW, answer, claim, clause, constraint, decide, fact, tool
from assay.core.claims import ClaimType, Level, Trigger
from assay.core.errors import AssayError

RELEASE = [Trigger.PRODUCTION_RELEASE]
EARNED = (claim("a", "proceed", "t"), tool("t"))
FAILED = (claim("a", "proceed", "t"), tool("t", "fail"))


def ruling(*parts, **more):
    decision = decide(*parts, **more)
    return decision.decision, decision.grounds[0].rule


@pytest.mark.parametrize("asks", ["proceed", "reduce", "escalate"])
@pytest.mark.parametrize(
    ("type_", "outcome"),
    [("delivery", "revise"), ("structural", "revise"), ("security", "stop"), ("domain_semantics", "stop")],
)
def test_a_failure_gives_the_types_default_whatever_the_claim_asks(asks, type_, outcome):
    assert ruling(claim("a", asks, "t", type=type_), tool("t", "fail")) == (outcome, 1)


def test_a_failure_gives_its_capabilitys_own_outcome():
    assert ruling(claim("a", "proceed", "t"), tool("t", "fail", on_fail="escalate")) == ("escalate", 1)


def test_no_capability_can_make_its_failure_a_pass():
    assert ruling(claim("a", "proceed", "t", "u"), tool("t", "fail", on_fail="proceed"), tool("u")) == ("hold", 1)


def test_a_tool_with_no_result_holds_beside_one_that_passed():
    assert ruling(claim("a", "proceed", "t", "u"), tool("t", "no_result"), tool("u")) == ("hold", 1)


def test_a_claim_that_a_tool_refutes_is_rejected_with_the_reason():
    assert [(rejection.claim, rejection.reason) for rejection in decide(*FAILED).rejected] == [("a", "t failed")]


def test_a_standing_constraint_gives_its_outcome_until_it_expires():
    assert ruling(*EARNED, constraint("c", "stop", expires=NOW + DAY)) == ("stop", 1)
    assert ruling(*EARNED, constraint("c", "stop", expires=NOW)) == ("proceed", 2)


@pytest.mark.parametrize(
    ("evidence", "why"),
    [
        (tool("x", need_verify="it is stale"), "it is stale"),
        (tool("x", claim_types=(ClaimType.SECURITY,)), "does not cover architecture"),
        (tool("other"), "not on record"),
        (fact("x", at_base=False), "base revision"),
        (answer("x", "proceed", case_key="another"), "another case"),
        (constraint("x", "proceed"), "cannot be cited"),
    ],
)
def test_invalid_evidence_earns_nothing_and_says_why(evidence, why):
    decision = decide(claim("a", "proceed", "x", type="architecture", evidence_level=Level.L1), evidence)
    assert decision.decision == "hold"
    assert decision.claims[0].earned_level == "L5"
    assert why in decision.claims[0].need_verify[0]


@pytest.mark.parametrize(
    ("citation", "outcome"),
    [
        (tool("x", expect=False), "hold"),
        (tool("x", need_verify="it is stale"), "hold"),
        (tool("x", "fail", need_verify="it is stale"), "hold"),
        (tool("never cited"), "hold"),
        (fact("x", need_verify="the quoted text is not in that file"), "hold"),
        (clause("x", need_verify="it is superseded"), "hold"),
        (tool("x", unaccepted=True), "escalate"),
        (tool("x", "fail", claim_types=(ClaimType.SECURITY,)), "stop"),
        (tool("x", "no_result", claim_types=(ClaimType.SECURITY,)), "hold"),
        (tool("x", claim_types=(ClaimType.SECURITY,)), "proceed"),
        (fact("x", at_base=False), "proceed"),
    ],
)
def test_a_claim_to_proceed_stands_on_all_its_citations(citation, outcome):
    assert decide(claim("a", "proceed", "t", "x"), tool("t"), citation).decision == outcome


def test_a_claim_that_cannot_stand_leaves_the_decision_to_the_others():
    unsound = (claim("a", "proceed", "t", "x"), tool("t"), tool("x", expect=False))
    assert ruling(*unsound, claim("b", "revise", "f"), fact("f")) == ("revise", 2)
    assert ruling(*unsound, claim("b", "proceed", "t")) == ("proceed", 2)


@pytest.mark.parametrize(("asks", "outcome"), [("proceed", "hold"), ("stop", "proceed")])
def test_a_run_that_never_happened_holds_the_case_if_it_was_cited_for_proceed(asks, outcome):
    invented = tool("x", "no_result", need_verify="no such receipt is on record")
    assert decide(*EARNED, claim("b", asks, "x"), invented).decision == outcome


@pytest.mark.parametrize(("status", "outcome"), [("fail", "stop"), ("no_result", "hold")])
def test_a_carried_failure_counts_although_nothing_cites_it(status, outcome):
    assert ruling(*EARNED, tool("x", status, carried=True, claim_types=(ClaimType.SECURITY,))) == (outcome, 1)


@pytest.mark.parametrize("type_", ["delivery", "security"])
def test_a_request_for_a_person_is_never_outvoted(type_):
    request = claim("b", "escalate", type=type_)
    assert ruling(*EARNED, request) == ("escalate", 6)
    assert ruling(*FAILED, request) == ("revise", 1)


def test_a_level_cannot_be_declared():
    assert ruling(claim("a", "proceed", evidence_level=Level.L1, earned_level=Level.L1)) == ("hold", 3)


def test_a_fresh_quotation_can_still_support_a_refusal():
    assert ruling(claim("a", "revise", "f", type="architecture"), fact("f", at_base=False)) == ("revise", 2)


def test_a_project_fact_says_nothing_about_domain_semantics():
    assert ruling(claim("a", "stop", "f", type="domain_semantics"), fact("f")) == ("hold", 3)


def test_the_better_level_wins_and_the_lower_claim_is_rejected():
    decision = decide(*EARNED, claim("b", "stop", "f"), fact("f"))
    assert decision.decision == "proceed"
    assert [(rejection.claim, rejection.reason) for rejection in decision.rejected] == [
        ("b", "its L2 is outranked by L1")
    ]


@pytest.mark.parametrize(
    ("asks", "expect", "outcome"),
    [("revise", None, "hold"), ("revise", True, "revise"), ("revise", False, "hold"), ("proceed", False, "hold")],
)
def test_a_pass_supports_only_proceed_or_a_claim_whose_expectation_holds(asks, expect, outcome):
    assert decide(claim("a", asks, "t"), tool("t", expect=expect)).decision == outcome


def test_among_refusals_the_most_cautious_wins():
    assert ruling(claim("a", "reduce", "f"), claim("b", "revise", "f"), fact("f")) == ("revise", 2)


@pytest.mark.parametrize(
    ("type_", "lead", "least", "in_conflict"),
    [
        ("architecture", "atlas", "L2", "revise"),
        ("delivery", "mason", "L1", "reduce"),
        ("domain_semantics", "vitruvius", "L3", "stop"),
        ("structural", "euclid", "L1", "hold"),
        ("security", "argus", "L1", "stop"),
        ("runtime", "daedalus", "L2", "reduce"),
        ("business", "janus", "L0", "escalate"),
    ],
)
def test_the_table_of_types(type_, lead, least, in_conflict):
    sides = (claim("a", "proceed", "c", type=type_), claim("b", "stop", "c", type=type_))
    assert ruling(*sides, clause("c")) == (in_conflict, 2)
    assert decide(claim("a", "proceed", type=type_, owner=lead)).claims[0].earned_level == "L4"
    for level, evidence in (("L1", tool("e")), ("L2", fact("e")), ("L3", clause("e"))):
        earned = level <= least and (type_, level) != ("domain_semantics", "L2")
        short = "escalate" if type_ == "business" else "hold"
        assert decide(claim("a", "proceed", "e", type=type_), evidence).decision == ("proceed" if earned else short)


def test_a_leads_dissent_becomes_a_follow_up():
    decision = decide(*EARNED, claim("b", "stop", owner="mason", blocking=True))
    assert decision.decision == "proceed"
    assert [step.owner for step in decision.follow_up] == ["mason"]


def test_an_outranked_blocking_claim_with_evidence_escalates():
    assert ruling(*EARNED, claim("b", "stop", "f", blocking=True), fact("f")) == ("escalate", 2)


def test_an_open_point_holds_and_names_who_can_settle_it():
    decision = decide(claim("a", "proceed", "t", need_verify=("the load",)), tool("t"))
    assert decision.decision == "hold"
    assert [(step.owner, step.action) for step in decision.follow_up] == [("someone", "verify: the load")]


def test_passing_tests_say_nothing_about_a_beam():
    assert ruling(*EARNED, claim("b", "proceed", type="structural")) == ("hold", 3)


@pytest.mark.parametrize(
    ("owner", "blocking", "outcome"), [("x", True, "proceed"), ("euclid", False, "proceed"), ("euclid", True, "hold")]
)
def test_a_type_without_evidence_counts_only_for_its_leads_blocking_claim(owner, blocking, outcome):
    assert decide(*EARNED, claim("b", "stop", type="structural", owner=owner, blocking=blocking)).decision == outcome


def test_a_lone_uncited_refusal_holds():
    assert ruling(claim("a", "stop")) == ("hold", 3)


def test_a_trigger_escalates_whatever_is_not_refused():
    assert ruling(*EARNED, triggers=RELEASE) == ("escalate", 6)
    assert ruling(claim("a", "proceed"), triggers=RELEASE) == ("escalate", 6)
    assert ruling(*FAILED, triggers=RELEASE) == ("revise", 1)


def test_a_capability_brings_its_own_trigger():
    assert ruling(claim("a", "proceed", "t"), tool("t", triggers=tuple(RELEASE))) == ("escalate", 6)


def test_an_approval_changes_the_route_and_not_the_facts():
    decision = decide(*FAILED, answer("p", "proceed"))
    assert [(ground.rule, ground.outcome) for ground in decision.grounds][:2] == [(7, "proceed"), (1, "revise")]
    assert [item.status for item in decision.evidence if item.id == "t"] == ["fail"]


def test_the_newest_answer_counts_and_a_tie_stops():
    assert ruling(*FAILED, answer("p", "proceed", given=NOW), answer("q", "stop")) == ("proceed", 7)
    assert ruling(*EARNED, answer("p", "proceed"), answer("q", "stop")) == ("stop", 7)


@pytest.mark.parametrize(
    ("fields", "policy"),
    [({"expires": NOW}, {}), ({"case_key": "other"}, {}), ({}, {"signers": "list"}), ({}, {"signed_only": True})],
)
def test_an_approval_that_does_not_count(fields, policy):
    assert ruling(*FAILED, answer("p", "proceed", **fields), **policy) == ("revise", 1)


def test_a_decision_is_neither_true_nor_false():
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(decide(*EARNED))


@pytest.mark.parametrize("parts", [(), (claim("a", "stop"), claim("a", "proceed")), (*EARNED, tool("t", "fail"))])
def test_a_malformed_case_is_refused(parts):
    with pytest.raises(AssayError):
        decide(*parts)
