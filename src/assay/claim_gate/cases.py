"""A case that agents build between them, and its later moves."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, structs

from assay.claim_gate import unresolved
from assay.claim_gate.arbitrate import Written, as_document, decide_docket
from assay.claim_gate.case_evidence import CaseEvidence, base_of, identity
from assay.claim_gate.case_file import MAX_CLAIMS, CaseFile, FiledClaim
from assay.claim_gate.case_history import CaseHistory, failures_cited
from assay.claim_gate.stored_case import StoredCase, read_stored_case, save_stored_case
from assay.core import lifecycle
from assay.core.errors import AssayError, RefusedError
from assay.core.lifecycle import State
from assay.core.outcome import Outcome
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import actor, fixed_agent
from assay.judge.decide import read_stored_decision
from assay.judge.workspace import Workspace, workspace_at
from assay.ledger.blobs import redact, redact_values
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import new_id
from assay.project.process import silent
from assay.project.root import Directory

LISTED = 20
_ON_EVIDENCE = (State.PLANNED, State.EXECUTED, State.REVIEWED, State.COMPLETED)
_TAKES_CLAIMS = (
    State.PROPOSED,
    State.EVIDENCE_REQUIRED,
    State.REJECTED,
    State.REVISE,
    State.HOLD,
    State.ACCEPTED,
    State.HUMAN_ESCALATION,
)


class CaseStatus(Struct, frozen=True, kw_only=True):
    id: str
    conflict: str
    state: State
    claims: tuple[FiledClaim, ...]
    decision: str | None
    triggers: tuple[str, ...]
    context: dict[str, str]
    paths: tuple[str, ...]
    base: str | None
    replaced: FiledClaim | None = None  # the caller's earlier claim, whose place the one just filed has taken


def open_case(
    conflict: str,
    directory: Directory,
    agent: str | None,
    triggers: Sequence[str],
    context: Mapping[str, str],
    paths: Sequence[str],
) -> CaseStatus:
    """Its base is fixed now, so that nobody can quote what they commit afterwards."""
    given = {"conflict": conflict, "triggers": triggers, "context": context, "paths": paths}
    case = as_document(given, "the case").read(CaseFile)
    agent = _named(agent) or actor()
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        docket = StoredCase(id=new_id(), state=State.PROPOSED, case=case, base=base_of(workspace))
        with workspace.transaction() as transaction:
            save_stored_case(
                transaction, docket, f"opened by {agent}: {redact(conflict)}", {"agent": agent}, is_new=True
            )
    return _standing(docket)


def add_claim(case_id: str, directory: Directory, agent: str | None, written: Written) -> CaseStatus:
    """An agent may file its own claim again, with new evidence."""
    agent = identity(agent)
    document = as_document(written, "the claim")
    if isinstance(document.value, dict) and (owner := document.value.setdefault("owner_agent", agent)) != agent:
        raise RefusedError(f"this is {agent}, which cannot file a claim as {str(owner)[:100]}", "leave out owner_agent")
    claim = document.read(FiledClaim)
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        docket = read_stored_case(workspace.ledger, case_id)
        court = CaseEvidence(workspace, docket.base)
        court.calls_of(claim, {})  # or one agent's slip would keep the case from being heard
        failures = failures_cited(court, _with_claim(docket, claim), claim)
        with workspace.transaction() as transaction:
            before = read_stored_case(workspace.ledger, case_id)
            docket = _with_claim(before, claim)
            for failure in failures:
                unresolved.keep(workspace.ledger, transaction, failure)
            save_stored_case(
                transaction, docket, f"{agent} filed {claim.id}: {redact(claim.statement)}", claim.citing(())
            )
    replaced = next((_redacted(earlier) for earlier in before.case.claims if earlier.id == claim.id), None)
    return structs.replace(_standing(docket), replaced=replaced)


def _with_claim(docket: StoredCase, claim: FiledClaim) -> StoredCase:
    others = tuple(
        other for other in docket.case.claims if (other.id, other.owner_agent) != (claim.id, claim.owner_agent)
    )
    if docket.state not in _TAKES_CLAIMS:
        remedy = "open a new one" if docket.state is State.COMPLETED else f"to reopen it: assay arbitrate {docket.id}"
        raise RefusedError(f"case {docket.id} is {docket.state}, and takes no more claims", remedy)
    if any(other.id == claim.id for other in others) or len(others) >= MAX_CLAIMS:
        raise RefusedError(f"another agent has the id {claim.id}, or the case is full", "choose another id")
    case = structs.replace(docket.case, claims=(*others, claim))
    return structs.replace(docket, case=case, state=State.EVIDENCE_REQUIRED, decided=None)


def advance(case_id: str, directory: Directory, to: str, agent: str | None) -> CaseStatus:
    state = _state(to)
    agent = _named(agent)
    refuse_under_run(directory)
    with workspace_at(directory) as workspace:
        docket = read_stored_case(workspace.ledger, case_id)
        if docket.state is State.HUMAN_ESCALATION and docket.decided and _is_answered(workspace, docket):
            _, docket = decide_docket(workspace, docket, silent, again=True)
            if docket.state is state:
                return _standing(docket)
        lifecycle.advance(docket.state, state)
        if docket.state in (State.EVIDENCE_REQUIRED, State.HUMAN_ESCALATION) and state is not State.HUMAN_ESCALATION:
            raise RefusedError(f"only a decision moves a case on from {docket.state}", f"assay arbitrate {docket.id}")
        if state is State.REVIEWED and agent:
            _require_another_agent(docket, agent)
        if state in _ON_EVIDENCE:
            _require_still_accepted(workspace, docket)
        before = docket.state
        if state is State.HUMAN_ESCALATION and docket.case.claims:  # so that the person has a decision to answer
            _, docket = decide_docket(workspace, structs.replace(docket, escalated=True), silent, again=True)
        with workspace.transaction() as transaction:
            if read_stored_case(workspace.ledger, docket.id) != docket:
                raise RefusedError(f"case {docket.id} has changed meanwhile", "try again")
            body: dict[str, Any] = {"from": before, "state": state, "agent": agent or actor()}
            escalated = docket.escalated or state is State.HUMAN_ESCALATION
            docket = structs.replace(docket, state=state, escalated=escalated)
            if state is State.EXECUTED and agent:
                docket = structs.replace(docket, executed_by=(*docket.executed_by, agent))
            save_stored_case(transaction, docket, f"{state}, by {agent or actor()}", body)
    return _standing(docket)


def show_case(case_id: str, directory: Directory) -> CaseStatus:
    """Nothing is decided or changed."""
    with workspace_at(directory) as workspace:
        return _standing(read_stored_case(workspace.ledger, case_id))


def list_cases(directory: Directory, state: str | None = None, limit: int = LISTED) -> list[CaseStatus]:
    """The project's cases, the last to change first. A limit of 0 lists them all."""
    wanted = _state(state) if state else None
    found: list[CaseStatus] = []
    seen = set()
    with workspace_at(directory) as workspace:
        for entry in workspace.ledger.newest(EntryKind.CASE):
            if entry.key in seen or entry.project != workspace.project.folder:
                continue
            seen.add(entry.key)
            if wanted in (None, (docket := read_stored_case(workspace.ledger, entry.key)).state):
                found.append(_standing(docket))
                if len(found) == limit:
                    break
    return found


