"""Runs a plain command, whose result is its exit code, or a JUnit or SARIF report."""

import io
from pathlib import Path

from assay.claim_gate.capabilities.adapters import AdapterRequest, AdapterResult, command
from assay.claim_gate.capabilities.sarif import read_sarif
from assay.core.errors import NoResultError
from assay.core.evidence import Finding
from assay.core.wording import counted
from assay.project import platforms
from assay.project.junit import UNREADABLE, cases_in
from assay.project.process import MAX_ANSWER, Finished

_STDOUT = "-"
_FAILED = 1  # any other exit code is an error of the tool itself


def call(request: AdapterRequest) -> AdapterResult:
    capability = request.capability
    report = capability.junit or capability.sarif
    arguments = capability.run or ()
    files = (f"./{path}" for path in request.files)
    before = _version_of(request.root / report) if report else None
    finished = command.run_process(request, (*arguments, *files) if capability.with_files else arguments)
    printed = finished.stdout.decode(errors="replace") if report != _STDOUT else ""
    if report is None:
        if finished.exit_code not in (0, _FAILED):
            raise command.crash_error(finished)
        output = {"exit_code": finished.exit_code, "text": printed}
        return AdapterResult(
            output, not finished.exit_code, f"it exited with {finished.exit_code}", (), finished.output
        )
    contents = finished.stdout if report == _STDOUT else _read_new_report(request.root / report, before, finished)
    try:
        counts, findings = _read_junit(contents) if capability.junit else read_sarif(contents, request.root)
    except (*UNREADABLE, RecursionError) as error:
        raise command.crash_error(finished, f", and its report is unusable ({str(error)[:100]})") from None
    # Many scanners exit with 1 for a mere note.
    if finished.exit_code and not findings and not (finished.exit_code == _FAILED and counts.get("notes")):
        raise command.crash_error(finished, " beside a clean report")
    summary = (
        f"{counts['passed']:,} passed, {len(findings):,} failed"
        if capability.junit
        else counted(len(findings), "finding")
    )
    output = {"exit_code": finished.exit_code, **counts}
    return AdapterResult(output, not findings, summary, tuple(findings), printed + finished.output)


def _version_of(file: Path) -> tuple[int, int] | None:
    return (platforms.stat(file).st_ctime_ns, file.stat().st_ino) if file.is_file() else None


def _read_new_report(file: Path, before: tuple[int, int] | None, finished: Finished) -> bytes:
    if _version_of(file) in (None, before):
        raise command.crash_error(finished, f", and did not write {file.name}")
    if file.stat().st_size > MAX_ANSWER:
        raise NoResultError(f"{file.name} is larger than {MAX_ANSWER >> 20} MiB", "narrow what the tool looks at")
    return file.read_bytes()


def _read_junit(contents: bytes) -> tuple[dict[str, int], list[Finding]]:
    counts = dict.fromkeys(("passed", "failed", "skipped"), 0)
    findings = []
    for case in cases_in(io.BytesIO(contents)):
        counts[case.outcome] += 1
        if case.outcome == "failed":
            findings.append(Finding(code="failed", message=f"{case.name} fails", test=case.name, detail=case.detail))
    if not counts["passed"] + counts["failed"]:
        raise ValueError("no test ran")
    return counts, findings
