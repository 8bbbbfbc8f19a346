"""What an earlier release stored opens whole. A sample is never regenerated: a new format gets a new one."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from data_gate.sheet_project import SheetProject, column
from simulator import Repo

SAMPLES = Path(__file__).with_name("samples")
pytestmark = pytest.mark.needs("ssh-keygen")


def opened(name, tmp_path):
    sample = shutil.copytree(SAMPLES / name, tmp_path / "sample")
    shutil.move(sample / "state", sample / "project/.assay")
    return Repo(sample / "project")


@pytest.fixture
def stored(tmp_path):
    """A frozen project whose one test is red, with a signed approval of that."""
    return opened("format-1", tmp_path)


def test_a_task_with_a_history_a_spooled_note_a_case_and_a_constraint_all_go_on(tmp_path):
    repo = opened("format-1-cases", tmp_path)
    assert repo.tool("Write", file_path="tests/test_cart.py", content="") == "TEST_EDIT_BLOCKED"
    assert repo.assay("ledger", "export").out.startswith(repo.read("../ledger.jsonl"))
    assert [
        repo.assay("ledger", *call).code for call in (("verify", "--checkpoint", "../checkpoint"), ("replay",))
    ] == [0, 0]
    status = repo.status()
    assert status["retries"] == 1
    assert status["accepted"] == ["tests/test_cart.py::test_discount"]
    assert status["violations"]["total_attempts"] == 3
    assert repo.verify().json["grounds"][0]["rule"] == 7
    assert repo.status()["phase"] == "complete"
    assert repo.assay("constraint", "list", "--json").json[0]["signer"] == "maintainer@example.com"
    case = repo.assay("log", "--kind", "case", "--json").json[0]["key"]
    assert repo.assay("case", "advance", case, "planned").code == 0


def test_alignments_stage_and_the_wording_of_its_links_go_on(tmp_path):
    repo = opened("format-1-alignment", tmp_path)
    assert repo.status()["phase"] == "aligned"
    repo.edit("requirements.md", "adds", "subtracts")
    assert [gap["code"] for gap in repo.assay("align", "--json").json["gaps"]] == ["suspect"]


def test_an_approval_of_changed_tests_still_finds_its_diff(tmp_path):
    repo = Repo.create(shutil.copytree(SAMPLES / "format-1-sign-off/base", tmp_path / "repo"), {})
    shutil.copytree(SAMPLES / "format-1-sign-off/change", repo.root, dirs_exist_ok=True)
    answer = repo.check()
    assert answer.outcome == "proceed"
    assert answer.findings("seal") == [("weakened", "tests/test_a.py::test_sum")]


def test_a_sheets_answers_its_request_its_queue_and_an_alias_all_go_on(tmp_path):
    sheet_project = SheetProject(opened("format-1-recovery", tmp_path).root)
    assert [item["flags"][0]["token"] for item in sheet_project.run("review", "--json").json] == ["3 or so"]
    assert sheet_project.request() == json.loads(sheet_project.read("../request.json"))
    assert sheet_project.apply(json.loads(sheet_project.read("../patches.json"))).json["replayed"]
    answer = sheet_project.recover()
    assert column(answer, "rooms") == [2, None]
    assert column(answer, "room") == ["Deluxe King", "Deluxe King"]
    sheet_project.write_bookings({"room": "大床"})
    assert [
        sheet_project.recover().code,
        *(sheet_project.run("ledger", call).code for call in ("verify", "replay")),
    ] == [0, 0, 0]


# @covers LEDGER-1.3
def test_the_ledger_verifies_replays_and_exports_as_it_was(stored):
    assert "signed by maintainer@example.com" in stored.assay("ledger", "verify", "--checkpoint", "../checkpoint").out
    assert stored.assay("ledger", "replay", "--json").json == {"decisions": 1, "differences": []}
    assert stored.assay("ledger", "export").out == stored.read("../ledger.jsonl")


def test_a_ledger_of_both_formats_with_an_erasure_goes_on(tmp_path):
    repo = opened("format-2", tmp_path)
    assert repo.assay("ledger", "export").out == repo.read("../ledger.jsonl")
    assert {entry["format"] for entry in repo.assay("log", "--json").json} == {1, 2}
    for source in ((), ("--file", "../ledger.jsonl")):
        assert repo.assay("ledger", "verify", "--checkpoint", "../checkpoint", *source).code == 0
    assert repo.assay("ledger", "replay", "--json").json["differences"] == []
    unfreeze = repo.assay("log", "--kind", "unfreeze", "--json").json[0]
    assert repo.assay("ledger", "erase", unfreeze["id"], "--reason", "again").code == 0
    assert unfreeze["summary"] not in repo.assay("ledger", "export").out
    assert repo.assay("ledger", "verify", "--checkpoint", "../checkpoint").code == 0


def test_erasing_an_entry_of_format_1_says_that_its_text_stays(stored):
    unfreeze = stored.assay("log", "--kind", "unfreeze", "--json").json[0]
    assert "of format 1" in stored.assay("ledger", "erase", unfreeze["id"], "--reason", "private").out
    assert stored.assay("ledger", "verify", "--checkpoint", "../checkpoint").code == 0


def test_every_kind_of_entry_can_be_shown(stored):
    entries = {entry["kind"]: entry["id"] for entry in stored.assay("log", "--json").json}
    assert entries.keys() == {"freeze", "unfreeze", "restore", "receipt", "decision", "approval", "erasure"}
    assert {stored.assay("show", name).code for name in entries.values()} == {0}


def test_the_seal_restores_and_the_approval_still_finds_its_case(stored):
    stored.write({"tests/test_cart.py": ""})
    assert stored.assay("restore", "--json").json["restored"] == ["tests/test_cart.py"]
    answer = stored.verify()
    assert answer.outcome == "proceed"
    assert answer.json["grounds"][0]["rule"] == 7
    assert answer.failed == {"inventory"}


def test_the_configuration_freezes_again(stored):
    stored.assay("unfreeze", "--reason", "again")
    assert stored.assay("freeze", "--json").json["command"] == "python -m pytest"


@pytest.mark.parametrize(
    "statement",
    ["PRAGMA user_version = 99", """UPDATE state SET value = replace(value, '"format":1', '"format":99')"""],
)
def test_a_format_from_a_later_release_is_refused_and_not_misread(stored, statement):
    db = sqlite3.connect(stored.root / ".assay/ledger.db", isolation_level=None)
    db.execute(statement)
    db.close()
    answer = stored.assay("status")
    assert answer.code == 2
    assert "upgrade Assay" in answer.err
