"""Files as people save them, and as Assay writes them."""

import csv
import json
from datetime import date

import openpyxl
import pytest

import assay
from data_gate.sheet_project import CLEAN, COMPLETE, PROFILE, ROOMS, as_csv, bookings, column, flagged, profile_of
from data_gate.workbooks import ods, xls, xlsx, xlsx_with_the_last_cell, zipped

HEADER = list(CLEAN)
ROW = ["A", date(2026, 8, 10), date(2026, 8, 14), "Deluxe King", 2, "private"]
WANTED = [
    {"guest": "A", "check_in": "2026-08-10", "check_out": "2026-08-14", "room": "Deluxe King", "rooms": 2, "nights": 4}
]
TEXT = bookings({"rooms": "2"})


def values(answer):
    return [{name: field["value"] for name, field in row["fields"].items()} for row in answer.json["rows"]]


def given(sheet_project, name, contents, profile=PROFILE):
    sheet_project.sheet = name
    sheet_project.write({name: contents, "p.toml": profile})


SAVED = {
    "plain.csv": TEXT,
    "marked.CSV": "\ufeff" + TEXT,
    "semicolons.csv": "sep=;\n" + TEXT.replace(",", ";"),
    "tabs.tsv": TEXT.replace(",", "\t"),
    "old-mac.csv": TEXT.replace("\r\n", "\r"),
    "title.csv": "Bookings; August, 2026\n\n,,,\n" + TEXT.replace("\r\n", "\n\n,,,,,\n"),
    "header-again.csv": TEXT + ",".join(HEADER),
    "spaces.csv": TEXT.replace(",", " , ").replace("Check in", "CHECK_IN"),
    "moved.csv": as_csv(row[4::-1] for row in csv.reader(TEXT.splitlines())),
    "long-note.csv": bookings({"rooms": "2", "notes": "x" * 200_000}),
    "chinese.csv": bookings({"check_in": "2026年8月10日", "check_out": "二〇二六年八月十四日", "rooms": "\uff12"}),
    "spelt.csv": bookings(
        {"check_in": "Mon, 10th Aug 2026", "check_out": "2026-08-14 00:00:00", "rooms": "2.0", "room": "DELUXE  king"}
    ),
    "plain.xlsx": xlsx([HEADER, ROW]),
    "1904.xlsx": xlsx([HEADER, ROW], date_1904=True),
    "inline.xlsx": xlsx([["Bookings"], [], HEADER, [], ROW], constant_memory=True),
    "cover.xlsx": xlsx(
        [["Read me"]],
        lambda book, _: [
            page.write_row(at, 0, row) for page in [book.add_worksheet()] for at, row in enumerate([HEADER, ROW])
        ],
    ),
    "plain.xls": xls([HEADER, ROW]),
    "plain.ods": ods([HEADER, ROW]),
}


# @covers DATA-1.4
@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_result_and_the_file_is_not_written(sheet_project, name):
    given(sheet_project, name, SAVED[name])
    contents_before = (sheet_project.root / name).read_bytes()
    modified_before = (sheet_project.root / name).stat().st_mtime_ns
    answer = sheet_project.recover("-o", "out.csv")
    assert answer.code == 0
    assert answer.json["status"] == "BASELINE"
    assert values(answer) == WANTED
    assert (sheet_project.root / name).read_bytes() == contents_before
    assert (sheet_project.root / name).stat().st_mtime_ns == modified_before


def test_another_encoding_is_named_and_never_guessed(sheet_project):
    given(sheet_project, "a.csv", bookings({"guest": "客人"}).encode("gb18030"))
    assert "--encoding" in sheet_project.recover().err
    assert column(sheet_project.recover("--encoding", "gb18030"), "guest") == ["客人"]


def test_what_a_cells_text_does_not_show_goes_to_a_person_alone(sheet_project):
    def more(book, page):
        struck = book.add_format({"font_strikeout": True})
        page.write_rich_string("E2", struck, "2 TWN", " 3 TWN")
        page.write("D3", "Deluxe King", struck)
        page.write_formula("E4", "=1/0", None, "#DIV/0!")
        page.set_row(4, None, None, {"hidden": True})
        page.write("F6", "private", struck)
        page.write_formula("E6", "=1+2", None, 3)

    given(sheet_project, "a.xlsx", xlsx([HEADER, *[ROW] * 5], more))
    assert flagged(answer := sheet_project.recover()) == [
        ("E2", "STRUCK_OUT"),
        ("D3", "STRUCK_OUT"),
        ("E4", "ERROR_CELL"),
        (5, "HIDDEN_ROW"),
    ]
    assert column(answer, "rooms") == [None, 2, None, None, 3]
    assert sheet_project.request() is None


