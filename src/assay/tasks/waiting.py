"""The rules that say whether one decision waits for a person, and how urgently. They read only the entry."""

from assay.core.claims import HANDOVER, PARTIAL, SHEET_IS_READ, Severity
from assay.core.decision import is_a_dispute
from assay.core.evidence import EvidenceKind
from assay.core.outcome import Outcome
from assay.judge.decide import StoredDecision
from assay.ledger.entry import ERASED, Entry, EntryKind

CRITICAL = "CRITICAL"
SEVERITIES = (CRITICAL, *Severity)  # the most severe first


def escalation_in(entry: Entry) -> StoredDecision | None:
    """Returns the decision if it escalated. A summary starts with the outcome, so few bodies are decoded."""
    if entry.kind != EntryKind.DECISION or not entry.summary.startswith((Outcome.ESCALATE, ERASED)):
        return None
    stored = entry.read(StoredDecision)
    return stored if stored.decision.decision is Outcome.ESCALATE else None


def severity_of(stored: StoredDecision) -> str:
    claims = stored.decision.claims
    if any(claim.owner_agent == "assay" and claim.statement.startswith((CRITICAL, ERASED)) for claim in claims):
        return CRITICAL
    return min((claim.severity for claim in claims), default=Severity.P1)


def topic_of(stored: StoredDecision) -> str:
    """Returns the id of the claim that Assay itself made, or "" if agents made the claims."""
    first = stored.decision.claims[0]
    return first.id if first.owner_agent in ("agent", "assay") and not is_a_dispute(stored.decision) else ""


def needs_a_person(stored: StoredDecision) -> bool:
    """An escalation needs one, and so does an agent's question. A run of part of the suite takes no answer."""
    outcome = stored.decision.decision
    is_a_question = outcome is Outcome.HOLD and topic_of(stored) == HANDOVER
    return (outcome is Outcome.ESCALATE or is_a_question) and PARTIAL not in stored.case.context


def needs_only_review(stored: StoredDecision) -> bool:
    """Returns True if nothing but unread cells keeps it waiting, so that reviewing them answers it."""
    from assay.data_gate.verdict import REVIEW  # a stop need not load the data gate

    reviews = {item.id for item in stored.evidence if item.kind is EvidenceKind.TOOL and item.source == REVIEW}
    grounds = stored.decision.grounds
    escalating = [ground for ground in grounds if ground.outcome is Outcome.ESCALATE and ground.rule not in (4, 5)]
    all_cite_review = bool(escalating) and all(reviews.intersection(ground.evidence) for ground in escalating)
    return topic_of(stored) == SHEET_IS_READ and all_cite_review


def needs_a_signature(stored: StoredDecision) -> bool:
    return stored.policy.signers is not None


def pushed_key(origin: str, case_key: str) -> str:
    """Returns the key under which a server files an answer to a case in the ledger pushed from `origin`."""
    return f"{origin}/{case_key}"
