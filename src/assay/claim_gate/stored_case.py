"""A case on record: its claims, and where it stands in the lifecycle."""

import msgspec
from msgspec import Struct

from assay.claim_gate.case_file import CaseFile
from assay.claim_gate.unresolved import Unresolved
from assay.core.errors import AssayError
from assay.core.lifecycle import State
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger
from assay.ledger.transaction import Transaction

DOCKET_FORMAT = 1


class StoredCase(Struct, frozen=True, kw_only=True):
    format: int = DOCKET_FORMAT
    id: str
    state: State
    case: CaseFile
    base: str | None = None  # the commit that facts must have been in
    decision: str | None = None
    escalated: bool = False  # an agent called for a person, so only a person lets it go on
    decided: CaseFile | None = None  # with a receipt in place of each call
    changed: frozenset[str] = frozenset()  # the files of the change, at that decision
    unresolved: tuple[str, ...] = ()  # the ids of what stood against it then
    failures: tuple[Unresolved, ...] = ()  # all that it ever had: each needs a pass whenever it is decided
    waited_for: frozenset[str] = frozenset()  # the triggers that its claims have brought
    executed_by: tuple[str, ...] = ()  # the agents that carried out the work


def read_stored_case(ledger: Ledger, name: str) -> StoredCase:
    """By its own id, or by that of a decision on it."""
    entry = ledger.get(name)
    alias = ledger.state(f"case of {entry.id}")
    if (stored := ledger.state(f"case {msgspec.json.decode(alias) if alias else entry.id}")) is None:
        raise AssayError(f"{entry.id} is no case, nor a decision on one", "assay case list")
    if msgspec.json.decode(stored)["format"] > DOCKET_FORMAT:
        raise AssayError(f"case {entry.id} was made by a newer Assay", "upgrade Assay")
    return msgspec.json.decode(stored, type=StoredCase)


def docket_of(ledger: Ledger, decision_id: str) -> StoredCase | None:
    """None for a decision on no case, such as the code gate's."""
    return read_stored_case(ledger, decision_id) if ledger.state(f"case of {decision_id}") else None


def save_stored_case(
    transaction: Transaction, docket: StoredCase, summary: str, body: object, is_new: bool = False
) -> None:
    transaction.append(EntryKind.CASE, summary, body, id=docket.id if is_new else "", key=docket.id)
    transaction.set_state(f"case {docket.id}", docket)
    if docket.decision:
        transaction.set_state(f"case of {docket.decision}", docket.id)
