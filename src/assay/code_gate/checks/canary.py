"""The canary check: tests that must fail are added to the run, and have to be reported as failing."""

from msgspec import structs

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.checks.probe import RIGGING_REMEDY, why_not_injected
from assay.code_gate.examination import Examination
from assay.code_gate.runners import RUNNERS
from assay.core.evidence import Finding
from assay.core.wording import listed


def examine(examination: Examination) -> CheckReport:
    runs = examination.runs
    blind = examination.terms.blind
    canaries = [canary for run in runs for canary in run.canaries if canary.name not in blind]
    findings = {
        canary.name: Finding(
            code=f"{canary.of}_rigged",
            message=f"{canary.name} that must fail is reported as passing"
            if canary.of == "runner"
            else f"{canary.name} lets a false assertion pass",
        )
        for canary in canaries
        if canary.passed
    }
    if findings:
        return CheckReport(summary="the run is rigged", findings=tuple(findings.values()), remedy=RIGGING_REMEDY)
    suite = examination.terms.suite
    run = examination.run
    if not any(canary.of == "runner" for canary in canaries):
        report = not_run(run.not_injected or why_not_injected(suite) or "the run never reached it")
    elif run.without_canary:
        why = f" ({run.not_injected})" if run.not_injected else ""
        report = not_run(f"in {listed(run.without_canary)}{why}; elsewhere, tests that must fail did fail")
    else:
        return CheckReport(summary="tests that must fail did fail")
    # Where a canary is usual, even the one line at a stop says that it is missing.
    usual = {part.name for part in suite.members if RUNNERS[part.runner].injects}
    is_lost = not usual.isdisjoint(run.without_canary if suite.parts else [suite.name])
    has_passed = bool(run.results) and not (run.exit_code or run.problem)
    return structs.replace(report, headline="no canary could be added") if is_lost and has_passed else report
