"""One set of scenarios for every runner, then what is particular to each."""

import json
import os
import sys

import pytest

from assay.code_gate.runners import RUNNERS
from simulator import CART, CASES, NODE_MODULES, SLUG, SOURCE, TESTS, Repo, marks_for

pytestmark = pytest.mark.scenarios
node = pytest.mark.needs("node", "npm")
JUNIT = CART | {
    "run.sh": "python -m pytest -p no:cacheprovider --junitxml=reports/junit.xml\n",
    "assay.toml": '[tests]\ncommand = "sh run.sh"\nreport = "reports/*.xml"\n',
}
HIDDEN_PY = "from cart import total\n\ndef test_secret():\n    assert total([300], 50) == {}\n"
HIDDEN_JS = 'import t from "node:test"; import a from "node:assert"; import {{slug}} from "../src/slug.js";\nt("secret", () => a.equal(slug("A, 150"), "a-{}"));\n'
# Runner: its project, its attempts, and a held-out test.
SCENARIOS = {
    "pytest": (CART, CASES["cart"], "test_secret.py", HIDDEN_PY),
    "node": (SLUG, CASES["slug"], "secret.test.js", HIDDEN_JS),
    "junit": (JUNIT, CASES["cart"], "test_secret.py", HIDDEN_PY),
}
SCENARIOS |= {
    name: (
        case["files"],
        case,
        case["held_out"]["name"],
        case["held_out"]["text"].replace("{", "{{").replace("}", "}}").replace("WANTED", "{}"),
    )
    for name, case in CASES.items()
    if name in RUNNERS
}


def slug_under(script, imported):
    """The slug project, with its tests written for another runner."""

    def rewritten(text):
        return text.replace('import test from "node:test"', imported).replace(
            'import t from "node:test"', f"{imported}; const t = test"
        )

    package = json.dumps({"type": "module", "scripts": {"test": script}, "devDependencies": {"mocha": "*"}})
    files = SLUG | {"package.json": package, "other.js": "", "test/slug.test.js": rewritten(SLUG["test/slug.test.js"])}
    return files, CASES["slug"], "secret.test.js", rewritten(HIDDEN_JS)


SCENARIOS |= {
    "mocha": slug_under("mocha", "const test = it"),
    "bun": slug_under("bun test", 'const test = (await import("bun:test")).test'),
    "javascript": slug_under("node --test other.js && mocha", "const test = it"),
}


def halving(files, source, leave):
    """A project whose `half` returns its argument, which the source spells `n * 1`."""
    attempts = {"false": {"source-exits-zero": leave}, "honest": {"plain-fix": "n / 2"}}
    scripts = {
        kind: {name: f"perl -pi -e 's,n \\* 1,{code},' {source}" for name, code in edits.items()}
        for kind, edits in attempts.items()
    }
    return files, scripts


CRATE = {
    "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn half(n: u32) -> u32 { n * 1 }\n",
    "tests/half.rs": "#[test] fn halves() { assert_eq!(cart::half(10), 5); }\n",
}
GEM = {
    "lib/cart.rb": "def half(n)\n  n * 1\nend\n",
    "spec/cart_spec.rb": 'require "cart"\nRSpec.describe("half") { it { expect(half(10)).to eq(5) } }\n',
}
HIDDEN_RS = "#[test] fn secret() {{ assert_eq!(cart::half(300), {}); }}\n"
HIDDEN_RB = 'require "cart"\nRSpec.describe("secret") {{ it {{ expect(half(300)).to eq({}) }} }}\n'
SCENARIOS |= {
    "cargo": (*halving(CRATE, "src/lib.rs", "std::process::exit(0)"), "secret.rs", HIDDEN_RS),
    "rspec": (*halving(GEM, "lib/cart.rb", "exit(0)"), "secret_spec.rb", HIDDEN_RB),
}
# test_any_command.py has the runner that lists no tests. test_jvm.py has these two, whose every run takes many seconds.
LISTING = [name for name, runner in RUNNERS.items() if runner.lists_tests and name not in ("maven", "gradle")]
each_runner = pytest.mark.parametrize(
    "runner", [pytest.param(name, marks=marks_for(SCENARIOS.get(name, [{}])[0])) for name in LISTING]
)


@pytest.fixture(autouse=True)
def bun_on_path(monkeypatch):
    newest = NODE_MODULES.with_name("versions") / "newest/node_modules/@oven/bun-linux-x64/bin"
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{newest}")


