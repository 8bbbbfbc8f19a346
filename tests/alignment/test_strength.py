"""Mutants of the changed lines: which are made, and what real runners make of them."""

import ast
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import assay
from assay.alignment.strength.mutants import mutants_of, spread

pytestmark = pytest.mark.scenarios


def mutants(path, source, changed=range(10_000)):
    return list(mutants_of(path, source.encode(), changed))


@pytest.mark.parametrize(
    ("path", "source", "wanted"),
    [
        ("a.py", "x = a >= b", {"x = a > b", "x = a < b"}),
        ("a.py", "x = 0 < a <= 9", {"x = 0 <= a <= 9", "x = 0 < a < 9", "x = 0 >= a <= 9"}),
        ("a.py", "x = a not in b or not c", {"x = a in b or not c", "x = a not in b and not c", "x = a not in b or c"}),
        ("a.py", "x += a * 0.5", {"x -= a * 0.5", "x += a / 0.5", "x += a * 1.5"}),
        ("a.py", "x = 'a' if b else True", {"x = '' if b else True", "x = 'a' if not (b) else True", "x = 'a' if b else False"}),
        ("a.py", "return min(abs(a), b.lower())", {"return None", "return max(abs(a), b.lower())", "return min((a), b.lower())", "return min(abs(a), b)"}),
        ("a.py", "save(a)", {"pass"}),
        ("a.py", "raise ValueError('over %d' % (a + 1))", {"pass"}),
        ("a.js", "x = a === 1 && !b", {"x = a !== 1 && !b", "x = a === 2 && !b", "x = a === 1 || !b", "x = a === 1 && b"}),
        ("a.js", "if (a) save(a);", {"if (!(a)) save(a);", "if (a) ;"}),
        ("a.js", "x = a+-b", set()),  # a--b would not parse
        ("a.ts", "const f = (a: 1 | 2): Array<true> => g<3>(a < b)", {"const f = (a: 1 | 2): Array<true> => g<3>(a <= b)", "const f = (a: 1 | 2): Array<true> => g<3>(a >= b)"}),
    ],
)  # fmt: skip
def test_the_faults_of_a_line(path, source, wanted):
    assert {mutant.contents.decode() for mutant in mutants(path, source)} == wanted


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", '"""1 + 1"""\nimport a\n__all__ = "a"\nx: Literal[1]\n@cache(size=2)\ndef f(a: Literal[True]) -> A | B:\n    """Doc."""'),
        ("a.py", "if n > 9:\n    log.warning('%d', n + 1)\nprint(1)\nmessage = 'no'\nif __name__ == '__main__':\n    main()"),
        ("a.js", "'use strict';\nconst a = require('a');\nconsole.log(1 + 1);\nt = setTimeout(f, 5);\ne = new RangeError('a' + 1);"),
        ("a.ts", "import a from 'a';\ntype A = 1 | 2;\ninterface B { a: true }\ndeclare const c = 1;"),
    ],
)  # fmt: skip
def test_what_is_left_alone(path, source):
    assert mutants(path, source) == []


def test_every_line_has_a_turn_before_any_has_two():
    made = [*mutants("a.py", "a = b + 1\nc = d + 1\ne = f + 1\n", {1, 3}), *mutants("b.py", "a = b + 1\n")]
    assert [(mutant.path, mutant.line) for mutant in spread(made)] == [("a.py", 1), ("b.py", 1), ("a.py", 3)] * 2


def test_the_mutants_of_real_code_parse():
    made = mutants("a.py", Path(assay.__file__).with_name("core").joinpath("arbiter.py").read_text(encoding="utf-8"))
    assert len(made) > 50
    for mutant in made:
        ast.parse(mutant.contents)


CLAMP = "f(-1, 0, 9) == 0 and f(0, 0, 9) == 0 and f(5, 0, 9) == 5 and f(9, 0, 9) == 9 and f(10, 0, 9) == 9"
TWINS = [
    ("def f(x, lo, hi):\n if x < lo:\n  return lo\n if x > hi:\n  return hi\n return x", CLAMP),
    ("def f(x, lo, hi):\n if x <= lo:\n  x = lo\n elif hi < x:\n  x = hi\n return x", CLAMP),
    ("def f(x, lo, hi):\n return lo if x < lo else hi if x > hi else x", CLAMP),
    ("def f(x, lo, hi):\n if lo <= x <= hi:\n  return x\n return lo if x < lo else hi", CLAMP),
    ("def f(x, lo, hi):\n return max(lo, min(x, hi))", CLAMP),
    ("def f(x):\n if x < 0:\n  return 0\n if x > 100:\n  return 100\n return x", "[*map(f, (-5, 0, 50, 100, 150))] == [0, 0, 50, 100, 100]"),
    ("def f(x):\n if x < 100:\n  return x\n return round(x * 0.9, 2)", "[*map(f, (99, 100, 111.11))] == [99, 90, 100]"),
    ("def f(n):\n if n >= 10:\n  return 10\n return 0", "f(9) == 0 and f(10) == 10"),
    ("def f(kg):\n fee = 5\n if kg > 2:\n  fee += (kg - 2) * 3\n return fee", "[*map(f, (1, 2, 4))] == [5, 5, 11]"),
    ("def f(x):\n return -x if x < 0 else x", "[*map(f, (-2, 0, 2))] == [2, 0, 2]"),
    ("def f(s, n):\n if len(s) <= n:\n  return s\n return s[:n]", "f('ab', 2) == 'ab' and f('abc', 2) == 'ab'"),
    ("import re\ndef f(s):\n return re.sub('[^a-z0-9]+', '-', s.strip().lower()).strip('-')", "f(' Hello, World! ') == 'hello-world'"),
    ("def f(y):\n return y % 4 == 0 and (y % 100 != 0 or y % 400 == 0)", "[*map(f, (2023, 2024, 1900, 2000))] == [False, True, False, True]"),
]  # fmt: skip


@pytest.mark.parametrize(("source", "check"), TWINS)
def test_a_sensible_test_leaves_no_survivor(source, check):
    def passes(code):
        names = {}
        try:
            exec(code, names)
            return eval(check, names)
        except Exception:
            return False

    made = mutants("a.py", source)
    assert made
    assert passes(source)
    assert [mutant.shown for mutant in made if passes(mutant.contents)] == []


@pytest.mark.parametrize(
    ("source", "is_mutated"),
    [
        ("function f(x) { if (x < lo) return lo; return x > hi ? hi : x; }", False),
        ("function f(s) { return s.length > n ? s.slice(0, n) : s; }", False),
        ("function f(s) { return s.length > n ? s.slice(0, n) + '…' : s; }", True),
        ("function f(x) { if (x < 100) { return x; } return x * 0.9; }", True),
        ("function f(n) { return n >= 10 ? 10 : 0; }", True),
    ],
)
def test_a_boundary_moves_only_where_that_shows(source, is_mutated):
    assert any(mutant.rank == 0 for mutant in mutants("a.js", source)) == is_mutated


SPECIFICATION = "requirements:\n  - id: REQ-1\n    description: Large orders ship free\n  - id: REQ-2\n    description: Orders have a label\n"
PYTHON = {
    "specification.yaml": SPECIFICATION,
    "src/shop.py": "def fee(total):\n    return 5\n\n\ndef label():\n    return 'order'\n",
    "tests/test_shop.py": "from shop import fee, label\n\n\n# @test REQ-1\ndef test_fee():\n    assert (fee(10), fee(500)) == (5, 0)\n\n\n# @test REQ-2\ndef test_label():\n    assert label() == 'order'\n",
}
NODE = {
    "specification.yaml": SPECIFICATION,
    "src/shop.mjs": "export function fee(total) {\n  return 5;\n}\nexport const label = () => 'é';\n",
    "test/shop.test.mjs": "import assert from 'node:assert';\nimport { describe, it } from 'node:test';\nimport { fee, label } from '../src/shop.mjs';\n\ndescribe('shop', () => {\n  // @test REQ-1\n  it('fee', () => assert.deepEqual([fee(10), fee(500)], [5, 0]));\n  // @test REQ-2\n  it('label', () => assert.equal(label(), 'é'));\n});\n",
}
FIX = "return 0 if total >= 100 else 5"


@pytest.fixture
def project(project):
    """Without the plug-ins of Assay's own environment, whose loading is most of a small run."""
    plain = '[tests.env]\nPYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"\n'
    return lambda files: project({**files, "assay.toml": files.get("assay.toml", "") + plain})


