"""The one place where an outcome is decided. Rules 1 to 4 are in `type_rules`; 5 to 7 are here."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter

from msgspec import structs

from assay.core.claims import STANDARDS, Case, Claim, ClaimType
from assay.core.decision import PERSON, Decision, FollowUp, Ground, Policy
from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind, ToolStatus, why_irrelevant, why_unsound
from assay.core.lifecycle import state_after
from assay.core.outcome import Outcome, most_cautious
from assay.core.type_rules import Cited, TypeResult, decide_type, failure_outcome

# Raise this whenever the same inputs could get another outcome: replay tells rules apart by it.
RULES_VERSION = 2

_FROM_PEOPLE = (EvidenceKind.ANSWER, EvidenceKind.CONSTRAINT)
_BY_ID = attrgetter("id")

LAST_WORD = 7  # the rule by which a person's answer decides
RULE_NAMES = {
    1: "tools first",
    2: "the best evidence decides",
    3: "proceed must be earned",
    4: "the type's outcome",
    5: "the case's outcome",
    6: "some things need a person",
    7: "a person has the last word",
}


def arbitrate(case: Case, evidence: Iterable[Evidence], policy: Policy, now: datetime) -> Decision:
    case = _normalize(case)
    cited = _index(
        case, [check_validity(item, case, policy, now) if item.kind in _FROM_PEOPLE else item for item in evidence]
    )
    by_type: dict[ClaimType, list[Claim]] = {}
    for claim in case.claims:
        by_type.setdefault(claim.type, []).append(claim)
    results = [decide_type(type_, by_type[type_], cited) for type_ in STANDARDS if type_ in by_type]

    grounds = [ground for result in _results_that_count(results) for ground in result.grounds]
    from_people = [item for item in cited.values() if item.kind in _FROM_PEOPLE and not item.need_verify]
    grounds += _constraints(from_people)
    grounds += [_carried(case, item) for item in cited.values() if item.carried]
    grounds += [ground for item in cited.values() if item.required for ground in _required(case, item)]
    if not most_cautious([ground.outcome for ground in grounds]).refuses:
        grounds += _triggers(case, cited)
    grounds.sort(key=lambda ground: (-ground.outcome.caution, ground.rule, ground.reason, ground.claims))
    grounds = [*_last_word(from_people), *grounds]

    outcome = grounds[0].outcome
    claims = sorted([claim for result in results for claim in result.claims], key=_BY_ID)
    decision_id = short_id((case, cited, policy, now))
    follow_up = list(_remedies(grounds, claims, cited))
    rejected = []
    for result in results:
        follow_up += result.follow_up
        rejected += result.rejected
    if outcome is Outcome.ESCALATE:
        follow_up.append(FollowUp(PERSON, _how_to_answer(decision_id, case, policy)))
    if outcome is Outcome.HOLD and all(claim.id in result.set_aside for result in results for claim in result.claims):
        follow_up.append(FollowUp("agent", "no finding stands; to go on, file a claim to proceed, with its evidence"))
    follow_up += [FollowUp(PERSON, notice) for notice in case.notices]
    return Decision(
        id=decision_id,
        date=now,
        conflict=case.conflict,
        claims=tuple([_with_open_points(claim, cited) for claim in claims]),
        evidence=tuple(cited.values()),
        decision=outcome,
        state=state_after(outcome),
        grounds=tuple(grounds),
        rejected=tuple(sorted(rejected)),
        owner=_owner(grounds[0], claims, cited),
        follow_up=tuple(dict.fromkeys(follow_up)),
        case_key=case.key,
        rules=RULES_VERSION,
    )


def _results_that_count(results: Sequence[TypeResult]) -> list[TypeResult]:
    """Rule 5: a claim without evidence blocks nothing, and nor does a finding whose proof shows no fault."""

    def counts(claim: Claim) -> bool:
        return bool(claim.evidence) or claim.asks_to_proceed or (claim.blocking and claim.by_lead)

    counting = [
        result
        for result in results
        if any(counts(claim) and claim.id not in result.set_aside for claim in result.claims)
    ]
    # One type must remain. It is the mildest, so that citing a failed tool can never soften the outcome.
    return counting or [min(results, key=lambda result: result.outcome.caution)]


def _constraints(from_people: Sequence[Evidence]) -> Iterator[Ground]:
    """Rule 1: a standing constraint gives its outcome to the whole case."""
    for item in from_people:
        if item.kind is EvidenceKind.CONSTRAINT and item.outcome:
            yield Ground(rule=1, outcome=item.outcome, reason=item.summary, evidence=(item.id,))


def _carried(case: Case, tool: Evidence) -> Ground:
    """Rule 1: a failure stays until the same tool passes, whatever the claims have become."""
    type_ = tool.claim_types[0]
    if tool.status is ToolStatus.FAIL:
        outcome = failure_outcome(tool, type_)
        reason = f"{tool.source} still fails" if tool.proof else f"{tool.source} failed, and nothing has changed since"
    else:
        outcome = Outcome.HOLD
        reason = f"{tool.source} failed earlier, and has not passed since"
    asking = tuple([claim.id for claim in case.claims if claim.asks_to_proceed])
    outcome = most_cautious((outcome, Outcome.HOLD))
    return Ground(rule=1, outcome=outcome, reason=reason, type=type_, claims=asking, evidence=(tool.id,))


def _required(case: Case, tool: Evidence) -> Iterator[Ground]:
    """Rule 1: a tool that the project requires must pass. Its pass lifts that demand, and supports no claim."""
    type_ = tool.claim_types[0]
    if tool.need_verify or tool.status is ToolStatus.NO_RESULT:
        outcome = Outcome.HOLD
        what = "has no result"
    elif tool.status is ToolStatus.FAIL:
        outcome = failure_outcome(tool, type_)
        what = "failed"
    elif tool.unaccepted:
        outcome = Outcome.ESCALATE
        what = "the change edits it"
    else:
        return
    asking = tuple([claim.id for claim in case.claims if claim.asks_to_proceed])
    reason = f"{tool.source} is required, and {what}"
    yield Ground(rule=1, outcome=outcome, reason=reason, type=type_, claims=asking, evidence=(tool.id,))


def _triggers(case: Case, cited: Cited) -> Iterator[Ground]:
    """Rule 6. A request for a person is never outvoted."""
    triggers = {*case.triggers, *(trigger for item in cited.values() for trigger in item.triggers)}
    if triggers:
        yield Ground(rule=6, outcome=Outcome.ESCALATE, reason=f"{', '.join(sorted(triggers))} needs a person")
    for claim in case.claims:
        if claim.requested_action is Outcome.ESCALATE:
            reason = f"a request by {claim.owner_agent} needs a person"
            yield Ground(rule=6, outcome=Outcome.ESCALATE, reason=reason, type=claim.type, claims=(claim.id,))


def _last_word(from_people: Sequence[Evidence]) -> Iterator[Ground]:
    """Rule 7. The newest answer counts; of two at the same moment, the rejection."""
    if answers := [item for item in from_people if item.kind is EvidenceKind.ANSWER]:
        last = max(answers, key=lambda item: (item.given, item.outcome is not Outcome.PROCEED))
        outcome = Outcome.PROCEED if last.outcome is Outcome.PROCEED else Outcome.STOP
        yield Ground(rule=7, outcome=outcome, reason=last.summary, evidence=(last.id,))


def check_validity(item: Evidence, case: Case, policy: Policy, now: datetime) -> Evidence:
    """Marks an answer or a constraint that does not count for this case at this time."""
    if item.need_verify:
        return item
    lifts = item.outcome is Outcome.PROCEED
    if item.kind is EvidenceKind.ANSWER and (not case.key or item.case_key != case.key or item.given is None):
        return structs.replace(item, need_verify="it answers another case")
    if item.expires is not None and item.expires <= now:
        return structs.replace(item, need_verify="it has expired")
    if item.signer is None and (policy.signers is not None or (policy.signed_only and lifts)):
        return structs.replace(item, need_verify="it is not signed by a listed key")
    return item


def _normalize(case: Case) -> Case:
    if not case.claims:
        raise AssayError("the case has no claims", "add at least one")
    if len({claim.id for claim in case.claims}) < len(case.claims):
        raise AssayError("two claims of the case have the same id", "give each claim its own")
    claims = [
        structs.replace(claim, evidence=tuple(sorted(set(claim.evidence)))) if len(claim.evidence) > 1 else claim
        for claim in sorted(case.claims, key=_BY_ID)
    ]
    return structs.replace(case, claims=tuple(claims), triggers=tuple(sorted(set(case.triggers))))


def _index(case: Case, evidence: Sequence[Evidence]) -> Cited:
    known = {item.id: item for item in evidence}
    if len(known) < len(evidence) and len(known) < len(set(evidence)):
        raise AssayError("two different pieces of evidence have the same id", "give each its own")
    for name in {name for claim in case.claims for name in claim.evidence} - known.keys():
        known[name] = Evidence(id=name, kind=EvidenceKind.TOOL, source=name, need_verify="it is not on record")
    return dict(sorted(known.items()))


def _with_open_points(claim: Claim, cited: Cited) -> Claim:
    items = map(cited.__getitem__, claim.evidence)
    open_points = [
        f"{item.source}: {why}" for item in items if (why := why_irrelevant(item, claim) or why_unsound(item, claim))
    ]
    return structs.replace(claim, need_verify=(*claim.need_verify, *sorted(open_points))) if open_points else claim


def _remedies(grounds: Sequence[Ground], claims: Sequence[Claim], cited: Cited) -> Iterator[FollowUp]:
    if grounds[0].rule == LAST_WORD:
        return
    for ground in grounds:
        if (
            ground.rule == 1
            and ground.outcome.refuses == grounds[0].outcome.refuses
            and (remedy := cited[ground.evidence[0]].remedy)
        ):
            yield FollowUp(_owner(ground, claims, cited), remedy)


def _owner(ground: Ground, claims: Sequence[Claim], cited: Cited) -> str:
    """Returns who acts next."""
    if ground.outcome is Outcome.ESCALATE or ground.type is None:
        return PERSON
    if ground.outcome.refuses and any(cited[name].proof for name in ground.evidence):  # the author, not the reviewer
        return next((claim.owner_agent for claim in claims if claim.asks_to_proceed), "agent")
    for claim in claims:
        if claim.id in ground.claims:
            return claim.owner_agent
    return STANDARDS[ground.type].lead


def _how_to_answer(decision_id: str, case: Case, policy: Policy) -> str:
    if policy.signed_only and policy.signers is None:
        return "review it yourself; an approval here needs [people] allowed_signers in the base's assay.toml"
    key = " --key KEY" if policy.signers is not None else ""
    if case.answers:
        return f'assay approve {decision_id} --answer {"|".join(case.answers)} --reason "…"{key}'
    return f'assay approve {decision_id} --reason "…"{key}   (or: assay reject)'
