"""Short ways to write a case for the arbiter."""

from datetime import UTC, datetime, timedelta

from assay.core.arbiter import arbitrate
from assay.core.claims import Case, Claim, ClaimType
from assay.core.decision import Policy
from assay.core.evidence import Evidence, EvidenceKind, ToolStatus
from assay.core.outcome import Outcome

NOW = datetime(2027, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)


def claim(id, asks, *cites, type="delivery", owner="someone", **more):
    return Claim(
        id=id,
        owner_agent=owner,
        type=ClaimType(type),
        statement=id,
        requested_action=Outcome(asks),
        evidence=cites,
        **more,
    )


def tool(id, status="pass", on_fail=None, **more):
    fields = {"claim_types": tuple(ClaimType), "outcome": on_fail and Outcome(on_fail)} | more
    return Evidence(id=id, kind=EvidenceKind.TOOL, source=id, status=ToolStatus(status), **fields)


def fact(id, at_base=True, **more):
    return Evidence(id=id, kind=EvidenceKind.FACT, source=id, at_base=at_base, **more)


def clause(id, **more):
    return Evidence(id=id, kind=EvidenceKind.CLAUSE, source=id, **more)


def answer(id, outcome, **more):
    fields = {"case_key": "key", "given": NOW - DAY, "expires": NOW + DAY} | more
    return Evidence(id=id, kind=EvidenceKind.ANSWER, source="a person", outcome=Outcome(outcome), **fields)


def constraint(id, outcome, **more):
    return Evidence(id=id, kind=EvidenceKind.CONSTRAINT, source="a person", outcome=Outcome(outcome), **more)


def decide(*parts, triggers=(), **policy):
    claims = tuple(part for part in parts if isinstance(part, Claim))
    case = Case(conflict="?", claims=claims, triggers=tuple(triggers), key="key")
    return arbitrate(case, [part for part in parts if isinstance(part, Evidence)], Policy(**policy), NOW)
