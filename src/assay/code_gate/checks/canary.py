"""The canary check: tests that must fail are added to the run, and have to be reported as failing."""

from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.checks.probe import RIGGING_REMEDY, why_not_injected
from assay.code_gate.examination import Examination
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
    if not any(canary.of == "runner" for canary in canaries):
        return not_run(why_not_injected(examination.terms.suite) or "the run never reached it")
    if unseen := runs[0].without_canary:
        return not_run(f"in {listed(unseen)}; elsewhere, tests that must fail did fail")
    return CheckReport(summary="tests that must fail did fail")
