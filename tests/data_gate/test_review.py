"""A person's answers."""

import pytest

from data_gate.sheet_project import PROFILE, bookings, column, flagged


def group(sheet_project, token):
    return next(item["id"] for item in sheet_project.run("review", "--json").json if item["flags"][0]["token"] == token)


def test_a_walk_through_the_example_leaves_nothing(bookings_example):
    bookings_example.answer({"豪华大床房": "Deluxe King"})
    typed = ["32/8/26", "10/8/26", "n", "2", "", ":y", "y", "merge", ":blank", "triple room", "n"]
    walk = bookings_example.run("review", stdin="\n".join(typed))
    assert [
        phrase
        for phrase in (
            "'32/8/26' is no check_in",
            "suggested: Deluxe King",
            "room is required",
            "5 answers on record, 0 groups",
        )
        if phrase not in walk.out
    ] == []
    answer = bookings_example.recover()
    assert answer.code == 0
    assert answer.json["status"] == "RECOVERED"
    assert column(answer, "nights") == [2, 3, None, 4, 2, 2, 1, 3]
    assert [(row["row"], len(row["parts"])) for row in answer.json["rows"]] == [
        (4, 1),
        (5, 1),
        (7, 2),
        (9, 1),
        (10, 2),
        (11, 1),
    ]
    assert column(answer, "room", "origin").count("HUMAN") == 2


def test_an_alias_serves_later_sheets_of_its_own_profile_until_it_is_revoked(sheet_project):
    sheet_project.write_bookings({"room": "大床"})
    sheet_project.recover()
    name = group(sheet_project, "大床")
    assert sheet_project.run("review", name, "--value", "deluxe king", "--remember").code == 0
    sheet_project.write_bookings({"guest": "B", "room": " 大床"})
    assert sheet_project.request() is None
    assert column(sheet_project.recover(), "room") == ["Deluxe King"]
    assert sheet_project.recover().code == 0
    sheet_project.edit("p.toml", '"bookings"', '"another"')
    assert sheet_project.recover().code == 3
    assert [alias["id"] for alias in sheet_project.run("review", "--aliases", "--json").json] == [name]
    sheet_project.run("review", "--revoke", name)
    for row in ({"room": "大床"}, {"guest": "B", "room": " 大床"}):
        sheet_project.write_bookings(row)
        assert column(sheet_project.recover(), "room") == [None]


def test_an_answer_is_for_a_group_across_sheets_or_for_one_cell(sheet_project):
    sheet_project.write(
        {
            "p.toml": PROFILE,
            "in/a.csv": bookings(*[{"rooms": "1-5"}] * 2),
            "in/b.csv": bookings(*[{"rooms": "1-5"}] * 3),
        }
    )
    sheet_project.sheet = "in"
    sheet_project.recover()
    name = group(sheet_project, "1-5")
    assert "in/a.csv:E2" in sheet_project.run("review", name, "--value", "4", "--cell", "E2").err
    sheet_project.run("review", name, "--value", "4", "--cell", "in/b.csv:e2")
    sheet_project.run("review", stdin=":each\n5\n\n:q\n")
    assert column(sheet_project.recover(), "rooms") == [5, None, 4, None, None]
    sheet_project.run("review", name, "--value", "1")
    assert column(sheet_project.recover(), "rooms") == [5, 1, 4, 1, 1]
    assert sheet_project.run("review", "--aliases", "--json").json == []


def test_a_person_fills_what_is_missing_and_corrects_what_fails_a_check(sheet_project):
    sheet_project.write_bookings(
        {"rooms": ""}, {"check_in": "20/08/26"}, {"rooms": "99"}, profile=PROFILE.replace("min = 1", "required = true")
    )
    assert flagged(sheet_project.recover()) == [
        ("E2", "EMPTY"),
        ("C3", "CHECK_FAILED"),
        ("B3", "CHECK_FAILED"),
        ("E4", "OUT_OF_RANGE"),
    ]
    sheet_project.run("review", stdin="3\n22/08/26\n9\n")
    answer = sheet_project.recover()
    assert answer.code == 0
    assert column(answer, "rooms") == [3, 1, 9]
    assert column(answer, "nights") == [4, 2, 4]


