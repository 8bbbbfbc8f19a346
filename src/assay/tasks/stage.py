"""A stage says how far alignment has come while no task is open. The first freeze ends it."""

from msgspec import Struct

from assay.ledger.store import Ledger
from assay.ledger.stored_state import read_state
from assay.ledger.transaction import Transaction
from assay.tasks.state import Phase

FORMAT = 1


class Stage(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    phase: Phase
    decision: str


def read_stage(ledger: Ledger, place: str) -> Stage | None:
    return read_state(ledger, f"alignment {place}", Stage, FORMAT, "the alignment's record")


def save_stage(transaction: Transaction, place: str, stage: Stage | None) -> None:
    if stage:
        transaction.set_state(f"alignment {place}", stage)
    else:
        transaction.drop_state(f"alignment {place}")
