"""Keeping a case's failures, rejections and requests for a person on record until they are answered."""

import contextlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from msgspec import structs

from assay.claim_gate import unresolved
from assay.claim_gate.case_evidence import CaseEvidence
from assay.claim_gate.case_file import FiledClaim
from assay.claim_gate.runs import named_files
from assay.claim_gate.stored_case import StoredCase, docket_of
from assay.claim_gate.unresolved import Kind, Unresolved
from assay.core.arbiter import LAST_WORD
from assay.core.claims import Claim, ClaimType, Trigger
from assay.core.decision import Decision, Policy
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind, Receipt, ToolStatus
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, answers_to, approvals_of
from assay.judge.decide import Submission, read_stored_decision
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind
from assay.ledger.transaction import Transaction
from assay.project.globs import matching
from assay.project.process import Progress

_REQUEST = "an_agents_escalation"  # a trigger
_MOST_PATHS = 1000


class CaseHistory:
    """A case together with what stands against it from earlier decisions, its own or those on the same matter."""

    def __init__(self, workspace: Workspace, docket: StoredCase) -> None:
        self._workspace = workspace
        docket = _migrated(workspace, docket)
        self._items = unresolved.against(workspace.ledger, workspace.project, docket.id, docket.case)
        inherited = [item for item in self._items if item.kind == "failure"]
        self._docket = _with_failures(docket, inherited)
        self._docket = structs.replace(
            self._docket, base=unresolved.base_for(inherited, workspace.project, docket.base)
        )
        self._court = CaseEvidence(workspace, self._docket.base)
        self._new: list[Unresolved] = []
        self._answered: list[str] = []
        self._brought: frozenset[str] = frozenset()

    def make_calls(self, progress: Progress) -> None:
        def keep(receipt: Receipt) -> None:
            failures = list(_failures_among(self._court, self._docket, [receipt]))
            with self._workspace.transaction() as transaction:
                for failure in failures:
                    unresolved.keep(self._workspace.ledger, transaction, failure)

        decided = self._court.with_calls_made(self._docket.case, progress, keep)
        self._docket = structs.replace(self._docket, decided=decided)

    def submission(self) -> Submission:
        case = self._docket.decided or self._docket.case
        cited = self._court.citations(case)
        found = self._court.submission(case, cited)
        self._new = list(_failures_among(self._court, self._docket, [run.receipt for run in cited.runs.cited]))
        self._docket = _with_failures(self._docket, self._new)
        standing = []
        for failure in self._docket.failures:
            if cited.runs.is_answered(failure):
                self._answered += [failure.id] if failure.is_in(self._workspace.project) else []
            elif evidence := cited.runs.carried(failure):
                standing.append((evidence, failure.date))
        for item in (item for item in self._items if item.kind == "rejection"):
            if evidence := _rejection(self._workspace, item, found.policy):
                standing.append((evidence, item.date))
            else:
                self._answered.append(item.id)
        triggers = (*found.case.triggers, _REQUEST) if self._docket.escalated else found.case.triggers
        self._brought = _triggers_brought(found.case.claims, found.evidence) | {*found.implied_triggers}
        shed = {*self._docket.waited_for - self._brought}
        if any(item.kind == "request" for item in self._items) and not self._asks_for_a_person:
            shed.add(_REQUEST)
        return structs.replace(
            found,
            case=structs.replace(found.case, triggers=triggers),
            evidence=(*found.evidence, *(evidence for evidence, _ in standing)),
            implied_triggers=(*found.implied_triggers, *sorted(shed)),
            answers_since=max((date for _, date in standing), default=None),
        )

    def record(self, transaction: Transaction, decision: Decision) -> StoredCase:
        """Brings the record up to date with the decision on that submission."""
        workspace = self._workspace
        docket = self._docket
        new = self._new
        if self._asks_for_a_person and not any(item.kind == "request" for item in self._items):
            new.append(_arising(workspace, docket, "request", decision.date))
        for item in new:
            unresolved.keep(workspace.ledger, transaction, item)
        ids = tuple(dict.fromkeys(item.id for item in (*self._items, *new)))
        is_approved = decision.decision is Outcome.PROCEED and decision.grounds[0].rule == LAST_WORD
        unresolved.close(workspace.ledger, transaction, ids if is_approved else self._answered, decision.date)
        if decision.decision is Outcome.ESCALATE:
            docket = structs.replace(docket, waited_for=docket.waited_for | self._brought)
        changed = frozenset(islice(filter(str.isprintable, sorted(self._court.baseline.changed)), _MOST_PATHS))
        return structs.replace(docket, state=decision.state, decision=decision.id, unresolved=ids, changed=changed)

    @property
    def _asks_for_a_person(self) -> bool:
        return self._docket.escalated or any(claim.asks_for_a_person for claim in self._docket.case.claims)


def failures_cited(court: CaseEvidence, docket: StoredCase, claim: FiledClaim) -> list[Unresolved]:
    """A failure is on the case from when a claim cites it, whether or not that claim is ever decided."""
    names = (citation.receipt for citation in claim.evidence if citation.receipt)
    return list(_failures_among(court, docket, _receipts(court.workspace, names)))


