"""The jobs: one for each sheet. A job holds its sheet until it ends, and its outcome until that is fetched."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec

from assay.ledger.postgres.database import Database, translating_errors
from assay.ledger.transaction import new_id
from assay.server.workers.messages import JobOutcome, Order, decoded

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
    terms: bytes  # an Order
    budget: int
    starts: int  # this one included


class Posted(NamedTuple):
    id: str
    name: str
    is_new: bool


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._ask = database.read

    def post(self, order: Order, budget: int, sheets: Iterable[tuple[str, bytes]]) -> list[Posted]:
        """All or none. A sheet that is here under the same order keeps its job."""
        run = new_id()
        terms = msgspec.json.encode(order)
        posted = []
        common = sha256(terms).digest()
        with translating_errors(), self._database.begun("BEGIN") as connection:
            for name, sheet in sheets:
                digest = sha256(common + sha256(sheet).digest() + name.encode()).hexdigest()
                ((job, is_new),) = connection.execute(_POST, (new_id(), digest, run, name, sheet, run))
                posted.append(Posted(job, name, is_new))
            if any(one.is_new for one in posted):
                connection.execute("INSERT INTO assay_workers.runs VALUES (%s, %b, %s)", (run, terms, budget))
            connection.execute("COMMIT")
        return posted

    def count_open(self, jobs: Sequence[str]) -> int:
        query = "SELECT count(*) FROM assay_workers.jobs WHERE id = ANY(%s) AND ended IS NULL"
        return int(self._ask(query, ([*jobs],))[0][0])

    def outcomes(self, jobs: Sequence[str]) -> list[tuple[str, int, JobOutcome]]:
        """Each with its sheet's name, and the calls that it cost."""
        query = "SELECT name, calls, outcome FROM assay_workers.jobs WHERE id = ANY(%s) AND ended IS NOT NULL"
        rows = self._ask(f"{query} ORDER BY queued", ([*jobs],))
        return [(name, calls, decoded(outcome, JobOutcome)) for name, calls, outcome in rows]

    def remove(self, jobs: Sequence[str]) -> None:
        self._ask("DELETE FROM assay_workers.jobs WHERE id = ANY(%s) AND ended IS NOT NULL RETURNING id", ([*jobs],))

    def new(self, most: int) -> list[str]:
        """The oldest of those that DBOS may not know of."""
        query = "SELECT id FROM assay_workers.jobs WHERE NOT is_enqueued ORDER BY queued LIMIT %s"
        return [job for (job,) in self._ask(query, (most,))]

    def mark_enqueued(self, jobs: Sequence[str]) -> None:
        self._ask("UPDATE assay_workers.jobs SET is_enqueued = true WHERE id = ANY(%s) RETURNING id", ([*jobs],))

    def was_interrupted(self, job: str) -> bool:
        return bool(self._ask("SELECT 1 FROM assay_workers.jobs WHERE id = %s AND starts > 0", (job,)))

    def start(self, job: str, worker: str) -> QueuedJob | None:
        """None if it has ended."""
        return next((QueuedJob(job, *row) for row in self._ask(_START, (worker, job))), None)

    def hand_back(self, worker: str) -> int:
        """A start that its worker gives up does not count against the job."""
        query = "UPDATE assay_workers.jobs SET starts = starts - 1, worker = NULL WHERE worker = %s AND ended IS NULL"
        return len(self._ask(f"{query} RETURNING id", (worker,)))

    def end(self, job: str, outcome: JobOutcome) -> None:
        """The first outcome stands."""
        self._ask(_END, (msgspec.json.encode(outcome), job))
        self._ask(_DROP_RUNS, ())

    def tidy(self) -> None:
        query = "DELETE FROM assay_workers.jobs WHERE ended < now() - make_interval(days => %s) RETURNING id"
        self._ask(query, (KEPT_DAYS,))
        self._ask(_DROP_RUNS, ())
