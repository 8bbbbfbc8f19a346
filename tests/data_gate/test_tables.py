"""Tabs, blocks and totals: nothing in a named column is dropped unsaid, and nothing else is read."""

import json
import random

import pytest

import assay
from assay.data_gate.spelling import letter_of
from data_gate.sheet_project import answering, as_csv, column, flagged, profile_of
from data_gate.workbooks import workbook, xlsx

ORDERS = profile_of('ignore = ["passport"]', item="text", qty="integer")
FIRST = [["item", "qty"], ["Bolts", 10]]
UNREAD = [(None, "UNREAD_TABLE")]


def lines(text):
    return text.replace("|", "\n")


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("item,qty|Bolts,10|qty,item|30,Nuts", "A4"),
        ("item,qty,,|Bolts,10,,|,,,|,,ITEM, Qty|,,Nuts,30", "D5"),
        ("item,qty,passport|Bolts,10,X1|item,passport,qty|Nuts,X2,30", "C4"),
    ],
)
def test_each_block_is_read_by_its_own_header(sheet_project, text, cell):
    answer = sheet_project.read_as(ORDERS, lines(text))
    assert answer.code == 0
    assert column(answer, "item") == ["Bolts", "Nuts"]
    assert column(answer, "qty") == [10, 30]
    assert column(answer, "qty", "cell") == ["B2", cell]


@pytest.mark.parametrize(
    "text",
    [
        "item,qty|Bolts,10||item,count|SECRET,30",
        "item,qty|Bolts,10|item,passport|Nuts,SECRET",
        "item,count|SECRET,30||item,qty|Bolts,10",
        "SECRET,30|item,qty|Bolts,10",
        "item,qty,,,|Bolts,10,,item,qty|,,,SECRET,30",
    ],
)
def test_a_block_that_cannot_be_read_waits_for_a_person_and_its_text_is_nowhere(sheet_project, text):
    answer = sheet_project.read_as(ORDERS, lines(text))
    assert column(answer, "item") == ["Bolts"]
    assert flagged(answer) == UNREAD
    assert b"SECRET" not in answer.out.encode() + sheet_project.everything_stored()
    sheet_project.run("review", stdin="drop\n")
    assert sheet_project.recover().code == 0
    assert sheet_project.read_as(ORDERS, lines(text).replace("SECRET", "OTHER").replace("Nuts", "Pins")).code == 3


@pytest.mark.parametrize(
    ("below", "rows"),
    [
        ("|Name,Age|Ann,34|Bob,unknown", [4, 5, 6]),
        ("|Contacts|Name,Mobile|Ann,0170 5551234", [4, 5, 6]),
        ("Name,Telefon|Ann,5551234 (home)", [3, 4]),
        ("|February|item,qty", [4]),
    ],
)
def test_another_table_in_the_same_columns_reaches_no_agent(sheet_project, below, rows):
    answer = sheet_project.read_as(ORDERS, lines(f"item,qty|Bolts,10|{below}"))
    assert [flag["row"] for flag in answer.json["review_flags"]] == rows
    assert sheet_project.request() is None


def test_an_unread_row_after_an_empty_one_is_no_header(sheet_project):
    answer = sheet_project.read_as(ORDERS, lines("item,qty|Bolts,10||Nuts,two qty|Pins,5||Nails,tbd|Hooks,6"))
    assert flagged(answer) == [("B4", "NOT_A_NUMBER"), ("B7", "NOT_A_NUMBER")]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_every_tab_that_fits_is_read_and_named(sheet_project, kind):
    tabs = {"Cover": [["Read me"]], "Jan": FIRST, "Feb": [["qty", "item"], ["two qty", "Nuts"]], "Mar": FIRST[:1]}
    answer = sheet_project.read_as(ORDERS, workbook(kind, tabs), f"a.{kind}", "-o", "out.csv")
    assert [row["tab"] for row in answer.json["rows"]] == ["Jan", "Feb"]
    assert sheet_project.read("out.csv").splitlines()[2].startswith(f"a.{kind}[Feb],2,Nuts,")
    answered = sheet_project.apply(answering(sheet_project.request(), {"two qty": 2}))
    assert answered.code == 0
    assert column(answered, "qty") == [10, 2]
    assert column(sheet_project.recover("--sheet", "Jan"), "item") == ["Bolts"]


@pytest.mark.parametrize(
    "rows", [[["item", "quantity"], ["Nuts", 30]], [["Nuts", 30]], [["Artikel", "Menge"], ["Nuts", 30]]]
)
def test_a_tab_that_nearly_fits_waits_for_a_person(sheet_project, rows):
    answer = sheet_project.read_as(ORDERS, workbook("xlsx", {"Jan": FIRST, "Feb": rows}), "a.xlsx")
    assert flagged(answer) == ([("B1", "RENAMED_HEADER"), *UNREAD] if "quantity" in rows[0] else UNREAD)
    assert "of the tab Feb" in answer.json["review_flags"][-1]["message"]
    assert (
        sheet_project.read_as(f'sheet = "Jan"\n{ORDERS}', workbook("xlsx", {"Jan": FIRST, "Feb": rows}), "a.xlsx").code
        == 0
    )


