"""The queue has one job for each sheet. A job holds its sheet until it ends, and its outcome until that is fetched."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from assay.ledger.postgres.database import Database, translating_errors
from assay.ledger.transaction import new_id
from assay.server.workers.messages import JobOutcome, JobSettings, decode

KEPT_DAYS = 7  # for an outcome that nobody fetches

# The update that changes nothing makes a job that is there already return its id.
_POST = """
    INSERT INTO assay_workers.jobs (id, digest, run, name, sheet) VALUES (%s, %s, %s, %s, %b)
    ON CONFLICT (digest) DO UPDATE SET name = excluded.name RETURNING id, run = %s
"""
_START = """
    UPDATE assay_workers.jobs job SET starts = starts + 1, worker = %s FROM assay_workers.runs run
    WHERE job.id = %s AND ended IS NULL AND run.id = job.run RETURNING name, sheet, terms, budget, starts
"""
_END = """
    UPDATE assay_workers.jobs SET outcome = %b, ended = now(), sheet = NULL, is_enqueued = true
    WHERE id = %s AND ended IS NULL RETURNING run
"""
_DROP_RUNS = """
    DELETE FROM assay_workers.runs run
    WHERE NOT EXISTS (SELECT FROM assay_workers.jobs WHERE jobs.run = run.id AND ended IS NULL) RETURNING id
"""


class QueuedJob(NamedTuple):
    id: str
    name: str
    sheet: bytes
    settings: bytes  # JobSettings, as JSON
    budget: int
    starts: int  # this one included


class PostedJob(NamedTuple):
    id: str
    name: str
    is_new: bool


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._query = database.query

    def post(self, settings: JobSettings, budget: int, sheets: Iterable[tuple[str, bytes]]) -> list[PostedJob]:
        """Queues all the sheets or none. A sheet that is already queued with the same settings keeps its job."""
        run = new_id()
        encoded = msgspec.json.encode(settings)
        posted = []
        common = sha256(encoded).digest()
        with translating_errors(), self._database.begun("BEGIN") as connection:
            for name, sheet in sheets:
                digest = sha256(common + sha256(sheet).digest() + name.encode()).hexdigest()
                ((job, is_new),) = connection.execute(_POST, (new_id(), digest, run, name, sheet, run))
                posted.append(PostedJob(job, name, is_new))
            if any(job.is_new for job in posted):
                connection.execute("INSERT INTO assay_workers.runs VALUES (%s, %b, %s)", (run, encoded, budget))
            connection.execute("COMMIT")
        return posted

    def count_open(self, jobs: Sequence[str]) -> int:
        query = "SELECT count(*) FROM assay_workers.jobs WHERE id = ANY(%s) AND ended IS NULL"
        return int(self._query(query, ([*jobs],))[0][0])

    def outcomes(self, jobs: Sequence[str]) -> list[tuple[str, int, JobOutcome]]:
        """Returns each outcome with its sheet's name and the number of model calls that it cost."""
        query = "SELECT name, calls, outcome FROM assay_workers.jobs WHERE id = ANY(%s) AND ended IS NOT NULL"
        rows = self._query(f"{query} ORDER BY queued", ([*jobs],))
        return [(name, calls, decode(outcome, JobOutcome)) for name, calls, outcome in rows]

    def remove(self, jobs: Sequence[str]) -> None:
        self._query("DELETE FROM assay_workers.jobs WHERE id = ANY(%s) AND ended IS NOT NULL RETURNING id", ([*jobs],))

    def new(self, most: int) -> list[str]:
        """Returns the oldest jobs that DBOS may not know of."""
        query = "SELECT id FROM assay_workers.jobs WHERE NOT is_enqueued ORDER BY queued LIMIT %s"
        return [job for (job,) in self._query(query, (most,))]

    def mark_enqueued(self, jobs: Sequence[str]) -> None:
        self._query("UPDATE assay_workers.jobs SET is_enqueued = true WHERE id = ANY(%s) RETURNING id", ([*jobs],))

    def was_interrupted(self, job: str) -> bool:
        return bool(self._query("SELECT 1 FROM assay_workers.jobs WHERE id = %s AND starts > 0", (job,)))

    def start(self, job: str, worker: str) -> QueuedJob | None:
        """Returns None if the job has ended."""
        return next((QueuedJob(job, *row) for row in self._query(_START, (worker, job))), None)

    def hand_back(self, worker: str) -> int:
        """A start that its worker gives up does not count against the job."""
        query = "UPDATE assay_workers.jobs SET starts = starts - 1, worker = NULL WHERE worker = %s AND ended IS NULL"
        return len(self._query(f"{query} RETURNING id", (worker,)))

    def end(self, job: str, outcome: JobOutcome) -> None:
        """If the job has ended already, its first outcome stands."""
        self._query(_END, (msgspec.json.encode(outcome), job))
        self._query(_DROP_RUNS)

    def tidy(self) -> None:
        query = "DELETE FROM assay_workers.jobs WHERE ended < now() - make_interval(days => %s) RETURNING id"
        self._query(query, (KEPT_DAYS,))
        self._query(_DROP_RUNS)
