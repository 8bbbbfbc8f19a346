"""Times, percentages, units and money, and dates and numbers in other languages."""

import random
import subprocess
import sys
from datetime import date, datetime, time, timedelta

import pytest
from babel.dates import format_date

from assay.data_gate.answers.grounding import Grounding
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.vocabulary import MARKS, as_text
from data_gate.sheet_project import as_csv, column, flagged, profile_of
from data_gate.workbooks import Formatted, workbook, xlsx


def outcomes(type_, cells, **settings):
    """For each cell: its value, "?" and a suggestion, or "?" alone."""
    column_type = column_type_of(Field(type=Type(type_), **settings), list(cells))
    readings = column_type.readings()
    changed = column_type.second_look(readings)
    grounding = Grounding(column_type)

    def outcome(reading):
        if reading.value is not None:
            return as_text(reading.value)
        is_open = reading.reason not in MARKS and reading.suggestion is None
        return f"?{as_text(grounding.suggested(reading.token) if is_open else reading.suggestion)}"

    return {cell: outcome(changed.get(at, readings[at])) for at, cell in enumerate(cells)}


DAY = "2026-08-10"
COLUMNS = [
    ("time", {}, {"14:30": "14:30:00", "2:30": "02:30:00", "14h30": "14:30:00", "1430": "?14:30:00", "24:00": "?"}),
    (
        "time",
        {},
        {"2:30 pm": "14:30:00", "12:15 AM": "00:15:00", "下午3点半": "15:30:00", "2:30": "?", "13:00 am": "?"},
    ),
    ("time", {}, dict.fromkeys(["10:00-12:00", "after 6pm", "14:30 CET", "14:30Z", "5.45 ip.", "-1:30"], "?")),
    ("time", {}, {"7.5": "?", "8.25": "?"}),
    ("datetime", {}, {"25/08/26 2:30 pm": "2026-08-25T14:30:00", "10 août 2026 à 14h30": f"{DAY}T14:30:00"}),
    ("datetime", {}, {f"{DAY} 14:30:00-05:00": f"{DAY}T14:30:00-05:00", f"{DAY} 14:30": "?"}),
    ("datetime", {}, dict.fromkeys([DAY, f"{DAY} 14:00-16:00", f"{DAY} 14.00-16.00", f"{DAY} 14:00 EST"], "?")),
    ("datetime", {}, {"25.7.2018 5.45 ip.": "?", "03/04/2026 14:30": "2026-04-03T14:30:00", "25/04/2026": "?"}),
    ("percent", {}, {"15%": "0.15", "12,5 %": "0.125", "%7": "0.07", "15": "?", "0.15": "?", "0": "0", "€5%": "?"}),
    ("percent", {}, {"0.15": "0.15", "1": "1"}),
    ("percent", {}, {"15": "?", "0.2": "?"}),
    ("percent", {"column": "VAT %"}, {"19": "0.19", "7": "0.07"}),
    ("percent", {"unit": "%"}, {"0.5": "0.005", "2%": "0.02"}),
    ("decimal", {"unit": "kg"}, {"500 g": "0.5", "2 KG": "2", "2": "2", "1 lb": "0.45359237", "500 g net": "?0.5"}),
    (
        "decimal",
        {"unit": "kg"},
        dict.fromkeys(["1 ton", "3 oz", "5 MG", "1 mt", "5 gr", "2 m", "2 kg 5 g", "2 box"], "?"),
    ),
    ("decimal", {"unit": "kg"}, {"1,500 g": "?", "ca. 2 kg": "?", "2-3 kg": "?", "2 kg/m": "?", "10² g": "?"}),
    ("decimal", {"unit": "oz"}, {"3 oz": "3", "100 g": "?"}),
    ("decimal", {"unit": "mW"}, {"3 mW": "3", "3 MW": "3000000000", "3 mw": "?"}),
    ("decimal", {"unit": "°C"}, {"68 °F": "20", "70 °F": "?"}),
    ("integer", {"unit": "m"}, {"1.5 km": "1500", "5 M": "?", "3 pcs": "?", "2 cm": "?"}),
    ("decimal", {"currency": "EUR"}, {"€1.234,50": "1234.5", "EUR 12": "12", "12,-": "12", "12,50-": "-12.5"}),
    ("decimal", {"currency": "EUR"}, {"(12.00)": "-12", "(€5)": "-5", "€-5": "-5", "5 € paid": "?5", "(2)": "?"}),
    ("decimal", {"currency": "EUR"}, dict.fromkeys(["$5", "12 kr", "12 USD paid", "€5k", "€5 m", "-5-"], "?")),
    ("decimal", {"currency": "USD"}, {"$5": "5", "US$ 6": "6", "€7": "?"}),
    ("decimal", {"currency": "USD"}, {"$.50": "0.5", "USD.50": "?", "50 cents": "?", "5 pence": "?"}),
    ("decimal", {"unit": "pW"}, {"5 PW": "?"}),
    ("datetime", {}, {"10 Aug 2026 at midnight": f"?{DAY}T00:00:00"}),
    ("date", {}, dict.fromkeys(["10 de agosto de 2026 o", "a 10 agosto 2026"], f"?{DAY}")),
    ("decimal", {"currency": "USD"}, {"$5": "?", "USD 6": "6", "CAD 7": "?"}),
    (
        "date",
        {},
        dict.fromkeys(["am 10. August 2026", "10 августа 2026 года", "令和8年8月10日", "Mon 10th of Aug 2026"], DAY),
    ),
    (
        "date",
        {},
        dict.fromkeys(["Dienstag, 10. August 2026", "10 listopada 2026", "10 jui 2026", "9-10 août 2026"], "?"),
    ),
    ("date", {}, {"10 listopada 2026": "2026-11-10", "3 października 2026": "2026-10-03"}),
    ("date", {}, {"10 listopada 2026": "2026-10-10", "3 siječnja 2026": "2026-01-03"}),
    ("date", {}, {"10 août 14h30": "?", "10 สิงหาคม 2569": "?", "bis 10. März 2026": "?2026-03-10"}),
    ("date", {}, {f"{DAY}T22:00:00Z": f"?{DAY}", f"{DAY}T23:30:00-05:00": f"?{DAY}", f"{DAY}T12:00:00+02:00": DAY}),
    ("date", {}, {"10 Aug 2026 23:30 UTC": f"?{DAY}", "Mon Aug 10 12:00:00 EDT 2026": f"?{DAY}"}),
    ("integer", {}, {"einundzwanzig": "?21", "quatre-vingt-dix-sept": "?97", "dos mil veintiséis": "?2026"}),
    ("integer", {}, {"ventotto": "?28", "двести сорок": "?240", "deux cents": "?200", "six cents": "?600"}),
    ("integer", {}, dict.fromkeys(["zwei drei", "due today", "to", "zwei Dutzend", "un peu"], "?")),
]


