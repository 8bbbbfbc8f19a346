"""What the invoices and lists of partners in several countries hold."""

import random
import tomllib

import pytest

from assay.data_gate.answers.stored import UsualEncoding
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.partners.encodings import settled
from assay.data_gate.partners.form import ColumnForm, ProfileForm
from data_gate.sheet_project import as_csv, column, flagged, profile_of
from data_gate.test_typed_values import outcomes

INVOICE = profile_of(item="text", qty="integer", amount="decimal")
ITEMS = "item;qty;amount|Chair;2;90|Table;1;100|Lamp;4;10"


def table(text):
    return as_csv(row.split(";") for row in text.split("|"))


def one_column(project, described, cells):
    return project.read_as(profile_of(id="text", n=described), as_csv([["id", "n"], *enumerate(cells)]))


def drafted(project, text):
    project.write({"a.csv": table(text)})
    return tomllib.loads(project.run("recover", "a.csv", "--draft-profile").out)


@pytest.mark.parametrize("described", ["integer", 'decimal, unit = "kg"', 'decimal, currency = "EUR"'])
def test_a_number_in_words_needs_no_question(sheet_project, described):
    words = {"Twelve": 12, "zwölf": 12, "十二": 12, "soixante-douze": 72, "one hundred and six": 106, "一百零五": 105}
    answer = one_column(sheet_project, described, [*words, "zero"])
    assert answer.code == 0
    assert column(answer, "n") == [*words.values(), 0]
    assert set(column(answer, "n", "origin")) == {"RULE_RECOVERED"}


def test_a_number_word_with_another_meaning_is_not_applied(sheet_project):
    suggested = {"due": 2, "elf": 11, "Sept": 7, "tres": 3, "三百五": 350, "一": 1, "cinq cents": 500}
    others = ["TVA", "centre", "once", "十两", "million", "two thousand two thousand", "twenty zero", "not two", "two?"]
    answer = one_column(sheet_project, "integer", [*suggested, *others])
    assert set(column(answer, "n")) == {None}
    flags = answer.json["review_flags"]
    assert {flag["token"]: int(flag["suggestion"]) for flag in flags[: len(suggested)]} == suggested


def test_a_confirmed_number_word_is_not_asked_about_again(sheet_project):
    one_column(sheet_project, "integer", ["elf"])
    sheet_project.run("review", "--accept-suggestions")
    assert column(one_column(sheet_project, "integer", ["3", "elf"]), "n") == [3, 11]


def test_a_row_with_a_number_word_after_an_empty_row_is_a_record(sheet_project):
    answer = sheet_project.read_as(INVOICE, table(f"{ITEMS}||Sofa;zwölf;|Rug;1;5"))
    assert column(answer, "qty") == [2, 1, 4, 12, 1]


def test_a_dropped_footnote_is_not_asked_about_again(sheet_project):
    note = "Alle Preise verstehen sich ab Werk."
    (flag,) = sheet_project.read_as(INVOICE, table(f"{ITEMS}||{note};;")).json["review_flags"]
    assert sheet_project.run("review", stdin="drop\n\n").code == 0
    later = sheet_project.read_as(INVOICE, table(f"{ITEMS}|Rug;1;5||{note};;"), "b.csv")
    assert later.code == 0
    assert column(later, "item") == ["Chair", "Table", "Lamp", "Rug"]
    changed = sheet_project.read_as(INVOICE, table(f"{ITEMS}||{note};;|Der Tisch ist leider storniert.;;"), "c.csv")
    assert flagged(changed) == [(7, "TOTAL_OR_NOTE")]
    sheet_project.run("review", "--revoke", flag["group"])
    assert flagged(sheet_project.read_as(INVOICE, table(f"{ITEMS}||{note};;"), "d.csv")) == [(6, "TOTAL_OR_NOTE")]


def test_a_minus_at_the_end_and_an_exponent_are_read(sheet_project):
    answer = one_column(sheet_project, "decimal", ["12.75-", "1,234.50-", "5.005E+02", "12-", "-3.50-"])
    assert column(answer, "n") == [-12.75, -1234.5, 500.5, None, None]
    assert column(answer, "n", "token")[0] == "12.75-"


def test_a_number_with_an_exponent_has_no_thousands(sheet_project):
    answer = one_column(sheet_project, 'decimal, decimal_mark = ","', ["5.005E+02", "5,005E+02"])
    assert column(answer, "n") == [None, 500.5]


@pytest.mark.parametrize(
    "ending",
    [
        "Total HT;;200|TVA 20 %;;40|Total TTC;;240",
        "Summe netto;;200|zzgl. 19% MwSt.;;38|Gesamtbetrag;;238",
        ";Subtotal;200|;VAT @ 20%;40|;Total;240",
        "Total HT;;200|Total TVA;;40|Total TTC;;240",
        "小计;;200|税额;;26|合计;;226",
    ],
)
def test_a_tax_between_totals_is_left_out_with_them(sheet_project, ending):
    answer = sheet_project.read_as(INVOICE, table(f"{ITEMS}|{ending}"))
    assert answer.code == 0
    assert column(answer, "amount") == [90, 100, 10]
    assert answer.json["sheets"][0]["totals"] == [5, 6, 7]


