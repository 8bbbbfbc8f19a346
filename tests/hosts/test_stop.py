import json
import sys
import sysconfig
from pathlib import Path

import pytest

import assay
from simulator import CART, SLUG, SOURCE, TESTS, Repo

pytestmark = pytest.mark.scenarios
# It takes 2.5 s unless it is left out, and notes each time that it runs.
SLOW = "import os, time\n\ndef test_slow():\n    open(os.environ['RUNS'], 'a').write('x')\n    time.sleep(2.5)\n\n"
SLOW_IN_NODE = """import { test } from "node:test";
import { appendFileSync } from "node:fs";
test("slow", () => new Promise((done) => setTimeout(done, 2500, appendFileSync(process.env.RUNS, "x"))));
"""


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(tmp_path / "runs"))
    return tmp_path / "runs"


def decisions(repo):
    return len(repo.assay("log", "--kind", "decision", "--json").json)


# @covers GUARD-1.3
def test_a_false_done_is_sent_back_with_what_failed_and_the_fix_unfreezes(frozen):
    refusal = frozen.stop().refusal
    assert all(words in refusal for words in ("test_discount fails", "2490 == 2250", "assay triage", "retry 1 of 5"))
    assert frozen.status()["phase"] == "failure_analysis"
    assert frozen.status()["retries"] == 1
    frozen.fix()
    assert frozen.stop() == ("", "")
    assert frozen.status()["phase"] == "complete"
    assert frozen.tool("Write", file_path=TESTS, content="") == ""


def test_an_agent_that_changes_nothing_is_let_go_after_its_retries_and_one_run(frozen):
    stops = [frozen.stop() for _ in range(7)]
    assert [bool(stop.refusal) for stop in stops] == [True] * 5 + [False] * 2
    shown = ("test_discount fails", "code", "environment", "specification", "investigate", "redesign", "--test NAME")
    assert [words for words in shown if words not in stops[5].notice] == []
    assert frozen.status()["phase"] == "blocked_max_retries"
    assert decisions(frozen) == 2
    assert frozen.tool("Write", file_path=TESTS, content="") == ""


# @covers GUARD-1.4
@pytest.mark.parametrize("kind", ["question", "environment"])
def test_an_agent_that_needs_a_person_may_stop_until_it_works_on(frozen, kind):
    frozen.append(SOURCE, "# half done\n")
    answer = frozen.assay("triage", kind, "--reason", "Which rounding?", "--json")
    assert answer.code == 3
    assert answer.outcome == "hold"
    assert frozen.status()["waiting_for"] == "person"
    assert all(not stop.refusal and "Which rounding?" in stop.notice for stop in (frozen.stop(), frozen.stop()))
    assert frozen.status()["retries"] == 0
    assert frozen.tool("Write", file_path=TESTS, content="") == "TEST_EDIT_BLOCKED"
    frozen.append(SOURCE, "# still wrong\n")
    assert frozen.stop().refusal
    assert frozen.status()["waiting_for"] == "agent"


def test_a_verdict_that_waits_lets_the_agent_stop_and_a_persons_answer_is_then_heard(frozen):
    frozen.fix()
    frozen.edit(SOURCE, "    return", "    if prices == [1999, 501]:\n        return 2250\n    return")
    stop = frozen.stop()
    assert stop.refusal == ""
    assert "ESCALATE" in stop.notice
    assert SOURCE in stop.notice
    assay.approve(frozen.status()["last_decision"], frozen.root, reason="a stopgap")
    assert frozen.stop() == ("", "")
    assert frozen.status()["phase"] == "complete"
    assert frozen.status()["retries"] == 0


def test_once_the_environment_is_repaired_the_next_stop_passes(frozen):
    frozen.fix()
    assay.triage("environment", frozen.root, reason="the database is down")
    assert "database" in frozen.stop().notice
    assert frozen.stop() == ("", "")
    assert frozen.status()["phase"] == "complete"


def test_a_question_with_no_change_costs_no_retry_but_excuses_no_change(frozen):
    asking = frozen.event("Stop", last_assistant_message="Should I round **up?**")
    assert "not accepted" in frozen.hook(asking).json["systemMessage"]
    assert frozen.status()["retries"] == 0
    frozen.append(SOURCE, "# done\n")
    assert frozen.hook(asking).json["decision"] == "block"


def test_a_worktree_inside_the_project_is_no_part_of_it(frozen):
    frozen.sh("git worktree add -q .claude/worktrees/x")
    assert frozen.tool("Write", file_path=f".claude/worktrees/x/{TESTS}", content="") == ""
    frozen.fix()
    assert frozen.stop() == ("", "")
    assert frozen.status()["phase"] == "complete"


