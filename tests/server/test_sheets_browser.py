import io
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from data_gate.sheet_project import SheetProject
from server import reviewer as fixtures
from server.reviewer import BOOKINGS, EXAMPLE, rows_in, stock

running_server = fixtures.running_server
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = [pytest.mark.team, pytest.mark.needs("chromium")]


def file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def press(page, key, typed=""):
    if typed:
        page.wait_for_selector("#typed:focus")
        page.keyboard.type(typed)
    with page.expect_navigation():
        page.keyboard.press(key)
    return page.inner_text("main")


def upload(page, running_server, *files):
    page.on("filechooser", lambda _: None)  # Chromium starts to report them a moment after the first listener
    page.goto(running_server.link)
    page.goto(f"{running_server.url}/sheets")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("u")
    with page.expect_navigation():
        chooser.value.set_files(files)


def download(page, key):
    with page.expect_download() as started:
        page.keyboard.press(key)
    return started.value


def test_upload_review_and_download_by_keyboard(either_store, running_server, page):
    upload(page, running_server, file("八月.csv", BOOKINGS))
    assert page.inner_text("td.rule >> nth=0").split() == ["✓", "Deluxe", "Twin", "was", "Delux", "Twin"]
    colours = {
        page.locator(selector).first.evaluate("cell => getComputedStyle(cell).backgroundColor")
        for selector in ("td.rule", "td.open", "td.derived", "td:not([class])")
    }
    assert len(colours) == 4
    assert "company card" not in page.content()

    assert "10AUG26 late arr." in press(page, "r")
    assert "“sun/#*” does not fit" in press(page, "Enter", "sun/#*")
    assert "→ 2026-08-11" in press(page, "Enter", "11/08/26")
    assert "Undone" in press(page, "ArrowLeft")
    assert "→ 2026-08-10" in press(page, "Enter")
    assert "豪华大床房" in press(page, "ArrowRight")
    page.keyboard.press("*")
    assert "豪华大床房 → Standard Twin\n" in press(page, "1")
    assert "Undone" in press(page, "ArrowLeft")
    assert "Deluxe King, remembered" in press(page, "2")
    press(page, "a")
    assert "1 question still open" in press(page, "4")
    press(page, "r")
    assert "Nothing is left to review" in press(page, "Enter")

    rows = {row["room_row"]: row for row in rows_in(download(page, "c").path().read_bytes())}
    assert rows["8"]["check_in"] == "2026-08-10"
    assert rows["8"]["nights"] == "4"
    assert rows["8"]["rooms"] == "2"
    assert rows["9"]["room"] == "Deluxe King"
    assert rows["11"]["room"] == "Triple Room"
    assert rows["12"]["row"] == "12"
    book = download(page, "x")
    assert book.suggested_filename == "八月 result.xlsx"
    assert b"E4D1F5" in zipfile.ZipFile(book.path()).read("xl/styles.xml")


def test_enter_takes_an_agents_suggestion(shared_server, page):
    repo = SheetProject(shared_server.repo.root)
    recover = ("recover", "a.csv", "--profile", "profiles")
    repo.write({"a.csv": BOOKINGS})
    repo.run(*recover, "--tasks-out", "request.json")
    repo.write({"p.json": subprocess.check_output([sys.executable, EXAMPLE / "agent.py", repo.root / "request.json"])})
    repo.run(*recover, "--patches", "p.json")
    page.goto(shared_server.link)
    page.goto(f"{shared_server.url}/sheets")
    press(page, "r")
    assert "Saved: 豪华大床房 → Deluxe King" in press(page, "Enter")


def test_the_ticked_suggestions_are_confirmed_at_once(shared_server, page):
    upload(page, shared_server, file("a.csv", stock("a,Gren,1,0", "b,Bleu,2 boxes,0", "c,Rod,1,0")))
    press(page, "r")
    page.click("text=See all 4 suggestions")
    page.uncheck("label:has-text('Rod')")
    with page.expect_navigation():
        page.click("text=Confirm the ticked ones")
    assert "1 question left" in page.inner_text("main")
    upload(page, shared_server, file("b.csv", stock("d,Bleu,7 boxes,0", "e,Gren,1,0")))
    rows = rows_in(download(page, "c").path().read_bytes())
    assert [(row["colour"], row["count"]) for row in rows] == [("Blue", "7"), ("Green", "1")]


def test_markup_stays_text(shared_server, page):
    markup = "<img src=x onerror=alert(1)>'></textarea><b id=made>"
    shared_server.repo.edit("profiles/stock.toml", '"Sold"', '"<i id=made>Sold"')
    text = stock(f"{markup},Red,{markup},0", "=1+1,Red,1,0").replace("Sold", "<i id=made>Sold")
    upload(page, shared_server, file("<b id=made>.csv", text))
    assert "<i id=made>Sold" in page.inner_text("thead")
    assert page.inner_text("h1") == "<b id=made>.csv"
    sheet = page.url

    def is_text(shown):
        return markup in shown and not page.locator("#made, img").count()

    assert is_text(page.inner_text("main"))
    assert is_text(press(page, "r"))
    assert is_text(press(page, "Enter", f'"{markup}'))
    assert page.input_value("#typed") == f'"{markup}'
    page.check("[name=remember]")
    page.fill("#typed", "")
    press(page, "Enter", "3")
    for address in (f"{shared_server.url}/sheets/remembered", sheet):
        page.goto(address)
        assert is_text(page.inner_text("main"))
    assert [row["item"] for row in rows_in(download(page, "c").path().read_bytes())] == [markup, "'=1+1"]
    cells = [row[1] for row in openpyxl.load_workbook(io.BytesIO(download(page, "x").path().read_bytes())).active]
    assert [(cell.value, cell.data_type) for cell in cells[1:]] == [(markup, "s"), ("=1+1", "s")]


def test_dropping_files_and_too_many(shared_server, page):
    page.goto(shared_server.link)
    page.goto(f"{shared_server.url}/sheets")

    def drop(count):
        files = page.evaluate_handle(f"""() => {{
            const files = new DataTransfer();
            const text = {json.dumps(stock("a,Red,1,0"))};
            for (let at = 0; at < {count}; at++) files.items.add(new File([text], `${{at}}.csv`));
            return files;
        }}""")
        page.dispatch_event("#drop", "drop", {"dataTransfer": files})

    drop(501)
    assert "more than 500 files" in page.inner_text("#problem")
    with page.expect_navigation():
        drop(2)
    assert page.locator(".files .pill").all_inner_texts() == ["Ready", "Ready"]


def test_it_works_without_javascript_on_a_narrow_screen(shared_server, browser):
    page = browser.new_page(java_script_enabled=False, viewport={"width": 390, "height": 800})
    page.goto(shared_server.link)
    page.goto(f"{shared_server.url}/sheets")
    page.set_input_files("#files", file("a.csv", stock("bolt,?,lots,0")))
    page.click("#send")
    page.click("a.primary")
    page.click("button:has-text('Green')")
    page.fill("#typed", "12")
    press(page, "Enter")
    with page.expect_download() as started:
        page.click("a:has-text('CSV') >> nth=0")
    assert [(row["colour"], row["count"]) for row in rows_in(started.value.path().read_bytes())] == [("Green", "12")]
