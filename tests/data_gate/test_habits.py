"""What carries to a partner's next sheet, and what a person can take back at the terminal."""

import pytest

from data_gate.sheet_project import column, profile_of

DAYS = profile_of(day="date", until="date")


def groups(sheet_project):
    return [group["id"] for group in sheet_project.run("review", "--json").json]


def test_a_date_order_carries_to_new_dates_unless_their_sheet_speaks_against_it(sheet_project):
    sheet_project.read_as(DAYS, "day,until\n03/04/2026,\n")
    sheet_project.run("review", stdin="2026-04-03\n\n")
    later = sheet_project.read_as(DAYS, "day,until\n05/06/2026,07/06/2026\n", "b.csv")
    assert column(later, "day") + column(later, "until") == ["2026-06-05", "2026-06-07"]
    against = sheet_project.read_as(DAYS, "day,until\n03/04/2026,03/25/2026\n", "c.csv")
    assert column(against, "day") == [None]

    sheet_project.run("review", groups(sheet_project)[-1], "--value", "2026-03-04")
    assert column(sheet_project.read_as(DAYS, "day,until\n01/02/2026,\n", "d.csv"), "day") == ["2026-02-01"]


@pytest.mark.parametrize(("typed", "expected"), [("1234", 5678), ("1.2340", 5.678), ("17", None)])
def test_a_decimal_mark_carries_within_its_column(sheet_project, typed, expected):
    profile = profile_of(price="decimal", kg="decimal")
    sheet_project.read_as(profile, "price;kg\n1,234;1\n")
    sheet_project.run("review", stdin=f"{typed}\n\n")
    later = sheet_project.read_as(profile, "price;kg\n5,678;5,678\n", "b.csv")
    assert column(later, "price") + column(later, "kg") == [expected, None]


@pytest.mark.parametrize("token", ["TBA", "see mail", "10 Aug", "10AUG26 or 11AUG26", "next monday"])
def test_what_the_person_knew_does_not_carry(sheet_project, token):
    sheet_project.read_as(DAYS, f"day,until\n{token},\n")
    assert "1 answer on record" in sheet_project.run("review", stdin="2026-08-10\n\n").out
    assert sheet_project.run("review", "--aliases", "--json").json == []


@pytest.mark.parametrize(
    ("token", "carries"),
    [
        ("Dlx K", True),
        ("大床", True),
        ("to be confirmed", False),
        ("as per email", False),
        ("待定", False),
        ("T.B.A.", False),
    ],
)
def test_a_name_for_a_choice_carries_and_a_promise_of_one_does_not(sheet_project, token, carries):
    profile = profile_of(v='choice, choices = ["Deluxe King", "Twin"]')
    sheet_project.read_as(profile, f"v\n{token}\n")
    sheet_project.run("review", stdin="Deluxe King\n\n")
    later = sheet_project.read_as(profile, f"v\nTwin\n{token}\n", "b.csv")
    assert column(later, "v") == ["Twin", "Deluxe King" if carries else None]


def test_a_declined_suggestion_stays_a_question_and_the_step_is_undone(sheet_project):
    sheet_project.read_as(profile_of(v="integer"), "v\n2 boxes\n3 boxes\n4 bags\n")
    before = groups(sheet_project)
    sheet_project.run("review", "--accept-suggestions", "--except", before[1])
    assert column(sheet_project.recover(), "v") == [2, None, 4]
    assert "Undid 2 suggestions" in sheet_project.run("review", "--undo").out
    assert groups(sheet_project) == before
    assert column(sheet_project.recover(), "v") == [None, None, None]
    assert sheet_project.run("review", "--undo").code == 2


def test_revoke_leaves_other_peoples_answers_and_an_identical_file(sheet_project, monkeypatch):
    sheet_project.sheet = "in"
    text = "v\nsee mail\nsee mail\n"
    sheet_project.write({"p.toml": profile_of(v="integer"), "in/a.csv": text, "in/b.csv": text})
    sheet_project.recover()
    first, second = groups(sheet_project)
    for person, arguments in (("day", (first, "--cell", "A2")), ("night", (first,)), ("night", (second,))):
        monkeypatch.setenv("ASSAY_ACTOR", person)
        sheet_project.run("review", *arguments, "--value", "1")
    sheet_project.run("review", "--revoke", first)
    assert column(sheet_project.recover(), "v") == [1, None, 1, 1]
