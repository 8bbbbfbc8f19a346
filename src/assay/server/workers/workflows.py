"""All that Assay asks of DBOS. A workflow's only argument is a job's id, so DBOS's tables hold no sheet."""

import sys
from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg
import sqlalchemy
from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowStatus

from assay.server.workers.messages import FORMAT

AT_ONCE = 4  # jobs on one worker
_QUEUE = "recover"
_GIVEN_UP = ["ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Workflows:
    """Jobs start to run as soon as this object is made. A process can have only one."""

    def __init__(self, url: str, worker: str, perform: Callable[[str], None]) -> None:
        @DBOS.step(name="perform")
        def step(job: str) -> None:
            perform(job)

        @DBOS.workflow(name="recover_sheet")
        def workflow(job: str) -> None:
            step(job)

        sys.addaudithook(_refuse_pickles)
        # An engine of our own takes every address that the ledger takes.
        engine = sqlalchemy.create_engine(
            "postgresql+psycopg://", creator=lambda: psycopg.connect(url), pool_pre_ping=True
        )
        DBOS(
            config={
                "name": "assay",
                "system_database_engine": engine,
                "dbos_system_schema": "assay_dbos",
                "serializer": DBOSPortableJSONSerializer(),
                "executor_id": worker,
                # By default it is a hash of the source, and an upgrade would strand the jobs under way.
                "application_version": f"format-{FORMAT}",
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "CRITICAL",  # an outage gives a traceback a second; the worker says it in one line
            }
        )
        DBOS.launch()
        self._workflow = workflow
        self._queue = DBOS.register_queue(_QUEUE, worker_concurrency=AT_ONCE, polling_interval_sec=0.2)

    def enqueue(self, job: str) -> None:
        """Enqueuing a job again has no effect."""
        with SetWorkflowID(job):
            self._queue.enqueue(self._workflow, job)

    def busy_workers(self) -> set[str]:
        return {workflow.executor_id for workflow in _workflows(status="PENDING") if workflow.executor_id}

    def take_over(self, workers: Collection[str]) -> int:
        return len(DBOS.recover_workflows([*workers]))

    def given_up(self) -> list[str]:
        return [workflow.workflow_id for workflow in _workflows(status=_GIVEN_UP)]

    def finished_long_ago(self) -> list[str]:
        before = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        return [workflow.workflow_id for workflow in _workflows(status="SUCCESS", completed_before=before, limit=5000)]

    def forget(self, jobs: list[str]) -> None:
        if jobs:
            DBOS.delete_workflows(jobs)

    def stop(self, grace: int) -> None:
        """Takes no more jobs, and gives those under way this many seconds."""
        DBOS.destroy(workflow_completion_timeout_sec=grace)


def _workflows(**filters: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(queue_name=_QUEUE, load_input=False, load_output=False, **filters)


def _refuse_pickles(event: str, _: object) -> None:
    """Whichever serializer it is given, DBOS unpickles a row that says it is a pickle."""
    if event == "pickle.find_class":
        raise RuntimeError("a worker loads no pickle")
