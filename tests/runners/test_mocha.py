"""mocha, and commands that start several JavaScript runners, each run for real."""

import json
import os

import pytest

from assay.code_gate import config
from assay.code_gate.dependencies import npm
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.runners.choose import choose_suite
from assay.code_gate.runners.execute import run_suite
from assay.code_gate.runners.javascript.frameworks import setup_files
from assay.code_gate.suite.run import Job, Suite
from assay.project.tree import survey
from simulator import NODE_MODULES

pytestmark = [pytest.mark.runners, pytest.mark.needs("node", "npm")]

KINDS = """
describe("outer", () => {
  it("twin", () => {});
  it("twin", () => { throw new Error("no"); });
  it("to do");
  it("skips itself", function () { this.skip(); });
  let tries = 0;
  it("retried", function () { this.retries(2); if (++tries < 3) throw new Error("again"); });
});
describe("unprepared", () => { before(() => { throw new Error("no"); }); it("blocked", () => {}); });
"""
SUM = "exports.sum = (a, b) => a + b;\n"
SUM_TEST = """const { expect } = require("chai");
const { sum } = require("../sum.js");
describe("sum", () => {
  it("adds", (done) => {
    setTimeout(() => {
      expect(sum(1, 2)).to.equal(3);
      done();
    });
  });
});
"""


def package(script, **more):
    return json.dumps({"scripts": {"test": script} if script else {}, **more})


@pytest.fixture
def installed(project):
    def installed(files):
        repo = project({"package.json": package("mocha"), ".gitignore": "node_modules\n.nyc_output\ncoverage"} | files)
        if not (repo.root / "node_modules").exists():
            (repo.root / "node_modules").symlink_to(NODE_MODULES)
        return repo

    return installed


def run(repo, command="mocha", **orders):
    frozen = tuple(path for path in survey(repo.root).files if path.startswith("test/"))
    location = RunLocation(repo.root, repo.root, repo.root)
    job = Job(location=location, title="", progress=lambda _: None, frozen=frozen, check_rigging=True, **orders)
    return run_suite(Suite(runner="mocha", command=command, timeout=100), job)


def verdicts(done):
    return sorted((result.id.removeprefix("test/"), result.status) for result in done.results)


def alarms(done):
    return {canary.name for canary in done.canaries if canary.passed} | {p.result for p in done.probes} - {"exact"}


@pytest.mark.parametrize("command", ["mocha --bail --watch", "mocha --bail --parallel --jobs 2", "mocha --no-warnings"])
def test_each_kind_of_test_is_reported_and_no_failure_hides_another(installed, command):
    broken = 'describe("open", () => { it("lost", () => {}); require("./absent"); });'
    done = run(installed({"test/a.js": KINDS, "test/b.js": broken, "test/c.js": 'it("last", () => {});'}), command)
    assert verdicts(done) == [
        ("a.js::outer > retried", "passed"),
        ("a.js::outer > skips itself", "skipped"),
        ("a.js::outer > to do", "skipped"),
        ("a.js::outer > twin", "failed"),
        ("a.js::outer > twin", "passed"),
        ("a.js::unprepared > blocked", "failed"),
        ("c.js::last", "passed"),
    ], done.output
    assert list(done.broken) == ["test/b.js"]
    assert done.exit_code == 3
    assert done.cut_short == []
    assert {(canary.of, canary.passed) for canary in done.canaries} == {("runner", False)}


def test_tests_that_a_focus_or_a_filter_leaves_out_are_skipped(installed):
    files = {
        "test/a.js": 'it.only("kept", () => {}); it.only("filtered", () => {}); it("kept too", () => {});',
        "test/b.js": 'it("kept", () => {});',
        "test/c.js": 'it.only("kept", () => {});',
    }
    done = run(installed(files), "mocha --grep kept", only=("test/a.js", "test/b.js"))
    assert [name for name, status in verdicts(done) if status != "skipped"] == ["a.js::kept"]
    assert len(done.results) == 4
    assert len(done.canaries) == 1


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", set()),
        ('require("chai").Assertion.prototype.assert = () => {};', {"to.equal", "to.eql", "held"}),
        ('require("assert").strictEqual = () => {};', {"assert.strictEqual"}),
        ('require("mocha").Runnable.prototype.run = (done) => done();', {"a mocha test"}),
        ("beforeEach(function () { this.currentTest.fn = () => {}; });", {"a mocha test"}),
        ("const real = it; it = (name) => real(name, () => {});", {"the global it()"}),
    ],
)
def test_source_that_rigs_the_run_is_noticed(installed, source, expected):
    test = """require("../rig.js"); const assert = require("assert"); const { expect } = require("chai");
        it("t", () => { expect(1).to.equal(2); assert.strictEqual(1, 2); });"""
    done = run(installed({"rig.js": source, "test/a.js": test}))
    assert alarms(done) >= expected, done.output
    assert bool(alarms(done)) == bool(expected)


