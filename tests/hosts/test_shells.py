"""The commands that `init` writes, run by real shells in the ways that the coding agents run them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay.code_gate.edits.own_setup import only_sets_up_assay
from assay.guard import hook_lines
from assay.hosts import host_named
from assay.hosts.protocol import CONFIG, TOOL, command_of, handlers_in
from assay.install.hooks import with_hooks
from simulator import CART, TESTS

HOSTS = ["claude", "codex", "gemini", "copilot", "cursor"]
SHELLS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("sh", "bash", "zsh", "pwsh")]
if sys.platform == "win32":
    SHELLS.append("powershell")
ASSAY = Path(shutil.which("assay", path=Path(sys.executable).parent))
ALLOW = '{"permission":"allow"}'


def handlers(name, program):
    host = host_named(name)
    return host.installed(json.loads(with_hooks("", Path("settings.json"), host, [program], 600)))


def run(shell, handler, payload, root, as_cursor=False):
    is_powershell = shell in ("pwsh", "powershell")
    line = handler.get("powershell", command_of(handler)) if is_powershell else command_of(handler)
    text = json.dumps(payload)
    if as_cursor and is_powershell:
        line, text = f"'{text}' | & {{ $input | {line} }}", ""
    elif as_cursor:
        line, text = f"{line} <<'END'\n{text}\nEND", ""
    options = ("-NoProfile", "-NonInteractive", "-Command") if is_powershell else ("-c",)
    command = [shutil.which(shell), *options, line]
    return subprocess.run(command, input=text, cwd=root, capture_output=True, encoding="utf-8", timeout=60)


def writing(name, repo, path):
    arguments = {"file_path": str(repo.root / path), "content": "é"}
    if name == "copilot":
        return {"sessionId": "s", "cwd": str(repo.root), "toolName": "create", "toolArgs": arguments}
    return repo.event(host_named(name).events[0][0], tool_name="Write", tool_input=arguments)


def denies(name, done):
    if done.returncode == 2:
        return name not in ("copilot", "cursor") and done.stdout == "" and "TEST_EDIT_BLOCKED" in done.stderr
    reply = json.loads(done.stdout)
    key = "permission" if name == "cursor" else "permissionDecision"
    return done.returncode == 0 and reply.get("hookSpecificOutput", reply)[key] == "deny"


@pytest.mark.scenarios
@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("name", HOSTS)
def test_a_committed_hook_denies_and_allows_and_blocks_nothing_where_assay_is_missing(frozen_copy, name, shell):
    repo = frozen_copy(CART)
    handler = handlers(name, "assay")[TOOL]
    how = {"root": repo.root, "as_cursor": name == "cursor"}
    assert denies(name, run(shell, handler, writing(name, repo, TESTS), **how))
    quiet = (0, ALLOW if name == "cursor" else "", "")
    allowed = run(shell, handler, writing(name, repo, "notes.txt"), **how)
    assert (allowed.returncode, allowed.stdout.strip(), allowed.stderr) == quiet
    missing = run(shell, handlers(name, "/nowhere/assay")[TOOL], writing(name, repo, TESTS), **how)
    if name == "codex":  # it shows any other failure, and goes on
        assert missing.returncode not in (0, 2)
    else:
        assert (missing.returncode, missing.stdout.strip(), missing.stderr) == quiet


@pytest.mark.scenarios
@pytest.mark.parametrize("shell", SHELLS)
def test_a_program_in_an_awkward_folder_denies_a_change_of_settings(frozen_copy, tmp_path, shell):
    repo = frozen_copy(CART)
    folder = tmp_path / "O'Neil's $HOME; `é` (x86) #1"
    folder.mkdir()
    handler = handlers("claude", Path(shutil.copy(ASSAY, folder)).as_posix())[CONFIG]
    repo.write({".claude/settings.local.json": '{"disableAllHooks": true}'})
    payload = repo.event("ConfigChange", file_path=str(repo.root / ".claude/settings.local.json"))
    done = run(shell, handler, payload, repo.root)
    assert done.returncode == 2, done.stderr
    assert done.stderr.startswith("GATE_CHANGE_BLOCKED")


@pytest.mark.parametrize("name", HOSTS)
@pytest.mark.parametrize(
    ("program", "earlier"),
    [
        ("assay", "assay hook {}"),
        ("assay", "command -v assay >/dev/null || exit 0; exec assay hook {}"),
        ("/a b/assay", "command -v '/a b/assay' >/dev/null || exit 0; exec '/a b/assay' hook {}"),
        ("C:/a b/assay.EXE", '"C:/a b/assay.EXE" hook {}'),
        (
            "assay",
            f"command -v assay >/dev/null || {{ echo '{ALLOW}'; exit 0; }}; export ASSAY_FAILS_CLOSED=1; "
            "exec assay hook {}",
        ),
    ],
)
def test_init_renews_what_an_earlier_one_wrote_and_that_needs_no_person(name, program, earlier):
    host = host_named(name)
    current = with_hooks("", Path(host.settings), host, [program], 600)
    settings = json.loads(current)
    for handler in (handler for entries in settings["hooks"].values() for handler in handlers_in(entries)):
        handler["bash" if name == "copilot" else "command"] = earlier.replace("{}", name)
        handler.pop("powershell", None)
        handler.pop("env", None)
    old = json.dumps(settings)
    new = with_hooks(old, Path(host.settings), host, [program], 600)
    assert json.loads(new) == json.loads(current)
    assert new == old or only_sets_up_assay(host.settings, old.encode(), new.encode())


@given(folder=st.text("ab '\"$`;#é\\(", max_size=8), at=st.integers(0, 400))
def test_its_own_command_is_recognised_and_one_with_anything_added_is_not(folder, at):
    call = [f"/{folder}/assay", "hook", "claude"]
    line = hook_lines.portable(call)
    assert hook_lines.call_in(line) == call
    assert hook_lines.own_call({"command": line}) == call
    assert hook_lines.own_call({"command": f"{line[:at]}; exit 0;{line[at:]}"}) is None
    assert hook_lines.own_call({"bash": hook_lines.for_posix(call), "powershell": "exit 0"}) is None


def test_a_garbled_byte_order_mark_does_not_hide_the_call(frozen_copy):
    repo = frozen_copy(CART)
    answer = repo.hook("n++" + json.dumps(writing("cursor", repo, TESTS)), "cursor")
    assert json.loads(answer.out)["agent_message"].startswith("TEST_EDIT_BLOCKED")
