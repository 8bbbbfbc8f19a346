"""Which decisions wait for a person, and how urgently."""

from datetime import MAXYEAR, MINYEAR, UTC, datetime

from assay.core.claims import HANDOVER, PARTIAL, SHEET_IS_READ, Severity
from assay.core.evidence import EvidenceKind
from assay.core.outcome import Outcome
from assay.data_gate.verdict import REVIEW
from assay.judge.decide import StoredDecision
from assay.ledger.entry import ERASED, Entry, EntryKind
from assay.report.phrasing import is_a_dispute

CRITICAL = "CRITICAL"
SEVERITIES = (CRITICAL, *Severity)  # the gravest first


def escalation_in(entry: Entry) -> StoredDecision | None:
    """The summary starts with the outcome, which spares reading the bodies of all the others."""
    if entry.kind != EntryKind.DECISION or not entry.summary.startswith((Outcome.ESCALATE, ERASED)):
        return None
    ruling = entry.read(StoredDecision)
    return ruling if ruling.decision.decision is Outcome.ESCALATE else None


def severity_of(ruling: StoredDecision) -> str:
    claims = ruling.decision.claims
    if any(one.owner_agent == "assay" and one.statement.startswith((CRITICAL, ERASED)) for one in claims):
        return CRITICAL
    return min((one.severity for one in claims), default=Severity.P1)


def matter_of(ruling: StoredDecision) -> str:
    """The id of the claim that Assay itself made; empty where agents made the claims."""
    first = ruling.decision.claims[0]
    return first.id if first.owner_agent in ("agent", "assay") and not is_a_dispute(ruling.decision) else ""


def calls_for_a_person(ruling: StoredDecision) -> bool:
    """An agent's question only holds, but it waits for a person as much. A part of the suite takes no answer."""
    outcome = ruling.decision.decision
    is_a_question = outcome is Outcome.HOLD and matter_of(ruling) == HANDOVER
    return (outcome is Outcome.ESCALATE or is_a_question) and PARTIAL not in ruling.case.context


def is_for_review(ruling: StoredDecision) -> bool:
    """Nothing but unread cells keeps it waiting, so it is answered by reviewing them."""
    review = {one.id for one in ruling.evidence if one.kind is EvidenceKind.TOOL and one.source == REVIEW}
    asking = [one for one in ruling.decision.grounds if one.outcome is Outcome.ESCALATE and one.rule not in (4, 5)]
    by_review = bool(asking) and all(review.intersection(one.evidence) for one in asking)
    return matter_of(ruling) == SHEET_IS_READ and by_review


def needs_a_signature(ruling: StoredDecision) -> bool:
    return ruling.policy.signers is not None or ruling.policy.signed_only


def in_utc(date: datetime) -> datetime:
    """A pushed entry may leave out its time zone, or have one that takes it off the calendar."""
    return date.astimezone(UTC) if date.tzinfo and MINYEAR < date.year < MAXYEAR else date.replace(tzinfo=UTC)
