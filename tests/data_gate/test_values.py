"""The parser, the local rules and the expressions."""

import time
from datetime import date
from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from assay.data_gate.answers.grounding import Grounding
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.profiles.expressions import compile_expression
from assay.data_gate.values.similarity import Choices
from assay.data_gate.vocabulary import DATE, NUMBER, TEXT, as_text
from data_gate.sheet_project import ROOMS

DAYS = st.dates(date(1970, 1, 1), date(2035, 12, 31))


def read(type_, *cells, **settings):
    readings = column_type_of(Field(type=Type(type_), **settings), cells).readings()
    return [reading.reason.value if reading.value is None else as_text(reading.value) for reading in readings]


def fit(token, choices):
    return Choices({choice: choice for choice in choices}).only_fit(token)


@pytest.mark.parametrize(
    ("type_", "column", "wanted"),
    [
        ("date", ["03/04/26"], ["AMBIGUOUS_DATE"]),
        ("date", ["03/04/26", "25/04/26"], ["2026-04-03", "2026-04-25"]),
        ("date", ["03/04/26", "04/25/26"], ["2026-03-04", "2026-04-25"]),
        ("date", ["03/04/2026", "04/25/2026", "25/04/2026"], ["AMBIGUOUS_DATE", "2026-04-25", "2026-04-25"]),
        ("date", ["10AUG26", "10AUG26 late", "Tue 10 Aug 2026", "31/02/26"], ["2026-08-10", *["NOT_A_DATE"] * 3]),
        ("date", ["10 Aug 1400", "10/08/0026", "4 July 1776"], ["NOT_A_DATE", "NOT_A_DATE", "1776-07-04"]),
        ("decimal", ["1,234"], ["AMBIGUOUS_NUMBER"]),
        ("decimal", ["1,234", "0,5", "1.234,50"], ["1.234", "0.5", "1234.5"]),
        ("decimal", ["1,234", "0.5", "(12.50)", "1 234.5", "100.00"], ["1234", "0.5", "-12.5", "1234.5", "100"]),
        ("decimal", ["$5", "$6", "7"], ["5", "6", "7"]),
        ("decimal", ["$5", "€6", "7"], ["NOT_A_NUMBER", "NOT_A_NUMBER", "7"]),
        ("decimal", [1.234, 0.1 + 0.2, -2.0, 1e-7], ["1.234", "0.3", "-2", "0.0000001"]),
        ("decimal", ["nan", "inf", "1_0", "10²", "1.23457E+15", "5%"], ["NOT_A_NUMBER"] * 6),
        (
            "integer",
            ["1,000", "2.5", "2 rooms", " ", 3.0],
            ["1000", "NOT_A_WHOLE_NUMBER", "NOT_A_NUMBER", "EMPTY", "3"],
        ),
        ("boolean", ["Yes", "否", "0", "maybe"], ["true", "false", "false", "NOT_A_BOOLEAN"]),
        ("text", ["007", " a ", 7.0, "#N/A"], ["007", "a", "7", "ERROR_CELL"]),
    ],
)
def test_the_parser_resolves_only_what_has_one_reading(type_, column, wanted):
    assert read(type_, *column) == wanted


@given(
    DAYS, st.sampled_from(["%d/%m/%y", "%d.%m.%Y", "%d%b%y", "%B %d, %Y", "%Y-%m-%d", "%Y年%m月%d日", "%a %d-%b-%Y"])
)
def test_a_date_is_read_whole_and_tied_in_a_remark(day, form):
    field = Field(type=Type.DATE, date_order="DMY")
    remark = f"arr. {day:{form}} late"
    assert read("date", f"{day:{form}}", remark, date_order="DMY") == [str(day), "NOT_A_DATE"]
    assert Grounding(column_type_of(field, [remark])).grounded(remark) == day


