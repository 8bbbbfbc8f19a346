"""What a cell's format and the rest of its column say about it."""

import io
import re
import zipfile
from datetime import date, datetime

import pytest
import xlwt

from data_gate.sheet_project import column, flagged, profile_of
from data_gate.workbooks import Formatted, ods, workbook, xlsx, zipped

KINDS = ("xlsx", "xls", "ods")
NUMBER = "AMBIGUOUS_NUMBER"
DAY = "AMBIGUOUS_DATE"


def outcome(answer, name="v"):
    """Each row's value, or why it is in review."""
    reasons = {flag["row"]: flag["reason"] for flag in answer.json["review_flags"]}
    return [reasons.get(row["row"], row["fields"][name]["value"]) for row in answer.json["rows"]]


def in_a_workbook(sheet_project, kind, field, cells):
    return outcome(sheet_project.read_as(profile_of(v=field), workbook(kind, {"A": [["v"], *zip(cells)]}), f"a.{kind}"))


@pytest.mark.parametrize(
    ("field", "cells", "wanted"),
    [
        ("decimal", "1,250 45,000 1,25", [NUMBER, NUMBER, 1.25]),
        ("decimal", "1.250 45.000 1.25", [NUMBER, NUMBER, 1.25]),
        ("decimal", "45,000 1,25", [NUMBER, 1.25]),
        ("decimal", "1,250 2,375 0.5", [NUMBER, NUMBER, 0.5]),
        ("integer", "45,000 1,25", [NUMBER, "NOT_A_WHOLE_NUMBER"]),
        ("decimal", "1,250 2,5 0,75", [1.25, 2.5, 0.75]),
        ("decimal", "1,250 45,000 1,234.50", [1250, 45000, 1234.5]),
        ('decimal, decimal_mark = ","', "45,000 1,234.50", [NUMBER, "NOT_A_NUMBER"]),
        ('decimal, decimal_mark = ","', "45,000 1,25", [45, 1.25]),
        ('date, date_order = "DMY"', "03/04/2026 03/25/2026", [DAY, "NOT_A_DATE"]),
        ('date, date_order = "MDY"', "03.04.26 25.03.26 04.04.26", [DAY, "NOT_A_DATE", "2026-04-04"]),
        (
            'date, date_order = "DMY"',
            "3/4/2026 3/25/2026 26/3/2026 27/3/2026",
            ["2026-04-03", "NOT_A_DATE", "2026-03-26", "2026-03-27"],
        ),
        ("date", "1/3/2026 2/3/2026 4/3/2026 5/3/2026 3/13/2026", [DAY, DAY, DAY, DAY, "2026-03-13"]),
        ("date", "25/11/15 25/12/15 26/01/15", [DAY] * 3),
        ("date", "03/04/26 25/04/26", ["2026-04-03", "2026-04-25"]),
        ('date, date_order = "YMD"', "25/11/15 26/01/15", ["2025-11-15", "2026-01-15"]),
        (
            'date, date_order = "DMY"',
            "14/03/66 30/01/88 14MAR67",
            ["AMBIGUOUS_CENTURY", "1988-01-30", "AMBIGUOUS_CENTURY"],
        ),
        ('date, date_order = "DMY", max = 2070-01-01', "14/03/66", ["2066-03-14"]),
        (
            "text",
            "9400111899223197428490 9.40011E+21 1,2E+15 5E+3",
            ["9400111899223197428490", *["LOST_DIGITS"] * 2, "5E+3"],
        ),
    ],
)
def test_a_reading_that_its_column_does_not_bear_out_goes_to_a_person(sheet_project, field, cells, wanted):
    assert outcome(sheet_project.read_as(profile_of(v=field), "\n".join(["v\tx", *cells.split()]), "a.tsv")) == wanted


def test_an_agent_cannot_settle_what_the_column_leaves_in_doubt(sheet_project):
    sheet_project.read_as(profile_of(kg="decimal"), "kg\tx\n45,000\n12,400 kg\n1,25\n", "a.tsv")
    assert column(sheet_project.answer({"45,000": 45, "12,400 kg": 12.4}), "kg") == [None, None, 1.25]


def test_nobody_is_born_next_year(sheet_project):
    profile = profile_of('date_order = "DMY"', v='date, column = "Date of birth"')
    year = (datetime.now().astimezone().year + 1) % 100
    assert outcome(sheet_project.read_as(profile, f"Date of birth\n14/03/{year}\n")) == ["AMBIGUOUS_CENTURY"]


def test_select_drops_no_row_by_a_doubted_reading(sheet_project):
    answer = sheet_project.read_as(profile_of('select = "v > 100"', v="decimal"), "v\tx\n45,000\n1,25\n", "a.tsv")
    assert outcome(answer) == [NUMBER]


def euros(amount):
    return Formatted(amount, "[$€-407]#,##0.00", f"€{amount}.00")


def percent(share):
    return Formatted(share / 100, "0%", f"{share}%")


