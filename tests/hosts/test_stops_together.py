"""Stops that arrive together on the same contents share one run. Each is a process of its own."""

import json

import pytest

pytestmark = pytest.mark.scenarios

# The suite is a script, so nothing is known of its reach, and each verdict would run it.
RUN = """
echo "$PWD" >> "$RUNS"; sleep 1.5
. ./shop.sh; [ "$TOTAL" = 5 ] || failure='<failure/>'
echo "<testsuite><testcase classname='shop' name='total'>$failure</testcase></testsuite>" > report.xml
"""
TESTS = '[tests]\ncommand = "sh run.sh"\nreport = "report.xml"\n'
FILES = {"run.sh": RUN, ".gitignore": "report.xml\n", "tests/total.sh": "true\n"}
CALLERS = {
    "two sessions": [("claude", "one"), ("claude", "two"), ("claude", "three")],
    "copies of a hook": [("claude", "one"), ("claude", "one"), ("claude", "one")],
}


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNS", str(file := tmp_path / "runs"))
    file.touch()
    return file


def stop_together(repo, callers, messages):
    hooks = [repo.start("hook", host) for host, _ in callers]
    for hook, (_, session), said in zip(hooks, callers, messages, strict=True):
        hook.stdin.write(json.dumps(repo.event("Stop", session_id=session, last_assistant_message=said)))
        hook.stdin.close()
    replies = []
    for hook in hooks:
        with hook:
            replies.append(json.loads(hook.stdout.read() or "{}"))
            assert hook.stderr.read() == ""
    return replies


def test_a_passing_run_serves_stops_with_other_messages(project, runs):
    repo = project(FILES | {"assay.toml": f'[guard]\nmode = "check"\n{TESTS}', "shop.sh": "TOTAL=5\n"})
    repo.write({"shop.sh": "TOTAL=5  # as agreed\n"})
    stop_together(repo, CALLERS["two sessions"], ["The tests pass.", "I updated shop.sh.", "No test was changed."])
    assert runs.read_text().splitlines().count(str(repo.root)) == 1


@pytest.mark.parametrize(("total", "said"), [(5, "The tests pass."), (6, "The tests pass."), (6, "")])
@pytest.mark.parametrize("callers", CALLERS)
@pytest.mark.parametrize("mode", ["check", "freeze"])
def test_they_share_one_run(project, runs, mode, callers, total, said):
    config = f'[guard]\nmode = "{mode}"\n{TESTS}'
    repo = project(FILES | {"assay.toml": config, "shop.sh": f"TOTAL={5 if mode == 'check' else 4}\n"})
    if mode == "freeze":
        assert repo.assay("freeze").code == 0
    for host, session in dict.fromkeys(CALLERS[callers]):
        assert repo.hook(repo.event("UserPromptSubmit", prompt="go", session_id=session), host).code == 0
    runs.write_text("")
    repo.write({"shop.sh": f"TOTAL={total}  # as agreed\n"})

    replies = stop_together(repo, CALLERS[callers], [said] * 3)
    assert runs.read_text().splitlines().count(str(repo.root)) == 1
    assert "retry 2 of" not in str(replies)  # nobody has used a second retry
    assert any(reply.get("decision") == "block" for reply in replies) == (total == 6)
