"""Verifies a ledger or its export, in one pass and constant memory."""

import contextlib
from collections.abc import Generator, Iterable, Iterator
from typing import BinaryIO

from msgspec import Struct

from assay.core.errors import StorageError
from assay.ledger.checkpoint import Checkpoint
from assay.ledger.entry import Entry, EntryKind, from_line, is_intact, leaf_of
from assay.ledger.erasure import Erasure
from assay.ledger.merkle import Frontier, leaf_hash
from assay.ledger.store import Ledger, StoredRow
from assay.ledger.transaction import Head, blob_name

MAX_LINE = 64 << 20


class Audit(Struct, frozen=True):
    """How far the entries are sound, and the first problem if there is one."""

    origin: str
    size: int
    root: bytes
    problem: str = ""


class AuditError(Exception):
    """The entries are not those that were written."""


class AuditReader:
    """Takes a ledger's lines in order, for as long as it grows."""

    def __init__(self, checkpoint: Checkpoint | None) -> None:
        self.origin = ""
        self.last = ""
        self.tree = Frontier()
        self._checkpoint = checkpoint
        self._unexplained: dict[str, int] = {}  # the places of erased entries whose erasure has yet to come, by id

    def read_line(self, line: bytes) -> Entry:
        seq = self.tree.size
        try:
            entry = from_line(line) if is_intact(line) else None
        except StorageError:
            entry = None
        if entry is None:
            raise AuditError(f"entry {seq} was edited: it does not match its checksum")
        if entry.seq != seq:
            raise AuditError(f"entry {seq} was removed or reordered: entry {entry.seq} stands in its place")
        if entry.prev != self.last:
            raise AuditError(f"entry {seq} does not follow the one before it: one of them was rewritten")
        self.origin = self.origin or entry.origin
        self._note_erasures(entry)
        hashed = leaf_hash(leaf_of(line))
        self.last = hashed.hex()
        self.tree.add(hashed)
        if self._checkpoint and self._checkpoint.size == self.tree.size:
            self._compare(self._checkpoint)
        return entry

    def read_row(self, row: StoredRow) -> Entry:
        entry = self.read_line(row[0])
        if tuple(row[1:]) != (entry.id, entry.kind, entry.key):
            raise AuditError(f"entry {entry.seq} was edited: it is filed under another name")
        return entry

    def check_head(self, head: Head) -> None:
        """Call it after reading all the entries that `head` counts."""
        if (head.size, head.last) != (self.tree.size, self.last):
            raise AuditError(f"the tail was cut or rewritten: {head.size} entries were written")
        self.origin = self.origin or head.origin

    def check_checkpoint(self) -> None:
        if self._checkpoint and not 0 < self._checkpoint.size <= self.tree.size:
            self._compare(self._checkpoint)

    def check_erasures(self) -> None:
        """Call it only after reading a whole ledger from one snapshot."""
        for seq in self._unexplained.values():
            raise AuditError(f"entry {seq} was edited: its text is gone, and no erasure of it is on record")

    def result(self, problem: str = "") -> Audit:
        return Audit(self.origin, self.tree.size, self.tree.root(), problem)

    def _note_erasures(self, entry: Entry) -> None:
        if entry.erased:
            self._unexplained[entry.id] = entry.seq
        if entry.kind == EntryKind.ERASURE:
            with contextlib.suppress(StorageError):
                for erased in entry.read(Erasure).entries:
                    self._unexplained.pop(erased.id, None)

    def _compare(self, checkpoint: Checkpoint) -> None:
        if self.origin and checkpoint.origin != self.origin:
            raise AuditError(f"the checkpoint is of {checkpoint.origin}, and this ledger is {self.origin}")
        if checkpoint.size > self.tree.size:
            raise AuditError(f"the tail was cut: the checkpoint has {checkpoint.size} entries")
        if checkpoint.root != (self.tree if checkpoint.size else Frontier()).root():
            raise AuditError(f"the first {checkpoint.size} entries are not those of the checkpoint")


def audit_lines(lines: Iterable[bytes], checkpoint: Checkpoint | None = None) -> Audit:
    reader = AuditReader(checkpoint)
    try:
        for line in lines:
            reader.read_line(line)
        reader.check_checkpoint()
        reader.check_erasures()
    except AuditError as error:
        return reader.result(str(error))
    return reader.result()


def audit_store(ledger: Ledger, checkpoint: Checkpoint | None = None) -> Audit:
    """Verifies the lines as for an export, and also the head, the blobs and the columns that look-ups rely on."""
    if not ledger.exists():
        return audit_lines([], checkpoint)
    reader = AuditReader(checkpoint)
    try:
        with ledger.snapshot():
            head = ledger.head()
            for row in ledger.rows():
                reader.read_row(row)
            reader.check_head(head)
            _check_blobs(ledger)
        reader.check_checkpoint()
        reader.check_erasures()
    except (AuditError, StorageError) as error:
        return reader.result(str(error))
    return reader.result()


def audit_in_steps(ledger: Ledger, checkpoint: Checkpoint | None, step: int) -> Generator[int, None, Audit]:
    """Verifies as `audit_store` does, but pauses after each step to yield how many entries it has read.

    A pause may be long, so it holds no snapshot and leaves the ledger closed. A store that cannot be read raises.
    """
    if not ledger.exists():
        return audit_lines([], checkpoint)
    with ledger:
        reader = AuditReader(checkpoint)
        head = ledger.head()
    try:
        for start in range(0, head.size, step):
            with ledger:
                for row in ledger.rows(start, min(start + step, head.size)):
                    reader.read_row(row)
            yield reader.tree.size
        reader.check_head(head)
        with ledger:
            if next(ledger.rows(head.size), None) and ledger.head() == head:
                raise AuditError(f"entries were slipped in after the {head.size} that were written")
            _check_blobs(ledger)
        reader.check_checkpoint()
    except AuditError as error:
        return reader.result(str(error))
    return reader.result()


def _check_blobs(ledger: Ledger) -> None:
    for digest, data in ledger.blobs():
        if blob_name(data) != digest:
            raise AuditError(f"blob {digest[:12]} was edited: it does not match its digest")


def exported_lines(export: BinaryIO) -> Iterator[bytes]:
    """An entry has no white space at its ends, so what an editor or a shell adds there is dropped."""
    while line := export.readline(MAX_LINE):
        if stripped := line.removeprefix(b"\xef\xbb\xbf").strip():
            yield stripped
