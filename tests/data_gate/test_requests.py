"""What an agent is asked, and what it is never shown."""

import json
from hashlib import sha256

import jsonschema_rs
import pytest

from assay.data_gate.answers.protocol import schemas
from data_gate.desk import COMPLETE, PROFILE, answering, bookings, column, flagged
from data_gate.providers import Raw, serving

MARKER = "ZEBRA7741"


def tokens(request):
    return [task["token"] for task in request["tasks"]]


# @covers DATA-1.1
def test_only_unresolved_recoverable_fields_become_tasks(desk):
    profile = PROFILE.replace('"Check out", type = "date"', '"Check out", type = "date", permission = "review_only"')
    profile = profile.replace('permission = "locked"', 'permission = "locked", pattern = "[A-Z]"')
    changes = [{"guest": "no fit"}, {"check_out": "later"}, {"rooms": ""}, {"rooms": "99"}, {"room": "Delux King"}]
    desk.has(*changes, {"rooms": "#REF!"}, {"check_in": "soon"}, profile=profile)
    assert tokens(desk.request()) == ["soon"]
    assert tokens(desk.request("--no-rules")) == ["soon", "Delux King"]


def test_with_no_tasks_no_port_is_called_and_the_attempt_stays(desk):
    desk.has({}, {"room": "Delux King"}, profile=COMPLETE)
    with serving("openai") as server:
        answer = desk.recover("--model", "openai:m", "--base-url", server.url, "--tasks-out", "request.json")
    assert answer.code == 0
    assert answer.json["status"] == "RECOVERED"
    assert answer.json["attempt"] == 0
    assert server.calls == []
    assert not (desk.root / "request.json").exists()


def test_a_request_stays_the_same_until_it_is_answered(desk):
    desk.has({"rooms": "two"}, {"rooms": "some"})
    assert desk.recover().json["attempt"] == 0
    first = desk.request()
    assert first["attempt"] == 1
    assert desk.recover().json["attempt"] == 1
    assert desk.request() == first
    assert desk.apply(answering(first, {"two": 2})).json["attempt"] == 1
    second = desk.request()
    assert second["attempt"] == 2
    assert tokens(second) == ["some"]
    assert second["idempotency_key"] != first["idempotency_key"]


def test_a_task_repeats_its_observations_reason_and_fits_the_published_schema(desk):
    desk.has({"check_in": "soon"}, {"check_in": "46244"}, {"room": "?"}, {"rooms": "x"}, {"rooms": "1.5"})
    request = desk.request()
    flags = desk.recover().json["review_flags"]
    assert {task["field_id"]: task["reason"] for task in request["tasks"]} == {
        flag["field_id"]: flag["reason"] for flag in flags
    }
    assert len({flag["reason"] for flag in flags}) == 5
    jsonschema_rs.validate(schemas()["request"], request)


def test_a_candidates_ref_is_the_hash_of_its_canonical_json(desk):
    desk.has({"room": "?"}, profile=PROFILE.replace("Standard Twin", "标准间"))
    wanted = sha256('{"role":"room","value":"标准间"}'.encode()).hexdigest()
    assert desk.request()["tasks"][0]["candidates"][0] == {"ref": wanted, "value": "标准间"}


def test_two_thousand_cells_with_25_tokens_make_25_tasks(desk):
    desk.has(*({"rooms": f"{at % 25 + 1} rooms"} for at in range(2000)))
    assert len(desk.request()["tasks"]) == 25
    answer = desk.answer({f"{count} rooms": count for count in range(1, 26)})
    assert answer.code == 0
    assert column(answer, "rooms") == [at % 25 + 1 for at in range(2000)]


def test_a_task_sees_only_the_siblings_that_the_profile_names(desk):
    profile = PROFILE.replace("min = 1", 'context = ["room"], min = 1')
    desk.has({"rooms": "?"}, {"rooms": "?", "guest": "B"}, {"rooms": "?", "room": "Triple Room"}, profile=profile)
    assert [task["context"] for task in desk.request()["tasks"]] == [{"room": "Deluxe King"}, {"room": "Triple Room"}]


def test_history_is_context_and_never_a_target(travel):
    travel.edit("bookings.toml", '"入住"]\n', '"入住"]\ncontext = ["before.check_out"]\n')
    tasks = {task["token"]: task for task in travel.request("--no-rules")["tasks"]}
    assert tasks["10AUG26 late arr."]["context"] == {"before.check_out": "2026-08-12"}
    assert tasks.keys().isdisjoint({"9AUG26 am", "Standrd Twin"})


