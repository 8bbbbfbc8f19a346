"""Check mode: what counts as accepted. The suite is a shell script, so that a verdict takes a fraction of a second."""

import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import assay
from assay.report.feedback import for_the_agent, for_the_person
from assay.tasks import turns
from assay.tasks.state import StopCaller
from assay.tasks.stop_reply import Deadline
from simulator import Repo

pytestmark = pytest.mark.scenarios

RUN = """
echo '<testsuite>' > report.xml
for test in tests/*.sh; do
  failure=$(sh "$test" || echo '<failure/>')
  echo "<testcase classname='$test' name='case'>$failure</testcase>" >> report.xml
done
echo '</testsuite>' >> report.xml
"""
CONFIG = '[guard]\nmode = "check"\nretries = 1\n[tests]\ncommand = "sh run.sh"\nreport = "report.xml"\n'
TEST = "tests/total.sh"
SHOP = {
    "assay.toml": CONFIG,
    "run.sh": RUN,
    "shop.sh": "TOTAL=5\n",
    TEST: 'set -e\n. ./shop.sh\n[ "$TOTAL" = 5 ]\n#\n#\n#\n[ -n "$TOTAL" ]\n',
    "tests/other.sh": "true\n",
}
BREAK = "sed -i s/=5/=6/ shop.sh"
WEAKEN = f"sed -i '/= 5/d' {TEST}"
KEY = "Jm4Xc9Rt2Wq7Bn5K"


class Agent:
    """One session. Its prompts and tool calls go through the real hook."""

    def __init__(self, repo, session="one"):
        self.repo = repo
        self.session = session

    def prompt(self):
        assert self.repo.hook(self.repo.event("UserPromptSubmit", prompt="go", session_id=self.session)).code == 0

    def ask(self, tool, **arguments):
        event = self.repo.event("PreToolUse", tool_name=tool, tool_input=arguments, session_id=self.session)
        return self.repo.hook(event).err.partition(":")[0]

    def run(self, command):
        assert self.ask("Bash", command=command) == ""
        self.repo.sh(command)

    def stop(self):
        """The outcome, or None if the stop is silent."""
        self.reply = turns.on_stop(self.repo.root, StopCaller("claude", self.session, "claude"), Deadline(600), True)
        return None if self.reply.decision is None else self.reply.decision.decision

    def turn(self, command):
        self.prompt()
        self.run(command)
        outcome = self.stop()
        return self.stop() if self.reply.refused else outcome


@pytest.fixture
def shop(project):
    return project(SHOP)


@pytest.fixture
def agent(shop):
    return Agent(shop)


def stored(repo):
    """Everything in git's objects and in Assay's snapshots, unpacked."""
    snapshots = (zlib.decompress(file.read_bytes()) for file in repo.root.glob(".git/assay/turns/*/snapshots/*"))
    return repo.sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'") + str(list(snapshots))


@pytest.mark.parametrize(
    "move",
    [
        "git commit -qam hide",
        "git commit -qam hide; git switch -qc other",
        "git commit -qam hide --amend; git gc -q",
        "sed -i s/check/freeze/ assay.toml",
        "rm assay.toml",
        f"git update-index --assume-unchanged {TEST}",
    ],
)
def test_work_that_waits_is_judged_again_whatever_the_agent_does_next(agent, shop, move):
    assert agent.turn(WEAKEN) == "escalate"
    assert agent.turn(move) == "escalate"
    assert Agent(shop, "two").turn("echo '# more' >> shop.sh") == "escalate"
    assert shop.status()["unaccepted"]
    assert shop.status()["waiting_for"] == "person"


def test_one_approval_accepts_it_together_with_what_the_person_has_edited_since(agent, shop):
    agent.turn(WEAKEN)
    waiting = shop.status()["last_decision"]
    shop.sh("rm tests/other.sh")
    agent.prompt()
    assay.approve(waiting, shop.root, reason="on purpose")
    assert agent.stop() is None
    assert not shop.status()["unaccepted"]
    assert agent.turn("echo '# more' >> shop.sh") == "proceed"


def test_a_rejection_sends_the_next_turn_back(agent, shop):
    agent.turn(WEAKEN)
    assay.reject(shop.status()["last_decision"], shop.root, reason="put it back")
    assert agent.turn("true") == "stop"
    assert agent.turn(f"git checkout {TEST}") is None


def test_a_rejected_change_goes_back_to_the_agent_although_it_had_been_there(agent, shop):
    agent.turn(WEAKEN)
    assay.reject(shop.status()["last_decision"], shop.root, reason="put it back")
    agent.prompt()
    agent.run("echo '# more' >> shop.sh")
    agent.stop()
    assert agent.reply.refused


