"""A person's answers."""

import pytest

from data_gate.desk import PROFILE, bookings, column, flagged


def group(desk, token):
    return next(item["id"] for item in desk.run("review", "--json").json if item["flags"][0]["token"] == token)


def test_a_walk_through_the_example_leaves_nothing(travel):
    travel.answer({"豪华大床房": "Deluxe King"})
    typed = ["32/8/26", "10/8/26", "n", "2", "", ":y", "y", "merge", ":blank", "triple room", "n"]
    walk = travel.run("review", stdin="\n".join(typed))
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
    answer = travel.recover()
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


def test_an_alias_serves_later_sheets_of_its_own_profile_until_it_is_revoked(desk):
    desk.has({"room": "大床"})
    desk.recover()
    name = group(desk, "大床")
    assert desk.run("review", name, "--value", "deluxe king", "--remember").code == 0
    desk.has({"guest": "B", "room": " 大床"})
    assert desk.request() is None
    assert column(desk.recover(), "room") == ["Deluxe King"]
    assert desk.recover().code == 0
    desk.edit("p.toml", '"bookings"', '"another"')
    assert desk.recover().code == 3
    assert [alias["id"] for alias in desk.run("review", "--aliases", "--json").json] == [name]
    desk.run("review", "--revoke", name)
    for row in ({"room": "大床"}, {"guest": "B", "room": " 大床"}):
        desk.has(row)
        assert column(desk.recover(), "room") == [None]


def test_an_answer_is_for_a_group_across_sheets_or_for_one_cell(desk):
    desk.write(
        {
            "p.toml": PROFILE,
            "in/a.csv": bookings(*[{"rooms": "1-5"}] * 2),
            "in/b.csv": bookings(*[{"rooms": "1-5"}] * 3),
        }
    )
    desk.sheet = "in"
    desk.recover()
    name = group(desk, "1-5")
    assert "in/a.csv:E2" in desk.run("review", name, "--value", "4", "--cell", "E2").err
    desk.run("review", name, "--value", "4", "--cell", "in/b.csv:e2")
    desk.run("review", stdin=":each\n5\n\n:q\n")
    assert column(desk.recover(), "rooms") == [5, None, 4, None, None]
    desk.run("review", name, "--value", "1")
    assert column(desk.recover(), "rooms") == [5, 1, 4, 1, 1]
    assert desk.run("review", "--aliases", "--json").json == []


def test_a_person_fills_what_is_missing_and_corrects_what_fails_a_check(desk):
    desk.has(
        {"rooms": ""}, {"check_in": "20/08/26"}, {"rooms": "99"}, profile=PROFILE.replace("min = 1", "required = true")
    )
    assert flagged(desk.recover()) == [
        ("E2", "EMPTY"),
        ("C3", "CHECK_FAILED"),
        ("B3", "CHECK_FAILED"),
        ("E4", "OUT_OF_RANGE"),
    ]
    desk.run("review", stdin="3\n22/08/26\n9\n")
    answer = desk.recover()
    assert answer.code == 0
    assert column(answer, "rooms") == [3, 1, 9]
    assert column(answer, "nights") == [4, 2, 4]


@pytest.mark.parametrize(("typed", "rooms"), [("apart\n", [1, 2]), ("merge\n", [None])])
def test_rows_with_one_key_are_kept_apart_or_merged(desk, typed, rooms):
    desk.has({}, {"rooms": "2"}, profile=f'key = "guest"\n{PROFILE}')
    desk.recover()
    desk.run("review", stdin=typed)
    assert column(answer := desk.recover(), "rooms") == rooms
    if typed == "merge\n":
        assert flagged(answer) == [("E2", "CONFLICTING_VALUES")]
        desk.run("review", stdin="3\n")
        assert column(answer := desk.recover(), "rooms") == [3]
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
def test_a_bad_answer_changes_nothing(desk, arguments, cause):
    desk.has({"room": "?"}, {"room": "?"})
    desk.recover()
    answer = desk.run("review", group(desk, "?"), *arguments)
    assert answer.code == 2
    assert cause in answer.err
    assert desk.entries("review") == []


def test_an_approval_lets_the_sheet_go_on_until_it_changes(desk):
    desk.has({"room": "?"})
    desk.run("approve", desk.recover().json["id"], "--reason", "it can wait")
    assert desk.recover().code == 0
    assert flagged(desk.recover()) == [("D2", "UNKNOWN_CHOICE")]
    desk.has({"room": "??"})
    assert desk.recover().code == 3


def test_a_cells_text_is_in_no_leaf_and_can_be_erased(desk):
    desk.has({"room": "Palace of Kings"})
    decision = desk.recover("--tasks-out", "request.json").json["id"]
    assert b"Palace" in desk.everything_stored()
    assert "Palace" not in desk.run("ledger", "export").out
    desk.run("ledger", "erase", decision, "--reason", "asked to")
    assert b"Palace" not in desk.everything_stored()
    assert desk.run("ledger", "verify").code == 0


def test_a_cell_cannot_steer_the_terminal(desk):
    desk.has({"room": "\x1b]0;title\x07\u202e"})
    shown = (
        desk.run("recover", "a.csv", "--profile", "p.toml").out
        + desk.run("review").out
        + desk.run("review", "--list").out
    )
    assert shown.count(r"\x1b]0;title") == 3
    assert set(shown) & set("\x1b\x07\u202e") == set()


@pytest.mark.parametrize("mark", ["", 'decimal_mark = ","', 'decimal_mark = "."'])
def test_a_suggested_number_is_taken_as_it_is_whatever_the_columns_decimal_mark(desk, mark):
    desk.write({"a.csv": "kg\nheavy\n", "p.toml": f'name = "p"\n[fields.kg]\ntype = "decimal"\n{mark}'})
    desk.answer({"heavy": 1.125})
    desk.run("review", stdin=":y\nn\n")
    assert column(desk.recover(), "kg") == [1.125]
