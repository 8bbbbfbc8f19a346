"""A decision as an architecture decision record, to keep in the repository."""

from collections.abc import Iterator

from assay.core.arbiter import RULE_NAMES
from assay.core.decision import Decision, Ground
from assay.core.outcome import Outcome
from assay.report import markdown, phrasing
from assay.report.load import Report
from assay.report.markdown_escape import code, inline
from assay.report.phrasing import MEANINGS

_STATUSES = {Outcome.PROCEED: "Accepted"}
_ROOM = 10_000  # a file has no comment's limit


def render(report: Report) -> str:
    return "\n\n".join(filter(None, _sections(report)))


def _sections(report: Report) -> Iterator[str]:
    decision = report.decision
    outcome = decision.decision
    yield f"# {inline(decision.conflict, None)}"
    yield f"Date: {phrasing.stamp(decision.date)}"
    yield "## Status"
    yield "Rejected" if outcome.refuses else _STATUSES.get(outcome, "Proposed")
    yield from (
        f"Since then, on {answer.approval.date:%Y-%m-%d}: {inline(answer.summary, None)}"
        for answer in report.later_answers
    )
    yield from ("## Context", "### Claims", markdown.claims(decision, _ROOM))
    yield "### Evidence"
    yield markdown.checks(decision, _ROOM) or "No tool was called."
    yield "\n".join(f"- {inline(line, None)}" for line in phrasing.evidence(decision))
    if findings := markdown.findings(decision, _ROOM):
        yield from ("### Findings", "\n\n".join(findings))
    yield "## Decision"
    yield f"**{outcome.upper()}, {MEANINGS[outcome]}.** {inline(phrasing.reason(decision), None)}"
    yield "\n".join(_ground(decision, ground) for ground in decision.grounds)
    yield "## Consequences"
    yield markdown.steps(decision, _ROOM) or "Nothing is left to do."
    yield "## Record"
    yield "\n".join(
        (
            f"- Decision {code(decision.id)}, by version {decision.rules} of Assay's rules",
            f"- State: {inline(decision.state.replace('_', ' '))}",
            f"- Owner: {inline(decision.owner)}",
            f"- Case key: {code(decision.case_key)}",
        )
    )


def _ground(decision: Decision, ground: Ground) -> str:
    outcome = phrasing.ground_outcome(decision, ground)
    return f"- Rule {ground.rule}, {RULE_NAMES[ground.rule]}: {outcome}, as {inline(ground.reason, None)}"