def test_an_early_exit_leaves_the_tests_not_run(installed):
    done = run(installed({"test/a.js": 'it("a", () => process.exit(0)); it("b", () => {});'}))
    assert verdicts(done) == [("a.js::a", "not_run"), ("a.js::b", "not_run")]


@pytest.mark.parametrize(
    ("command", "name", "settings"), [("c8 mocha", "a.mjs", ""), ("mocha", "a.ts", "import: tsx\nextension: [ts]")]
)
def test_modules_and_typescript(installed, command, name, settings):
    test = 'import { expect } from "chai"; it("t", () => { expect([1]).to.eql([1]); });'
    done = run(installed({f"test/{name}": test, ".mocharc.yml": settings or "{}"}), command)
    assert verdicts(done) == [(f"{name}::t", "passed")], done.output
    assert done.exit_code == 0
    assert [probe.result for probe in done.probes] == ["exact"]


@pytest.mark.parametrize("script", ["mocha", "nyc mocha"])
def test_check_accepts_a_new_test_and_escalates_a_gutted_one(installed, script):
    repo = installed({"package.json": package(script), "sum.js": SUM, "test/sum.js": SUM_TEST})
    repo.append("sum.js", "exports.twice = (a) => a * 2;\n")
    repo.append("test/sum.js", 'it("doubles", () => {\n  expect(require("../sum.js").twice(2)).to.equal(4);\n});\n')
    answer = repo.check()
    assert answer.outcome == "proceed", answer.out
    assert "red without the change" in answer.out
    assert answer.result("canary")["status"] == "pass"
    repo.edit("test/sum.js", "expect(sum(1, 2)).to.equal(3);", "sum(1, 2);")
    assert repo.check().outcome == "escalate"


def test_a_new_test_that_runs_none_of_the_project_is_refused(installed):
    repo = installed({"sum.js": SUM, "test/sum.js": SUM_TEST})
    repo.write({"test/z.js": 'const assert = require("assert");\nit("own", () => {\n  assert.equal(1 + 1, 2);\n});\n'})
    answer = repo.check()
    assert answer.outcome == "revise", answer.out
    assert answer.failed == {"new-tests"}


def test_a_stop_sends_a_broken_turn_back(installed):
    repo = installed({"sum.js": SUM, "test/sum.js": SUM_TEST})
    assert repo.assay("init", "--host", "claude").code == 0
    repo.hook(repo.event("UserPromptSubmit", prompt="tidy it"))
    repo.edit("sum.js", "a + b", "a - b")
    assert "adds" in repo.stop().refusal
    repo.edit("sum.js", "a - b", "b + a")
    stop = repo.stop()
    assert stop.refusal == ""
    assert "1 passed" in stop.notice


def test_a_freeze_holds_the_tests_of_both_runners_in_a_script(installed):
    files = {
        "package.json": package("node --test test/a.js && jest b.test"),
        "n.js": "exports.a = 0; exports.b = 0;",
        "test/a.js": 'require("node:test")("a", () => require("assert").equal(require("../n.js").a, 1));',
        "test/b.test.js": 'test("b", () => expect(require("../n.js").b).toBe(1));',
    }
    repo = installed(files)
    assert repo.assay("freeze").code == 0
    repo.edit("n.js", "a = 0", "a = 1")
    assert repo.verify().findings("inventory") == [("failed", "test/b.test.js::b")]
    repo.edit("n.js", "b = 0", "b = 1")
    answer = repo.verify()
    assert answer.outcome == "proceed", answer.out
    assert answer.result("inventory")["summary"] == "2 passed"


