"""Seeds faults in real projects. Where the whole suite fails, so must `assay check --affected`; testmon is the peer.

FOLDER keeps the clones, and what the whole suite and testmon made of each fault, so that a second run repeats only
Assay's part. Each miss of Assay's is printed, and saved there as a patch for `git apply`.
"""

import argparse
import fcntl
import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from measuring import ASSAY, at_least, git, report
from real_projects import PYTEST, Clone, Project, chosen, copy_folder, inventory, share_run
from seeded_faults import Fault, candidates

PROJECTS = (
    Project("andialbrecht/sqlparse", "60cdc649726bf1bc4f1b336050560b336da715ec", "sqlparse"),
    Project("PyCQA/pycodestyle", "d6c38543a95c3adec7958fc659f4081972a3f1d1", "pycodestyle.py"),
    Project("hukkin/tomli", "920e20b1cf495b63f6d4a6aa3cd5e4ff25f5f5a7", "src"),
    Project("pallets/itsdangerous", "672971d66a2ef9f85151e53283113f33d642dabd", "src", ("freezegun",)),
    Project("theskumar/python-dotenv", "bca6644d9aedbe287b792b756b3ae3d650cd0d3a", "src", ("click",)),
    Project("mahmoud/boltons", "967864f89791509f9eb36b22b4579d36b72a6df2", "boltons"),
    Project("prettytable/prettytable", "d7fd98561d004dce1f508ce7c6d75e9900e7d944", "src", ("pytest-lazy-fixtures",)),
)
DATA = {
    "sqlparse": ("tests/files",),
    "pycodestyle": ("testing/data",),
    "tomli": ("tests/data",),
}
IN_CHILD = {
    "sqlparse": ("sqlparse/__main__.py",),
    "python-dotenv": ("src/dotenv/cli.py",),
}
# These tests limit their own time, and so fail on a busy machine. Their failure is no catch.
UNSTEADY = "tests/test_dos_prevention.py"
# The faults to find in each project, if it has so many. A kind is given up after TRIES candidates for each.
WANTED = {
    "function": 30,
    "constant": 25,
    "default": 20,
    "data file": 25,
    "fixture": 20,
    "shared fixture": 15,
    "run in set-up": 15,
    "cached call": 10,
    "child process": 25,
}
TRIES = 3
TARGET = 500
# The findings that say that a test failed, or did not load or finish. An escalation alone is no catch.
FAILURES = ("failed", "broken", "test_first", "early_exit", "ended_early")
# A fault can loop or allocate for ever. The limit is on CPU time, so that other load changes no outcome.
LIMITED = ("sh", "-c", 'ulimit -t 20; ulimit -v 3000000; exec "$@"', "sh")
WAIT = 900  # seconds, for a fault that blocks
UNTIL_A_FAILURE = (*LIMITED, *PYTEST, "-x", "--tb=no", "-p", "no:cacheprovider")


class Outcome(NamedTuple):
    is_caught: bool
    share: float | None  # of the tests, selected to run; None if the fault stops pytest from collecting them


class Trial(NamedTuple):
    kind: str
    testmon: Outcome
    assay: Outcome | None


@contextmanager
def seeded(clone, fault):
    original = (clone.root / fault.path).read_bytes()
    clone.write(fault.path, fault.applied_to(original))
    try:
        yield
    finally:
        clone.write(fault.path, original)
        clone.check_out("HEAD")


