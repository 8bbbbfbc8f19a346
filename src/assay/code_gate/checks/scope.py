"""The scope check: an agent under `assay run --agent` changed only the files that it may."""

from assay.code_gate.check_report import CheckReport
from assay.code_gate.examination import Examination
from assay.core.evidence import Finding
from assay.core.wording import counted


def examine(examination: Examination) -> CheckReport | None:
    if (scope := examination.scope) is None:
        return None
    if not scope.out_of_scope:
        return CheckReport(summary=f"{scope.agent} may change {scope.allowed}, and kept to that")
    message = f"is not for {scope.agent} to change"
    return CheckReport(
        summary=f"{counted(len(scope.out_of_scope), 'file')} changed out of bounds",
        findings=tuple(Finding(code="out_of_scope", message=message, path=path) for path in scope.out_of_scope),
        remedy=f"undo those changes: {scope.agent} may change {scope.allowed}",
    )
