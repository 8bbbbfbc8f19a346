"""The one limit on model calls, and each run's budget. DBOS's own limiter counts workflows, and would miss retries."""

import threading
import time

from assay.ledger.postgres.database import Database
from assay.server.workers.tables import with_retries

_NEXT = "last_call + make_interval(secs => 60 / per_minute)"
_WAIT = f"""
    SELECT extract(epoch FROM {_NEXT} - clock_timestamp())::float8
    FROM assay_workers.rate, assay_workers.jobs job JOIN assay_workers.runs run ON run.id = job.run
    WHERE job.id = %s AND ended IS NULL AND run.calls < budget
"""
_TAKE = f"""
    WITH turn AS (
        UPDATE assay_workers.rate SET last_call = clock_timestamp() WHERE {_NEXT} <= clock_timestamp() RETURNING 1),
    paid AS (
        UPDATE assay_workers.runs SET calls = calls + 1 FROM turn
        WHERE id = (SELECT run FROM assay_workers.jobs WHERE id = %s) AND calls < budget RETURNING 1)
    UPDATE assay_workers.jobs SET calls = calls + 1 FROM paid WHERE id = %s RETURNING id
"""
_LONGEST_SLEEP = 1.0  # the limit may be raised meanwhile


class RateLimit:
    """Calls are spaced evenly. No turn is booked ahead, so a worker that dies wastes none."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._in_front = threading.Lock()  # one thread of a worker asks at a time

    def per_minute(self) -> float:
        return float(self._database.query("SELECT per_minute FROM assay_workers.rate")[0][0])

    def set(self, per_minute: float) -> None:
        self._database.query("UPDATE assay_workers.rate SET per_minute = %s RETURNING 1", (per_minute,))

    def admit(self, job: str) -> bool:
        """Waits for a turn. Returns False if the run's budget is spent, or another worker has ended the job."""
        with self._in_front:
            return with_retries(self._database, lambda: self._admit(job))

    def _admit(self, job: str) -> bool:
        while rows := self._database.query(_WAIT, (job,)):
            if (wait := rows[0][0]) > 0:
                time.sleep(min(wait, _LONGEST_SLEEP))
            elif self._database.query(_TAKE, (job, job)):
                return True
        return False
