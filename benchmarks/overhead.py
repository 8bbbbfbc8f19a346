"""`assay verify` beside the bare test command, with 5% of the tests newly green; and `check`, with a test edited."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from measuring import ASSAY, commit_all, measure, medians, report, write

# A name, the runner, its files of 20 tests each, the seconds that each test waits, rounds, and the target ratio.
SUITES = (
    ("pytest-2s", "pytest", 10, 0.0075, 5, 2.0),
    ("pytest-30s", "pytest", 50, 0.029, 3, 1.15),
    ("pytest-30s-tiny-tests", "pytest", 400, 0.0027, 3, 1.15),
    ("node-2s", "node", 10, 0.004, 5, 2.0),
    ("node-30s", "node", 50, 0.023, 3, 1.15),
    ("vitest-2s", "vitest", 4, 0.004, 5, 2.0),
    ("vitest-30s", "vitest", 30, 0.04, 3, 1.15),
    ("jest-2s", "jest", 6, 0.006, 5, 2.0),
    ("jest-30s", "jest", 30, 0.044, 3, 1.15),
    ("go-2s", "go", 10, 0.0075, 5, 2.0),
    ("go-30s", "go", 50, 0.029, 3, 1.15),
)
CHECKED = ("vitest-30s", "go-30s")  # selection_speed.py times `check` under pytest
NODE_MODULES = Path(__file__).parent.parent / "tests/runners/node_modules"
TESTS_PER_FILE = 20


def pytest_project(files, pause):
    source = f"import time\n\ndef work(n):\n    time.sleep({pause})\n    return n * 2 + (n == 0)\n"
    tests = "".join(f"\ndef test_{n}():\n    assert work({n}) == {n * 2}\n" for n in range(TESTS_PER_FILE))
    suite = [(f"tests/test_{n}.py", f"from lib import work\n{tests}") for n in range(files)]
    return (sys.executable, "-m", "pytest", "-q"), [("lib.py", source), *suite]


def node_project(files, pause):
    source = f"exports.work = async (n) => {{\n  await new Promise((go) => setTimeout(go, {pause * 1000}));\n"
    source += "  return n * 2 + (n == 0);\n};\n"
    head = 'const test = require("node:test"), assert = require("node:assert"), { work } = require("../lib.js");\n'
    tests = "".join(
        f'test("{n}", async () => assert.equal(await work({n}), {n * 2}));\n' for n in range(TESTS_PER_FILE)
    )
    package = ("package.json", '{"scripts": {"test": "node --test --test-concurrency=1"}}')
    return ("npm", "test"), [("lib.js", source), package, *((f"test/{n}.test.js", head + tests) for n in range(files))]


def npm_project(runner, files, pause):
    _, (source, *_) = node_project(files, pause)
    head = 'import { expect, test } from "vitest"; import { work } from "../lib.js";\n'
    head, flag = (
        (head, "run --maxWorkers=1") if runner == "vitest" else ('const { work } = require("../lib.js");\n', "-i")
    )
    tests = "".join(f'test("{n}", async () => expect(await work({n})).toBe({n * 2}));\n' for n in range(TESTS_PER_FILE))
    package = json.dumps({"scripts": {"test": f"{runner} {flag}"}, "devDependencies": {runner: "*"}})
    suite = [(f"test/{n}.test.js", head + tests) for n in range(files)]
    return ("npm", "test"), [source, ("package.json", package), (".gitignore", "node_modules\n"), *suite]


def go_project(files, pause):
    source = 'package lib\n\nimport "time"\n\nvar off = map[int]int{0: 1}\n\nfunc Work(n int) int {\n'
    source += f"\ttime.Sleep({round(pause * 1e6)} * time.Microsecond)\n\treturn n*2 + off[n]\n}}\n"
    test = "\nfunc Test{0}x{1}(t *testing.T) {{\n\tif got := Work({1}); got != {2} {{\n\t\tt.Fatal(got)\n\t}}\n}}\n"
    bodies = ("".join(test.format(file, n, n * 2) for n in range(TESTS_PER_FILE)) for file in range(files))
    suite = [(f"lib{n}_test.go", f'package lib\n\nimport "testing"\n{body}') for n, body in enumerate(bodies)]
    return ("go", "test", "-count=1", "./..."), [("lib.go", source), ("go.mod", "module lib\n\ngo 1.19\n"), *suite]


PROJECTS = {
    "pytest": pytest_project,
    "node": node_project,
    "vitest": partial(npm_project, "vitest"),
    "jest": partial(npm_project, "jest"),
    "go": go_project,
}


def with_a_test_edited(repo, name, text):
    """The seconds that `check` takes. The edit is to a comment, so the verdict is a pass."""
    commit_all(repo)
    (repo / name).write_text(f"{text}\n// edited\n")
    return measure((*ASSAY, "check"), repo)[0]


def one_round(repo, bare, source, buggy):
    source.write_text(buggy)
    measure((*ASSAY, "freeze"), repo)
    source.write_text(buggy.replace(" + (n == 0)", "").replace(" + off[n]", ""))
    return measure(bare, repo)[0], measure((*ASSAY, "verify"), repo)[0]


def main():
    met = []
    for name, runner, files, pause, rounds, target in SUITES:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        bare, project = PROJECTS[runner](files, pause)
        with tempfile.TemporaryDirectory() as folder:
            repo = Path(folder)
            write(repo, project)
            if runner in ("vitest", "jest"):
                (repo / "node_modules").symlink_to(NODE_MODULES)
            commit_all(repo)
            alone, verified = medians(
                [one_round(repo, bare, repo / project[0][0], project[0][1]) for _ in range(rounds)]
            )
            if name in CHECKED:
                checked = with_a_test_edited(repo, *project[-1])
                met.append(report(f"check, {name}", checked / alone, 2.5, "x", f"{checked:.2f} s"))
        context = f"{verified:.2f} s beside {alone:.2f} s, {files * TESTS_PER_FILE} tests"
        met.append(report(f"verify, {name}", verified / alone, target, "x", context))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
