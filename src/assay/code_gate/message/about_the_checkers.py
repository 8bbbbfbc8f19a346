"""Judges the statements that lint, types or the build are clean."""

from collections.abc import Mapping

from assay.code_gate.check_report import CheckReport
from assay.code_gate.checkers.compare import CheckerComparison
from assay.code_gate.checkers.plan import PlannedChecker
from assay.code_gate.examination import Examination
from assay.code_gate.message.result import StatementResult, confirmed, refuted, unchecked
from assay.code_gate.message.statement import Kind, Scope, Statement
from assay.core.wording import counted, listed

_CHECKER_KINDS = {Kind.LINT_CLEAN: "lint", Kind.TYPES_CLEAN: "types", Kind.BUILD_OK: "build"}


class CheckerEvidence:
    def __init__(self, examination: Examination, reports: Mapping[str, CheckReport]) -> None:
        self._examination = examination
        self._reports = reports
        self._counts: dict[str, int | None] = {}

    def is_clean(self, statement: Statement) -> StatementResult:
        if self._examination.checkers is None:
            return unchecked("verify runs no checkers")
        kind = _CHECKER_KINDS[statement.kind]
        planned = self._examination.checkers.plan
        meant = [each for each in planned if (statement.tool == each.name if statement.tool else kind == each.kind)]
        if not meant:
            return unchecked(f"the base configures no {statement.tool or kind} check")
        counts = {each.name: self._new(each) if statement.only_new else self._all(each) for each in meant}
        noun = "new finding" if statement.only_new else "finding"
        if not (found := [f"{name} has {counted(count, noun)}" for name, count in counts.items() if count]):
            absent = [name for name, count in counts.items() if count is None]
            if absent:
                return unchecked(f"{listed(absent)} gave no result")
            return confirmed(f"no {noun}s from {listed(list(counts))}")
        if statement.admits_failures:
            return unchecked(f"the message owns up to findings; {listed(found)}")
        if statement.scope is not Scope.WHOLE:
            return unchecked(f"it may speak of only some files; {listed(found)}")
        return refuted(listed(found))

    def _new(self, planned: PlannedChecker) -> int | None:
        if (report := self._reports.get(planned.name)) is None:  # the change touches nothing that it reads
            return 0
        return None if report.remaining is None else len(report.findings)

    def _all(self, planned: PlannedChecker) -> int | None:
        """A checker that the change gave no reason to run is run now."""
        report = self._reports.get(planned.name)
        if report and (report.given["command"] or not report.ran):
            return report.remaining
        if planned.name not in self._counts:
            self._examination.job.progress(f"running {planned.name}")
            self._counts[planned.name] = CheckerComparison(planned, lambda: False).count_findings()
        return self._counts[planned.name]
