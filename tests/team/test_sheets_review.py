import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from team import sheets_clerk as fixtures
from team.sheets_clerk import BOOKINGS, Clerk, stock, text_of

clerk = fixtures.clerk
served = fixtures.served
shared = fixtures.shared
started = fixtures.started
pytestmark = pytest.mark.team


def follow(clerk, page, key):
    link = re.search(rf'<a [^>]*data-key="{key}"[^>]*>', page.text)[0]
    return clerk.get(html.unescape(re.search(r'href="(.*?)"', link)[1]))


def test_a_days_work_on_either_store(either_store, served):
    clerk = Clerk(served, served.token("--person", "night clerk"))
    sheet = clerk.sheet(BOOKINGS, "八月 bookings.csv")
    assert "八月 bookings.csv:D8" in clerk.desk.run("review", "--list").out

    before = clerk.entries()
    for path in ("/sheets", "/sheets/review", sheet, f"{sheet}/result.csv", f"{sheet}/result.xlsx"):
        assert clerk.get(path).status_code == 200
    assert clerk.entries() == before

    for given in ({"typed": "10/08/26"}, {"typed": "2"}, {"pick": "2", "remember": "on"}, {"pick": "m"}):
        assert "Saved:" in text_of(clerk.answer(**given))
    assert clerk.outcomes() == ["escalate"]
    last = clerk.answer(pick="1")
    assert "Nothing is left to review" in text_of(last)
    assert clerk.outcomes() == ["escalate", "proceed"]
    assert {entry["actor"] for entry in clerk.entries("review")} == {"night clerk"}
    assert clerk.column(sheet, "room")[-4:] == ["Deluxe King", "Deluxe King", "Triple Room", "Standard Twin"]

    assert "TBA" in text_of(clerk.undo(last))
    assert clerk.post(f"{sheet}/remove").url.path == "/sheets"
    assert clerk.outcomes() == ["escalate", "proceed", "escalate", "hold"]
    assert clerk.desk.run("review", "--json").json == []
    assert clerk.get(sheet).status_code == 404
    assert not list(served.repo.root.glob(".git/assay/uploads/*"))
    assert clerk.desk.run("ledger", "replay").code == 0


def test_a_wrong_value_is_explained_in_place(clerk):
    sheet = clerk.sheet(stock("bolt,Red,lots,5"))
    for typed in ("many", "901"):
        page = clerk.answer(typed=typed)
        assert page.status_code == 422
        assert f"“{typed}” does not fit. Give a whole number, at least 0, at most 900." in text_of(page)
        assert f'value="{typed}"' in page.text
    assert clerk.answer(typed=" ").status_code == 422
    assert clerk.entries("review") == []

    page = clerk.answer(typed="4")
    assert "This does not hold: sold <= count" in text_of(page)
    assert "If this cell is right, skip it" in text_of(page)
    clerk.answer(follow(clerk, page, "ArrowRight"), typed="40")
    assert clerk.column(sheet, "count") == ["40"]
    assert clerk.outcomes() == ["escalate", "proceed"]


def test_one_key_takes_the_value_in_the_text_or_one_way_to_read_it(clerk):
    fields = 'day = { type = "date" }\nkg = { type = "decimal" }\nprice = { type = "decimal", decimal_mark = "," }'
    clerk.repo.write({"profiles/goods.toml": f'name = "goods"\n[fields]\n{fields}'})
    sheet = clerk.sheet("day;kg;price\n03/04/2026;1,234;1,125 net\n")
    for shown, given in (
        ("1 3 April 2026 2 4 March 2026 Remember", {"pick": "1"}),
        ("1 1.234, with decimals 2 1234", {"pick": "1"}),
        ("Enter 1.125 suggested", {"agree": "1"}),
    ):
        assert shown in text_of(clerk.get("/sheets/review"))
        clerk.answer(**given)
    assert [clerk.column(sheet, name) for name in ("day", "kg", "price")] == [["2026-04-03"], ["1.234"], ["1.125"]]


@pytest.mark.parametrize("count", ["not 5", "5 or 6", "901", "901 boxes"])
def test_a_value_that_is_denied_doubtful_or_out_of_range_is_not_suggested(clerk, count):
    clerk.sheet(stock(f"bolt,Red,{count},0"))
    assert "suggested" not in text_of(clerk.get("/sheets/review"))
    assert clerk.answer(agree="1").status_code == 422


def test_one_by_one_with_a_skip_and_no_value(clerk):
    sheet = clerk.sheet(stock("a,?,1,0", "b,?,1,0", "c,?,1,0", "Total,,4,"))
    page = follow(clerk, clerk.get("/sheets/review"), "#")
    page = follow(clerk, clerk.answer(page, pick="3"), "ArrowRight")
    page = clerk.answer(page, blank="1")
    assert "1 question still open" in text_of(clerk.answer(page, pick="d"))
    assert clerk.column(sheet, "colour") == ["Blue", "", ""]
    assert clerk.column(sheet, "unread_tokens") == ["", "colour: ?", ""]


