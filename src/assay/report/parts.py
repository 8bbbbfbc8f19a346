"""A decision with what belongs to it, and the parts that its reports are made of."""

from collections.abc import Iterator
from datetime import UTC

import msgspec

from assay.core.claims import Claim, Level
from assay.core.decision import PERSON, Decision, Ground
from assay.core.evidence import LEVELS, EvidenceKind, Finding, Receipt, ToolStatus, why_irrelevant
from assay.report.phrasing import did, why

STATUSES = {ToolStatus.PASS: "passed", ToolStatus.FAIL: "failed", ToolStatus.NO_RESULT: "no result"}
_ORDER = (ToolStatus.FAIL, ToolStatus.NO_RESULT, ToolStatus.PASS)
_SHORT = {ToolStatus.FAIL: "failed", ToolStatus.NO_RESULT: "gave no result"}
_NAMED = 3
WORTH = {
    Level.L0: "a person's word",
    Level.L1: "a tool's result",
    Level.L2: "a project fact",
    Level.L3: "a clause",
    Level.L4: "the lead's judgement",
    Level.L5: "a hypothesis",
}
_OPINIONS = {Level.L4: "Judgement", Level.L5: "Hypothesis"}


def reason(decision: Decision) -> str:
    """As a sentence. A first word that is the name of a check or a claim keeps its spelling."""
    first = decision.grounds[0]
    deciding = {
        name.partition(":")[0]
        for one in decision.grounds
        if (one.rule, one.outcome) == (first.rule, first.outcome)
        for name in one.evidence
    }
    short = [one for one in decision.tool_results if one.id in deciding and one.status in _SHORT]
    text = why(decision)
    if first.rule == 1 and short:
        said = (f"The {one.capability} check {_SHORT[one.status]}: {one.summary}" for one in short[:_NAMED])
        text = ". ".join(dict.fromkeys(said))
    elif first.rule == 6 or text.startswith(("the ", "every ", "a ", "no ", "approved ", "rejected ")):
        text = text[0].upper() + text[1:]
    return text + "." * (not text.endswith((".", "?", "!")))


def gave(decision: Decision, ground: Ground) -> str:
    return ground.outcome + " (outweighed)" * (ground.outcome is not decision.decision)


def stamp(decision: Decision) -> str:
    return f"{decision.date.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def findings(decision: Decision) -> list[tuple[Receipt, Finding]]:
    """The gravest first."""
    receipts = sorted(
        decision.tool_results, key=lambda one: (_ORDER.index(one.status), -(one.on_fail or decision.decision).caution)
    )
    return [(receipt, found) for receipt in receipts for found in receipt.findings]


def is_a_change(detail: str) -> bool:
    return detail.startswith(("- ", "+ "))


def steps(decision: Decision) -> list[tuple[str, str]]:
    names = {PERSON: "A person", "agent": "The author"}
    return [(names.get(step.owner, step.owner), step.action) for step in decision.follow_up]


def summary(decision: Decision, receipt: Receipt) -> str:
    is_unstable = any(one.unstable and one.id.partition(":")[0] == receipt.id for one in decision.evidence)
    return receipt.summary + "; unstable: it failed before on the same contents" * is_unstable


def evidence(decision: Decision) -> list[str]:
    """What bears on the whole case: Assay's own runs, people's words, and what does not count."""
    lines = [f"Assay {did(one)} (L1)" for one in decision.tool_results if not one.caller]
    for item in decision.evidence:
        if item.need_verify:
            lines.append(
                f"Need verify: {item.source if item.kind is EvidenceKind.TOOL else item.summary}: {item.need_verify}"
            )
        elif LEVELS[item.kind] is Level.L0:
            lines.append(f"{item.summary} (L0)")
    return list(dict.fromkeys(lines))


def asked(claim: Claim) -> str:
    level = claim.earned_level or Level.L5
    claimed = f", not the {claim.evidence_level} that it claims" if (claim.evidence_level or level) < level else ""
    return f"{claim.owner_agent} asks to {claim.requested_action}, on {WORTH[level]} ({level}{claimed})"


def support(decision: Decision, claim: Claim) -> Iterator[tuple[str, str]]:
    """Facts, judgements, assumptions and open points stay apart."""
    for item in (one for one in decision.evidence if one.id in claim.evidence and not why_irrelevant(one, claim)):
        what = STATUSES[item.status] if item.kind is EvidenceKind.TOOL else item.summary
        expected = "" if item.expect is None else f"; {item.summary.rpartition('; ')[2]}"
        yield "Fact", f"{item.source}: {what}{expected} ({LEVELS[item.kind]})"
    if claim.earned_level in _OPINIONS and not claim.evidence:
        yield _OPINIONS[claim.earned_level], "it cites nothing"
    yield from (("Assumption", one) for one in claim.assumptions)
    yield from (("Need verify", one) for one in claim.need_verify)
    yield from (("Set aside", one.reason) for one in decision.rejected if one.claim == claim.id)


def call(receipt: Receipt) -> str:
    """What a called capability was given, and what it answered."""
    values = {"input": receipt.input, "output": receipt.output} if receipt.caller else {}
    return "\n".join(f"{name}: {msgspec.json.encode(one).decode()}" for name, one in values.items() if one is not None)
