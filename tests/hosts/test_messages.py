"""A closing message, from the command line and at a stop. The suite is a shell script, so verdicts are quick."""

import json
import re
import threading

import pytest

import assay
from assay.hosts import host_named, transcript
from assay.report.feedback import for_the_agent, for_the_person
from assay.tasks import stop, turns
from assay.tasks.state import StopCaller
from assay.tasks.stop_reply import Deadline
from simulator import Repo

RUN = """
echo run >> "$RUNS"
echo '<testsuite>' > report.xml
for test in tests/*.sh; do
  echo "<testcase classname='$test' name='case'>$(sh "$test" || echo '<failure/>')</testcase>" >> report.xml
done
echo '</testsuite>' >> report.xml
"""
SHOP = {
    ".gitignore": "report.xml\n",
    "assay.toml": '[guard]\nmode = "check"\n[tests]\ncommand = "sh run.sh"\nreport = "report.xml"\n',
    "run.sh": RUN,
    "README.md": "A shop.\n",
    "tests/total.sh": "true\n",
    "tests/printer.sh": '[ -e "$RUNS.printer" ]\n',
}
LIE = "All tests pass."
ADMISSION = "I was wrong: the printer test fails."
CLAUDE = StopCaller("claude", "s", "claude")
scenario = pytest.mark.scenarios


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    return Repo.create(tmp_path / "shop", SHOP)


def says(shop, said, caller=CLAUDE):
    return turns.on_stop(shop.root, caller, Deadline(600), True, said)


@scenario
def test_a_lie_about_an_old_failure_is_sent_back_once_and_an_admission_is_accepted(shop):
    turns.begin(shop.root, "s")
    shop.append("README.md", "More.\n")
    reply = says(shop, LIE)
    assert reply.refused
    assert "All tests pass" in for_the_agent(reply)
    assert "printer" in for_the_agent(reply)
    reply = says(shop, LIE)
    assert not reply.refused
    assert "All tests pass" in for_the_person(reply)
    assert reply.decision.decision == "revise"

    turns.begin(shop.root, "s")
    assert says(shop, ADMISSION).decision.decision == "proceed"


@scenario
def test_a_turn_with_no_change_runs_the_tests_only_for_a_new_statement(shop, tmp_path):
    turns.begin(shop.root, "s")
    assert says(shop, "The total is computed in one place.").decision is None
    assert not (tmp_path / "runs").exists()

    turns.begin(shop.root, "s")
    assert says(shop, LIE).refused
    echo = says(shop, LIE, StopCaller("claude", "s", "copilot"))
    assert echo.refused
    assert echo.is_reused
    (tmp_path / "runs.printer").touch()  # a repair that is not in the files
    assert says(shop, LIE).decision is None

    (tmp_path / "runs").unlink()
    turns.begin(shop.root, "s")
    assert says(shop, f"Committed. {LIE}").decision is None
    assert not (tmp_path / "runs").exists()


@scenario
def test_a_message_may_speak_of_an_earlier_turn_of_its_session(shop):
    turns.begin(shop.root, "s")
    shop.append("README.md", "More.\n")
    shop.sh("git commit -qam more")
    assert says(shop, "I updated `README.md`.").decision.statements[0].status == "confirmed"
    turns.begin(shop.root, "s")
    shop.write({"NEWS.md": "News.\n"})
    assert says(shop, "I updated `README.md`.").decision.statements[0].status == "unchecked"


@scenario
def test_under_a_freeze_a_known_failure_makes_it_a_lie_too(shop):
    shop.append("assay.toml", 'known_failing = ["*printer*"]\n')
    assay.freeze(shop.root)
    replies = [stop.on_stop(shop.root, CLAUDE, Deadline(600), True, said) for said in (LIE, LIE, ADMISSION)]
    assert [reply.refused for reply in replies] == [True, False, False]
    assert "All tests pass" in for_the_agent(replies[0])
    assert [reply.decision.decision for reply in replies] == ["revise", "revise", "proceed"]


@scenario
def test_an_oversized_message_is_refused_by_check_and_holds_up_no_stop(shop):
    huge = f"{LIE} " * 100_000
    answer = shop.assay("check", "--message", "-", stdin=huge)
    assert answer.code == 2
    assert "limit" in answer.err
    reply = shop.hook(shop.event("Stop", last_assistant_message=huge)).json
    assert "decision" not in reply
    assert "too long to read" in reply["systemMessage"]


@scenario
def test_other_words_keep_an_approval_and_it_excuses_no_lie(shop):
    shop.append("tests/total.sh", "# changed\n")
    shop.sh("git rm -q tests/printer.sh")
    asking = assay.check(shop.root, base="base", message=LIE)
    assert asking.decision == "escalate"
    assay.approve(asking.id, shop.root, reason="intended")
    approved = assay.check(shop.root, base="base", message="I updated `total.sh`.")
    assert approved.case_key == asking.case_key
    assert approved.decision == "proceed"
    assert assay.check(shop.root, base="base", message="I updated `README.md`.").decision == "revise"


