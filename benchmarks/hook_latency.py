"""One hook call beside `python -c pass` and agent-guard-hooks, with 10,000 frozen files and a million ledger entries.

Both tools are installed by pip into a fresh environment, as a user has them, so this needs PyPI.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from ledger_scale import fill
from measuring import ENV, commit_all, install, measure, medians, report, write
from sealing import CONFIG, REPORT

ROUNDS = 41
PEER = "agent-guard-hooks==0.7.0"
FROZEN = "packages/p7/tests/test_700.py"
QUICK = 2.5
PARSED = 4.5
# What is asked, whether it is denied, and the target.
CALLS = [
    ({"file_path": "src/a.py", "old_string": "1", "new_string": "2"}, False, QUICK),
    ({"file_path": FROZEN, "old_string": "1", "new_string": "2"}, True, QUICK),
    ({"command": "ls -la"}, False, QUICK),
    ({"command": "python -m pytest -q packages/p7/tests 2>&1 | tail -20"}, False, QUICK),
    ({"command": "sed -i s/1/2/ src/a.py && git add -A && git commit -m 'Fix it'"}, False, QUICK),
    ({"command": "cd packages/p7 && sed -i s/1/2/ tests/test_7*.py"}, True, PARSED),
    ({"command": "rm -rf packages/p7"}, True, PARSED),
    ({"command": f"python -c \"open('{FROZEN}', 'w')\""}, True, PARSED),
    ({"command": "find packages/p7 -name '*.py' | xargs rm"}, True, PARSED),
]


def main():
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "repo")
        programs = install(Path(folder, "env"), PEER)
        payload = Path(folder, "payload")
        ENV["HOME"] = folder  # the peer keeps a log there
        write(repo, ((f"packages/p{n // 100}/tests/test_{n}.py", "assert 1\n") for n in range(10_000)))
        write(repo, (("assay.toml", CONFIG), ("canned.txt", REPORT), ("src/a.py", "N = 1\n")))
        commit_all(repo)
        fill(repo / ".git/assay")
        measure((programs / "assay", "freeze"), repo)
        os.sync()

        def timed(*command, expect=0):
            with payload.open() as stdin:
                return measure(command, repo, stdin, expect)[0]

        met = []
        for arguments, is_denied, target in CALLS:
            tool, peer = ("Bash", "hook-bashwrite") if "command" in arguments else ("Edit", "hook-tamper")
            event = {"session_id": "s", "cwd": str(repo), "hook_event_name": "PreToolUse"}
            payload.write_text(json.dumps(event | {"tool_name": tool, "tool_input": arguments}))
            bare, ours, theirs = medians(
                (
                    timed(programs / "python", "-c", "pass"),
                    timed(programs / "assay", "hook", "claude", expect=2 * is_denied),
                    timed(programs / "agent-guard", peer, expect=None),
                )
                for _ in range(ROUNDS)
            )
            what = f"{'deny ' if is_denied else 'allow'} {arguments.get('command', 'Edit')}"
            context = f"{ours * 1000:.0f} ms beside {bare * 1000:.0f} ms; the peer {theirs / bare:.2f}x"
            met.append(report(what, ours / bare, target, "x", context))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
