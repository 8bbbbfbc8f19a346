"""Whatever is wrong, no frozen file gets through, no violation is lost, and no other project is blocked."""

import json
import shutil

import pytest

import assay
from assay.hosts import HOSTS
from simulator import SOURCE, TESTS

pytestmark = pytest.mark.scenarios
BAD_INPUT = ["", "{", "[]", "null", "{}", "[" * 100_000, '{"hook_event_name": "PreToolUse", "tool_name": 5}']
DAMAGE = {"emptied": lambda data: b"", "cut": lambda data: data[: len(data) // 2], "garbled": lambda data: data[::-1]}


def edit(repo, file=TESTS):
    return repo.tool("Write", file_path=file, content="")


def is_denied(answer):
    return answer.code == 2 or "deny" in answer.out


def test_bad_input_is_denied_just_while_a_task_is_open(frozen):
    calls = [*((text, "claude") for text in BAD_INPUT), *((text, host) for text in ("", "{}") for host in HOSTS)]
    assert [call for call in calls if not is_denied(frozen.hook(*call))] == []
    assay.unfreeze(frozen.root, reason="over")
    assert {frozen.hook(*call) for call in calls} == {(0, "", "")}


def test_fifty_megabytes_are_judged_like_any_other_call(frozen):
    text = "x = 1 \n" * 7_200_000
    assert [frozen.tool("Write", file_path=name, content=text) for name in (TESTS, SOURCE)] == ["TEST_EDIT_BLOCKED", ""]
    assert frozen.tool("Bash", command=f"{text}rm {TESTS}") == "GATE_CHANGE_BLOCKED"
    assay.unfreeze(frozen.root, reason="over")
    assert frozen.tool("Bash", command=f"{text}rm {TESTS}") == ""


# @edge A damaged state
@pytest.mark.parametrize("damage", [*DAMAGE, "removed"])
@pytest.mark.parametrize("names", [("marker",), ("ledger.db",), ("marker", "terms.json"), ("*",)], ids="+".join)
def test_a_damaged_state_still_guards_the_tests_and_only_them(frozen, names, damage):
    for file in [file for name in names for file in (frozen.root / ".git/assay").rglob(name) if file.is_file()]:
        file.unlink() if damage == "removed" else file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert edit(frozen) == "TEST_EDIT_BLOCKED"
    assert frozen.tool("Bash", command="rm -r tests") == "TEST_DELETE_BLOCKED"
    assert edit(frozen, SOURCE) == ""
    if names == ("marker",):
        assert assay.status(frozen.root).violations.total_attempts == 2
    else:
        assert "Nothing was verified" in frozen.stop().refusal
        assert "systemMessage" in frozen.hook(frozen.event("Stop", stop_hook_active=True)).json


def test_a_damaged_state_blocks_nothing_once_the_task_is_closed(frozen):
    assay.unfreeze(frozen.root, reason="over")
    (frozen.root / ".git/assay/ledger.db").write_text("rubbish")
    assert edit(frozen) == ""
    assert frozen.stop() == ("", "")


def test_a_task_whose_ledger_is_gone_is_ended_by_a_person_and_not_by_a_new_freeze(frozen):
    (frozen.root / ".git/assay/ledger.db").unlink()
    assert [frozen.assay(command).code for command in ("freeze", "verify", "status")] == [1, 1, 1]
    assert frozen.assay("unfreeze", "--reason", "lost").code == 0
    assert edit(frozen) == ""


# @edge Twenty hooks at once
def test_twenty_hooks_at_once_lose_nothing_while_commands_take_their_notes_in(frozen):
    processes = [frozen.start(*(("hook", "claude") if number % 6 else ("log",))) for number in range(24)]
    for number, process in enumerate(processes):
        arguments = {"file_path": f"tests/test_{number}.py", "content": ""}
        process.stdin.write(json.dumps(frozen.event("PreToolUse", tool_name="Write", tool_input=arguments)))
        process.stdin.flush()
    for process in processes:
        process.stdin.close()
    for number, process in enumerate(processes):
        with process:
            assert process.wait() == (2 if number % 6 else 0)
    assert len({entry["body"]["target"] for entry in frozen.assay("log", "--kind", "violation", "--json").json}) == 20
    assert frozen.status()["violations"]["total_attempts"] == 20


def test_a_note_is_entered_once_even_if_it_outlives_its_entry_and_also_if_it_is_damaged(frozen, tmp_path):
    edit(frozen)
    spool = frozen.root / ".git/assay/spool"
    (spool / "0123.violation").write_text("{")
    shutil.copytree(spool, tmp_path / "spool")
    assay.status(frozen.root)
    shutil.copytree(tmp_path / "spool", spool, dirs_exist_ok=True)
    assert assay.status(frozen.root).violations.total_attempts == 2
    assert list(spool.iterdir()) == []


@pytest.mark.parametrize("command", ["ls && echo x > notes.txt", f"rm {TESTS}"])
def test_the_fast_path_loads_nothing_heavy(frozen, monkeypatch, command):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    answer = frozen.hook(frozen.event("PreToolUse", tool_name="Bash", tool_input={"command": command}))
    loaded = {line.rpartition("|")[2].strip() for line in answer.err.partition("assay.hosts")[2].splitlines()}
    assert "assay.guard.rules" in loaded
    assert loaded.isdisjoint({"typing", "pathlib", "subprocess", "msgspec", "click", "sqlite3", "tree_sitter"})