class Peers:
    """The whole suite and testmon. What they say is kept in the work folder."""

    def __init__(self, folder, clone):
        self._clone = clone
        self._tools = str(folder / "testmon")
        self._folder = folder / f"{clone.project.name}.{clone.project.commit[:10]}"
        self._learnt = self._folder / "learnt"
        self._data = self._folder / "data"
        self._folder.mkdir(exist_ok=True)

    def lines_run(self, *options):
        return self._kept("".join(("lines", *options)), lambda: self._trace(options))

    def testmon_on(self, fault):
        """Returns None if the whole suite does not catch the fault."""
        outcome = self._kept(fault.digest, lambda: self._try(fault))
        return outcome and Outcome(*outcome)

    def _kept(self, name, compute):
        file = self._folder / f"{name}.json"
        if not file.exists():
            file.with_suffix(".draft").write_text(json.dumps(compute()))
            file.with_suffix(".draft").replace(file)
        return json.loads(file.read_text())

    def _trace(self, options):
        variables = {"PYTHONPATH": self._tools, "COVERAGE_FILE": str(self._folder / "coverage")}
        coverage = (PYTEST[0], "-m", "coverage")
        settings = (f"--rcfile={os.devnull}", "--include=./*", "--omit=.venv/*")
        _passed(self._clone.run(*coverage, "run", *settings, "-m", "pytest", *options, **variables))
        traced = json.loads(_passed(self._clone.run(*coverage, "json", *settings, "-i", "-o-", **variables)).stdout)
        return {path: file["executed_lines"] for path, file in traced["files"].items()}

    def _try(self, fault):
        if not self._learnt.exists():
            _passed(self._clone.run(*UNTIL_A_FAILURE))
            shutil.rmtree(self._data, ignore_errors=True)
            self._data.mkdir()
            (self._data / "tests").write_text(str(_selected(_passed(self._testmon()).stdout)))
            self._data.rename(self._learnt)
        with seeded(self._clone, fault):
            try:
                whole = self._clone.run(*UNTIL_A_FAILURE, timeout=WAIT)
            except subprocess.TimeoutExpired:
                return None
        if whole.returncode <= 0:  # it passed, or reached its limit before any test failed
            return None
        copy_folder(self._learnt, self._data)
        with seeded(self._clone, fault):
            finished = self._testmon()
        selected = _selected(finished.stdout)
        share = None if selected is None else min(1, selected / int((self._learnt / "tests").read_text()))
        return Outcome(finished.returncode not in (0, 5), share)  # pytest exits with 5 if no test is selected

    def _testmon(self):
        variables = {"PYTHONPATH": self._tools, "TESTMON_DATAFILE": str(self._data / "testmondata")}
        return self._clone.run(*UNTIL_A_FAILURE, "-v", "--testmon", timeout=WAIT, **variables)


def _selected(output):
    counts = re.search(r"(?m)^collected (\d+) items?(.*)", output)
    if counts is None or "error" in counts[2]:
        return None
    return int(selected[1] if (selected := re.search(r"(\d+) selected", counts[2])) else counts[1])


def _passed(finished):
    if finished.returncode:
        sys.exit(f"{finished.args} fails with no fault:\n{finished.stdout[-2000:]}{finished.stderr[-2000:]}")
    return finished


def caught_by_the_suite(peers, kind, faults):
    outcomes = ((fault, peers.testmon_on(fault)) for fault in faults[: WANTED[kind] * TRIES])
    return itertools.islice(((kind, fault, testmon) for fault, testmon in outcomes if testmon), WANTED[kind])


def in_turn(iterators):
    """Takes one from each in turn, so that a sample has every kind."""
    while iterators:
        iterator = iterators.pop(0)
        if (item := next(iterator, None)) is not None:
            iterators.append(iterator)
            yield item


def affected(clone, fault):
    clone.restore_state()
    with seeded(clone, fault):
        return inventory(
            clone.run(*LIMITED, *ASSAY, "check", "--affected", "--base=HEAD", f"--timeout={WAIT}", "--json")
        )


def teach_assay(clone):
    """Judging the pinned commit makes it known. A harmless change must then pass, or a catch would mean nothing."""
    clone.forget()
    clone.run(*LIMITED, *ASSAY, "check", "--base=HEAD^")
    clone.save_state()
    path = next(path for path in clone.files(clone.project.source) if path.endswith(".py"))
    end = (clone.root / path).stat().st_size
    receipt = affected(clone, Fault(path, end, end, "\nharmless = 1\n"))
    if receipt["status"] != "pass" and {finding["path"] for finding in receipt["findings"]} != {UNSTEADY}:
        sys.exit(f"{clone.project.name} does not pass with a harmless change: {receipt['summary']}")