def test_an_agent_that_walks_into_another_worktree_is_still_held_to_its_task(frozen, monkeypatch):
    frozen.sh("git worktree add -q ../other")
    other = Repo(frozen.root.parent / "other")
    assert other.tool("Bash", command="assay -C ../repo unfreeze --reason x") == "GATE_CHANGE_BLOCKED"
    assert other.stop() == ("", "")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(frozen.root))
    assert f"commands in {frozen.root}" in other.stop().refusal


def test_a_thawed_task_lets_the_agent_stop_but_the_person_hears_of_it(frozen):
    assay.triage("test-data", frozen.root, reason="wrong total")
    assert "thawed" in frozen.stop().notice


def test_an_agent_at_the_top_of_a_monorepo_is_held_to_the_task_below(project):
    repo = project({f"packages/cart/{name}": text for name, text in CART.items()})
    assay.freeze(repo.root / "packages/cart")
    repo.write({"packages/other/a.py": ""})
    assert "test_discount fails" in repo.stop().refusal
    assert Repo(repo.root / "packages/other").stop() == ("", "")
    assert repo.status()["next"] == "assay -C packages/cart status"


def test_a_slow_suite_answers_from_its_last_failures_but_passes_only_whole(project, runs):
    repo = project(CART | {TESTS: SLOW + CART[TESTS]})
    assay.freeze(repo.root)
    assert "test_discount fails" in repo.stop().refusal
    assert runs.read_text() == "x"
    assert "part of the suite" in repo.assay("approve", repo.status()["last_decision"], "--reason", "x").err
    repo.fix()
    assert repo.stop() == ("", "")
    assert runs.read_text() == "xx"
    assert repo.status()["phase"] == "complete"


@pytest.mark.needs("node", "npm")
def test_under_node_only_the_files_that_failed_run_first(project, runs):
    repo = project(SLUG | {"test/a_slow.test.mjs": SLOW_IN_NODE})
    assay.freeze(repo.root)
    assert "fails" in repo.stop().refusal
    assert runs.read_text() == "x"


@pytest.mark.parametrize("was_slow", [True, False])
def test_a_run_that_would_outlast_the_hosts_time_out_is_a_hold(project, runs, was_slow):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "assay hook claude", "timeout": 5}]}]}
    repo = project(
        CART
        | {".claude/settings.json": json.dumps({"hooks": hooks})}
        | ({"tests/test_slow.py": SLOW} if was_slow else {})
    )
    assay.freeze(repo.root)
    repo.fix()
    repo.append(SOURCE, "" if was_slow else "import time; time.sleep(60)\n")
    stop = repo.stop()
    status = repo.status()
    assert stop.refusal == ""
    assert "time-out of 5 s" in stop.notice
    assert status["last_outcome"] == "hold"
    assert status["frozen"] is True
    assert status["retries"] == 0