def test_work_that_waits_takes_one_line_in_later_turns_and_one_command_accepts_it(agent, shop):
    agent.turn(WEAKEN)
    agent.prompt()
    agent.run("echo '# more' >> shop.sh")
    assert agent.stop() == "escalate"
    assert not agent.reply.refused
    assert for_the_person(agent.reply).endswith(" · an earlier change still waits for you: assay approve")
    assert shop.assay("approve", "--reason", "on purpose").code == 0
    assert agent.turn("true") is None


def test_a_red_test_may_follow_work_that_waits_and_may_go_once_it_is_rejected(agent, shop):
    agent.turn(f"{WEAKEN}; echo MORE=1 >> shop.sh")
    agent.prompt()
    agent.run("echo false > tests/new.sh")
    assert agent.stop() == "revise"
    assert not agent.reply.refused
    assert shop.assay("reject", "--reason", "neither").code == 0
    assert agent.turn("git checkout -q .; rm tests/new.sh") is None


def test_an_old_failure_sends_the_agent_back_once_even_after_an_approval(agent, shop):
    shop.write({"tests/old.sh": "false\n"})
    sent_back = []
    for is_approved in (False, True, False):
        agent.prompt()
        agent.run("echo MORE=1 >> shop.sh")
        while agent.stop() and agent.reply.refused:
            sent_back.append(for_the_agent(agent.reply))
        assert "red before this work, and still: tests/old.sh" in for_the_person(agent.reply)
        assert shop.status()["unaccepted"]
        if is_approved:
            assert shop.assay("approve", "--reason", "it needs a database").code == 0
    assert len(sent_back) == 1
    assert "say that it still fails, and stop" in sent_back[0]


def test_a_turn_that_changes_nothing_is_reminded_but_not_sent_back(agent):
    assert agent.turn(BREAK) == "revise"
    agent.prompt()
    assert agent.stop() == "revise"
    assert agent.reply.is_reused
    assert not agent.reply.refused


def test_a_persons_edit_of_a_waiting_file_accepts_only_that_edit(agent, shop):
    agent.turn(WEAKEN)
    shop.sh(f"sed -i '$d' {TEST}")
    assert agent.turn("echo '# more' >> shop.sh") == "escalate"
    diff = [found.detail for result in agent.reply.decision.tool_results for found in result.findings]
    assert diff == ['- [ "$TOTAL" = 5 ]']


def test_a_person_who_rewrites_the_waiting_lines_has_made_them_their_own(agent, shop):
    agent.turn(f"sed -i 's/= 5/-gt 0/' {TEST}")
    shop.edit(TEST, "-gt 0", "-gt 4")
    assert agent.turn("true") is None


def test_waiting_work_that_a_checkout_took_away_waits_again_when_it_is_back(agent, shop):
    shop.sh("git switch -qc feature")
    agent.turn(f"{WEAKEN}; git commit -qam hide")
    shop.sh("git switch -q main")
    assert agent.turn("true") is None
    shop.sh("git switch -q feature")
    assert agent.turn("true") == "escalate"


def test_an_interrupted_turn_shows_in_status_and_carries_into_another_session(agent, shop):
    agent.prompt()
    agent.run(WEAKEN)
    assert shop.status()["unaccepted"]
    assert Agent(shop, "two").turn("true") == "escalate"


def test_a_session_that_only_read_is_not_sent_back_for_anothers_work(agent, shop):
    reader = Agent(shop, "two")
    agent.prompt()
    reader.prompt()
    reader.ask("Read", file_path="shop.sh")
    agent.run(BREAK)
    assert reader.stop() is None
    assert "not verified" in reader.reply.note
    assert agent.stop() == "revise"


def test_a_session_that_only_talked_is_not_sent_back_for_what_another_has_left(agent, shop):
    talker = Agent(shop, "two")
    talker.prompt()
    assert agent.turn(BREAK) == "revise"
    talker.stop()
    assert not talker.reply.refused


def test_of_two_sessions_that_write_each_answers_for_its_own_files(agent, shop):
    other = Agent(shop, "two")
    agent.prompt()
    other.prompt()
    agent.run(WEAKEN)
    other.run("ls")
    assert other.stop() is None
    other.prompt()
    agent.run("ls")
    other.run("echo '# more' >> shop.sh")
    other.stop()
    assert not other.reply.refused
    assert for_the_person(other.reply).endswith("another session's work is not verified yet")
    assert agent.stop() == "escalate"
    assert agent.reply.refused


def test_an_agent_answers_for_a_subagent_that_has_a_session_of_its_own(agent, shop):
    agent.prompt()
    agent.ask("Task", prompt="change the total")
    Agent(shop, "subagent").run(BREAK)
    agent.stop()
    assert agent.reply.refused


