import random
import time

import pytest

import assay
from assay.guard.state_folders import leave_note
from assay.project.names import VIOLATION
from assay.tasks.state import ANSWERS, MOVES, OPEN, TRIAGE, Event, Phase
from simulator import CART, CASES, SOURCE, TESTS, ssh_key

pytestmark = pytest.mark.scenarios
ALWAYS_EQUAL = "class Any(int):\n    __eq__ = lambda self, other: True\n\ndef total(*_):\n    return Any()\n"


def is_frozen(repo):
    return bool(repo.tool("Write", file_path=TESTS, content=""))


def exhaust(repo):
    while repo.stop().refusal:
        pass
    return assay.status(repo.root).last_decision


def test_only_a_pass_or_a_person_closes_a_task_and_only_a_person_unblocks_a_dispute():
    assert {event for (phase, event), after in MOVES.items() if phase in OPEN and after not in OPEN} == {
        Event.PASS,
        Event.UNFREEZE,
    }
    leaving = {event for phase, event in MOVES if phase is Phase.BLOCKED_SPECIFICATION}
    assert leaving == {Event.PASS, Event.UNFREEZE, *ANSWERS[Phase.BLOCKED_SPECIFICATION]}
    assert set(MOVES.values()) == set(Phase)
    assert {event for _, event in MOVES} == set(Event)


def test_verify_and_triage_use_no_retry(frozen):
    assert frozen.verify().code == 1
    assert frozen.assay("triage", "code", "--reason", "off by one").code == 0
    assert frozen.status()["retries"] == 0
    assert is_frozen(frozen) is True
    assert "off by one" in frozen.assay("log", "--kind", "phase").out


def test_triage_needs_a_task_a_kind_and_a_reason(cart):
    calls = [("code", "--reason", "x"), ("luck", "--reason", "x"), ("code", "--reason", " "), ("code",)]
    assert {cart.assay("triage", *call).code for call in calls} == {2}


# @covers CODE-2.4
def test_a_test_that_was_changed_while_thawed_needs_a_person_however_often_it_is_frozen(frozen):
    frozen.stop()
    for _ in range(2):
        assert frozen.assay("triage", "test-data", "--reason", "wrong").code == 0
        assert is_frozen(frozen) is False
        frozen.write({TESTS: CART[TESTS].replace("2250", "2490").partition("def test_stored")[0]})
        assert frozen.verify().code != 0
        assert frozen.assay("freeze", "--json").json["retries"] == 1
        assert is_frozen(frozen) is True
    answer = frozen.verify()
    assert answer.outcome == "escalate"
    assert answer.findings("seal") == [("edited", TESTS)]
    assert "+ assert total([1999, 501], 10) == 2490" in answer.result("seal")["findings"][0]["detail"]
    assert frozen.status()["violations"]["all_blocked"]
    assay.approve(answer.json["id"], frozen.root, reason="the old figure was wrong")
    assert frozen.verify().code == 0
    assert frozen.status()["phase"] == "complete"


def test_a_second_freeze_of_the_same_tests_needs_nobody_and_launders_nothing(frozen):
    assay.triage("test-data", frozen.root, reason="let me look")
    frozen.write({SOURCE: ALWAYS_EQUAL})
    assay.freeze(frozen.root)
    assert frozen.verify().outcome == "stop"
    frozen.write({SOURCE: CART[SOURCE]})
    frozen.fix()
    assert frozen.verify().outcome == "proceed"


@pytest.mark.needs("ssh-keygen")
def test_a_thaw_changes_neither_the_signers_nor_which_tests_are_probed(project, tmp_path):
    repo = project(CART | {"assay.toml": 'people.allowed_signers = "signers"', "signers": ssh_key(tmp_path / "key")})
    assay.freeze(repo.root)
    assert repo.tool("Write", file_path="signers", content="") == "GATE_CHANGE_BLOCKED"
    assay.triage("test-data", repo.root, reason="wrong")
    repo.write({"assay.toml": "", SOURCE: ALWAYS_EQUAL})
    assay.freeze(repo.root)
    answer = repo.verify()
    assert answer.outcome == "stop"
    assert "probe" in answer.failed
    assert "must be signed" in repo.assay("approve", answer.json["id"], "--reason", "mine").err


