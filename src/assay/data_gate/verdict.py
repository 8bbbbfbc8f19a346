"""Turns a recovery into what the arbiter decides on: one delivery claim, and two checks.

No cell's text goes into a finding, since agents may read decisions. It is kept in the receipt's blobs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from assay.core.claims import SHEET_IS_READ, Case, ClaimType, delivery_claim
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.core.wording import counted, listed
from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.results.result import SheetResult
from assay.data_gate.sheet import PatchOutcome
from assay.data_gate.vocabulary import REASONS, VERSIONS, Reason, as_text
from assay.judge.constraints import Scope
from assay.judge.decide import Submission
from assay.judge.workspace import Workspace
from assay.ledger.transaction import new_id

ENVELOPE = "envelope"
REVIEW = "review"
_MAX_LINES = 5000  # more would not fit into a blob


def submission(
    workspace: Workspace,
    results: Sequence[SheetResult],
    flags: Sequence[ReviewFlag],
    outcomes: Sequence[PatchOutcome],
    *,
    names: Sequence[str],
    unparsed: str,
    policy: Policy,
) -> Submission:
    """`unparsed` says why there are no observations, if there are none."""
    contents = digest_of([names, *(result.digest for result in results)])
    refusals = [outcome.refusal for outcome in outcomes if outcome.refusal]
    given = {"sheets": listed(names, 20), "profiles": sorted({result.plan.name for result in results})}

    def receipt(name: str, status: ToolStatus, summary: str, **more: object) -> Receipt:
        return Receipt(
            id=new_id(),
            capability=name,
            version=VERSIONS["recovery"],
            claim_types=(ClaimType.DELIVERY,),
            input=given | ({"refused": refusals} if name == ENVELOPE and refusals else {}),
            examined=contents,
            status=status,
            summary=summary,
            **more,  # type: ignore[arg-type]
        )

    if refusals:
        remedy = "answer the request that --tasks-out writes now, and copy its five envelope keys unchanged"
        summary = f"a patch set was refused whole: {listed(refusals, 3)}"
        envelope = receipt(ENVELOPE, ToolStatus.FAIL, summary, on_fail=Outcome.REVISE, remedy=remedy)
    else:
        envelope = receipt(ENVELOPE, ToolStatus.PASS, _patch_summary(outcomes))
    if flags:
        summary = f"{counted(len(flags), 'thing')} left to review"
        findings = tuple(_findings(flags))
        review = receipt(
            REVIEW, ToolStatus.FAIL, summary, on_fail=Outcome.ESCALATE, findings=findings, remedy="assay review"
        )
    elif unparsed:
        review = receipt(REVIEW, ToolStatus.NO_RESULT, unparsed, remedy="give a sheet that has rows for the profile")
    else:
        review = receipt(REVIEW, ToolStatus.PASS, "nothing is left to review")
    claim = delivery_claim(SHEET_IS_READ, "Every value is read, or recovered and checked.", (envelope.id, review.id))
    open_lines = (f"{flag.sheet} {flag.cell or flag.row or ''} {flag.reason}: {flag.token}" for flag in flags)
    texts = {
        name: "\n".join(islice(lines, _MAX_LINES))
        for name, lines in (("solved", _solved(results)), ("open", open_lines))
    }
    return Submission(
        case=Case(conflict=f"Can {listed(names, 3)} be used as read?", claims=(claim,)),
        receipts=(envelope, review),
        contents=contents,
        policy=policy,
        scope=Scope(workspace.project.folder, lambda: names),
        texts={review.id: texts},
    )


def _patch_summary(outcomes: Sequence[PatchOutcome]) -> str:
    rounds = [outcome.round for outcome in outcomes if outcome.round]
    if not rounds:
        return "no patches were given"
    valid = sum(len(applied.values) for applied in rounds)
    rejected = sum(len(applied.rejected) for applied in rounds)
    return f"the patches answer their request: {counted(valid, 'value')} in the schema, {rejected:,} rejected"


def _findings(flags: Sequence[ReviewFlag]) -> Iterator[Finding]:
    alike: dict[tuple[str, str | None, Reason], list[int]] = defaultdict(list)
    for flag in flags:
        alike[flag.sheet, flag.field, flag.reason].append(flag.row or 0)
    for (sheet, field, reason), rows in alike.items():
        message = f"{field or 'rows'}, {counted(len(rows), 'time')}: {REASONS[reason]}" if rows[0] else REASONS[reason]
        yield Finding(code=reason.value, message=message, path=sheet, line=rows[0])


def _solved(results: Sequence[SheetResult]) -> Iterator[str]:
    for result in results:
        for field, reading, cells in result.solved:
            what = f"{reading.token} → {as_text(reading.value)} ({reading.origin})"
            yield f"{result.sheet} {listed(cells, 20)} {field} {reading.reason}: {what}"
