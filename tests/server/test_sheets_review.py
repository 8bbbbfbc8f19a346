import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from server import reviewer as fixtures
from server.reviewer import BOOKINGS, Reviewer, stock, text_of

reviewer = fixtures.reviewer
running_server = fixtures.running_server
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = pytest.mark.team


def follow(reviewer, page, key):
    link = re.search(rf'<a [^>]*data-key="{key}"[^>]*>', page.text)[0]
    return reviewer.get(html.unescape(re.search(r'href="(.*?)"', link)[1]))


def test_a_days_work_on_either_store(either_store, running_server):
    reviewer = Reviewer(running_server, running_server.token("--person", "night clerk"))
    sheet = reviewer.sheet(BOOKINGS, "八月 bookings.csv")
    assert "八月 bookings.csv:D8" in reviewer.sheet_project.run("review", "--list").out

    before = reviewer.entries()
    for path in ("/sheets", "/sheets/review", sheet, f"{sheet}/result.csv", f"{sheet}/result.xlsx"):
        assert reviewer.get(path).status_code == 200
    assert reviewer.entries() == before

    for given in ({"typed": "10/08/26"}, {"typed": "2"}, {"pick": "2", "remember": "on"}, {"pick": "m"}):
        assert "Saved:" in text_of(reviewer.answer(**given))
    assert reviewer.outcomes() == ["escalate"]
    last = reviewer.answer(pick="1")
    assert "Nothing is left to review" in text_of(last)
    assert reviewer.outcomes() == ["escalate", "proceed"]
    assert {entry["actor"] for entry in reviewer.entries("review")} == {"night clerk"}
    assert reviewer.column(sheet, "room")[-4:] == ["Deluxe King", "Deluxe King", "Triple Room", "Standard Twin"]

    assert "TBA" in text_of(reviewer.undo(last))
    assert reviewer.post(f"{sheet}/remove").url.path == "/sheets"
    assert reviewer.outcomes() == ["escalate", "proceed", "escalate", "hold"]
    assert reviewer.sheet_project.run("review", "--json").json == []
    assert reviewer.get(sheet).status_code == 404
    assert reviewer.sheet_project.run("ledger", "replay").code == 0


def test_a_wrong_value_is_explained_in_place(reviewer):
    sheet = reviewer.sheet(stock("bolt,Red,lots,5"))
    for typed in ("many", "901"):
        page = reviewer.answer(typed=typed)
        assert page.status_code == 422
        assert f"“{typed}” does not fit. Give a whole number, at least 0, at most 900." in text_of(page)
        assert f'value="{typed}"' in page.text
    assert reviewer.answer(typed=" ").status_code == 422
    assert reviewer.entries("review") == []

    page = reviewer.answer(typed="4")
    assert "This does not hold: sold <= count" in text_of(page)
    assert "1 question left Count 4" in text_of(page)
    reviewer.answer(page, typed="40")
    assert reviewer.column(sheet, "count") == ["40"]
    assert reviewer.outcomes() == ["escalate", "proceed"]


def test_one_key_takes_the_value_in_the_text_or_one_way_to_read_it(reviewer):
    fields = 'day = { type = "date" }\nkg = { type = "decimal" }\nprice = { type = "decimal", decimal_mark = "," }'
    reviewer.repo.write({"profiles/goods.toml": f'name = "goods"\n[fields]\n{fields}'})
    sheet = reviewer.sheet("day;kg;price\n03/04/2026;1,234;1,125 net\n")
    for shown, given in (
        ("1 3 April 2026 2 4 March 2026 Remember", {"pick": "1"}),
        ("1 1.234, with decimals 2 1234", {"pick": "1"}),
        ("Enter 1.125 suggested", {"agree": "1"}),
    ):
        assert shown in text_of(reviewer.get("/sheets/review"))
        reviewer.answer(**given)
    assert [reviewer.column(sheet, name) for name in ("day", "kg", "price")] == [["2026-04-03"], ["1.234"], ["1.125"]]


@pytest.mark.parametrize("count", ["not 5", "5 or 6", "901", "901 boxes"])
def test_a_value_that_is_denied_doubtful_or_out_of_range_is_not_suggested(reviewer, count):
    reviewer.sheet(stock(f"bolt,Red,{count},0"))
    assert "suggested" not in text_of(reviewer.get("/sheets/review"))
    assert reviewer.answer(agree="1").status_code == 422


def test_one_by_one_with_a_skip_and_no_value(reviewer):
    sheet = reviewer.sheet(stock("a,?,1,0", "b,?,1,0", "c,?,1,0", "Total,,4,"))
    page = follow(reviewer, reviewer.get("/sheets/review"), "#")
    page = follow(reviewer, reviewer.answer(page, pick="3"), "ArrowRight")
    page = reviewer.answer(page, blank="1")
    assert "1 question still open" in text_of(reviewer.answer(page, pick="d"))
    assert reviewer.column(sheet, "colour") == ["Blue", "", ""]
    assert reviewer.column(sheet, "unread_tokens") == ["", "colour: ?", ""]


