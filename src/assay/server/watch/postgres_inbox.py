"""The inbox's table in PostgreSQL. Its schema is apart from the ledger's, which an earlier release can so still use."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from assay.ledger.postgres.database import Connection, PostgresError, database_at, translating_errors
from assay.ledger.postgres.migrations import SchemaSteps
from assay.tasks.inbox.table import InboxRow, InboxTable

# A released step never changes: add one.
MIGRATIONS = (
    """
    CREATE TABLE assay_inbox.revisions (inbox text COLLATE "C" PRIMARY KEY, number bigint NOT NULL);
    CREATE TABLE assay_inbox.records (
        inbox text COLLATE "C", key text COLLATE "C", origin text COLLATE "C" NOT NULL, rank bytea,
        value bytea NOT NULL, PRIMARY KEY (key, inbox));
    CREATE INDEX ON assay_inbox.records (origin, inbox);
    CREATE INDEX ON assay_inbox.records (inbox, rank) WHERE rank IS NOT NULL;
    """,
)
_SCHEMA = SchemaSteps(
    "assay_inbox", int.from_bytes(b"inbox"), MIGRATIONS, "the inbox's tables were set up by a newer Assay"
)
_ADVANCE = """
    INSERT INTO assay_inbox.revisions VALUES (%s, 1)
    ON CONFLICT (inbox) DO UPDATE SET number = revisions.number + 1 RETURNING number
"""
# The planner knows nothing of a table that is still filling, and OFFSET keeps it to one look-up for each key.
_FOUND = """
    unnest(%b::text[]) AS asked,
    LATERAL (SELECT ctid, key, inbox, value FROM assay_inbox.records WHERE key = asked COLLATE "C" OFFSET 0) AS found
    WHERE found.inbox = %s
"""
_DELETE = f"DELETE FROM assay_inbox.records WHERE ctid = ANY(ARRAY(SELECT found.ctid FROM {_FOUND}))"
_PUT = """
    INSERT INTO assay_inbox.records SELECT %s, * FROM unnest(%b::text[], %b::text[], %b::bytea[], %b::bytea[])
    ON CONFLICT (key, inbox) DO UPDATE SET origin = excluded.origin, rank = excluded.rank, value = excluded.value
"""


class PostgresInboxTable(InboxTable):
    def __init__(self, url: str, name: str) -> None:
        self._database = database_at(url)
        self._name = name
        self._is_set_up = False

    def revision(self) -> int:
        rows = self._query("SELECT number FROM assay_inbox.revisions WHERE inbox = %s", self._name)
        return int(rows[0][0]) if rows else 0

    def values(self, keys: Collection[str]) -> list[tuple[str, bytes]]:
        return self._query(f"SELECT key, value FROM {_FOUND}", list(keys), self._name)

    def ranked(self, skipped: int, most: int) -> list[bytes]:
        query = "SELECT value FROM assay_inbox.records WHERE inbox = %s AND rank IS NOT NULL ORDER BY rank"
        return [value for (value,) in self._query(f"{query} LIMIT %s OFFSET %s", self._name, most, skipped)]

    def rows_of(self, origin: str) -> list[InboxRow]:
        query = "SELECT key, origin, rank, value FROM assay_inbox.records WHERE origin = %s AND inbox = %s"
        return self._query(query, origin, self._name)

    def write(self, revision: int, rows: Sequence[InboxRow], deleted: Sequence[str]) -> bool:
        with self._transaction() as connection:
            if connection.execute(_ADVANCE, (self._name,)).fetchone() != (revision + 1,):
                return False
            if deleted:
                connection.execute(_DELETE, (list(deleted), self._name))
            if rows:
                connection.execute(_PUT, (self._name, *map(list, zip(*rows, strict=True))))
            connection.execute("COMMIT")
        return True

    def clear(self, origin: str | None) -> None:
        with self._transaction() as connection:
            connection.execute(_ADVANCE, (self._name,))
            query = "DELETE FROM assay_inbox.records WHERE inbox = %s AND origin = coalesce(%s, origin)"
            connection.execute(query, (self._name, origin))
            connection.execute("COMMIT")

    def _query(self, query: str, *parameters: object) -> list[Any]:
        with self._set_up():
            return self._database.query(query, parameters)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._set_up(), translating_errors(), self._database.begun("BEGIN") as connection:
            yield connection

    @contextlib.contextmanager
    def _set_up(self) -> Iterator[None]:
        """After an error it looks at the schema again, since someone may have dropped it."""
        if not self._is_set_up:
            self._database.set_up(_SCHEMA)
            self._is_set_up = True
        try:
            yield
        except PostgresError:
            self._is_set_up = False
            raise
