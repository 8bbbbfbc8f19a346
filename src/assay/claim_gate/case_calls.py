"""Makes the calls that a case's claims cite, and records their receipts."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec import structs

from assay.claim_gate.capabilities.capability import KNOWLEDGE_LOOKUP
from assay.claim_gate.capabilities.invoke import CapabilityCall, check_input, invoke_all
from assay.claim_gate.capabilities.registry import UnknownCapabilityError
from assay.claim_gate.carry_over import save_failure
from assay.claim_gate.case_file import Citation, FiledClaim
from assay.claim_gate.case_project import CaseProject
from assay.claim_gate.proof_calls import plan_proof, plan_reruns, reviewers_files
from assay.claim_gate.required import required_calls, required_for
from assay.claim_gate.stored_case import StoredCase
from assay.claim_gate.unresolved import Unresolved
from assay.core.errors import AssayError
from assay.core.evidence import Receipt
from assay.judge.receipts import record_receipt
from assay.judge.violations import BLOCKED, Violation
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.project.files import relative_name
from assay.project.process import Progress


def make_calls(project: CaseProject, stored: StoredCase, progress: Progress) -> tuple[StoredCase, list[Receipt]]:
    """Puts a receipt in place of each call that is allowed. No tool starts until every input is known to fit."""
    case = stored.case
    calls_by_claim = [plan_calls(project, claim, case.lowercase_context, stored.failures) for claim in case.claims]
    distinct = {call.key: call for calls in calls_by_claim for call in calls if call}
    for uncited in (*required_calls(project, required_for(project, case)), *plan_reruns(project, stored.failures)):
        distinct.setdefault(uncited.key, uncited)
    proofs = reviewers_files(project, case)
    distinct = {key: structs.replace(call, proofs=proofs) for key, call in distinct.items()}
    receipts = run_and_record(project, list(distinct.values()), progress, partial(_save_if_new, project, stored))
    receipt_ids = {key: receipt.id for key, receipt in zip(distinct, receipts, strict=True)}
    claims = []
    for claim, calls in zip(case.claims, calls_by_claim, strict=True):
        evidence = tuple(
            Citation(receipt=receipt_ids[call.key], expect=citation.expect) if call else citation
            for citation, call in zip(claim.evidence, calls, strict=True)
        )
        claims.append(structs.replace(claim, evidence=evidence))
    return structs.replace(stored, decided=structs.replace(case, claims=tuple(claims))), receipts


def plan_calls(
    project: CaseProject, claim: FiledClaim, context: Mapping[str, str], failures: Sequence[Unresolved]
) -> list[CapabilityCall | None]:
    """Returns the call for each citation, or None where there is none to make. Raises on a bad file name or input."""
    try:
        return [
            plan_proof(project, claim.owner_agent, citation.failing_test, failures)
            if citation.failing_test
            else _plan_call(project, claim.owner_agent, citation, context)
            for citation in claim.evidence
        ]
    except AssayError as error:
        raise AssayError(f"claim {claim.id}: {error.message}", error.remedy) from None


def check_permission(project: CaseProject, name: str, agent: str, skill: str | None) -> str:
    """Returns why the agent may not make this call, and records the refusal. Returns "" if it may."""
    if why := project.registry.get(name).why_refused(name, agent, skill):
        violation = Violation(
            id=new_id(), time=datetime.now(UTC), agent=agent, operation="call", target=name, response=BLOCKED
        )
        with project.workspace.transaction() as transaction:
            transaction.append(EntryKind.VIOLATION, f"blocked: {why}", violation, id=violation.id)
    return why


def run_and_record(
    project: CaseProject,
    calls: Sequence[CapabilityCall],
    progress: Progress,
    on_failure: Callable[[Receipt], None] = lambda _: None,
) -> list[Receipt]:
    """Returns the receipts with their whole output. The ledger gets them redacted and capped."""
    if not calls:
        return []
    results = invoke_all(project.baseline, calls, progress, on_failure)
    receipts = []
    with project.workspace.transaction() as transaction:
        for receipt, printed in results:
            receipts.append(structs.replace(receipt, date=datetime.now(UTC)))
            record_receipt(transaction, receipts[-1], {"output": printed})
    return receipts


def _save_if_new(project: CaseProject, stored: StoredCase, receipt: Receipt) -> None:
    """A proof that fails again is no news, and must not reopen what a person has answered."""
    if not any(failure.proof and failure.given == receipt.given for failure in stored.failures):
        save_failure(project, stored, receipt)


def _plan_call(
    project: CaseProject, agent: str, citation: Citation, context: Mapping[str, str]
) -> CapabilityCall | None:
    if citation.file:
        relative_name(project.baseline.root, citation.file)  # raises if it is outside the project
    try:
        if not citation.call or check_permission(project, citation.call, agent, citation.skill):
            return None
    except UnknownCapabilityError:
        return None
    capability = project.registry.get(citation.call)
    given = (citation.input or {}) | (dict(context) if capability.python == KNOWLEDGE_LOOKUP else {})
    call = CapabilityCall(citation.call, capability, given, agent)
    check_input(project.workspace.project, call)
    return call
