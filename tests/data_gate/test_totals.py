import random
from decimal import Decimal

import pytest

from data_gate.sheet_project import as_csv, column, flagged, profile_of
from data_gate.workbooks import Formatted, workbook, xlsx

SALES = profile_of(day="date", item="text", qty="integer", amount="decimal")
HEADER = ["day", "item", "qty", "amount"]
RECORDS = "2026-08-10;A;10;400.25|2026-08-11;B;20;500.50|2026-08-12;C;30;299.25"
ROWS = [HEADER, ["2026-08-10", "A", 10, 400.25], ["2026-08-11", "B", 20, 799.75]]


def read(project, rows, profile=SALES, header=HEADER):
    return project.read_as(profile, as_csv([header, *(row.split(";") for row in rows.split("|"))]))


@pytest.mark.parametrize(
    "total",
    [
        "Summe;;60;1200",
        ";Total TTC;;1200.00",
        ";;合计;1200",
        "合 计;;60;",
        ";TOTAL (EUR):;;1,200.00",
        ";;;Total: 1200",
        ";Total August;60;1200",
        ";Итого по складу;;1200",
        ";;60;1200",
        ";;;1200",
        "Total;;60 pcs;€1,200.00",
        "Total;;60;400",
        "-;Total;-;1200",
        "Total;3 orders;60;1200",
        "Total;;60;1200.01",
    ],
)
def test_a_total_that_agrees_needs_no_question(sheet_project, total):
    answer = read(sheet_project, f"{RECORDS}|{total}")
    assert flagged(answer) == []
    assert column(answer, "item") == ["A", "B", "C"]
    assert answer.json["sheets"][0]["totals"] == [5]


@pytest.mark.parametrize(
    ("total", "figures"),
    [
        ("Summe;;61;1200", "qty is 61, and the rows above add up to 60"),
        (";Total TTC;;€1,450.00", "amount is 1450, and the rows above add up to 1200"),
        ("Total;;60;1200.40", "amount is 1200.4, and the rows above add up to 1200"),
        (";;;Total: 1300", "amount is 1300, and the rows above add up to 1200"),
        (";;60;1300", "amount is 1300, and the rows above add up to 1200"),
        (";;;1300", "amount is 1300, and the rows above add up to 1200"),
    ],
)
def test_a_total_that_differs_shows_both_figures(sheet_project, total, figures):
    (flag,) = read(sheet_project, f"{RECORDS}|{total}").json["review_flags"]
    assert figures in flag["message"]
    assert flag["suggestion"] is None


@pytest.mark.parametrize("total", ["Total;1.5 kg;€1.234,50;100%", ";1500 g;1.234,50 EUR;33%", "Summe;1.5;;99%"])
def test_totals_of_units_money_and_percentages(sheet_project, total):
    profile = profile_of(item="text", weight='decimal, unit = "kg"', price='decimal, currency = "EUR"', share="percent")
    rows = f"A;500 g;€1.000,00;33%|B;0.75 kg;€200,00;33%|C;250 g;€34,50;33%|{total}"
    answer = read(sheet_project, rows, profile, ["item", "weight", "price", "share"])
    assert flagged(answer) == []
    assert column(answer, "item") == ["A", "B", "C"]


def test_three_levels_of_totals(sheet_project):
    region = ";A;1;|;B;2;|;Subtotal;3;|;C;4;|;D;5;|;Subtotal;9;|;Total;12;"
    answer = read(sheet_project, f"{region}|{region}|;Grand total;24;")
    assert flagged(answer) == []
    assert sum(column(answer, "qty")) == 24


def test_a_total_above_its_rows(sheet_project):
    assert read(sheet_project, f"Total;;60;1200|{RECORDS}").json["sheets"][0]["totals"] == [2]


def test_a_total_covers_rows_that_are_not_selected(sheet_project):
    profile = profile_of("select = \"item != 'B'\"", day="date", item="text", qty="integer", amount="decimal")
    answer = read(sheet_project, f"{RECORDS}|;Total;60;1200", profile)
    assert flagged(answer) == []
    assert column(answer, "item") == ["A", "C"]


def test_a_cell_with_a_remark_counts_and_an_unread_one_is_named(sheet_project):
    assert read(sheet_project, ";A;10 tbc;|;B;20;|;Total;30;").json["sheets"][0]["totals"] == [4]
    last = read(sheet_project, ";A;tbc;|;B;20;|;Total;30;").json["review_flags"][-1]
    assert "add up to 20, without 1 cell that could not be read" in last["message"]


@pytest.mark.parametrize("rows", ["2026-08-10;A;1;|2026-08-10;B;1;|;;2;", "2026-08-10;A;10;|;;10;|;;20;|;;5;"])
def test_a_record_that_equals_those_above_it_is_not_lost(sheet_project, rows):
    assert read(sheet_project, rows).json["sheets"][0]["totals"] == []


@pytest.mark.parametrize("seed", range(5))
def test_rounding_is_allowed_and_never_hides_a_missing_row(sheet_project, seed):
    chance = random.Random(seed)
    exact = [Decimal(chance.randrange(500, 10**6)) / 10_000 for _ in range(chance.randrange(3, 60))]
    rows = [f";A;;{amount:.2f}" for amount in exact]
    total = f";Total;;{sum(exact):.2f}"
    assert flagged(read(sheet_project, "|".join([*rows, total]))) == []
    del rows[exact.index(min(exact))]
    assert flagged(read(sheet_project, "|".join([*rows, total]))) == [(len(rows) + 2, "TOTAL_OR_NOTE")]


@pytest.mark.parametrize("result", [1200, 0])
def test_a_formula_total_calculated_or_not(sheet_project, result):
    contents = xlsx([*ROWS, ["Total"]], lambda _, page: page.write_formula("D4", "=SUM(D2:D3)", None, result))
    answer = sheet_project.read_as(SALES, contents, "a.xlsx")
    assert flagged(answer) == []
    assert column(answer, "item") == ["A", "B"]


def test_each_tab_is_checked_against_its_own_rows(sheet_project):
    money = Formatted(1200, '"€"#,##0.00', "")
    tabs = {"July": [*ROWS, ["Total", "", 30, money]], "August": [*ROWS, ["Total", "", 31, money]]}
    (flag,) = sheet_project.read_as(SALES, workbook("xlsx", tabs), "a.xlsx").json["review_flags"]
    assert flag["sheet"] == "a.xlsx[August]"


SUMMARIES = [
    lambda last: [["month", "qty", "amount"], ["July", 30, 1200], ["August", 30, last], ["Total", 60, 1200 + last]],
    lambda last: [["item", "amount"], ["A", 800.5], ["B", 399.5 + last]],
    lambda last: [HEADER, ["", "A", 20, 800.5], ["", "B", 40, 399.5 + last], ["Total", "", 60, 1200 + last]],
]


@pytest.mark.parametrize("summary", SUMMARIES)
def test_a_summary_tab_is_checked_against_the_others(sheet_project, summary):
    def recover(last):
        tabs = {"Summary": summary(last), "July": [*ROWS, ["Total", "", 30, 1200]], "August": ROWS}
        return sheet_project.read_as(SALES, workbook("xlsx", tabs), "a.xlsx")

    agreeing = recover(1200)
    assert flagged(agreeing) == []
    assert column(agreeing, "item") == ["A", "B", "A", "B"]
    assert "Summary" in f"{agreeing.json['skipped']} {agreeing.json['sheets']}"
    message = recover(1300).json["review_flags"][0]["message"]
    assert "amount comes to 2500 on this tab, and the other tabs add up to 2400" in message
