"""Sealing 10,000 test files in a 100,000-file tree, beside `git hash-object` on those files.

This times the whole of `assay freeze`, from start-up to its ledger entry, with a test command that does nothing.
"""

import sys
import tempfile
import time
from pathlib import Path

from measuring import ASSAY, commit_all, measure, medians, report, write

ROUNDS = 9
CONFIG = '[tests]\ncommand = ["cp", "canned.txt", "report.xml"]\nreport = "report.xml"\n'
REPORT = '<testsuite><testcase name="a"/></testsuite>'


def main():
    tests = [f"packages/p{n // 100}/tests/test_{n}.py" for n in range(10_000)]
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "repo")
        listing = Path(folder, "listing")
        write(repo, ((name, f"def test_{n}():\n" + "    assert work(1) == 2\n" * 80) for n, name in enumerate(tests)))
        write(repo, ((f"packages/p{n // 900}/src/m{n // 50}/f{n}.py", f"N = {n}\n") for n in range(90_000)))
        write(repo, (("assay.toml", CONFIG), ("canned.txt", REPORT)))
        commit_all(repo)
        listing.write_text("\n".join(tests))

        time.sleep(3)  # files only seconds old are read a second time
        rounds = []
        for _ in range(ROUNDS):
            with listing.open() as paths:
                hashing, _ = measure(("git", "hash-object", "--stdin-paths"), repo, paths)
            rounds.append((hashing, *measure((*ASSAY, "freeze"), repo)))
            measure((*ASSAY, "unfreeze", "--reason", "next round"), repo)
    hashing, freezing, memory = medians(rounds)
    met = [
        report("freeze", freezing / hashing, 8, "x", f"{freezing:.2f} s beside {hashing:.2f} s"),
        report("freeze, peak memory", memory, 200, " MB", "100,000 files"),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
