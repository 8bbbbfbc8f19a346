"""The workers' tables, which are no part of any ledger, and retries for when the database is down."""

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from assay.core.errors import StorageError
from assay.ledger.postgres.database import Database, PostgresError, database_at
from assay.ledger.postgres.migrations import SchemaSteps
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
_SCHEMA = SchemaSteps(
    "assay_workers", int.from_bytes(b"workers"), MIGRATIONS, "the workers' tables were set up by a newer Assay"
)
_TRIES = 5

T = TypeVar("T")


def open_database(url: str) -> Database:
    database = database_at(url)
    database.set_up(_SCHEMA)
    return database


def with_retries(database: Database, action: Callable[[], T], progress: Progress = silent) -> T:
    """Waits however long the database is down. The action may have been committed, so it must be safe to repeat."""
    for _ in range(_TRIES - 1):
        with contextlib.suppress(PostgresError):
            return action()
        while outage := _outage(database):
            progress(f"waiting for the database: {outage}")
            time.sleep(0.5)
    return action()


def _outage(database: Database) -> str:
    try:
        database.query("SELECT 1")
    except StorageError as error:
        return error.message
    return ""