@pytest.mark.parametrize(
    ("ending", "rows"),
    [
        ("Subtotal;;200|Shipping;;15|Total;;215", [6]),
        ("VAT 20%;;40|Total;;240", [5]),
        ("Total;;200|Acompte versé;;50|Net à payer;;150", [6, 7]),
        ("Total HT;;200|TVA;;40|Total TTC;;300", [6, 7]),
        ("Subtotal;;200|Sofa;1;40|Tax;1;7|Subtotal;;47", []),
    ],
)
def test_another_charge_beside_a_total_is_asked_about(sheet_project, ending, rows):
    answer = sheet_project.read_as(INVOICE, table(f"{ITEMS}|{ending}"))
    assert flagged(answer) == [(row, "TOTAL_OR_NOTE") for row in rows]


@pytest.mark.parametrize(("unit", "code"), [("kgg", 2), ("kg/blub", 2), ("µg/m³", 0), ("short ton", 0), ("mmol/L", 0)])
def test_a_profile_needs_a_known_unit(sheet_project, unit, code):
    answer = one_column(sheet_project, f'decimal, unit = "{unit}"', ["2"])
    assert answer.code == code
    assert ("is not a known unit" in answer.err) == bool(code)


@pytest.mark.parametrize(
    ("title", "people"),
    [("Who", "Cash,Small,Lake"), ("Who", "John Cash,Amy Small,Tom Glass"), ("Guest", "Best,Large,Single,East")],
)
def test_surnames_that_are_ordinary_words_are_no_choices(sheet_project, title, people):
    rows = (f"{at};{name}" for at, name in enumerate(people.split(",") * 5))
    field = drafted(sheet_project, "|".join([f"Id;{title}", *rows]))["fields"][title.lower()]
    assert field["permission"] == "locked"
    assert "choices" not in field


@pytest.mark.parametrize(
    ("cells", "type_"),
    [
        (["1er août 2026", "lundi 3 août 2026", "15 aout 2026"], "date"),
        (["10. März 2026", "Mi, 12. August 2026", "3. Mai 2026"], "date"),
        (["10 août 2026 à 14:30", "11 août 2026 à 9:15"], "datetime"),
        (["Rue du 8 Mai 1945", "Place du 14 Juillet"], "text"),
    ],
)
def test_a_draft_knows_dates_with_the_name_of_a_month(sheet_project, cells, type_):
    draft = drafted(sheet_project, "|".join(["Id;Jour", *(f"{at};{cell}" for at, cell in enumerate(cells))]))
    assert draft["fields"]["jour"]["type"] == type_


def test_a_draft_knows_notes_and_numbers_in_other_languages(sheet_project):
    draft = drafted(sheet_project, "Nr;Menge;Bemerkung|a;3;x|b;zwölf;y|c;zwei;z")
    assert draft["ignore"] == ["Bemerkung"]
    assert draft["fields"]["menge"]["type"] == "integer"


@pytest.mark.parametrize(
    ("usual", "text", "actual", "is_used"),
    [
        ("cp1252", "Müller,Straße", "cp1252", True),
        ("cp1252", "Hélène à Besançon,crème brûlée", "cp1252", True),
        ("gb18030", "王芳 张伟 欧阳明,豪华大床房", "gb18030", True),
        ("cp1251", "Иван Петров,Москва", "cp1251", True),
        ("cp1252", "Michał Wałęsa,Poznań", "cp1250", False),
        ("cp1252", "Dvořák,Černý", "cp1250", False),
        ("cp1252", "Иван Петров,Москва", "cp1251", False),
        ("gb18030", "Müller,Köln", "cp1252", False),
    ],
)
def test_a_partner_with_ascii_headings_keeps_its_encoding_while_that_reads_best(usual, text, actual, is_used):
    plan = ProfileForm(name="p", columns=(ColumnForm(title="a", name="a"), ColumnForm(title="b", name="b"))).plan()

    class Store:
        def get(self, kind, profile):
            return UsualEncoding(name=usual)

    assert settled(f"a,b\n{text}\n".encode(actual), [plan], Store()) == (usual if is_used else "")


def test_units_in_other_languages_are_converted():
    wanted = {"2 Kilo": "2", "3公斤": "3", "500克": "0.5", "250 Gramm": "0.25", "3斤": "?", "1 Pfund": "?"}
    assert outcomes("decimal", wanted, unit="kg") == wanted


@pytest.mark.parametrize(
    ("type_", "settings", "token"),
    [("percent", {}, "(5%)"), ("decimal", {"currency": "EUR"}, "5 TEUR"), ("date", {}, "农历2026年8月10日")],
)
def test_a_value_that_its_words_change_is_not_suggested(type_, settings, token):
    assert outcomes(type_, [token], **settings) == {token: "?"}


@pytest.mark.parametrize(
    "field",
    [
        Field(type=Type.DECIMAL, currency="EUR"),
        Field(type=Type.DECIMAL, unit="kg", decimal_mark=","),
        Field(type=Type.INTEGER, unit="g", max=5000),
        Field(type=Type.PERCENT),
    ],
)
def test_a_whole_column_of_amounts_reads_as_its_cells_do_alone(field):
    chance = random.Random(1)
    parts = (
        ["", "", "€", "€ ", "-", "(", "eur.", "$.", ".", "%"],
        ["0", "7", "12.50", "12,5", "1,234", "1.234,50", "100", "007"],
        ["", " kg", "g", " lb", "%", " €", ",-", "-", ")", "²"],
    )
    for _ in range(20):
        cells = sorted({"".join(map(chance.choice, parts)) for _ in range(30)})
        whole = column_type_of(field, cells)
        quick = whole.readings()
        whole._amounts = {cell: whole.split(cell) for cell in cells}
        assert quick == list(map(whole.read, cells))