@pytest.mark.parametrize(("type_", "settings", "wanted"), COLUMNS)
def test_a_cell_is_read_only_if_it_has_one_reading(type_, settings, wanted):
    assert outcomes(type_, wanted, **settings) == wanted


@pytest.mark.parametrize("locale", ["de", "fr", "es", "pt", "fi", "pl", "cs", "hr", "uk", "el", "tr", "hu", "ja", "ko"])
def test_a_column_in_any_of_a_languages_formats_is_read(locale):
    chance = random.Random(locale)
    days = [date(chance.randint(1990, 2035), month, chance.randint(13, 28)) for month in range(1, 13)]
    for form in ("full", "long", "medium"):
        wanted = {format_date(day, form, locale): str(day) for day in days}
        assert outcomes("date", wanted) == wanted


@pytest.mark.parametrize(
    ("settings", "stored"),
    [
        ({"type": Type.PERCENT}, "0.01234"),
        ({"type": Type.PERCENT, "decimal_mark": ","}, "1.5"),
        ({"type": Type.TIME}, "02:30:00"),
        ({"type": Type.DATETIME, "date_order": "MDY"}, "2026-08-10T02:30:00-05:00"),
        ({"type": Type.DECIMAL, "currency": "EUR"}, "-1.234"),
        ({"type": Type.DECIMAL, "unit": "kg", "decimal_mark": ","}, "1.234"),
    ],
)
def test_a_stored_value_can_be_typed_in(settings, stored):
    field = Field(**settings)
    (reading,) = column_type_of(field, [column_type_of(field).as_typed(stored)]).readings()
    assert as_text(reading.value) == stored


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_number_format_counts_as_if_it_were_written(sheet_project, kind):
    rows = [
        ["share", "price", "mass"],
        [Formatted(0.15, "0%", "15%"), Formatted(5, '"€"#,##0', "€5"), Formatted(500, '0" g"', "500 g")],
        [0.3, Formatted(7, '"$"#,##0', "$7"), 2],
    ]
    profile = profile_of(share="percent", price='decimal, currency = "EUR"', mass='decimal, unit = "kg"')
    answer = sheet_project.read_as(profile, workbook(kind, {"Tab": rows}), f"a.{kind}")
    assert column(answer, "share") == [0.15, None]
    assert column(answer, "price") == [5, None]
    assert column(answer, "mass") == [0.5, 2]
    assert flagged(answer) == [("A3", "NO_PERCENT_SIGN"), ("B3", "OTHER_UNIT")]