def try_assay(clone, kind, fault):
    """Returns None if the whole suite, without its unsteady tests, does not catch the fault after all."""
    receipt = affected(clone, fault)
    is_caught = any(finding["code"] in FAILURES and finding["path"] != UNSTEADY for finding in receipt["findings"])
    if not is_caught:
        with seeded(clone, fault):
            # It has Assay's command line, since a fault may make the project read that.
            plain = (*LIMITED, PYTEST[0], "-m", "pytest")
            if clone.run(*plain, timeout=WAIT, PYTEST_ADDOPTS=f"--ignore={UNSTEADY}").returncode == 0:
                return None
        patch = clone.root.with_name(f"{clone.project.name}.missed.{fault.digest}.patch")
        with seeded(clone, fault):
            git(clone.root, "diff", f"--output={patch}")
        heading = f"Assay missed {patch} ({kind}): {receipt['summary']}"
        print(heading, patch.read_text(errors="replace"), sep="\n", flush=True)
    return Outcome(is_caught, share_run(receipt["summary"]))


def trials_of(project, options):
    with (options.folder / f"{project.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another run would seed its faults in the same clone
        clone = Clone(options.folder, project)
        peers = Peers(options.folder, clone)
        kinds = candidates(clone, DATA.get(project.name), IN_CHILD.get(project.name), peers.lines_run, options.seed)
        faults = in_turn([caught_by_the_suite(peers, kind, kinds[kind]) for kind in options.kind or WANTED])
        if not options.peers_only:
            teach_assay(clone)
        trials = [
            Trial(kind, testmon, None if options.peers_only else try_assay(clone, kind, fault))
            for kind, fault, testmon in itertools.islice(faults, options.limit)
        ]
    trials = [trial for trial in trials if trial.assay or options.peers_only]
    print(row(project.name, trials), flush=True)
    return trials


def row(name, trials):
    cells = [f"{name:<16}{len(trials):>4} faults"]
    for tool in ("assay", "testmon"):
        if outcomes := [getattr(trial, tool) for trial in trials if getattr(trial, tool)]:
            missed = sum(not outcome.is_caught for outcome in outcomes)
            # Both shares are over the same faults: those that let pytest collect the tests.
            shares = [getattr(trial, tool).share for trial in trials if trial.testmon.share is not None]
            ran = f"{statistics.mean(shares):>4.0%}" if shares else " n/a"
            cells.append(f"{tool} missed {missed:>3} and ran {ran}")
    return "; ".join(cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=os.environ.get("ASSAY_SELECTION"), type=Path)
    parser.add_argument("names", nargs="*", help="only these projects")
    parser.add_argument("--kind", action="append", choices=WANTED, help="only faults of this kind")
    parser.add_argument("--limit", type=int, help="at most so many faults in each project")
    parser.add_argument("--jobs", type=int, default=1, help="projects to run side by side")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers-only", action="store_true", help="leave out Assay's part")
    options = parser.parse_intermixed_args()
    if options.folder is None:
        print("not measured: ASSAY_SELECTION names no work folder")
        return 0
    options.folder = options.folder.resolve()
    options.folder.mkdir(parents=True, exist_ok=True)
    if not (tools := options.folder / "testmon").exists():  # apart, so that no other run of pytest loads it
        install = ("pip", "install", "-q", "--no-deps", "--target", tools, "pytest-testmon==2.4.*", "coverage")
        subprocess.run((sys.executable, "-m", *install), check=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        by_project = pool.map(lambda project: trials_of(project, options), chosen(PROJECTS, options.names))
        trials = list(itertools.chain.from_iterable(by_project))
    print()
    for kind in WANTED:
        if of_kind := [trial for trial in trials if trial.kind == kind]:
            print(row(kind, of_kind))
    print(row("all", trials))
    is_sample = options.names or options.kind or options.limit
    met = [at_least("faults that the whole suite catches", len(trials), None if is_sample else TARGET, "", "seeded")]
    if not options.peers_only:
        missed = sum(not trial.assay.is_caught for trial in trials)
        met.append(report("missed by Assay", missed, 0, "", f"of {len(trials)} faults"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
