"""What is believed of an agent's answer, and that it is applied once."""

import json
import subprocess
import sys

import pytest

import assay
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import tables_in
from assay.data_gate.profiles.plan import load_plan
from assay.data_gate.readers import tabs_of
from assay.data_gate.sheet import Sheet
from data_gate.sheet_project import ENVELOPE, PROFILE, answering, bookings, column, flagged, patch

TRUSTING = f'trust = "valid"\n{PROFILE}'


@pytest.mark.parametrize("key", ENVELOPE)
def test_a_set_with_another_envelope_is_refused_whole_and_uses_nothing_up(sheet_project, key):
    sheet_project.write_bookings({"rooms": "two rooms"})
    good = answering(sheet_project.request(), {"two rooms": 2})
    for bad in (good | {key: good[key] * 2}, {name: value for name, value in good.items() if name != key}):
        answer = sheet_project.apply(bad, "-o", "out.csv")
        assert answer.code == 1
        assert answer.outcome == "revise"
        assert column(answer, "rooms") == [None]
        assert key in answer.result("envelope")["summary"]
    assert not (sheet_project.root / "out.csv").exists()
    assert column(sheet_project.apply(good), "rooms") == [2]


def test_patches_for_other_observations_are_refused(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    patches = answering(sheet_project.request(), {"two rooms": 2})
    sheet_project.write_bookings({"rooms": "two rooms", "guest": "B"})
    answer = sheet_project.apply(patches)
    assert answer.code == 1
    assert "observation_hash" in answer.result("envelope")["summary"]


BAD = {
    "an id outside the request": ("two rooms", 2, {"field_id": "rooms@99"}, "UNKNOWN_FIELD"),
    "a field that was read": ("two rooms", 2, {"field_id": "rooms@2"}, "UNKNOWN_FIELD"),
    "evidence outside the request": ("two rooms", 2, {"evidence_refs": ["cell:F3"]}, "UNKNOWN_EVIDENCE"),
    "a locked field": ("two rooms", 2, {"field_id": "guest@3"}, "LOCKED_FIELD"),
    "a derived field": ("two rooms", 2, {"field_id": "nights@3"}, "LOCKED_FIELD"),
    "an unused field": ("two rooms", 2, {"field_id": "memo@3"}, "UNUSED_FIELD"),
    "another owner": ("two rooms", 2, {"owner": "row:2"}, "WRONG_OWNER"),
    "a null answer": ("two rooms", None, {}, "NULL_ANSWER"),
    "an unknown ref": ("大床", "Deluxe King", {"ref": "0" * 64}, "UNKNOWN_REF"),
    "a value for a ref": ("大床", "Deluxe King", {"value": "Deluxe King"}, "WRONG_MODE"),
    "a value with an abstention": ("two rooms", 2, {"status": "AMBIGUOUS"}, "WRONG_MODE"),
    "above the range": ("two rooms", 51, {}, "OUTSIDE_SCHEMA"),
    "text for a number": ("two rooms", "2", {}, "OUTSIDE_SCHEMA"),
    "true for a number": ("two rooms", True, {}, "OUTSIDE_SCHEMA"),
    "a fraction": ("two rooms", 2.5, {}, "OUTSIDE_SCHEMA"),
    "no such day": ("soon", "2026-02-30", {}, "OUTSIDE_SCHEMA"),
    "against a check": ("soon", "2026-09-01", {}, "CHECK_FAILED"),
    "a new role": ("two rooms", 2, {"role": "room"}, "MALFORMED_PATCH"),
    "an unknown status": ("two rooms", 2, {"status": "MERGE"}, "MALFORMED_PATCH"),
}


@pytest.mark.parametrize("profile", [PROFILE, TRUSTING], ids=["grounded", "valid"])
@pytest.mark.parametrize("case", [*BAD, "a repeated answer"])
def test_a_bad_patch_is_rejected_with_its_reason_and_the_good_one_beside_it_applies(sheet_project, case, profile):
    profile = profile.replace('ignore = ["F"]', "") + 'memo = { column = "Notes", type = "date", output = false }'
    sheet_project.write_bookings(
        {"check_out": "14AUG26 late"},
        {"rooms": "two rooms", "room": "大床", "check_in": "soon", "notes": "?"},
        profile=profile,
    )
    request = sheet_project.request()
    token, value, changes, reason = BAD.get(case, ("two rooms", 2, {}, "REPEATED_ANSWER"))
    bad = [patch(task, value, **changes) for task in request["tasks"] if task["token"] == token] * (
        1 if case in BAD else 2
    )
    patches = answering(request, {"14AUG26 late": "2026-08-14"})
    answer = sheet_project.apply(patches | {"patches": bad + patches["patches"]})
    assert answer.code == 3
    assert answer.failed == {"review"}
    assert [rejection["reason"] for rejection in answer.json["rejected_patches"]] == [reason] * len(bad)
    assert column(answer, "check_out", "origin") == ["AGENT_RECOVERED", "PARSER"]
    assert [column(answer, name)[1] for name in ("rooms", "room", "check_in")] == [None] * 3


def test_a_rejected_patch_is_no_failure(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    patches = answering(sheet_project.request(), {"two rooms": 2})
    answer = sheet_project.apply(patches | {"patches": [*patches["patches"], "nonsense"]})
    assert answer.code == 0
    assert answer.json["status"] == "RECOVERED"
    assert len(answer.json["rejected_patches"]) == 1


# @covers DATA-1.3
@pytest.mark.parametrize(
    ("field", "token", "value", "is_tied"),
    [
        ("check_in", "10AUG26 late arr.", "2026-08-10", True),
        ("check_in", "arr 10/8/26 pm", "2026-08-10", True),
        ("check_in", "2026年8月10日晚到", "2026-08-10", True),
        ("check_in", "10AUG26 late arr.", "2026-01-10", False),
        ("check_in", "arr 3/4/26", "2026-03-04", False),
        ("check_in", "10 Aug", "2026-08-10", False),
        ("check_in", "10 or 11 Aug 2026", "2026-08-11", False),
        ("check_in", "9AUG26 -> 10AUG26", "2026-08-10", False),
        ("check_in", "10AUG26 after 6pm, may be late", "2026-08-10", False),
        ("check_in", "the day after 10AUG26", "2026-08-10", False),
        ("check_in", "10 Aug 11 pm", "2011-08-10", False),
        ("check_in", "not 10AUG26", "2026-08-10", False),
        ("rooms", "2 rooms", 2, True),
        ("rooms", "twenty-one rooms", 21, True),
        ("rooms", "两间", 2, True),
        ("rooms", "2 rooms", 3, False),
        ("rooms", "12 rooms", 2, False),
        ("rooms", "2 or three", 2, False),
        ("rooms", "2-3", 2, False),
        ("rooms", "2 dozen", 2, False),
        ("room", "Deluxe King, high floor", "Deluxe King", False),
        ("room", "Deluxe King, please", "Deluxe King", True),
        ("room", "1 x dlx twn pls", "Deluxe Twin", False),
        ("room", "TBA", "Triple Room", False),
        ("room", "Deluxe", "Deluxe King", False),
        ("room", "Deluxe King / Twin", "Deluxe King", False),
        ("room", "not Deluxe King", "Deluxe King", False),
        ("room", "豪华大床房", "Deluxe King", False),
    ],
)
def test_a_valid_value_is_applied_only_if_it_is_tied_to_its_token(sheet_project, field, token, value, is_tied):
    sheet_project.write_bookings({field: token})
    answer = sheet_project.answer({token: value})
    suggestions = [flag["suggestion"] for flag in answer.json["review_flags"]]
    assert column(answer, field) == [value if is_tied else None]
    assert suggestions == ([] if is_tied else [str(value)])
    sheet_project.write({"p.toml": TRUSTING})
    assert column(sheet_project.recover(), field) == [value]


def test_recovery_changes_no_observation_no_history_and_no_merge(bookings_example):
    bookings_example.edit("bookings.toml", 'version = "1"', 'trust = "valid"')
    before = bookings_example.recover()
    request = bookings_example.request()
    patches = answering(request, {"10AUG26 late arr.": "2026-08-10", "two rooms": 2, "TBA": "Triple Room"})
    history = {"field_id": "check_in@7", "owner": "segment:7", "evidence_refs": ["cell:D7"]}
    patches["patches"] += [patches["patches"][0] | history, patches["patches"][0] | {"field_id": "booking@12"}]
    after = bookings_example.apply(patches)
    assert [rejection["reason"] for rejection in after.json["rejected_patches"]] == ["LOCKED_FIELD"] * 2
    old, new = (reply.json["rows"][2]["parts"] for reply in (before, after))
    assert old[0] == new[0]
    assert old[1]["fields"]["nights"]["value"] is None
    assert new[1]["fields"]["nights"] == {
        "value": 4,
        "state": "RESOLVED",
        "origin": "PROFILE_DERIVED",
        "token": "",
        "cell": None,
    }
    assert flagged(after) == [
        ("G9", "UNKNOWN_CHOICE"),
        (10, "BUSINESS_MERGE_REQUIRED"),
        (12, "BUSINESS_MERGE_REQUIRED"),
    ]
    assert [row["row"] for row in after.json["rows"]] == [row["row"] for row in before.json["rows"]]

    (table,) = tables_in(
        tabs_of(bookings_example.root / "bookings.csv", None, None),
        [load_plan(bookings_example.root / "bookings.toml")],
        "a.csv",
        is_chosen=False,
    )
    seen = Observations(table)
    canonical = list(seen.canonical())
    sheet = Sheet("a", seen, rules=True)
    assert sheet.apply_patch_set(patches).refusal == ""
    assert sheet.result().is_recovered is True
    assert list(seen.canonical()) == canonical
    assert seen.hash == request["observation_hash"] == after.json["sheets"][0]["observation_hash"]


def test_a_solved_issue_leaves_review_and_stays_on_record(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    answer = sheet_project.answer({"two rooms": 2})
    assert answer.code == 0
    assert sheet_project.run("review", "--json").json == []
    assert (
        "E2 rooms NOT_A_NUMBER: two rooms → 2 (AGENT_RECOVERED)"
        in sheet_project.run("show", answer.result("review")["id"]).out
    )
    assert [sheet_project.run("ledger", check).code for check in ("verify", "replay")] == [0, 0]


def test_a_replay_returns_the_stored_result_and_other_patches_are_refused(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"}, {"rooms": "3 or so"})
    request = sheet_project.request()
    first, again = (sheet_project.apply(answering(request, {"two rooms": 2, "3 or so": 99})).json for _ in range(2))
    assert again == first | {"replayed": True}
    other = sheet_project.apply(answering(request, {"3 or so": 3}))
    assert other.code == 1
    assert column(other, "rooms") == [2, None]
    assert len(sheet_project.entries("recovery")) == 1


def test_a_replay_does_not_get_round_a_new_constraint(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    patches = answering(sheet_project.request(), {"two rooms": 2})
    assert sheet_project.apply(patches).code == 0
    sheet_project.run("constraint", "add", "no imports", "--outcome", "stop", "--path", "*.csv")
    assert sheet_project.apply(patches).outcome == "stop"


def test_a_request_can_be_answered_on_another_machine(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    patches = answering(sheet_project.request(), {"two rooms": 2})
    sheet_project.sh("rm -r .assay")
    assert (
        assay.recover("a.csv", sheet_project.root, profile="p.toml", patches=patches).rows[0].fields["rooms"].value == 2
    )


def test_of_several_processes_at_once_one_applies_the_key(sheet_project):
    sheet_project.write_bookings({"rooms": "2 or 3"}, profile=TRUSTING)
    request = sheet_project.request()
    values = [2, 3, 2, 3]
    sheet_project.write({f"{value}.json": json.dumps(answering(request, {"2 or 3": value})) for value in values})
    running = [
        sheet_project.start("recover", "a.csv", "--profile", "p.toml", "--patches", f"{value}.json", "--json")
        for value in values
    ]
    answers = [json.loads(process.communicate()[0]) for process in running]
    (winner,) = {reply["rows"][0]["fields"]["rooms"]["value"] for reply in answers}
    assert [reply["decision"] for reply in answers] == ["proceed" if value == winner else "revise" for value in values]
    assert len(sheet_project.entries("recovery")) == 1
    assert sum(reply["replayed"] for reply in answers) == 1


# It dies before each statement that the ledger is sent, in turn. Forking spares each try the imports.
DYING = """
import itertools, os, signal, sqlite3, assay
from assay import recover
connect = sqlite3.connect
for last in itertools.count():
    if not (child := os.fork()):
        statements = itertools.count()
        def traced(*given, **more):
            db = connect(*given, **more)
            db.set_trace_callback(lambda _: next(statements) == last and os.kill(os.getpid(), signal.SIGKILL))
            return db
        sqlite3.connect = traced
        recover("a.csv", profile="p.toml", patches="patches.json", output="out.csv")
        sqlite3.connect = connect  # coverage.py saves its data with it
        os._exit(0)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        break
print(last)
"""


# @edge A kill while patches are applied
def test_kill_9_at_any_statement_applies_the_key_once(sheet_project):
    sheet_project.write_bookings({"rooms": "two rooms"})
    patches = answering(sheet_project.request(), {"two rooms": 2})
    sheet_project.write({"patches.json": json.dumps(patches)})
    assert int(subprocess.check_output([sys.executable, "-c", DYING], cwd=sheet_project.root)) > 20
    answer = sheet_project.apply(patches)
    assert answer.json["replayed"] is True
    assert column(answer, "rooms") == [2]
    assert answer.json["attempt"] == 1
    assert [len(sheet_project.entries(kind)) for kind in ("recovery", "decision")] == [1, 2]
    assert sheet_project.run("ledger", "verify").code == 0
    assert ",2," in sheet_project.read("out.csv")


def test_a_folder_has_one_summary_one_queue_and_a_request_for_each_sheet(sheet_project):
    sheet_project.copy_example("water", "samples")
    sheet_project.edit(
        "samples.toml", 'type = "choice"\nchoices = ["Mill', 'type = "choice"\ncomplete = true\nchoices = ["Mill'
    )
    sheet_project.edit("samples.toml", '"Phosphate"]', '"Phosphate"]\ncomplete = true')
    sheet_project.sh("mkdir in profiles; mv samples.csv in; mv samples.toml profiles")
    others = {
        "in/a.csv": bookings({"rooms": "two rooms"}),
        "in/b.csv": "x,y\n1,2\n",
        "in/~$a.xlsx": "lock",
        "in/readme.txt": "",
    }
    sheet_project.write(others | {"profiles/p.toml": PROFILE})
    sheet_project.sheet = "in"
    sheet_project.profile = "profiles"
    answer = sheet_project.recover("--tasks-out", "requests", "-o", "in/all.csv")
    assert [(sheet["sheet"], sheet["profile"]) for sheet in answer.json["sheets"]] == [
        ("in/a.csv", "bookings"),
        ("in/samples.csv", "river-samples"),
    ]
    assert answer.code == 3
    assert flagged(answer)[0] == (None, "UNREADABLE_SHEET")
    assert len(sheet_project.run("review", "--json").json) == 5
    values = {"two rooms": 2, "Nitrte": "Nitrate", "0,44 rerun": 0.44, "16.09.2026 (after rain)": "2026-09-16"}
    for file in (sheet_project.root / "requests").iterdir():
        sheet_project.write({f"answers/{file.name}": json.dumps(answering(json.loads(file.read_text()), values))})
    sheet_project.sh("rm in/b.csv")
    sheet_project.edit("profiles/samples.toml", 'key = "sample"', 'key = "sample"\nremarks = ["rerun", "after rain"]')
    answer = sheet_project.recover("--patches", "answers", "-o", "in/all.csv")
    assert flagged(answer) == [("D5", "UNKNOWN_CHOICE")]
    assert len(sheet_project.run("review", "--json").json) == 1
    assert column(answer, "exceeds") == [False, False, True, False, False]
    assert [line.partition(",")[0] for line in sheet_project.read("in/all.csv").splitlines()[1:3]] == [
        "in/a.csv",
        "in/samples.csv",
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"status": "candidate"}, "'candidate'"), ({"note": "sure"}, "`note`"), ({"value": "10.08.2026"}, "2026-01-31")],
)
def test_a_rejected_patch_is_told_what_is_wrong_with_it(sheet_project, changes, cause):
    sheet_project.write_bookings({"check_in": "10AUG26 late arr."})
    patches = answering(sheet_project.request(), {"10AUG26 late arr.": "2026-08-10"})
    patches["patches"][0] |= changes
    assert cause in sheet_project.apply(patches).json["rejected_patches"][0]["message"]


@pytest.mark.parametrize(("text", "cause"), [("```json\n{}\n```", "found '```'"), ("", "the file is empty")])
def test_a_patch_file_that_is_no_json_is_told_what_was_found(sheet_project, text, cause):
    sheet_project.write_bookings({"check_in": "soon"})
    sheet_project.write({"patches.json": text})
    assert cause in sheet_project.recover("--patches", "patches.json").err
