"""The wording of a decision that all the formats share."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from assay.core.claims import CHECKED, HANDOVER, Claim, Level
from assay.core.decision import MESSAGE, PERSON, Decision, Ground
from assay.core.evidence import LEVELS, EvidenceKind, Finding, Receipt, ToolStatus, why_irrelevant
from assay.core.outcome import Outcome
from assay.judge.answers import does_not_count
from assay.ledger.entry import ERASED
from assay.project.dates import in_utc
from assay.report.terminal import one_line

MEANINGS = {
    Outcome.PROCEED: "accepted",
    Outcome.HOLD: "needs verification",
    Outcome.ESCALATE: "needs a person",
    Outcome.REDUCE: "refused",
    Outcome.REVISE: "refused",
    Outcome.STOP: "refused",
}
STATUSES = {ToolStatus.PASS: "passed", ToolStatus.FAIL: "failed", ToolStatus.NO_RESULT: "no result"}
_ORDER = (ToolStatus.FAIL, ToolStatus.NO_RESULT, ToolStatus.PASS)
_SHORT = {ToolStatus.FAIL: "failed", ToolStatus.NO_RESULT: "gave no result"}
_NAMED = 3
LEVEL_NAMES = {
    Level.L0: "a person's word",
    Level.L1: "a tool's result",
    Level.L2: "a project fact",
    Level.L3: "a clause",
    Level.L4: "the lead's judgement",
    Level.L5: "a hypothesis",
}
OPINIONS = {Level.L4: "Judgement", Level.L5: "Hypothesis"}
UNSTABLE = "; unstable: it failed before on the same contents"
_WIDTH = 140


def short_reason(decision: Decision) -> str:
    first = decision.grounds[0]
    reasons = [
        ground.reason for ground in decision.grounds if (ground.rule, ground.outcome) == (first.rule, first.outcome)
    ]
    if first.rule == 2 and decision.decision is Outcome.PROCEED and decision.claims[0].id in CHECKED:
        reasons = ["every check that ran has passed"]
    if first.rule == 3 and decision.claims[0].id == HANDOVER:
        reasons = ["the agent waits for a person"]
    if first.rule == 6:
        reasons = [reason.removesuffix(" needs a person").replace("_", " ") for reason in reasons]
    return "; ".join(dict.fromkeys(reasons))


def headline(decision: Decision) -> str:
    """Sums up a verdict on code in one line, such as `277 passed · 2 changed lines never ran`."""
    return one_line(" · ".join(receipt.headline for receipt in decision.tool_results if receipt.headline))


def describe_runs(decision: Decision) -> list[str]:
    """Says what Assay itself ran. A checker that did not run has an empty command."""
    own = (receipt for receipt in decision.tool_results if not receipt.caller and receipt.capability != MESSAGE)
    return [f"Assay {_describe_run(receipt)} (L1)" for receipt in own if receipt.input.get("command") != ""]


def _describe_run(receipt: Receipt) -> str:
    given = receipt.input
    if ERASED in given:
        return "made checks whose text was erased"
    if "specification" in given:
        return f"read the tests beside {one_line(given['specification'], _WIDTH)}"
    if "sheets" in given:
        return f"parsed {one_line(given['sheets'], _WIDTH)}"
    return f"ran `{given.get('command', '')}`" + (f", against {given['against']}" if "against" in given else "")


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def reason(decision: Decision) -> str:
    """Returns the reason as a sentence. A first word that is the name of a check or a claim keeps its spelling."""
    first = decision.grounds[0]
    deciding = {
        name.partition(":")[0]
        for ground in decision.grounds
        if (ground.rule, ground.outcome) == (first.rule, first.outcome)
        for name in ground.evidence
    }
    short = [receipt for receipt in decision.tool_results if receipt.id in deciding and receipt.status in _SHORT]
    text = short_reason(decision)
    if first.rule == 1 and short:
        said = (
            f"The {receipt.capability} check {_SHORT[receipt.status]}: {receipt.summary}" for receipt in short[:_NAMED]
        )
        text = ". ".join(dict.fromkeys(said))
    elif first.rule == 6 or text.startswith(("the ", "every ", "a ", "no ", "approved ", "rejected ")):
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else f"{text}."


def ground_outcome(decision: Decision, ground: Ground) -> str:
    return ground.outcome if ground.outcome is decision.decision else f"{ground.outcome} (outweighed)"


def stamp(date: datetime) -> str:
    return f"{in_utc(date):%Y-%m-%d %H:%M} UTC"


def findings(decision: Decision) -> list[tuple[Receipt, Finding]]:
    """Returns each finding with its receipt, the most severe first."""
    receipts = sorted(
        decision.tool_results,
        key=lambda receipt: (_ORDER.index(receipt.status), -(receipt.on_fail or decision.decision).caution),
    )
    return [(receipt, finding) for receipt in receipts for finding in receipt.findings]


def is_a_change(detail: str) -> bool:
    return detail.startswith(("- ", "+ "))


def steps(decision: Decision) -> list[tuple[str, str]]:
    names = {PERSON: "A person", "agent": "The author"}
    return [(names.get(step.owner, step.owner), step.action) for step in decision.follow_up]


def summary(decision: Decision, receipt: Receipt) -> str:
    is_unstable = any(cited.unstable and cited.id.partition(":")[0] == receipt.id for cited in decision.evidence)
    return receipt.summary + UNSTABLE if is_unstable else receipt.summary


def evidence(decision: Decision) -> list[str]:
    """Returns what bears on the whole case: Assay's own runs, people's words, and evidence that does not count."""
    lines = describe_runs(decision)
    for item in decision.evidence:
        if item.need_verify and item.kind is EvidenceKind.ANSWER:
            lines.append(f"Need verify: {does_not_count(item.source, item.need_verify)}")
        elif item.need_verify:
            lines.append(
                f"Need verify: {item.source if item.kind is EvidenceKind.TOOL else item.summary}: {item.need_verify}"
            )
        elif LEVELS[item.kind] is Level.L0:
            lines.append(f"{item.summary} (L0)")
    return list(dict.fromkeys(lines))


def by_severity(decision: Decision) -> list[Claim]:
    """Returns the claims with the most severe first, so that a report which is cut short still has those."""
    return sorted(decision.claims, key=lambda claim: claim.severity)


def describe_request(claim: Claim) -> str:
    level = claim.earned_level or Level.L5
    claimed = f", not the {claim.evidence_level} that it claims" if (claim.evidence_level or level) < level else ""
    request = f"{claim.owner_agent} asks to {claim.requested_action}, on {LEVEL_NAMES[level]} ({level}{claimed})"
    return f"{claim.severity} · {request}"


def support(decision: Decision, claim: Claim) -> Iterator[tuple[str, str]]:
    """Yields a label and a text for each of the claim's facts, judgements, assumptions and open points."""
    for item in (
        cited for cited in decision.evidence if cited.id in claim.evidence and not why_irrelevant(cited, claim)
    ):
        what = STATUSES[item.status] if item.kind is EvidenceKind.TOOL else item.summary
        expected = "" if item.expect is None else f"; {item.summary.rpartition('; ')[2]}"
        yield "Fact", f"{item.source}: {what}{expected} ({LEVELS[item.kind]})"
    if claim.earned_level in OPINIONS and not claim.evidence:
        yield OPINIONS[claim.earned_level], "it cites nothing"
    yield from (("Assumption", assumption) for assumption in claim.assumptions)
    yield from (("Need verify", point) for point in claim.need_verify)
    yield from (("Set aside", rejection.reason) for rejection in decision.rejected if rejection.claim == claim.id)


def describe_call(receipt: Receipt) -> str:
    """Returns what a called capability was given, and what it answered."""
    values = {"input": receipt.input, "output": receipt.output} if receipt.caller else {}
    return "\n".join(
        f"{name}: {msgspec.json.encode(value).decode()}" for name, value in values.items() if value is not None
    )
