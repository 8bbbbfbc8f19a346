"""A guess is a suggestion, which costs a person one step, once."""

import pytest

import assay
from data_gate.sheet_project import COMPLETE, PROFILE, bookings, column, flagged, profile_of

PLACES = 'choice, choices = ["Zambia", "Ireland", "St. John\'s", "São Paulo", "Sudan", "AB", "A+", "1.5", "NA"]'


def suggestions(answer):
    return [flag["suggestion"] for flag in answer.json["review_flags"]]


def test_a_choice_is_read_if_it_differs_only_in_case_spacing_width_or_punctuation(sheet_project):
    tokens = ["ZAMBIA", "Ire land", "\uff3aambia", "St Johns", "São-Paulo", "a.b."]
    answer = sheet_project.read_as(profile_of(v=PLACES), "\n".join(["v", *tokens]), "a.csv", "--no-rules")
    assert column(answer, "v") == ["Zambia", "Ireland", "Zambia", "St. John's", "São Paulo", "AB"]


def test_any_other_difference_is_at_most_a_suggestion(sheet_project):
    suggested = {"Gambia": "Zambia", "Iceland": "Ireland", "Sao Paulo": "São Paulo", "South Sudan": "Sudan"}
    others = ["Zambia?", "A/B", "A-", "15", "N/A"]
    answer = sheet_project.read_as(profile_of(v=PLACES), "\n".join(["v", *suggested, *others]))
    assert set(column(answer, "v")) == {None}
    assert suggestions(answer)[:4] == list(suggested.values())
    assert set(column(sheet_project.answer(suggested), "v")) == {None}


@pytest.mark.parametrize("setting", ["", ", complete = true"])
def test_of_two_near_misses_the_likelier_slip_is_suggested_and_never_applied(sheet_project, setting):
    names = 'choice, choices = ["Shane", "Shaun", "Moran", "Morgan", "Floyd", "Boyd", "Wang", "Wong"]'
    answer = sheet_project.read_as(profile_of(v=names + setting), "v\nShanu\nMorran\nFoyd\nWng")
    assert suggestions(answer) == ["Shaun", "Moran", "Floyd", None]


def test_with_a_complete_list_a_typo_with_one_fit_is_applied(sheet_project):
    sheet_project.write_bookings(
        {"room": "Delux King"}, {"room": "Exec Ste"}, {"room": "Deluxe King Suite"}, profile=COMPLETE
    )
    assert column(sheet_project.answer({"Deluxe King Suite": "Deluxe King"}), "room") == [
        "Deluxe King",
        "Executive Suite",
        None,
    ]
    assert "only a field of type choice" in sheet_project.read_as(profile_of(v="text, complete = true"), "v\na").err


@pytest.mark.parametrize("place", ["profile", "field"])
def test_the_profiles_remarks_are_read_past(sheet_project, place):
    remarks = 'remarks = ["by ferry", "incl. 19% VAT", "net"]'
    top, own = (remarks, "") if place == "profile" else ("", f", {remarks}")
    profile = profile_of(top, day=f"date{own}", price=f"decimal{own}")
    rows = [
        "day;price",
        "10AUG26 (By Ferry);12 incl. 19% VAT",
        "by ferry 11AUG26 late;7 net",
        "12AUG26 by bus;3 mln net",
    ]
    answer = sheet_project.read_as(profile, "\n".join(rows))
    assert column(answer, "day") == ["2026-08-10", "2026-08-11", None]
    assert column(answer, "price") == [12, 7, None]


def test_suggestions_are_confirmed_in_one_step_and_never_asked_again(sheet_project):
    sheet_project.write_bookings(
        {"room": "Delux King", "check_in": "10AUG26 by ferry"}, {"room": "大床", "rooms": "3 mln"}
    )
    sheet_project.answer({"大床": "Deluxe King"})
    said = sheet_project.run("review", "--accept-suggestions").out
    assert '"Delux King" → Deluxe King' in said
    assert "3 suggestions accepted, 1 group left" in said
    assert flagged(sheet_project.recover()) == [("E3", "NOT_A_NUMBER")]
    assert column(sheet_project.recover(), "room", "origin") == ["HUMAN", "HUMAN"]

    later = bookings(
        {"room": "delux king", "check_in": "12AUG26 by ferry"}, {"room": "大床", "check_out": "14AUG26 by ferry"}
    )
    answer = sheet_project.read_as(PROFILE, later, "b.csv")
    assert column(answer, "check_in") == ["2026-08-12", "2026-08-10"]
    assert flagged(answer) == [("C3", "NOT_A_DATE")]  # the remark was confirmed in another field

    (ferry,) = (alias for alias in sheet_project.run("review", "--aliases", "--json").json if "ferry" in alias["token"])
    sheet_project.run("review", "--revoke", ferry["id"])
    assert flagged(sheet_project.recover()) == [("B2", "NOT_A_DATE"), ("C3", "NOT_A_DATE")]
    assert sheet_project.run("ledger", "verify").code == 0


def test_a_remark_is_not_learnt_from_an_answer_that_differs_from_the_tokens_value(sheet_project):
    group = sheet_project.read_as(profile_of(v="integer"), "v\n3 crates\n").json["review_flags"][0]["group"]
    sheet_project.run("review", group, "--value", "36", "--remember")
    assert column(sheet_project.read_as(profile_of(v="integer"), "v\n3 crates\n4 crates\n", "b.csv"), "v") == [36, None]


def test_an_accepted_guess_at_a_placeholder_is_not_remembered(sheet_project):
    sheet_project.write_bookings({"room": "TBA"})
    sheet_project.answer({"TBA": "Triple Room"})
    assert len(sheet_project.run("review", "--accept-suggestions", "--json").json["accepted"]) == 1
    assert sheet_project.run("review", "--aliases", "--json").json == []


def test_a_suggestion_that_fails_a_check_is_not_made(sheet_project):
    sheet_project.write_bookings({"check_in": "20AUG26 by ferry"}, {"rooms": "99 rooms"})
    assert suggestions(sheet_project.recover()) == [None, None]


def test_python_lists_and_accepts_them(sheet_project):
    sheet_project.write_bookings({"room": "Delux King"}, {"rooms": "lots"})
    sheet_project.recover()
    assert [flag.suggestion for flag in assay.review(sheet_project.root).waiting] == ["Deluxe King", None]
    done = assay.review(sheet_project.root, accept_suggestions=True)
    assert [flag.cell for flag in done.accepted] == ["D2"]
    assert [flag.cell for flag in done.waiting] == ["E3"]
    assert assay.review(sheet_project.root, accept_suggestions=True).accepted == ()
