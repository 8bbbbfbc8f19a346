"""Moving a project's SQLite ledger, and those of its server, into PostgreSQL."""

from itertools import islice

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, RefusedError
from assay.guard.supervision import refuse_under_run
from assay.ledger.audit import Audit, audit_store
from assay.ledger.checkpoint import Checkpoint
from assay.ledger.entry import EntryKind, leaf_of
from assay.ledger.erasure import Erasure, apply_erasure
from assay.ledger.sqlite import SqliteLedger
from assay.ledger.store import Ledger
from assay.ledger.stores import DATABASE_URL, database_url
from assay.ledger.transaction import Transaction
from assay.project.root import Directory
from assay.server.team import Team, by_the_server

_ENTRIES = 5000
_BLOBS = 100  # in one transaction
_NOBODY = by_the_server("")


class Moved(Struct, frozen=True):
    project: str
    entries: int
    root: bytes
    others: int  # ledgers that a server here kept for other projects, or as a witness


def move_to_postgres(directory: Directory) -> Moved:
    """It can be interrupted and run again. The files stay as they are."""
    if database_url() is None:
        raise AssayError("say which database", f"set {DATABASE_URL}")
    refuse_under_run(directory)
    team = Team(directory)
    own = team.ledger(team.own)
    records = team.records()
    with SqliteLedger(own.folder) as local, SqliteLedger(records.folder) as kept:
        if not (local.exists() or kept.exists()):
            raise AssayError(f"there is no ledger at {local.name}", "run this in the project whose ledger should move")
        audit = _move(own)
        if records.size() == 0:
            _move(records)
        with records.transaction(_NOBODY) as transaction:  # the team may have tokens of its own already
            _copy_state(kept, transaction, [key for key in kept.state_keys("") if records.state(key) is None])
    others = [(name, origin) for name in team.projects() for origin in ("", *team.origins(name))]
    moved = [_move(team.ledger(*one)) for one in others if one != (team.own, "")]
    return Moved(team.own, audit.size, audit.root, sum(bool(one.size) for one in moved))


def _move(target: Ledger) -> Audit:
    with SqliteLedger(target.folder) as source, SqliteLedger(target.folder) as still:
        if not source.exists():
            return audit_store(source)
        source.head()  # opening it takes the lock too
        with still.exclusive():
            if (audit := audit_store(source)).problem:
                raise RefusedError(f"the ledger {source.name} does not verify: {audit.problem}", "put back a copy")
            _copy(source, target, audit.size)
    if problem := audit.size and audit_store(target, Checkpoint(audit.origin, audit.size, audit.root)).problem:
        raise RefusedError(f"the ledger {target.name} does not verify: {problem}", f"{source.name} is as it was")
    return audit


def _copy(source: Ledger, target: Ledger, size: int) -> None:
    done = min(target.size(), size)
    if done and _leaf_at(source, done - 1) != _leaf_at(target, done - 1):
        remedy = "give this one another name with ASSAY_PROJECT, or have it witnessed: assay ledger push"
        raise RefusedError(f"the ledger {target.name} has another history", remedy)
    blobs = source.blobs()
    while done < size and (some := list(islice(blobs, _BLOBS))):
        with target.transaction(_NOBODY) as transaction:
            for _, data in some:
                transaction.adopt_blob(data)
    for start in range(done, size, _ENTRIES):
        with target.transaction(_NOBODY) as transaction:
            for line, *_ in source.rows(start, start + _ENTRIES):
                if (entry := transaction.adopt(line)).kind == EntryKind.ERASURE:  # of what an earlier run moved
                    apply_erasure(target, transaction, entry.read(Erasure))
            if start + _ENTRIES >= size:
                _copy_state(source, transaction, source.state_keys(""))


def _leaf_at(ledger: Ledger, place: int) -> bytes | None:
    return next((leaf_of(line) for line, *_ in ledger.rows(place, place + 1)), None)


def _copy_state(source: Ledger, transaction: Transaction, keys: list[str]) -> None:
    for key in keys:
        transaction.set_state(key, msgspec.Raw(source.state(key) or b""))
