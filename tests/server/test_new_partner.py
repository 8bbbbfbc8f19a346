"""A clerk sets up a partner on the pages."""

import io
import re
import tomllib
from datetime import date
from html.parser import HTMLParser

import pytest
import xlsxwriter

from data_gate.workbooks import workbook
from server import reviewer as fixtures
from server.reviewer import files_on, rows_in, stock, text_of
from server.running_server import RunningServer
from server.test_sheets_browser import download, press, upload

reviewer = fixtures.reviewer
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = pytest.mark.team

ROOMS = ["Deluxe King", "Standard Twin", "Delux King", "Deluxe King", "Family Suite", "Standard Twin"]
GUESTS = ["Anna Meyer", "张伟", "Иван Петров"]
FERRY = "Ticket,Cabin,Fare,Notes\nT1,Single,€12.50,hush\nT2,Double,€20.00,\nT3,Single,€12.50,\nT4,Double,€7.25,\n"


class Fields(HTMLParser):
    """What a browser would send for the profile form."""

    def __init__(self, page):
        super().__init__()
        self.sent = {}
        self._open = None
        self.feed(page.text.partition('<form id="profile"')[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.sent[given["name"]] = given.get("value", "on")
        elif tag in ("select", "textarea"):
            self._open = given["name"]
        elif tag == "option" and "selected" in given:
            self.sent[self._open] = given["value"]

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._open:
            self.sent[self._open] = data
            self._open = None


def send(reviewer, page, **changes):
    action = re.search(r'id="profile" method="post" action="(.*?)"', page.text)[1]
    fields = Fields(page).sent | {key.replace("__", ":"): value for key, value in changes.items()}
    return reviewer.post(action, **{key: value for key, value in fields.items() if value is not None})


def bookings(first_month):
    """Returns a workbook of three months, and the rows that it means."""
    file = io.BytesIO()
    meant = []
    with xlsxwriter.Workbook(file) as book:
        money = book.add_format({"num_format": "#,##0.00 [$€-407]"})
        percent = book.add_format({"num_format": "0%"})
        for month in range(first_month, first_month + 3):
            tab = book.add_worksheet(f"{date(2027, month, 1):%B}")
            tab.write(0, 0, "Harbour Tours: bookings")
            tab.write_row(2, 0, ["Ref", "Lead", "Arrival", "Room", "Plan", "Price", "Discount", "Notes"])
            prices = [100.5 * month + at for at in range(len(ROOMS))]
            for at, (room, price) in enumerate(zip(ROOMS, prices, strict=True)):
                day = date(2027, month, 4 * at + month)
                arrival = f"{day:%d/%m/%Y}" + (" by ferry" if at == 4 else "")
                plan = "Sunrse" if at == 5 else ("Sunrise", "Horizon")[at % 2]
                tab.write_row(3 + at, 0, [f"H{month}{at}", GUESTS[at % 3], arrival, room, plan, None, None, "hush"])
                tab.write(3 + at, 5, price, money)
                tab.write(3 + at, 6, 0.05 * (at % 2 + 1), percent)
                right = (room.replace("Delux ", "Deluxe "), plan.replace("rse", "rise"))
                meant.append((f"H{month}{at}", GUESTS[at % 3], str(day), *right, f"{price:g}", ("0.05", "0.1")[at % 2]))
            tab.write(9, 0, "Total")
            tab.write(9, 5, sum(prices), money)
    return {"name": f"harbour {first_month}.xlsx", "mimeType": "application/zip", "buffer": file.getvalue()}, meant


def downloaded(page):
    rows = rows_in(download(page, "c").path().read_bytes())
    assert "notes" not in rows[0]
    return [
        tuple(row[name] for name in ("ref", "lead", "arrival", "room", "plan", "price", "discount")) for row in rows
    ]


def tab_to(page, selector):
    for _ in range(80):
        if page.locator(selector).first.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {selector}")


def test_a_new_partner_is_set_up_by_keyboard_and_its_next_workbook_asks_nothing(either_store, project, page):
    with RunningServer(project({"README.md": "No profiles."})) as server:
        book, meant = bookings(1)
        upload(page, server, book)
        said = page.inner_text("main")
        assert "6 rows in “January”, 6 rows in “February”, 6 rows in “March”" in said
        kinds = [select.input_value() for select in page.locator(".holds select").all()]
        assert kinds[:7] == ["text", "text", "date", "choice", "text", "money", "percent"]
        assert page.input_value("[name='choices:3']").splitlines() == ["Deluxe King", "Family Suite", "Standard Twin"]
        assert page.input_value("[name='currency:5']") == "EUR"
        assert page.input_value("#date_order") == "DMY"
        assert "Reads 15 of 18 cells" in page.inner_text("#result-3")

        tab_to(page, "[name='kind:4']")
        page.keyboard.type("One")
        page.wait_for_selector("#result-4:has-text('Reads 15 of 18 cells')")
        tab_to(page, "button[value=save]")
        assert "Give it a name" in press(page, "Enter")
        page.wait_for_selector("#name:focus")
        page.keyboard.type("Harbour Tours")
        assert "Harbour Tours" in press(page, "Enter")

        said = press(page, "r")
        for _ in range(12):
            if "Nothing is left to review" not in said:
                said = press(page, "Enter")
        assert "Nothing is left to review" in said
        assert downloaded(page) == meant

        book, meant = bookings(4)
        upload(page, server, book)
        assert "Ready" in page.inner_text("main")
        assert downloaded(page) == meant


def test_mistakes_lose_nothing_and_saving_reads_the_batch(reviewer):
    batch = reviewer.upload(("a.csv", FERRY), ("b.csv", FERRY.replace("T", "U").replace("Uicket", "Ticket")))
    page = reviewer.get(files_on(batch)[0])
    page = send(reviewer, page, name="Ferry", currency__2="euros", choices__1="Single\nDouble\nBunk", keep__0=None)
    assert page.status_code == 422
    assert "three letters" in text_of(page)
    assert Fields(page).sent["choices:1"].split() == ["Single", "Double", "Bunk"]
    assert "keep:0" not in Fields(page).sent
    page = send(reviewer, page, name="Stock", currency__2="eur")
    assert "already a profile called “Stock”" in text_of(page)
    assert "keep at least one" in text_of(send(reviewer, page, name="Ferry", keep__1=None, keep__2=None))
    assert "no slash" in text_of(send(reviewer, page, name="../Ferry"))
    assert "Ready" in text_of(send(reviewer, page, name="Ferry"))
    assert reviewer.column(batch.url.path, "fare") == ["12.5", "20", "12.5", "7.25"] * 2
    assert [entry["summary"] for entry in reviewer.entries("review")] == ["profile Ferry saved, revision 1"]


def test_a_saved_profile_is_corrected_downloaded_and_used_by_the_command(reviewer):
    send(reviewer, reviewer.upload(("a.csv", FERRY)), name="Ferry")
    opened = reviewer.get("/sheets/profiles/edit?profile=Ferry")
    assert "Reads all 4 cells" in text_of(opened)
    assert "Ferry is saved" in text_of(send(reviewer, opened, choices__1="Single\nDouble\nBunk"))
    assert "changed this profile while you had it open" in text_of(send(reviewer, opened, choices__1="Single"))
    written = tomllib.loads(reviewer.get("/sheets/profiles/download?profile=Ferry").text)
    assert written["fields"]["cabin"]["choices"] == ["Single", "Double", "Bunk"]
    assert written["ignore"] == ["Notes"]
    assert reviewer.get("/sheets/profiles/edit?profile=stock").status_code == 404

    reviewer.repo.write({"c.csv": FERRY.replace("Double", "Bunk")})
    for profile in ("Ferry", "profiles"):
        answer = reviewer.sheet_project.run("recover", "c.csv", "--profile", profile, "--json")
        assert answer.code == 0
        assert answer.json["rows"][1]["fields"]["cabin"]["value"] == "Bunk"


def test_a_saved_profile_is_removed_once_no_upload_needs_it(reviewer):
    sheet = send(reviewer, reviewer.upload(("a.csv", FERRY)), name="Ferry").url.path
    assert "Remove the saved profile Ferry" in text_of(reviewer.get("/sheets/profiles"))
    assert "still needed to read a.csv" in text_of(reviewer.post("/sheets/profiles/remove", profile="Ferry"))
    assert reviewer.column(sheet, "fare") == ["12.5", "20", "12.5", "7.25"]
    assert "No profile called “stock” is saved" in text_of(reviewer.post("/sheets/profiles/remove", profile="stock"))

    reviewer.post(f"{sheet}/remove")
    assert "Ferry" not in text_of(reviewer.post("/sheets/profiles/remove", profile="Ferry"))
    assert reviewer.entries("review")[-1]["summary"] == "profile Ferry removed"
    assert "Ready" in text_of(send(reviewer, reviewer.upload(("b.csv", FERRY)), name="Ferry"))


def test_a_saved_profile_that_a_file_has_replaced_is_removed_at_once(reviewer):
    sheet = send(reviewer, reviewer.upload(("a.csv", FERRY)), name="Ferry").url.path
    reviewer.repo.write({"profiles/ferry.toml": reviewer.get("/sheets/profiles/download?profile=Ferry").text})
    assert re.search("is not used.* Remove the saved profile Ferry", text_of(reviewer.get("/sheets/profiles")))
    assert "is not used" not in text_of(reviewer.post("/sheets/profiles/remove", profile="Ferry"))
    assert reviewer.column(sheet, "fare") == ["12.5", "20", "12.5", "7.25"]


def test_a_broken_profile_stops_no_other(reviewer):
    reviewer.repo.write({"profiles/bad.toml": "name = ", "a.csv": stock("bolt,Red,1,0")})
    assert "Ready" in text_of(reviewer.upload(("a.csv", stock("bolt,Red,1,0"))))
    assert "1 profile cannot be used" in text_of(reviewer.get("/sheets"))
    assert "bad.toml is not valid TOML" in text_of(reviewer.get("/sheets/profiles"))
    answer = reviewer.sheet_project.run("recover", "a.csv", "--profile", "profiles")
    assert answer.code == 0
    assert "bad.toml" in answer.err


def test_a_renamed_heading_is_confirmed_once_and_can_be_forgotten(reviewer):
    renamed = stock("bolt,Red,1,0").replace("Colour", "Shade")
    page = reviewer.upload(("a.csv", renamed))
    assert re.search("Has a heading changed.* Shade Suggested Red", text_of(page))
    assert reviewer.get(f"{page.url.path}/result.csv").status_code == 409
    assert "Ready" in text_of(reviewer.post(f"{page.url.path}/match", profile="stock", **{"column:colour": "Shade"}))
    assert reviewer.column(reviewer.sheet(renamed.replace("Red", "Blue")), "colour") == ["Blue"]
    group = re.search(r'name="group" value="(\w+)"', reviewer.get("/sheets/profiles").text)[1]
    reviewer.post("/sheets/profiles/forget", group=group)
    assert "Has a heading changed" in text_of(reviewer.upload(("c.csv", renamed)))


def test_headings_in_another_language_are_matched_by_hand(reviewer):
    sheet = reviewer.sheet("Verkauft,Anzahl,Farbe,Artikel\n1,5,Red,bolt\n")
    assert "none of the headings of stock" in text_of(reviewer.get(f"{sheet}/match?profile=stock"))
    chosen = {"column:item": "Artikel", "column:colour": "Farbe", "column:count": "Anzahl", "column:sold": "Anzahl"}
    assert "chosen twice" in text_of(reviewer.post(f"{sheet}/match", profile="stock", **chosen))
    reviewer.post(f"{sheet}/match", profile="stock", **chosen | {"column:sold": "Verkauft"})
    assert reviewer.column(sheet, "count") == ["5"]


def test_one_tab_with_a_renamed_heading_is_matched_too(reviewer):
    tabs = {"One": [["Item", "Colour", "Count", "Sold"], ["a", "Red", 1, 0]]}
    tabs["Two"] = [["Item", "Shade", "Count", "Sold"], ["b", "Blue", 1, 0]]
    sheet = reviewer.sheet(workbook("xlsx", tabs), "a.xlsx")
    assert "Match its headings" in text_of(reviewer.get(sheet))
    assert "Shade Suggested" in text_of(reviewer.get(f"{sheet}/match"))
    assert "Ready" in text_of(reviewer.post(f"{sheet}/match", profile="stock", **{"column:colour": "Shade"}))
    assert reviewer.column(sheet, "colour") == ["Red", "Blue"]


def test_an_encoding_is_previewed_and_remembered_only_where_nothing_else_fits(reviewer):
    chinese = "客人,数量\n张伟,2\n李娜,3\n"
    page = reviewer.upload(("a.csv", chinese.encode("gbk")))
    assert re.search(
        "Which of these reads correctly.* 客人 数量 张伟 李娜 Simplified Chinese .* likeliest", text_of(page)
    )
    assert "Ready" in text_of(send(reviewer, reviewer.post(f"{page.url.path}/read", encoding="gb18030"), name="Lotus"))
    assert reviewer.column(reviewer.sheet(chinese.replace("张伟", "王芳").encode("gbk")), "客人") == ["王芳", "李娜"]

    french = stock("crème,Red,1,0").encode("cp1252")
    assert "Ready" in text_of(reviewer.post(f"{reviewer.sheet(french)}/read", encoding="cp1252"))
    assert "Which of these reads correctly" in text_of(
        reviewer.upload(("b.csv", stock("čaj,Red,1,0").encode("cp1250")))
    )


def test_headings_with_line_breaks_marks_or_markup_come_through_the_form(reviewer):
    text = '"Check\nin",\u202bשם\u202c,"<b>5%</b> ""net""",B\n2026-08-13,דוד,1,x\n'
    page = reviewer.upload(("a.csv", text))
    assert "<b>5" not in page.text
    assert "Ready" in text_of(send(reviewer, page, name="Odd <i>", keep__3=None))
    assert reviewer.column(reviewer.sheet(text), "check_in") == ["2026-08-13"]


def test_a_sheet_that_is_too_wide_for_the_form_says_so(reviewer):
    page = reviewer.upload(("a.csv", ",".join(f"c{at}" for at in range(101)) + "\n1\n"))
    assert re.search("more than 100 columns.* Remove this file", text_of(page))
