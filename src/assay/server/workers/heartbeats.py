"""Heartbeats show which workers are alive. Every time is the database's, so the machines' clocks need not agree."""

from assay.ledger.postgres.database import Database

# No heartbeat could arrive while the database was down, so its start counts as one.
_IS_ALIVE = "greatest(seen, pg_postmaster_start_time()) + lease > now()"
_BEAT = """
    INSERT INTO assay_workers.workers VALUES (%s, now(), make_interval(secs => %s))
    ON CONFLICT (id) DO UPDATE SET seen = now() RETURNING id
"""
_DISCONNECT = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = %s AND datname = current_database() AND usename = current_user
"""


class Heartbeats:
    def __init__(self, database: Database) -> None:
        self._query = database.query

    def beat(self, worker: str, lease: float) -> None:
        self._query(_BEAT, (worker, lease))

    def leave(self, worker: str) -> None:
        self._query("DELETE FROM assay_workers.workers WHERE id = %s RETURNING id", (worker,))

    def alive(self) -> set[str]:
        return {worker for (worker,) in self._query(f"SELECT id FROM assay_workers.workers WHERE {_IS_ALIVE}")}

    def remove_silent(self) -> None:
        """A worker that is only paused may hold a ledger's lock, so its connections are closed. It can come back."""
        for (worker,) in self._query(f"SELECT id FROM assay_workers.workers WHERE NOT {_IS_ALIVE}"):
            self._query(_DISCONNECT, (worker,))
            self._query(f"DELETE FROM assay_workers.workers WHERE id = %s AND NOT {_IS_ALIVE} RETURNING id", (worker,))
