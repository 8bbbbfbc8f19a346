"""What the coding agents do with settings, trust and refused stops, and how Assay allows for it."""

import json
import os
from pathlib import Path

import pytest

import assay
from assay.hosts import host_named
from assay.hosts.settings import read_settings_file
from assay.install.init import install_files
from simulator import CART


@pytest.mark.parametrize("scope", ["project", "user"])
def test_a_change_of_settings_is_refused_only_if_it_could_turn_the_hooks_off(frozen_copy, monkeypatch, scope):
    repo = frozen_copy(CART)
    install_files(repo.root, ["claude"], scope, None, [])
    own, other = repo.root / ".claude/settings.json", Path(os.environ["HOME"], ".claude/settings.json")
    if scope == "user":
        own, other = other, own

    def refuses(file, settings):
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(settings))
        return repo.hook(repo.event("ConfigChange", source="user_settings", file_path=str(file))).code == 2

    monkeypatch.setenv("ASSAY_ACTOR", "me")
    assert not refuses(other, {"model": "sonnet", "env": {"ASSAY_ACTOR": "me"}})
    assert not refuses(other, {})
    assert refuses(other, {"disableAllHooks": True})
    assert refuses(other, {"env": {"ASSAY_HOME": "/elsewhere"}})
    assert refuses(other, {"env": {"PATH": "/nowhere"}})
    assert refuses(own, {"model": "sonnet"})
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", "/plugins/assay")
    assert not refuses(own, {"model": "sonnet"})
    assert refuses(own, {"enabledPlugins": {"assay@assay": False}})


@pytest.mark.scenarios
@pytest.mark.parametrize(("cap", "refusals"), [("", 8), ("2", 2)])
def test_the_person_is_told_before_claude_code_would_overrule_a_refused_stop(cart, monkeypatch, cap, refusals):
    monkeypatch.setenv("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", cap)
    cart.write({"assay.toml": "[guard]\nretries = 20\n"})
    assay.freeze(cart.root)

    def stop(is_again):
        return json.loads(cart.hook(cart.event("Stop", stop_hook_active=is_again)).out)

    assert [stop(number > 0)["decision"] for number in range(refusals)] == ["block"] * refusals
    assert f"only {refusals} times in a row" in stop(True)["systemMessage"]
    assert assay.status(cart.root).frozen
    assert stop(False)["decision"] == "block"


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({}, False),
        ({"work": "TRUST_FOLDER"}, True),
        ({"work/other": "TRUST_PARENT"}, True),
        ({"work/other": "TRUST_FOLDER"}, False),
        ({"work": "TRUST_FOLDER", "work/cart": "DO_NOT_TRUST"}, False),
        ({"work": "DO_NOT_TRUST", "work/cart": "TRUST_FOLDER"}, True),
    ],
)
def test_geminis_longest_rule_decides_whether_a_folder_is_trusted(tmp_path, monkeypatch, rules, is_trusted):
    file = tmp_path / "trusted.json"
    file.write_text(json.dumps({str(tmp_path / path): level for path, level in rules.items()}))
    monkeypatch.setenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH", str(file))
    monkeypatch.delenv("GEMINI_CLI_TRUST_WORKSPACE", raising=False)
    distrust = host_named("gemini").distrust(str(tmp_path / "work/cart"), "", read_settings_file)
    assert (distrust is None) == is_trusted


def test_copilots_shell_on_windows_is_a_shell_and_geminis_trust_belongs_to_the_gate(frozen_copy):
    repo = frozen_copy(CART)
    assert repo.tool("powershell", command="assay approve 1") == "GATE_CHANGE_BLOCKED"
    assert repo.tool("Write", file_path="~/.gemini/trustedFolders.json", content="{}") == "GATE_CHANGE_BLOCKED"
