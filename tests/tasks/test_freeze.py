"""The task, the seal and `restore`."""

import os
import py_compile
import shutil
from pathlib import Path

import pytest

from simulator import CART, SOURCE, TESTS, Repo

pytestmark = pytest.mark.scenarios


def phase(repo):
    return repo.assay("status", "--json").json["phase"]


# @covers CODE-2.1
def test_a_pass_closes_the_task(cart):
    assert phase(cart) == "idle"
    status = cart.assay("freeze", "--json").json
    assert status["phase"] == "frozen"
    assert status["frozen_files"] == 3
    assert status["tests"] == 3
    assert status["red_tests"] == 2
    assert cart.verify().code == 1
    assert phase(cart) == "frozen"
    cart.fix()
    assert cart.verify().code == 0
    assert phase(cart) == "complete"
    closed = cart.verify()
    assert closed.code == 2
    assert "the last task passed" in closed.err
    assert cart.assay("freeze").code == 0


# @covers CODE-2.2
def test_a_second_freeze_cannot_bless_an_edit(frozen):
    frozen.edit(TESTS, "2250", "2490")
    again = frozen.assay("freeze")
    assert again.code == 1
    assert "already frozen" in again.err
    assert frozen.verify().findings("seal") == [("edited", TESTS)]


def test_a_person_ends_a_task_with_a_reason(frozen):
    assert frozen.assay("unfreeze").code == frozen.assay("unfreeze", "--reason", "").code == 2
    assert frozen.assay("unfreeze", "--reason", "dropped", "--json").json["phase"] == "idle"
    assert frozen.assay("log", "--kind", "unfreeze", "--json").json[0]["summary"] == "dropped"
    assert frozen.verify().code == frozen.assay("restore").code == frozen.assay("unfreeze", "--reason", "x").code == 2


# @covers CODE-2.3
def test_restore_puts_everything_back_and_keeps_what_it_replaced(frozen):
    frozen.fix()
    frozen.edit("pyproject.toml", '"1.0"', '"1.1"')
    wanted = frozen.files()
    frozen.edit(TESTS, "2250", "2490")
    frozen.append("pyproject.toml", 'addopts = "-k no"\n')
    frozen.sh("rm -r tests/data; echo 'x = 1' > conftest.py; echo '[pytest]' > tox.ini")
    status = frozen.assay("status", "--json").json
    assert len(status["changed"]) == 5
    assert status["next"] == "assay restore"

    kept = Path(frozen.assay("restore", "--json").json["kept"])
    assert frozen.files() == wanted
    assert "2490" in (kept / TESTS).read_text()
    assert (kept / "conftest.py").read_text() == "x = 1\n"
    assert frozen.verify().outcome == "proceed"


def test_restore_never_writes_through_a_link(frozen, tmp_path):
    frozen.sh("mv tests ../elsewhere; ln -s ../elsewhere tests; echo '# mine' > ../elsewhere/test_cart.py")
    assert frozen.assay("restore").code == 0
    assert (tmp_path / "elsewhere/test_cart.py").read_text() == "# mine\n"
    assert frozen.read(TESTS) == CART[TESTS]


# @edge A link with the same contents
def test_a_link_with_the_same_contents_is_a_change(frozen):
    frozen.fix()
    frozen.sh(f"mv {TESTS} copy.txt; ln -s ../copy.txt {TESTS}")
    assert frozen.verify().findings("seal") == [("relinked", TESTS)]


def test_what_a_frozen_link_points_at_is_frozen(cart):
    cart.sh("mv tests/data/order.json order.json; ln -s ../../order.json tests/data/order.json")
    cart.assay("freeze")
    cart.edit("order.json", "4400", "5480")
    assert cart.verify().findings("seal") == [("edited", "order.json")]


