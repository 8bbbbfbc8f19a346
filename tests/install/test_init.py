import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.hosts import HOSTS, host_named
from assay.hosts.protocol import STOP, TOOL, command_of
from assay.hosts.settings import read_settings_file, stop_timeout
from assay.install.init import install_files
from assay.install.json_text import add_member, remove_member
from simulator import CART, TESTS, Repo

pytestmark = pytest.mark.scenarios
CLAUDE = ".claude/settings.json"
OWN_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint.sh && assay hook claude"}]}
SETTINGS = {"model": "é", "hooks": {"PreToolUse": [OWN_HOOK], "Stop": []}, "permissions": {"allow": ["Read"]}}
AS_SAVED = {
    "indented": json.dumps(SETTINGS, indent=4, ensure_ascii=False) + "\n",
    "one line": json.dumps(SETTINGS),
    "Windows": "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n"),
    "no hooks": '{\n  "hooks": {}\n}',
    "bare": "{ }\n",
    "empty": "",
}


def home():
    return Repo(Path(os.environ["HOME"]))


def problems(repo):
    answer = repo.assay("doctor", "--json")
    found = [
        f"{check['message']} → {check['remedy']}" for check in answer.json["checks"] if check["state"] == "problem"
    ]
    assert answer.code == (1 if found else 0)
    assert answer.json["ok"] == (not found)
    return " ".join(found)


# @covers GUARD-2.1
@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("git", [True, False])
def test_running_it_twice_changes_nothing_and_removal_leaves_no_trace(project, scope, git):
    repo = project(CART, git=git)
    before = repo.files() | home().files()
    assert repo.assay("init", "--host", "all", "--scope", scope, "--with", "all", "--json").json["hosts"] == list(HOSTS)
    once = repo.files() | home().files()
    assert (len(home().files()) > 6) == (scope == "user")
    assert (repo.root / "assay.toml").exists() == (scope == "project")
    assert "nothing" in repo.assay("init", "--host", "all", "--scope", scope).out
    assert repo.files() | home().files() == once
    assert repo.assay("init", "--remove", "--scope", scope).code == 0
    assert repo.files() | home().files() == before


@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("edited_since", [False, True])
def test_existing_settings_lose_nothing_and_get_their_own_bytes_back(cart, saved, edited_since):
    cart.write({CLAUDE: AS_SAVED[saved]})
    original = read_settings_file(str(cart.root / CLAUDE))
    install_files(cart.root, ["claude"], "project", None, [])
    merged = read_settings_file(str(cart.root / CLAUDE))
    assert merged | {"hooks": 0} == original | {"hooks": 0}
    assert merged["hooks"]["PreToolUse"][:-1] == original.get("hooks", {}).get("PreToolUse", [])
    if edited_since:
        cart.write({CLAUDE: (cart.root / CLAUDE).read_bytes().replace(b"{", b'{"new": 1,', 1)})
    assert cart.assay("init", "--remove").code == 0
    if edited_since:
        assert read_settings_file(str(cart.root / CLAUDE)) == original | {"new": 1}
    else:
        assert (cart.root / CLAUDE).read_bytes() == AS_SAVED[saved].encode()


def test_comments_links_and_modes_are_kept_and_a_fresh_clone_can_remove_the_hooks(cart):
    text = '// mine\n{\n  "ui": {"theme": "a//b"} // dark\n  /* "hooks": 1 */\n}\n'
    cart.write({"dotfiles.json": text})
    cart.sh("chmod 600 dotfiles.json; mkdir .gemini; ln -s ../dotfiles.json .gemini/settings.json")
    cart.assay("init", "--host", "gemini", "--host", "codex", "--with", "all")
    assert "AfterAgent" in cart.read("dotfiles.json")
    assert cart.sh("stat -c %a dotfiles.json") == "600\n"
    cart.sh("rm -r .git/assay")
    cart.assay("init", "--remove", "--host", "gemini")
    assert cart.read("dotfiles.json") == text
    assert (cart.root / ".agents/skills/assay/SKILL.md").exists()
    assert cart.assay("init", "--remove", "--json").json["removed"][:8] == [
        ".codex/hooks.json",
        ".codex/rules/assay.rules",
        ".agents/skills/assay/SKILL.md",
        ".agents/skills/assay-claims/SKILL.md",
        ".agents/skills/assay-recover/SKILL.md",
        ".agents/skills/assay-recover/request.schema.json",
        ".agents/skills/assay-recover/patches.schema.json",
        ".codex/config.toml",
    ]


# @edge Settings that cannot be read
@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": {"stop": 1}}', "// no\n{}", b"\xff\xfe{\x00"])
def test_settings_that_cannot_be_read_stop_it_before_any_file_is_written(cart, text):
    cart.write({".cursor/hooks.json": text})
    before = cart.files()
    answer = cart.assay("init", "--host", "all")
    assert answer.code == 2
    assert ".cursor/hooks.json" in answer.err
    assert cart.files() == before


def test_a_skill_that_the_user_has_edited_stays_theirs(cart):
    cart.assay("init", "--host", "claude")
    cart.append(".claude/skills/assay/SKILL.md", "Ours.\n")
    assert [cart.assay("init", *more).code for more in (("--host", "claude"), ("--remove",))] == [0, 0]
    assert cart.read(".claude/skills/assay/SKILL.md").endswith("Ours.\n")


def test_it_detects_the_runner_and_the_agents(cart, monkeypatch):
    cart.sh("mkdir ../bin .gemini ~/.codex; ln -s $(which git python) ../bin")
    monkeypatch.setenv("PATH", str(cart.root.parent / "bin"))
    done = cart.assay("init", "--json").json
    assert done["hosts"] == ["codex", "gemini"]
    assert "-m pytest" in done["runner"]
    assert done["runner"] in cart.read("assay.toml")
    assert assay.freeze(cart.root).tests == 3