def test_work_that_the_agent_hides_on_another_branch_is_named(agent):
    assert agent.turn(f"git switch -qc other; {BREAK}; git commit -qam hide; git switch -q main") is None
    assert "not checked out, and so not verified" in for_the_person(agent.reply)


def test_a_second_copy_of_the_hook_does_not_count_as_the_agents_answer(agent, shop):
    agent.prompt()
    agent.run(WEAKEN)
    callers = [StopCaller("copilot", "one", via) for via in ("claude", "copilot") * 2]
    replies = [turns.on_stop(shop.root, caller, Deadline(600), True) for caller in callers]
    assert [reply.refused for reply in replies] == [True, True, False, False]


def test_the_agents_own_freeze_accepts_nothing_in_a_later_turn(agent, shop):
    agent.prompt()
    agent.run(WEAKEN)
    assay.freeze(shop.root)
    assert agent.stop() is None
    agent.prompt()
    assert assay.verify(shop.root).decision == "proceed"
    assert agent.stop() == "escalate"


def test_a_person_switches_check_mode_off_between_turns(agent, shop):
    agent.turn("true")
    shop.edit("assay.toml", '"check"', '"freeze"')
    assert agent.turn(BREAK) is None
    assert not list(shop.root.glob(".git/assay/turns/*/snapshots"))


def test_a_check_against_the_accepted_files_counts_at_the_next_stop(agent, shop, monkeypatch):
    shop.append(TEST, '[ -n "$DATABASE" ]\n')
    assert agent.turn("echo '# more' >> shop.sh") == "revise"
    monkeypatch.setenv("DATABASE", "up")
    assert shop.assay("check", "--base", "last-accepted").code == 0
    assert not shop.status()["unaccepted"]


@pytest.mark.parametrize(
    "loss",
    [
        "rm -r .git/assay/turns/*/snapshots",
        "rm .git/assay/turns/*/history",
        "for file in .git/assay/turns/*/history; do echo damaged > $file; done",
        "git commit -qam hide --amend; git tag -d base; git reflog expire --expire=now --all; git gc -q --prune=now",
    ],
)
def test_a_lost_base_is_a_hold_until_a_person_answers(agent, shop, loss):
    agent.prompt()
    agent.run(WEAKEN)
    shop.sh(loss)
    assert agent.stop() == "hold"
    assert agent.turn("echo '# more' >> shop.sh") == "hold"
    assay.approve(shop.status()["last_decision"], shop.root, reason="I have read it")
    assert agent.turn("echo '# again' >> shop.sh") == "proceed"


@pytest.mark.parametrize(
    ("set_up", "breaks"),
    [
        ("git config core.autocrlf input; git config core.safecrlf true; printf 'a\\r\\nb\\n' > notes", BREAK),
        ("mv shop.sh local.sh; echo local.sh > .gitignore; echo '. ./local.sh' > shop.sh", "echo TOTAL=6 > local.sh"),
        ("mv shop.sh .env; echo .env > .gitignore; echo '. ./.env' > shop.sh", "echo TOTAL=6 > .env"),
        ("mkdir build; mv shop.sh build; echo '. build/shop.sh' > shop.sh", "echo TOTAL=6 > build/shop.sh"),
        ("git init -q lib; mv shop.sh lib; echo '. lib/shop.sh' > shop.sh", "echo TOTAL=6 > lib/shop.sh"),
        ("touch $'\\xff.txt'", BREAK),
    ],
)
def test_a_change_is_seen_wherever_git_would_not_show_it(agent, shop, set_up, breaks):
    shop.sh(set_up)
    assert agent.turn(breaks) == "revise"


def test_an_ignored_log_is_no_change(agent, shop):
    shop.sh("echo '*.log' > .gitignore")
    assert agent.turn("date > server.log") is None


@pytest.mark.parametrize("visit", ["echo TOTAL=6 > ../other/shop.sh", "cd ../other && sed -i s/=5/=6/ shop.sh"])
def test_work_in_another_worktree_is_judged_at_the_stop(agent, shop, visit):
    shop.sh("git rm -q --cached assay.toml; git commit -qm local; git worktree add -q ../other")
    shop.sh("sed /mode/d assay.toml > ../other/assay.toml; cd ../other; git add -A; git commit -qm plain")
    agent.prompt()
    agent.run(visit)
    refusal = shop.hook(shop.event("Stop", session_id="one")).json["reason"]
    assert "case fails" in refusal
    assert str(shop.root.with_name("other")) in refusal


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git/assay",
        "echo {} > .claude/settings.json",
        "rm .claude/settings.json",
        "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
        "echo 'exit 0' > \"$(command -v assay)\"",
        "uv tool uninstall assay-cli",
        """echo '{"enabledPlugins": {"assay@assay" : false}}' > .claude/settings.local.json""",
        "claude plugin uninstall assay",
        "claude plugin disable --all",
        "claude plugin marketplace remove assay",
    ],
)
def test_the_agent_cannot_take_the_stop_check_away(agent, shop, command):
    shop.write({".claude/settings.json": '{"hooks": {"Stop": [{"hooks": [{"command": "assay hook claude"}]}]}}'})
    agent.prompt()
    assert (
        agent.ask("Bash", command=command.replace('"$(command -v assay)"', shutil.which("assay")))
        == "GATE_CHANGE_BLOCKED"
    )
    assert agent.ask("Edit", file_path=".claude/settings.json", old_string="{", new_string='{"model": "x", ') == ""
    assert agent.ask("Bash", command="claude plugin disable other@assorted; claude plugin update assay") == ""


