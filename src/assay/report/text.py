"""A Decision for the terminal: Claim, Evidence, Tool Result, Decision."""

from collections.abc import Iterator

from click import style
from msgspec import structs

from assay.core.arbiter import RULE_NAMES
from assay.core.claims import STATEMENT_IDS
from assay.core.decision import MESSAGE, PERSON, Decision, is_a_dispute
from assay.core.evidence import EvidenceKind, Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.report import dispute
from assay.report.phrasing import MEANINGS, describe_runs, headline, place, short_reason, summary
from assay.report.terminal import one_line

_COLOURS = {Outcome.PROCEED: "green", Outcome.HOLD: "yellow", Outcome.ESCALATE: "yellow"}
_MARKS = {ToolStatus.PASS: ("✓", "green"), ToolStatus.FAIL: ("✗", "red"), ToolStatus.NO_RESULT: ("·", "bright_black")}
_SCREEN_FINDINGS = 4
_SCREEN_STATEMENTS = 6
_WIDTH = 140


def as_text(decision: Decision, *, whole: bool = False) -> str:
    """The text fits one screen, unless `whole` is set."""
    # A message's statements are quoted with their results.
    claims = (claim for claim in decision.claims if claim.id not in STATEMENT_IDS)
    sections = {
        "Summary": _summary(decision),
        "Claim": [one_line(f"{claim.statement} ({claim.owner_agent})") for claim in claims],
        "Evidence": list(_evidence(decision)),
        "Tool Result": list(_tool_results(decision, whole)),
        "Decision": list(_outcome(decision, whole)),
    }
    if is_a_dispute(decision):
        width = None if whole else _WIDTH
        sections |= {
            "Claim": list(dispute.claims(decision, width)),
            "Evidence": list(dispute.evidence(decision, width)),
        }
        sections["Tool Result"] = sections["Tool Result"] or ["no tool was called"]
    return lay_out(sections)


def _summary(decision: Decision) -> list[str]:
    """What failed comes first, so that the line of a refusal does not read as a pass."""
    if not (counts := headline(decision)):
        return []
    failed = (receipt for receipt in decision.tool_results if receipt.status is ToolStatus.FAIL)
    unsaid = [
        f"{receipt.capability}: {'a statement is refuted' if receipt.capability == MESSAGE else receipt.summary}"
        for receipt in failed
        if receipt.summary.replace("; ", " · ") not in counts.replace("; ", " · ")
    ]
    return [one_line(" · ".join((*dict.fromkeys(unsaid), counts)))]


def with_decision(sections: dict[str, list[str]], decision: Decision, **listed_above: tuple[()]) -> str:
    """Shows a command's own sections above its decision, whose receipts lose the fields that those sections list."""
    brief = tuple(structs.replace(receipt, **listed_above) for receipt in decision.tool_results)
    return "\n".join(filter(None, [lay_out(sections), as_text(structs.replace(decision, tool_results=brief))]))


def findings_as_text(decision: Decision) -> str:
    """Shows in full what a person's answer is about: each check that the decision rests on, and that did not pass."""
    cited = {item.id for item in decision.evidence}
    receipts = (
        receipt for receipt in decision.tool_results if receipt.id in cited and receipt.status is not ToolStatus.PASS
    )
    shown = structs.replace(decision, tool_results=tuple(structs.replace(receipt, blobs={}) for receipt in receipts))
    return "\n".join(_tool_results(shown, whole=True))


def lay_out(sections: dict[str, list[str]]) -> str:
    return "\n".join(
        style(("" if index else title).ljust(13), bold=True) + line
        for title, lines in sections.items()
        for index, line in enumerate(lines)
    )


