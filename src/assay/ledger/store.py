"""What every store of a ledger promises, together with the state that changes with its entries.

A store reads what is durable. This class lays the open transaction's writes over that.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Self

from assay.core.errors import AssayError
from assay.ledger.entry import Author, Entry, from_line
from assay.ledger.transaction import Head, PendingWrites, Transaction, blob_name

END = 1 << 62
StoredRow = tuple[bytes, str, str, str]  # a line, with the id, kind and key that it is filed under
_NOTHING = PendingWrites(Head("", 0, ""))


class Ledger(ABC):
    """A context manager, for one thread. Reading a ledger that does not exist yet creates nothing."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder  # for seals and the spool, which are files wherever the entries are
        self.name = name
        self._pending = _NOTHING

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    @contextlib.contextmanager
    def transaction(self, author: Author) -> Iterator[Transaction]:
        """All that is done inside is durable on return, or none of it is. No other transaction runs meanwhile."""
        with self._writing() as self._pending:
            try:
                yield Transaction(self._pending, author, self.blob_bytes)
            finally:
                self._pending = _NOTHING

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """No transaction is under way inside."""
        with self.transaction(Author("", "", "")):
            yield

    def head(self) -> Head:
        """Of a ledger that exists."""
        return self._head() if self._pending is _NOTHING else self._pending.head

    def size(self) -> int:
        return self.head().size if self.exists() else 0

    def newest(self, kind: str | None = None, key: str | None = None, limit: int | None = None) -> Iterator[Entry]:
        rows = reversed(self._pending.rows.values())
        pending = [row[4] for row in rows if kind in (None, row[2]) and key in (None, row[3])]
        return map(from_line, islice(chain(pending, self._newest(kind, key, limit or END)), limit))

    def get(self, id_prefix: str) -> Entry:
        found = []
        if start := id_prefix.strip().lower():
            pending = (row[4] for name, row in self._pending.rows.items() if name.startswith(start))
            found = [*pending, *self._starting(start)]
        if len(found) != 1:
            problem = "several entries have ids that start with" if found else "no entry has the id"
            raise AssayError(f"{problem} {id_prefix!r}", "assay log lists them")
        return from_line(found[0])

    def line(self, entry_id: str) -> bytes | None:
        """Of a durable entry, by its whole id."""
        stored = (line for line in self._starting(entry_id) if from_line(line).id == entry_id)
        return self._pending.rewritten.get(entry_id) or next(stored, None)

    def has(self, entry_id: str) -> bool:
        return entry_id in self._pending.rows or self._has(entry_id)

    def state(self, key: str) -> bytes | None:
        return self._pending.states[key] if key in self._pending.states else self._state(key)

    def state_keys(self, prefix: str) -> list[str]:
        pending = self._pending.states
        kept = [key for key in self._state_keys(prefix) if key not in pending]
        return sorted(kept + [key for key, value in pending.items() if value is not None and key.startswith(prefix)])

    def blob(self, digest: str) -> str | None:
        """None if it was erased, or no longer matches its name."""
        data = self.blob_bytes(digest)
        return data.decode(errors="replace") if data is not None and blob_name(data) == digest else None

    def blob_bytes(self, digest: str) -> bytes | None:
        return self._pending.blobs[digest] if digest in self._pending.blobs else self._blob(digest)

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        """Reads inside see one moment, whatever is appended meanwhile."""

    @abstractmethod
    def rows(self, start: int = 0, stop: int = END) -> Iterator[StoredRow]:
        """The durable lines in order, by their place in the ledger."""

    @abstractmethod
    def blobs(self) -> Iterator[tuple[str, bytes]]:
        """The durable ones, each with the name that it is filed under."""

    @abstractmethod
    def purge(self) -> bool:
        """Rewrites the store's files, outside a transaction, so that they keep nothing erased. False if it cannot."""

    @abstractmethod
    def _writing(self) -> contextlib.AbstractContextManager[PendingWrites]:
        """Takes the ledger's lock, and commits the batch unless the block raises."""

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _head(self) -> Head: ...

    @abstractmethod
    def _newest(self, kind: str | None, key: str | None, limit: int) -> Iterator[bytes]: ...

    @abstractmethod
    def _starting(self, id_prefix: str) -> list[bytes]:
        """At most two lines."""

    @abstractmethod
    def _has(self, entry_id: str) -> bool: ...

    @abstractmethod
    def _state(self, key: str) -> bytes | None: ...

    @abstractmethod
    def _state_keys(self, prefix: str) -> list[str]: ...

    @abstractmethod
    def _blob(self, digest: str) -> bytes | None: ...
