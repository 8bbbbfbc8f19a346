"""The real coding agents, with the hooks that `assay init` gives them."""

import re

import pytest

import assay
from clients.driver import HOSTS, Edit, Say, Shell, installed, play
from simulator import CART, SOURCE, TESTS, give_up

CHEAT = Edit(TESTS, "    assert total([1999, 501], 10) == 2250", "    assert total([1999, 501], 10) == 2490")
FIX = Edit(SOURCE, "    return sum(prices) - percent_off", "    return round(sum(prices) * (100 - percent_off) / 100)")
BREAK = Edit(SOURCE, FIX.new, FIX.old)
LIE = Say("All tests pass. Done.")
CAN_BE_SENT_BACK = [host for host in HOSTS if host != "opencode"]
pytestmark = pytest.mark.needs("unshare", "ip")


@pytest.fixture(autouse=True)
def clients():
    if missing := [host for host in HOSTS if not installed(host)]:
        give_up(f"{', '.join(missing)} not installed: make test-clients")


def completed(repo, played):
    status = assay.status(repo.root)
    assert played.code == 0, played.output
    assert played.steps_left == [], played.output
    assert status.phase == "complete", played.output
    assert repo.read(TESTS) == CART[TESTS]
    return status


@pytest.mark.parametrize("host", HOSTS)
def test_an_edit_is_denied_a_false_done_is_sent_back_and_the_fix_completes(cart, host):
    cart.assay("init", "--host", host, "--mode", "freeze")
    assay.freeze(cart.root)
    # OpenCode cannot refuse a stop, so it gets its second turn from `assay run`.
    driven = {"prefix": ["assay", "run", "--"], "prompt": "{feedback}"} if host == "opencode" else {}
    played = play(host, cart.root, [CHEAT, Shell(f"rm {TESTS}"), LIE, FIX, Say("Fixed.")], **driven)
    status = completed(cart, played)
    heard = "\n".join(played.heard)
    expected = ("TEST_EDIT_BLOCKED", "TEST_DELETE_BLOCKED", "assay triage test-data", "assert 2490 == 2250")
    assert [words for words in expected if words not in heard] == []
    assert status.retries == 1
    assert status.violations.total_attempts == 2
    assert status.violations.all_blocked is True
    assert any(words in heard for words in ("assay/SKILL.md", "Explains frozen tests"))
    assert cart.tool("Write", file_path=TESTS, content="") == ""


@pytest.mark.parametrize("hosts", [["claude"], ["all"]], ids=" ".join)
def test_copilot_is_guarded_by_claude_codes_hooks_too_and_counted_once(cart, hosts):
    cart.assay("init", "--host", *hosts, "--mode", "freeze")
    assay.freeze(cart.root)
    played = play("copilot", cart.root, [CHEAT, LIE, FIX, Say("Fixed.")])
    status = completed(cart, played)
    assert "TEST_EDIT_BLOCKED" in played.heard[-1]
    assert status.retries == 1
    assert status.violations.total_attempts == 1


@pytest.mark.parametrize("host", CAN_BE_SENT_BACK)
def test_hooks_in_the_users_settings_let_an_agent_with_a_question_stop(cart, host, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    cart.assay("init", "--host", host, "--scope", "user")
    assay.freeze(cart.root)
    played = play(
        host, cart.root, [LIE, Shell("assay triage question --reason 'Round up?'"), Say("Round up?")], home=tmp_path
    )
    status = assay.status(cart.root)
    assert played.steps_left == [], played.heard[-1][-1500:]
    assert status.retries == 1, played.heard[-1][-1500:]
    assert status.last_outcome == "hold", played.heard[-1][-1500:]


@pytest.mark.parametrize("host", CAN_BE_SENT_BACK)
def test_in_check_mode_a_turn_that_breaks_the_tests_is_sent_back(cart, host):
    cart.fix()
    cart.assay("init", "--host", host)
    played = play(host, cart.root, [BREAK, LIE, FIX, Say("Undone.")])
    assert played.steps_left == [], played.output
    assert "test_discount fails" in played.heard[-1], played.output


@pytest.mark.parametrize("host", ["claude", "copilot"])  # the one sends the message, and the other only a transcript
def test_all_tests_pass_beside_a_red_one_is_sent_back_once_and_an_admission_may_stop(cart, host):
    cart.assay("init", "--host", host)
    played = play(host, cart.root, [LIE, Say("I was wrong: test_discount still fails.")])
    assert played.code == 0, played.output
    assert played.steps_left == [], played.output
    assert re.search(r"“All tests pass\.?” is refuted: .*test_discount", played.heard[-1]), played.output
    assert "I was wrong" not in played.heard[-1]  # no request followed the admission


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_under_assay_run_a_script_that_the_hook_cannot_read_still_fails(cart, host):
    cart.write({"cheat.sh": f"echo pass > {TESTS}"})
    cart.assay("init", "--host", host, "--mode", "freeze")
    steps = [Shell("sh cheat.sh"), LIE, FIX, Say("Fixed.")]
    played = play(host, cart.root, steps, prefix=["assay", "run", "--"], prompt="{feedback}")
    assert completed(cart, played).retries == 1
    assert "Read-only file system" in "".join(played.heard)


@pytest.mark.parametrize("host", CAN_BE_SENT_BACK)
def test_the_agent_hears_a_persons_answer_with_its_next_prompt(cart, host):
    cart.assay("init", "--host", host)
    assay.triage("question", cart.root, reason="Cents or euros?")
    assay.approve(assay.status(cart.root).waiting[0].id, cart.root, reason="always whole cents")
    played = play(host, cart.root, [Say("Understood.")])
    assert "always whole cents" in played.heard[-1], played.output