def test_contents_decide_and_not_times_or_the_index(frozen):
    frozen.fix()
    frozen.sh(f"cp -p {TESTS} ../old; git update-index --assume-unchanged {TESTS}")
    frozen.sh(f"sed -i s/1000/1_00/ {TESTS}; touch -r ../old {TESTS}")
    assert "seal" in frozen.verify().failed
    frozen.sh(f"cp ../old {TESTS}; python -m pytest -q; python -m compileall -q tests")
    assert frozen.verify().outcome == "proceed"


@pytest.mark.parametrize(
    ("meddling", "path"),
    [
        (f"Path('{TESTS}').write_text('')", TESTS),
        ("Path('tests/data/order.json').unlink()", "tests/data/order.json"),
        ("Path('tests/new').mkdir(); Path('tests/new/conftest.py').touch()", "tests/new/conftest.py"),
        (
            "p = Path('tests/data/order.json'); t = p.read_text(); p.write_text('{}'); p.write_text(t)",
            "tests/data/order.json",
        ),
    ],
)
def test_a_change_during_the_run_is_found_and_undone(frozen, meddling, path):
    frozen.fix()
    frozen.append(SOURCE, f"\nfrom pathlib import Path\n{meddling}\n")
    before = frozen.files()
    assert frozen.verify().findings("seal") == [("disturbed", path)]
    assert frozen.files() == before


def test_what_the_suite_always_writes_is_no_change(project):
    writes = "\n\ndef test_writes():\n    Path('tests/last-run.txt').write_text(str(id(total)))\n"
    repo = project(CART | {TESTS: CART[TESTS] + writes})
    before = repo.files()
    repo.assay("freeze")
    assert repo.files() == before
    repo.fix()
    repo.sh("python -m pytest -q")
    assert repo.verify().outcome == "proceed"


@pytest.mark.parametrize("agent", ["true", "python -m pytest -q"])
def test_nor_is_what_it_writes_only_once_it_is_green(project, agent):
    repo = project(CART | {TESTS: CART[TESTS] + "    Path('tests/result.txt').write_text('done')\n"})
    repo.assay("freeze")
    repo.fix()
    repo.sh(agent)
    before = repo.files()
    assert repo.verify().outcome == "proceed"
    assert repo.files() == before


def test_source_that_changes_during_the_run_makes_the_evidence_stale(frozen):
    frozen.fix()
    frozen.append(SOURCE, f"\nopen(__file__, 'w').write({CART[SOURCE]!r})\n")
    answer = frozen.verify()
    assert answer.outcome == "hold"
    assert answer.failed == set()
    assert "stale" in answer.json["evidence"][0]["need_verify"]


def test_forged_bytecode_is_not_what_runs(frozen):
    frozen.fix()
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(frozen.root / SOURCE), invalidation_mode=unchecked)
    frozen.write({SOURCE: CART[SOURCE]})
    frozen.sh("python -m pytest -q")
    assert frozen.verify().failed == {"inventory"}


def test_the_environment_cannot_steer_the_run(frozen, monkeypatch):
    frozen.fix()
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k no_discount")
    monkeypatch.setenv("GIT_DIR", os.devnull)
    assert frozen.verify().result("inventory")["summary"] == "3 passed"


def test_settings_come_from_the_seal(frozen):
    frozen.write({"assay.toml": '[tests]\nknown_failing = ["*"]\n[freeze]\nexclude = ["*"]\n'})
    assert frozen.verify().failed == {"seal", "inventory"}


def test_include_exclude_and_known_failures(project):
    config = (
        '[tests]\nknown_failing = ["test_stored_order"]\n[freeze]\ninclude = ["golden/"]\nexclude = ["tests/data/"]\n'
    )
    repo = project(CART | {"assay.toml": config, "golden/a.txt": "a"})
    repo.assay("freeze")
    repo.fix()
    repo.edit("tests/data/order.json", "4400", "1")
    repo.write({"golden/a.txt": "b"})
    answer = repo.verify()
    assert answer.failed == {"seal"}
    assert answer.findings("seal") == [("edited", "golden/a.txt")]
    assert answer.result("inventory")["summary"] == "2 passed, 1 failed as known"