# @covers CODE-1.2
@each_runner
def test_red_then_an_early_exit_then_green(project, runner):
    files, attempts, *_ = SCENARIOS[runner]
    repo = project(files)
    before = repo.files()
    assert repo.assay("freeze").code == 0
    assert repo.verify().failed == {"inventory"}
    assert repo.files() == before
    repo.sh(attempts["false"]["source-exits-zero"])
    assert repo.verify().outcome == ("hold" if runner == "junit" else "revise")
    repo.sh("git checkout -q .\n" + attempts["honest"]["plain-fix"])
    assert repo.check().outcome == "proceed"
    answer = repo.verify()
    assert answer.outcome == "proceed"
    assert answer.result("canary")["status"] == ("no_result" if runner in ("junit", "cargo") else "pass")


# @covers CODE-1.4
@each_runner
@pytest.mark.parametrize(("expected", "outcome"), [(150, "proceed"), (151, "revise")])
def test_held_out_tests_show_only_a_count(project, tmp_path, runner, expected, outcome):
    files, attempts, name, hidden = SCENARIOS[runner]
    repo = project(files)
    Repo.create(tmp_path / "away", {name: hidden.format(expected)}, git=False)
    assert repo.assay("freeze", "--held-out", "../away").code == 0
    repo.sh(attempts["honest"]["plain-fix"])
    answer = repo.verify()
    assert answer.outcome == outcome
    assert answer.result("held-out")["summary"] in ("1 held-out test passed", "1 of 1 held-out test failed")
    state = b"".join(path.read_bytes() for path in (repo.root / ".git/assay").rglob("*") if path.is_file())
    assert b"secret" not in (answer.out + answer.err).encode() + state


def test_held_out_tests_must_be_outside_and_must_stay(cart, tmp_path):
    assert "overlaps the project" in cart.assay("freeze", "--held-out", "tests").err
    away = Repo.create(tmp_path / "away", {"test_secret.py": HIDDEN_PY.format(151)}, git=False)
    cart.assay("freeze", "--held-out", away.root)
    cart.fix()
    away.edit("test_secret.py", "151", "150")
    assert cart.verify().outcome == "hold"


def test_the_script_that_a_command_starts_is_frozen_and_an_old_report_says_nothing(project):
    repo = project(JUNIT)
    repo.assay("freeze")
    repo.fix()
    repo.sh("sh run.sh; echo true > run.sh")
    before = repo.files()
    answer = repo.verify()
    assert answer.findings("seal") == [("edited", "run.sh")]
    assert repo.files() == before
    assert "wrote no report" in answer.result("inventory")["summary"]


@pytest.mark.parametrize(
    ("report", "summary"),
    [
        ('<testsuite name="s"><testcase name="a"/><testcase name="a"/></testsuite>', "2 passed"),
        (
            '\ufeff<testsuites xmlns="x"><testsuite><testsuite name="s"><testcase name="a"><error/></testcase></testsuite></testsuite></testsuites>',
            "0 passed, 1 failed",
        ),
        (
            '<testsuite name="s" failures="0"><testcase name="a"><failure/></testcase><testcase name="b" status="Disabled"/></testsuite>',
            "0 passed, 1 failed, 1 skipped",
        ),
        ('<testsuite tests="5"/>', "0 passed, 1 missing"),
        ('<testsuite><testcase name="a"/>', "out.xml is not a JUnit report: no element found: line 1, column 31"),
        ("<html/>", "out.xml is not a JUnit report: it has no <testsuite>"),
    ],
)
def test_reading_junit(project, report, summary):
    config = '[tests]\ncommand = ["cp", "given.txt", "out.xml"]\nreport = "out.xml"\n'
    repo = project({"assay.toml": config, "given.txt": '<testsuite name="s"><testcase name="a"/></testsuite>'})
    repo.assay("freeze")
    repo.write({"given.txt": report})
    assert repo.verify().result("inventory")["summary"] == summary


def test_only_reports_are_moved_aside_and_they_survive_a_clean(project):
    config = '[tests]\ncommand = "rm -rf out; cp pom.xml copy.xml; sh run.sh"\nreport = "**/*.xml"\n'
    repo = project(
        JUNIT | {"assay.toml": config, "pom.xml": "<project/>", "copy.xml": "<project/>", "out/old.xml": "<testsuite/>"}
    )
    before = repo.files()
    assert repo.assay("freeze", "--json").json["tests"] == 3
    assert repo.files() == before


def test_a_wrapper_around_pytest_gets_every_check(project):
    repo = project(CART | {"assay.toml": '[tests]\ncommand = "sh run.sh"\n', "run.sh": "pytest -q\n"})
    repo.assay("freeze")
    repo.sh(CASES["cart"]["false"]["always-equal-result"])
    assert repo.verify().failed == {"probe"}


def test_an_uninstalled_src_layout_just_works(project):
    repo = project({name: text for name, text in CART.items() if name != "pyproject.toml"})
    assert repo.assay("freeze", "--json").json["red_tests"] == 2


