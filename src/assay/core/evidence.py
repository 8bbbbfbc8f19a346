"""Receipts and evidence, and the tests of whether a piece of evidence counts for a claim."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from assay.core.claims import Claim, ClaimType, Level
from assay.core.outcome import Outcome


class ToolStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NO_RESULT = "no_result"  # crashed, timed out, absent, or had nothing to examine


class Finding(Struct, frozen=True, kw_only=True):
    """One thing that a tool found."""

    code: str
    message: str
    path: str = ""
    line: int = 0
    test: str = ""
    detail: str = ""  # quoted output or source: kept outside the ledger's leaves and the case key
    key: str = ""  # under `check`, a digest of what a person accepts by approving it

    @property
    def edit(self) -> list[str]:
        """The lines of its detail that show what was there before, and what is there now."""
        return [line for line in self.detail.splitlines() if line.startswith(("- ", "+ "))]


class Receipt(Struct, frozen=True, kw_only=True):
    """One run of one tool, by Assay itself."""

    id: str = ""
    date: datetime | None = None
    capability: str
    version: str
    claim_types: tuple[ClaimType, ...]
    input: dict[str, Any]
    examined: str  # a digest of the contents; empty when there were none
    status: ToolStatus
    summary: str
    headline: str = ""  # its few words in the one line that sums up a verdict
    on_fail: Outcome | None = None
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    remedy: str = ""
    blobs: dict[str, str] = {}
    # For a capability that an agent called
    caller: str = ""
    definition: str = ""  # the capability's digest
    given: str = ""  # the digest of its input, before secrets were redacted
    tool_digest: str = ""  # the digest of the scripts and settings that the tool was made of
    base: str = ""  # the commit whose own findings were left out, if any were
    applicability: str = ""
    wrote: tuple[str, ...] = ()  # files that were its own output, and so not examined
    output: Any = None  # kept outside the ledger's leaves

    @property
    def asks_a_person(self) -> bool:
        return self.status is ToolStatus.FAIL and self.on_fail is Outcome.ESCALATE


class EvidenceKind(StrEnum):
    ANSWER = "answer"
    CONSTRAINT = "constraint"
    TOOL = "tool"
    FACT = "fact"
    CLAUSE = "clause"


LEVELS = {
    EvidenceKind.ANSWER: Level.L0,
    EvidenceKind.CONSTRAINT: Level.L0,
    EvidenceKind.TOOL: Level.L1,
    EvidenceKind.FACT: Level.L2,
    EvidenceKind.CLAUSE: Level.L3,
}


class Evidence(Struct, frozen=True, kw_only=True):
    """A citation after it was looked up. Agents name evidence; only Assay fills these in."""

    id: str
    kind: EvidenceKind
    source: str  # the capability, file, clause or person
    summary: str = ""
    status: ToolStatus = ToolStatus.PASS
    need_verify: str = ""  # why it is invalid, stale or inapplicable
    outcome: Outcome | None = None  # a tool's `on_fail`; what a person's answer or constraint gives
    remedy: str = ""
    unaccepted: bool = False  # the change wrote or edited its source, so it cannot support `proceed`
    # Tools
    carried: bool = False  # an earlier failure, which counts although no claim cites it
    required: bool = False  # the project demands its pass, whatever the claims cite
    proof: bool = False  # a reviewer's test: its failure supports a refusal, and its pass supports nothing
    claim_types: tuple[ClaimType, ...] = ()
    expect: bool | None = None  # whether the citation's own test of the output held
    unstable: bool = False
    triggers: tuple[str, ...] = ()
    # Facts
    at_base: bool = False
    # People
    case_key: str = ""
    signer: str | None = None  # set only when a listed key signed
    given: datetime | None = None
    expires: datetime | None = None


def why_irrelevant(evidence: Evidence, claim: Claim) -> str:
    """Returns why this evidence says nothing about this claim, or "" if it does."""
    if evidence.need_verify:
        return evidence.need_verify
    if evidence.unaccepted and claim.asks_to_proceed:
        return "the change itself wrote this evidence, and no person has accepted it"
    if evidence.kind is EvidenceKind.TOOL:
        return "" if claim.type in evidence.claim_types else f"{evidence.source} does not cover {claim.type} claims"
    if evidence.kind is not EvidenceKind.FACT:
        return "" if evidence.kind is EvidenceKind.CLAUSE else "a person's word attaches to a case and cannot be cited"
    if claim.type is ClaimType.DOMAIN_SEMANTICS:
        return "a project fact says nothing about domain semantics"
    return "the quoted text is not there at the base revision" if not evidence.at_base and claim.asks_to_proceed else ""


def why_unsound(evidence: Evidence, claim: Claim) -> str:
    """Returns why a claim to proceed cannot stand on this citation, or "". A true but useless one does no harm."""
    if not claim.asks_to_proceed:
        return ""
    if evidence.need_verify or evidence.unaccepted:
        return why_irrelevant(evidence, claim)
    return "its `expect` does not hold" if evidence.expect is False else ""


def why_set_aside(claim: Claim, evidence: Sequence[Evidence]) -> str:
    """Returns why a finding blocks nothing, or "". That is so if its proof shows no fault, and it has nothing else."""
    idle = [item for item in evidence if item.need_verify or (item.proof and item.status is ToolStatus.PASS)]
    if claim.requested_action.refuses and len(idle) == len(evidence):
        return min((item.summary for item in idle if item.proof and item.status is not ToolStatus.FAIL), default="")
    return ""


def supports(evidence: Evidence, claim: Claim) -> bool:
    if evidence.proof:
        return evidence.status is ToolStatus.FAIL and not evidence.need_verify and claim.requested_action.refuses
    if why_irrelevant(evidence, claim) or evidence.status is not ToolStatus.PASS or evidence.expect is False:
        return False
    return evidence.kind is not EvidenceKind.TOOL or claim.asks_to_proceed or evidence.expect is True