@pytest.mark.parametrize(
    ("line", "reason"),
    [('type="single"', "STRUCK_OUT"), ('style="solid"', "STRUCK_OUT"), ('type="none"', "NOT_A_NUMBER")],
)
def test_struck_text_in_an_ods_file_is_seen_however_its_style_says_so(sheet_project, line, reason):
    style = f'<style:style style:name="T1"><style:text-properties style:text-line-through-{line}/></style:style>'
    row = [*ROW[:4], '<text:span text:style-name="T1">2</text:span> 3']
    given(
        sheet_project, "a.ods", ods([HEADER, row], styles=f"<office:automatic-styles>{style}</office:automatic-styles>")
    )
    assert flagged(sheet_project.recover()) == [("E2", reason)]


@pytest.mark.parametrize(("typed", "guests"), [("keep", ["A", "B"]), ("drop", ["A"])])
def test_a_hidden_row_is_kept_or_dropped(sheet_project, typed, guests):
    given(sheet_project, "a.ods", ods([HEADER, ROW, ["B", *ROW[1:]]], hidden=[2]))
    assert sheet_project.recover().code == 3
    sheet_project.run("review", stdin=typed)
    assert sheet_project.recover().code == 0
    assert column(sheet_project.recover(), "guest") == guests


def test_a_merged_cell_fills_its_own_column_only(sheet_project):
    def more(book, page):
        page.merge_range("A2:A3", "B", None)
        page.merge_range("E4:F4", 7, None)

    given(sheet_project, "a.xlsx", xlsx([HEADER, [None, *ROW[1:]], [None, *ROW[1:]], ROW[:4]], more))
    assert column(answer := sheet_project.recover(), "guest") == ["B", "B", "A"]
    assert column(answer, "rooms") == [2, 2, 7]


def test_true_is_not_the_number_one(sheet_project):
    given(sheet_project, "a.xlsx", xlsx([HEADER, [*ROW[:4], 1], [*ROW[:4], True]]))
    assert column(sheet_project.recover(), "rooms") == [1, None]


OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(1000)
CYCLE = 'a = { type = "integer", derive = "b + 1" }\nb = { type = "integer", derive = "a + rooms" }'
BAD = {
    "missing column 'Rooms'": ("a.csv", TEXT.replace("Rooms", ""), PROFILE, ()),
    "it has 'Chek in'": ("a.csv", TEXT.replace("Check in", "Chek in").replace("Rooms", ""), PROFILE, ()),
    "columns D and G are both": ("a.csv", TEXT.replace("Notes", "Notes,Room"), PROFILE, ()),
    "which the profile ignores": ("a.csv", "x," + TEXT.replace("\nA", "\nx,A"), PROFILE, ()),
    "row 3: it has 7 cells": ("a.csv", TEXT + "Doe, J,1,2,3,4,5", PROFILE, ()),
    "row 3: it is not valid CSV": ("a.csv", TEXT + '"open,1,2', PROFILE, ()),
    "is empty": ("a.csv", "", PROFILE, ()),
    "no sheet called 'July'\nchoose with --sheet: August": (
        "a.xlsx",
        SAVED["plain.xlsx"],
        PROFILE,
        ("--sheet", "July"),
    ),
    "encrypted": ("a.xlsx", OLE + "EncryptedPackage".encode("utf-16-le"), PROFILE, ()),
    "truncated": ("a.xlsx", SAVED["plain.xlsx"][:2000], PROFILE, ()),
    "damaged": ("a.xls", SAVED["plain.xls"][:1000], PROFILE, ()),
    "zip bomb": ("a.xlsx", zipped({"xl/worksheets/sheet1.xml": bytes(40 << 20)}), PROFILE, ()),
    "the limit is 30,000,000 cells": (
        "a.xlsx",
        xlsx_with_the_last_cell([HEADER]),
        PROFILE,
        (),
    ),
    "cyclic: a → b → a": ("a.csv", TEXT, PROFILE + CYCLE, ()),
    "not part of the language": (
        "a.csv",
        TEXT,
        PROFILE.replace("check_out - check_in", "__import__('os').getpid()"),
        (),
    ),
    "gives a date, and must give a number": ("a.csv", TEXT, PROFILE.replace("- check_in", "- 1"), ()),
    "date_order": ("a.csv", TEXT, PROFILE.replace("date_order", "date_ordr"), ()),
    "never writes an input": ("a.csv", TEXT, PROFILE, ("-o", "./a.csv")),
    "is also p.toml": ("a.csv", TEXT, PROFILE, ("--tasks-out", "p.toml")),
    "end it in .csv, .xlsx, .jsonl": ("a.csv", TEXT, PROFILE, ("-o", "out.pdf")),
    "is not a folder that takes": ("a.csv", TEXT, PROFILE, ("-o", "p.toml/out.csv")),
    "name one with --model": ("a.csv", TEXT, PROFILE, ("--budget", "3")),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_gets_its_cause_and_changes_nothing(sheet_project, cause):
    *inputs, arguments = BAD[cause]
    given(sheet_project, *inputs)
    before = sheet_project.files()
    answer = sheet_project.recover(*arguments)
    assert answer.code == 2, answer.err
    assert cause in answer.err, answer.err
    assert sheet_project.files() == before, answer.err


@pytest.mark.parametrize(("name", "contents"), [("parse.json", '{"rows": []}'), ("a.csv", bookings())])
def test_with_no_observations_recovery_does_not_apply(sheet_project, name, contents):
    given(sheet_project, name, contents)
    answer = sheet_project.recover()
    assert answer.outcome == "hold"
    assert answer.json["status"] == "RECOVERY_NOT_APPLICABLE"


def test_every_export_has_the_status_and_the_unread_tokens_and_no_formula(sheet_project):
    sheet_project.write_bookings(
        {"guest": "=1+1", "room": "Delux King"}, {"guest": "@x", "rooms": "=A1"}, profile=COMPLETE
    )
    rows, *_ = (sheet_project.recover("-o", f"out.{kind}").json["rows"] for kind in ("csv", "xlsx", "jsonl"))
    assert [json.loads(line) for line in sheet_project.read("out.jsonl").splitlines()] == rows
    assert sheet_project.read("out.csv").splitlines() == [
        "\ufeffrow,guest,check_in,check_out,room,rooms,nights,row_status,unread_tokens",
        "2,'=1+1,2026-08-10,2026-08-14,Deluxe King,1,4,RECOVERED,",
        "3,'@x,2026-08-10,2026-08-14,Deluxe King,,4,BASELINE_WITH_REVIEW,rooms: =A1",
    ]
    page = openpyxl.load_workbook(sheet_project.root / "out.xlsx").active
    assert page["B2"].value == "=1+1"
    assert page["B2"].data_type == "s"
    assert page["C2"].value.date() == date(2026, 8, 10)
    assert [cell.value for cell in page[3][-2:]] == ["BASELINE_WITH_REVIEW", "rooms: =A1"]
    assert len({page[cell].fill.fgColor.rgb for cell in ("E3", "E2", "G2", "F3")}) == 4


def test_a_draft_is_a_profile_that_reads_its_sheet(sheet_project):
    rows = [{"room": ROOMS[at % 3], "guest": f"G{at}", "rooms": at + 2, "notes": "secret"} for at in range(30)]
    sheet_project.write({"a.csv": "August\n" + bookings(*rows, {"room": "Delux King", "check_in": "soon"})})
    assert sheet_project.run("recover", "a.csv", "--draft-profile", "-o", "p.toml").code == 0
    answer = sheet_project.recover()
    assert values(answer)[-1] == {
        "guest": "A",
        "check_in": None,
        "check_out": "2026-08-14",
        "room": None,
        "rooms": 1,
    }
    assert answer.json["review_flags"][-1]["suggestion"] == "Deluxe King"
    assert "replaces nothing" in sheet_project.run("recover", "a.csv", "--draft-profile", "-o", "p.toml").err


def test_a_table_schema_is_a_profile(sheet_project):
    fields = [
        {"name": "Guest", "constraints": {"required": True}},
        {"name": "Check in", "type": "date", "format": "%m/%d/%y", "constraints": {"minimum": "01/01/26"}},
        {"name": "Room", "constraints": {"enum": ROOMS}},
        {"name": "Rooms", "type": "integer", "constraints": {"maximum": 3}},
    ]
    sheet_project.write_bookings({"room": "deluxe king", "rooms": "n/a"}, {"guest": "", "rooms": "4"})
    sheet_project.write({"s.json": json.dumps({"fields": fields, "missingValues": ["", "n/a"]})})
    sheet_project.profile = "s.json"
    assert values(answer := sheet_project.recover())[0] == {
        "guest": "A",
        "check_in": "2026-10-08",
        "room": "Deluxe King",
        "rooms": None,
    }
    assert flagged(answer) == [("A3", "EMPTY"), ("E3", "OUT_OF_RANGE")]


@pytest.mark.parametrize(
    ("field", "more", "cell", "value", "reasons"),
    [
        ({}, {"primaryKey": "Notes"}, "", None, ["EMPTY"]),
        ({"missingValues": ["-"]}, {"missingValues": ["NA"]}, "NA", "NA", []),
        ({"categories": ["one", "two"], "constraints": {"enum": ["one"]}}, {}, "two", None, ["UNKNOWN_CHOICE"]),
        ({"type": "integer", "categories": [{"value": 1}]}, {}, "2", 2, ["CHECK_FAILED"]),
        ({"type": "integer", "constraints": {"enum": [1], "exclusiveMinimum": 0}}, {}, "", None, []),
        ({"type": "number", "constraints": {"exclusiveMinimum": 0}}, {}, "0", 0, ["CHECK_FAILED"]),
        ({"type": "integer", "groupChar": ".", "constraints": {"minimum": "1.000"}}, {}, "1.000", 1000, []),
        ({"type": "array", "constraints": {"enum": [[1]]}}, {}, "[1]", "[1]", []),
        (
            {"type": "date", "format": "fmt:%d/%m/%Y", "constraints": {"exclusiveMaximum": "02/01/2026"}},
            {},
            "02/01/2026",
            "2026-01-02",
            ["CHECK_FAILED"],
        ),
    ],
)
def test_a_table_schema_means_what_its_standard_says(sheet_project, field, more, cell, value, reasons):
    sheet_project.write_bookings({"notes": cell})
    sheet_project.write({"s.json": json.dumps({"fields": [{"name": "Guest"}, {"name": "Notes", **field}], **more})})
    sheet_project.profile = "s.json"
    answer = sheet_project.recover()
    assert values(answer)[0]["notes"] == value
    assert [reason for _, reason in flagged(answer)] == reasons


def test_python_gets_typed_values(sheet_project):
    sheet_project.copy_example("water", "samples")
    done = assay.recover("samples.csv", sheet_project.root, profile="samples.toml")
    first = {name: str(field.value) for name, field in done.rows[0].fields.items()}
    assert done.decision.decision == "escalate"
    assert done.rows[0].fields["taken_on"].value == date(2026, 9, 14)
    assert len(done.rows) == 5
    assert first["result"] == "12.4"
    assert first["exceeds"] == "False"
    assert "status" not in first
    with pytest.raises(TypeError):
        bool(done)


@pytest.mark.parametrize(
    ("below", "doubted"),
    [
        ("Total,,,,13", [3]),
        (",,,合计,13\nSigned", [3, 4]),
        ("Subtotal:,,,,3\nB,10/08/26,14/08/26,Deluxe King,1", [3]),
        ("\nPrices do not include tax\nThanks", [4, 5]),
        ("* to be confirmed", [3]),
        ("Total,10/08/26,14/08/26,Deluxe King,1\nMary Ann Lee\n\nGuest B", []),
    ],
)
def test_a_total_or_a_footnote_is_no_row_until_a_person_keeps_it(sheet_project, below, doubted):
    given(sheet_project, "a.csv", TEXT + below)
    answer = sheet_project.recover()
    assert flagged(answer) == [(row, "TOTAL_OR_NOTE") for row in doubted]
    assert sheet_project.request() is None
    assert 13 not in column(answer, "rooms")
    for group in sheet_project.run("review", "--json").json:
        sheet_project.run("review", group["id"], "--value", "drop")
    after = sheet_project.recover()
    rows = [row["row"] for row in answer.json["rows"]]
    assert after.code == 0
    assert [row["row"] for row in after.json["rows"]] == [record for record in rows if record not in doubted]


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ('fields.v = { type = "text" }', "p.toml: name is missing"),
        ('# mine\r\nname =\u00a0"p"', "found '\\xa0"),
        ('```toml\nname = "p"\n```', "found '```'"),
        (profile_of(v="integer", w='integer, derive = "v \u2013 1"'), "U+2013"),
    ],
)
def test_a_refused_profile_is_told_the_cause(sheet_project, profile, cause):
    assert cause in sheet_project.read_as(profile, "v\n1").err
