"""What is shown of a decision on the list. All of it is read from the ledger."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from assay.core.claims import HANDOVER, TESTS_PASS
from assay.core.evidence import Receipt
from assay.core.outcome import Outcome
from assay.core.wording import listed
from assay.judge.answers import LaterAnswer
from assay.judge.decide import StoredDecision, failed_receipts
from assay.ledger.entry import Entry
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.tasks import waiting

_WIDTH = 300
_NAMED = 3
_SEAL = "seal"


class InboxItem(Struct, frozen=True, kw_only=True):
    """A decision that waits for a person, or that one has answered."""

    id: str
    date: datetime
    severity: str
    question: str  # what the person is asked
    subject: str  # the tests or the claims that it is about
    branch: str
    worktree: str
    folder: str  # the project's, within the worktree
    actor: str
    origin: str = ""  # of the ledger, if it was pushed
    is_a_change: bool = False  # it was judged by `check`, or in check mode
    is_from_ci: bool = False
    needs_a_signature: bool = False
    needs_only_review: bool = False  # of a sheet's unread cells
    answer: str | None = None  # who answered what, and why
    is_approved: bool = False  # by an answer that counts
    is_rejected: bool = False

    @property
    def worktree_name(self) -> str:
        return self.worktree.replace("\\", "/").rpartition("/")[2]


def inbox_item(
    ledger: Ledger, origin: str, entry: Entry, stored: StoredDecision, answer: LaterAnswer | None = None
) -> InboxItem:
    topic = waiting.topic_of(stored)
    agents = ", ".join(dict.fromkeys(claim.owner_agent for claim in stored.decision.claims))
    failed = failed_receipts(ledger, stored) if topic else []
    counted_answer = answer.approval.answer if answer and not answer.void else None
    return InboxItem(
        id=entry.id,
        date=in_utc(entry.date),
        severity=waiting.severity_of(stored),
        question=_question(stored, failed)[:_WIDTH],
        subject=_subject(stored, failed)[:_WIDTH],
        branch=stored.checkout.branch[:_WIDTH],
        worktree=entry.worktree,
        folder=entry.project,
        actor=(stored.checkout.ci_user or (entry.actor if topic else agents))[:_WIDTH],
        origin=origin,
        is_a_change=waiting.is_a_change(stored),
        is_from_ci=stored.checkout.ci_user is not None,
        needs_a_signature=waiting.needs_a_signature(stored),
        needs_only_review=waiting.needs_only_review(stored),
        answer=answer.summary if answer else None,
        is_approved=counted_answer == "approve",
        is_rejected=counted_answer == "reject",
    )


def _question(stored: StoredDecision, failed: Sequence[Receipt]) -> str:
    decision = stored.decision
    if waiting.topic_of(stored) != TESTS_PASS or decision.decision is Outcome.PROCEED:
        return decision.conflict
    if decision.decision is not Outcome.ESCALATE:
        return f"Accept this work, although it {'is refused' if decision.decision.refuses else 'is not verified'}?"
    if [receipt.capability for receipt in failed] == [_SEAL] and not stored.case.triggers:
        return "Accept a changed test?" if len(failed[0].findings) < 2 else "Accept these changed tests?"
    return "Accept this change?"


def _subject(stored: StoredDecision, failed: Sequence[Receipt]) -> str:
    decision = stored.decision
    claims = decision.claims
    topic = waiting.topic_of(stored)
    if topic == HANDOVER or claims[0].owner_agent == "assay":  # the claim says more than the rule
        return claims[0].statement.removeprefix(f"{waiting.CRITICAL}: ")
    triggers = [ground.reason.replace("_", " ") for ground in decision.grounds if ground.rule == 6]
    if not topic:
        quoted = listed([f"“{claim.statement}”" for claim in claims], _NAMED)
        return f"{quoted} ({(triggers or [decision.grounds[0].reason])[0]})"
    found = [part for receipt in failed for part in _findings_of(receipt, by_name=topic == TESTS_PASS)]
    return listed([*triggers, *found], _NAMED) or decision.grounds[0].reason


def _findings_of(receipt: Receipt, *, by_name: bool) -> list[str]:
    findings = receipt.findings if by_name else ()
    named = [
        f"{finding.path}: {finding.message}" if finding.path and not finding.test else finding.message
        for finding in findings
    ]
    return named or [receipt.summary]