@pytest.mark.parametrize(
    ("fields", "first", "second", "wanted"),
    [
        ({"item": "text", "shop": "text"}, ["Bolts", "North"], ["Nuts", "South"], UNREAD),
        ({"item": "text", "shop": "text"}, ["Bolts", "North"], ["Sent by:", "Ann"], []),
        ({"qty": "integer"}, [10], [30], UNREAD),
        ({"qty": "integer"}, [10], ["Cover"], []),
    ],
)
def test_a_tab_may_go_on_with_any_table_and_repeat_no_header(sheet_project, fields, first, second, wanted):
    contents = workbook("xlsx", {"Jan": [list(fields), first], "Feb": [second]})
    assert flagged(sheet_project.read_as(profile_of(**fields), contents, "a.xlsx")) == wanted


def test_a_hidden_tab_waits_for_a_person(sheet_project):
    def more(book, _):
        page = book.add_worksheet("Old")
        page.write_row(0, 0, FIRST[0])
        page.write_row(1, 0, ["Nuts", 30])
        page.hide()

    answer = sheet_project.read_as(ORDERS, xlsx(FIRST, more), "a.xlsx")
    assert "the tab is hidden" in answer.json["review_flags"][0]["message"]


def test_a_total_that_agrees_is_left_out_and_named(sheet_project):
    answer = sheet_project.read_as(ORDERS, lines("item,qty|A,10|B,20|Subtotal,30|C,5|Zwischensumme:,5|合计,35"))
    assert answer.code == 0
    assert column(answer, "item") == ["A", "B", "C"]
    assert answer.json["sheets"][0]["totals"] == [4, 6, 7]


@pytest.mark.parametrize("rows", ["A,1|B,2|C,3|North total,6", "A,1|B,2|C,3|,6", "A,10|B,20|C,30|Kokku,60"])
def test_a_total_that_could_be_a_record_is_asked_about(sheet_project, rows):
    (flag,) = sheet_project.read_as(ORDERS, lines(f"item,qty|{rows}")).json["review_flags"]
    assert flag["row"] == 5
    assert flag["suggestion"] == "drop"


def test_a_total_that_disagrees_shows_both_figures(sheet_project):
    (flag,) = sheet_project.read_as(ORDERS, lines("item,qty|A,10|B,20|Total,45")).json["review_flags"]
    assert "qty is 45, and the rows above add up to 30" in flag["message"]
    assert flag["suggestion"] is None


@pytest.mark.parametrize("last", ["Average,15", "Carried forward:,30", "-----,", "```"])
def test_another_summary_or_a_closing_rule_is_asked_about(sheet_project, last):
    assert flagged(sheet_project.read_as(ORDERS, lines(f"item,qty|A,10|B,20|{last}"))) == [(4, "TOTAL_OR_NOTE")]


def test_a_caption_that_is_merged_across_the_table_is_asked_about(sheet_project):
    rows = [*FIRST, [], ["Nuts", 30], ["Washers"]]
    contents = xlsx(rows, lambda _, page: page.merge_range("A3:B3", "Second floor"))
    assert flagged(sheet_project.read_as(ORDERS, contents, "a.xlsx")) == [(3, "TOTAL_OR_NOTE")]


def test_a_word_such_as_average_in_a_record_is_no_summary(sheet_project):
    profile = profile_of(item="text", grade="text", qty="integer")
    assert sheet_project.read_as(profile, lines("item,grade,qty|A,Average,|Average Joe,,7|B,Average,2")).code == 0


