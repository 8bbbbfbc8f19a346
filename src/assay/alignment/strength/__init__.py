"""The strength check requires that the tests notice small faults in the changed lines."""

from msgspec import structs

from assay.alignment.strength.mutation_run import try_mutants
from assay.alignment.strength.survivors import report_on
from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.examination import Examination
from assay.core.evidence import ToolStatus


def examine(examination: Examination) -> CheckReport:
    config = examination.terms.alignment
    request = examination.strength
    is_gate = config.min_strength is not None
    if not (is_gate or request.is_given):
        return not_run("it was not asked for", "add --strength")
    if examination.earlier_reports["inventory"].status is not ToolStatus.PASS:
        return not_run("the suite is not green")
    budget = max(request.budget or config.strength_budget, config.strength_budget if is_gate else 0)
    result = try_mutants(examination, budget)
    return structs.replace(report_on(result, examination.now.tree, config), cited=is_gate)