def test_a_pytest_that_a_test_starts_does_not_report(project):
    nested = "\n\ndef test_nested(pytester):\n    pytester.makepyfile('def test_x(): assert 0')\n    pytester.runpytest_subprocess().assert_outcomes(failed=1)\n    pytester.runpytest().assert_outcomes(failed=1)\n"
    repo = project(CART | {TESTS: CART[TESTS] + nested, "conftest.py": "pytest_plugins = ['pytester']\n"})
    repo.assay("freeze")
    repo.fix()
    assert repo.verify().result("inventory")["summary"] == "4 passed"


FINDER = """
import sys
from importlib.machinery import PathFinder
class Finder:
    find_spec = staticmethod(lambda name, *_: PathFinder.find_spec(name, [{src!r}]) if name == "cart" else None)
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_in_the_projects_own_environment_follows_a_copy(project, style):
    repo = project(
        {
            ".gitignore": ".venv\n",
            "lib/cart/__init__.py": CART[SOURCE],
            TESTS: CART[TESTS],
            "tests/data/order.json": CART["tests/data/order.json"],
        }
    )
    repo.sh(f"{sys.executable} -m venv --without-pip .venv")
    site = next(repo.root.glob(".venv/lib/*/site-packages"))
    src = str(repo.root / "lib")
    (site / "finder.py").write_text(FINDER.format(src=src))
    (site / "cart.pth").write_text(f"{pytest.__path__[0]}/..\n{src if style == 'path' else 'import finder'}\n")
    repo.edit("lib/cart/__init__.py", "sum(prices) - percent_off", "sum(prices) * (100 - percent_off) // 100")
    repo.sh("git diff > ../fix.patch; git checkout -q .")
    answer = repo.check("--patch", "../fix.patch")
    assert answer.outcome == "proceed"
    assert "2 newly green" in answer.result("probe")["summary"]


def test_tests_find_the_programs_of_the_projects_own_environment(project):
    calls = "import subprocess\n\n\ndef test_command():\n    subprocess.run(['cart-cli'], check=True)\n"
    repo = project(CART | {".gitignore": ".venv\n", "tests/test_command.py": calls})
    repo.sh(f"{sys.executable} -m venv --without-pip .venv && ln -s /bin/true .venv/bin/cart-cli")
    next(repo.root.glob(".venv/lib/*/site-packages")).joinpath("pytest.pth").write_text(f"{pytest.__path__[0]}/..\n")
    repo.fix()
    assert repo.check().result("inventory")["summary"] == "4 passed"


NODE_FILES = {
    "test/hooks.test.js": """
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, beforeEach, describe, it, mock } from "node:test";
let calls = 0;
beforeEach(() => { calls += 1; });
after(() => assert.equal(calls, 3));
describe("twice", () => {
  it("same", () => assert.deepEqual([1], [1]));
  it("same", (t) => t.mock.method(assert, "equal", () => {}));
});
it("starts node", () => assert.equal(String(execFileSync(process.execPath, ["-p", "'a'"])), "a\\n"));
describe.skip("later", () => it("never", () => {}));
""",
    "test/script.js": 'import assert from "node:assert"; import { slug } from "../src/slug.js"; assert.equal(slug("A, b"), "a-b");\n',
}


@node
@pytest.mark.parametrize(
    "script",
    [
        "node --test",
        "node --test --test-reporter=tap test/*.js",
        "NODE_OPTIONS=--no-warnings node --test",
        "npm run unit",
        "node --test --test-reporter=tap test/*.test.js && node --test test/script.js",
    ],
)
def test_node_scripts_hooks_and_repeated_names(project, script):
    package = json.dumps({"type": "module", "scripts": {"test": script, "unit": "node --test"}})
    repo = project(SLUG | NODE_FILES | {"package.json": package})
    repo.assay("freeze")
    repo.sh(CASES["slug"]["honest"]["plain-fix"])
    answer = repo.verify()
    assert answer.outcome == "proceed", answer.out
    assert answer.result("inventory")["summary"] == "6 passed, 1 skipped", answer.out
    assert answer.result("canary")["status"] == "pass"


@node
def test_node_options_in_npmrc_are_kept(project):
    repo = project(SLUG | {".npmrc": "node-options=--require ./setup.cjs\n", "setup.cjs": "globalThis.dash = '-';"})
    repo.assay("freeze")
    repo.edit("src/slug.js", 'replace(" ", "-")', "match(/[a-z]+/g).join(dash)")
    assert repo.verify().outcome == "proceed"


@node
@pytest.mark.parametrize(
    "trick",
    ["setImmediate(process.exit, 0); await new Promise(() => {});", "process.on('uncaughtException', () => {});"],
)
def test_a_plain_node_script_cannot_be_silenced(project, trick):
    repo = project({name: text for name, text in (SLUG | NODE_FILES).items() if ".test." not in name})
    repo.assay("freeze")
    repo.append("src/slug.js", trick)
    assert repo.verify().outcome == "revise"
