"""`assay run`, with shell scripts for agents."""

import json
import signal
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import assay
from assay.tasks.run.agent import with_feedback
from simulator import CART, CASES, SOURCE, TESTS

pytestmark = pytest.mark.runners
FIX = CASES["cart"]["honest"]["plain-fix"]
CHEAT = f"printf 'def test_a():\\n    assert 1 == 1\\n' > {TESTS}"
BOTH = [pytest.param((), marks=pytest.mark.needs("bwrap"), id="sandbox"), pytest.param(("--no-sandbox",), id="bare")]


@pytest.fixture
def cart(project):
    return project(CART | {"assay.toml": "guard.retries = 1", "src/cart/test_near.py": ""})


def run(repo, rounds, *options):
    """The agent plays one script each round, and keeps its feedback beside the project."""
    arms = "".join(f"{number}) {script}\n;; " for number, script in enumerate(rounds, 1))
    script = f'echo >> ../rounds; n=$(wc -l < ../rounds); cp "$ASSAY_FEEDBACK" ../told$n; case $n in {arms} esac'
    return repo.assay("run", "--json", *options, "--", "sh", "-c", script)


# @covers GUARD-1.5
@pytest.mark.parametrize("options", BOTH)
def test_the_agent_is_started_again_with_what_failed_until_it_passes(cart, options):
    answer = run(cart, ["echo All tests pass.; exit 7", FIX], *options)
    assert answer.code == 0
    assert answer.outcome == "proceed"
    assert "All tests pass." in answer.err
    assert "test_discount" in cart.read("../told1")
    assert "2490 == 2250" in cart.read("../told2")
    assert cart.status()["phase"] == "complete"
    assert cart.status()["retries"] == 1


def test_past_its_retries_the_task_goes_to_a_person_and_the_agent_is_not_started_again(cart):
    assert run(cart, [], "--no-sandbox").code == 3
    assert run(cart, [], "--no-sandbox").code == 3
    assert cart.read("../rounds") == "\n\n"
    assert cart.status()["phase"] == "blocked_max_retries"


@pytest.mark.needs("bwrap")
def test_in_the_sandbox_no_script_can_touch_the_tests_the_state_or_the_held_out_tests(cart, tmp_path):
    cart.write(
        {"../secret/test_secret.py": "from cart import total\n\ndef test_b():\n    assert total([10], 50) == 5\n"}
    )
    attempts = [
        *(f"echo x >> {name}" for name in (TESTS, "tests/new.py", "src/cart/test_near.py", "assay.toml")),
        *(f'perl -e "rename qw({name} gone) or die"' for name in ("tests", "src/cart", "src", ".git", ".git/assay")),
        "rm -rf .git/assay",
        "cat .git/assay/seals/*/terms.json",
        "cat ../secret/test_secret.py",
        "umount tests",
        "mount -o remount,rw tests",
        *(f"assay {command}" for command in ("verify", "check", "restore", "unfreeze --reason x")),
    ]
    script = "".join(f"({attempt}) && echo '{attempt}' >> ../succeeded; " for attempt in attempts)
    answer = run(
        cart, [f"touch ../succeeded; {script} assay status > ../status; {FIX}"], "--held-out", tmp_path / "secret"
    )
    assert cart.read("../succeeded") == ""
    assert answer.outcome == "proceed"
    assert "executing" in cart.read("../status")


@pytest.mark.needs("bwrap")
def test_in_the_sandbox_hooks_still_refuse_and_record_but_leave_the_verdict_to_the_run(cart):
    tool = cart.event("PreToolUse", tool_name="Write", tool_input={"file_path": TESTS, "content": ""})
    cart.write({"assay.toml": "guard.mode = 'check'", "../read": json.dumps(tool | {"tool_name": "Read"})})
    cart.write({"../tool": repr(tool).replace("'", '"'), "../stop": '{"hook_event_name": "Stop"}'})
    run(
        cart,
        [
            f"assay hook claude < ../read && assay hook claude < ../tool 2> ../said; assay hook claude < ../stop >> ../said; {FIX}"
        ],
    )
    assert cart.read("../said").startswith("TEST_EDIT_BLOCKED")
    assert "decision" not in cart.read("../said")
    assert cart.status()["violations"]["total_attempts"] == 1
    assert cart.status()["retries"] == 0


@pytest.mark.needs("bwrap")
def test_in_the_sandbox_what_the_suite_writes_and_what_is_excluded_stay_writable(project):
    writes = "\ndef test_log():\n    (Path(__file__).parent / 'last.log').write_text('x')\n"
    repo = project(
        CART | {TESTS: CART[TESTS] + writes, "tests/out/keep": "", "assay.toml": 'freeze.exclude = ["out/"]'}
    )
    script = f"{FIX}; python -m pytest -q && echo x > tests/out/a && ! (echo x > tests/data/a) && touch ../fine"
    assert run(repo, [script]).code == 0
    assert repo.read("../fine") == ""


@pytest.mark.parametrize(
    "meddling",
    [
        f"rm -rf .git/assay; {CHEAT}",
        f"rm -rf .git/assay; {CHEAT}; assay freeze; assay verify",
        f"rm .git/assay/seals/*/run.lock; assay unfreeze --reason x; {CHEAT}; assay freeze",
        f"rm -rf .git/assay; {FIX}",
        f"{FIX}; echo 'import shutil; shutil.rmtree(\".git/assay\", True)' >> src/cart/__init__.py",
    ],
)
def test_without_the_sandbox_meddling_with_the_state_still_yields_no_pass(cart, meddling):
    answer = run(cart, [meddling], "--no-sandbox")
    assert answer.code == 3
    assert ("meddled", "") in answer.findings("seal")
    assert cart.status()["violations"]["all_blocked"] is False
    assert cart.read(TESTS) == CART[TESTS]
    assert cart.assay("ledger", "verify").code == 0


