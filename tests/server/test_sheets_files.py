import contextlib
import io
import re
import sqlite3
from urllib.parse import unquote

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from assay.data_gate.uploads.names import shown_name
from assay.ledger.sqlite import SqliteLedger
from assay.server.sheets.upload import MAX_UPLOAD
from data_gate.sheet_project import PROFILE
from data_gate.test_sheets import OLE, SAVED, TEXT
from server import reviewer as fixtures
from server.reviewer import BOOKINGS, STOCK, Reviewer, files_on, rows_in, stock, text_of

reviewer = fixtures.reviewer
shared_server = fixtures.shared_server
started = fixtures.started
pytestmark = pytest.mark.team


def workbook(**tabs):
    with xlsxwriter.Workbook(made := io.BytesIO()) as book:
        for name, text in tabs.items():
            tab = book.add_worksheet(name)
            for at, line in enumerate(text.splitlines()):
                tab.write_row(at, 0, line.split(","))
    return made.getvalue()


def blobs_with(reviewer, text):
    with SqliteLedger(reviewer.repo.root / ".git/assay") as ledger:
        return [digest for digest, data in ledger.blobs() if text in data]


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ("../../etc/a.csv", "a.csv"),
        ("C:\\Users\\clerk\\b.XLSX", "b.XLSX"),
        ("订单 8月.csv", "订单 8月.csv"),
        ("x\r\n\0\u202ey.csv", "xy.csv"),
        ("..", "sheet"),
        (".csv", "sheet.csv"),
        ("taken.csv", "taken (3).csv"),
        ("长" * 999 + "end.csv", "长" * 79 + "…" + "长" * 17 + "end.csv"),
    ],
)
def test_the_shown_name(sent, shown):
    assert shown_name(sent, {"taken.csv", "taken (2).csv"}) == shown


def test_files_are_kept_apart_with_the_ledger_and_named_in_downloads(reviewer):
    names = ["../../a.csv", "a.csv", "订单; 'x'.csv", "长" * 300 + ".csv"]
    page = reviewer.upload(*((name, stock(f"unlisted-{at},Red,{at},0")) for at, name in enumerate(names)))
    assert "a (2).csv" in text_of(page)
    assert reviewer.repo.sh("git status --porcelain") == ""
    assert len(blobs_with(reviewer, b"unlisted")) == 4

    header = reviewer.get(f"{files_on(page)[2]}/result.xlsx").headers["content-disposition"]
    plain, real = re.fullmatch(r"""attachment; filename="([\w .]+)"; filename\*=UTF-8''([\w%.]+)""", header).groups()
    assert plain == "___ _x_ result.xlsx"
    assert unquote(real) == "订单; 'x' result.xlsx"
    whole = CalamineWorkbook.from_filelike(io.BytesIO(reviewer.get(f"{page.url.path}/result.xlsx").content))
    assert [row[0] for row in whole.get_sheet_by_index(0).to_python()[1:3]] == ["a.csv", "a (2).csv"]

    reviewer.post(f"{page.url.path}/remove")
    assert not files_on(reviewer.get("/sheets"))
    assert blobs_with(reviewer, b"unlisted") == []


def test_each_way_of_saving_gives_the_same_rows(reviewer):
    reviewer.repo.write({"profiles/bookings.toml": PROFILE})
    saved = SAVED | {"unicode.txt": TEXT.replace(",", "\t").encode("utf-16"), "renamed.xls": SAVED["plain.xlsx"]}
    rows = rows_in(reviewer.get(f"{reviewer.upload(*saved.items()).url.path}/result.csv").content)
    assert [row["sheet"] for row in rows] == [*saved]
    assert {(row["check_in"], row["room"], row["rooms"], row["row_status"]) for row in rows} == {
        ("2026-08-10", "Deluxe King", "2", "BASELINE")
    }