# By type and value: the tokens that it accounts for, and those for which it is only suggested.
HELD = {
    ("date", "2026-08-10"): (
        "ETA 14:00, 10AUG26|10AUG26 late arr.|Mon 10AUG26 after 6pm|10 08 2026|10082026|8月10日 2026|10 Augst 2026"
        "|the tenth of August 2026",
        "10AUG26 - 2 nights|Room 12, 10AUG26|10AUG26 not before 6pm|10AUG26 1st night free|2026年8月10日(不含早)"
        "|10AUG26 verschoben|10AUG26 dep",
    ),
    ("integer", "2"): (
        "2 (two)|two (2)|2 rooms|two rooms, please|两间|2 Room",
        "2 rooms (not adjoining)|一共两间|2 nights|2 Zimmer|2 Kisten|2晚",
    ),
    ("choice", "Deluxe King"): (
        "Deluxe King please|deluxe king, thanks",
        "Deluxe King, no breakfast|non-smoking Deluxe King|Deluxe King 不含早|Deluxe King room"
        "|2xDeluxe King|King Deluxe|DK|Deluxe King if possible"
        "|no breakfast, dlx king|Delux King|Delux King please|Deluxe Wing",
    ),
    ("choice", "Triple Room"): ("Triple Room pls", "Triple|Tripple room sea view"),
    ("boolean", "false"): ("no thanks|No.", "No. Later"),
    ("text", "W-01"): ("W-01.|W-01, thanks", "see W-01.|ref W-01 (rerun)"),
}
NOTHING_HELD = {
    "date": "10 Aug 12 guests|Aug 10 2030 hrs|Tue 10 Aug 2026 late|10AUG26 (Tue) late|week of 10 Aug 2026|10AUG26 +1"
    "|10AUG26 next day|9, 10 Aug 2026|9.-10.8.26|10AUG26 - 12|10AUG26 not confirmed|10 08 26 44 55|10AUG26?"
    "|moved from 10AUG26|10AUG26 plus one day|10 Aug 11 pm|arr. 10AUG55",
    "integer": "<2|2+|at least 2|2 or more|2nd floor|no one|二十多|10 Aug|2 (three)|2 (2)|2 two-bed|$2 m|2m|not 2|2%"
    "|about 2|2?|2 and up|2 mln|2 Mio|2 trillion|2万|2 g|2 lbs|(2)|2-|- 2 rooms|(2) rooms|2 m²",
    "choice": "anything but Deluxe King|Deluxe King sold out|Deluxe King no longer needed|no Deluxe King|Room|Twin|King"
    "|no spare Deluxe King|don't book Deluxe King|ex Deluxe King|Deluxe King Suite|Deluxe King, no twin|dk"
    "|Deluxe King?|will be Deluxe King",
    "boolean": "N.A.|n.d.|No. 12|yes (not confirmed)|yes?",
    "text": "W-01.2|not W-01|W-01 or W-02",
}


def grounding_of(type_, **more):
    settings = {"choice": {"choices": tuple(ROOMS)}, "text": {"pattern": "W-[0-9]+"}}.get(type_, {})
    return Grounding(
        column_type_of(Field(**{"type": Type(type_), "column": "Room", "date_order": "DMY", **settings, **more}))
    )


def outcomes(grounding, tokens):
    """For each token: the value that may be applied, and the one that is suggested."""
    return {
        token: (as_text(grounding.grounded(token)), as_text(grounding.suggested(token))) for token in tokens.split("|")
    }


@pytest.mark.parametrize(("type_", "value"), HELD)
def test_a_value_is_tied_only_if_it_accounts_for_the_whole_token(type_, value):
    whole, partly = HELD[type_, value]
    assert outcomes(grounding_of(type_), whole) == dict.fromkeys(whole.split("|"), (value, value))
    assert outcomes(grounding_of(type_), partly) == dict.fromkeys(partly.split("|"), ("", value))


@pytest.mark.parametrize("type_", NOTHING_HELD)
def test_a_value_that_looks_ruled_out_is_not_even_suggested(type_):
    tokens = NOTHING_HELD[type_]
    assert outcomes(grounding_of(type_), tokens) == dict.fromkeys(tokens.split("|"), ("", ""))


@pytest.mark.parametrize(
    ("heading", "token", "wanted"),
    [
        ("Weight (kg)", "2 kg", 2),
        ("weight_kg", "2kgs", 2),
        ("Weight (kg)", "2 g", None),
        ("Price per kg", "2 kg", None),
        ("Revenue (k EUR)", "2 EUR", None),
        ("Revenue (EUR m)", "2 EUR", None),
        ("Units ('000)", "2 units", None),
        ("Length (m)", "2 m", 2),
        ("Result mg/l", "2 mg/l", 2),
        ("Result mg/l", "2 mg", None),
        ("Length (m)", "2 mm", None),
        ("No of guests", "no 2", None),
        ("Discount %", "2%", 2),
    ],
)
def test_only_the_fields_own_unit_is_harmless(heading, token, wanted):
    assert grounding_of("decimal", column=heading).grounded(token) == wanted


@seed(12)
@given(
    st.sampled_from([("date", "10AUG26"), ("integer", "2"), ("choice", "Deluxe King"), ("boolean", "yes")]),
    st.text("bcdfgjkqvwxzäßжы約", min_size=1, max_size=8) | st.text("?+*~<>/%$&#=", min_size=1, max_size=2),
    st.sampled_from(["{0} {1}", "{1} {0}", "{0}, {1} please", "{0} ({1})"]),
)
def test_no_unknown_word_or_sign_is_ever_dropped(typed, word, form):
    type_, value = typed
    assert grounding_of(type_).grounded(form.format(value, word)) is None


