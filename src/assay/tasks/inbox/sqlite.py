"""The inbox's table in a SQLite file of its own, so that it never waits for a ledger's lock or delays a decision."""

import contextlib
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from assay.core.errors import StorageError
from assay.ledger.lock import locked
from assay.project.files import private_folder
from assay.tasks.inbox.table import InboxRow, InboxTable

# A crash may lose the last writes, whose entries are then read again.
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS records (
        key TEXT PRIMARY KEY, origin TEXT NOT NULL, rank BLOB, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS records_by_origin ON records (origin);
    CREATE INDEX IF NOT EXISTS records_by_rank ON records (rank) WHERE rank IS NOT NULL;
    CREATE TABLE IF NOT EXISTS revision (id INTEGER PRIMARY KEY, number INTEGER NOT NULL);
    INSERT OR IGNORE INTO revision VALUES (0, 0);
"""
_VALUE = "CAST(value AS BLOB)"


class SqliteInboxTable(InboxTable):
    """It is for one thread at a time."""

    def __init__(self, path: Path, *, in_memory: bool = False) -> None:
        self._path = path
        self._db = sqlite3.connect(":memory:", isolation_level=None) if in_memory else None
        if self._db:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def revision(self) -> int:
        return int(self._query("SELECT coalesce(max(number), 0) FROM revision")[0][0])

    def values(self, keys: Collection[str]) -> list[tuple[str, bytes]]:
        query = f"SELECT key, {_VALUE} FROM records WHERE key IN (SELECT value FROM json_each(?))"
        return self._query(query, msgspec.json.encode(list(keys)).decode())

    def ranked(self, skipped: int, most: int) -> list[bytes]:
        query = f"SELECT {_VALUE} FROM records WHERE rank IS NOT NULL ORDER BY rank LIMIT ? OFFSET ?"
        return [value for (value,) in self._query(query, most, skipped)]

    def rows_of(self, origin: str) -> list[InboxRow]:
        return self._query(f"SELECT key, origin, rank, {_VALUE} FROM records WHERE origin = ?", origin)

    def write(self, revision: int, rows: Sequence[InboxRow], deleted: Sequence[str]) -> bool:
        with self._opened() as db, db:
            db.execute("BEGIN IMMEDIATE")
            if self.revision() != revision:
                return False
            db.execute("INSERT OR REPLACE INTO revision VALUES (0, ?)", (revision + 1,))
            db.executemany("DELETE FROM records WHERE key = ?", [(key,) for key in deleted])
            db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", rows)
        return True

    def clear(self, origin: str | None) -> None:
        with self._opened() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("UPDATE revision SET number = number + 1")
            db.execute("DELETE FROM records WHERE origin = coalesce(?, origin)", (origin,))

    def _query(self, query: str, *parameters: object) -> list[Any]:
        with self._opened() as db:
            return db.execute(query, parameters).fetchall()

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """After an error the file is opened anew, and a damaged one is deleted."""
        try:
            if self._db is None:
                private_folder(self._path.parent)
                with locked(self._path.with_suffix(".lock")):
                    self._db = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
                    self._db.executescript(_SCHEMA)
            yield self._db
        except (sqlite3.Error, OSError) as error:
            self.close()
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                for file in self._path.parent.glob(f"{self._path.name}*"):
                    file.unlink(missing_ok=True)
            remedy = "try again; check the disk's space, or delete the file, which Assay then makes again"
            raise StorageError(f"cannot use the inbox in {self._path}: {error}", remedy) from error