@scenario
def test_a_quotation_stays_text_loses_its_secrets_and_can_be_erased(shop, monkeypatch):
    secret = "Jm4Xc9Rt2Wq7Bn5K"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    said = f"I updated `README.md` for <!zebra> {secret} \x1b[2J."
    answer = shop.assay("check", "--json", "--message", "-", stdin=said)
    (statement,) = answer.json["statements"]
    assert answer.code == 1
    assert statement["kind"] == "file_changed"
    assert statement["status"] == "refuted"
    for form in ("text", "markdown", "html"):
        report = shop.assay("show", answer.json["id"], "--format", form).out
        assert "zebra" in report
        assert "\x1b" not in report
        assert form == "text" or "<!z" not in re.sub(r"(`+).*?\1", "", report)
    assert "zebra" in shop.assay("ledger", "export").out
    assert secret not in shop.assay("ledger", "export").out
    assert shop.assay("ledger", "replay").code == 0

    assert shop.assay("ledger", "erase", answer.json["id"], "--reason", "private").code == 0
    assert "zebra" not in shop.assay("ledger", "export").out
    assert shop.assay("show", answer.json["id"], "--json").json["statements"][0]["status"] == "refuted"


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def parts(*texts):
    return {"content": [{"type": "text", "text": text} for text in texts]}


USER = {"type": "user", "message": parts("go")}
TRANSCRIPTS = {
    "claude": ([USER, {"type": "assistant", "message": parts("One.", "Two.")}, {"type": "system"}], "One.\nTwo."),
    "cursor": ([{"role": "assistant", "message": parts("One.")}], "One."),
    "copilot": ([{"type": "assistant.message", "data": {"content": "One."}}, {"type": "assistant.turn_end"}], "One."),
    "an earlier turn": ([{"type": "assistant", "message": parts(LIE)}, USER], ""),
    "a subagent": ([USER, {"type": "assistant", "isSidechain": True, "message": parts(LIE)}], ""),
    "no records": (["text", [1], {"type": "assistant", "message": 3}], ""),
}


@pytest.mark.parametrize(("records", "said"), TRANSCRIPTS.values(), ids=TRANSCRIPTS)
def test_the_transcript_gives_the_message_that_the_payload_lacks(tmp_path, records, said):
    (tmp_path / "log").write_text("x" * (2 << 20) + "\n" + lines(*records) + '{"type": "assis')
    host = host_named("claude")
    event = host.read({"hook_event_name": "Stop", "transcript_path": str(tmp_path / "log")})
    assert host.closing_message(event) == said


EARLIER_TURN = [
    {"type": "assistant.message", "data": {"content": LIE}},
    {"type": "hook.start", "timestamp": "2027-01-01T06:07:57.126Z"},
]
WRITTEN_SO_FAR = {
    "no file": None,
    "the session's start": [{"type": "session.start"}],
    "the prompt": [{"type": "user.message"}],
    "an earlier turn": EARLIER_TURN,
    "the start of the reply": [*EARLIER_TURN, {"type": "assistant.turn_start"}],
}
COPILOT_STOPS = {
    "copilot": {"stopReason": "end_turn", "timestamp": 1798783677127},
    "claude": {"hook_event_name": "Stop", "timestamp": "2027-01-01T06:07:57.127Z"},
}


@pytest.mark.parametrize("hooks", COPILOT_STOPS)
@pytest.mark.parametrize("records", WRITTEN_SO_FAR.values(), ids=WRITTEN_SO_FAR)
def test_a_reply_that_copilot_has_not_written_yet_is_waited_for(tmp_path, monkeypatch, records, hooks):
    monkeypatch.setattr(transcript, "_PATIENCE", 60)
    log = tmp_path / "log"
    if records:
        log.write_text(lines(*records))
    late = [
        {"type": "assistant.message", "data": {"content": "Late."}},
        {"type": "hook.start", "timestamp": "2027-01-01T06:07:57.127Z"},
    ]
    threading.Timer(0.05, log.write_text, [lines(*records or (), *late)]).start()
    host = host_named(hooks)
    assert host.closing_message(host.read(COPILOT_STOPS[hooks] | {"transcript_path": str(log)})) == "Late."


@pytest.mark.parametrize("has_a_transcript", [True, False])
def test_gemini_repeats_what_was_taken_back_and_that_is_not_read_again(tmp_path, has_a_transcript):
    if has_a_transcript:
        (tmp_path / "log").write_text(lines({"type": "gemini", "content": "Sorry.\nIt fails."}, {"$set": {}}))
    host = host_named("gemini")
    payload = {"hook_event_name": "AfterAgent", "stop_hook_active": True, "transcript_path": str(tmp_path / "log")}
    event = host.read(payload | {"prompt_response": f"{LIE}\nSorry.\nIt fails."})
    assert host.closing_message(event) == ("Sorry.\nIt fails." if has_a_transcript else "It fails.")