def test_a_record_is_no_total(sheet_project):
    profile = profile_of(item="text", shop="text", qty="integer")
    assert (
        sheet_project.read_as(profile, lines("item,shop,qty|A,X,10|Total Gym,Y,20|Summer hat,,7|Totally,Z,37")).code
        == 0
    )


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("<html><table><tr><td>item</td></tr></table></html>", "web page (HTML)"),
        ("<table></table>".encode("utf-16"), "web page (HTML)"),
        ("item\tqty\nBolts\t10\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_is_only_called_xls_is_named_for_what_it_is(sheet_project, contents, cause):
    assert cause in sheet_project.read_as(ORDERS, contents, "a.xls").err


def test_a_nul_character_is_named_with_its_line(sheet_project):
    assert "line 3 has a NUL character" in sheet_project.read_as(ORDERS, lines("item,qty|A,1|B\0,2")).err


def test_text_that_is_called_xls_is_read(sheet_project):
    assert sheet_project.read_as(ORDERS, "item\tqty\nBolts\t10\n", "a.xls").code == 0
    assert (
        sheet_project.read_as(ORDERS, "item\tqty\nBolts\t10\n".encode("utf-16"), "a.xls", "--encoding", "utf-16").code
        == 0
    )


def test_rows_of_two_files_with_one_key_wait_for_a_person(sheet_project):
    sheet_project.sheet = "in"
    files = {"in/a.csv": lines("item,qty|A,1|B,2"), "in/b.csv": lines("item,qty|b,3|C,4")}
    sheet_project.write({"p.toml": f'key = "item"\n{ORDERS}', **files})
    answer = sheet_project.recover()
    assert flagged(answer) == [(3, "KEY_IN_OTHER_SHEET"), (2, "KEY_IN_OTHER_SHEET")]
    group = answer.json["review_flags"][0]["group"]
    sheet_project.run("review", group, "--cell", "in/a.csv:3", "--value", "drop")
    assert sheet_project.recover().code == 0
    assert column(sheet_project.recover(), "qty") == [1, 3, 4]
    sheet_project.run("review", "--revoke", group)
    sheet_project.recover()
    sheet_project.run("review", group, "--value", "apart")
    assert sheet_project.recover().code == 0
    assert column(sheet_project.recover(), "qty") == [1, 2, 3, 4]


CELLS = {
    "item": ["Bolts", "Nuts", "Total", "Total due", "* see below", "9.4E+21", "#REF!", "Phone", ""],
    "qty": [1, 2, 30, "two", "1,25", "3 mln", "tbd", "lots", ""],
    "day": ["2026-08-10", "03/04/26", "soon", ""],
}


def random_tab(chance, is_first):
    """Its rows, and the row number and column of each filled cell under a header of the profile."""
    rows = [["Orders"], []] if chance.random() < 0.3 else []
    filled = []
    for block in range(chance.randint(1, 3)):
        titles = chance.sample([*CELLS, "memo"], 4)
        if (block or not is_first) and chance.random() < 0.3:
            titles[titles.index(chance.choice(list(CELLS)))] = "renamed"
        indent = [""] * chance.choice([0, 0, 1, 5])
        rows += [[]] * chance.randrange(3)
        rows.append([*indent, *(chance.choice([str, str.upper, str.title])(title) for title in titles)])
        for _ in range(chance.randint(0, 5)):
            cells = [chance.choice(CELLS.get(title, ["private"])) for title in titles]
            rows.append([*indent, *cells])
            if chance.random() < 0.2:
                rows.append([])
            number = len(rows) - (not rows[-1])
            filled += [(number, len(indent) + at) for at, cell in enumerate(cells) if cell and titles[at] in CELLS]
    return [row + [""] * (9 - len(row)) for row in rows], filled


@pytest.mark.parametrize("kind", ["csv", "xlsx", "xls", "ods"])
def test_every_filled_cell_of_a_named_column_is_in_the_result_or_in_review(sheet_project, kind):
    chance = random.Random(kind)
    sheet_project.write({"p.toml": profile_of(item="text", qty="integer", day="date")})
    for number in range(40):
        tabs = {f"T{at}": random_tab(chance, not at) for at in range(1 if kind == "csv" else chance.randint(1, 3))}
        rows = {name: own for name, (own, _) in tabs.items()}
        sheet_project.write(
            {(file := f"{number}.{kind}"): as_csv(rows["T0"]) if kind == "csv" else workbook(kind, rows)}
        )
        done = assay.recover(file, sheet_project.root, profile="p.toml")
        tab_of = {sheet.sheet: sheet.tab or "T0" for sheet in done.sheets}
        read = {
            (row.tab or "T0", cell.cell) for row in done.rows for cell in row.fields.values() if cell.value is not None
        }
        about_cells = [flag for flag in done.review_flags if flag.reason != "RENAMED_HEADER"]
        asked = {(tab_of[flag.sheet], flag.cell or flag.row) for flag in about_cells}
        totals = {(sheet.tab or "T0", row) for sheet in done.sheets for row in sheet.totals}
        unread = [flag.message for flag in done.review_flags if flag.reason == "UNREAD_TABLE"]
        for name, (_, filled) in tabs.items():
            said = read | asked | totals
            missing = {row for row, at in filled if said.isdisjoint({(name, row), (name, f"{letter_of(at)}{row}")})}
            counts = (int(text.split()[1]) for text in unread if kind == "csv" or f"tab {name}:" in text)
            assert len(missing) <= sum(counts), (file, name, missing, json.dumps(rows))
        assert "private" not in repr((done.rows, done.review_flags)), (file, json.dumps(rows))
