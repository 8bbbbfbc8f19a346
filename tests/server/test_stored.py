"""A team's PostgreSQL database, as an earlier release left it. The sample is never regenerated."""

import json

import psycopg
import pytest

from server.running_server import RunningServer
from server.worker_pool import WorkerPool, entries, until
from simulator import Repo
from test_stored_formats import SAMPLES

pytestmark = pytest.mark.team
SAMPLE = SAMPLES / "format-1-team"


def test_its_ledger_tokens_pushed_copy_and_queued_job_all_go_on(database, tmp_path):
    with psycopg.connect(database) as connection:
        connection.execute((SAMPLE / "database.sql").read_text())
    known = json.loads((SAMPLE / "known.json").read_text())
    office = Repo.create(tmp_path / "office", {}, git=False)
    assert office.assay("ledger", "verify", "--checkpoint", SAMPLE / "checkpoint").code == 0
    assert office.assay("ledger", "replay", "--json").json == {"decisions": 1, "differences": []}
    with RunningServer(office) as server:
        assert "Ship the office?" in str(server.tool(known["agent"], "show", id=known["decision"]).structured_content)
        pushed = server.client(known["agent"]).get("/api/v1/ledgers", params={"origin": known["origin"]})
        assert pushed.json()["size"] == 2
        reviewer = server.person(known["person"])
        until(lambda: all(f"Ship the {name}?" in reviewer.get("/").text for name in ("office", "laptop")))
    with WorkerPool(tmp_path) as worker_pool:
        worker_pool.start()
        until(lambda: len(entries(office, "decision")) == 2)
    assert entries(office, "decision")[1]["summary"].startswith("proceed")