def test_undo_and_take_back_leave_other_sheets_alone(reviewer):
    monday = reviewer.sheet(stock("a,?,1,0"))
    reviewer.answer(pick="1")
    tuesday = reviewer.sheet(stock("b,?,1,0"))
    saved = reviewer.answer(pick="2", remember="on")
    assert "? → Green" in text_of(reviewer.get("/sheets/remembered"))
    assert "Undone" in text_of(reviewer.undo(saved))
    assert "Undone" not in text_of(reviewer.undo(saved))  # sent twice, it must not undo Monday's too
    assert "There are none" in text_of(reviewer.get("/sheets/remembered"))
    assert reviewer.column(monday, "colour") + reviewer.column(tuesday, "colour") == ["Red", ""]

    reviewer.answer(pick="3")
    group = re.search(r'name="group" value="(\w+)"', reviewer.get(monday).text)[1]
    assert "1 question" in text_of(reviewer.post(f"{monday}/take-back", group=group))
    assert reviewer.column(monday, "colour") + reviewer.column(tuesday, "colour") == ["", "Blue"]


def test_a_remembered_answer_serves_later_sheets_until_it_is_forgotten(reviewer):
    reviewer.sheet(stock("a,红,1,0"))
    reviewer.answer(pick="1", remember="on")
    later = reviewer.sheet(stock("b,红,2,0"))
    assert reviewer.column(later, "colour") == ["Red"]
    reviewer.post("/sheets/remembered", group=reviewer.sheet_project.run("review", "--aliases", "--json").json[0]["id"])
    assert "2 questions left" in text_of(reviewer.get("/sheets/review"))
    assert reviewer.column(later, "colour") == [""]
    assert reviewer.outcomes()[-2:] == ["escalate", "escalate"]


def test_of_reviewers_at_once_one_is_heard_and_the_others_are_told(either_store, running_server):
    reviewers = [Reviewer(running_server) for _ in range(3)]
    sheet = reviewers[0].sheet(stock("a,?,1,0"))
    page = reviewers[0].get("/sheets/review")
    with ThreadPoolExecutor() as pool:
        said = list(
            pool.map(lambda person, key: text_of(person.answer(page, pick=key, csrf=person.csrf)), reviewers, "123")
        )
    heard = [colour for colour, reply in zip(("Red", "Green", "Blue"), said, strict=True) if "not saved" not in reply]
    assert reviewers[0].column(sheet, "colour") == heard
    assert reviewers[0].outcomes() == ["escalate", "proceed"]


def test_an_answer_does_not_reach_cells_that_came_after_the_question(reviewer):
    reviewer.sheet(stock("a,?,1,0"))
    page = reviewer.get("/sheets/review")
    later = reviewer.sheet(stock("b,?,1,0"))
    assert "Saved:" in text_of(reviewer.answer(page, pick="1"))
    assert reviewer.column(later, "colour") == [""]


def test_a_file_that_is_uploaded_again_keeps_the_answers_for_its_unchanged_rows(reviewer):
    reviewer.sheet(stock("a,?,1,0"))
    reviewer.answer(pick="1")
    assert reviewer.column(reviewer.sheet(stock("b,?,1,0", "a,?,1,0")), "colour") == ["", "Red"]


def test_rows_that_were_not_read_are_a_question(reviewer):
    sheet = reviewer.sheet(stock("a,Red,1,0", "", "Item,Color,Count,Sold", "b,Red,1,0"))
    assert "its header lacks 'Colour'" in text_of(reviewer.get("/sheets/review"))
    assert "Nothing is left to review" in text_of(reviewer.answer(pick="d"))
    assert "Ready" in text_of(reviewer.get(sheet))


def test_the_pages_and_the_terminal_share_one_queue(reviewer):
    repo = reviewer.repo
    sheet = reviewer.sheet(stock("nut,Red,lots,0"))
    repo.write({"a.csv": stock("bolt,?,1,0"), "gbk.csv": stock("螺栓,Red,1,0").encode("gbk")})
    assert reviewer.sheet_project.run("recover", ".", "--profile", "profiles").code == 3
    assert "3 questions to review" in text_of(reviewer.get("/sheets"))

    assert (
        reviewer.sheet_project.run(
            "review", reviewer.sheet_project.run("review", "--json").json[0]["id"], "--value", "7"
        ).code
        == 0
    )
    assert "Ready" in text_of(reviewer.get(sheet))
    reviewer.undo(reviewer.answer(pick="1"))
    unreadable = text_of(reviewer.answer(pick="2"))
    assert "is not UTF-8 text" in unreadable
    assert "--" not in unreadable
    done = reviewer.sheet_project.run("recover", "a.csv", "--profile", "profiles", "--json")
    assert done.code == 0
    assert done.json["rows"][0]["fields"]["colour"]["value"] == "Green"
