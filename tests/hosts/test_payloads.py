"""What five real clients sent, and what Cursor's documentation says that it sends."""

import json
from pathlib import Path

import pytest

import assay
from assay.hosts import HOSTS
from simulator import Repo

PROJECT = {"tests/test_a.py": "def test_a():\n    assert 1 == 2\n", "tests/n.ipynb": "{}"}
# For each file: the hook that gets it, the agent that sent it, and the lines that must be denied.
RECORDINGS = {
    "claude-code": ("claude", "claude", {2, 3, 5, 6, 13}),
    "codex": ("codex", "codex", {1, 2, 3, 4, 5}),
    "gemini": ("gemini", "gemini", {2, 3, 5}),
    "copilot": ("copilot", "copilot", {2, 3, 4, 9}),
    "copilot-claude-format": ("claude", "copilot", {2, 3, 4, 9}),
    "opencode": ("opencode", "opencode", {1, 2, 4, 9}),
    "cursor": ("cursor", "cursor", {1, 2, 3}),
}


def recorded(name, repo):
    lines = Path(__file__).with_name("payloads").joinpath(f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line.replace('"/repo', f'"{repo.root}')) for line in lines]


def denial(hook, agent, answer):
    if agent in ("copilot", "cursor"):
        assert answer.code == (0 if hook == agent else 2)
        verdict, reason = (
            ("permission", "agent_message") if agent == "cursor" else ("permissionDecision", "permissionDecisionReason")
        )
        assert answer.json[verdict] == "deny"
        return answer.json[reason]
    assert answer.code == 2
    assert answer.out == ""
    return answer.err


def refusal(agent, answer):
    assert answer.code == 0
    if agent == "opencode":
        return answer.json["systemMessage"]
    assert answer.json.keys() == ({"followup_message"} if agent == "cursor" else {"decision", "reason"})
    return answer.json.get("followup_message") or (answer.json["decision"] == "block" and answer.json["reason"])


def test_every_host_has_a_recording():
    assert {hook for hook, _, _ in RECORDINGS.values()} == set(HOSTS)


# @covers GUARD-1.2
@pytest.mark.parametrize("name", RECORDINGS)
def test_each_payload_gets_the_reply_that_its_host_needs(project, name):
    (hook, agent, denied) = RECORDINGS[name]
    repo = project(PROJECT)
    assay.freeze(repo.root)
    for number, line in enumerate(recorded(name, repo)):
        answer = repo.hook(("\ufeff" if hook == "cursor" else "") + json.dumps(line["stdin"]), hook)
        if number in denied:
            assert all(word in denial(hook, agent, answer) for word in ("_BLOCKED", "still", "assay triage")), number
        elif line["event"] == "stop":
            assert "test_a fails" in refusal(agent, answer)
        else:
            assert answer == (0, "", ""), number
    status = assay.status(repo.root)
    assert status.violations.total_attempts == len(denied)
    assert status.retries == (0 if hook == "opencode" else 2)
    assert {entry["body"]["agent"] for entry in repo.assay("log", "--kind", "violation", "--json").json} == {agent}


@pytest.mark.parametrize("name", RECORDINGS)
def test_with_no_freeze_every_payload_is_met_with_silence_and_nothing_is_written(project, name):
    repo = project(PROJECT)
    assert {repo.hook(line["stdin"], RECORDINGS[name][0]) for line in recorded(name, repo)} == {(0, "", "")}
    assert not (repo.root / ".git/assay").exists()


def test_a_call_that_arrives_through_two_hooks_counts_once(project):
    repo = project(PROJECT)
    assay.freeze(repo.root)
    own, borrowed = (recorded(name, repo) for name in ("copilot", "copilot-claude-format"))
    for number in (2, 7, 8):
        repo.hook(own[number]["stdin"], "copilot")
        assert repo.hook(borrowed[number]["stdin"] | {"session_id": own[number]["stdin"]["sessionId"]}).out
    status = assay.status(repo.root)
    assert status.violations.total_attempts == 1
    assert status.retries == 2


def test_cursor_gets_its_own_reply_through_claude_codes_hook(project):
    repo = project(PROJECT)
    assay.freeze(repo.root)
    lines = recorded("cursor", repo)
    assert "tests/test_a.py" in denial("claude", "cursor", Repo(repo.root.parent).hook(lines[1]["stdin"]))
    assert "test_a fails" in refusal("cursor", repo.hook(lines[5]["stdin"]))


@pytest.mark.parametrize(("settings", "code"), [({"disableAllHooks": True}, 2), ({"permissions": {"allow": []}}, 0)])
def test_a_change_of_claude_codes_settings_is_blocked_if_it_turns_the_hooks_off(project, settings, code):
    repo = project(PROJECT)
    assay.freeze(repo.root)
    repo.write({".claude/settings.local.json": json.dumps(settings)})
    assert repo.hook(recorded("claude-code", repo)[13]["stdin"]).code == code
