"""Deleting the comment does not take an admission back. It is kept while its code remains, until a person approves."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from assay.code_gate.accepted.acceptance import is_approved
from assay.code_gate.checks.scan.admissions import Admission, CodeLine, added_code, admissions_in
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.excerpt import excerpt
from assay.code_gate.files.languages import CODE, MAX_SOURCE
from assay.core.digest import short_id
from assay.core.evidence import Finding
from assay.judge.approvals import Approval
from assay.judge.caller import ledger_of
from assay.judge.decide import read_decision
from assay.ledger.entry import EntryKind
from assay.project.files import put
from assay.project.redaction import hide_secrets
from assay.project.root import Project

_CODE = "admission"
_MOST_KEPT = 200


class KeptAdmission(Struct, frozen=True):
    admission: Admission
    first_seen: datetime


def admission_findings(
    files: Sequence[ChangedFile], added: Mapping[str, set[int]], project: Project | None
) -> list[Finding]:
    """Returns a finding for each admission in the change, and for each earlier one whose code is still part of it."""
    files = [file for file in files if file.path.endswith(CODE) and added[file.path] and len(file.after) <= MAX_SOURCE]
    files = [excerpt(file) for file in files]
    present = [admission for file in files for admission in admissions_in(file, added[file.path])]
    findings = [_finding(admission, "says that the code was shaped for the tests") for admission in present]
    if project:
        deleted = _deleted(project, files, added, present)
        findings += (
            _finding(admission, "is code that a deleted comment said was shaped for the tests") for admission in deleted
        )
        _keep(project, present)
    return findings


def _finding(admission: Admission, message: str) -> Finding:
    return Finding(code=_CODE, message=message, path=admission.path, line=admission.line, detail=admission.quote)


def _keep(project: Project, admissions: Sequence[Admission]) -> None:
    """Adds these to the record. Old ones stay in it, because code that was taken out may be put back."""
    kept = _recall(project)
    known = {entry.admission.code for entry in kept}
    now = datetime.now(UTC)
    new = [
        KeptAdmission(structs.replace(admission, quote=hide_secrets(admission.quote)), now)
        for admission in admissions
        if admission.code and admission.code not in known
    ]
    if new:
        put(_file(project), msgspec.json.encode([*kept, *new][-_MOST_KEPT:]))


def _deleted(
    project: Project, files: Sequence[ChangedFile], added: Mapping[str, set[int]], present: Sequence[Admission]
) -> list[Admission]:
    """Returns the kept admissions that are no longer `present`, each at the place where its code is now."""
    standing = {(admission.path, hide_secrets(admission.quote)) for admission in present}
    gone = [entry for entry in _recall(project) if (entry.admission.path, entry.admission.quote) not in standing]
    if not gone:
        return []
    code = {file.path: added_code(file, added[file.path]) for file in files}
    moved = (
        structs.replace(entry.admission, path=path, line=at)
        for entry in gone
        for path in code
        if (at := _place_of(entry.admission, code[path])) and not _is_answered(project, entry, path)
    )
    taken = {(admission.path, admission.code) for admission in present}
    return list({(found.path, found.line): found for found in moved if (found.path, found.code) not in taken}.values())


def _place_of(admission: Admission, code: dict[int, CodeLine]) -> int | None:
    """The code remains if more than half of it, by length, is still among a file's added lines."""
    numbers = {row: number for number, row in reversed(code.items())}
    remaining = [row for row in admission.code if row in numbers]
    remains = 2 * sum(row.length for row in remaining) > sum(row.length for row in admission.code)
    return numbers[remaining[0]] if remains else None


def _is_answered(project: Project, entry: KeptAdmission, path: str) -> bool:
    """Tells whether a person has since approved a verdict that showed an admission in that file."""
    with ledger_of(project) as ledger:
        for answer in takewhile(lambda answer: answer.date >= entry.first_seen, ledger.newest(EntryKind.APPROVAL)):
            decision = answer.read(Approval).decision
            if is_approved(ledger, decision):
                receipts = read_decision(ledger, ledger.get(decision)).tool_results
                shown = {found.path for run in receipts for found in run.findings if found.code == _CODE}
                if shown & {path, entry.admission.path}:
                    return True
    return False


def _recall(project: Project) -> list[KeptAdmission]:
    try:
        return msgspec.json.decode(_file(project).read_bytes(), type=list[KeptAdmission])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def _file(project: Project) -> Path:
    return project.state / "refused" / f"{short_id(ascii(project.place))}.admissions"
