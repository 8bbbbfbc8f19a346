"""A stop that changed only prose leaves a note and opens no ledger. This module enters the decision for it."""

import contextlib
import json
import os
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from assay.core.claims import Case, ClaimType, Level, delivery_claim
from assay.core.decision import Policy
from assay.core.evidence import Receipt, ToolStatus
from assay.core.wording import listed
from assay.judge.decide import Submission, decide
from assay.ledger.entry import Author
from assay.ledger.store import Ledger
from assay.project.names import PROSE_ACCEPTED, SPOOL

PROSE = "prose"


class _Note(Struct, frozen=True):
    id: str
    time: float
    root: str
    place: str
    paths: list[str]
    before: str  # the ids of the two snapshots
    after: str


def import_prose_notes(ledger: Ledger, place: str, author: Author) -> None:
    """A note is deleted only after its entry is durable, and its id keeps it from being entered twice."""
    files = list((ledger.folder / SPOOL).glob(f"*{PROSE_ACCEPTED}")) if os.access(ledger.folder, os.W_OK) else []
    for note in sorted(filter(None, map(_read, files)), key=lambda note: note.time):
        with ledger.transaction(author if note.place == place else _author_of(note, author.actor)) as transaction:
            if not ledger.has(note.id):
                decide(ledger, transaction, _submission(note), datetime.fromtimestamp(note.time, UTC))
    for file in files:
        file.unlink(missing_ok=True)


def _read(file: Path) -> _Note | None:
    with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):  # a path need not be UTF-8
        note = msgspec.convert(json.loads(file.read_bytes()), _Note)
        return note if 0 < note.time < 1e11 else None
    return None


def _author_of(note: _Note, actor: str) -> Author:
    folder = note.place.rpartition(":")[2]
    return Author(folder, note.root.removesuffix(f"/{folder}"), actor)


def _submission(note: _Note) -> Submission:
    paths = [path.encode(errors="replace").decode() for path in note.paths]
    receipt = Receipt(
        id=note.id,
        capability=PROSE,
        version="1",
        claim_types=(ClaimType.DELIVERY,),
        input={"paths": paths, "against": f"the accepted files {note.before}"},
        examined=note.after,
        status=ToolStatus.PASS,
        summary=f"only prose changed, which no test, checker or rule reads: {listed(paths)}",
        headline="only prose changed",
    )
    claim = delivery_claim(PROSE, "No test or checker can see this change.", (receipt.id,), Level.L1)
    case = Case(conflict="Does the change need a run of the tests?", claims=(claim,))
    return Submission(case=case, receipts=(receipt,), contents=note.after, policy=Policy())