def test_undo_and_take_back_leave_other_sheets_alone(clerk):
    monday = clerk.sheet(stock("a,?,1,0"))
    clerk.answer(pick="1")
    tuesday = clerk.sheet(stock("b,?,1,0"))
    saved = clerk.answer(pick="2", remember="on")
    assert "? → Green" in text_of(clerk.get("/sheets/remembered"))
    assert "Undone" in text_of(clerk.undo(saved))
    assert "Undone" not in text_of(clerk.undo(saved))  # sent twice, it must not undo Monday's too
    assert "There are none" in text_of(clerk.get("/sheets/remembered"))
    assert clerk.column(monday, "colour") + clerk.column(tuesday, "colour") == ["Red", ""]

    clerk.answer(pick="3")
    group = re.search(r'name="group" value="(\w+)"', clerk.get(monday).text)[1]
    assert "1 question" in text_of(clerk.post(f"{monday}/take-back", group=group))
    assert clerk.column(monday, "colour") + clerk.column(tuesday, "colour") == ["", "Blue"]


def test_a_remembered_answer_serves_later_sheets_until_it_is_forgotten(clerk):
    clerk.sheet(stock("a,红,1,0"))
    clerk.answer(pick="1", remember="on")
    later = clerk.sheet(stock("b,红,2,0"))
    assert clerk.column(later, "colour") == ["Red"]
    clerk.post("/sheets/remembered", group=clerk.desk.run("review", "--aliases", "--json").json[0]["id"])
    assert "2 questions left" in text_of(clerk.get("/sheets/review"))
    assert clerk.column(later, "colour") == [""]
    assert clerk.outcomes()[-2:] == ["escalate", "escalate"]


def test_of_clerks_at_once_one_is_heard_and_the_others_are_told(either_store, served):
    clerks = [Clerk(served) for _ in range(3)]
    sheet = clerks[0].sheet(stock("a,?,1,0"))
    page = clerks[0].get("/sheets/review")
    with ThreadPoolExecutor() as pool:
        said = list(
            pool.map(lambda person, key: text_of(person.answer(page, pick=key, csrf=person.csrf)), clerks, "123")
        )
    heard = [colour for colour, reply in zip(("Red", "Green", "Blue"), said, strict=True) if "not saved" not in reply]
    assert clerks[0].column(sheet, "colour") == heard
    assert clerks[0].outcomes() == ["escalate", "proceed"]


def test_an_answer_does_not_reach_cells_that_came_after_the_question(clerk):
    clerk.sheet(stock("a,?,1,0"))
    page = clerk.get("/sheets/review")
    later = clerk.sheet(stock("b,?,1,0"))
    assert "Saved:" in text_of(clerk.answer(page, pick="1"))
    assert clerk.column(later, "colour") == [""]


def test_a_file_that_is_uploaded_again_keeps_the_answers_for_its_unchanged_rows(clerk):
    clerk.sheet(stock("a,?,1,0"))
    clerk.answer(pick="1")
    assert clerk.column(clerk.sheet(stock("b,?,1,0", "a,?,1,0")), "colour") == ["", "Red"]


def test_rows_that_were_not_read_are_a_question(clerk):
    sheet = clerk.sheet(stock("a,Red,1,0", "", "Item,Color,Count,Sold", "b,Red,1,0"))
    assert "its header lacks 'Colour'" in text_of(clerk.get("/sheets/review"))
    assert "Nothing is left to review" in text_of(clerk.answer(pick="d"))
    assert "Ready" in text_of(clerk.get(sheet))


def test_the_pages_and_the_terminal_share_one_queue(clerk):
    repo = clerk.repo
    sheet = clerk.sheet(stock("nut,Red,lots,0"))
    repo.write({"a.csv": stock("bolt,?,1,0"), "gbk.csv": stock("螺栓,Red,1,0").encode("gbk")})
    assert clerk.desk.run("recover", ".", "--profile", "profiles").code == 3
    assert "3 questions to review" in text_of(clerk.get("/sheets"))

    assert clerk.desk.run("review", clerk.desk.run("review", "--json").json[0]["id"], "--value", "7").code == 0
    assert "Ready" in text_of(clerk.get(sheet))
    clerk.undo(clerk.answer(pick="1"))
    unreadable = text_of(clerk.answer(pick="2"))
    assert "is not UTF-8 text" in unreadable
    assert "--" not in unreadable
    done = clerk.desk.run("recover", "a.csv", "--profile", "profiles", "--json")
    assert done.code == 0
    assert done.json["rows"][0]["fields"]["colour"]["value"] == "Green"