def test_a_word_that_all_choices_share_does_not_make_each_token_try_them_all():
    words = ["".join(letters) * 2 for letters in product("bdfgklmnpr", "aeiou", "st")]
    names = [f"{word} {other} clinic" for word, other in product(words, words)]
    column_type = column_type_of(Field(type=Type.CHOICE, choices=tuple(names)))
    grounding = Grounding(column_type)
    start = time.process_time()
    for name in names[::100]:
        token = f"{'with the usual thanks ' * 10}{name}"
        assert grounding.suggested(token) == name
        assert name in column_type.candidates(token)
    assert time.process_time() - start < 5


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_is_read_under_its_mark(number, marks):
    text = f"{number:,f}".translate(str.maketrans(",.", marks))
    assert Decimal(read("decimal", text, decimal_mark=marks[1])[0]) == number


@given(
    st.sampled_from(Type), st.text("0123456789 -/.,:'eE年月日二十万Aug(?)\uff12²\n", max_size=14) | st.text(max_size=20)
)
def test_any_text_gets_a_reading_that_keeps_its_token(type_, token):
    field = Field(type=type_, choices=tuple(ROOMS) if type_ is Type.CHOICE else ())
    parser = column_type_of(field, [token])
    (reading,) = parser.readings()
    tied = Grounding(parser).grounded(token)
    assert reading.token == token
    assert [
        value for value in (reading.value, tied) if value is not None and parser.value_of(as_text(value)) != value
    ] == []


@given(st.sampled_from(ROOMS), st.integers(0, 9), st.sampled_from(["drop", "double", "swap", "strike"]))
def test_one_slip_is_recovered_and_never_as_another_choice(room, at, slip):
    put = {
        "drop": room[at + 1],
        "double": room[at] + room[at : at + 2],
        "swap": room[at + 1] + room[at],
        "strike": "q" + room[at + 1],
    }
    token = room[:at] + put[slip] + room[at + 2 :]
    assert fit(token, ROOMS) == room
    assert fit(token, set(ROOMS) - {room}) is None


@pytest.mark.parametrize(
    ("token", "choices", "wanted"),
    [
        ("Exec Ste", ROOMS, "Executive Suite"),
        ("DLX KNG", ROOMS, "Deluxe King"),
        ("Triple Roorn", ROOMS, "Triple Room"),
        ("Deluxe", ROOMS, None),
        ("Deluxe Queen", ROOMS, None),
        ("Standard King", ROOMS, None),
        ("Delux King?", ROOMS, None),
        ("Nitrte", ["Nitrate", "Nitrite"], None),
        ("Austria", ["Australia"], None),
        ("Niger", ["Nigeria"], None),
        ("Import", ["Export"], None),
        ("Inactive", ["Active"], None),
        ("ele", ["Elmore", "Lee"], None),
        ("Cat", ["Carpet"], None),
        ("SKU-1002", ["SKU-1003"], None),
        ("Building 12 East", ["Building 13 East"], None),
        ("Hepatitis C", ["Hepatitis B"], None),
        ("Grade A-", ["Grade A+"], None),
        ("豪华双床房", ["豪华大床房"], None),
    ],
)
def test_the_rules_take_typos_and_abbreviations_with_one_fit_only(token, choices, wanted):
    assert fit(token, choices) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("round(n / 3, 2)", Decimal("0.67")),
        ("d + n", date(2026, 1, 3)),
        ("1 < n <= 2 and t in ['a', 'b']", True),
        ("max(d, date('2027-01-01')) - d", 365),
        ("t + '!' if n != blank else t", "a!"),
    ],
)
def test_an_expression_gives_its_value(text, wanted):
    rule = compile_expression(text, {"n": NUMBER, "d": DATE, "t": TEXT})
    values = {"n": 2, "d": date(2026, 1, 1), "t": "a"}
    assert rule.run([values[name] for name in rule.names]) == wanted


@pytest.mark.parametrize(
    "text", ["t.upper()", "t[0]", "n ** 99", "t * n", "open(t)", "[n for n in t]", "lambda: n", "(" * 300, "x"]
)
def test_nothing_else_is_an_expression(text):
    with pytest.raises(ValueError, match=r"language|worked out|not an expression|not a field"):
        compile_expression(text, {"n": NUMBER, "t": TEXT})
