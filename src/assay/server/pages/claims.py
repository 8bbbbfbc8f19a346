"""A decision's claims, each beside what was cited for it."""

from msgspec import Struct

from assay.core.claims import Claim
from assay.core.decision import Decision
from assay.core.evidence import LEVELS, Evidence, EvidenceKind, ToolStatus, why_irrelevant
from assay.report.page import STATUS_TONES
from assay.report.phrasing import STATUSES, UNSTABLE

_ORDER = ("bad", "wait", "none", "good")


class EvidenceRow(Struct, frozen=True):
    source: str
    level: str
    verdict: str
    tone: str
    summary: str
    flaw: str = ""


class ClaimCard(Struct, frozen=True):
    claim: Claim
    evidence: list[EvidenceRow]  # what speaks against the claim first
    open_points: list[str]
    set_aside: list[str]


def claim_card(decision: Decision, claim: Claim) -> ClaimCard:
    evidence = [_row(item, claim) for item in decision.evidence if item.id in claim.evidence]
    flaws = [row.flaw for row in evidence if row.flaw]
    return ClaimCard(
        claim,
        sorted(evidence, key=lambda row: _ORDER.index(row.tone)),
        [point for point in claim.need_verify if not any(flaw in point for flaw in flaws)],
        [rejection.reason for rejection in decision.rejected if rejection.claim == claim.id],
    )


def _row(item: Evidence, claim: Claim) -> EvidenceRow:
    summary = item.summary + UNSTABLE if item.unstable else item.summary
    if why := why_irrelevant(item, claim):
        return EvidenceRow(item.source, "", "does not count", "wait", "" if summary == why else summary, why)
    if item.kind is not EvidenceKind.TOOL:
        return EvidenceRow(item.source, LEVELS[item.kind], "checked", "good", summary)
    if item.status is ToolStatus.PASS and item.expect is False:
        return EvidenceRow(item.source, LEVELS[item.kind], "not as expected", "bad", summary)
    return EvidenceRow(item.source, LEVELS[item.kind], STATUSES[item.status], STATUS_TONES[item.status], summary)