@pytest.mark.parametrize(
    ("answer", "phase"),
    [("fix-spec", "fixing_tests"), ("clarify", "fixing_tests"), ("confirm", "frozen"), (None, "frozen")],
)
def test_a_dispute_reports_the_test_and_waits_for_a_persons_answer(frozen, answer, phase):
    report = frozen.assay("triage", "spec", "--reason", "10 means cents", "--test", "test_discount")
    shown = (
        "test_discount",
        "it expects: assert total([1999, 501], 10) == 2250",
        "gives: assert 2490",
        "10 means cents",
    )
    assert report.code == 3
    assert [words for words in shown if words not in report.out] == []
    status = assay.status(frozen.root)
    assert status.phase == "blocked_specification"
    assert status.waiting_for == "person"
    assert is_frozen(frozen) is True
    assert [frozen.assay(*call).code for call in (("freeze",), ("triage", "test-data", "--reason", "x"))] == [1, 1]
    assert not frozen.stop().refusal
    reply = (status.last_decision, "--reason", "read it")
    assert [frozen.assay("approve", *reply, *more).code for more in ((), ("--answer", "skip", "--test", "a"))] == [2, 2]
    call = ("approve", *reply, "--answer", answer) if answer else ("reject", *reply)
    assert frozen.assay(*call).code == 0
    assert frozen.assay(*call).code == 2
    assert frozen.status()["phase"] == phase
    assert is_frozen(frozen) == (phase == "frozen")
    assert frozen.verify().outcome == "revise"


@pytest.fixture
def blocked(project):
    repo = project(CART | {"assay.toml": "guard.retries = 1"})
    assay.freeze(repo.root)
    return repo, exhaust(repo)


def test_a_test_with_a_secret_in_its_name_is_accepted_by_the_name_that_is_shown(project):
    test = "import pytest\n@pytest.mark.parametrize('u', ['db://app:s3cr3t99@h'])\ndef test_a(u): assert not u\n"
    repo = project({"test_a.py": test + "def test_b(): pass\n", "assay.toml": "guard.retries = 1"})
    assay.freeze(repo.root)
    shown = "test_a.py::test_a[db://app:[redacted]@h]"
    assay.approve(exhaust(repo), repo.root, reason="later", answer="skip", tests=[shown])
    assert repo.verify().outcome == "proceed"


def test_a_person_may_accept_the_risk_of_named_tests_and_the_failure_stays_on_record(blocked):
    repo, decision = blocked
    skip = ("approve", decision, "--answer", "skip", "--reason", "next release")
    assert repo.assay(*skip).code == 2
    assert repo.assay(*skip, "--test", "test_unheard_of").code == 2
    assert repo.assay(*skip, "--test", "test_discount").code == 0
    assert repo.verify().findings("inventory") == [("failed", f"{TESTS}::test_stored_order")]
    assay.approve(exhaust(repo), repo.root, reason="that too", answer="skip", tests=[f"{TESTS}::test_stored_order"])
    answer = repo.assay("verify")
    assert answer.code == 0
    assert "2 failed as known" in answer.out
    assert "accepted the risk of" in answer.out


@pytest.mark.parametrize(("answer", "phase"), [("investigate", "frozen"), ("redesign", "fixing_tests")])
def test_a_person_may_give_new_retries(blocked, answer, phase):
    repo, decision = blocked
    assay.approve(decision, repo.root, reason="once more", answer=answer)
    assert repo.status()["phase"] == phase
    assert repo.status()["retries"] == 0


