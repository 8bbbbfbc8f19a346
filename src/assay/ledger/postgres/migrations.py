"""The steps that make the tables. A released step never changes: add one."""

from typing import Any, NamedTuple

import psycopg

from assay.core.errors import AssayError


class SchemaSteps(NamedTuple):
    name: str
    lock: int  # an advisory lock, held while the steps run
    steps: tuple[str, ...]
    too_new: str  # the message for a database that has more steps than these


MIGRATIONS = (
    """
    CREATE TABLE assay.ledgers (
        name text COLLATE "C" PRIMARY KEY, origin text NOT NULL, size bigint NOT NULL, last text NOT NULL);
    CREATE TABLE assay.entries (
        ledger text COLLATE "C", seq bigint, id text COLLATE "C" NOT NULL, kind text COLLATE "C" NOT NULL,
        key text COLLATE "C" NOT NULL, leaf bytea NOT NULL, PRIMARY KEY (ledger, seq));
    CREATE UNIQUE INDEX entries_by_id ON assay.entries (id, ledger);
    CREATE INDEX entries_by_key ON assay.entries (ledger, kind, key, seq);
    CREATE TABLE assay.blobs (
        ledger text COLLATE "C", digest text COLLATE "C", data bytea NOT NULL, PRIMARY KEY (ledger, digest));
    CREATE TABLE assay.state (
        ledger text COLLATE "C", checkout text COLLATE "C", key text COLLATE "C", value bytea NOT NULL,
        PRIMARY KEY (ledger, key, checkout));
    """,
)
LEDGER_SCHEMA = SchemaSteps(
    "assay", int.from_bytes(b"assay"), MIGRATIONS, "the PostgreSQL database was set up by a newer Assay"
)


def migrate(connection: psycopg.Connection[Any], schema: SchemaSteps) -> None:
    """Call it outside a transaction. An up-to-date database is only read, so any role can use it."""
    if _version(connection, schema) == len(schema.steps):
        return
    table = f"{schema.name}.migrations"
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (schema.lock,))
        # This comes first: reading the catalog drops what the connection cached before it waited for the lock.
        known = _version(connection, schema)
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema.name}".encode())
        connection.execute(f"CREATE TABLE IF NOT EXISTS {table} (version int PRIMARY KEY, date timestamptz)".encode())
        for version in range(known, len(schema.steps)):
            connection.execute(schema.steps[version].encode())
            connection.execute(f"INSERT INTO {table} VALUES (%s, now())".encode(), (version + 1,))


def _version(connection: psycopg.Connection[Any], schema: SchemaSteps) -> int:
    exists = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = %s AND tablename = 'migrations'"
    if not connection.execute(exists, (schema.name,)).fetchall():
        return 0
    ((version,),) = connection.execute(f"SELECT coalesce(max(version), 0) FROM {schema.name}.migrations".encode())
    if version > len(schema.steps):
        raise AssayError(schema.too_new, "upgrade Assay")
    return int(version)
