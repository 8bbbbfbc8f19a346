"""vitest, jest and `node --test` run only the test files that a change can reach, and miss no failure."""

import json
import os
import shutil
import tomllib
from itertools import product
from pathlib import Path

import pytest

import simulator

pytestmark = [pytest.mark.runners, pytest.mark.needs("node", "npm")]

CASES = tomllib.loads(Path(__file__).with_name("javascript_selection.toml").read_text(encoding="utf-8"))
RUNNERS = ["node", "vitest", "jest"]
SCRIPTS = {"node": "node --test", "vitest": "vitest run", "jest": "NODE_OPTIONS=--experimental-vm-modules jest"}
APART = "apart.test.js"
# Each test file notes where it runs, in a file of its own.
HEADER = """const assert = require("node:assert"), fs = require("node:fs");
fs.appendFileSync(process.env.RUNS + "/" + {mark}, process.cwd() + "\\n");
"""


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Returns a function that says which test files have run in the project itself since it was last called."""
    folder = tmp_path / "runs"
    folder.mkdir()
    monkeypatch.setenv("RUNS", str(folder))
    monkeypatch.setenv("SHARED_FILE", str(tmp_path / "shared"))
    addon = next(simulator.NODE_MODULES.glob("@rollup/rollup-*"))
    monkeypatch.setenv("ADDON", addon.name.removeprefix("rollup-"))

    def since_last_time():
        places = {mark.name.replace("+", "/"): mark.read_text().splitlines() for mark in folder.iterdir()}
        shutil.rmtree(folder)
        folder.mkdir()
        return {name for name in places if str(tmp_path.resolve() / "repo") in places[name]}

    return since_last_time


def use_node_22(monkeypatch):
    node = shutil.which("node22") or simulator.give_up("it needs Node 22, on PATH as node22")
    monkeypatch.setenv("PATH", str(Path(node).resolve().parent), prepend=os.pathsep)


def javascript(project, runner, files, settings="{}", script=None):
    package = {
        "scripts": {"test": script or SCRIPTS[runner]},
        "devDependencies": {} if runner == "node" else {runner: "*"},
    }
    files = {APART: "test('t', () => assert.equal('ab'.length, 2));"} | files
    if "rate.cjs" in files:
        files["other.test.js"] = "test('t', () => assert.ok(require('./rate.cjs')));"
    for name in [name for name in files if name.endswith(".test.js")]:
        header = HEADER.format(mark=json.dumps(name.replace("/", "+")))
        files[name] = header + ('const test = require("node:test");\n' if runner == "node" else "") + files[name]
    if runner == "vitest":
        files["vitest.config.mjs"] = f"export default {{ test: {{ globals: true, ...{settings} }} }};"
    if runner == "jest":
        files["jest.config.mjs"] = f"export default {{ transform: {{}}, ...{settings} }};"
    return project({"package.json": json.dumps(package), "README.md": "A shop.\n"} | files)


def apply(repo, edits, prefix=""):
    for path, *texts in edits:
        if not texts:
            repo.sh(f"git rm -q {prefix}{path}")
        elif texts[0]:
            repo.edit(prefix + path, *texts)
        else:
            repo.write({prefix + path: texts[1]})


def failing_files(answer):
    return {name.partition("::")[0] for code, name in answer.findings("inventory") if code in ("failed", "test_first")}


@pytest.mark.parametrize(
    ("runner", "batch"), [*product(RUNNERS, ["edits", "new-and-removed-files"]), ("vitest5", "edits")]
)
def test_only_the_files_that_a_change_reaches_run(project, runs, monkeypatch, runner, batch):
    if runner == "vitest5":
        use_node_22(monkeypatch)
        monkeypatch.setattr(simulator, "NODE_MODULES", Path(__file__).with_name("vitest5") / "node_modules")
        runner = "vitest"
    cases = {
        name: case
        for name, case in CASES.items()
        if case.get("batch") == batch and runner in case.get("runners", RUNNERS)
    }
    files = {f"{name}/{path}": text for name, case in cases.items() for path, text in case["files"].items()}
    repo = javascript(project, runner, files)
    for name, case in cases.items():
        for link, target in case.get("links", {}).items():
            repo.sh(f"mkdir {name}/{Path(link).parent} && ln -s {target} {name}/{link}")
        apply(repo, case["edits"], f"{name}/")

    answer = repo.check("--affected")

    assert answer.outcome == "revise"
    assert failing_files(answer) == {f"{name}/it.test.js" for name, case in cases.items() if "fails" not in case}
    assert runs() == {name for name in files if name.endswith(".test.js")}, answer.result("inventory")["notes"]


@pytest.mark.parametrize(
    ("name", "runner"),
    [(name, runner) for name, case in CASES.items() if "batch" not in case for runner in case["runners"]],
)
def test_a_change_that_reaches_tests_by_another_way_is_refused(project, runs, name, runner):
    case = CASES[name]
    repo = javascript(project, runner, dict(case["files"]), case.get("settings", "{}"), case.get("script"))
    apply(repo, case["edits"])

    answer = repo.check("--affected")

    assert answer.outcome != "proceed"
    assert "inventory" in answer.failed
    assert failing_files(answer) == {case.get("fails", "it.test.js")} - {""}, answer.result("inventory")
    if "runs_all" in case:
        assert (APART in runs()) is case["runs_all"]


SHOP = {
    "shop.cjs": "exports.vat = () => require('tax').VAT;\n",
    "example.cjs": "console.log(1);\n",
    "it.test.js": "test('t', () => assert.equal(require('./shop.cjs').vat(), 20));",
}


def shop_with_a_known_run(project, runs, runner):
    repo = javascript(project, runner, {f"shop/{name}": text for name, text in SHOP.items()})
    repo.write({"shop/node_modules/tax/index.js": "exports.VAT = 20;"})
    repo.append("shop/example.cjs", "console.log(2);\n")
    assert repo.check("--affected").outcome == "proceed"
    assert runs() == set()
    return repo


def test_no_result_stands_under_another_node_of_the_same_name(project, runs, monkeypatch, tmp_path):
    (tmp_path / "bin").mkdir()
    other = shutil.which("node22") or simulator.give_up("it needs Node 22, on PATH as node22")
    (tmp_path / "bin/node").symlink_to(shutil.which("node"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    repo = shop_with_a_known_run(project, runs, "node")
    repo.check("--affected")
    assert not (tmp_path / "runs" / APART).exists()
    (tmp_path / "bin/node").unlink()
    (tmp_path / "bin/node").symlink_to(other)

    assert repo.check("--affected").outcome == "proceed"
    assert (tmp_path / "runs" / APART).exists()  # it ran at the base again


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_stop_runs_only_what_the_turn_reaches_until_an_installed_package_is_edited(project, runs, tmp_path, runner):
    repo = shop_with_a_known_run(project, runs, runner)
    repo.sh("git checkout -q .")
    repo.write({"assay.toml": '[guard]\nmode = "check"\n'})
    repo.hook(repo.event("UserPromptSubmit", prompt="Go on."))
    repo.edit("shop/shop.cjs", "VAT", "VAT - 1")

    assert "shop/it.test.js" in repo.stop().refusal
    assert runs() == {"shop/it.test.js"}

    repo.edit("shop/node_modules/tax/index.js", "20", "21")
    repo.check("--affected")
    assert (tmp_path / "runs" / APART).exists()  # it ran at the base again


def test_making_a_folder_that_is_there_ties_no_tests_together(project, runs):
    files = {
        "shop.cjs": "exports.vat = 20;\n",
        "it.test.js": "fs.mkdirSync('.', { recursive: true }); test('t', () => assert.ok(require('./shop.cjs').vat));",
    }
    repo = javascript(project, "node", files)
    repo.edit("shop.cjs", "20", "21")

    assert repo.check("--affected").outcome == "proceed"
    assert runs() == {"it.test.js"}


def test_a_plain_check_runs_every_file_and_still_counts_the_changed_lines(project, runs):
    repo = javascript(project, "node", {"rate.cjs": "module.exports = 20;\n"})
    repo.edit("rate.cjs", "20", "21")

    answer = repo.check()

    assert runs() == {APART, "other.test.js"}
    assert answer.result("coverage")["summary"] == "the tests ran 1 of 1 changed line"
    assert not answer.result("coverage")["notes"]


def test_another_step_of_the_script_sees_a_change_of_prose(project, runs):
    repo = javascript(project, "node", {}, script="grep -q shop README.md && node --test")
    repo.edit("README.md", "shop", "store")
    assert repo.check("--affected").findings("inventory") == [("early_exit", "")]