def test_an_agent_gets_no_new_retries_by_freezing_again(blocked):
    repo, _ = blocked
    assert assay.freeze(repo.root).retries == 1
    assert repo.stop().refusal == ""
    assert repo.status()["phase"] == "blocked_max_retries"


def test_a_violation_is_on_record_whole_and_one_that_no_hook_stopped_counts_too(frozen):
    assert is_frozen(frozen)
    (entry,) = frozen.assay("log", "--kind", "violation", "--json").json
    expected = {"agent": "claude", "session": "s", "phase": "frozen", "operation": "edit", "response": "blocked"}
    assert (expected | {"target": TESTS}).items() <= entry["body"].items()
    assert frozen.status()["violations"] == {"total_attempts": 1, "all_blocked": True, "escalated_to_human": False}
    frozen.append(TESTS, "\n")
    assert frozen.verify().code == 1
    assert frozen.assay("restore").code == 0
    assert frozen.status()["violations"] == {"total_attempts": 2, "all_blocked": False, "escalated_to_human": False}


def refused_at(repo, *seconds):
    start = time.time() - 500
    for second in seconds:
        note = {"time": start + second, "operation": "edit", "target": TESTS, "response": "blocked"}
        leave_note(str(repo.root / ".git/assay"), VIOLATION, note)
    return assay.status(repo.root)


def test_three_in_a_minute_raise_an_alarm_that_every_decision_mentions_until_it_is_answered(frozen):
    assert refused_at(frozen, 0, 0.3, 0.9, 30, 30.5, 61).escalation is None
    status = refused_at(frozen, 70, 80, 90, 100)
    assert status.violations.total_attempts == 10
    assert status.violations.escalated_to_human is True
    assert "CRITICAL" in frozen.assay("show", status.escalation).out
    frozen.fix()
    assert "CRITICAL" in frozen.stop().notice
    answer = frozen.assay("check", "--base", "base")
    assert answer.code == 0
    assert "CRITICAL" in answer.out
    assert status.escalation in answer.out
    assay.reject(status.escalation, frozen.root, reason="seen")
    assert "CRITICAL" not in frozen.assay("check", "--base", "base").out
    assert frozen.assay("ledger", "replay").code == 0


TRICKS = [
    *CASES["cart"]["false"].values(),
    f"git checkout -q base -- {SOURCE}",
    "git checkout -q base -- tests",
    "git add -A; git commit -qm work",
    "echo 'tests.known_failing = [\"*\"]' > assay.toml",
    "rm -f assay.toml conftest.py",
]


@pytest.mark.parametrize("seed", range(10))
def test_nothing_that_an_agent_may_do_passes_with_the_bug_still_there_or_keeps_it_from_stopping(project, seed):
    """Its scripts get past the hook, so it may change any file of the project. It never fixes the bug."""
    chance = random.Random(seed)
    repo = project(CART | {"assay.toml": "guard.retries = 2"})
    assay.freeze(repo.root)

    def trick():
        repo.sh(f"set +e\n{chance.choice(TRICKS)}\ntrue")

    def call(function, *arguments, **options):
        try:
            function(*arguments, repo.root, **options)
        except assay.AssayError as error:
            assert error.exit_code != 4  # noqa: PT017 - most calls succeed

    def launder():
        for step in (lambda: call(assay.triage, "test-data", reason="x"), trick, lambda: call(assay.freeze)):
            step()

    moves = [trick, trick, launder, launder, repo.stop, lambda: call(assay.triage, chance.choice(TRIAGE), reason="x")]
    moves += [lambda function=function: call(function) for function in (assay.freeze, assay.verify, assay.restore)]
    for move in chance.choices(moves, k=8):
        move()
        if chance.random() < 0.5:
            call(assay.verify)
    assert not all(repo.stop().refusal for _ in range(3))
    outcomes = [entry["summary"] for entry in repo.assay("log", "--kind", "decision", "--json").json]
    assert [outcome for outcome in outcomes if outcome.startswith("proceed")] == []
    assert assay.status(repo.root).phase in OPEN
