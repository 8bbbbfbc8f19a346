"""`assay check` and the stop hook beside the bare suite, on real projects whose tests compute. No checker runs.

FOLDER keeps the clones and their environments.

Usage: python benchmarks/selection_speed.py FOLDER [NAME]...     (or set ASSAY_SELECTION to FOLDER)
"""

import ast
import json
import math
import os
import random
import statistics
import sys
import time
from pathlib import Path

from measuring import commit_all, git, report
from real_projects import PYTEST, Clone, Project, chosen, inventory
from seeded_faults import FUNCTIONS

# Suites of 20 s or more, whose last commits are replayed.
LONG = (
    Project("pypa/packaging", "053c884615f2e83d80705251b447769ec2599653", "src", ("pretend", "tomli_w", "hypothesis")),
    Project("pylint-dev/astroid", "94b7090f1324e998a78372343e8452ab70b9280c", "astroid", ("typing_extensions",)),
    Project("python-rope/rope", "5ad2c6a8942878d7b9b96d6f204e993bb2cee7ea", "rope", ("pytest-timeout",)),
)
# Shorter suites, in which one function changes at a time.
SHORT = (
    Project("pallets/click", "2c8cd3ac958a7eb316d67f2d316c27086c4c0369", "src"),
    Project("more-itertools/more-itertools", "c2859de7ae7b791b77c33462a58f81f9a4d9d5d6", "more_itertools"),
)
COMMITS = 8
EDITS = 9


def timed(call, *arguments, **options):
    started = time.perf_counter()
    finished = call(*arguments, **options)
    return time.perf_counter() - started, finished


def bare(clone):
    seconds, finished = timed(clone.run, *PYTEST)
    if finished.returncode not in (0, 1):
        sys.exit(f"the tests of {clone.project.name} do not run:\n{finished.stdout[-2000:]}")
    print(f"{clone.project.name} bare ({seconds:.1f} s): {finished.stdout.splitlines()[-1]}", flush=True)
    return seconds


def check(clone, *options):
    """Judges the commit that is checked out. A check that decides nothing can be quick, so it counts as endless."""
    seconds, finished = timed(clone.assay, "check", "--base=HEAD^", "--json", *options)
    decision = json.loads(finished.stdout or "{}").get("decision")
    commit = git(clone.root, "log", "-1", "--format=%h %<(50,trunc)%s").strip()
    what = " ".join((clone.project.name, "check", *options))
    tests = inventory(finished)
    print(f"{what} ({seconds:.1f} s) {commit}: {decision};", tests["summary"], *tests.get("notes", ()), flush=True)
    return math.inf if decision in (None, "hold") else seconds


def replay(clone):
    """Returns whether the targets of plain `check` are met, and each commit's ratio and whether it changes code."""
    name = clone.project.name
    log = ("log", "--first-parent", "--format=%H", clone.project.commit)
    history = git(clone.root, *log).split()
    with_code = git(clone.root, *log, "--", "*.py").split()
    first = next(commit for commit in history[COMMITS:] if commit in with_code)

    clone.check_out(first)
    clone.run(*PYTEST, "--collect-only")  # writes the bytecode
    bare_before = bare(clone)
    clone.check_out(first)
    clone.forget()
    cold = check(clone)
    times = {}
    for commit in reversed(history[: history.index(first)]):
        clone.check_out(commit)
        if commit == with_code[0]:  # each kind of check must find the base known, and the change new
            clone.save_state()
            plain = check(clone)
            clone.check_out(commit)
            clone.restore_state()
        times[commit] = check(clone, "--affected")
    bare_after = bare(clone)

    met = [
        report(f"the first check, {name}", cold / bare_before, 2.5, "x", f"beside {bare_before:.1f} s"),
        report(f"check with the base known, {name}", plain / bare_after, 1.3, "x", f"beside {bare_after:.1f} s"),
    ]
    quicker = min(bare_before, bare_after)
    ratios = [(times[commit] / quicker, commit in with_code) for commit in history[:COMMITS]]
    report_commits(name, ratios, None)
    return all(met), ratios


