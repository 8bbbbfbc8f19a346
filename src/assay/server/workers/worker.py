"""A worker sends heartbeats, hands new jobs to DBOS, and takes over the jobs of dead workers."""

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
from assay.server.workers.heartbeats import Heartbeats
from assay.server.workers.job import JobRunner
from assay.server.workers.messages import failed_outcome
from assay.server.workers.queue import JobQueue
from assay.server.workers.rate_limit import RateLimit
from assay.server.workers.tables import open_database
from assay.server.workers.workflows import Workflows

GRACE = 20  # seconds; container hosts commonly wait 30 before they kill
_PAGE = 100


class Worker:
    def __init__(self, url: str, lease: float, key_urls: Collection[str], log: Progress) -> None:
        self.name = f"worker-{re.sub('[^A-Za-z0-9.-]', '', socket.gethostname())[:40]}-{secrets.token_hex(4)}"
        open_database(url)  # which says what is wrong with an address, without repeating it
        # Its connections carry its name, by which the others close them if it falls silent.
        self._url = make_conninfo(
            url, application_name=self.name, connect_timeout=conninfo_to_dict(url).get("connect_timeout", 10)
        )
        self._lease = lease
        self._key_urls = key_urls
        self._log = log
        database = open_database(self._url)
        self._queue = JobQueue(database)
        self._heartbeats = Heartbeats(database)
        self.rate = RateLimit(database)

    def serve(self, should_stop: Callable[[], bool]) -> None:
        """Jobs that it hands back may still have threads, so the process must end without waiting for those."""
        stopping = threading.Event()
        stopped = threading.Event()
        with tempfile.TemporaryDirectory(prefix="assay-worker-", ignore_cleanup_errors=True) as scratch:
            runner = JobRunner(self._url, self.name, self._key_urls, Path(scratch), self._log)
            self._beat()  # before it has a job, or that would look abandoned
            heartbeat = self._repeat(self._beat, self._lease / 5, stopped, "its heartbeat")
            workflows = Workflows(self._url, self.name, runner.run)
            self._repeat(lambda: self._enqueue(workflows), 0.25, stopping, "looking for new jobs")
            self._repeat(lambda: self._take_over(workflows), self._lease / 5, stopping, "watching the others")
            self._repeat(lambda: self._tidy(workflows), 600, stopping, "tidying up")
            self._log(f"{self.name} is ready; all workers share {self.rate.per_minute():g} model calls a minute")
            while not should_stop():
                time.sleep(0.1)
            self._log(f"stopping: the jobs under way have {GRACE} seconds")
            stopping.set()
            workflows.stop(GRACE)
            stopped.set()
            heartbeat.join()
            with contextlib.suppress(StorageError):  # then its lease runs out
                if count := self._queue.hand_back(self.name):
                    self._log(f"handed back {counted(count, 'job')}")
                self._heartbeats.leave(self.name)

    def _beat(self) -> None:
        self._heartbeats.beat(self.name, self._lease)

    def _enqueue(self, workflows: Workflows) -> None:
        """A submitter only writes to the queue, so it needs no DBOS, and no worker needs to have run before."""
        while jobs := self._queue.new(_PAGE):
            for job in jobs:
                workflows.enqueue(job)
            self._queue.mark_enqueued(jobs)

    def _take_over(self, workflows: Workflows) -> None:
        self._beat()  # after a pause, it must not expel itself
        self._heartbeats.remove_silent()
        # In this order: a worker has a heartbeat before it is busy.
        gone = workflows.busy_workers() - self._heartbeats.alive()
        if gone and (count := workflows.take_over(gone)):
            self._log(f"took over {counted(count, 'job')} from {listed(sorted(gone))}")
        for job in (jobs := workflows.given_up()):
            error = StorageError("the workers could not run a job", "see their logs, and run this again")
            self._queue.end(job, failed_outcome(error, is_sheet_fault=False))
        workflows.forget(jobs)

    def _tidy(self, workflows: Workflows) -> None:
        self._queue.tidy()
        while jobs := workflows.finished_long_ago():
            workflows.forget(jobs)

    def _repeat(self, task: Callable[[], None], every: float, until: threading.Event, what: str) -> threading.Thread:
        """Each task has a thread, because DBOS's calls block while the database is down."""

        def repeat() -> None:
            is_failing = False
            while not until.is_set():
                try:
                    task()
                    if is_failing:
                        self._log(f"{what} works again")
                    is_failing = False
                except Exception as error:
                    if not is_failing and not until.is_set():
                        cause = error.message if isinstance(error, AssayError) else str(error).partition("\n")[0]
                        self._log(f"{what} failed, and is tried again: {cause}")
                    is_failing = True
                until.wait(every)

        (thread := threading.Thread(target=repeat, daemon=True)).start()
        return thread