FORMATTED = {
    "another currency": ("decimal", [euros(5), euros(6), Formatted(9, "[$¥-411]0", "¥9")], [5, 6, "OTHER_UNIT"]),
    "another currency, typed": ("decimal", [euros(5), euros(6), "$9"], [5, 6, "OTHER_UNIT"]),
    "one currency": ("decimal", [euros(5), euros(6), 7], [5, 6, 7]),
    "another unit": (
        "integer",
        [Formatted(2, '0" kg"', "2 kg"), Formatted(3, '0" kg"', "3 kg"), Formatted(500, '0" g"', "500 g")],
        [2, 3, "OTHER_UNIT"],
    ),
    "one percentage": ("decimal", [15, 20, percent(15)], [15, 20, "OTHER_UNIT"]),
    "one plain number": ("decimal", [percent(15), percent(20), 15, 0], [0.15, 0.2, "OTHER_UNIT", 0]),
    "codes": (
        "text",
        [
            Formatted(501, "00000", "00501"),
            Formatted(42, '"INV-"000', "INV-042"),
            Formatted(1234, "00-000", "01-234"),
            7,
        ],
        ["00501", "INV-042", "01-234", "7"],
    ),
    "decimals of a code": ("text", [Formatted(4000.1, "0.00", "4000.10")], ["4000.10"]),
    "a padded choice": ('choice, choices = ["007"]', [Formatted(7, "000", "007")], ["007"]),
    "long numbers": (
        "text",
        [4000123456789012, 4000123456789010, 94001118992231974],
        ["4000123456789012", "LOST_DIGITS", "LOST_DIGITS"],
    ),
    "swapped dates": (
        'date, date_order = "DMY"',
        [date(2026, 3, 3), date(2026, 11, 3), "13/03/2026"],
        ["2026-03-03", "SWAPPED_DATE", "2026-03-13"],
    ),
    "dates and a typed one": (
        'date, date_order = "DMY"',
        [date(2026, 3, 10), date(2026, 3, 11), "13/03/2026"],
        ["2026-03-10", "2026-03-11", "2026-03-13"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", FORMATTED)
def test_a_cell_is_read_as_its_workbook_shows_it(sheet_project, case, kind):
    field, cells, wanted = FORMATTED[case]
    assert in_a_workbook(sheet_project, kind, field, cells) == wanted


def test_a_format_is_found_however_the_cell_is_written(sheet_project):
    with zipfile.ZipFile(io.BytesIO(workbook("xlsx", {"A": [["v"], [Formatted(501, "00000", "")]]}))) as archive:
        members = {name: re.sub(rb'<c r="\w+"', b"<c", archive.read(name)) for name in archive.namelist()}
    assert outcome(sheet_project.read_as(profile_of(v="text"), zipped(members), "a.xlsx")) == ["00501"]


def test_a_merged_amount_is_asked_about_unless_it_is_one_rows(sheet_project):
    contents = xlsx([["guest", "v"], ["A"], ["B"], ["C", 300]], lambda _, page: page.merge_range("B2:B3", 900, None))
    answer = sheet_project.read_as(profile_of(guest="text", v="decimal"), contents, "a.xlsx")
    assert outcome(answer) == ["MERGED_AMOUNT", "MERGED_AMOUNT", 300]
    nested = profile_of('levels = [{ name = "guests", fields = ["guest"] }]', guest="text", v="decimal")
    assert outcome(sheet_project.read_as(nested, contents, "a.xlsx")) == [900, 300]


def test_what_an_xls_cells_text_does_not_show_goes_to_a_person(sheet_project):
    file = io.BytesIO()
    book = xlwt.Workbook()
    book.add_sheet("Cover")
    page = book.add_sheet("A")
    for line, cell in enumerate(["v", 1, xlwt.Formula("A2*2"), 3]):
        page.write(line, 0, cell)
    page.row(3).hidden = True
    page.row(4).set_cell_error(0, "#DIV/0!")
    page.write(5, 0, 5, xlwt.easyxf("font: struck_out on"))
    page.write_rich_text(6, 0, [("2", xlwt.easyfont("struck_out on")), "3"])
    book.save(file)
    answer = sheet_project.read_as(profile_of(v="integer"), file.getvalue(), "a.xls")
    assert outcome(answer) == [1, "UNCALCULATED_FORMULA", "HIDDEN_ROW", "ERROR_CELL", "STRUCK_OUT", "STRUCK_OUT"]


def test_a_formula_that_was_never_calculated_is_no_zero_and_no_blank(sheet_project):
    contents = xlsx([["v"], ["=3*10"], [0]])
    assert outcome(sheet_project.read_as(profile_of(v="integer"), contents, "a.xlsx")) == ["UNCALCULATED_FORMULA", 0]
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        calculated = {name: archive.read(name).replace(b'fullCalcOnLoad="1"', b"") for name in archive.namelist()}
    assert outcome(sheet_project.read_as(profile_of(v="integer"), zipped(calculated), "a.xlsx")) == [0, 0]
    with zipfile.ZipFile(io.BytesIO(ods([["v"], [""]]))) as archive:
        formula = b'<table:table-cell table:formula="of:=3*10"/>'
        members = {name: archive.read(name).replace(b"<table:table-cell/>", formula) for name in archive.namelist()}
    assert flagged(sheet_project.read_as(profile_of(v="integer"), zipped(members), "a.ods")) == [
        ("A2", "UNCALCULATED_FORMULA")
    ]


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (
            [datetime.fromisoformat("2027-02-01 06:58"), date(2027, 2, 2)],
            ["2027-02-01T06:58:00", "2027-02-02T00:00:00"],
        ),
        (["2026-08-10T09:30", "2026-08-10T00:30"], ["2026-08-10T09:30:00", "2026-08-10T00:30:00"]),
        (["2026-08-10 00:00:00"], ["2026-08-10"]),
        ([Formatted(501, "00000", ""), Formatted(21340, "00000", "")], ["00501", "21340"]),
        (["Iraq"] * 4 + ["Iran"] * 2, ["Iraq"] * 4 + ["Iran"] * 2),
    ],
)
def test_a_drafted_profile_loses_nothing_of_a_clean_sheet(sheet_project, cells, wanted):
    sheet_project.sheet = "a.xlsx"
    sheet_project.write({"a.xlsx": workbook("xlsx", {"A": [["stamp", "x"], *zip(cells)]})})
    assert sheet_project.run("recover", "a.xlsx", "--draft-profile", "-o", "p.toml").code == 0
    assert outcome(sheet_project.recover(), "stamp") == wanted
