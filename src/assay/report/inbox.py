"""What the inbox shows for a waiting decision."""

from datetime import datetime

from msgspec import Struct

from assay.core.claims import HANDOVER
from assay.core.evidence import ToolStatus
from assay.judge.decide import StoredDecision
from assay.ledger.entry import Entry
from assay.project.dates import in_utc
from assay.report.phrasing import reason
from assay.report.terminal import one_line
from assay.tasks.waiting import CRITICAL, needs_a_signature, severity_of, topic_of

_WIDTH = 300


class InboxText(Struct, frozen=True):
    conflict: str
    why: str
    actor: str
    place: str


class InboxItem(Struct, frozen=True, kw_only=True):
    origin: str
    id: str
    date: datetime
    severity: str
    text: InboxText
    needs_a_signature: bool


def inbox_item(origin: str, entry: Entry, stored: StoredDecision) -> InboxItem:
    return InboxItem(
        origin=origin,
        id=entry.id,
        date=in_utc(entry.date),
        severity=severity_of(stored),
        text=_describe(entry, stored),
        needs_a_signature=needs_a_signature(stored),
    )


def _describe(entry: Entry, stored: StoredDecision) -> InboxText:
    topic = topic_of(stored)
    agents = ", ".join(dict.fromkeys(claim.owner_agent for claim in stored.decision.claims))
    folder = entry.worktree.replace("\\", "/").rpartition("/")[2]
    if entry.project != ".":
        folder += f"/{entry.project}"
    return InboxText(
        conflict=one_line(stored.decision.conflict, _WIDTH),
        why=one_line(_why(stored, topic), _WIDTH),
        actor=one_line(entry.actor if topic else agents, _WIDTH),
        place=folder if topic else "",
    )


def _why(stored: StoredDecision, topic: str) -> str:
    """Uses the entry alone, which has no tool's result in full."""
    first = stored.decision.grounds[0]
    claims = stored.decision.claims
    if topic == HANDOVER or claims[0].owner_agent == "assay":  # the claim says more than the rule
        return claims[0].statement.removeprefix(f"{CRITICAL}: ")
    failed = [item for item in stored.evidence if item.id in first.evidence and item.status is ToolStatus.FAIL]
    if first.rule == 1 and failed:
        return f"The {failed[0].source} check failed: {failed[0].summary.removesuffix('.')}."
    return " ".join((reason(stored.decision), *(f"“{claim.statement}”" for claim in claims if not topic)))