def test_a_workbooks_own_times_are_read(sheet_project):
    def cells(book, page):
        moment = datetime.combine(date(2026, 8, 10), time(14, 30))
        page.write_datetime(1, 0, moment, book.add_format({"num_format": "d/m/yy h:mm"}))
        page.write_datetime(1, 1, time(2, 30), book.add_format({"num_format": "h:mm AM/PM"}))
        page.write_datetime(1, 2, timedelta(hours=9), book.add_format({"num_format": "[h]:mm"}))

    answer = sheet_project.read_as(
        profile_of(a="datetime", b="time", c="time"), xlsx([["a", "b", "c"]], cells), "a.xlsx"
    )
    assert [column(answer, name) for name in "abc"] == [[f"{DAY}T14:30:00"], ["02:30:00"], ["09:00:00"]]


def test_the_types_go_through_patches_checks_totals_and_exports(sheet_project):
    profile = profile_of(
        'checks = ["end > start"]',
        start="datetime",
        end="datetime",
        pause="time",
        price='decimal, currency = "EUR"',
        hours='decimal, derive = "hours(start, end)"',
    )
    rows = [
        ["start", "end", "pause", "price"],
        [f"{DAY} 09:00", f"{DAY} 17:30 late", "ETA 13:00", "€12,50"],
        [f"{DAY} 09:00", f"{DAY} 08:00", "13:00", "EUR 20,-"],
        ["Total", "", "", "32,50 €"],
    ]
    sheet_project.read_as(f'remarks = ["late"]\n{profile}', as_csv(rows))
    answer = sheet_project.answer({"ETA 13:00": "13:00"})
    assert column(answer, "hours") == [8.5, -1]
    assert answer.json["rejected_patches"] == []
    assert {reason for _, reason in flagged(answer)} == {"CHECK_FAILED"}
    sheet_project.recover("-o", "out.csv")
    assert f"{DAY}T09:00:00,{DAY}T17:30:00,13:00:00,12.5,8.5" in sheet_project.read("out.csv")


def test_a_time_with_a_zone_does_not_pass_a_check_against_one_without(sheet_project):
    profile = profile_of('checks = ["b > a"]', a="datetime", b="datetime")
    answer = sheet_project.read_as(profile, f"a,b\n{DAY} 09:00,{DAY} 10:00Z\n")
    assert {reason for _, reason in flagged(answer)} == {"CHECK_FAILED"}


@pytest.mark.parametrize("field", ['decimal, currency = "EURO"', 'text, unit = "kg"', 'percent, unit = "kg"'])
def test_a_unit_that_cannot_be_meant_is_refused(sheet_project, field):
    answer = sheet_project.read_as(profile_of(a=field), "a\n1\n")
    assert answer.code == 2
    assert "fields.a." in answer.err


def test_a_table_schema_has_times(sheet_project):
    sheet_project.profile = "p.json"
    schema = """{"fields": [{"name": "a", "type": "datetime", "format": "%d/%m/%Y %H:%M"},
        {"name": "b", "type": "time", "constraints": {"exclusiveMinimum": "08:00:00"}}]}"""
    answer = sheet_project.read_as(schema, "a,b\n10/08/2026 14:30,08:00\n")
    assert column(answer, "a") == [f"{DAY}T14:30:00"]
    assert flagged(answer) == [("B2", "CHECK_FAILED")]


def test_an_english_sheet_in_its_own_units_loads_neither_babel_nor_pint(sheet_project):
    sheet = "a,b\n10AUG26 late arr.,2 kg\nTBA,3\n2026-08-10 tbc,3\n10 August 2026 at noon,4\n"
    sheet_project.write({"a.csv": sheet, "p.toml": profile_of(a="date", b='decimal, unit = "kg"')})
    program = (
        "import assay, sys; assay.recover('a.csv', '.', profile='p.toml'); print({'babel', 'pint'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=sheet_project.root, text=True) == "set()\n"
