"""What every store of a ledger promises, together with the state that changes with its entries.

A store reads what is durable. This class lays the open transaction's writes over that.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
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
    """A ledger is a context manager, for one thread. Reading one that does not exist yet creates nothing."""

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
        """Keeps other transactions out while the block runs."""
        with self.transaction(Author("", "", "")):
            yield

    def head(self) -> Head:
        """The ledger must exist."""
        return self._head() if self._pending is _NOTHING else self._pending.head

    def size(self) -> int:
        return self.head().size if self.exists() else 0

    def newest(self, kind: str | None = None, key: str | None = None, limit: int | None = None) -> Iterator[Entry]:
        rows = reversed(self._pending.rows.values())
        pending = [row[4] for row in rows if kind in (None, row[2]) and key in (None, row[3])]
        return map(from_line, islice(chain(pending, self._newest(kind, key, limit or END)), limit))

    def get(self, id_prefix: str) -> Entry:
        lines = []
        if start := id_prefix.strip().lower():
            pending = (row[4] for name, row in self._pending.rows.items() if name.startswith(start))
            lines = [*pending, *self._with_id_prefix(start)]
        if len(lines) != 1:
            problem = "several entries have ids that start with" if lines else "no entry has the id"
            raise AssayError(f"{problem} {id_prefix!r}", "assay log lists them")
        return from_line(lines[0])

    def line(self, entry_id: str) -> bytes | None:
        """Returns the line of a durable entry, given its whole id."""
        stored = (line for line in self._with_id_prefix(entry_id) if from_line(line).id == entry_id)
        return self._pending.rewritten.get(entry_id) or next(stored, None)

    def has(self, entry_id: str) -> bool:
        return entry_id in self._pending.rows or self._has(entry_id)

    def state(self, key: str) -> bytes | None:
        return self._pending.states[key] if key in self._pending.states else self._state(key)

    def states(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Returns those that exist. It is quicker than asking for each."""
        values = self._states(keys) | {key: self._pending.states[key] for key in keys if key in self._pending.states}
        return {key: value for key, value in values.items() if value is not None}

    def state_keys(self, prefix: str) -> list[str]:
        pending = self._pending.states
        kept = [key for key in self._state_keys(prefix) if key not in pending]
        return sorted(kept + [key for key, value in pending.items() if value is not None and key.startswith(prefix)])

    def blob(self, digest: str) -> str | None:
        """Returns None if the blob was erased, or no longer matches its digest."""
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
        """Yields the durable entries from `start` to before `stop`, in order."""

    @abstractmethod
    def blobs(self) -> Iterator[tuple[str, bytes]]:
        """Yields the durable blobs, each with the digest that it is filed under."""

    @abstractmethod
    def purge(self) -> bool:
        """Rewrites the files so that they keep nothing erased.

        Returns False if it cannot. Call it outside a transaction.
        """

    @abstractmethod
    def _writing(self) -> contextlib.AbstractContextManager[PendingWrites]:
        """Takes the ledger's lock, and commits the writes unless the block raises."""

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _head(self) -> Head: ...

    @abstractmethod
    def _newest(self, kind: str | None, key: str | None, limit: int) -> Iterator[bytes]: ...

    @abstractmethod
    def _with_id_prefix(self, id_prefix: str) -> list[bytes]:
        """Returns at most two lines, which is enough to tell whether the prefix is ambiguous."""

    @abstractmethod
    def _has(self, entry_id: str) -> bool: ...

    @abstractmethod
    def _state(self, key: str) -> bytes | None: ...

    def _states(self, keys: Sequence[str]) -> dict[str, bytes | None]:
        return {key: self._state(key) for key in keys}

    @abstractmethod
    def _state_keys(self, prefix: str) -> list[str]: ...

    @abstractmethod
    def _blob(self, digest: str) -> bytes | None: ...