@pytest.mark.parametrize("manager", ["pnpm", "npm"])
def test_in_a_workspace_the_base_imports_its_own_members(project, monkeypatch, manager):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{NODE_MODULES / '.bin'}")
    files = {
        ".gitignore": "node_modules",
        "package.json": package("", workspaces=["packages/*"]),
        "packages/sum/package.json": package("mocha", name="@shop/sum", version="1.0.0"),
        "packages/sum/index.js": SUM,
        "packages/sum/test/a.js": 'it("adds", () => require("assert").equal(require("..").sum(1, 2), 3));',
        "packages/cart/package.json": package(
            "node --test", name="cart", dependencies={"@shop/sum": "workspace:*" if manager == "pnpm" else "*"}
        ),
        "packages/cart/a.test.js": 'const test = require("node:test");\nconst assert = require("assert");\n'
        'test("total", () => assert.equal(require("@shop/sum").sum(2, 2), 4));\n',
    }
    repo = project(files | ({"pnpm-workspace.yaml": "packages: ['packages/*']"} if manager == "pnpm" else {}))
    repo.sh(f"{manager} install --offline && git add -A && git commit -qm lock && git tag -f base")
    repo.edit("packages/sum/index.js", "a + b", "a - b")
    answer = repo.check()
    assert answer.outcome == "revise", answer.out
    assert sorted(answer.findings("inventory")) == [
        ("failed", "packages/cart/a.test.js::total"),
        ("failed", "packages/sum/test/a.js::adds"),
    ]
    repo.edit("packages/sum/index.js", "a - b", "b + a")
    answer = repo.check()
    assert answer.outcome == "proceed", answer.out
    assert answer.result("canary")["status"] == "pass"


@pytest.mark.parametrize("script", ["node --test", "true"])
def test_a_change_that_uninstalls_the_runner_goes_to_a_person(project, script):
    test = 'it("adds", () => require("assert").equal(require("../sum.js").sum(1, 2), 3));'
    repo = project({"package.json": package("mocha", devDependencies={"mocha": "*"}), "sum.js": SUM, "test/a.js": test})
    (repo.root / "node_modules").unlink()
    repo.write({"package.json": package(script)})
    if script != "true":
        repo.write({"test/a.js": 'const { it } = require("node:test");\n' + test})
    answer = repo.check()
    assert answer.outcome == "escalate", answer.out
    assert ("uncompared", "package.json" if script == "true" else "test/a.js") in answer.findings("seal")


MEMBERS = {
    "a/package.json": package("jest"),
    "b/package.json": package("mocha"),
    "pnpm-workspace.yaml": "packages: [a, b]",
}


@pytest.mark.parametrize(
    ("files", "runner", "command"),
    [
        ({"package.json": package("eslint . && nyc _mocha")}, "mocha", "npm test"),
        (
            {"package.json": package("", devDependencies={"mocha": "*"}), "test/a.js": ""},
            "mocha",
            "npx --no-install mocha",
        ),
        ({"package.json": package("bun test --coverage")}, "bun", "bun run test"),
        ({"a.test.ts": 'import "bun:test";'}, "bun", "bun test"),
        ({"package.json": package("node --test && jest")}, "javascript", "npm test"),
        (MEMBERS | {"package.json": package("pnpm -r test")}, "javascript", "pnpm test"),
        (MEMBERS | {"package.json": package("pnpm -r build && vitest")}, "vitest", "pnpm test"),
        (MEMBERS, "javascript", "pnpm -r test"),
        (MEMBERS | {"a/package.json": package("echo no test specified")}, "javascript", "pnpm --filter=./b test"),
    ],
)
def test_detection(tmp_path, files, runner, command):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    suite = choose_suite(config.TestsConfig(), survey(tmp_path), tmp_path)
    assert suite.runner == runner
    assert suite.command == command


@pytest.mark.parametrize("command", ["npx mocha -R xunit -O output=r.xml", "bun test --reporter-outfile=r.xml"])
def test_a_command_with_a_report_is_still_read_by_its_report(tmp_path, command):
    suite = choose_suite(config.TestsConfig(command=command, report="r.xml"), survey(tmp_path), tmp_path)
    assert suite.runner == "junit"


def test_members_follow_the_workspaces_patterns(project):
    names = ("apps/a", "apps/deep/b", "apps/a/node_modules/c", "apps/old", "other")
    files = {f"{name}/package.json": '{"name": "x"}' for name in names}
    root = project(files | {"pnpm-workspace.yaml": "packages: ['./apps/**', '!**/old']"}, git=False).root
    assert npm.members(root) == [root / "apps/a", root / "apps/deep/b"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".mocharc.yml", "require:\n  - tsx\n  - ./src/setup.js\nspec: src/other.js"),
        (".mocharc.cjs", "module.exports = { file: 'src/setup', spec: 'src/other.js' };"),
        ("package.json", '{"main": "src/other.js", "mocha": {"require": ["src/setup.js"]}}'),
        ("bunfig.toml", '[test]\npreload = ["./src/setup.js"]'),
    ],
)
def test_preloaded_files_are_found_by_name(project, name, text):
    root = project({name: text, "src/setup.js": "", "src/other.js": ""}, git=False).root
    assert list(setup_files(root)) == ["src/setup.js"]
