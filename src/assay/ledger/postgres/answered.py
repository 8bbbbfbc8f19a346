"""Caches which cases have a person's answer. Every decision asks that while holding the lock, and few have one."""

from assay.ledger.entry import EntryKind, leaf_of
from assay.ledger.merkle import leaf_hash
from assay.ledger.postgres.database import Connection
from assay.ledger.transaction import Head

_SINCE = """
    SELECT (SELECT leaf FROM assay.entries WHERE ledger = %(name)s AND seq = %(size)s::bigint - 1),
        ARRAY(SELECT key FROM assay.entries WHERE ledger = %(name)s AND kind = %(kind)s AND seq >= %(size)s::bigint)
"""
_EMPTY = Head("", 0, "")


class AnsweredKeys:
    """The keys of one ledger's approvals. Use it only under that ledger's lock."""

    def __init__(self) -> None:
        self._head = _EMPTY
        self._keys: set[str] = set()

    def keys(self, connection: Connection, name: str, head: Head) -> set[str]:
        """Returns the keys as of `head`. It reads only what was appended since the last call."""
        while self._head != head:
            asked = {"name": name, "kind": EntryKind.APPROVAL.value, "size": self._head.size}
            ((last, added),) = connection.execute(_SINCE, asked, binary=True)
            if not self._head.size or (last and leaf_hash(leaf_of(last)).hex() == self._head.last):
                self._keys.update(added)
                self._head = head
            else:  # another history, as when a backup was put back
                self._head = _EMPTY
                self._keys = set()
        return self._keys
