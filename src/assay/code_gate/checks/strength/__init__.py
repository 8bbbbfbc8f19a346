"""The strength check: whether the tests notice small faults in the changed lines."""

from msgspec import Struct, structs

from assay.code_gate.checks.watch import Snapshot
from assay.code_gate.config import Check
from assay.code_gate.examination import Examination
from assay.code_gate.terms import Terms
from assay.code_gate.verdict import CheckReport, not_run
from assay.core.evidence import ToolStatus
from assay.project.root import Project


class StrengthRequest(Struct, frozen=True):
    """What the caller wants, who is not the trusted side."""

    strength: bool = False
    budget: float | None = None


UNASKED = StrengthRequest()


def strength_reports(
    terms: Terms, project: Project, now: Snapshot, found: Examination, inventory: CheckReport, asked: StrengthRequest
) -> list[CheckReport]:
    config = terms.alignment
    is_gate = config.min_strength is not None
    if not (is_gate or asked.strength or asked.budget):
        is_required = Check.STRENGTH in terms.policy.required_checks
        return [not_run(Check.STRENGTH, "it was not asked for", "add --strength")] * is_required
    if inventory.status is not ToolStatus.PASS:
        return [not_run(Check.STRENGTH, "the suite is not green")]

    # Imported only now, so that an ordinary verdict never loads a parser for this.
    from assay.code_gate.checks.strength.campaign import try_mutants
    from assay.code_gate.checks.strength.survivors import report_on

    budget = max(asked.budget or config.strength_budget, config.strength_budget if is_gate else 0)
    report = report_on(try_mutants(terms.suite, project, found, budget), now.tree, config)
    return [structs.replace(report, cited=is_gate)]
