"""A worker's life: it shows that it is alive, hands new jobs to DBOS, and takes over those of the dead."""

import contextlib
import re
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from assay.core.errors import AssayError, StorageError
from assay.core.wording import counted, listed
from assay.project.process import Progress
from assay.server.workers.heartbeats import Roster
from assay.server.workers.job import Performer
from assay.server.workers.messages import failed
from assay.server.workers.queue import JobQueue
from assay.server.workers.rate_limit import Rate
from assay.server.workers.tables import opened
from assay.server.workers.workflows import Durable

GRACE = 20  # seconds; container hosts commonly wait 30 before they kill
_PAGE = 100


class Worker:
    def __init__(self, url: str, lease: float, key_urls: Collection[str], say: Progress) -> None:
        self.name = f"worker-{re.sub('[^A-Za-z0-9.-]', '', socket.gethostname())[:40]}-{secrets.token_hex(4)}"
        opened(url)  # which says what is wrong with an address, without repeating it
        # Its connections carry its name, by which the others close them if it falls silent.
        self._url = make_conninfo(
            url, application_name=self.name, connect_timeout=conninfo_to_dict(url).get("connect_timeout", 10)
        )
        self._lease = lease
        self._key_urls = key_urls
        self._say = say
        database = opened(self._url)
        self._board = JobQueue(database)
        self._roster = Roster(database)
        self.rate = Rate(database)

    def serve(self, should_stop: Callable[[], bool]) -> None:
        """Jobs that it hands back may still have threads, so the process must end without waiting for those."""
        stopping = threading.Event()
        stopped = threading.Event()
        with tempfile.TemporaryDirectory(prefix="assay-worker-", ignore_cleanup_errors=True) as scratch:
            performer = Performer(self._url, self.name, self._key_urls, Path(scratch), self._say)
            self._beat()  # before it has a job, or that would look abandoned
            heart = self._repeat(self._beat, self._lease / 5, stopped, "its heartbeat")
            durable = Durable(self._url, self.name, performer.perform)
            self._repeat(lambda: self._enqueue(durable), 0.25, stopping, "looking for new jobs")
            self._repeat(lambda: self._take_over(durable), self._lease / 5, stopping, "watching the others")
            self._repeat(lambda: self._tidy(durable), 600, stopping, "tidying up")
            self._say(f"{self.name} is ready; all workers share {self.rate.per_minute():g} model calls a minute")
            while not should_stop():
                time.sleep(0.1)
            self._say(f"stopping: the jobs under way have {GRACE} seconds")
            stopping.set()
            durable.stop(GRACE)
            stopped.set()
            heart.join()
            with contextlib.suppress(StorageError):  # then its lease runs out
                if count := self._board.hand_back(self.name):
                    self._say(f"handed back {counted(count, 'job')}")
                self._roster.leave(self.name)

    def _beat(self) -> None:
        self._roster.beat(self.name, self._lease)

    def _enqueue(self, durable: Durable) -> None:
        """A submitter only writes to the board, so it needs no DBOS and no worker needs to have run before."""
        while jobs := self._board.new(_PAGE):
            for job in jobs:
                durable.enqueue(job)
            self._board.mark_enqueued(jobs)

    def _take_over(self, durable: Durable) -> None:
        self._beat()  # after a pause, it must not expel itself
        self._roster.expel_the_silent()
        # In this order: a worker is on the roster before it is busy.
        gone = durable.busy_workers() - self._roster.alive()
        if gone and (count := durable.take_over(gone)):
            self._say(f"took over {counted(count, 'job')} from {listed(sorted(gone))}")
        for job in (jobs := durable.given_up()):
            error = StorageError("the workers could not run a job", "see their logs, and run this again")
            self._board.end(job, failed(error, is_the_sheets=False))
        durable.forget(jobs)

    def _tidy(self, durable: Durable) -> None:
        self._board.tidy()
        while jobs := durable.long_done():
            durable.forget(jobs)

    def _repeat(self, duty: Callable[[], None], every: float, until: threading.Event, what: str) -> threading.Thread:
        """Each duty has a thread, since DBOS's calls block while the database is down."""

        def repeat() -> None:
            is_failing = False
            while not until.is_set():
                try:
                    duty()
                    if is_failing:
                        self._say(f"{what} works again")
                    is_failing = False
                except Exception as error:
                    if not is_failing and not until.is_set():
                        cause = error.message if isinstance(error, AssayError) else str(error).partition("\n")[0]
                        self._say(f"{what} failed, and is tried again: {cause}")
                    is_failing = True
                until.wait(every)

        (thread := threading.Thread(target=repeat, daemon=True)).start()
        return thread
