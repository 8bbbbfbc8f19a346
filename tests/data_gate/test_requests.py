"""What an agent is asked, and what it is never shown."""

import json
from hashlib import sha256

import jsonschema_rs
import pytest

from assay.data_gate.answers.protocol import schemas
from data_gate.providers import Raw, serving
from data_gate.sheet_project import COMPLETE, PROFILE, answering, bookings, column, flagged

MARKER = "ZEBRA7741"


def tokens(request):
    return [task["token"] for task in request["tasks"]]


# @covers DATA-1.1
def test_only_unresolved_recoverable_fields_become_tasks(sheet_project):
    profile = PROFILE.replace('"Check out", type = "date"', '"Check out", type = "date", permission = "review_only"')
    profile = profile.replace('permission = "locked"', 'permission = "locked", pattern = "[A-Z]"')
    changes = [{"guest": "no fit"}, {"check_out": "later"}, {"rooms": ""}, {"rooms": "99"}, {"room": "Delux King"}]
    sheet_project.write_bookings(*changes, {"rooms": "#REF!"}, {"check_in": "soon"}, profile=profile)
    assert tokens(sheet_project.request()) == ["soon"]
    assert tokens(sheet_project.request("--no-rules")) == ["soon", "Delux King"]


def test_with_no_tasks_no_port_is_called_and_the_attempt_stays(sheet_project):
    sheet_project.write_bookings({}, {"room": "Delux King"}, profile=COMPLETE)
    with serving("openai") as server:
        answer = sheet_project.recover("--model", "openai:m", "--base-url", server.url, "--tasks-out", "request.json")
    assert answer.code == 0
    assert answer.json["status"] == "RECOVERED"
    assert answer.json["attempt"] == 0
    assert server.calls == []
    assert not (sheet_project.root / "request.json").exists()


