"""One hook call beside `python -c pass`.

The hook before a tool is timed under a freeze of 10,000 files with a million ledger entries, beside agent-guard-hooks
too. The hooks of check mode are timed in a project of 20,000 files. Both tools are installed by pip into a fresh
environment, as a user has them, so this needs PyPI.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from growth import generated_project
from ledger_scale import fill
from measuring import ENV, commit_all, install, measure, medians, report, write
from sealing import CONFIG, REPORT

ROUNDS = 41
PEER = "agent-guard-hooks==0.7.0"
FROZEN = "packages/p7/tests/test_700.py"
ALLOWED = 2
DENIED = 2.5  # it also hides secrets in its reason, and flushes a note to the disk
PARSED = 4.5
TURN = 10
EDIT = {"file_path": "src/a.py", "old_string": "1", "new_string": "2"}
# What is asked, whether it is denied, and the target.
CALLS = [
    (EDIT, False, ALLOWED),
    (EDIT | {"file_path": FROZEN}, True, DENIED),
    ({"command": "ls -la"}, False, ALLOWED),
    ({"command": "python -m pytest -q packages/p7/tests 2>&1 | tail -20"}, False, ALLOWED),
    ({"command": "sed -i s/1/2/ src/a.py && git add -A && git commit -m 'Fix it'"}, False, ALLOWED),
    ({"command": "cd packages/p7 && sed -i s/1/2/ tests/test_7*.py"}, True, PARSED),
    ({"command": "rm -rf packages/p7"}, True, PARSED),
    ({"command": f"python -c \"open('{FROZEN}', 'w')\""}, True, PARSED),
    ({"command": "find packages/p7 -name '*.py' | xargs rm"}, True, PARSED),
]
PLAIN_MESSAGE = "I updated README.md, and fixed a typo in its first paragraph."
READ_MESSAGE = "I updated README.md to say how to run the tests."  # its words call for the rules that read a message


class Caller:
    """Calls programs in a repository as a coding agent does, with an event on their input."""

    def __init__(self, programs, repo):
        self._programs = programs
        self._repo = repo
        self._payload = repo.with_suffix(".json")
        self._payload.touch()

    def event(self, name, **fields):
        event = {"session_id": "s", "cwd": str(self._repo), "hook_event_name": name}
        self._payload.write_text(json.dumps(event | fields))
        return self

    def timed(self, program, *arguments, expect=0):
        with self._payload.open() as stdin:
            return measure((self._programs / program, *arguments), self._repo, stdin, expect)[0]

    def hook(self, expect=0):
        return self.timed("assay", "hook", "claude", expect=expect)

    def bare(self):
        return self.timed("python", "-c", "pass")

    def reply(self):
        with self._payload.open() as stdin:
            command = (self._programs / "assay", "hook", "claude")
            return subprocess.check_output(command, cwd=self._repo, env=ENV, stdin=stdin, text=True)


def under_a_freeze(programs, repo):
    write(repo, ((f"packages/p{n // 100}/tests/test_{n}.py", "assert 1\n") for n in range(10_000)))
    write(repo, (("assay.toml", CONFIG), ("canned.txt", REPORT), ("src/a.py", "N = 1\n")))
    commit_all(repo)
    fill(repo / ".git/assay")
    measure((programs / "assay", "freeze"), repo)
    os.sync()
    caller = Caller(programs, repo)
    for arguments, is_denied, target in CALLS:
        tool, peer = ("Bash", "hook-bashwrite") if "command" in arguments else ("Edit", "hook-tamper")
        caller.event("PreToolUse", tool_name=tool, tool_input=arguments)
        bare, ours, theirs = medians(
            (caller.bare(), caller.hook(2 if is_denied else 0), caller.timed("agent-guard", peer, expect=None))
            for _ in range(ROUNDS)
        )
        what = f"{'deny ' if is_denied else 'allow'} {arguments.get('command', 'Edit')}"
        context = f"{ours * 1000:.0f} ms beside {bare * 1000:.0f} ms; the peer {theirs / bare:.2f}x"
        yield report(what, ours / bare, target, "x", context)


def in_check_mode(programs, repo):
    generated_project(repo, modules=20_000, tests=10)
    caller = Caller(programs, repo)

    def edit(name):
        with (repo / name).open("a") as file:
            file.write("# more\n")

    def prompt():
        return caller.event("UserPromptSubmit", prompt="go").hook()

    def stop_after_prose(said):
        edit("README.md")
        return caller.event("Stop", last_assistant_message=said)

    def turn(said):
        return (
            prompt(),
            caller.event("PreToolUse", tool_name="Edit", tool_input=EDIT).hook(),
            stop_after_prose(said).hook(),
        )

    prompt()
    stop_after_prose("").hook()  # the first stop learns what the tests read
    prompt()
    if "only prose changed" not in (reply := stop_after_prose(PLAIN_MESSAGE).reply()):
        sys.exit(f"the stop did not accept the prose: {reply}")
    os.sync()
    bare, *times = medians((caller.bare(), *turn(PLAIN_MESSAGE), turn(READ_MESSAGE)[2]) for _ in range(ROUNDS))
    rows = [
        ("the hook before a prompt", TURN),
        ("the hook before a tool", ALLOWED),
        ("a stop after a change of prose", TURN),
        ("the same, with a message that speaks of tests", None),
    ]

    def prompt_after_an_edit():
        edit("shop/p0/m1.py")
        seconds = prompt()
        caller.event("Stop").hook()
        return (seconds,)

    times += medians(prompt_after_an_edit() for _ in range(ROUNDS))
    rows.append(("the hook before a prompt, after a person's edit", TURN))
    for (what, target), ours in zip(rows, times, strict=True):
        yield report(
            f"check mode: {what}", ours / bare, target, "x", f"{ours * 1000:.0f} ms beside {bare * 1000:.0f} ms"
        )


def main():
    with tempfile.TemporaryDirectory() as folder:
        programs = install(Path(folder, "env"), PEER)
        ENV["HOME"] = folder  # the peer keeps a log there
        met = [*in_check_mode(programs, Path(folder, "checked")), *under_a_freeze(programs, Path(folder, "frozen"))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
