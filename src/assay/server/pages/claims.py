"""A decision's claims, each beside what was cited for it."""

from msgspec import Struct

from assay.core.claims import Claim
from assay.core.decision import Decision
from assay.core.evidence import LEVELS, Evidence, EvidenceKind, ToolStatus, why_irrelevant
from assay.report.page import STATUS_TONES
from assay.report.parts import STATUSES

_ORDER = ("bad", "wait", "none", "good")


class Exhibit(Struct, frozen=True):
    source: str
    level: str
    verdict: str
    tone: str
    summary: str
    flaw: str = ""


class Pleading(Struct, frozen=True):
    claim: Claim
    exhibits: list[Exhibit]  # what speaks against the claim first
    open_points: list[str]
    set_aside: list[str]


def pleadings(decision: Decision) -> list[Pleading]:
    return [_pleading(decision, claim) for claim in decision.claims]


def _pleading(decision: Decision, claim: Claim) -> Pleading:
    exhibits = [_exhibit(item, claim) for item in decision.evidence if item.id in claim.evidence]
    flaws = [one.flaw for one in exhibits if one.flaw]
    return Pleading(
        claim,
        sorted(exhibits, key=lambda one: _ORDER.index(one.tone)),
        [point for point in claim.need_verify if not any(said in point for said in flaws)],
        [one.reason for one in decision.rejected if one.claim == claim.id],
    )


def _exhibit(item: Evidence, claim: Claim) -> Exhibit:
    summary = item.summary + "; unstable: it failed before on the same contents" * item.unstable
    if why := why_irrelevant(item, claim):
        return Exhibit(item.source, "", "does not count", "wait", "" if summary == why else summary, why)
    if item.kind is not EvidenceKind.TOOL:
        return Exhibit(item.source, LEVELS[item.kind], "checked", "good", summary)
    if item.status is ToolStatus.PASS and item.expect is False:
        return Exhibit(item.source, LEVELS[item.kind], "not as expected", "bad", summary)
    return Exhibit(item.source, LEVELS[item.kind], STATUSES[item.status], STATUS_TONES[item.status], summary)
