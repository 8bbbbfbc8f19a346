"""A clerk's mistake costs one step, and taking it back changes nothing else."""

import html
import io
import re

import openpyxl
import pytest
import xlsxwriter

from assay.data_gate.vocabulary import COLOUR_KEY
from server import reviewer as fixtures
from server.reviewer import Reviewer, files_on, stock, text_of
from server.test_sheets_browser import file, press, upload
from server.test_sheets_files import workbook
from server.test_sheets_review import follow

reviewer = fixtures.reviewer
running_server = fixtures.running_server
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = pytest.mark.team

STAYS = """name = "stays"
checks = ["nights > 0"]
[fields]
arrive = { type = "date", remarks = ["by bus"] }
leave = { type = "date", remarks = ["by bus"] }
nights = { type = "integer", derive = "leave - arrive" }
"""


def colleague(reviewer):
    return Reviewer(reviewer.running_server, reviewer.running_server.token("--person", "night clerk"))


def change(reviewer, sheet, cell, typed, page=None, tab=0):
    page = page or reviewer.get(f"{sheet}/cell?tab={tab}&cell={cell}")
    seen = re.search(r'name="seen" value="(\w+)"', page.text)[1]
    return reviewer.post(f"{sheet}/cell", tab=tab, cell=cell, typed=typed, seen=seen)


def take_back(reviewer, sheet):
    return reviewer.post(
        f"{sheet}/take-back", group=re.search(r'name="group" value="(\w+)"', reviewer.get(sheet).text)[1]
    )


def test_any_value_is_changed_checked_and_taken_back(reviewer):
    reviewer.repo.write({"profiles/stays.toml": STAYS})
    sheet = reviewer.sheet("arrive,leave\n2026-08-10,2026-08-12 by bus\n")
    stale = reviewer.get(f"{sheet}/cell?cell=b2")
    assert "Corrected automatically" in text_of(stale)
    assert "“soon” does not fit" in text_of(change(reviewer, sheet, "B2", "soon"))
    assert "Saved: 2026-08-12 → 2026-08-15" in text_of(change(reviewer, sheet, "B2", "2026-08-15"))
    assert reviewer.column(sheet, "nights") == ["5"]
    assert "was not saved" in text_of(change(reviewer, sheet, "B2", "2026-08-16", stale))
    assert reviewer.outcomes() == ["proceed", "proceed"]
    assert reviewer.entries("review")[-1]["summary"].endswith("leave: B2 changed")

    failing = change(reviewer, sheet, "A2", "2026-08-20")
    assert "1 question left arrive 2026-08-20" in text_of(failing)
    reviewer.undo(failing)
    assert reviewer.column(
        reviewer.sheet("arrive,leave\n2026-08-10,2026-08-12 by bus\n2026-08-01,2026-08-02"), "nights"
    ) == ["5", "1"]
    take_back(reviewer, sheet)
    assert reviewer.column(sheet, "nights") == ["2"]
    assert [reviewer.get(f"{sheet}/cell?cell={cell}").status_code for cell in ("A1", "C2", "A3", "x")] == [404] * 4


def test_a_locked_value_stays_and_the_page_says_why(reviewer):
    sheet = reviewer.sheet(stock("bolt,Red,1,0"))
    assert "This column is locked" in text_of(reviewer.get(f"{sheet}/cell?cell=A2"))
    assert change(reviewer, sheet, "A2", "nut").status_code == 422
    assert reviewer.column(sheet, "item") == ["bolt"]


@pytest.mark.parametrize("leave", ["2026-08-12", "2026-08-12 by bus"])
def test_a_typed_date_that_fails_a_check_is_asked_about_until_the_person_stands_by_it(reviewer, leave):
    reviewer.repo.write({"profiles/stays.toml": STAYS})
    sheet = reviewer.sheet(f"arrive,leave\nTBA,{leave}\n")
    page = reviewer.answer(typed="2026-08-20")
    assert "1 question left arrive 2026-08-20" in text_of(page)
    page = reviewer.answer(page, typed="2026-08-20")
    assert f"left leave {leave}" in text_of(page)
    reviewer.answer(page, typed="2026-08-22")
    assert reviewer.column(sheet, "nights") == ["2"]


@pytest.mark.parametrize("way", ["take back", "undo", "forget"])
def test_taking_back_leaves_other_peoples_cells(reviewer, way):
    other = colleague(reviewer)
    sheet = reviewer.sheet(stock("a,红,1,0", "b,红,1,0", "c,红,1,0"))
    other.answer(follow(other, other.get("/sheets/review"), "#"), pick="1")
    saved = reviewer.answer(pick="1", remember="habit")
    change(other, sheet, "B4", "Blue")
    if way == "undo":
        reviewer.undo(saved)
    elif way == "forget":
        reviewer.post(
            "/sheets/remembered",
            group=re.search(r'name="group" value="(\w+)"', reviewer.get("/sheets/remembered").text)[1],
        )
    else:
        reviewer.post(
            f"{sheet}/take-back", group=re.findall(r'name="group" value="(\w+)"', reviewer.get(sheet).text)[1]
        )
    assert reviewer.column(sheet, "colour") == ["Red", "", "Blue"]
    assert "Undo" not in text_of(reviewer.get("/sheets/review"))
    take_back(other, sheet)
    assert reviewer.column(sheet, "colour") == ["Red", "", ""]


