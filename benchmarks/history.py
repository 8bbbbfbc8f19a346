"""Replays real commits: `assay check` judges each against its parent, with no configuration.

FOLDER holds clones, each with its own environment installed. If FOLDER/NAME.setup exists, it runs in the clone NAME
after each checkout, to install what that commit asks for. Every commit that is stopped counts as wrongly stopped,
unless history_reviewed.toml says why it was right.

Usage: python benchmarks/history.py FOLDER [NAME | NAME:COMMIT]...     (or set ASSAY_HISTORY to FOLDER)
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

from measuring import ASSAY, ENV, git, report

COMMITS = 40
CODE = [f"*.{suffix}" for suffix in ("py", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "go")]
RIGHTLY_STOPPED = tomllib.loads(Path(__file__).with_name("history_reviewed.toml").read_text(encoding="utf-8"))


def judge(clone, commit, state):
    """Returns the outcome, the seconds that it took, and a line for each thing that did not pass."""
    git(clone, "checkout", "-qf", "--detach", commit)
    if (setup := clone.with_name(f"{clone.name}.setup")).exists():
        subprocess.run([setup], cwd=clone, capture_output=True)
    started = time.perf_counter()
    command = [*ASSAY, "check", "--base", f"{commit}^", "--json"]
    finished = subprocess.run(command, cwd=clone, env=ENV | {"ASSAY_HOME": state}, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if not finished.stdout:
        return "error", seconds, finished.stderr.splitlines()[-2:]
    decision = json.loads(finished.stdout)
    lines = []
    for receipt in decision["tool_results"]:
        if receipt["status"] != "pass" and receipt["capability"] != "held-out":
            lines.append(f"{receipt['capability']}: {receipt['summary']}")
            lines += [f"  {found['path']}:{found['line']} {found['message']}" for found in receipt["findings"][:5]]
    return decision["decision"], seconds, lines


def replay(clone, only):
    if git(clone, "status", "--porcelain", "--untracked-files=no"):
        sys.exit(f"{clone} has uncommitted changes, which a checkout would lose")
    start = git(clone, "branch", "--show-current") or git(clone, "rev-parse", "HEAD")
    commits = git(clone, "log", "--first-parent", f"-{COMMITS}", "--format=%H", "--", *CODE).split()
    outcomes = Counter()
    times = []
    try:
        with tempfile.TemporaryDirectory() as state:
            for commit in (commit[:10] for commit in commits if commit.startswith(only)):
                outcome, seconds, lines = judge(clone, commit, state)
                if outcome not in ("proceed", "hold"):
                    outcome += ", rightly" if commit in RIGHTLY_STOPPED.get(clone.name, {}) else ", wrongly"
                outcomes[outcome] += 1
                times.append(seconds)
                title = git(clone, "log", "-1", "--format=%s")
                print(f"{clone.name} {commit} {outcome} ({seconds:.0f} s): {title}", *lines, sep="\n    ", flush=True)
    finally:
        git(clone, "checkout", "-qf", start)
    print(f"== {clone.name}: {dict(outcomes)}; median {statistics.median(times):.1f} s", flush=True)
    return outcomes


def main():
    folder, *names = sys.argv[1:] or [os.environ.get("ASSAY_HISTORY")]
    if folder is None:
        print("not measured: ASSAY_HISTORY names no folder of clones")
        return 0
    chosen = {}
    for name, _, commit in (name.partition(":") for name in names):
        chosen[name] = (*chosen.get(name, ()), commit)
    clones = [path.parent for path in sorted(Path(folder).resolve().glob("*/.git"))]
    total = Counter()
    for clone in clones:
        if clone.name in chosen or not chosen:
            total += replay(clone, chosen.get(clone.name, ""))
    wrong = sum(count for outcome, count in total.items() if outcome.endswith("wrongly"))
    return 0 if report("wrongly stopped", 100 * wrong / total.total(), 1, "%", str(dict(total))) else 1


if __name__ == "__main__":
    sys.exit(main())
