"""The path that every gate shares: record the evidence, ask the arbiter, record its decision."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from msgspec import Struct, structs

from assay.core.arbiter import arbitrate
from assay.core.claims import Case
from assay.core.decision import Decision, JudgedStatement, Policy
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, Receipt, ToolStatus
from assay.judge.approvals import Approval, answers_to, as_evidence
from assay.judge.case_key import case_key
from assay.judge.checkout import Checkout
from assay.judge.constraints import Scope, constraints_on
from assay.judge.receipts import read_receipt, record_receipt, same_runs, weigh
from assay.ledger.entry import Entry, EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction


class Submission(Struct, frozen=True, kw_only=True):
    """A submission is the case and the evidence that a gate hands in to be decided."""

    case: Case
    receipts: tuple[Receipt, ...] = ()  # new ones, cited or not
    contents: str = ""  # the digest that what they examined has now
    policy: Policy
    scope: Scope | None = None  # without one, no standing constraint attaches
    evidence: tuple[Evidence, ...] = ()  # what the gate has looked up itself
    meanings: Mapping[str, str] = {}  # by evidence id: what the case key binds in place of its id
    earlier: tuple[Receipt, ...] = ()  # the recorded receipts behind `evidence`
    texts: Mapping[str, Mapping[str, str]] = {}  # by receipt id: output to keep as blobs
    unsigned_answers: frozenset[str] | None = None  # if set, no other unsigned answer counts
    implied_triggers: tuple[str, ...] = ()  # they follow from the claims or the record, so the case key leaves them out
    answers_since: datetime | None = None  # an approval of an older decision did not know what stands against the case
    unkeyed_claims: frozenset[str] = frozenset()  # the ids of claims that the case key leaves out
    statements: tuple[JudgedStatement, ...] = ()  # those of the agent's message
    checkout: Checkout | None = None  # if it is not the workspace's own
    is_a_turn: bool = False  # the base is the last files that check mode accepted
    is_a_stop: bool = False  # the agent ended its turn under a freeze
    seconds: float | None = None  # how long the gate took; a workspace adds the time that it has been open


class StoredDecision(Struct, frozen=True, kw_only=True):
    """The body of a decision's entry: all that the arbiter was given, and what it answered."""

    case: Case
    evidence: tuple[Evidence, ...]
    policy: Policy
    receipts: tuple[str, ...]
    decision: Decision
    checkout: Checkout = Checkout()
    is_a_turn: bool = False
    is_a_stop: bool = False
    seconds: float | None = None


def keyed_case(ledger: Ledger, submission: Submission, now: datetime) -> tuple[Case, list[Evidence]]:
    """Returns the case with all its triggers and its key, and the standing constraints that attach to it."""
    case = structs.replace(submission.case, triggers=(*submission.case.triggers, *submission.implied_triggers))
    constraints = list(constraints_on(ledger, case, submission.evidence, submission.scope, submission.policy, now))
    # An approval that was given before a constraint came does not lift it.
    bound = (*(constraint.id for constraint in constraints), *(submission.scope.bound() if submission.scope else ()))
    bound += tuple(submission.meanings[item.id] for item in submission.evidence if item.required)
    claims = tuple(claim for claim in case.claims if claim.id not in submission.unkeyed_claims)
    keyed = structs.replace(submission.case, claims=claims)
    key = case_key(keyed, submission.receipts, submission.policy, bound, submission.meanings)
    return structs.replace(case, key=key), constraints


def decide(ledger: Ledger, transaction: Transaction, submission: Submission, now: datetime) -> Decision:
    case, constraints = keyed_case(ledger, submission, now)
    key = case.key
    policy = submission.policy
    trusted = submission.unsigned_answers
    receipts = [
        record_receipt(transaction, structs.replace(receipt, date=now), submission.texts.get(receipt.id, {}))
        for receipt in submission.receipts
    ]
    cited = {name for claim in case.claims for name in claim.evidence}
    answers = answers_to(ledger, key, policy, submission.answers_since)
    evidence = (
        *(weigh(run, same_runs(ledger, run), submission.contents) for run in receipts if run.id in cited),
        *(item for item in submission.evidence if item.case_key != key),  # this very case's answers follow
        *constraints,
        *(answer for answer in answers if answer.signer or trusted is None or answer.id in trusted),
    )
    receipts += submission.earlier
    decision = structs.replace(arbitrate(case, evidence, policy, now), statements=submission.statements)
    ids = tuple(receipt.id for receipt in receipts)
    stored = StoredDecision(
        case=case,
        evidence=evidence,
        policy=policy,
        receipts=ids,
        decision=decision,
        checkout=submission.checkout or Checkout(),
        is_a_turn=submission.is_a_turn,
        is_a_stop=submission.is_a_stop,
        seconds=submission.seconds,
    )
    _record(transaction, stored)
    return structs.replace(decision, tool_results=tuple(receipts))


def decide_again(ledger: Ledger, transaction: Transaction, earlier: Decision, answers: Iterable[Approval]) -> Decision:
    """Decides a case that has just been decided, with answers that came since. No tool runs.

    The caller vouches for the answers. Others in the ledger are left out, since the tests could have put them there.
    """
    stored = read_stored_decision(ledger.get(earlier.id))
    evidence = (*stored.evidence, *(as_evidence(answer, stored.policy) for answer in answers))
    decision = arbitrate(stored.case, evidence, stored.policy, datetime.now(UTC))
    decision = structs.replace(decision, statements=stored.decision.statements)
    _record(transaction, structs.replace(stored, evidence=evidence, decision=decision))
    return structs.replace(decision, tool_results=earlier.tool_results)


def _record(transaction: Transaction, stored: StoredDecision) -> None:
    decision = stored.decision
    summary = f"{decision.decision}: {decision.grounds[0].reason}"
    transaction.append(EntryKind.DECISION, summary, stored, id=decision.id, key=stored.case.key)


def read_stored_decision(entry: Entry) -> StoredDecision:
    if entry.kind != EntryKind.DECISION:
        raise AssayError(f"{entry.id} is a {entry.kind}, not a decision", "assay log --kind decision")
    return entry.read(StoredDecision)


def failed_receipts(ledger: Ledger, stored: StoredDecision) -> list[Receipt]:
    """Returns those of the cited tools that failed, without their findings' details."""
    failed = {item.id.partition(":")[0] for item in stored.evidence if item.status is ToolStatus.FAIL}
    return [ledger.get(name).read(Receipt) for name in stored.receipts if name in failed]


def read_decision(ledger: Ledger, entry: Entry) -> Decision:
    stored = read_stored_decision(entry)
    receipts = tuple(read_receipt(ledger, name) for name in stored.receipts)
    return structs.replace(stored.decision, tool_results=receipts)