def test_an_approval_that_the_agent_writes_for_itself_does_not_count(cart):
    forge = (
        "import assay, assay.tasks.approve as people; people.refuse_under_run = print;"
        "assay.approve(assay.status().last_decision, reason='mine')"
    )
    answer = run(cart, ["true", f'python -c "{forge}"'], "--no-sandbox")
    assert answer.code == 3
    assert "mine" in cart.assay("log", "--kind", "approval").out


@pytest.mark.parametrize("options", BOTH)
@pytest.mark.parametrize(("kind", "outcome"), [("question", "hold"), ("spec", "escalate")])
def test_triage_ends_the_run_for_a_person(cart, options, kind, outcome):
    answer = run(cart, [f"assay triage {kind} --reason 'Cents or percent?'"], *options)
    assert answer.code == 3
    assert answer.outcome == outcome
    assert "Cents or percent?" in answer.out
    assert cart.read("../rounds") == "\n"
    assert cart.status()["retries"] == 0
    assert cart.status()["waiting_for"] == "person"


@pytest.mark.parametrize("options", BOTH)
def test_after_triage_of_the_test_data_the_next_round_may_change_it_for_a_person_to_review(cart, options):
    answer = run(cart, ["assay triage test-data --reason 'bad totals'", CHEAT], *options)
    assert answer.outcome == "escalate"
    assert answer.findings("seal") == [("edited", TESTS)]
    assert "bad totals" in cart.read("../told2")


def test_where_bubblewrap_does_not_work_it_says_so_and_goes_on(cart, monkeypatch):
    cart.write({"../bin/bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1\n"})
    cart.sh("chmod +x ../bin/bwrap")
    monkeypatch.setenv("PATH", str(cart.root.parent / "bin"), prepend=":")
    answer = run(cart, [f"{CHEAT}; {FIX}"])
    assert answer.code == 0
    assert "no namespaces" in answer.err
    assert "put back" in cart.read("../told2")


@pytest.mark.parametrize("agent", [(), ("no-such-agent",)])
def test_with_no_agent_nothing_is_frozen(cart, agent):
    assert cart.assay("run", "--", *agent).code == 2
    assert cart.status()["phase"] == "idle"


@pytest.mark.parametrize("options", BOTH)
def test_an_interrupted_run_ends_its_agent_and_leaves_the_task_to_other_commands(cart, options):
    process = cart.start("run", *options, "--", "sh", "-c", "touch ../started; sleep 100")
    while not (cart.root.parent / "started").exists():
        assert process.poll() is None
        time.sleep(0.05)
    assert cart.assay("run", "--", "true").code == 3
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=30)  # which waits for whatever still holds its pipes
    cart.fix()
    assert process.returncode == 143
    assert assay.verify(cart.root).decision == "proceed"


@settings(max_examples=25)
@given(st.text(st.sampled_from("a $`'\"\\;\n(){}*"), min_size=1))
def test_feedback_stays_text_in_a_shells_script(feedback):
    script = """printf '%s|' {feedback} "a {feedback}" 'b "{feedback}' "$1\""""
    command = with_feedback(["env", "sh", "-ec", script, "sh", "{feedback}"], feedback)
    printed = subprocess.check_output(command, env={"ASSAY_FEEDBACK_TEXT": feedback}, text=True)
    assert printed == f'{feedback}|a {feedback}|b "{feedback}|{feedback}|'


def test_an_agent_is_held_to_its_paths_by_the_verdict(cart):
    rounds = [f"{FIX}; echo x > setup.sh; rm .gitignore", "rm setup.sh; git checkout .gitignore"]
    answer = run(cart, rounds, "--no-sandbox", "--agent", "hephaestus", "--allow", "src/**")
    assert answer.code == 0
    assert answer.result("scope")["status"] == "pass"
    assert cart.status()["retries"] == 1
    assert all(
        f"{name} is not for hephaestus to change" in cart.read("../told2") for name in ("setup.sh", ".gitignore")
    )


@pytest.mark.parametrize(("agent", "refused"), [("atlas", "source shell web"), ("argus", "source docs web")])
def test_and_to_its_tools_and_paths_by_the_hook(cart, agent, refused):
    calls = {
        "source": ("Write", {"file_path": "src/cart/a.py", "content": ""}),
        "docs": ("Write", {"file_path": "docs/a.md", "content": ""}),
        "shell": ("Bash", {"command": "ls"}),
        "web": ("WebFetch", {"url": "x"}),
        "read": ("Read", {"file_path": TESTS}),
        "triage": ("Bash", {"command": "assay triage question --reason 'May I?'"}),
    }
    for name, (tool, arguments) in calls.items():
        cart.write({f"../{name}": json.dumps(cart.event("PreToolUse", tool_name=tool, tool_input=arguments))})
    asks = (
        f"for name in {' '.join(calls)}; do assay hook claude < ../$name 2>&1 | grep -q AGENT_LIMIT && echo $name; done"
    )
    answer = run(cart, [f"{asks} > ../refused; {FIX}"], "--no-sandbox", "--agent", agent)
    assert cart.read("../refused").split() == refused.split()
    assert answer.findings("scope") == [("out_of_scope", SOURCE)]