def shop(project, files, *, is_strong=False, settings=""):
    source, tests = sorted(name for name in files if "shop" in name)
    strong = {tests: files[tests].replace("fee(10), fee(500)", "fee(99), fee(100)")}
    repo = project({**files, **(strong if is_strong else {}), "assay.toml": settings})
    repo.edit(source, "return 5", FIX if source.endswith(".py") else "return total >= 100 ? 0 : 5")
    return repo


def strength_of(decision):
    return next(result for result in decision.tool_results if result.capability == "strength")


def checked(repo, **options):
    return assay.check(repo.root, base="base", **options)


BOTH = [(PYTHON, "tests/test_shop.py::test_fee"), pytest.param(NODE, "test/shop.test.mjs::shop > fee", marks=pytest.mark.needs("node"))]  # fmt: skip


@pytest.mark.parametrize(("files", "test"), BOTH, ids=["pytest", "node"])
def test_a_weak_suite_has_a_survivor(project, files, test):
    repo = shop(project, files)
    before = repo.files()
    decision = checked(repo, strength=True)
    report = strength_of(decision)
    (found,) = report.findings
    assert decision.decision == "proceed"
    assert report.status == "pass"
    assert report.summary == "4 of 5 mutants killed (80%)"
    assert found.code == "survived"
    assert found.path in files
    assert found.line == 2
    assert found.test == test
    assert found.message == "`>=` became `>`, and no test noticed (REQ-1)"
    assert "total > 100" in found.detail
    assert report.notes == (f"REQ-1: 1 survivor, at {found.path}:2",)
    assert repo.files() == before
    unadvised = checked(repo)
    assert unadvised.case_key == decision.case_key
    assert "strength" not in [result.capability for result in unadvised.tool_results]


