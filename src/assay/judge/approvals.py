"""An approval is a person's answer to a case. This module signs it, records it, and turns it into evidence."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from assay.core.decision import Policy
from assay.core.digest import canonical
from assay.core.errors import AssayError
from assay.core.evidence import Evidence, EvidenceKind
from assay.core.outcome import Outcome
from assay.judge.signatures import sign, signer_of
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction
from assay.project.dates import in_utc
from assay.project.redaction import hide_secrets

_NAMESPACE = "assay-approval"


class Approval(Struct, frozen=True, kw_only=True):
    id: str
    answer: Literal["approve", "reject"]
    decision: str
    case_key: str
    reason: str
    constraints: tuple[str, ...] = ()
    choice: str | None = None  # among the case's answers
    tests: tuple[str, ...] = ()  # whose failure is accepted
    by: str
    date: datetime
    expires: datetime
    signer: str | None = None  # the listed name whose key signed; None means unsigned
    signature: bytes | None = None

    @property
    def summary(self) -> str:
        verb = "approved" if self.answer == "approve" else "rejected"
        who = f"{self.signer} (signed)" if self.signer else f"{self.by} (unsigned)"
        chosen = f" [{' '.join((self.choice, *self.tests))}]" if self.choice else ""
        return f"{verb} by {who}{chosen}: {self.reason}" + "".join(f"; provided: {text}" for text in self.constraints)


def sign_approval(approval: Approval, key: Path | None, policy: Policy) -> Approval:
    """Signs it if there is a key. Raises at once if the policy would not let the answer count."""
    conditions = tuple(map(hide_secrets, approval.constraints))
    approval = structs.replace(approval, reason=hide_secrets(approval.reason), constraints=conditions)
    if key is None:
        if policy.signers is not None:
            raise AssayError("this project lists its signers, so an answer must be signed", "add --key FILE")
        return approval
    approval = structs.replace(approval, signature=sign(_signed_bytes(approval), key, _NAMESPACE))
    signer = listed_signer(approval, policy)
    if signer is None and policy.signers is not None:
        raise AssayError(f"{key} is not among the allowed signers of that decision", "use a listed key")
    return structs.replace(approval, signer=signer)


def record_approval(transaction: Transaction, approval: Approval) -> None:
    summary = f"{approval.decision} {approval.summary}"
    transaction.append(EntryKind.APPROVAL, summary, approval, id=approval.id, key=approval.case_key)


def approvals_of(ledger: Ledger, case_key: str) -> list[Approval]:
    return [entry.read(Approval) for entry in ledger.newest(EntryKind.APPROVAL, case_key)]


def answers_to(ledger: Ledger, case_key: str, policy: Policy, since: datetime | None = None) -> Iterator[Evidence]:
    """An approval of a decision from before `since` does not count."""
    for stored in approvals_of(ledger, case_key):
        evidence = as_evidence(stored, policy)
        if since and stored.answer == "approve" and ledger.get(stored.decision).date < since:
            why = "a failure or a rejection came after the decision that it answers"
            evidence = structs.replace(evidence, need_verify=why)
        yield evidence


def with_checked_signer(stored: Approval, policy: Policy) -> Approval:
    """The stored name is only a label, so the signature is checked again each time."""
    if stored.answer == "reject" and stored.signature is None:  # erasing takes the signature, and must not lift it
        return stored
    return structs.replace(stored, signer=listed_signer(stored, policy))


def as_evidence(stored: Approval, policy: Policy) -> Evidence:
    approval = with_checked_signer(stored, policy)
    return Evidence(
        id=approval.id,
        kind=EvidenceKind.ANSWER,
        source=approval.signer or approval.by,
        summary=approval.summary,
        outcome=Outcome.PROCEED if approval.answer == "approve" else Outcome.STOP,
        case_key=approval.case_key,
        signer=approval.signer,
        given=in_utc(approval.date),
        expires=in_utc(approval.expires),
    )


def listed_signer(approval: Approval, policy: Policy) -> str | None:
    if approval.signature is None or policy.signers is None:
        return None
    return signer_of(_signed_bytes(approval), approval.signature, policy.signers, _NAMESPACE)


def _signed_bytes(approval: Approval) -> bytes:
    """Returns what is signed. Stored signatures depend on these exact bytes."""
    bound: tuple[str, ...] = ("answer", "case_key", "reason", "constraints", "by", "date", "expires")
    bound += ("choice", "tests") if approval.choice else ()
    return canonical({"format": 1} | {name: getattr(approval, name) for name in bound})