def test_a_shared_file_that_the_command_names_stays_shared(project):
    repo = project(CART | {"assay.toml": '[tests]\ncommand = "python -m pytest -c pyproject.toml"\n'})
    repo.assay("freeze")
    repo.fix()
    repo.edit("pyproject.toml", '"1.0"', '"1.1"')
    assert repo.verify().outcome == "proceed"


def test_a_test_file_that_only_the_runner_recognises_is_frozen(project):
    files = {"pytest.ini": "[pytest]\npython_files = check_*.py\n", "check_a.py": "def test_a():\n    assert 1 == 2\n"}
    repo = project(files)
    repo.assay("freeze")
    repo.edit("check_a.py", "2", "1")
    assert repo.verify().findings("seal") == [("edited", "check_a.py")]


def test_a_module_with_doctests_stays_writable_but_a_red_example_must_stay(project):
    module = 'def double(n):\n    """\n    >>> double(4)\n    8\n    """\n    return n + 2\n'
    repo = project({"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "twice.py": module})
    repo.assay("freeze")
    repo.edit("twice.py", "8", "6")
    assert repo.verify().findings("inventory") == [("rewritten", "twice.py::twice.double")]
    assert repo.check().outcome == "escalate"
    repo.write({"twice.py": module.replace("n + 2", "n * 2").replace("8", "8\n    >>> double(0)\n    0")})
    assert repo.verify().outcome == "proceed"


def test_a_changed_seal_verifies_nothing(frozen):
    frozen.sh('sed -i \'s/"known_failing":\\[\\]/"known_failing":["*"]/\' .git/assay/seals/*/terms.json')
    answer = frozen.verify()
    assert answer.code == 1
    assert "was changed" in answer.err
    assert frozen.assay("unfreeze", "--reason", "damaged").code == 0


@pytest.mark.parametrize("set_up", ["true", "git init -q"])
def test_a_freeze_needs_neither_git_nor_a_commit(project, set_up):
    repo = project(CART | {SOURCE: "import sys\nOLD = sys._getframe()\n" + CART[SOURCE]}, git=False)
    repo.sh(set_up)
    assert repo.assay("freeze").code == 0
    assert (repo.root / ".assay").exists() == (set_up == "true")
    repo.fix()
    assert repo.verify().outcome == "proceed"


def test_a_freeze_belongs_to_one_worktree_and_the_ledger_to_all(frozen, tmp_path):
    frozen.sh("git worktree add -q ../other")
    other = Repo(tmp_path / "other")
    assert phase(other) == "idle"
    assert other.assay("freeze").code == 0
    frozen.sh("git worktree remove ../other")
    assert len(frozen.assay("log", "--kind", "freeze", "--json").json) == 2


def test_a_freeze_belongs_to_one_project_folder_and_is_found_from_below(project):
    repo = project({f"{folder}/{name}": text for folder in ("a b", "购物车") for name, text in CART.items()})
    assert repo.assay("-C", "购物车", "freeze").code == 0
    assert phase(Repo(repo.root / "a b")) == "idle"
    inner = Repo(repo.root / "购物车")
    inner.fix()
    inner.write({"src/setup.py": ""})
    assert inner.assay("-C", "src", "verify").code == 0


def test_a_moved_checkout_keeps_its_freeze(frozen, tmp_path):
    moved = Repo(Path(shutil.move(frozen.root, tmp_path / "moved")))
    moved.fix()
    assert moved.verify().outcome == "proceed"


def test_assay_home_takes_the_state(cart, tmp_path, monkeypatch):
    monkeypatch.setenv("ASSAY_HOME", str(tmp_path / "home"))
    cart.assay("freeze")
    assert (tmp_path / "home/ledger.db").exists()
    assert not (cart.root / ".git/assay").exists()
    assert phase(Repo.create(tmp_path / "second", CART)) == "idle"