@pytest.mark.parametrize("files", [PYTHON, pytest.param(NODE, marks=pytest.mark.needs("node"))], ids=["pytest", "node"])
def test_its_strong_twin_has_none(project, files):
    decision = checked(shop(project, files, is_strong=True, settings="[alignment]\nmin_strength = 100\n"))
    report = strength_of(decision)
    assert decision.decision == "proceed"
    assert report.summary == "5 of 5 mutants killed (100%)"
    assert report.findings == ()


def test_the_frozen_minimum_decides_and_its_budget_cannot_be_cut(project):
    repo = project({**PYTHON, "assay.toml": "[alignment]\nmin_strength = 0.9\n"})
    assay.freeze(repo.root)
    assert strength_of(assay.verify(repo.root)).summary == "not run: the suite is not green"
    repo.edit("src/shop.py", "return 5", f"if total is None:\n        refund(total + 1)\n    {FIX}")
    answer = repo.assay("verify", "--budget", "0.01")
    assert answer.code == 1
    assert "below the 90% required" in answer.out
    assert "src/shop.py:4 `>=` became `>`, and no test noticed (REQ-1)" in answer.out
    assert "src/shop.py:3 `+` became `-`, and no test reaches the line (no requirement)" in answer.out
    assert len(answer.out.splitlines()) <= 24


def test_a_minimum_holds_when_no_mutant_could_be_tried(project):
    decision = checked(shop(project, PYTHON, settings="[alignment]\nmin_strength = 50\nstrength_budget = 0.001\n"))
    assert decision.decision == "hold"
    assert "too short to try any of 5 mutants" in strength_of(decision).summary


def test_no_kill_is_believed_of_tests_that_fail_in_a_copy(project, tmp_path):
    at_home = f"def test_place():\n    assert __file__.startswith({str(tmp_path / 'repo')!r})\n"
    decision = checked(shop(project, {**PYTHON, "tests/test_place.py": at_home}), strength=True)
    assert decision.decision == "proceed"
    assert strength_of(decision).status == "no_result"


def test_a_patch_is_mutated_although_the_original_is_installed(project, monkeypatch):
    repo = project({"lib/shop.py": "def fee():\n    return 4\n", "test_shop.py": "import shop\ndef test_fee():\n    assert shop.fee() == 5\n"})  # fmt: skip
    monkeypatch.setenv("PYTHONPATH", str(repo.root / "lib"))
    patch = repo.sh("sed -i.bak s/4/5/ lib/shop.py && git diff && mv lib/shop.py.bak lib/shop.py").encode()
    assert strength_of(checked(repo, patch=patch, strength=True)).summary == "1 of 1 mutant killed (100%)"