def test_what_a_change_replaced_comes_back(reviewer):
    sheet = reviewer.sheet(stock("a,?,1,0"))
    colleague(reviewer).answer(pick="1")
    change(reviewer, sheet, "B2", "Blue")
    take_back(reviewer, sheet)
    assert reviewer.column(sheet, "colour") == ["Red"]


def test_identical_files_and_tabs_have_their_own_answers(reviewer):
    text = stock("a,?,1,0")
    first, second = files_on(reviewer.upload(("a.csv", text), ("b.csv", text)))
    reviewer.answer(pick="1")
    assert reviewer.column(second, "colour") == [""]
    reviewer.answer(pick="2")
    take_back(reviewer, first)
    assert reviewer.column(first, "colour") + reviewer.column(second, "colour") == ["", "Green"]

    text = stock("b,Red,1,0")
    book = reviewer.sheet(workbook(One=text, Two=text), "c.xlsx")
    change(reviewer, book, "C2", "7", tab=1)
    assert reviewer.column(book, "count") == ["1", "7"]


def test_a_struck_row_is_kept_or_dropped(reviewer):
    with xlsxwriter.Workbook(made := io.BytesIO()) as book:
        tab = book.add_worksheet()
        struck = book.add_format({"font_strikeout": True})
        tab.write_row(0, 0, ["Item", "Colour", "Count", "Sold"])
        for at, item in enumerate("abcde", 1):
            tab.write_row(at, 0, [item, "Red", at, 0], struck if item in "ab" else None)
        tab.write("B4", "Red", struck)
        tab.write("C4", 3, struck)
        tab.write("A5", "d", struck)
    sheet = reviewer.sheet(made.getvalue(), "a.xlsx")
    assert "5 questions left" in text_of(reviewer.get("/sheets/review"))
    reviewer.answer(pick="d")
    reviewer.answer(pick="k")
    reviewer.undo(reviewer.answer(drop="1"))
    assert reviewer.column(sheet, "item") == ["b", "c", "", "e"]
    reviewer.answer(drop="1")
    assert "Nothing is left" in text_of(reviewer.answer(drop="1"))  # its struck cell is locked
    assert reviewer.column(sheet, "count") == ["2", "5"]


def test_only_a_habit_is_remembered_by_default(reviewer):
    reviewer.sheet(stock("a,Rouge,2 boxes,0", "b,TBA,3 crates,0"))
    waiting = reviewer.sheet(stock("c,Rouge,7 boxes,0"), "b.csv")
    for given in ({"pick": "1"}, {"agree": "1"}, {"pick": "2"}, {"typed": "36"}):
        page = reviewer.get("/sheets/review")
        ticked = re.findall(r'name="remember" value="(\w+)"[^>]* checked', page.text)
        reviewer.answer(page, remember=ticked, **given)
    assert "Ready" in text_of(reviewer.get(waiting))
    later = reviewer.sheet(stock("d,Rouge,9 boxes,0", "e,TBA,3 crates,0"), "c.csv")
    assert reviewer.column(later, "colour") + reviewer.column(later, "count") == ["Red", "", "9", ""]


def test_the_pages_and_the_download_have_one_colour_key(reviewer):
    sheet = reviewer.sheet(stock("a,Red,1,0"))
    book = openpyxl.load_workbook(io.BytesIO(reviewer.get(f"{sheet}/result.xlsx").content))
    key = [row[0].value for row in book["Colours"]]
    assert key == [*COLOUR_KEY.values()]
    assert [meaning for meaning in key if meaning not in html.unescape(reviewer.get(sheet).text)] == []


def test_suggestions_on_several_pages_and_a_change_by_keyboard(running_server, page):
    upload(page, running_server, file("a.csv", stock(*(f"i{at},Red,{at} boxes,0" for at in range(1, 251)))))
    sheet = page.url
    press(page, "r")
    page.click("text=See all 250 suggestions")
    for key in "np":
        page.locator("[name=seen]").first.focus()
        page.keyboard.press("Space")
        press(page, key)
    assert not page.locator("[name=seen]").first.is_checked()
    confirmed = press(page, "a")
    assert "2 questions left" in confirmed
    assert "248 suggestions confirmed" in confirmed
    assert "250 questions left" in press(page, "ArrowLeft")

    page.goto(sheet)
    page.keyboard.press("e")
    page.keyboard.type("b3")
    assert "Colour · B3" in press(page, "Enter")
    page.wait_for_selector("#changed:focus")
    page.keyboard.type("blue")
    assert "Saved: Red → Blue" in press(page, "Enter")
    assert page.inner_text("td.person").split() == ["●", "Blue", "was", "Red"]
    assert "Undone" in press(page, "ArrowLeft")
    page.locator("a.change").nth(1).focus()
    assert "Colour · B2" in press(page, "Enter")
    assert "250 rows" in press(page, "Escape")