def _evidence(decision: Decision) -> Iterator[str]:
    yield from dict.fromkeys(map(one_line, describe_runs(decision)))
    for item in decision.evidence:
        if item.kind is not EvidenceKind.TOOL and not item.need_verify:
            yield one_line(f"{item.summary} (L0)")
    doubts = [item for item in decision.evidence if item.need_verify]
    for doubt in dict.fromkeys(
        f"{'the run' if item.kind is EvidenceKind.TOOL else item.summary}: {item.need_verify}" for item in doubts
    ):
        yield f"{style('Need verify', fg='yellow')}: {one_line(doubt)}"


def _tool_results(decision: Decision, whole: bool) -> Iterator[str]:
    failing = sum(bool(receipt.findings) for receipt in decision.tool_results)
    room = max(1, _SCREEN_FINDINGS // max(1, failing))
    said = [receipt for receipt in decision.tool_results if receipt.capability == MESSAGE]
    said.sort(key=lambda receipt: receipt.status is not ToolStatus.FAIL)
    unlisted = set() if whole else {receipt.id for receipt in said[_SCREEN_STATEMENTS:]}
    for receipt in (receipt for receipt in decision.tool_results if receipt.id not in unlisted):
        mark, colour = _MARKS[receipt.status]
        yield style(f"{mark} {one_line(receipt.capability):<10} ", fg=colour) + one_line(summary(decision, receipt))
        yield from (f"    {line}" for line in _details(receipt, None if whole else room))
        if receipt.caller:
            is_alone = len(decision.claims) == len(decision.tool_results) == 1
            yield from (f"    {line}" for line in dispute.call_lines(receipt, None if whole else _WIDTH, is_alone))
    if unlisted:
        yield style(f"  and {counted(len(unlisted), 'more statement')}", dim=True)


def _details(receipt: Receipt, room: int | None) -> Iterator[str]:
    width = _WIDTH if room else None
    findings = [finding for finding in receipt.findings if finding.message != receipt.summary]
    for index, finding in enumerate(findings[:room]):
        hidden = len(findings) - index - 1 if index + 1 == room else 0
        yield _finding_line(finding, width) + (style(f"  (and {hidden} more)", dim=True) if hidden else "")
        brief = 2 if finding.detail.startswith(("- ", "+ ", "it expects: ")) else 1  # a change takes two lines to show
        lines = [line for line in finding.detail.splitlines() if line.strip()]
        if room and lines and lines[0].endswith(":"):  # it only announces the values
            lines = [" ".join(" ".join(lines).split())]
        for line in lines[: brief if room else None]:
            yield style(f"  {one_line(line.strip(), width)}", dim=True)
    for note in receipt.notes:
        yield style(one_line(note, width), dim=True)
    if room is None and receipt.blobs.keys() - {"details"}:
        yield style(f"{' and '.join(sorted(receipt.blobs.keys() - {'details'}))}: assay show {receipt.id}", dim=True)


def _finding_line(finding: Finding, width: int | None) -> str:
    message = one_line(finding.message, width)
    return f"{style(one_line(place(finding)), fg='cyan')} {message}" if place(finding) else message


def _outcome(decision: Decision, whole: bool) -> Iterator[str]:
    outcome = style(decision.decision.upper(), fg=_COLOURS.get(decision.decision, "red"), bold=True)
    yield f"{outcome}, {MEANINGS[decision.decision]}: {one_line(short_reason(decision))}"
    if whole:
        yield from (
            one_line(f"rule {ground.rule}, {RULE_NAMES[ground.rule]}: {ground.outcome}, as {ground.reason}")
            for ground in decision.grounds
        )
    for step, before in zip(decision.follow_up, (None, *decision.follow_up), strict=False):
        is_new = step.owner != "agent" and (before is None or before.owner != step.owner)
        who = f"{'a person' if step.owner == PERSON else one_line(step.owner)}: " if is_new else ""
        yield f"{style('→', bold=True)} {who}{one_line(step.action)}"
    stamp = f"{decision.id}, {decision.date.astimezone():%Y-%m-%d %H:%M}"
    yield style(stamp if whole else f"in full: assay show {decision.id}", dim=True)
