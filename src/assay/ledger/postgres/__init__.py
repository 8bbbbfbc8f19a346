"""Ledgers in a PostgreSQL database, each under a name. It needs the `server` extra."""

import contextlib
import socket
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from assay.core.errors import StorageError
from assay.ledger.postgres.commits import CommitGroup, Writer
from assay.ledger.postgres.database import Connection, database_at
from assay.ledger.postgres.rare_keys import RARE_KINDS
from assay.ledger.store import END, Ledger, StoredRow
from assay.ledger.transaction import Head, PendingWrites

_PAGE = 2000
_BLOB_PAGE = 100
_host = cache(socket.gethostname)  # a system call hands the interpreter to another thread


class PostgresLedger(Ledger):
    def __init__(self, folder: Path, url: str, name: str) -> None:
        super().__init__(folder, f"{name} in PostgreSQL")
        self._database = database_at(url)
        self._name = name
        self._writer = Writer(self._database, name, f"{_host()}:{folder}")
        self._held: Connection | None = None
        self._group: CommitGroup | None = None

    def exists(self) -> bool:
        query = (
            "(SELECT 1 FROM assay.ledgers WHERE name = %s) UNION ALL (SELECT 1 FROM assay.entries WHERE ledger = %s)"
        )
        return bool(self._read(f"{query} LIMIT 1", self._name))

    @contextlib.contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._database.begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as self._held:
            try:
                yield
            finally:
                self._held = None

    def rows(self, start: int = 0, stop: int = END) -> Iterator[StoredRow]:
        query = "SELECT seq, leaf, id, kind, key FROM assay.entries WHERE ledger = %s AND seq >= %s AND seq < %s"
        start = start or -END  # so that an audit sees an entry that was put before the first
        while page := self._read(f"{query} ORDER BY seq LIMIT {_PAGE}", start, stop):
            yield from (row[1:] for row in page)
            start = page[-1][0] + 1

    def blobs(self) -> Iterator[tuple[str, bytes]]:
        query = "SELECT digest, data FROM assay.blobs WHERE ledger = %s AND digest > %s ORDER BY digest"
        after = ""
        while page := self._read(f"{query} LIMIT {_BLOB_PAGE}", after):
            yield from page
            after = page[-1][0]

    def purge(self) -> bool:
        return self._database.rebuild(("assay.entries", "assay.blobs", "assay.state"))

    @contextlib.contextmanager
    def _writing(self) -> Iterator[PendingWrites]:
        with self._writer.turn() as (group, writes):
            self._held = group.connection
            self._group = group
            try:
                yield writes
            finally:
                self._held = self._group = None

    def _close(self) -> None:
        """Connections are borrowed for one statement or transaction, so none is open."""

    def _head(self) -> Head:
        for row in self._read("SELECT origin, size, last FROM assay.ledgers WHERE name = %s"):
            return Head(*row)
        raise StorageError(f"the ledger {self.name} has lost its head", "put back a copy of it")

    def _newest(self, kind: str | None, key: str | None, limit: int) -> Iterator[bytes]:
        if self._group and kind in RARE_KINDS and key is not None and not self._group.may_have(kind, key):
            return
        wanted = {column: value for column, value in (("kind", kind), ("key", key)) if value is not None}
        where = "".join(f" AND {column} = %s" for column in wanted)
        size = min(limit, _PAGE)
        before = END
        query = f"SELECT seq, leaf FROM assay.entries WHERE ledger = %s{where} AND seq < %s ORDER BY seq DESC"
        while page := self._read(f"{query} LIMIT {size}", *wanted.values(), before):
            yield from (leaf for _, leaf in page)
            if len(page) < size:
                return
            before = page[-1][0]

    def _with_id_prefix(self, id_prefix: str) -> list[bytes]:
        query = "SELECT leaf FROM assay.entries WHERE ledger = %s AND id >= %s AND id < %s ORDER BY id LIMIT 2"
        return [leaf for (leaf,) in self._read(query, id_prefix, id_prefix + "g")]

    def _has(self, entry_id: str) -> bool:
        return bool(self._read("SELECT 1 FROM assay.entries WHERE ledger = %s AND id = %s", entry_id))

    def _state(self, key: str) -> bytes | None:
        known = self._group.states if self._group else {}
        if key not in known:
            query = "SELECT value FROM assay.state WHERE ledger = %s AND checkout = %s AND key = %s"
            known[key] = next((value for (value,) in self._read(query, self._writer.owner_of(key), key)), None)
        return known[key]

    def _states(self, keys: Sequence[str]) -> dict[str, bytes | None]:
        query = "SELECT key, checkout, value FROM assay.state WHERE ledger = %s AND key = ANY(%b::text[])"
        asked = [key for key in keys if "\0" not in key]
        rows = self._database.query(query, (self._name, asked), self._held) if asked else []
        return {key: value for key, checkout, value in rows if checkout == self._writer.owner_of(key)}

    def _state_keys(self, prefix: str) -> list[str]:
        query = "SELECT key FROM assay.state WHERE ledger = %s AND checkout IN ('', %s) AND key >= %s AND key < %s"
        return [key for (key,) in self._read(query, self._writer.checkout, prefix, prefix + "\U0010ffff")]

    def _blob(self, digest: str) -> bytes | None:
        rows = self._read("SELECT data FROM assay.blobs WHERE ledger = %s AND digest = %s", digest)
        return next((data for (data,) in rows), None)

    def _read(self, query: str, *parameters: str | int) -> list[Any]:
        if any(isinstance(parameter, str) and "\0" in parameter for parameter in parameters):
            return []  # PostgreSQL's text cannot hold one, and no key does
        return self._database.query(query, (self._name, *parameters), self._held)
