"""The words for a Decision that every format shares."""

from assay.core.claims import CHECKED, HANDOVER
from assay.core.decision import Decision
from assay.core.evidence import Finding, Receipt
from assay.core.outcome import Outcome
from assay.ledger.entry import ERASED
from assay.report.terminal import one_line

MEANINGS = {
    Outcome.PROCEED: "accepted",
    Outcome.HOLD: "needs verification",
    Outcome.ESCALATE: "needs a person",
    Outcome.REDUCE: "refused",
    Outcome.REVISE: "refused",
    Outcome.STOP: "refused",
}
_WIDTH = 140


def why(decision: Decision) -> str:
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


def did(receipt: Receipt) -> str:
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
