"""`assay ledger move` copies a project's SQLite ledger, and those of its server, into PostgreSQL."""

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
from assay.server.team import Team, server_author

_ENTRIES = 5000
_BLOBS = 100  # in one transaction


class MoveResult(Struct, frozen=True):
    project: str
    entries: int
    root: bytes
    others: int  # ledgers that a server here kept for other projects, or as a witness


def move_to_postgres(directory: Directory) -> MoveResult:
    """It can be interrupted and run again. The files stay as they are."""
    if database_url() is None:
        raise AssayError("say which database", f"set {DATABASE_URL}")
    refuse_under_run(directory)
    team = Team(directory)
    project_ledger = team.ledger(team.default_project)
    server_ledger = team.server_ledger()
    with SqliteLedger(project_ledger.folder) as project_file, SqliteLedger(server_ledger.folder) as server_file:
        if not (project_file.exists() or server_file.exists()):
            raise AssayError(
                f"there is no ledger at {project_file.name}", "run this in the project whose ledger should move"
            )
        audit = _move(project_ledger)
        if server_ledger.size() == 0:
            _move(server_ledger)
        with server_ledger.transaction(server_author()) as transaction:  # the team may have tokens of its own already
            _copy_state(
                server_file,
                transaction,
                [key for key in server_file.state_keys("") if server_ledger.state(key) is None],
            )
    others = [(name, origin) for name in team.projects() for origin in ("", *team.origins(name))]
    moved = [
        _move(team.ledger(name, origin)) for name, origin in others if (name, origin) != (team.default_project, "")
    ]
    return MoveResult(team.default_project, audit.size, audit.root, sum(bool(audit.size) for audit in moved))


def _move(target: Ledger) -> Audit:
    with SqliteLedger(target.folder) as source, SqliteLedger(target.folder) as lock_holder:
        if not source.exists():
            return audit_store(source)
        source.head()  # opening it takes the lock too
        with lock_holder.exclusive():
            if (audit := audit_store(source)).problem:
                raise RefusedError(f"the ledger {source.name} does not verify: {audit.problem}", "put back a copy")
            _copy(source, target, audit.size)
    if problem := audit.size and audit_store(target, Checkpoint(audit.origin, audit.size, audit.root)).problem:
        raise RefusedError(f"the ledger {target.name} does not verify: {problem}", f"{source.name} is as it was")
    return audit


def _copy(source: Ledger, target: Ledger, size: int) -> None:
    copied = min(target.size(), size)
    if copied and _leaf_at(source, copied - 1) != _leaf_at(target, copied - 1):
        remedy = "give this one another name with ASSAY_PROJECT, or have it witnessed: assay ledger push"
        raise RefusedError(f"the ledger {target.name} has another history", remedy)
    blobs = source.blobs()
    while copied < size and (chunk := list(islice(blobs, _BLOBS))):
        with target.transaction(server_author()) as transaction:
            for _, data in chunk:
                transaction.adopt_blob(data)
    for start in range(copied, size, _ENTRIES):
        with target.transaction(server_author()) as transaction:
            for line, *_ in source.rows(start, start + _ENTRIES):
                if (entry := transaction.adopt(line)).kind == EntryKind.ERASURE:  # of what an earlier run moved
                    apply_erasure(target, transaction, entry.read(Erasure))
            if start + _ENTRIES >= size:
                _copy_state(source, transaction, source.state_keys(""))


def _leaf_at(ledger: Ledger, seq: int) -> bytes | None:
    return next((leaf_of(line) for line, *_ in ledger.rows(seq, seq + 1)), None)


def _copy_state(source: Ledger, transaction: Transaction, keys: list[str]) -> None:
    for key in keys:
        transaction.set_state(key, msgspec.Raw(source.state(key) or b""))
