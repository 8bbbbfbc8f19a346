"""One process's connections to one database."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from assay.core.errors import AssayError, StorageError
from assay.ledger.postgres.migrations import LEDGER_SCHEMA, SchemaSteps, migrate

Connection = psycopg.Connection[Any]
MOST_READS = 8  # at once; a transaction or a snapshot has a connection beside these
_DEFAULTS: dict[str, Any] = {"connect_timeout": 10, "keepalives_idle": 30, "application_name": "assay"}
# Every query has an index, and a plan made while a table was small is kept when it has grown.
# A client that vanishes must not hold a ledger's lock for hours; and an acknowledged entry is on disk.
# A decision is long enough to be compressed, and lz4 is much quicker than the default.
_SETTINGS = """
    SET enable_seqscan = off; SET jit = off; SET lock_timeout = '5min'; SET tcp_keepalives_idle = 30;
    SET tcp_keepalives_interval = 10; SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)
"""


class PostgresError(StorageError):
    """PostgreSQL could not be reached, or did not do what it was asked."""


class Database:
    def __init__(self, url: str) -> None:
        try:
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except psycopg.Error:  # whose text would repeat the password
            remedy = "write it as postgresql://USER:PASSWORD@HOST/DATABASE"
            raise AssayError("ASSAY_DATABASE_URL is not the address of a PostgreSQL database", remedy) from None
        self._idle: list[Connection] = []
        self._reads = threading.Semaphore(MOST_READS)

    def query(self, query: str, parameters: Sequence[object] = (), held: Connection | None = None) -> list[Any]:
        with translating_errors():
            if held:
                return held.execute(query.encode(), parameters, binary=True).fetchall()
            with self._reads:
                connection, cursor = self._start(query, parameters)
                self._idle.append(connection)
                return cursor.fetchall()

    @contextlib.contextmanager
    def begun(self, statement: str) -> Iterator[Connection]:
        """What the block does not commit is rolled back."""
        with translating_errors():
            connection, _ = self._start(statement, ())
        try:
            yield connection
        finally:
            try:
                connection.rollback()
                self._idle.append(connection)
            except psycopg.Error:
                connection.close()

    def set_up(self, schema: SchemaSteps) -> None:
        """Makes or migrates a schema other than the ledger's."""
        with translating_errors(), self.begun("BEGIN") as connection:
            connection.execute("COMMIT")  # it has shown that the connection is alive, and `migrate` begins its own
            migrate(connection, schema)

    def rebuild(self, tables: Sequence[str]) -> bool:
        """Rewrites the tables' files without the rows that were changed or deleted. Only the tables' owner can."""
        files = "SELECT pg_relation_filenode(name::regclass) FROM unnest(%s::text[]) AS name"
        before = self.query(files, (list(tables),))
        # Others queue behind a rebuild that waits for its lock, so it does not wait long.
        with translating_errors(), self._connect() as connection, contextlib.suppress(psycopg.errors.LockNotAvailable):
            connection.execute("SET lock_timeout = '10s'")
            connection.execute(f"VACUUM (FULL, ANALYZE) {', '.join(tables)}".encode())
        return not set(before) & set(self.query(files, (list(tables),)))

    def _start(self, query: str, parameters: Sequence[object]) -> tuple[Connection, psycopg.Cursor[Any]]:
        """An idle connection may have outlived its server, which shows only when it is used."""
        while True:
            try:
                connection = self._idle.pop()
                is_new = False
            except IndexError:
                connection = self._connect()
                is_new = True
            try:
                return connection, connection.cursor(binary=True).execute(query.encode(), parameters)
            except psycopg.Error:
                is_lost = connection.broken
                connection.close()
                if is_new or not is_lost:
                    raise

    def _connect(self) -> Connection:
        with contextlib.ExitStack() as on_failure:
            connection = psycopg.connect(autocommit=True, **self._options)
            on_failure.callback(connection.close)
            connection.execute(_SETTINGS)
            migrate(connection, LEDGER_SCHEMA)
            on_failure.pop_all()
        return connection


@cache
def database_at(url: str) -> Database:
    return Database(url)


@contextlib.contextmanager
def translating_errors(remedy: str = "nothing was recorded; check ASSAY_DATABASE_URL and the server") -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        cause = str(error).strip().partition("\n")[0]
        raise PostgresError(f"cannot use the ledger in PostgreSQL: {cause}", remedy) from error