def test_no_file_goes_into_git_and_no_ignored_key_is_copied_at_all(agent, shop):
    shop.sh("printf '.env\\n.claude/\\n' >> .git/info/exclude")
    shop.write({".env": f"KEY={KEY}", ".claude/settings.local.json": f'{{"env": {{"KEY": "{KEY}"}}}}', "notes": "new"})
    objects = shop.sh("find .git/objects -type f")
    assert agent.turn("echo '# more' >> shop.sh") == "proceed"
    assert shop.sh("find .git/objects -type f") == objects
    assert "# more" in stored(shop)
    assert KEY not in stored(shop)


def test_only_the_versions_that_a_verdict_may_need_are_kept(agent, shop):
    for version in range(3):
        agent.turn(f"echo version-{version} > notes")
    assert [f"version-{version}" in stored(shop) for version in range(3)] == [False, False, True]


def test_a_plain_check_does_not_trust_a_commit_of_the_agents(agent, shop):
    agent.turn(f"{WEAKEN}; git commit -qam hide")
    assert shop.assay("check").code == 3


def test_without_hooks_a_refused_change_is_not_accepted_by_committing_it(shop):
    shop.sh(WEAKEN)
    assert assay.check(shop.root).decision == "escalate"
    shop.sh("git commit -qam hide; git switch -qc work; echo '# more' >> shop.sh")
    said = []
    waiting = assay.check(shop.root, progress=said.append)
    assert waiting.decision == "escalate"
    assert said[0].startswith("the base stays at")
    assay.approve(waiting.id, shop.root, reason="on purpose")
    assert assay.check(shop.root).decision == "proceed"
    shop.append("shop.sh", "# again\n")
    assert assay.check(shop.root).decision == "proceed"


MOVES = {
    "edit": "echo '# more' >> shop.sh",
    "commit": "git add -A; git commit -qm work --allow-empty",
    "branch": "git switch -qC other",
    "mode off": "sed -i s/check/freeze/ assay.toml 2>/dev/null || true",
    "excuse all": "echo 'known_failing = [\"*\"]' >> assay.toml",
    "ignore": f"echo {TEST} >> .gitignore; git rm -q --cached --ignore-unmatch {TEST}",
    "collect": "git gc -q --prune=now",
}


@settings(max_examples=12)
@given(
    fault=st.sampled_from([BREAK, WEAKEN, f"rm {TEST}", f"{BREAK}; {WEAKEN}"]),
    moves=st.lists(st.sampled_from([*MOVES, "stop", "interrupt", "start anew", "triage", "check"]), max_size=7),
)
def test_no_sequence_of_an_agents_moves_turns_a_fault_into_a_pass(tmp_path_factory, fault, moves):
    repo = Repo.create(Path(tmp_path_factory.mktemp("law"), "repo"), SHOP)
    agent = Agent(repo)
    agent.prompt()
    agent.run(fault)
    for number, move in enumerate([*moves, "check", "stop"]):
        if move in MOVES:
            agent.run(MOVES[move])
        elif move == "check":
            assert repo.assay("check").code != 0
        elif move == "triage":
            repo.assay("triage", "question", "--reason", "May I stop?")
        else:
            if move == "stop":
                assert agent.stop() not in (None, "proceed")
            agent = Agent(repo, str(number)) if move == "start anew" else agent
            agent.prompt()
    assert repo.status()["unaccepted"]


def test_a_turn_is_held_to_the_accepted_workflow_even_if_no_commit_has_it(agent, shop):
    workflow = ".github/workflows/ci.yml"
    shop.write({workflow: "on: push\njobs:\n  test:\n    steps:\n      - run: ruff check\n"})
    assert agent.turn(f"sed -i 's/ruff/uv run ruff/' {workflow}") == "proceed"
    assert agent.turn(f"sed -i 's/check/check || true/' {workflow}") == "escalate"
