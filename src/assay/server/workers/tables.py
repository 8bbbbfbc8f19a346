"""The workers' tables, which are no part of any ledger, and waiting out a database that is down."""

import time
from collections.abc import Callable
from typing import TypeVar

from assay.core.errors import AssayError, StorageError
from assay.ledger.postgres.database import Database, database_at, translating_errors
from assay.project.process import Progress, silent

# A released step never changes: add one.
MIGRATIONS = (
    """
    CREATE TABLE assay_workers.runs (
        id text PRIMARY KEY, terms bytea NOT NULL, budget bigint NOT NULL, calls bigint NOT NULL DEFAULT 0);
    CREATE TABLE assay_workers.jobs (
        id text PRIMARY KEY, digest text NOT NULL UNIQUE, run text NOT NULL, name text NOT NULL, sheet bytea,
        queued timestamptz NOT NULL DEFAULT clock_timestamp(), is_enqueued boolean NOT NULL DEFAULT false,
        worker text, starts int NOT NULL DEFAULT 0, calls bigint NOT NULL DEFAULT 0,
        outcome bytea, ended timestamptz);
    CREATE INDEX ON assay_workers.jobs (queued) WHERE NOT is_enqueued;
    CREATE INDEX ON assay_workers.jobs (run) WHERE ended IS NULL;
    CREATE INDEX ON assay_workers.jobs (ended);
    CREATE TABLE assay_workers.workers (id text PRIMARY KEY, seen timestamptz NOT NULL, lease interval NOT NULL);
    CREATE TABLE assay_workers.rate (per_minute float8 NOT NULL, last_call timestamptz NOT NULL);
    INSERT INTO assay_workers.rate VALUES (600, 'epoch');
    """,
)
_LOCK = int.from_bytes(b"workers")
_TRIES = 5

T = TypeVar("T")


def opened(url: str) -> Database:
    database = database_at(url)
    with translating_errors(), database.begun("BEGIN") as connection:
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
        if connection.execute("SELECT to_regclass('assay_workers.migrations') IS NULL").fetchall() == [(True,)]:
            connection.execute("CREATE SCHEMA IF NOT EXISTS assay_workers")
            connection.execute("CREATE TABLE assay_workers.migrations (version int PRIMARY KEY, date timestamptz)")
        ((known,),) = connection.execute("SELECT coalesce(max(version), 0) FROM assay_workers.migrations")
        if known > len(MIGRATIONS):
            raise AssayError("the workers' tables were set up by a newer Assay", "upgrade Assay")
        for version in range(known, len(MIGRATIONS)):
            connection.execute(MIGRATIONS[version].encode())
            connection.execute("INSERT INTO assay_workers.migrations VALUES (%s, now())", (version + 1,))
        connection.execute("COMMIT")
    return database


def patiently(database: Database, action: Callable[[], T], progress: Progress = silent) -> T:
    """Waits however long the database is down. The action may have been committed, so it must be safe to repeat."""
    for _ in range(_TRIES - 1):
        try:
            return action()
        except StorageError as error:
            if "PostgreSQL" not in error.message:  # such as a full disk here
                raise
        while trouble := _trouble(database):
            progress(f"waiting for the database: {trouble}")
            time.sleep(0.5)
    return action()


def _trouble(database: Database) -> str:
    try:
        database.read("SELECT 1", ())
    except StorageError as error:
        return error.message
    return ""
