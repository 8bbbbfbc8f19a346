"""Caches which keys have an answer or a constraint. Every decision asks that while holding the lock, and few do."""

from assay.ledger.entry import EntryKind, leaf_of
from assay.ledger.merkle import leaf_hash
from assay.ledger.postgres.database import Connection
from assay.ledger.transaction import Head, PendingWrites

RARE_KINDS = (EntryKind.APPROVAL.value, EntryKind.CONSTRAINT.value)
_LEAF = "SELECT leaf FROM assay.entries WHERE ledger = %s AND seq = %s"
_SINCE = "SELECT kind, key FROM assay.entries WHERE ledger = %s AND kind = ANY(%s) AND seq >= %s"
_EMPTY = Head("", 0, "")


class RareKeys:
    """The kind and key of each of one ledger's entries of those kinds. Use it only under that ledger's lock."""

    def __init__(self) -> None:
        self.is_in_use = False
        self._head = _EMPTY
        self._keys: set[tuple[str, str]] = set()

    def keys(self, connection: Connection, name: str, head: Head) -> set[tuple[str, str]]:
        """Returns them as of `head`. It reads only what other processes have appended since the last call."""
        self.is_in_use = True
        if self._head != head:
            if self._head.size and not self._is_still_there(connection, name):  # as when a backup was put back
                self._head = _EMPTY
                self._keys = set()
            self._keys.update(connection.execute(_SINCE, (name, list(RARE_KINDS), self._head.size)))
            self._head = head
        return self._keys

    def add(self, start: Head, committed: PendingWrites) -> None:
        """Takes note of what this process appended after `start`."""
        if self._head == start:
            self._keys.update((kind, key) for _, _, kind, key, _ in committed.rows.values() if kind in RARE_KINDS)
            self._head = committed.head

    def _is_still_there(self, connection: Connection, name: str) -> bool:
        row = connection.execute(_LEAF, (name, self._head.size - 1), binary=True).fetchone()
        return row is not None and leaf_hash(leaf_of(row[0])).hex() == self._head.last