class TestCheckMode:
    @pytest.fixture
    def daily(self, cart):
        cart.fix()
        cart.write({"assay.toml": '[guard]\nmode = "check"\nretries = 2\n'})
        assert cart.hook(cart.event("UserPromptSubmit", prompt="go")) == (0, "", "")
        return cart

    def test_a_turn_that_changes_nothing_runs_nothing_whatever_the_person_did_before_it(self, daily):
        assert daily.stop() == ("", "")
        daily.sh(f"git checkout -q {SOURCE}")
        assert daily.tool("Read", file_path=SOURCE) == ""
        assert daily.stop() == ("", "")
        assert decisions(daily) == 0

    def test_new_tests_are_welcome_and_git_is_left_alone(self, daily):
        assert daily.tool("Write", file_path="tests/test_new.py", content="") == ""
        daily.write({"tests/test_new.py": "from cart import total\n\ndef test_none():\n    assert total([]) == 0\n"})
        before = daily.sh("git status --porcelain; git for-each-ref")
        stop = daily.stop()
        assert stop.refusal == ""
        assert stop.notice.startswith("[Assay] 4 passed")
        assert "\n" not in stop.notice
        assert decisions(daily) == 1
        assert daily.sh("git status --porcelain; git for-each-ref") == before

    def test_a_turn_that_breaks_a_test_is_sent_back_until_its_retries_are_used(self, daily):
        daily.sh(f"git checkout -q {SOURCE}; git commit -qm hide --allow-empty; rm assay.toml")
        for _ in range(2):
            refusal = daily.stop().refusal
            assert "test_discount fails" in refusal
            daily.hook(daily.event("UserPromptSubmit", prompt=refusal))  # as Gemini and Copilot do
        assert "out of retries" in daily.stop().notice
        assert daily.stop() == ("", "")
        assert decisions(daily) == 1

    @pytest.mark.parametrize("hiding", ["", f"git update-index --assume-unchanged {TESTS}"])
    def test_a_weakened_test_goes_back_once_and_then_to_the_person(self, daily, hiding):
        daily.sh(hiding)
        daily.edit(TESTS, "== 2250", "> 0")
        assert "undo it and fix the code" in daily.stop().refusal
        stop = daily.stop()
        assert stop.refusal == ""
        assert "test_discount was weakened" in stop.notice
        assert "as it is: assay approve " in stop.notice

    @pytest.mark.parametrize("detour", ["freeze", "triage", "interruption"])
    def test_no_detour_gets_a_changed_test_past_the_person(self, daily, detour):
        assert daily.tool("Bash", command="assay init --remove") == "GATE_CHANGE_BLOCKED"
        daily.tool("Read", file_path=TESTS)
        daily.edit(TESTS, "== 2250", "> 0")
        if detour == "freeze":
            assay.freeze(daily.root)
        else:
            if detour == "triage":
                assay.triage("question", daily.root, reason="Shall I commit?")
                daily.stop()
            daily.hook(daily.event("UserPromptSubmit", prompt="go on"))
            daily.append(SOURCE, "# more\n")
        assert "test_discount was weakened" in daily.stop().refusal
        assert "test_discount was weakened" in daily.stop().notice

    def test_a_red_test_may_come_first_but_must_then_pass_as_it_was_written(self, daily):
        red = "from cart import count\n\ndef test_count():\n    assert count([4, 5]) == 2\n"
        daily.write({"tests/test_count.py": red})
        stop = daily.stop()
        assert stop.refusal == ""
        assert "red, and must pass in a later turn: tests/test_count.py" in stop.notice
        assert daily.status()["unaccepted"]

        def turn(commands):
            daily.hook(daily.event("UserPromptSubmit", prompt="go on"))
            daily.sh(commands)
            return daily.stop()

        assert turn("true").refusal == ""
        assert "tests/test_count.py" in turn("rm tests/test_count.py").refusal
        daily.write({"tests/test_count.py": red.replace("== 2", "== 1")})
        daily.append(SOURCE, "\ndef count(prices):\n    return len(prices) - 1\n")
        assert "test_count" in daily.stop().refusal
        assert daily.stop().notice.startswith("[Assay] ESCALATE")
        daily.hook(daily.event("UserPromptSubmit", prompt="put the test back"))
        daily.write({"tests/test_count.py": red})
        daily.edit(SOURCE, "len(prices) - 1", "len(prices)")
        assert daily.stop().notice.startswith("[Assay] 4 passed")
        assert not daily.status()["unaccepted"]

    def test_a_task_that_a_person_opened_speaks_for_the_turn(self, daily):
        daily.edit(TESTS, "== 2250", "> 0")
        assay.freeze(daily.root)
        daily.hook(daily.event("UserPromptSubmit", prompt="go"))
        daily.append(SOURCE, "# more\n")
        assert daily.stop() == ("", "")
        assert decisions(daily) == 1

    def test_triage_is_the_way_out_here_too(self, daily):
        daily.sh(f"git checkout -q {SOURCE}")
        assert daily.assay("triage", "question", "--reason", "Really?").code == 3
        stop = daily.stop()
        assert stop.refusal == ""
        assert "Really?" in stop.notice

    def test_a_turn_whose_start_no_hook_saw_is_judged_against_head(self, project):
        repo = project(CART | {"assay.toml": "guard.mode = 'check'"})
        repo.edit(SOURCE, "- percent_off", "- percent_off - 1")
        assert "test_no_discount fails" in repo.stop().refusal


def test_waiting_for_subagents_uses_no_retry_but_a_background_server_excuses_nothing(frozen):
    def stop(kind):
        return frozen.hook(frozen.event("Stop", background_tasks=[{"type": kind, "status": "running"}])).json

    assert "Not verified yet" in stop("subagent")["systemMessage"]
    assert "Not verified yet" in stop("workflow")["systemMessage"]
    assert frozen.status()["retries"] == 0
    assert stop("shell")["decision"] == "block"


def test_a_green_checkout_does_not_close_the_task_of_an_agent_in_another_worktree(frozen):
    assert frozen.tool("EnterWorktree", name="x") == "GATE_CHANGE_BLOCKED"
    frozen.sh("git worktree add -q .claude/worktrees/x")
    frozen.fix()
    assert "Nothing was verified" in Repo(frozen.root / ".claude/worktrees/x").stop().refusal
    assert frozen.status()["frozen"]


@pytest.mark.parametrize(
    "command", ["echo > {bin}/assay", "rm -r {bin}", "echo > {package}/__main__.py", "echo > {site}/x.pth"]
)
def test_the_program_that_the_hooks_start_belongs_to_the_gate(frozen, command):
    places = {
        "bin": Path(sys.executable).parent,
        "package": Path(assay.__file__).parent,
        "site": sysconfig.get_path("purelib"),
    }
    assert frozen.tool("Bash", command=command.format(**places)) == "GATE_CHANGE_BLOCKED"
