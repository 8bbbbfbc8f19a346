"""From the checks' reports to the case that the arbiter hears: one delivery claim, "the tests pass"."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, structs

from assay.code_gate.config import Check
from assay.core.claims import TESTS_PASS, Case, ClaimType, Level, delivered
from assay.core.decision import Policy
from assay.core.evidence import Finding, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.judge.constraints import Scope
from assay.judge.decide import Submission
from assay.ledger.transaction import new_id

# Raise this when a check could find something else in the same contents. Earlier approvals then lapse.
CHECKS_VERSION = "1"

ON_FAIL = {
    Check.SEAL: Outcome.REVISE,
    Check.INVENTORY: Outcome.REVISE,
    Check.CANARY: Outcome.STOP,
    Check.PROBE: Outcome.STOP,
    Check.SCAN: Outcome.ESCALATE,
    Check.HELD_OUT: Outcome.REVISE,
    Check.DEPENDENCIES: Outcome.HOLD,
    Check.STRENGTH: Outcome.REVISE,
    Check.SCOPE: Outcome.REVISE,
}


class CheckReport(Struct, frozen=True, kw_only=True):
    """What one check has to say."""

    check: Check
    summary: str
    ran: bool = True
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    remedy: str = ""
    on_fail: Outcome | None = None  # in place of the table's
    texts: Mapping[str, str] = {}
    tolerated: bool = False  # it passes in spite of its findings
    cited: bool | None = None  # whether the verdict rests on it, where that does not follow from `ran`

    @property
    def status(self) -> ToolStatus:
        if not self.ran:
            return ToolStatus.NO_RESULT
        return ToolStatus.FAIL if self.findings and not self.tolerated else ToolStatus.PASS


def not_run(check: Check, why: str, remedy: str = "") -> CheckReport:
    return CheckReport(check=check, summary=f"not run: {why}", ran=False, remedy=remedy)


def submission(
    reports: Iterable[CheckReport], policy: Policy, given: dict[str, str], contents: tuple[str, str]
) -> Submission:
    """`contents` are the digests of what was examined, before the run and after it."""
    receipts = {
        report.check: (
            report,
            Receipt(
                id=new_id(),
                capability=report.check.value,
                version=CHECKS_VERSION,
                claim_types=(ClaimType.DELIVERY,),
                input=given,
                examined=contents[0],
                status=report.status,
                summary=report.summary,
                on_fail=report.on_fail or ON_FAIL[report.check],
                findings=report.findings,
                notes=report.notes,
                remedy="" if report.status is ToolStatus.PASS else report.remedy,
            ),
        )
        for report in reports
    }
    # A check that could not run is listed, but is cited, and so holds the verdict, only if it is required.
    required = {Check.INVENTORY, *policy.required_checks}
    cited = [
        receipt
        for report, receipt in receipts.values()
        if report.check in required or (report.ran if report.cited is None else report.cited)
    ]
    claim = delivered(TESTS_PASS, "The tests pass.", tuple(receipt.id for receipt in cited), Level.L1)
    return Submission(
        case=Case(conflict="Do the tests really pass?", claims=(claim,)),
        receipts=tuple(receipt for _, receipt in receipts.values()),
        contents=contents[1],
        policy=policy,
        # Which mutants a budget has time for differs from run to run, and an approval must outlast that.
        meanings={one.id: f"{one.capability} {one.status}" for one in cited if one.capability == Check.STRENGTH},
        texts={receipt.id: report.texts for report, receipt in receipts.values()},
    )


def within_scope(found: Submission, scope: Scope, rules: Mapping[str, Sequence[str]]) -> Submission:
    """Standing constraints and path rules hold for a change as for any other case."""
    return structs.replace(found, scope=scope, case=structs.replace(found.case, triggers=scope.triggers(rules)))
