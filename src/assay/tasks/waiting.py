"""The rules that say whether one decision waits for a person, and how urgently."""

from collections.abc import Sequence

from msgspec import Struct

from assay.core.claims import BASE, HANDOVER, PARTIAL, SHEET_IS_READ, TESTS_PASS, Severity
from assay.core.decision import is_a_dispute
from assay.core.evidence import EvidenceKind, Receipt
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, listed_signer
from assay.judge.decide import StoredDecision
from assay.judge.receipts import MAX_FINDINGS
from assay.ledger.entry import ERASED, Entry, EntryKind
from assay.ledger.transaction import Transaction

CRITICAL = "CRITICAL"
SEVERITIES = (CRITICAL, *Severity)  # the most severe first


class Wait(Struct, frozen=True):
    """The body of an entry that begins or ends a decision's wait, where no decision or answer does."""

    decision: str
    waits: bool
    reason: str


def record_wait(transaction: Transaction, wait: Wait, key: str) -> None:
    summary = f"{wait.decision} {'waits for a person' if wait.waits else 'no longer waits'}: {wait.reason}"
    transaction.append(EntryKind.WAIT, summary, wait, key=key)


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


def is_a_change(stored: StoredDecision) -> bool:
    """Says whether it is a verdict of `check` or of check mode, and so none under a freeze."""
    is_marked = stored.is_a_turn or BASE in stored.case.context
    return topic_of(stored) == TESTS_PASS and (is_marked or stored.policy.signed_only)  # the sign in older ledgers


def asks_only_about_findings(stored: StoredDecision, failed: Sequence[Receipt]) -> bool:
    """Says whether the case proceeds once the findings of its failed receipts are accepted, each by its key."""
    ids = {receipt.id for receipt in failed}
    against = [ground for ground in stored.decision.grounds if ground.outcome is not Outcome.PROCEED]
    return (
        all(
            ground.outcome is Outcome.ESCALATE and ground.evidence and ids.issuperset(ground.evidence)
            for ground in against
        )
        and all(0 < len(receipt.findings) < MAX_FINDINGS for receipt in failed)
        and all(finding.key for receipt in failed for finding in receipt.findings)
    )


def needs_a_person(stored: StoredDecision) -> bool:
    """An escalation needs one, and so does an agent's question. A run of part of the suite takes no answer."""
    outcome = stored.decision.decision
    is_a_question = outcome is Outcome.HOLD and topic_of(stored) == HANDOVER
    is_an_erased_sheet = topic_of(stored) == SHEET_IS_READ and stored.case.conflict == ERASED  # its questions are gone
    return (outcome is Outcome.ESCALATE or is_a_question) and not (PARTIAL in stored.case.context or is_an_erased_sheet)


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


def is_believed(pushed: Approval, entry: Entry, stored: StoredDecision) -> bool:
    """An agent may push, so only a signature shows that a person approved. A rejection lets nothing through."""
    is_a_harmless_no = pushed.answer == "reject" and severity_of(stored) != CRITICAL and not needs_a_signature(stored)
    return pushed.case_key == entry.key and (is_a_harmless_no or listed_signer(pushed, stored.policy) is not None)


def pushed_key(origin: str, case_key: str) -> str:
    """Returns the key under which a server files an answer to a case in the ledger pushed from `origin`."""
    return f"{origin}/{case_key}"
