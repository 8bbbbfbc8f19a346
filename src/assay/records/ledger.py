"""The commands that read and verify the ledger: `show`, `log` and `ledger`."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct, structs

from assay.core.decision import Decision
from assay.core.errors import RefusedError
from assay.judge.answers import LaterAnswer, answers_after
from assay.judge.config import policy_at
from assay.judge.decide import read_decision, read_stored_decision
from assay.judge.replay import Replay, replay
from assay.judge.signatures import sign, signer_of
from assay.judge.workspace import workspace_at
from assay.ledger.audit import audit_lines, audit_store, exported_lines
from assay.ledger.checkpoint import Checkpoint, parse_checkpoint
from assay.ledger.entry import Entry, EntryKind, leaf_of
from assay.ledger.erasure import blobs_of
from assay.project.root import Directory

_NAMESPACE = "assay-checkpoint"


class Explanation(Struct, frozen=True):
    """An entry with all that belongs to it."""

    entry: Entry
    decision: Decision | None
    answers: list[LaterAnswer]
    texts: dict[str, str | None]  # its blobs; None for one that was erased


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    entries: int
    root: bytes
    problem: str | None
    checkpoint: int | None = None  # its size
    signer: str | None = None


def show(decision: str, directory: Directory = ".") -> Decision:
    """Returns a recorded decision, given its id or the start of it."""
    with workspace_at(directory) as workspace:
        return workspace.decision(decision)


def explain(entry_id: str, directory: Directory) -> Explanation:
    with workspace_at(directory) as workspace:
        entry = workspace.ledger.get(entry_id)
        if entry.kind == EntryKind.DECISION:
            answers = answers_after(workspace.ledger, read_stored_decision(entry))
            return Explanation(entry, read_decision(workspace.ledger, entry), answers, {})
        blobs = blobs_of(entry.body)
        return Explanation(entry, None, [], {name: workspace.ledger.blob(digest) for name, digest in blobs.items()})


def log(directory: Directory, kind: str | None, limit: int | None) -> Iterator[Entry]:
    with workspace_at(directory) as workspace:
        yield from workspace.ledger.newest(kind, limit=limit or None)


def export(directory: Directory, *, as_leaves: bool = False) -> Iterator[bytes]:
    with workspace_at(directory) as workspace:
        if workspace.ledger.exists():
            with workspace.ledger.snapshot():  # so that an erased entry never comes without its erasure
                yield from (leaf_of(line) if as_leaves else line for line, *_ in workspace.ledger.rows())


def checkpoint(directory: Directory, key: Path | None) -> Checkpoint:
    """Refuses a ledger that does not verify, because its checkpoint would vouch for the damage."""
    with workspace_at(directory) as workspace:
        with workspace.transaction():
            pass  # an empty ledger has an origin too, once it exists
        audit = audit_store(workspace.ledger)
    if audit.problem:
        raise RefusedError(f"the ledger does not verify: {audit.problem}", "put back a copy of it")
    unsigned = Checkpoint(audit.origin, audit.size, audit.root)
    return structs.replace(unsigned, signature=sign(unsigned.body.encode(), key, _NAMESPACE)) if key else unsigned


def verify_ledger(directory: Directory, file: Path | None, checkpoint_file: Path | None) -> Verification:
    saved = None
    if checkpoint_file:
        with checkpoint_file.open(encoding="utf-8-sig", errors="replace") as stream:
            saved = parse_checkpoint(stream.read(1 << 16), str(checkpoint_file))
    with workspace_at(directory) as workspace:
        if file:
            with file.open("rb") as exported:
                audit = audit_lines(exported_lines(exported), saved)
        else:
            audit = audit_store(workspace.ledger, saved)
        signer = None
        if saved and saved.signature is not None:
            signers = policy_at(workspace.project.root).signers
            if (signer := signer_of(saved.body.encode(), saved.signature, signers, _NAMESPACE)) is None:
                problem = "the checkpoint's signature is not valid, or not by a listed key"
                audit = structs.replace(audit, problem=problem)
    return Verification(
        ok=not audit.problem,
        entries=audit.size,
        root=audit.root,
        problem=audit.problem or None,
        checkpoint=saved.size if saved else None,
        signer=signer,
    )


def replay_ledger(directory: Directory) -> Replay:
    with workspace_at(directory) as workspace:
        return replay(workspace.ledger.rows())
