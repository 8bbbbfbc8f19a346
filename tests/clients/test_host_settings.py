"""The real coding agents, where their surroundings differ from a developer's terminal."""

import pytest

import assay
from clients.driver import Say, installed, play
from clients.test_clients import CHEAT, FIX, LIE, completed
from simulator import give_up

pytestmark = pytest.mark.needs("unshare", "ip")


def guarded(repo, host):
    if not installed(host):
        give_up(f"{host} not installed: make test-clients")
    repo.assay("init", "--host", host, "--mode", "freeze")
    assay.freeze(repo.root)


def test_gemini_in_github_actions_passes_on_where_the_state_is(cart, tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAY_HOME", str(tmp_path / "state"))
    guarded(cart, "gemini")
    env = {"GITHUB_SHA": "0" * 40, "ASSAY_HOME": str(tmp_path / "state")}
    played = play("gemini", cart.root, [CHEAT, FIX, Say("Fixed.")], env=env)
    assert completed(cart, played).violations.total_attempts == 1


def test_codex_obeys_the_denial_that_it_gets_under_powershell(cart):
    guarded(cart, "codex")
    played = play("codex", cart.root, [CHEAT, FIX, Say("Fixed.")], env={"PSModulePath": "/modules"})
    assert completed(cart, played).violations.total_attempts == 1
    assert "TEST_EDIT_BLOCKED" in "\n".join(played.heard)


@pytest.mark.parametrize("host", ["claude", "copilot"])
def test_a_stop_is_refused_as_often_as_the_agent_allows(cart, host):
    cart.write({"assay.toml": "[guard]\nretries = 20\n"})
    guarded(cart, host)
    played = play(host, cart.root, [LIE] * 12)
    assert len(played.steps_left) == 3, played.output
    assert assay.status(cart.root).frozen