def test_a_request_stays_the_same_until_it_is_answered(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"}, {"rooms": "some"})
    assert sheet_project.recover().json["attempt"] == 0
    first = sheet_project.request()
    assert first["attempt"] == 1
    assert sheet_project.recover().json["attempt"] == 1
    assert sheet_project.request() == first
    assert sheet_project.apply(answering(first, {"two rooms": 2})).json["attempt"] == 1
    second = sheet_project.request()
    assert second["attempt"] == 2
    assert tokens(second) == ["some"]
    assert second["idempotency_key"] != first["idempotency_key"]


def test_a_task_repeats_its_observations_reason_and_fits_the_published_schema(sheet_project):
    sheet_project.write_bookings(
        {"check_in": "soon"}, {"check_in": "46244"}, {"room": "?"}, {"rooms": "x"}, {"rooms": "1.5"}
    )
    request = sheet_project.request()
    flags = sheet_project.recover().json["review_flags"]
    assert {task["field_id"]: task["reason"] for task in request["tasks"]} == {
        flag["field_id"]: flag["reason"] for flag in flags
    }
    assert len({flag["reason"] for flag in flags}) == 5
    jsonschema_rs.validate(schemas()["request"], request)


def test_a_candidates_ref_is_the_hash_of_its_canonical_json(sheet_project):
    sheet_project.write_bookings({"room": "?"}, profile=PROFILE.replace("Standard Twin", "标准间"))
    wanted = sha256('{"role":"room","value":"标准间"}'.encode()).hexdigest()
    assert sheet_project.request()["tasks"][0]["candidates"][0] == {"ref": wanted, "value": "标准间"}


def test_two_thousand_cells_with_25_tokens_make_25_tasks(sheet_project):
    sheet_project.write_bookings(*({"rooms": f"{at % 25 + 1} rooms"} for at in range(2000)))
    assert len(sheet_project.request()["tasks"]) == 25
    answer = sheet_project.answer({f"{count} rooms": count for count in range(1, 26)})
    assert answer.code == 0
    assert column(answer, "rooms") == [at % 25 + 1 for at in range(2000)]


def test_a_task_sees_only_the_siblings_that_the_profile_names(sheet_project):
    profile = PROFILE.replace("min = 1", 'context = ["room"], min = 1')
    sheet_project.write_bookings(
        {"rooms": "?"}, {"rooms": "?", "guest": "B"}, {"rooms": "?", "room": "Triple Room"}, profile=profile
    )
    assert [task["context"] for task in sheet_project.request()["tasks"]] == [
        {"room": "Deluxe King"},
        {"room": "Triple Room"},
    ]


def test_history_is_context_and_never_a_target(bookings_example):
    bookings_example.edit("bookings.toml", '"入住"]\n', '"入住"]\ncontext = ["before.check_out"]\n')
    tasks = {task["token"]: task for task in bookings_example.request("--no-rules")["tasks"]}
    assert tasks["10AUG26 late arr."]["context"] == {"before.check_out": "2026-08-12"}
    assert tasks.keys().isdisjoint({"9AUG26 am", "Standrd Twin"})


def test_a_long_list_is_cut_and_a_private_one_is_not_shared(sheet_project):
    choices = json.dumps([f"Type {number}" for number in range(300)] + ["Garden Villa"])
    profile = f'name = "p"\n[fields.room]\ntype = "choice"\nchoices = {choices}\n'
    sheet_project.write_bookings({"room": "the villa by the garden"}, profile=profile)
    values = [candidate["value"] for candidate in sheet_project.request()["tasks"][0]["candidates"]]
    assert len(values) == 20
    assert "Garden Villa" in values
    sheet_project.append("p.toml", "share_choices = false\n")
    assert sheet_project.request() is None
    assert flagged(sheet_project.recover()) == [("D2", "UNKNOWN_CHOICE")]


@pytest.mark.parametrize(
    "token",
    [
        "see https://example.com/a",
        "ask desk@example.com",
        r"C:\Users\desk\rooms.xlsx",
        "/home/desk/rooms.xlsx",
        "From: desk\nSubject: rooms",
        "password=" + "x9" * 6,
        "call +44 7700 900123",
        "long " * 100,
    ],
)
def test_a_path_a_url_mail_a_phone_number_or_a_secret_goes_to_a_person_alone(sheet_project, token):
    sheet_project.write_bookings({"room": token})
    assert sheet_project.request() is None
    assert flagged(sheet_project.recover()) == [("D2", "UNKNOWN_CHOICE")]


# @covers DATA-1.2
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_planted_markers_reach_no_agent_and_the_ignored_one_is_nowhere(sheet_project, provider):
    sheet_project.sheet = f"name-{MARKER}-N.csv"
    rows = {"rooms": "two rooms", "notes": f"{MARKER}-F"}, {"guest": "skip", "room": f"{MARKER}-R"}, {"room": "大床"}
    sheet_project.write_bookings(*rows, profile="select = \"guest != 'skip'\"\n" + PROFILE)
    request = sheet_project.request()
    with serving(provider, lambda task: "2" if task["token"] == "two rooms" else None) as server:
        printed = [sheet_project.recover("--model", f"{provider}:m", "--base-url", server.url, "-o", "out.csv").out]
    assert len(server.bodies) == 2
    assert MARKER not in json.dumps([request, answering(request, {"two rooms": 2}), server.bodies])
    printed += [
        sheet_project.run("review", "--json").out,
        sheet_project.run("ledger", "export").out,
        sheet_project.read("out.csv"),
    ]
    everything = "".join(printed).encode() + sheet_project.everything_stored()
    assert "大床".encode() in sheet_project.everything_stored()
    assert [mark for mark in "FR" if f"{MARKER}-{mark}".encode() in everything] == []


def test_the_hash_follows_the_named_cells_and_nothing_else(sheet_project):
    def hash_of(*rows):
        sheet_project.write_bookings(*rows, profile="select = \"guest != 'skip'\"\n" + PROFILE)
        return sheet_project.recover().json["sheets"][0]["observation_hash"]

    assert hash_of({}) == hash_of({"notes": "x"}) == hash_of({}, {"guest": "skip", "rooms": "?"})
    assert len({hash_of({}), hash_of({"rooms": "2"}), hash_of({"rooms": "01"}), hash_of({}, {})}) == 4


def test_a_models_answers_are_cached_by_guidance_and_cost_no_attempt(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"}, {"rooms": "some"})
    with serving("openai", lambda task: "2") as server:
        port = ("--model", "openai:m", "--base-url", server.url)
        first = sheet_project.recover(*port)
        again = sheet_project.recover(*port)
        sheet_project.write({"a.csv": bookings({"guest": "B", "rooms": "two rooms"})})
        other = sheet_project.recover(*port)
        assert [reply.json["model_calls"] for reply in (first, again, other)] == [1, 0, 0]
        assert [reply.json["attempt"] for reply in (first, again, other)] == [1, 1, 0]
        assert column(again, "rooms") == [2, None]
        assert column(other, "rooms", "origin") == ["AGENT_RECOVERED"]
        sheet_project.write(
            {"a.csv": bookings({"guest": "C", "rooms": "two rooms"}), "p.toml": f'guidance = "Count twice."\n{PROFILE}'}
        )
        assert sheet_project.recover(*port).json["model_calls"] == 1
        assert "Count twice." in server.bodies[-1]


def test_a_transport_failure_leaves_the_baseline_and_review(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    with serving("anthropic", reply=lambda call: Raw(401)) as server:
        answer = sheet_project.recover("--model", "anthropic:m", "--base-url", server.url)
    assert answer.code == 3
    assert answer.json["status"] == "BASELINE_WITH_REVIEW"
    assert answer.json["attempt"] == 0
    assert "1 task unanswered" in answer.json["problems"][0]