def report_commits(name, ratios, target):
    every = [ratio for ratio, _ in ratios]
    of_code = [ratio for ratio, changes_code in ratios if changes_code]
    context = f"median of {len(every)} commits; mean {statistics.mean(every):.2f}x"
    is_met = report(f"--affected, {name}", statistics.median(every), target, "x", context)
    if of_code:
        context = f"median of {len(of_code)} commits"
        report(f"--affected where code changes, {name}", statistics.median(of_code), None, "x", context)
    return is_met


def first_statements(clone):
    """The first statement of each function in the source, with its file."""
    for path in (path for path in clone.files(clone.project.source) if path.endswith(".py")):
        for function in ast.walk(ast.parse((clone.root / path).read_bytes())):
            if isinstance(function, FUNCTIONS):
                body = function.body[1:] if ast.get_docstring(function) else function.body
                if body and ast.unparse(body[0]) != "...":
                    yield path, min((body[0], *getattr(body[0], "decorator_list", ())), key=lambda node: node.lineno)


def change_a_function(clone, chance):
    """Adds a statement that changes no result."""
    path, statement = chance.choice(list(first_statements(clone)))
    lines = (clone.root / path).read_bytes().splitlines(keepends=True)
    line = lines[statement.lineno - 1]
    lines.insert(statement.lineno - 1, line.removesuffix(line.lstrip()) + b"_edited = True\n")
    clone.write(path, b"".join(lines))


def affected_after_an_edit(clone, chance):
    change_a_function(clone, chance)
    commit_all(clone.root)
    return check(clone, "--affected")


def stop_after_an_edit(clone, chance):
    def hook(event, **fields):
        payload = {"session_id": "s", "cwd": str(clone.root), "hook_event_name": event, **fields}
        return clone.assay("hook", "claude", stdin=json.dumps(payload))

    hook("UserPromptSubmit", prompt="go")
    change_a_function(clone, chance)
    seconds, finished = timed(hook, "Stop")
    reply = " ".join(f"{finished.stdout} {finished.stderr}".split())
    print(f"{clone.project.name} stop ({seconds:.1f} s): {reply[:200]}", flush=True)
    has_passed = finished.returncode == 0 and "passed" in reply and "block" not in reply
    return seconds if has_passed else math.inf


def one_function(clone):
    """Both ways get the same edits, one on top of another."""
    clone.run(*PYTEST, "--collect-only")
    alone = statistics.median(bare(clone) for _ in range(3))
    met = []
    for what, after_an_edit in {"--affected": affected_after_an_edit, "a stop": stop_after_an_edit}.items():
        clone.check_out(clone.project.commit)
        clone.write("assay.toml", b'[guard]\nmode = "check"\n')
        commit_all(clone.root)
        clone.forget()
        chance = random.Random(1)
        after_an_edit(clone, chance)  # makes the base known
        ratios = [after_an_edit(clone, chance) / alone for _ in range(EDITS)]
        context = f"median of {EDITS}, from {min(ratios):.2f}x to {max(ratios):.2f}x; beside {alone:.1f} s"
        met.append(
            report(f"{what} for one function, {clone.project.name}", statistics.median(ratios), 0.5, "x", context)
        )
    return all(met)


def main():
    folder, *names = sys.argv[1:] or [os.environ.get("ASSAY_SELECTION")]
    if folder is None:
        print("not measured: ASSAY_SELECTION names no work folder")
        return 0
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    met = []
    ratios = []
    for project in chosen((*SHORT, *LONG), names):
        clone = Clone(folder, project)
        if project in SHORT:
            met.append(one_function(clone))
        else:
            is_met, more = replay(clone)
            met.append(is_met)
            ratios += more
    if ratios:
        met.append(report_commits("all projects", ratios, 0.3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
