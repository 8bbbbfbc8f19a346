"""A decision as an architecture decision record, to keep in the repository."""

from collections.abc import Iterator

from assay.core.arbiter import RULE_NAMES
from assay.core.outcome import Outcome
from assay.report import markdown, parts
from assay.report.load import Report
from assay.report.phrasing import MEANINGS
from assay.report.quoting import code, words

_ROOM = 10_000  # a file has no comment's limit


def render(report: Report) -> str:
    return "\n\n".join(filter(None, _sections(report)))


def _sections(report: Report) -> Iterator[str]:
    decision = report.decision
    outcome = report.decision.decision
    yield f"# {words(decision.conflict, None)}"
    yield f"Date: {parts.stamp(decision)}"
    yield "## Status"
    yield "Accepted" if outcome is Outcome.PROCEED else "Rejected" if outcome.refuses else "Proposed"
    yield from (f"Since then, on {one.date:%Y-%m-%d}: {words(one.summary, None)}" for one in report.later_answers)
    yield from ("## Context", "### Claims", markdown.claims(decision, _ROOM))
    yield "### Evidence"
    yield markdown.checks(decision, _ROOM) or "No tool was called."
    yield "\n".join(f"- {words(line, None)}" for line in parts.evidence(decision))
    if found := markdown.findings(decision, _ROOM):
        yield from ("### Findings", "\n\n".join(found))
    yield "## Decision"
    yield f"**{outcome.upper()}, {MEANINGS[outcome]}.** {words(parts.reason(decision), None)}"
    yield "\n".join(
        f"- Rule {one.rule}, {RULE_NAMES[one.rule]}: {parts.gave(decision, one)}, as {words(one.reason, None)}"
        for one in decision.grounds
    )
    yield "## Consequences"
    yield markdown.steps(decision, _ROOM) or "Nothing is left to do."
    yield "## Record"
    yield "\n".join(
        (
            f"- Decision {code(decision.id)}, by version {decision.rules} of Assay's rules",
            f"- State: {words(decision.state.replace('_', ' '))}",
            f"- Owner: {words(decision.owner)}",
            f"- Case key: {code(decision.case_key)}",
        )
    )