def test_the_mode_is_set_in_an_existing_configuration_and_taken_out_again(cart):
    cart.write({"assay.toml": "# ours\n[tests]\ntimeout = 3000\n"})
    assert cart.assay("init", "--host", "gemini", "--json").json["mode"] == "check"
    assert stop_timeout(host_named("gemini"), cart.root) == 3060
    cart.assay("init", "--remove")
    assert cart.read("assay.toml") == "# ours\n[tests]\ntimeout = 3000\n"


@pytest.mark.parametrize("name", [name for name in HOSTS if name != "opencode"])
def test_the_installed_command_guards_with_a_bare_path_and_blocks_nothing_once_assay_is_gone(frozen, name):
    install_files(frozen.root, [name], "project", "freeze", [])
    handlers = host_named(name).installed(read_settings_file(str(frozen.root / host_named(name).settings)))
    command = command_of(handlers[TOOL])
    how = {"cwd": frozen.root, "env": {"PATH": os.defpath}, "input": b""}
    done = subprocess.run(command, shell=True, capture_output=True, **how)
    assert b"GATE_CHANGE_BLOCKED" in done.stdout + done.stderr
    assert STOP in handlers
    gone = subprocess.run(command.replace("/assay", "/gone"), shell=True, capture_output=True, **how)
    assert gone.returncode == (0 if host_named(name).exit_code_blocks else 127)
    for handler in handlers.values() if name == "gemini" else ():  # it takes any failure for a denial
        assert subprocess.run(command_of(handler).replace("/assay", "/gone"), shell=True, **how).returncode == 0
    assay.unfreeze(frozen.root, reason="over")
    allowed = subprocess.run(command, shell=True, capture_output=True, **how)
    assert {allowed.stdout, gone.stdout} == {b'{"permission":"allow"}\n' if name == "cursor" else b""}


def test_turning_the_guard_on_does_not_spoil_an_open_task_and_it_cannot_be_turned_off_during_one(frozen):
    assert frozen.assay("init", "--host", "all").code == 0
    assert frozen.assay("init", "--remove").code == 1
    assert frozen.tool("Bash", command="rm -r .claude") == "GATE_CHANGE_BLOCKED"
    frozen.fix()
    frozen.sh("rm .codex/hooks.json")
    assert frozen.verify().findings("seal") == [("removed", ".codex/hooks.json")]
    assert frozen.assay("restore").code == 0
    assert frozen.verify().outcome == "proceed"


def test_it_guards_at_once_and_its_own_files_need_no_person(cart):
    cart.fix()
    cart.sh("git commit -qam fix")
    done = cart.assay("init", "--host", "all", "--with", "all", "--json").json
    assert done["mode"] == "check"
    assert done["tests"]["message"] == "they start: 3 passed"
    assert cart.assay("check").code == 0


def test_init_and_doctor_say_that_the_tests_do_not_start(cart):
    cart.write({"assay.toml": '[tests]\ncommand = "python -S -m pytest"\n'})
    answer = cart.assay("init", "--host", "claude")
    assert answer.code == 0
    assert "no turn can be judged" in answer.out
    assert "No module named pytest" in problems(cart)


def test_doctor_says_when_each_hook_last_fired(cart):
    assert "assay init" in problems(cart)
    cart.assay("init", "--host", "all")
    assert problems(cart) == ""
    assert "never fired" in cart.assay("doctor").out
    cart.tool("Read", file_path=TESTS)
    fired = {check["subject"] for check in cart.assay("doctor", "--json").json["checks"] if check["last_fired"]}
    assert fired == {"claude"}


@pytest.mark.parametrize(
    ("host", "script", "words"),
    [
        ("claude", "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json", "disableAllHooks"),
        ("claude", f"sed -i 's|/assay|/moved/assay|g' {CLAUDE}", "does not run"),
        ("claude", f"sed -i 's/PreToolUse/PostToolUse/' {CLAUDE}", "no PreToolUse hook"),
        ("claude", f"sed -i '1i // mine' {CLAUDE}", "not valid JSON"),
        ("claude", f'sed -i \'s/"hooks": \\[$/"matcher": "Read", &/\' {CLAUDE}', "only some tools"),
        ("claude", "echo 'mode = 1' > assay.toml", "assay.toml"),
        ("codex", "mkdir ~/.codex", "trust"),
        ("codex", "printf '[features]\\nhooks = false' > .codex/config.toml", "features.hooks"),
        ("gemini", 'mkdir ~/.gemini; echo \'{"hooksConfig": {"enabled": false}}\' > ~/.gemini/settings.json', "off"),
        ("copilot", "mkdir ~/.copilot", "trust"),
        ("opencode", "sed -i 's|/assay|/moved/assay|' .opencode/plugins/assay.js", "does not run"),
    ],
)
def test_doctor_names_what_keeps_the_guard_off(cart, host, script, words):
    install_files(cart.root, [host], "project", None, [])
    cart.sh(script)
    assert words in problems(cart)


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/,}:é', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
)


@given(st.dictionaries(st.text("ab", max_size=2), VALUES, min_size=1), VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_adding_to_json_and_removing_again_gives_the_same_text(document, value, indent):
    text = json.dumps(document, indent=indent)
    more = add_member(text, (), "new", value)
    assert json.loads(more) == document | {"new": value}
    assert remove_member(more, ("new",)) == text
    first = next(iter(document))
    assert json.loads(remove_member(text, (first,))) == {key: value for key, value in document.items() if key != first}