def test_a_long_list_is_cut_and_a_private_one_is_not_shared(desk):
    choices = json.dumps([f"Type {number}" for number in range(300)] + ["Garden Villa"])
    profile = f'name = "p"\n[fields.room]\ntype = "choice"\nchoices = {choices}\n'
    desk.has({"room": "the villa by the garden"}, profile=profile)
    values = [candidate["value"] for candidate in desk.request()["tasks"][0]["candidates"]]
    assert len(values) == 20
    assert "Garden Villa" in values
    desk.append("p.toml", "share_choices = false\n")
    assert desk.request() is None
    assert flagged(desk.recover()) == [("D2", "UNKNOWN_CHOICE")]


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
def test_a_path_a_url_mail_a_phone_number_or_a_secret_goes_to_a_person_alone(desk, token):
    desk.has({"room": token})
    assert desk.request() is None
    assert flagged(desk.recover()) == [("D2", "UNKNOWN_CHOICE")]


# @covers DATA-1.2
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_planted_markers_reach_no_agent_and_the_ignored_one_is_nowhere(desk, provider):
    desk.sheet = f"name-{MARKER}-N.csv"
    rows = {"rooms": "two", "notes": f"{MARKER}-F"}, {"guest": "skip", "room": f"{MARKER}-R"}, {"room": "大床"}
    desk.has(*rows, profile="select = \"guest != 'skip'\"\n" + PROFILE)
    request = desk.request()
    with serving(provider, lambda task: "2" if task["token"] == "two" else None) as server:
        printed = [desk.recover("--model", f"{provider}:m", "--base-url", server.url, "-o", "out.csv").out]
    assert len(server.bodies) == 2
    assert MARKER not in json.dumps([request, answering(request, {"two": 2}), server.bodies])
    printed += [desk.run("review", "--json").out, desk.run("ledger", "export").out, desk.read("out.csv")]
    everything = "".join(printed).encode() + desk.everything_stored()
    assert "大床".encode() in desk.everything_stored()
    assert [mark for mark in "FR" if f"{MARKER}-{mark}".encode() in everything] == []


def test_the_hash_follows_the_named_cells_and_nothing_else(desk):
    def hash_of(*rows):
        desk.has(*rows, profile="select = \"guest != 'skip'\"\n" + PROFILE)
        return desk.recover().json["sheets"][0]["observation_hash"]

    assert hash_of({}) == hash_of({"notes": "x"}) == hash_of({}, {"guest": "skip", "rooms": "?"})
    assert len({hash_of({}), hash_of({"rooms": "2"}), hash_of({"rooms": "01"}), hash_of({}, {})}) == 4


def test_a_models_answers_are_cached_by_guidance_and_cost_no_attempt(desk):
    desk.has({"rooms": "two"}, {"rooms": "some"})
    with serving("openai", lambda task: "2") as server:
        port = ("--model", "openai:m", "--base-url", server.url)
        first = desk.recover(*port)
        again = desk.recover(*port)
        desk.write({"a.csv": bookings({"guest": "B", "rooms": "two"})})
        other = desk.recover(*port)
        assert [reply.json["model_calls"] for reply in (first, again, other)] == [1, 0, 0]
        assert [reply.json["attempt"] for reply in (first, again, other)] == [1, 1, 0]
        assert column(again, "rooms") == [2, None]
        assert column(other, "rooms", "origin") == ["AGENT_RECOVERED"]
        desk.write(
            {"a.csv": bookings({"guest": "C", "rooms": "two"}), "p.toml": f'guidance = "Count twice."\n{PROFILE}'}
        )
        assert desk.recover(*port).json["model_calls"] == 1
        assert "Count twice." in server.bodies[-1]


def test_a_transport_failure_leaves_the_baseline_and_review(desk):
    desk.has({"rooms": "two"})
    with serving("anthropic", reply=lambda call: Raw(401)) as server:
        answer = desk.recover("--model", "anthropic:m", "--base-url", server.url)
    assert answer.code == 3
    assert answer.json["status"] == "BASELINE_WITH_REVIEW"
    assert answer.json["attempt"] == 0
    assert "1 task unanswered" in answer.json["problems"][0]