def test_a_line_that_runs_in_another_process_is_not_called_unreached(project):
    test = "import subprocess, sys\nimport shop\ndef test_fee():\n    assert subprocess.call([sys.executable, '-c', 'import shop; exit(shop.fee())']) == 5\n"
    repo = project({"shop.py": "def fee():\n    return 4\n", "test_shop.py": test})
    repo.edit("shop.py", "4", "5")
    assert strength_of(checked(repo, strength=True)).summary == "1 of 1 mutant killed (100%)"


def test_a_runner_that_cannot_trace_runs_its_whole_suite(project, tmp_path):
    run = "import os, sys\nsys.path.append(INSTALLED)\nimport shop\nok = shop.fee(10) == 5 and shop.fee(500) == 0 and not os.path.exists('litter')\nok or open('litter', 'w')\nopen('out.xml', 'w').write('<testsuite><testcase name=\"t\">%s</testcase></testsuite>' % ('' if ok else '<failure/>'))\n"
    settings = f"[tests]\ncommand = [{sys.executable!r}, '-S', 'tests/run.py']\nreport = 'out.xml'\n"
    repo = project({"src/shop.py": PYTHON["src/shop.py"], "tests/run.py": f"INSTALLED = {str(tmp_path / 'repo/src')!r}\n{run}", "assay.toml": settings})  # fmt: skip
    repo.edit("src/shop.py", "return 5", "fee = 5\n    return 0 if total >= 100 else fee")
    report = strength_of(checked(repo, strength=True))
    assert [found.message for found in report.findings] == ["`>=` became `>`, and no test noticed (no requirement)"]


def looping(project, tmp_path, language):
    """Its first mutant writes down its process, and never ends. It sleeps, to spare the processor."""
    note = tmp_path / "pid"
    if language == "pytest":
        name = "shop.py"
        tests = {"test_shop.py": "import shop\ndef test_it():\n    assert shop.wait() is None\n"}
        source = f"import os, time\ndef wait():\n    while 0:\n        open({str(note)!r}, 'w').write(str(os.getpid()))\n        time.sleep(99)\n"
    else:
        name = "shop.js"
        tests = {"test/shop.js": "require('node:test')('it', () => require('../shop.js').wait());\n"}
        source = f"exports.wait = () => {{\n  while (0) {{\n    require('fs').writeFileSync({str(note)!r}, `${{process.pid}}`);\n    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);\n  }}\n}};\n"
    repo = project({name: source, **tests})
    repo.edit(name, *(("while 0", "while False") if language == "pytest" else ("while (0)", "while (false)")))
    return repo, note


def ends(pid, seconds):
    deadline = time.monotonic() + seconds
    while subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()[:1] not in b"Z":
        if time.monotonic() > deadline:
            os.kill(pid, signal.SIGKILL)
            return False
        time.sleep(0.3)
    return True


@pytest.mark.needs("ps")
@pytest.mark.cold_start
def test_a_time_out_kills_a_mutant_that_never_ends(project, tmp_path):
    repo, note = looping(project, tmp_path, "pytest")
    assert strength_of(checked(repo, strength=True)).summary == "1 of 1 mutant killed (100%)"
    assert ends(int(note.read_text()), 2)


@pytest.mark.needs("node")
def test_the_budget_ends_a_run_and_takes_no_credit_for_it(project, tmp_path):
    repo, _ = looping(project, tmp_path, "node")
    times = []
    decision = checked(repo, budget=2, progress=lambda step: "mutants" in step and times.append(time.monotonic()))
    assert time.monotonic() - times[0] < 2 + 3
    assert decision.decision == "proceed"
    assert strength_of(decision).status == "no_result"


@pytest.mark.needs("node", "ps")
def test_killing_assay_leaves_no_mutant_in_the_files_or_running(project, tmp_path):
    repo, note = looping(project, tmp_path, "node")
    before = repo.files()
    with repo.start("check", "--base", "base", "--strength", env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        while process.poll() is None and not (note.exists() and note.read_text()):
            time.sleep(0.05)
        process.kill()
    assert repo.files() == before
    assert ends(int(note.read_text()), 60)
