"""`assay recover --queue`, with real workers, a real PostgreSQL and a provider on loopback."""

import base64
import json
import os
import pickle
import re
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psycopg
import pytest

from cluster import Cluster
from data_gate.providers import Raw, Said, serving
from data_gate.sheet_project import EXAMPLES, PROFILE, ROOMS, SheetProject, bookings, column, flagged
from server.worker_pool import (
    PRIVATE,
    WorkerPool,
    applications,
    asking,
    entries,
    everything_in_the_database,
    give_sheets,
    sql,
    start_queuing,
    the_date,
    until,
)
from simulator import ssh_key

pytestmark = pytest.mark.team


@pytest.fixture
def sheet_project(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    return SheetProject.create(tmp_path / "sheets", {}, git=False)


@pytest.fixture
def worker_pool(tmp_path, database):
    with WorkerPool(tmp_path) as workers:
        yield workers


@pytest.fixture
def provider():
    """It answers only while its `gate` is set."""
    gate = threading.Event()
    with serving("openai", reply=lambda call: gate.wait(100) and Said(call.answers(the_date))) as server:
        server.gate = gate
        gate.set()
        yield server
        gate.set()


def is_applied_once(sheet_project, sheets):
    keys, names = applications(sheet_project)
    return [*keys.values()] == [*names.values()] == [1] * sheets


def test_200_sheets_finish_once_each_though_a_worker_is_killed_and_postgres_restarts(
    sheet_project, provider, tmp_path, monkeypatch
):
    give_sheets(sheet_project, 200)
    with Cluster() as cluster, WorkerPool(tmp_path) as worker_pool:
        monkeypatch.setenv("ASSAY_DATABASE_URL", cluster.new_database())
        victim, *others = worker_pool.start("--lease", 4, "--rate", 3000, count=3)
        with start_queuing(sheet_project, *asking(provider)) as submitter:
            try:
                until(lambda: len(provider.calls) >= 50)
                provider.gate.clear()
                until(lambda: len(victim.jobs) == 4)
                victim.kill()
                provider.gate.set()
                until(lambda: len(provider.calls) >= 110)
                cluster.crash()
                assert len(provider.calls) < 200
                until(lambda: all("heartbeat failed" in worker.log for worker in others))
                cluster.start()
                out, err = submitter.communicate(timeout=150)
            finally:
                submitter.kill()

        assert submitter.returncode == 0, err
        assert "waiting for the database" in err
        assert [row["fields"]["check_in"]["value"] for row in json.loads(out)["rows"]] == ["2026-08-10"] * 200
        assert is_applied_once(sheet_project, 200)
        assert len(entries(sheet_project, "decision")) == 200 + 1
        assert sheet_project.assay("ledger", "verify").code == 0
        assert any(re.search(f"took over .* from {victim.name}", worker.log) for worker in others)
        assert all(worker.poll() is None and ": decision " in worker.log for worker in others)
        assert PRIVATE not in everything_in_the_database()


def test_the_result_is_that_of_a_run_without_the_queue(sheet_project, worker_pool, monkeypatch):
    listed = PROFILE.replace(f"choices = {json.dumps(ROOMS)}", 'choices_file = "../rooms.csv"')
    files = {
        "profiles/p.toml": listed,
        "rooms.csv": "\n".join(["Room", *(f"{room},code" for room in ROOMS)]),
        "in/a.csv": bookings({"check_in": "10AUG26 late arr."}, {"room": "Delux Twin"}, {"rooms": "a few"}),
        "in/b.csv": bookings({"room": "豪华大床房"}, {"check_out": "soon"}),
        "in/bad.xlsx": "no workbook",
        "in/other.csv": "x,y\n1,2\n",
    }
    sheet_project.write(files)
    sheet_project.sheet = "in"
    sheet_project.profile = "profiles"
    answers = {"check_in": "2026-08-10", "room": "Deluxe King", "rooms": "900"}
    worker_pool.start()
    with serving("openai", lambda task: answers.get(task["role"])) as server:
        queued = sheet_project.recover("--queue", "-o", "queued.csv", *asking(server))
        assert queued.json["model_calls"] == len(server.calls)
        monkeypatch.setenv("ASSAY_PROJECT", "another")
        alone = sheet_project.recover("-o", "alone.csv", *asking(server))

    def gist(answer):
        checks = [(result["status"], result["summary"], result["examined"]) for result in answer.json["tool_results"]]
        keys = ("decision", "status", "rows", "sheets", "review_flags", "rejected_patches", "problems", "attempt")
        return answer.code, [*answer.json], checks, [answer.json[key] for key in keys]

    assert gist(queued) == gist(alone)
    assert queued.code == 3
    assert len(queued.json["rejected_patches"]) == 1
    assert flagged(queued).count((None, "UNREADABLE_SHEET")) == 2
    assert sheet_project.read("queued.csv") == sheet_project.read("alone.csv")


@pytest.mark.needs("ssh-keygen")
def test_a_workers_decision_is_the_submitters_own(tmp_path, worker_pool, provider, monkeypatch):
    monkeypatch.setenv("ASSAY_ACTOR", "mei")
    files = {
        "team/assay.toml": '[people]\nallowed_signers = "signers"\n',
        "team/signers": ssh_key(tmp_path / "mei"),
        "team/p.toml": PROFILE.replace(f"choices = {json.dumps(ROOMS)}", f'choices_file = "{tmp_path}/rooms.txt"'),
        "team/in/a.csv": bookings({"check_in": "10AUG26 late arr."}, {"room": "TBA"}),
    }
    sheet_project = SheetProject(SheetProject.create(tmp_path / "repo", files).root / "team")
    sheet_project.sheet = "in/a.csv"
    rooms = tmp_path / "rooms.txt"
    rooms.write_text("\n".join(ROOMS))
    assert sheet_project.recover("--queue", "--no-wait", *asking(provider)).code == 0
    for file in (away := [rooms, sheet_project.root]):  # as on another machine
        file.rename(f"{file}.away")
    worker = worker_pool.start()
    until(lambda: ": decision " in worker.log)
    for file in away:
        Path(f"{file}.away").rename(file)

    (made,) = entries(sheet_project, "decision")
    assert made["actor"] == "mei"
    assert made["project"] == "team"
    assert made["worktree"] == str(sheet_project.root.parent)
    assert "TBA" in sheet_project.run("review", "--list").out
    assert sheet_project.assay("approve", made["id"], "--reason", "unsigned").code != 0
    assert sheet_project.assay("approve", made["id"], "--reason", "known", "--key", tmp_path / "mei").code == 0
    later = sheet_project.recover()
    assert later.code == 0
    assert column(later, "check_in", "origin")[0] == "AGENT_RECOVERED"


def test_ctrl_c_leaves_the_sheets_queued_and_they_are_not_queued_twice(sheet_project, worker_pool, provider):
    give_sheets(sheet_project, 3)
    with start_queuing(sheet_project, *asking(provider)) as submitter:
        assert any("no worker is alive" in line for line in submitter.stderr)
        submitter.send_signal(signal.SIGINT)
        assert "stay queued" in submitter.communicate()[1]
    give_sheets(sheet_project, 4)
    again = sheet_project.recover("--queue", "--no-wait", *asking(provider))
    assert again.code == 0
    assert again.json == {"queued": 1, "waiting": 4, "done": 0, "workers": 0}
    assert PRIVATE in everything_in_the_database()

    worker = worker_pool.start()
    until(lambda: worker.log.count(": decision ") == 4)
    assert PRIVATE not in everything_in_the_database()
    assert sql("SELECT * FROM assay_workers.runs") == []
    assert not [file for file in worker.folder.rglob("*") if file.is_file() and file.name != "log"]
    assert sheet_project.recover("--queue", *asking(provider)).json["model_calls"] == len(provider.calls) == 4
    assert sql("SELECT * FROM assay_workers.jobs") == []


def test_all_workers_share_one_rate_which_counts_retries(sheet_project, worker_pool):
    give_sheets(sheet_project, 10)
    refused = set()

    def reply(call):
        is_first = call.body not in refused
        refused.add(call.body)
        return Raw(429, headers=[("retry-after", "0")]) if is_first else Said(call.answers(the_date))

    workers = [worker_pool.start("--rate", 240), worker_pool.start()]
    with serving("openai", reply=reply) as server:
        assert sheet_project.recover("--queue", *asking(server)).code == 0
    times = [call.time for call in server.calls]
    assert len(times) == 20
    assert all(": decision " in worker.log for worker in workers)
    # Eight turns of 0.25 s, less what a busy machine may delay the first of them by.
    assert min(later - earlier for earlier, later in zip(times, times[8:], strict=False)) > 1.5


def test_the_budget_is_the_whole_runs(sheet_project, worker_pool, provider):
    give_sheets(sheet_project, 10)
    worker_pool.start("--rate", 60_000, count=2)
    done = sheet_project.recover("--queue", "--budget", 3, *asking(provider))
    assert done.code == 3
    assert done.json["model_calls"] == 3
    assert len(provider.calls) == 3
    assert done.json["problems"] == ["7 tasks unanswered: the budget of 3 calls was spent (--budget)"]
    assert sheet_project.recover("--queue", *asking(provider)).code == 0


def test_a_key_goes_only_where_its_worker_allows_and_never_into_the_database(
    sheet_project, worker_pool, provider, monkeypatch
):
    give_sheets(sheet_project, 1)
    worker_pool.start("--send-key-to", provider.url, OPENAI_API_KEY="the-workers-key")
    monkeypatch.setenv("OPENAI_API_KEY", "the-submitters-key")
    with serving("openai", reply=lambda call: Raw(401)) as stranger:
        assert "--send-key-to" in sheet_project.recover("--queue", *asking(stranger)).json["problems"][0]
    assert [call.headers.get("authorization") for call in stranger.calls] == [None]

    provider.gate.clear()
    sheet_project.recover("--queue", "--no-wait", *asking(provider))
    until(lambda: provider.calls)
    assert provider.calls[0].headers["authorization"] == "Bearer the-workers-key"
    assert not re.search("the-(workers|submitters)-key", everything_in_the_database())


def test_a_worker_knows_the_headers_that_a_person_confirmed(sheet_project, worker_pool):
    sheet_project.write_bookings({})
    sheet_project.edit("a.csv", "Rooms", "Count")
    worker_pool.start()
    assert sheet_project.recover("--queue").json["review_flags"][0]["reason"] == "RENAMED_HEADER"
    sheet_project.run("review", "--accept-suggestions")
    assert sheet_project.recover("--queue").code == 0


def test_a_job_that_cannot_be_done_fails_with_its_reason_and_the_worker_goes_on(sheet_project, worker_pool):
    sheet_project.write({"a.csv": "x,y\n1,2\n", "p.toml": PROFILE})
    assert sheet_project.recover("--queue", "--no-wait", "--no-rules").code == 0
    sql("UPDATE assay_workers.runs SET terms = %s", b'{"format": 2}')
    worker = worker_pool.start()
    newer = sheet_project.recover("--queue", "--no-rules")
    assert newer.code == 2
    assert newer.err.split("\n")[0] == f"on {worker.name}: the job was written by a newer Assay"
    assert sheet_project.recover("--queue") == sheet_project.recover()
    assert "a.csv failed: a.csv: missing columns" in worker.log

    sheet_project.write_bookings({})
    keyless = sheet_project.recover("--queue", "--model", "openai:small")
    assert keyless.code == 2
    assert keyless.err.split("\n")[0] == f"on {worker.name}: OPENAI_API_KEY is not set"
    assert sheet_project.recover("--queue").code == 0


def test_a_paused_worker_loses_its_job_and_applies_nothing_when_it_wakes(
    sheet_project, worker_pool, provider, database
):
    give_sheets(sheet_project, 1)
    sheet_project.recover()
    sleeper = worker_pool.start("--lease", 2)
    waiting = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND wait_event_type = 'Lock'"
    with psycopg.connect(database) as connection:
        connection.execute("SELECT FROM assay.ledgers FOR UPDATE")
        sheet_project.recover("--queue", "--no-wait", *asking(provider))
        until(lambda: sql(waiting, sleeper.name))
        sleeper.send_signal(signal.SIGSTOP)  # with its answers in hand, and about to get the ledger's lock
    other = worker_pool.start("--lease", 2)
    assert sheet_project.recover("--queue", *asking(provider)).code == 0
    assert len(provider.calls) == 2

    sleeper.send_signal(signal.SIGCONT)
    other.terminate()
    other.wait()
    give_sheets(sheet_project, 2)
    assert sheet_project.recover("--queue", *asking(provider)).code == 0
    sleeper.terminate()
    assert sleeper.wait() == 0
    assert is_applied_once(sheet_project, 2)


def test_a_job_whose_worker_dies_just_after_its_commit_is_not_applied_again(
    sheet_project, worker_pool, provider, database
):
    give_sheets(sheet_project, 1)
    provider.gate.clear()
    victim = worker_pool.start("--lease", 2)
    sheet_project.recover("--queue", "--no-wait", *asking(provider))
    until(lambda: provider.calls)
    with psycopg.connect(database) as connection:
        connection.execute("SELECT FROM assay_workers.jobs FOR UPDATE")  # so that the job cannot end
        provider.gate.set()
        until(lambda: sql("SELECT 1 FROM assay.entries"))
        victim.kill()
        victim.wait()
        sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = %s", victim.name)
    assert victim.jobs
    heir = worker_pool.start("--lease", 2)
    until(lambda: ": decision " in heir.log)
    assert len(entries(sheet_project, "decision")) == 1
    assert len(provider.calls) == 1
    assert is_applied_once(sheet_project, 1) is True
    until(lambda: not sql("SELECT 1 FROM assay.state WHERE key LIKE 'server/job/%'"))


def test_a_sheet_that_ends_three_workers_is_given_up_and_the_others_finish(sheet_project, worker_pool):
    give_sheets(sheet_project, 3)
    sheet_project.write({"in/poison.csv": bookings({"check_in": "deadly"})})
    arrived = threading.Semaphore(0)
    released = threading.Event()

    def reply(call):
        if "deadly" not in call.body:
            return Said(call.answers(the_date))
        arrived.release()
        return released.wait(100) and None

    with serving("openai", reply=reply) as server:
        sheet_project.recover("--queue", "--no-wait", *asking(server))
        for _ in range(3):
            worker = worker_pool.start("--lease", 2)
            assert arrived.acquire(timeout=60)
            worker.kill()
        worker_pool.start("--lease", 2)
        done = sheet_project.recover("--queue", *asking(server))
        released.set()
    (flag,) = done.json["review_flags"]
    assert done.code == 3
    assert flag["sheet"] == "in/poison.csv"
    assert len(done.json["rows"]) == 3
    assert "3 workers died" in flag["message"]
    assert sum("deadly" in body for body in server.bodies) == 3


def test_sigterm_lets_the_jobs_under_way_finish_and_starts_no_more(sheet_project, worker_pool, provider):
    give_sheets(sheet_project, 6)
    provider.gate.clear()
    worker = worker_pool.start()
    sheet_project.recover("--queue", "--no-wait", *asking(provider))
    until(lambda: len(provider.calls) == 4)
    worker.terminate()
    until(lambda: "stopping" in worker.log)
    provider.gate.set()
    assert worker.wait(timeout=15) == 0
    left = sheet_project.recover("--queue", "--no-wait", *asking(provider))
    assert left.json == {"queued": 0, "waiting": 2, "done": 4, "workers": 0}
    assert "no worker is alive" in left.err
    assert [file.name for file in worker.folder.iterdir()] == ["log"]


def test_interrupted_jobs_run_one_at_a_time_and_one_handed_back_is_not_blamed(sheet_project, worker_pool, provider):
    give_sheets(sheet_project, 3)
    provider.gate.clear()
    victim = worker_pool.start("--lease", 2)
    sheet_project.recover("--queue", "--no-wait", *asking(provider))
    until(lambda: len(provider.calls) == 3)
    victim.kill()
    heir = worker_pool.start("--lease", 2)
    until(lambda: len(provider.calls) > 3)
    heir.terminate()
    assert heir.wait(timeout=40) == 0
    assert len(provider.calls) == 4
    assert "handed back 1 job" in heir.log
    assert sql("SELECT starts FROM assay_workers.jobs") == [(1,)] * 3
    provider.gate.set()
    worker_pool.start()
    assert sheet_project.recover("--queue", *asking(provider)).code == 0


def test_a_sheet_that_changes_while_it_is_queued_is_reported(sheet_project, worker_pool, provider):
    give_sheets(sheet_project, 1)
    with start_queuing(sheet_project, *asking(provider)) as submitter:
        assert any("no worker is alive" in line for line in submitter.stderr)
        sheet_project.edit("in/000.csv", "10AUG26", "11AUG26")
        worker_pool.start()
        done = json.loads(submitter.communicate()[0])
    assert submitter.returncode == 3
    assert done["problems"] == ["in/000.csv changed after it was queued; run this again"]


def test_a_worker_writes_and_loads_no_pickle(sheet_project, worker_pool, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    sheet_project.write_bookings({})
    worker_pool.start()
    assert sheet_project.recover("--queue").code == 0
    until(lambda: sql("SELECT 1 FROM assay_dbos.workflow_status WHERE status = 'SUCCESS'"))
    for table in ("workflow_status", "operation_outputs"):
        assert sql(f"SELECT DISTINCT serialization FROM assay_dbos.{table}") == [("portable_json",)]

    sql("UPDATE assay_dbos.workflow_input SET inputs = %s", base64.b64encode(pickle.dumps(Touch())).decode())
    sql("UPDATE assay_dbos.workflow_status SET serialization = 'py_pickle', status = 'ENQUEUED'")
    until(lambda: not sql("SELECT 1 FROM assay_dbos.workflow_status WHERE status IN ('ENQUEUED', 'PENDING')"))
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_worker_opens_no_port_and_talks_only_to_its_database(worker_pool, cluster):
    worker = worker_pool.start(DBOS__CLOUD="true")
    own = {os.path.basename(os.path.realpath(link)) for link in Path(f"/proc/{worker.pid}/fd").iterdir()}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    assert {int(row[2].rpartition(":")[2], 16) for row in rows if f"socket:[{row[9]}]" in own} == {cluster.port}


@pytest.mark.parametrize("command", ["recover a.csv --profile p.toml --queue", "server worker"])
def test_without_a_database_or_the_extra_it_says_what_to_do(sheet_project, command, monkeypatch):
    sheet_project.write_bookings({})
    unset = sheet_project.assay(*command.split())
    assert unset.code == 2
    assert "ASSAY_DATABASE_URL is not set" in unset.err

    monkeypatch.setenv("ASSAY_DATABASE_URL", "dbname=unused")
    bare = "import sys; sys.modules['psycopg'] = None; from assay.__main__ import main; sys.exit(main())"
    done = subprocess.run(
        [sys.executable, "-c", bare, *command.split()], cwd=sheet_project.root, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "pip install '.[server]'" in done.stderr


@pytest.mark.parametrize("options", ["--no-wait", "--queue --no-wait -o out.csv", "--queue --patches a.csv"])
def test_options_that_do_not_go_together_are_refused(sheet_project, database, options):
    sheet_project.write_bookings({})
    assert sheet_project.recover(*options.split()).code == 2
    assert sql("SELECT to_regclass('assay_workers.jobs')") == [(None,)]


def test_the_page_about_workers_goes_as_shown(sheet_project, worker_pool, monkeypatch):
    page = (EXAMPLES.parent / "docs/guides/workers.md").read_text(encoding="utf-8")
    first, second = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    monkeypatch.setenv("EXAMPLES", str(EXAMPLES))
    worker_pool.start(*shlex.split(first.removeprefix("assay server worker")))
    for line in second.splitlines():
        assert sheet_project.sh(f"set +e; {line}\necho $?").split()[-1] == (line.partition("# exits ")[2] or "0"), line
    assert "Deluxe Twin" in sheet_project.read("clean.csv")
