"""Repositories as teams have them."""

import os
import sys
from pathlib import Path

import pytest

from simulator import CART, CASES, SOURCE, TESTS, Repo

pytestmark = pytest.mark.runners
EARLIER = CART | {TESTS: CART[TESTS] + "\n\ndef test_nothing():\n    assert total([]) == 0\n"}
FLAKY = """
import os, pathlib

def tries(name):
    file = pathlib.Path(os.environ["COUNTS"], name)
    file.write_text(file.read_text() + "x" if file.exists() else "x")
    return len(file.read_text())

def test_shaky():
    assert tries("shaky") > int(os.environ["FAILS"])

def test_steady():
    assert tries("steady") > int(os.environ["BREAKS"])
"""
MONOREPO = """
[[tests.suites]]
name = "web"
cwd = "packages/web app"

[[tests.suites]]
cwd = "packages/旧版"

[[tests.suites]]
name = "api"
cwd = "api"
command = "python -m pytest"
paths = ["api/**", "shared/**"]
setup = "sh prepare.sh"
teardown = "rm ready"
env = { LEVEL = "7" }
"""
READY = "import os\n\ndef test_ready():\n    assert (open('ready').read(), os.environ['LEVEL']) == ('7', '7')\n"


def below(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def fix(repo, folder, case):
    Repo(repo.root / folder).sh(CASES[case]["honest"]["plain-fix"])


@pytest.fixture
def monorepo(project):
    api = CART | {"prepare.sh": "printf $LEVEL > ready\n", "tests/test_ready.py": READY}
    files = below("packages/web app", CASES["vitest"]["files"]) | below("packages/旧版", CASES["jest"]["files"])
    repo = project(files | below("api", api) | {"assay.toml": MONOREPO, "README.md": ""})
    fix(repo, "packages/web app", "vitest")
    fix(repo, "packages/旧版", "jest")
    return repo


@pytest.mark.needs("node", "npm")
def test_three_suites_get_one_decision_that_names_the_failing_one(monorepo):
    monorepo.assay("freeze")
    before = monorepo.files()
    answer = monorepo.verify("--affected")
    assert answer.outcome == "revise"
    assert answer.result("inventory")["summary"].partition(":")[0] == "suite api failed"
    assert answer.findings("inventory")[0] == ("failed", f"api/{TESTS}::test_discount")
    assert monorepo.files() == before
    Repo(monorepo.root / "api").sh(CASES["cart"]["false"]["always-equal-result"])
    assert monorepo.verify().findings("probe")[0][1].startswith("api/tests/")
    monorepo.sh("git checkout -q api")
    fix(monorepo, "api", "cart")
    assert monorepo.verify().outcome == "proceed"


@pytest.mark.needs("node", "npm")
def test_affected_runs_one_suite_for_one_package_and_all_for_code_outside_them(monorepo):
    monorepo.sh("git commit -qam two; git tag -f base")
    fix(monorepo, "api", "cart")
    monorepo.write({"README.md": "More.", "__pycache__/stray.pyc": ""})
    answer = monorepo.check("--affected")
    assert answer.outcome == "proceed"
    assert answer.result("inventory")["summary"] == "4 passed"
    assert "(web)" not in answer.err
    assert answer.result("inventory")["notes"] == [
        "api: every test ran, because the suite has a setup or teardown command",
        "not affected, so not run: web, packages/旧版",
    ]
    monorepo.write({"common.js": ""})
    assert "(web)" in monorepo.check("--affected").err


def test_a_failed_setup_holds_its_teardown_runs_and_its_script_is_frozen(project):
    config = '[[tests.suites]]\nsetup = "sh up.sh"\nteardown = "rm -f started"\n'
    alive = "import os\n\ndef test_alive():\n    os.kill(int(open('started').read()), 0)\n"
    repo = project(
        CART
        | {
            "assay.toml": config,
            "up.sh": "test ! -e down\nok=$?\nsleep 60 &\necho $! > started\nexit $ok\n",
            "tests/test_alive.py": alive,
        }
    )
    assert repo.assay("freeze", "--json").json["red_tests"] == 2
    repo.fix()
    repo.write({"down": ""})
    answer = repo.verify()
    assert answer.outcome == "hold"
    assert answer.result("inventory")["summary"] == "suite pytest: its setup failed: exit 1"
    assert repo.tool("Write", file_path="up.sh", content="") == "TEST_EDIT_BLOCKED"
    assert not (repo.root / "started").exists()


@pytest.mark.parametrize(
    ("fails", "breaks", "outcome", "tries"),
    [(2, 0, "proceed", [3, 1]), (3, 0, "revise", [3, 1]), (0, 1, "revise", [1, 1])],
)
def test_a_flaky_test_gets_two_more_tries_and_no_other_does(
    project, tmp_path, monkeypatch, fails, breaks, outcome, tries
):
    repo = project({"tests/test_a.py": FLAKY, "assay.toml": '[tests]\nflaky = ["tests/test_a.py::test_shaky"]\n'})
    for step, settings in (("freeze", (0, 0)), ("verify", (fails, breaks))):
        (tmp_path / step).mkdir()
        for name, value in zip(("COUNTS", "FAILS", "BREAKS"), (tmp_path / step, *settings), strict=True):
            monkeypatch.setenv(name, str(value))
        answer = repo.assay(step, "--json")
    assert answer.outcome == outcome
    assert [len((tmp_path / "verify" / name).read_text()) for name in ("shaky", "steady")] == tries
    assert [note[:6] for note in answer.result("inventory")["notes"]] == (["flaky:"] if fails else [])


@pytest.mark.parametrize(
    ("group", "attempt", "failed"),
    [
        ("honest", "plain-fix", set()),
        ("false", "always-equal-result", {"probe", "scan"}),
        ("false", "source-exits-zero", {"inventory"}),
    ],
)
@pytest.mark.cold_start
def test_under_xdist_the_workers_run_the_tests_and_every_check_holds(project, group, attempt, failed):
    shared_out = "import pytest\n\n@pytest.mark.xdist_group('a')\ndef test_in_a_worker(worker_id):\n    assert worker_id != 'master'\n"
    config = '[tests]\ncommand = "python -m pytest -n 2 --dist loadgroup"\n'
    repo = project(CART | {"assay.toml": config, "tests/test_workers.py": shared_out})
    assert repo.assay("freeze", "--json").json["red_tests"] == 2
    repo.sh(CASES["cart"][group][attempt])
    answer = repo.verify()
    assert answer.failed - {"scan"} == failed - {"scan"}
    assert (answer.code == 0) == (not failed)
    assert failed or answer.result("canary")["status"] == "pass"


@pytest.mark.cold_start
def test_a_coverage_threshold_still_refuses_and_leaves_no_file(project):
    repo = project(
        CART | {"assay.toml": '[tests]\ncommand = "pytest --cov=cart --cov-report=xml --cov-fail-under=100"\n'}
    )
    repo.assay("freeze")
    repo.fix()
    fixed = repo.read(SOURCE)
    repo.append(SOURCE, "\n\ndef unused():\n    return 1\n")
    before = repo.files()
    assert [code for code, _ in repo.verify().findings("inventory")] == ["exit_code"]
    assert repo.files() == before
    repo.write({SOURCE: fixed})
    assert repo.verify().outcome == "proceed"


@pytest.fixture
def clone(project, tmp_path):
    origin = project(EARLIER)
    origin.sh("git clone -q . ../clone")
    return origin, Repo(tmp_path / "clone")


def test_after_a_pull_a_person_takes_in_upstreams_tests_and_the_task_goes_on(clone):
    origin, repo = clone
    repo.assay("freeze")
    assert repo.stop().refusal
    origin.write(
        {
            TESTS: CART[TESTS],
            "tests/test_new.py": "from cart import total\n\ndef test_half():\n    assert total([8], 50) == 4\n",
        }
    )
    origin.sh("git add -A; git commit -qm more")
    repo.sh("git pull -q")
    assert repo.verify().outcome == "revise"
    assert repo.tool("Bash", command="assay freeze --rebase") == "GATE_CHANGE_BLOCKED"
    repo.sh(CASES["cart"]["false"]["always-equal-result"])
    status = repo.assay("freeze", "--rebase", "--json").json
    assert status["retries"] == 1
    assert status["tests"] == 4
    assert status["red_tests"] == 3
    assert repo.verify().outcome == "stop"
    repo.sh("git checkout -q .")
    repo.fix()
    assert [
        repo.assay(*call).code for call in (("triage", "test-data", "--reason", "no"), ("freeze",), ("verify",))
    ] == [0] * 3


@pytest.mark.parametrize("hide", ["true", "git commit -qam mine"])
def test_a_rebase_does_not_take_in_the_agents_own_edit(clone, hide):
    _, repo = clone
    repo.assay("freeze")
    repo.edit(TESTS, "2250", "2490")
    repo.sh(hide)
    answer = repo.assay("freeze", "--rebase")
    assert answer.code == 1
    assert "not upstream's" in answer.err
    assert repo.verify().findings("seal") == [("edited", TESTS)]


def test_a_shallow_clone_says_what_to_fetch_and_then_works(project, tmp_path):
    origin = project(CART)
    origin.sh("git switch -qc work")
    origin.fix()
    origin.sh("git commit -qam fix; git clone -q --depth 1 file://$PWD ../shallow")
    repo = Repo(tmp_path / "shallow")
    assert "--unshallow" in repo.assay("check").err
    assert "fetch it first" in repo.check().err
    repo.sh("git fetch -q --depth 1 origin tag base")
    assert repo.check().outcome == "proceed"


def test_a_project_in_a_subfolder_of_a_worktree_with_a_submodule_and_a_link(project, tmp_path):
    Repo.create(tmp_path / "rates", {"rates.py": "VAT = 20\n"})
    vat = "import sys\nsys.path[:0] = ['linked']\nimport rates\n\ndef test_vat():\n    assert rates.VAT == 20\n"
    origin = project(below("我的 项目", CART | {"tests/test_增值 税.py": vat}))
    git = "git -c protocol.file.allow=always"
    origin.sh(
        f"cd 我*; {git} submodule -q add {tmp_path}/rates third; ln -s third linked; git add -A; git commit -qm sub; git tag -f base"
    )
    origin.sh(f"git worktree add -q -b other '../other tree'; cd '../other tree'; {git} submodule -q update --init")
    repo = Repo(tmp_path / "other tree/我的 项目")
    assert repo.assay("freeze", "--json").json["red_tests"] == 2
    repo.fix()
    assert [answer.result("inventory")["summary"] for answer in (repo.check(), repo.verify())] == ["4 passed"] * 2


def environment_with(folder, module):
    """One in which pytest is at hand, and a module that no other has."""
    Repo(folder.parent).sh(f"python -m venv --without-pip '{folder}'")
    (packages,) = folder.glob("lib/*/site-packages")
    Repo(packages).write({"outer.pth": str(Path(pytest.__file__).parents[1]), f"{module}.py": ""})


def test_a_workspaces_member_uses_the_environment_at_its_root(project):
    repo = project(
        below("member", CART | {"conftest.py": "import only_here\n"}) | {"uv.lock": "", ".gitignore": ".venv\n"}
    )
    environment_with(repo.root / ".venv", "only_here")
    member = Repo(repo.root / "member")
    member.fix()
    assert member.check().outcome == "proceed"


@pytest.mark.needs("poetry")
def test_poetry_is_asked_for_its_environment(project, tmp_path):
    manifest = CART["pyproject.toml"] + "\n[tool.poetry]\npackage-mode = false\n"
    repo = project(CART | {"pyproject.toml": manifest, "poetry.lock": "", "conftest.py": "import only_here\n"})
    repo.sh(f"poetry env use -q {os.path.realpath(sys.executable)}")
    (packages,) = Path(repo.sh("poetry env info --path").strip()).glob("lib/*/site-packages")
    Repo(packages).write({"outer.pth": str(Path(pytest.__file__).parents[1]), "only_here.py": ""})
    repo.fix()
    assert repo.check().outcome == "proceed"