def _arising(workspace: Workspace, docket: StoredCase, kind: Kind, date: datetime, **fields: Any) -> Unresolved:
    return Unresolved(
        kind=kind,
        date=date,
        project=workspace.project.folder,
        worktree=str(workspace.project.worktree),
        base=docket.base,
        case=docket.id,
        marks=unresolved.marks_of(kind, docket.id, docket.case),
        agents=unresolved.agents_of(docket.case),
        **fields,
    )


def _failures_among(court: CaseEvidence, docket: StoredCase, receipts: Iterable[Receipt]) -> Iterator[Unresolved]:
    """A search for a fact or a clause that finds nothing is no failure, and nor is a check of the code gate."""
    for receipt in (receipt for receipt in receipts if receipt.status is ToolStatus.FAIL and receipt.caller):
        with contextlib.suppress(AssayError):  # it is no capability of this project
            capability = court.registry.get(receipt.capability)
            if capability.level != "L1":
                continue
            named = named_files(capability, receipt.input)
            changed = court.baseline.changed
            watched = changed if capability.watch is None else matching(capability.watch, changed, "watch")
            yield _arising(
                court.workspace,
                docket,
                "failure",
                receipt.date or datetime.now(UTC),
                paths=frozenset(filter(str.isprintable, (*watched, *changed.intersection(named.values())))),
                capability=receipt.capability,
                receipt=receipt.id,
                claim_types=receipt.claim_types,
                given=receipt.given,
                named=named,
                tool_digest=receipt.tool_digest,
            )


def _receipts(workspace: Workspace, names: Iterable[str]) -> Iterator[Receipt]:
    for name in names:
        with contextlib.suppress(AssayError):
            if (
                entry := workspace.ledger.get(name)
            ).kind == EntryKind.RECEIPT and entry.project == workspace.project.folder:
                yield entry.read(Receipt)


def _with_failures(docket: StoredCase, found: Iterable[Unresolved]) -> StoredCase:
    failures = {failure.id: failure for failure in docket.failures}
    for failure in found:
        failures[failure.id] = unresolved.merged(failures.get(failure.id), failure)
    return structs.replace(docket, failures=tuple(failures.values()))


def _migrated(workspace: Workspace, docket: StoredCase) -> StoredCase:
    """A case that was last decided by the first rules has its failures and its rejection only in the ledger."""
    if (
        docket.decision is None
        or (ruling := read_stored_decision(workspace.ledger.get(docket.decision))).decision.rules > 1
    ):
        return docket
    with workspace.transaction() as transaction:
        for approval in approvals_of(workspace.ledger, ruling.case.key)[:1]:
            _keep_rejection(workspace, transaction, docket, approval)
    if ruling.decision.decision is Outcome.ESCALATE:
        docket = structs.replace(docket, waited_for=_triggers_brought(ruling.case.claims, ruling.evidence))
    return _with_failures(
        docket, _failures_among(CaseEvidence(workspace, docket.base), docket, _receipts(workspace, ruling.receipts))
    )


def _triggers_brought(claims: Iterable[Claim], evidence: Iterable[Evidence]) -> frozenset[str]:
    """Why the claims need a person. Unlike a path rule's trigger, these could be shed by only refiling them."""
    triggers = {trigger for item in evidence for trigger in item.triggers}
    if any(claim.asks_to_proceed and claim.type is ClaimType.BUSINESS for claim in claims):
        triggers.add(Trigger.BUSINESS_TRADEOFF)
    return frozenset(map(str, triggers))


def _rejection(workspace: Workspace, item: Unresolved, policy: Policy) -> Evidence | None:
    """A rejection stops its own case. Until it expires, any other form of that case goes back to a person."""
    answer = next(answers_to(workspace.ledger, item.case_key, policy), None)
    if not (answer and answer.outcome is Outcome.STOP and answer.expires and answer.expires > datetime.now(UTC)):
        return None
    summary = f"case {item.case} was {answer.summary}"
    return structs.replace(answer, id=item.id, kind=EvidenceKind.CONSTRAINT, summary=summary, outcome=Outcome.ESCALATE)


def note_answer(workspace: Workspace, transaction: Transaction, decision: Decision, approval: Approval) -> None:
    """A person's answer to a case reaches the later cases on the same matter too."""
    if docket := docket_of(workspace.ledger, decision.id):
        _keep_rejection(workspace, transaction, docket, approval)
        if approval.answer == "approve":
            unresolved.close(workspace.ledger, transaction, docket.unresolved, decision.date)


def _keep_rejection(workspace: Workspace, transaction: Transaction, docket: StoredCase, approval: Approval) -> None:
    if approval.answer == "reject":
        item = _arising(workspace, docket, "rejection", approval.date, case_key=approval.case_key, paths=docket.changed)
        unresolved.keep(workspace.ledger, transaction, item)