def _named(agent: str | None) -> str | None:
    """None for a person, who gives no agent's name."""
    return identity(agent) if agent or fixed_agent() else None


def _state(name: str) -> State:
    if name not in list(State):
        raise AssayError(f"{name!r} is no state of a case", f"one of: {', '.join(State)}")
    return State(name)


def _require_another_agent(docket: StoredCase, reviewer: str) -> None:
    """Where no agent put its name to the work, its authors are those who asked to proceed."""
    asking = [claim.owner_agent for claim in docket.case.claims if claim.requested_action == "proceed"]
    if reviewer.casefold() in map(str.casefold, docket.executed_by or asking):
        raise RefusedError(
            f"{reviewer} is an author of this change, and cannot review it",
            f"another agent, or a person, runs: assay case advance {docket.id} reviewed",
        )


def _is_answered(workspace: Workspace, docket: StoredCase) -> bool:
    return any(workspace.ledger.newest("approval", workspace.ledger.get(docket.decision or "").key))


def _require_still_accepted(workspace: Workspace, docket: StoredCase) -> None:
    """No tool runs. But files change, and a person may have spoken since."""
    then = read_stored_decision(workspace.ledger.get(docket.decision or ""))
    now = CaseHistory(workspace, docket).submission()
    valid = {item.id for item in now.evidence if not item.need_verify}
    cited = {name for claim in then.case.claims for name in claim.evidence}
    if stale := [one.source for one in then.evidence if one.id in cited - valid and not one.need_verify]:
        raise RefusedError(f"the evidence has gone stale: {', '.join(stale)}", f"assay arbitrate {docket.id}")
    with workspace.transaction() as transaction:
        decision = workspace.decide(transaction, now)
    if decision.decision is not Outcome.PROCEED:
        why = f"the case would now be {decision.decision}: {decision.grounds[0].reason}"
        raise RefusedError(why, f"assay show {decision.id}")


def _standing(docket: StoredCase) -> CaseStatus:
    case = docket.case
    return CaseStatus(
        id=docket.id,
        conflict=redact(case.conflict),
        state=docket.state,
        claims=tuple(map(_redacted, case.claims)),
        decision=docket.decision,
        triggers=case.triggers,
        context=case.context,
        paths=case.paths,
        base=docket.base,
    )


def _redacted(claim: FiledClaim) -> FiledClaim:
    """Other agents read it, and a tool's input may hold a secret."""
    evidence = tuple(
        structs.replace(cited, input=redact_values(cited.input), quote=cited.quote and redact(cited.quote))
        for cited in claim.evidence
    )
    return structs.replace(claim, statement=redact(claim.statement), evidence=evidence)
