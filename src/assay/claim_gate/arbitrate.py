"""Calling a capability, and settling a case."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import structs

from assay.claim_gate import calls, unresolved
from assay.claim_gate.case_evidence import CaseEvidence, base_of, identity
from assay.claim_gate.case_file import CaseFile, Citation, FiledClaim
from assay.claim_gate.case_history import CaseHistory
from assay.claim_gate.stored_case import StoredCase, read_stored_case, save_stored_case
from assay.core.claims import STANDARDS
from assay.core.decision import Decision
from assay.core.errors import AssayError, RefusedError
from assay.core.lifecycle import State
from assay.guard.supervision import refuse_under_run
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.blobs import redact_values
from assay.ledger.transaction import new_id
from assay.project.documents import Document
from assay.project.process import Progress, silent
from assay.project.root import Directory

_CONTEXT = ("region", "discipline")
Written = Mapping[str, Any] | bytes | Document  # a table of plain values, or YAML or JSON text


def call(
    capability: str,
    directory: Directory = ".",
    *,
    agent: str,
    input: Written | None = None,
    skill: str | None = None,
    progress: Progress = silent,
) -> Decision:
    """Call a capability as an agent. The Decision's first tool result is the receipt."""
    agent = identity(agent)
    given = as_document(input or {}, "the input").read(dict[str, Any])
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        failures = [
            item
            for item in unresolved.on_record(workspace.ledger, workspace.project)
            if item.capability == capability and item.is_in(workspace.project)
        ]
        court = CaseEvidence(workspace, unresolved.base_for(failures, workspace.project, base_of(workspace)))
        if why := court.may_call(capability, agent, skill):
            raise RefusedError(why, "the refusal is on record; ask an agent that may, or a person")
        wanted = court.registry.get(capability)
        calls.check_input(workspace.project, capability, wanted, given)
        (receipt,) = court.call([calls.CapabilityCall(capability, wanted, given, agent)], progress)
        claim = FiledClaim(
            id="call",
            owner_agent=agent,
            type=min(wanted.claim_types, key=lambda type_: STANDARDS[type_].least_level < wanted.level),
            statement=f"{capability} passes.",
            requested_action="proceed",
            evidence=(Citation(receipt=receipt.id),),
        )
        context = {key: given[key] for key in _CONTEXT if isinstance(given.get(key), str)}
        case = CaseFile(conflict=f"Does {capability} pass?", claims=(claim,))
        case = structs.replace(case, context=context) if wanted.level == "L3" else case
        cited = court.citations(case)
        cited.is_a_case = False
        submission = court.submission(case, cited)
        answered = [failure.id for failure in failures if cited.runs.is_answered(failure)]
        with workspace.transaction() as transaction:
            decision = workspace.decide(transaction, submission)
            unresolved.close(workspace.ledger, transaction, answered, receipt.date or decision.date)
        return decision


def arbitrate(
    case: Written | str, directory: Directory = ".", *, base: str | None = None, progress: Progress = silent
) -> Decision:
    """Settle a case: a new one, or one on record, by its id."""
    filed = None if isinstance(case, str) else read_case(as_document(case, "the case"))
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        if filed is not None:
            docket = StoredCase(id=new_id(), state=State.PROPOSED, case=filed, base=base_of(workspace, base))
            return decide_docket(workspace, docket, progress, is_new=True)[0]
        docket = read_stored_case(workspace.ledger, str(case))
        if docket.state is State.COMPLETED:
            raise RefusedError(f"case {docket.id} is completed", "open a new one")
        if not docket.case.claims:
            raise AssayError(f"case {docket.id} has no claims", f"assay case add {docket.id} CLAIM --agent NAME")
        if base and base_of(workspace, base) != docket.base:
            raise RefusedError(f"case {docket.id} keeps the base that it was opened on", "leave out --base")
        return decide_docket(workspace, docket, progress)[0]


def decide_docket(
    workspace: Workspace, docket: StoredCase, progress: Progress, *, is_new: bool = False, again: bool = False
) -> tuple[Decision, StoredCase]:
    """With `again` no tool runs: the receipts of the last time are weighed as they stand now."""
    history = CaseHistory(workspace, docket)
    if not (again and docket.decided):
        history.make_calls(progress)
    submission = history.submission()
    with workspace.transaction() as transaction:
        if not is_new and read_stored_case(workspace.ledger, docket.id).case != docket.case:
            raise RefusedError(f"a claim was added to case {docket.id} meanwhile", f"assay arbitrate {docket.id}")
        decision = workspace.decide(transaction, submission)
        docket = history.record(transaction, decision)
        body = {"state": docket.state, "decision": decision.id}
        save_stored_case(transaction, docket, f"{docket.state}: {redact_values(docket.case.conflict)}", body, is_new)
    return decision, docket


def read_case(document: Document) -> CaseFile:
    case = document.read(CaseFile)
    if not case.claims:
        document.refuse(("claims",), "expected at least one claim")
    for claim in case.claims:
        identity(claim.owner_agent)
    return case


def as_document(written: Written, name: str) -> Document:
    if isinstance(written, Document):
        return written
    try:
        return Document(written if isinstance(written, bytes) else msgspec.json.encode(dict(written)), name)
    except (TypeError, RecursionError) as error:
        raise AssayError(f"{name} is not made of plain values: {error}", "use what JSON can hold") from None