@pytest.mark.parametrize(("typed", "rooms"), [("apart\n", [1, 2]), ("merge\n", [None])])
def test_rows_with_one_key_are_kept_apart_or_merged(sheet_project, typed, rooms):
    sheet_project.write_bookings({}, {"rooms": "2"}, profile=f'key = "guest"\n{PROFILE}')
    sheet_project.recover()
    sheet_project.run("review", stdin=typed)
    assert column(answer := sheet_project.recover(), "rooms") == rooms
    if typed == "merge\n":
        assert flagged(answer) == [("E2", "CONFLICTING_VALUES")]
        sheet_project.run("review", stdin="3\n")
        assert column(answer := sheet_project.recover(), "rooms") == [3]
    assert answer.code == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--value", "Palace"), "the choices are Standard Twin"),
        (("--value", "Deluxe King", "--cell", "Z9"), "in 0 sheets"),
        (("--value", "Deluxe King", "--cell", "D2", "--remember"), "whole group"),
        (("--value", "Deluxe King", "--blank"), "either --value or --blank"),
        (("--revoke", "abc"), "no answer or alias"),
    ],
)
def test_a_bad_answer_changes_nothing(sheet_project, arguments, cause):
    sheet_project.write_bookings({"room": "?"}, {"room": "?"})
    sheet_project.recover()
    answer = sheet_project.run("review", group(sheet_project, "?"), *arguments)
    assert answer.code == 2
    assert cause in answer.err
    assert sheet_project.entries("review") == []


def test_an_approval_lets_the_sheet_go_on_until_it_changes(sheet_project):
    sheet_project.write_bookings({"room": "?"})
    sheet_project.run("approve", sheet_project.recover().json["id"], "--reason", "it can wait")
    assert sheet_project.recover().code == 0
    assert flagged(sheet_project.recover()) == [("D2", "UNKNOWN_CHOICE")]
    sheet_project.write_bookings({"room": "??"})
    assert sheet_project.recover().code == 3


def test_a_cells_text_is_in_no_leaf_and_can_be_erased(sheet_project):
    sheet_project.write_bookings({"room": "Palace of Kings"})
    decision = sheet_project.recover("--tasks-out", "request.json").json["id"]
    assert b"Palace" in sheet_project.everything_stored()
    assert "Palace" not in sheet_project.run("ledger", "export").out
    sheet_project.run("ledger", "erase", decision, "--reason", "asked to")
    assert b"Palace" not in sheet_project.everything_stored()
    assert sheet_project.run("ledger", "verify").code == 0


def test_a_cell_cannot_steer_the_terminal(sheet_project):
    sheet_project.write_bookings({"room": "\x1b]0;title\x07\u202e"})
    shown = (
        sheet_project.run("recover", "a.csv", "--profile", "p.toml").out
        + sheet_project.run("review").out
        + sheet_project.run("review", "--list").out
    )
    assert shown.count(r"\x1b]0;title") == 3
    assert set(shown) & set("\x1b\x07\u202e") == set()


@pytest.mark.parametrize("mark", ["", 'decimal_mark = ","', 'decimal_mark = "."'])
def test_a_suggested_number_is_taken_as_it_is_whatever_the_columns_decimal_mark(sheet_project, mark):
    sheet_project.write({"a.csv": "kg\nheavy\n", "p.toml": f'name = "p"\n[fields.kg]\ntype = "decimal"\n{mark}'})
    sheet_project.answer({"heavy": 1.125})
    sheet_project.run("review", stdin=":y\nn\n")
    assert column(sheet_project.recover(), "kg") == [1.125]
