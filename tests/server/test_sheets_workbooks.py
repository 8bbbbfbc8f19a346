"""A workbook with several tabs, and where an upload's bytes are kept."""

import pytest

from server import reviewer as fixtures
from server.reviewer import PROFILES, STOCK, Reviewer, files_on, stock, text_of
from server.running_server import RunningServer
from server.test_sheets_files import workbook
from simulator import Repo

reviewer = fixtures.reviewer
running_server = fixtures.running_server
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = pytest.mark.team
WEEK = {
    "Monday": stock("bolt,Red,1,0", "nut,Mauve,2,0"),
    "Notes": "Call back\nbefore noon",
    "Tuesday": stock("screw,Mauve,3,0"),
    "Wednesday": "",
    "Thursday": "Item,Colour,Count\nwasher,Red,4",
}


def test_every_tab_that_fits_is_read_and_the_batch_says_what_became_of_each(reviewer):
    batch = reviewer.upload(("week.xlsx", workbook(**WEEK)), ("more.csv", stock("pin,Blue,5,0")))
    assert (
        "Monday 2 rows read Notes left out: it has no rows of this kind Tuesday 1 row read Wednesday empty"
        " Thursday 1 row not read"
    ) in text_of(batch)
    week = files_on(batch)[0]
    assert "screw" in text_of(reviewer.get(f"{week}?tab=1"))
    for _ in range(2):
        question = reviewer.get("/sheets/review")
        reviewer.answer(question, typed="Blue" if "Mauve" in text_of(question) else "drop")
    assert "Ready" in text_of(reviewer.get(week))
    assert reviewer.column(week, "colour") == ["Red", "Blue", "Blue"]
    assert reviewer.column(week, "sheet") == ["week.xlsx[Monday]", "week.xlsx[Monday]", "week.xlsx[Tuesday]"]


def test_a_key_that_two_tabs_share_is_asked_about(reviewer):
    reviewer.repo.write({"profiles/stock.toml": 'key = ["item"]\n' + STOCK})
    sheet = reviewer.sheet(workbook(Monday=stock("bolt,Red,1,0"), Tuesday=stock("bolt,Red,2,0")), "week.xlsx")
    assert "1 question" in text_of(reviewer.get(sheet))


def test_an_upload_is_erased_with_any_of_its_decisions(running_server):
    reviewer = Reviewer(running_server)
    text = stock("unheard-of,Mauvish,1,0", *(f"filler-{at},Red,1,0" for at in range(20_000)))
    sheet, copy, other = files_on(reviewer.upload(("a.csv", text), ("b.csv", text), ("c.csv", stock("nut,Red,1,0"))))
    reviewer.answer(typed="Blue")
    assert len(reviewer.column(sheet, "item")) == 20_001
    first = reviewer.entries("decision")[0]["id"]
    assert reviewer.repo.assay("ledger", "erase", first, "--reason", "it was sent by mistake").code == 0
    assert [reviewer.get(path).status_code for path in (sheet, copy, other)] == [404, 404, 200]
    kept = b"".join(file.read_bytes() for file in (reviewer.repo.root / ".git/assay").rglob("*") if file.is_file())
    assert [text for text in (b"unheard-of", b"Mauvish", b"filler-19999") if text in kept] == []
    assert "Nothing waits for you" in text_of(reviewer.get("/"))
    assert reviewer.repo.assay("ledger", "verify").code == 0


def test_another_machine_with_the_same_database_reads_and_settles_an_upload(database, tmp_path):
    here, there = (Repo.create(tmp_path / machine / "office", PROFILES) for machine in ("here", "there"))
    with RunningServer(here) as server:
        sheet = Reviewer(server).sheet(stock("bolt,Mauve,1,0"))
    with RunningServer(there) as server:
        reviewer = Reviewer(server)
        reviewer.answer(typed="Blue")
        assert reviewer.column(sheet, "colour") == ["Blue"]
        assert reviewer.outcomes() == ["escalate", "proceed"]
