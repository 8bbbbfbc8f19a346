"""Workers as real processes, each in a folder of its own, and the sheets that they are given."""

import json
import os
import subprocess
import sys
import time
from collections import Counter

import psycopg

from data_gate.sheet_project import PROFILE, bookings

PRIVATE = "passport-K1234567"  # in a column that the profile ignores


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def sql(query, *parameters):
    with psycopg.connect(os.environ["ASSAY_DATABASE_URL"], autocommit=True) as connection:
        cursor = connection.execute(query, parameters or None)
        return cursor.fetchall() if cursor.description else []


def everything_in_the_database():
    tables = sql("SELECT schemaname, tablename FROM pg_tables WHERE schemaname LIKE 'assay%'")
    cells = (cell for schema, table in tables for row in sql(f"SELECT * FROM {schema}.{table}") for cell in row)
    return "\n".join(cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells)


def give_sheets(sheet_project, count):
    """Each has one token of its own, which `the_date` answers."""
    sheets = {
        f"in/{number:03}.csv": bookings(
            {"check_in": f"10AUG26 late arr. {18 + number // 60}:{number % 60:02}", "notes": PRIVATE}
        )
        for number in range(count)
    }
    sheet_project.write(sheets | {sheet_project.profile: PROFILE})
    sheet_project.sheet = "in"


def the_date(task):
    return "2026-08-10" if task["role"] == "check_in" else None


def asking(server):
    return "--model", "openai:small", "--base-url", server.url


def start_queuing(sheet_project, *arguments):
    return sheet_project.start(
        "recover", sheet_project.sheet, "--profile", sheet_project.profile, "--json", "--queue", *arguments
    )


def entries(sheet_project, kind):
    return [
        entry
        for entry in map(json.loads, sheet_project.assay("ledger", "export").out.splitlines())
        if entry["kind"] == kind
    ]


def applications(sheet_project):
    """How often each idempotency key was applied, and each sheet answered."""
    applied = entries(sheet_project, "recovery")
    keys = Counter(entry["body"]["envelope"]["idempotency_key"] for entry in applied)
    return keys, Counter(entry["summary"].partition(",")[0] for entry in applied)


class Worker(subprocess.Popen):
    def __init__(self, folder, arguments, variables):
        folder.mkdir()
        self.folder = folder
        with (folder / "log").open("w") as log:
            super().__init__(
                [sys.executable, "-P", "-m", "assay", "server", "worker", *map(str, arguments)],
                cwd=folder,
                env=os.environ | {"TMPDIR": str(folder), "ASSAY_ACTOR": "a machine", **variables},
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def name(self):
        until(lambda: " is ready" in self.log or self.poll() is not None)
        assert " is ready" in self.log, self.log
        return self.log.partition(" is ready")[0].split()[-1]

    @property
    def jobs(self):
        return sql("SELECT name FROM assay_workers.jobs WHERE worker = %s AND ended IS NULL", self.name)


class WorkerPool:
    def __init__(self, folder):
        self._folder = folder
        self._workers = []

    def start(self, *arguments, count=1, **variables):
        for _ in range(count):
            self._workers.append(Worker(self._folder / f"machine{len(self._workers)}", arguments, variables))
        started = self._workers[-count:]
        assert all(worker.name for worker in started)
        return started if count > 1 else started[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self._workers:
            worker.kill()
            worker.wait()
            print(worker.log[-3000:])
