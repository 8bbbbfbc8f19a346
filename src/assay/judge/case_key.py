"""The case key stays the same when a case is run again, and changes when anything in it does."""

from collections.abc import Iterable, Mapping

from assay.core.claims import Case
from assay.core.decision import Policy
from assay.core.digest import digest_of
from assay.core.evidence import Receipt


def case_key(
    case: Case, receipts: Iterable[Receipt], policy: Policy, more: Iterable[str] = (), meanings: Mapping[str, str] = {}
) -> str:
    """Stored approvals name this digest, so its fields are spelt out: a new field must not change it."""
    results = {receipt.id: result_digest(receipt) for receipt in receipts} | dict(meanings)
    claims = [
        (
            (claim.id, claim.owner_agent, claim.type, claim.statement, claim.requested_action),
            (claim.blocking, claim.severity, claim.assumptions, claim.need_verify),
            sorted(results.get(name, name) for name in claim.evidence),
        )
        for claim in case.claims
    ]
    terms = (policy.signers, policy.signed_only, sorted(policy.required_checks))
    parts = (case.conflict, case.context, sorted(case.triggers), sorted(map(digest_of, claims)), terms)
    return digest_of((*parts, *sorted(more)))


def result_digest(receipt: Receipt) -> str:
    """Leaves out ids, times and quoted output, which differ from run to run."""
    findings = sorted((finding.code, finding.path, finding.line, finding.test) for finding in receipt.findings)
    given = receipt.given or receipt.input
    return digest_of((receipt.capability, receipt.version, given, receipt.examined, receipt.status, findings))
