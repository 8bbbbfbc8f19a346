"""Where a person's answer counts, and for how long."""

import pytest

from data_gate.sheet_project import PROFILE, SheetProject, bookings, column, flagged, profile_of
from test_stored_formats import opened

STAYS = profile_of('key = "booking"', booking="text", day="date, required = true")


def answer_first(sheet_project, answer, *arguments):
    return sheet_project.run("review", answer.json["review_flags"][0]["group"], *arguments)


@pytest.mark.parametrize("token", ["", "tbd", "see mail", "03/04/26", "10AUG26 or so"])
def test_an_answer_stays_in_its_file(sheet_project, token):
    sheet_project.read_as(STAYS, f"booking,day\nS1,{token}\n", "south.csv")
    answer_first(
        sheet_project, sheet_project.read_as(STAYS, f"booking,day\nN1,{token}\n", "north.csv"), "--value", "2026-08-10"
    )
    assert column(sheet_project.recover(), "day") == ["2026-08-10"]
    sheet_project.sheet = "south.csv"
    assert column(sheet_project.recover(), "day") == [None]


@pytest.mark.parametrize(("token", "other"), [("", None), ("see mail", None), ("10AUG26 or so", "2026-08-10")])
def test_files_of_one_folder_share_only_a_question_about_what_a_token_means(sheet_project, token, other):
    sheet_project.sheet = "in"
    sheet_project.write({"p.toml": STAYS, "in/a.csv": f"booking,day\nA,{token}", "in/b.csv": f"booking,day\nB,{token}"})
    answer_first(sheet_project, sheet_project.recover(), "--value", "2026-08-10")
    assert column(sheet_project.recover(), "day") == ["2026-08-10", other]


def test_a_file_that_is_sent_again_keeps_the_answers_for_its_unchanged_rows(sheet_project):
    sheet_project.read_as(STAYS, "booking,day\nB1,see mail\nB2,ask\nB3,2026-08-01\nB3,2026-08-01\n")
    sheet_project.run("review", stdin="2026-08-10\nn\n2026-08-11\nn\nmerge\n")
    assert sheet_project.recover().code == 0
    for new in ("B0,see mail\n", "B0,see mail\nB9,2026-08-02\n"):
        again = sheet_project.read_as(
            STAYS, f"booking,day\n{new}B1,see mail\nB2,ask again\nB3,2026-08-01\nB3,2026-08-01\n"
        )
        days = dict(zip(column(again, "booking"), column(again, "day"), strict=True))
        assert [days[booking] for booking in ("B0", "B1", "B2")] == [None, "2026-08-10", None]
        assert {reason for _, reason in flagged(again)} == {"NOT_A_DATE"}


def test_a_new_row_that_looks_like_an_answered_one_gets_no_answer(sheet_project):
    answer_first(
        sheet_project, sheet_project.read_as(profile_of(day="date"), "day\nsee mail\n"), "--value", "2026-08-10"
    )
    assert column(sheet_project.read_as(profile_of(day="date"), "day\nsee mail\nsee mail\n"), "day") == [None, None]


@pytest.mark.parametrize("second", ["a.csv", "b.csv"])
def test_forgetting_an_alias_leaves_finished_work_alone(sheet_project, second):
    january = bookings({"room": "big bed"})
    february = bookings({"guest": "B", "room": "big bed"})
    answer_first(sheet_project, sheet_project.read_as(PROFILE, january), "--value", "Deluxe King")
    answer_first(
        sheet_project, sheet_project.read_as(PROFILE, february, second), "--value", "Deluxe Twin", "--remember"
    )
    sheet_project.run("review", "--revoke", sheet_project.run("review", "--aliases", "--json").json[0]["id"])
    assert column(sheet_project.recover(), "room") == [None]
    assert column(sheet_project.read_as(PROFILE, january), "room") == ["Deluxe King"]


def test_a_required_field_is_never_answered_with_no_value(sheet_project):
    optional = STAYS.replace(", required = true", "")
    refused = answer_first(sheet_project, sheet_project.read_as(STAYS, "booking,day\nB1,tbd\n"), "--blank")
    assert refused.code == 2
    assert "is required" in refused.err
    answer_first(sheet_project, sheet_project.read_as(optional, "booking,day\nB1,tbd\n"), "--blank", "--remember")
    assert sheet_project.recover().code == 0
    assert sheet_project.read_as(STAYS, "booking,day\nB1,tbd\n").code == 3
    assert sheet_project.read_as(STAYS, "booking,day\nB2,tbd\n", "b.csv").code == 3


def test_the_answers_aliases_and_approval_of_the_first_release_still_count(tmp_path):
    """January was finished by hand. In February the same token got another answer, which was remembered."""
    sheet_project = SheetProject(opened("format-1-answers", tmp_path).root)
    sheet_project.sheet = "approved.csv"
    assert sheet_project.recover().code == 0

    march = sheet_project.read_as(sheet_project.read("p.toml"), "booking;room;price\nB7;big bed;60 net\n", "march.csv")
    assert column(march, "room") == ["Deluxe Twin"]
    assert column(march, "price") == [60]

    (alias,) = (
        alias for alias in sheet_project.run("review", "--aliases", "--json").json if alias["token"] == "big bed"
    )
    sheet_project.run("review", "--revoke", alias["id"])
    sheet_project.sheet = "february.csv"
    assert column(sheet_project.recover(), "room") == [None]
    sheet_project.sheet = "january.csv"
    january = sheet_project.recover()
    assert column(january, "room") == ["Deluxe King", "Deluxe Twin", "Deluxe King", "Deluxe King"]
    assert column(january, "price") == [80, 90, None, 1.25]
    assert flagged(january) == [("C4", "AMBIGUOUS_NUMBER")]  # that release read 45,000 as 45
