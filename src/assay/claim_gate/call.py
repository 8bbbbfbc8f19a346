"""`assay call` runs one capability, and decides the single claim that it passes."""

from typing import Any

from assay.claim_gate import unresolved
from assay.claim_gate.capabilities.invoke import CapabilityCall, check_input
from assay.claim_gate.case_calls import check_permission, run_and_record
from assay.claim_gate.case_file import CaseFile, Citation, DocumentSource, FiledClaim, as_document
from assay.claim_gate.case_project import CaseProject, base_of
from assay.claim_gate.citations import CitedEvidence
from assay.claim_gate.submission import build_submission
from assay.core.claims import STANDARDS
from assay.core.decision import Decision
from assay.core.errors import RefusedError
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import calling_agent
from assay.judge.workspace import workspace_at
from assay.project.process import Progress, silent
from assay.project.root import Directory


def call(
    capability: str,
    directory: Directory = ".",
    *,
    agent: str,
    input: DocumentSource | None = None,
    skill: str | None = None,
    progress: Progress = silent,
) -> Decision:
    """Calls a capability as an agent. The Decision's first tool result is the receipt."""
    agent = calling_agent(agent)
    given = as_document(input or {}, "the input").read(dict[str, Any])
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        failures = [
            item
            for item in unresolved.read_all(workspace)
            if item.capability == capability and item.is_in(workspace.project)
        ]
        project = CaseProject(workspace, unresolved.base_for(failures, workspace.project, base_of(workspace)))
        if why := check_permission(project, capability, agent, skill):
            raise RefusedError(why, "the refusal is on record; ask an agent that may, or a person")
        request = CapabilityCall(capability, project.registry.get(capability), given, agent)
        check_input(workspace.project, request)

        (receipt,) = run_and_record(project, [request], progress)
        citations = CitedEvidence(project, _case_that_it_passes(request, receipt.id), [receipt], is_bare_call=True)
        submission = build_submission(citations)
        answered = [failure.id for failure in failures if citations.runs.is_answered(failure)]
        with workspace.transaction() as transaction:
            decision = workspace.decide(transaction, submission)
            unresolved.close(workspace.ledger, transaction, answered, receipt.date or decision.date)
    return decision


def _case_that_it_passes(request: CapabilityCall, receipt_id: str) -> CaseFile:
    capability = request.capability
    claim = FiledClaim(
        id="call",
        owner_agent=request.caller,
        # The first type that this capability is strong enough to prove, if there is one.
        type=min(capability.claim_types, key=lambda type_: STANDARDS[type_].least_level < capability.level),
        statement=f"{request.name} passes.",
        requested_action="proceed",
        evidence=(Citation(receipt=receipt_id),),
    )
    keys = ("region", "discipline") if capability.level == "L3" else ()
    context = {key: value for key in keys if isinstance(value := request.given.get(key), str)}
    return CaseFile(conflict=f"Does {request.name} pass?", claims=(claim,), context=context)
