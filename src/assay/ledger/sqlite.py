"""The ledger in one SQLite file."""

import contextlib
import errno
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from assay.core.errors import AssayError, StorageError
from assay.ledger.lock import Lock
from assay.ledger.store import END, Ledger, StoredRow
from assay.ledger.transaction import Head, PendingWrites, new_origin
from assay.project.files import make_private, private_folder
from assay.project.network_share import is_on_a_network_share

SCHEMA_VERSION = 1
_SCHEMA = (
    "CREATE TABLE head (origin TEXT NOT NULL, size INTEGER NOT NULL, last TEXT NOT NULL)",
    "CREATE TABLE entries (seq INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL,"
    " key TEXT NOT NULL, leaf BLOB NOT NULL)",
    "CREATE UNIQUE INDEX entries_by_id ON entries (id)",
    "CREATE INDEX entries_by_key ON entries (kind, key)",
    "CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL)",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)
# The column `leaf` holds an entry's whole line. Cast, so that one which someone rewrote as text is reported
# as edited and does not crash the reader.
_LEAF = "CAST(leaf AS BLOB)"
_HEAD = "SELECT origin, size, last FROM head"
_AFTER_ALL = "\U0010ffff"


class SqliteLedger(Ledger):
    def __init__(self, folder: Path) -> None:
        self.path = folder / "ledger.db"
        self._lock: Lock  # open while the database is
        self._db: sqlite3.Connection | None = None
        super().__init__(folder, str(self.path))

    def exists(self) -> bool:
        return self._db is not None or self.path.exists()

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._translating_errors(), self._open() as db:
            db.execute("BEGIN")
            yield

    def rows(self, start: int = 0, stop: int = END) -> Iterator[StoredRow]:
        query = f"SELECT {_LEAF}, id, kind, key FROM entries WHERE seq >= ? AND seq < ? ORDER BY seq"
        return self._rows(query, start or -END, stop)  # so that an audit sees an entry that was put before the first

    def blobs(self) -> Iterator[tuple[str, bytes]]:
        return self._rows("SELECT digest, CAST(data AS BLOB) FROM blobs")

    def purge(self) -> bool:
        with self._translating_errors():
            db = self._open()
            with self._lock:
                db.execute("VACUUM")
                (is_being_read, _, _) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_being_read

    @contextlib.contextmanager
    def _writing(self) -> Iterator[PendingWrites]:
        try:
            db = self._open()
            with self._lock, db:
                db.execute("BEGIN IMMEDIATE")
                writes = PendingWrites(self._as_head(db.execute(_HEAD).fetchone()))
                yield writes
                _write(db, writes)
        except (sqlite3.Error, OSError) as error:
            raise self._translated(error) from error

    def _close(self) -> None:
        if self._db:
            self._db.close()
            self._lock.close()
            self._db = None

    def _head(self) -> Head:
        return self._as_head(next(self._rows(_HEAD), None))

    def _as_head(self, row: tuple[str, int, str] | None) -> Head:
        if row is None:
            raise StorageError(f"the ledger {self.path} has lost its head", "put back a copy of it")
        return Head(*row)

    def _newest(self, kind: str | None, key: str | None, limit: int) -> Iterator[bytes]:
        wanted = {column: value for column, value in (("kind", kind), ("key", key)) if value is not None}
        where = " AND ".join(f"{column} = ?" for column in wanted) or "1"
        query = f"SELECT {_LEAF} FROM entries WHERE {where} ORDER BY seq DESC LIMIT ?"
        return self._column(query, *wanted.values(), limit)

    def _with_id_prefix(self, id_prefix: str) -> list[bytes]:
        return list(self._column(f"SELECT {_LEAF} FROM entries WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2", id_prefix))

    def _has(self, entry_id: str) -> bool:
        return any(self._column("SELECT 1 FROM entries WHERE id = ?", entry_id))

    def _state(self, key: str) -> bytes | None:
        return next(self._column("SELECT CAST(value AS BLOB) FROM state WHERE key = ?", key), None)

    def _state_keys(self, prefix: str) -> list[str]:
        return list(self._column("SELECT key FROM state WHERE key >= ? AND key < ?", prefix, prefix + _AFTER_ALL))

    def _blob(self, digest: str) -> bytes | None:
        return next(self._column("SELECT CAST(data AS BLOB) FROM blobs WHERE digest = ?", digest), None)

    def _column(self, query: str, *parameters: object) -> Iterator[Any]:
        return (value for (value,) in self._rows(query, *parameters))

    def _rows(self, query: str, *parameters: object) -> Iterator[Any]:
        if self.exists():
            with self._translating_errors():
                # Not `yield from`, which would close the cursor of an abandoned read after the connection.
                for row in self._open().execute(query, parameters):  # noqa: UP028
                    yield row

    def _open(self) -> sqlite3.Connection:
        if self._db is None:
            private_folder(self.folder)
            with contextlib.ExitStack() as on_failure:
                self._lock = Lock(self.path.with_suffix(".lock"))
                on_failure.callback(self._lock.close)
                with self._lock:
                    db = sqlite3.connect(self.path, timeout=60, isolation_level=None)
                    on_failure.callback(db.close)
                    for file in self.folder.glob("ledger.*"):  # SQLite gives its other files the database's mode
                        make_private(file)
                    self._prepare(db)
                on_failure.pop_all()
            self._db = db
        return self._db

    def _prepare(self, db: sqlite3.Connection) -> None:
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")  # on macOS, or an entry may stay in the drive's cache
        db.execute("PRAGMA secure_delete = ON")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise AssayError(f"the ledger {self.path} was written by a newer Assay", "upgrade Assay")
        if version == 0:
            self.path.with_name(".gitignore").write_text("*\n")
            db.execute("PRAGMA page_size = 2048")  # an append writes four pages whole: its row, two indexes, the head
            # A write-ahead log needs memory that all of the file's users share.
            db.execute(f"PRAGMA journal_mode = {'DELETE' if is_on_a_network_share(self.folder) else 'WAL'}")
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO head VALUES (?, 0, '')", (new_origin(),))

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._translated(error) from error

    def _translated(self, error: Exception) -> StorageError:
        remedy = "nothing was recorded; check the disk's space and permissions, or put back a copy"
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.OperationalError):
            remedy = f"put back a copy; with none, a person moves {self.path.parent} aside, which ends its tasks"
        if getattr(error, "errno", None) == errno.EROFS:
            remedy = "if an agent's sandbox keeps it read-only, run this command outside that sandbox"
        return StorageError(f"cannot use the ledger {self.path}: {error}", remedy)


def _write(db: sqlite3.Connection, writes: PendingWrites) -> None:
    if writes.rows:
        head = writes.head
        db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", writes.rows.values())
        db.execute("UPDATE head SET origin = ?, size = ?, last = ?", (head.origin, head.size, head.last))
    for entry_id, line in writes.rewritten.items():
        db.execute("UPDATE entries SET leaf = ? WHERE id = ?", (line, entry_id))
    for table, column, values in (("state", "key", writes.states), ("blobs", "digest", writes.blobs)):
        for name, value in values.items():
            if value is None:
                db.execute(f"DELETE FROM {table} WHERE {column} = ?", (name,))
            else:
                db.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (name, value))
