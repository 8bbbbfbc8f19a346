"""The seal check in `verify`: no frozen file may differ from the freeze."""

from collections.abc import Iterator, Sequence

from assay.code_gate.check_report import CheckReport
from assay.code_gate.examination import TaskFacts
from assay.code_gate.files.diffs import changed_lines, changed_settings, frozen_diff
from assay.code_gate.files.seal import Difference, Edit, PackedSeal, fingerprints
from assay.code_gate.trusted.watch import Sides
from assay.core.evidence import Finding
from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.guard.boundary import Role

DISTURBED = "keep the code from writing to frozen files"
_RESTORE = 'to undo it: assay restore    if the test is wrong: assay triage test-data --reason "…"'


def compare_with_freeze(
    sides: Sides,
    task: TaskFacts,
    changes: Sequence[Difference],
    disturbances: Sequence[Difference] = (),
    beyond: Sequence[Finding] = (),
) -> CheckReport:
    terms = sides.terms
    described = [
        *_described(changes, sides.agreed, sides.now, "after the freeze"),
        *_described(terms.amendments, PackedSeal(terms.first_seal, sides.sealed), sides.agreed, "while thawed"),
    ]
    findings = [*(finding for finding, _ in described), *during_the_run(disturbances)]
    summary = f"{counted(len(findings), 'change')} to frozen files"
    if not findings:
        summary = f"{counted(len(fingerprints(terms.seal)), 'frozen file')} unchanged"
    if beyond and not findings:
        summary = "the agreed tests changed outside the frozen files"
    findings += beyond
    if task.was_meddled_with:
        findings.append(Finding(code="meddled", message="Assay's own state was removed or changed meanwhile"))
    refuses = bool((changes and task.is_frozen) or disturbances)
    remedy = "assay freeze" if changes else ""
    if refuses:
        remedy = _RESTORE if changes else f"{DISTURBED}; assay restore puts them back"
    return CheckReport(
        summary=summary,
        findings=tuple(findings),
        remedy=remedy,
        on_fail=Outcome.ESCALATE if findings and not refuses else None,
        texts={"diff": "".join(diff for _, diff in described)},
    )


def _described(
    changes: Sequence[Difference], old: PackedSeal, new: PackedSeal, when: str
) -> Iterator[tuple[Finding, str]]:
    for change in changes:
        before = old.read(change.path)
        after = new.read(change.path)
        diff = frozen_diff(change, before, after)
        if change.role is Role.SHARED:
            what = "had its test settings changed"
            detail = changed_settings(change.path, before, after)
        else:
            what = f"was {change.edit}"
            detail = changed_lines(change.path, before, after) if change.edit is Edit.EDITED else ""
        yield Finding(code=change.edit.value, message=f"{what} {when}", path=change.path, detail=detail), diff


def during_the_run(disturbances: Sequence[Difference]) -> list[Finding]:
    return [
        Finding(code="disturbed", message=f"was {change.edit} while the tests ran", path=change.path)
        for change in disturbances
    ]
