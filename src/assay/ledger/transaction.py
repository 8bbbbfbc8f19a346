"""What one transaction writes. It is gathered in memory, and a store then makes all of it durable at once."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, RefusedError
from assay.ledger.blobs import to_blob
from assay.ledger.entry import FORMAT, Author, Entry, EntryKind, from_line, is_intact, leaf_of, to_line
from assay.ledger.merkle import leaf_hash
from assay.ledger.structure import structure_of
from assay.project.redaction import hide_secrets, hide_secrets_in_json, may_hold_secrets

MAX_KEY = 2000  # bytes; PostgreSQL's indexes hold no longer ones
Row = tuple[int, str, str, str, bytes]  # seq, id, kind, key, line


class Head(Struct, frozen=True):
    origin: str
    size: int
    last: str  # the hash of the last leaf


class PendingWrites(Struct):
    """Writes that are not durable yet. None stands for a state that was dropped, or a blob that was erased."""

    head: Head
    rows: dict[str, Row] = {}
    states: dict[str, bytes | None] = {}
    blobs: dict[str, bytes | None] = {}
    rewritten: dict[str, bytes] = {}  # the lines that lost text to an erasure, by id

    def copy(self) -> "PendingWrites":
        return PendingWrites(self.head, self.rows.copy(), self.states.copy(), self.blobs.copy(), self.rewritten.copy())


class Transaction:
    def __init__(self, writes: PendingWrites, author: Author, stored_blob: Callable[[str], bytes | None]) -> None:
        self._writes = writes
        self.author = author
        self._stored_blob = stored_blob

    def append(self, kind: EntryKind, summary: str, body: object, *, id: str = "", key: str = "") -> Entry:
        """Secrets in the summary and the body are redacted, but a body that can be signed is stored as it is."""
        head = self._writes.head
        kept = structure_of(body)
        encoded = msgspec.json.encode(body)
        if may_hold_secrets(f"{summary} {encoded.decode()}"):
            summary = hide_secrets(summary)
            encoded = encoded if hasattr(body, "signature") else hide_secrets_in_json(encoded, kept)
        entry = Entry(
            format=FORMAT,
            origin=head.origin,
            seq=head.size,
            prev=head.last,
            id=id or new_id(),
            date=datetime.now(UTC),
            kind=kind.value,
            key=key,
            project=self.author.project,
            worktree=self.author.worktree,
            actor=self.author.actor,
            summary=summary,
            body=msgspec.Raw(encoded),
        )
        self._add(entry, *to_line(entry, kept))
        return entry

    def adopt(self, line: bytes) -> Entry:
        """Appends another store's entry, byte for byte. The first one gives an empty ledger its origin."""
        head = self._writes.head
        if not is_intact(line) or b"\n" in line:
            raise RefusedError(f"entry {head.size} was edited: it does not match its checksum")
        entry = from_line(line)
        if (entry.seq, entry.prev) != (head.size, head.last) or (head.size and entry.origin != head.origin):
            raise RefusedError(f"entry {entry.seq} does not follow the {head.size:,} on record")
        self._add(entry, line, leaf_of(line))
        return entry

    def rewrite(self, entry_id: str, line: bytes) -> None:
        """Replaces an entry's line with one that has the same leaf."""
        self._writes.rewritten[entry_id] = line

    def set_state(self, key: str, value: object) -> None:
        self._writes.states[_checked_key(key)] = msgspec.json.encode(value)

    def drop_state(self, key: str) -> None:
        self._writes.states[_checked_key(key)] = None

    def put_blob(self, text: str, is_redacted: bool = False) -> str:
        return self.adopt_blob(to_blob(text, is_redacted))

    def adopt_blob(self, data: bytes) -> str:
        self._writes.blobs[digest := blob_name(data)] = data
        return digest

    def erase_blob(self, digest: str) -> bool:
        was_there = self._stored_blob(digest) is not None
        self._writes.blobs[_checked_key(digest)] = None
        return was_there

    def _add(self, entry: Entry, line: bytes, leaf: bytes) -> None:
        if entry.id in self._writes.rows:
            raise RefusedError(f"two entries have the id {entry.id}")
        _checked_key(entry.id + entry.kind + entry.key)
        self._writes.rows[entry.id] = (entry.seq, entry.id, entry.kind, entry.key, line)
        self._writes.head = Head(entry.origin, entry.seq + 1, leaf_hash(leaf).hex())


def new_id() -> str:
    return os.urandom(8).hex()


def new_origin() -> str:
    return f"assay/{new_id()}"


def blob_name(data: bytes) -> str:
    return sha256(data).hexdigest()


def _checked_key(key: str) -> str:
    if "\0" in key or len(key.encode()) > MAX_KEY:
        raise AssayError(f"the name {key[:60]!r} has a NUL in it, or over {MAX_KEY:,} bytes", "use a plainer one")
    return key
