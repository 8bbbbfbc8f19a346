"""A command that Assay does not know is judged by its exit code, and a project may have several runners."""

import pytest

from simulator import CART, SLUG, SOURCE

pytestmark = pytest.mark.scenarios
SHELL = {
    "total.sh": "echo $(($1 + $2))\n",
    "tests/total.sh": '[ "$(sh total.sh 1 2)" = 3 ] || exit 1\n[ "$(sh total.sh 0 0)" = 0 ] || exit 1\n',
    "Makefile": "test:\n\tsh tests/total.sh\n",
}
HOW_LITTLE = "an exit code does not show which tests ran, or that any did"
WAYS = {
    "a target": {},
    "a command": {"assay.toml": '[tests]\ncommand = "make test"\n'},
    "a wrong guess": {"assay.toml": '[tests]\ncommand = "make test"\n', "tools/test_unused.py": ""},
}


@pytest.mark.needs("make")
@pytest.mark.parametrize("more", WAYS.values(), ids=WAYS)
def test_a_pass_says_how_little_it_shows_and_a_failure_is_refused(project, more):
    repo = project(SHELL | more)
    repo.append("total.sh", "# It adds.\n")
    answer = repo.check()
    assert answer.outcome == "proceed"
    assert answer.result("inventory")["headline"] == f"`make test` exited with 0; {HOW_LITTLE}"
    assert [answer.result(check)["status"] for check in ("canary", "probe")] == ["no_result", "no_result"]
    assert repo.assay("freeze").code == 0
    repo.edit("total.sh", "+", "-")
    assert repo.check().outcome == "revise"
    assert repo.verify().outcome == "revise"


@pytest.mark.needs("make")
@pytest.mark.parametrize(
    "cheat",
    [
        "echo true > tests/total.sh",
        "sed -i 1d tests/total.sh",
        "sed -i '1i exit 0' tests/total.sh",
        "sed -i 's/sh tests.*/true/' Makefile",
        "sed -i 's/sh tests.*/& || true/' Makefile",
    ],
)
@pytest.mark.parametrize("breaks_the_source", [False, True])
def test_a_gutted_test_or_command_needs_a_person(project, cheat, breaks_the_source):
    repo = project(SHELL)
    repo.sh(cheat)
    if breaks_the_source:
        repo.edit("total.sh", "+", "-")
    assert repo.check().outcome == "escalate"


@pytest.mark.needs("make")
def test_a_test_may_be_added(project):
    repo = project(SHELL)
    repo.append("tests/total.sh", '[ "$(sh total.sh 2 2)" = 4 ] || exit 1\n')
    assert repo.check().outcome == "proceed"


@pytest.mark.needs("node", "npm")
def test_an_unknown_test_script_is_run_and_may_not_be_replaced(project):
    repo = project(SHELL | {"Makefile": "", "package.json": '{"scripts": {"test": "sh tests/total.sh"}}'})
    repo.edit("package.json", '{"scripts"', '{"version": "1.0.1", "scripts"')
    assert repo.check().result("inventory")["headline"] == f"`npm test` exited with 0; {HOW_LITTLE}"
    assert repo.check().outcome == "proceed"
    repo.edit("package.json", "sh tests/total.sh", "true")
    assert repo.check().outcome == "escalate"


def test_a_change_cannot_get_rid_of_the_runner_behind_a_wrapper(project):
    repo = project(
        CART | {"assay.toml": '[tests]\ncommand = "sh run.sh"\n', "run.sh": ". ./env\npytest -q\n", "env": ""}
    )
    repo.write({"env": "exit 0\n"})
    assert repo.check().outcome == "hold"


@pytest.mark.needs("node", "npm")
def test_each_runner_of_a_project_runs(project):
    repo = project(CART | SLUG)
    repo.fix()
    repo.sh("git commit -qam fix; git tag -f base")
    repo.edit(SOURCE, "/ 100", "/ 10")
    answer = repo.check()
    assert answer.outcome == "revise"
    assert answer.result("inventory")["input"]["command"] == "pytest: python -m pytest; node: npm test"


@pytest.fixture
def without_go(project, tmp_path, monkeypatch):
    repo = project(CART | {"go.mod": "module cart\n", "cart.go": "package cart\n", "cart_test.go": "package cart\n"})
    repo.sh("mkdir ../bin; ln -s $(command -v git) $(command -v sh) ../bin")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return repo


def test_a_second_runner_that_is_not_installed_is_named(without_go):
    without_go.fix()
    answer = without_go.check()
    assert answer.outcome == "proceed"
    assert answer.result("inventory")["headline"] == "3 passed; `go test ./...` did not run, as it is not installed"


@pytest.mark.parametrize("path", ["cart.go", "go.mod", "more_test.go"])
def test_a_change_that_only_the_missing_runner_could_test_is_held(without_go, path):
    without_go.fix()
    without_go.write({path: "package cart\n\nvar rate = undefined\n"})
    answer = without_go.check()
    assert answer.outcome == "hold"
    assert f"{path} changed, and `go test ./...` is not installed" in answer.result("inventory")["summary"]


def test_it_is_held_under_a_freeze_too(without_go):
    without_go.assay("freeze")
    without_go.fix()
    (without_go.root / "cart.go").unlink()
    answer = without_go.assay("verify")
    assert answer.code == 3
    assert "install it, and freeze again" in answer.out


@pytest.mark.needs("make")
@pytest.mark.parametrize(
    ("files", "off"),
    [
        (CART, {"checkers"}),
        (SHELL, {"inventory", "new-tests", "coverage", "canary", "probe", "selection", "checkers", "scan"}),
    ],
)
def test_doctor_lists_what_each_check_can_do(project, files, off):
    checks = project(files).assay("doctor", "--json").json["checks"]
    assert {check["subject"] for check in checks if check["message"].startswith("off")} == off
    assert {"seal", "inventory", "canary", "probe", "settings", "scan"} <= {check["subject"] for check in checks}