def test_each_bad_file_gets_a_plain_message_and_spoils_no_other(reviewer):
    good = stock("bolt,Red,1,0")
    bad = {
        "gbk.csv": (stock("螺栓丂,Red,1,0").encode("gbk"), "Simplified Chinese"),
        "other.csv": ("Item,Colour,Count\na,Red,1\n", "It lacks the column 'Sold' of the profile stock"),
        "cut.xlsx": (workbook(One=good)[:900], "damaged"),
        "locked.xlsx": (OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        "empty.csv": ("", "The file is empty"),
        "bare.csv": (stock(), "no rows"),
        "quote.csv": (stock('"open,Red,1,0'), "row 2"),
        "scan.pdf": ("%PDF", "not a spreadsheet"),
    }
    batch = reviewer.upload(*((name, case[0]) for name, case in bad.items()), ("good.csv", good))
    assert "8 files could not be read" in text_of(batch)
    for path, (_, message) in zip(files_on(batch), bad.values(), strict=False):
        said = text_of(reviewer.get(path))
        assert message in said
        assert "--" not in said
        assert path.rpartition("/")[2] not in said
        assert reviewer.get(f"{path}/result.csv").status_code == 409
    assert reviewer.column(batch.url.path, "item") == ["bolt"]

    gbk, *_ = files_on(batch)
    assert reviewer.post(f"{gbk}/read", encoding="rot13").status_code == 400
    assert "not text in that encoding" in text_of(reviewer.post(f"{gbk}/read", encoding="cp1250"))
    garbled = text_of(reviewer.post(f"{gbk}/read", encoding="utf-16"))
    assert re.search("fits no profile in that encoding .* Simplified Chinese", garbled)
    reviewer.post(f"{gbk}/read", encoding="gb18030")
    assert reviewer.column(batch.url.path, "item") == ["螺栓丂", "bolt"]


def test_profiles_that_tie_change_or_go(reviewer):
    reviewer.repo.write({"profiles/twin.toml": STOCK.replace('"stock"', '"twin"')})
    sheet = reviewer.sheet(stock("bolt,Mauve,1,0"))
    assert "Choose the kind of sheet" in text_of(reviewer.get(sheet))
    assert "1 question" in text_of(reviewer.post(f"{sheet}/read", profile="twin"))

    reviewer.repo.edit("profiles/twin.toml", '"Red"', '"Mauve"')
    assert "have changed since it was read" in text_of(reviewer.get(sheet))
    assert "Ready" in text_of(reviewer.post(f"{sheet}/read"))

    reviewer.repo.write({"assay.toml": '[server]\nprofiles = "kinds"\n'})
    assert "A new kind of sheet" in text_of(reviewer.upload(("b.csv", stock("nut,Red,1,0"))))
    assert reviewer.get(f"{sheet}/result.csv").status_code == 409


def test_a_long_sheet_is_paged(reviewer):
    sheet = reviewer.sheet(stock(*(f"item-{at},{'?' if at == 240 else 'Red'},1,0" for at in range(250))))

    def items(query):
        return [int(number) for number in re.findall(r"item-(\d+)", reviewer.get(f"{sheet}?{query}").text)]

    assert items("") == items("page=x") == [*range(100)]
    assert items("page=3") == items("page=99") == [*range(200, 250)]
    assert items("show=open") == [240]
    assert items("show=changed") == []


def test_what_is_refused_leaves_nothing(reviewer):
    def too_much():
        yield b'--b\r\nContent-Disposition: form-data; name="csrf"\r\n\r\n' + reviewer.csrf.encode()
        yield b'\r\n--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"\r\n\r\n'
        yield from [b"x" * (1 << 20)] * ((MAX_UPLOAD >> 20) + 1)
        yield b"\r\n--b--\r\n"

    multipart = {"content-type": "multipart/form-data; boundary=b"}
    assert reviewer.http.post("/sheets", content=too_much(), headers=multipart).status_code == 413
    assert reviewer.post("/sheets/review", typed="x" * (2 << 20)).status_code == 413
    assert reviewer.http.post("/sheets", files={"files": ("a.csv", BOOKINGS.encode())}).status_code == 403
    with reviewer.running_server.client(reviewer.running_server.token("--agent", "mason")) as agent:
        assert agent.get("/sheets/review").status_code == 403
        sent = agent.post("/sheets", data={"csrf": reviewer.csrf}, files={"files": ("a.csv", BOOKINGS.encode())})
        assert sent.status_code == 403
        assert "pages are for people" in text_of(sent).lower()
    assert "Choose at least one file" in text_of(reviewer.post("/sheets"))
    assert not files_on(reviewer.get("/sheets"))
    assert blobs_with(reviewer, BOOKINGS.encode()) == []


def test_if_the_server_cannot_keep_the_files_it_says_so_and_lists_none(reviewer):
    reviewer.upload(("first.csv", BOOKINGS))
    full = "CREATE TRIGGER full BEFORE INSERT ON blobs BEGIN SELECT RAISE(FAIL, 'the disk is full'); END"
    with contextlib.closing(sqlite3.connect(reviewer.repo.root / ".git/assay/ledger.db")) as database:
        database.execute(full)
    refused = reviewer.upload(("a.csv", BOOKINGS), ("b.csv", BOOKINGS))
    assert refused.status_code == 503
    assert "none of the files was kept" in text_of(refused).lower()
    assert len(files_on(reviewer.get("/sheets"))) == 1


def test_another_projects_reviewer_sees_none_of_it(reviewer):
    sheet = reviewer.sheet(BOOKINGS)
    other = Reviewer(reviewer.running_server, reviewer.running_server.token("--person", "clerk", "--project", "annex"))
    assert other.get(sheet).status_code == 404
    assert other.get(f"{sheet}/result.csv").status_code == 404
    assert other.post(f"{sheet}/remove").status_code == 404
    assert "Nothing is left" in text_of(other.get("/sheets/review"))
    assert len(rows_in(reviewer.get(f"{sheet}/result.csv").content)) == 9
