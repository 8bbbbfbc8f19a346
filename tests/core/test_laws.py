from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec import structs

from arbitration import answer, claim, clause, constraint, decide, fact, tool
from assay.core.claims import STANDARDS, ClaimType, Trigger
from assay.core.outcome import Outcome

NAMES = ("e0", "e1", "e2", "e3")
types = st.sampled_from(list(ClaimType))
requests = st.sampled_from(["proceed", "proceed", "proceed", "revise", "reduce", "stop", "escalate"])
outcomes = st.sampled_from(list(Outcome))
triggers = st.lists(st.sampled_from(list(Trigger)), max_size=1)


def evidence(name):
    stale = st.sampled_from(["", "", "", "stale"])
    statuses = st.sampled_from(["pass", "pass", "pass", "fail", "no_result"])
    expects = st.sampled_from([None, None, True, False])
    return st.one_of(
        st.builds(tool, st.just(name), statuses, st.none() | outcomes, expect=expects, need_verify=stale),
        st.builds(fact, st.just(name), st.booleans(), need_verify=stale),
        st.builds(clause, st.just(name), need_verify=stale),
    )


# Each is built once: Hypothesis takes far longer to set a strategy up than to draw from it.
claim_types = st.lists(types, min_size=1, max_size=2)
citations = st.lists(st.sampled_from(NAMES), max_size=2)
doubts = st.sampled_from([(), (), (), ("a doubt",)])
constraints = st.lists(st.builds(constraint, st.just("k"), outcomes), max_size=1)
named_evidence = st.tuples(*map(evidence, NAMES))


@st.composite
def cases(draw):
    kinds = draw(claim_types)
    claims = []
    for index in range(draw(st.integers(1, 4))):
        type_ = kinds[draw(st.integers(0, len(kinds) - 1))]
        owner = STANDARDS[type_].lead if draw(st.booleans()) else "someone"
        more = {"type": type_, "owner": owner, "blocking": draw(st.booleans()), "need_verify": draw(doubts)}
        claims.append(claim(f"c{index}", draw(requests), *draw(citations), **more))
    return claims, [*draw(named_evidence), *draw(constraints)], draw(triggers)


def with_bad_tool(case, data):
    claims, found, _ = case
    bad = tool("bad", data.draw(st.sampled_from(["fail", "no_result"])), data.draw(st.none() | outcomes))
    at = data.draw(st.integers(0, len(claims) - 1))
    citing = structs.replace(claims[at], evidence=(*claims[at].evidence, "bad"))
    return *claims[:at], citing, *claims[at + 1 :], *found, bad


# @covers CLAIM-1.2
@given(cases(), st.randoms(use_true_random=False))
def test_order_is_irrelevant(case, random):
    claims, found, triggers = case
    mixed = [structs.replace(filed, evidence=filed.evidence[::-1]) for filed in claims] + found
    random.shuffle(mixed)
    assert decide(*mixed, triggers=triggers) == decide(*claims, *found, triggers=triggers)


@given(cases(), types, st.sampled_from(["revise", "reduce", "stop"]), st.booleans())
def test_an_uncited_refusal_by_anyone_but_the_lead_changes_nothing(case, type_, asks, blocking):
    claims, found, triggers = case
    assume(any(filed.evidence for filed in claims))
    heckler = claim("heckler", asks, type=type_, blocking=blocking)
    before, after = (decide(*claims, *found, *more, triggers=triggers) for more in ((), (heckler,)))
    assert after.decision == before.decision
    assert after.grounds == before.grounds


# @covers CLAIM-1.3
@given(cases(), st.data())
def test_a_failing_or_crashed_tool_never_makes_the_outcome_less_cautious(case, data):
    claims, found, triggers = case
    before = decide(*claims, *found, triggers=triggers).decision
    assert decide(*with_bad_tool(case, data), triggers=triggers).decision.caution >= before.caution


@given(cases(), st.data())
def test_only_an_approval_lets_a_failing_or_crashed_tool_stand_beside_proceed(case, data):
    parts = with_bad_tool(case, data)
    assert decide(*parts).decision is not Outcome.PROCEED
    assert decide(*parts, answer("yes", "proceed")).decision is Outcome.PROCEED


@given(cases(), st.data())
def test_a_request_for_a_person_or_a_carried_failure_never_stands_beside_proceed(case, data):
    claims, found, _ = case
    carried = st.builds(
        tool, st.just("old"), st.sampled_from(["fail", "no_result"]), st.none() | outcomes, carried=st.just(True)
    )
    request = st.builds(claim, st.just("request"), st.just("escalate"), type=types)
    assert decide(*claims, *found, data.draw(carried | request)).decision is not Outcome.PROCEED


@given(cases())
def test_the_same_inputs_give_the_same_decision(case):
    claims, found, triggers = case
    assert decide(*claims, *found, triggers=triggers) == decide(*claims, *found, triggers=triggers)


@given(cases())
def test_proceed_rests_on_evidence_and_never_passes_a_trigger(case):
    claims, found, triggers = case
    decision = decide(*claims, *found, triggers=triggers)
    if decision.decision is Outcome.PROCEED:
        assert not triggers
        assert any(filed.earned_level <= STANDARDS[filed.type].least_level for filed in decision.claims)
