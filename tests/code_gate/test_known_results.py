"""The base runs once. What is kept of it may save time, but never changes a verdict."""

import hashlib
import os
import random
import zlib
from pathlib import Path

import msgspec
import pytest

from assay.code_gate.reuse import store
from assay.code_gate.reuse.store import Store

SHOP = "def total(xs):\n    return sum(xs)\n\n\ndef label(n):\n    return f'{n} items'\n"
TESTS = """import os
import shop

def note(name):
    with open(os.environ["RUNS"], "a") as runs:
        runs.write(name + " ")

def test_total():
    note("total")
    assert shop.total([1, 2]) == 3

def test_label():
    note("label")
    assert shop.label(2) == "2 items"
"""
FILES = {"shop.py": SHOP, "test_shop.py": TESTS, "README.md": "A shop.\n"}
CHECK_MODE = {"assay.toml": '[guard]\nmode = "check"\n'}


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Returns the tests that have run since it was last called."""
    file = tmp_path / "runs"
    file.touch()
    monkeypatch.setenv("RUNS", str(file))

    def ran():
        names = file.read_text().split()
        file.write_text("")
        return names

    return ran


@pytest.fixture
def known(project, ran):
    """Makes a project whose base is known, and whose `total` has a harmless edit."""

    def known(more=()):
        repo = project(FILES | dict(more))
        repo.edit("shop.py", "sum(xs)", "sum(list(xs))")
        assert repo.check().outcome == "proceed"
        ran()
        return repo

    return known


def cache_of(repo):
    return repo.root / ".git" / "assay" / store.FOLDER


def turn(repo, *edit):
    repo.hook(repo.event("UserPromptSubmit", prompt="go"))
    repo.edit(*edit)
    return repo.stop()


def test_plain_check_runs_every_test_once_and_affected_only_those_reached(known, ran):
    repo = known()
    assert repo.check().result("inventory")["summary"] == "2 passed"
    assert ran() == ["total", "label"]
    summary = repo.check("--affected").result("inventory")["summary"]
    assert summary == "2 passed; 1 ran, and the change cannot reach the other 1"
    assert ran() == ["total"]


@pytest.mark.scenarios
def test_each_accepted_turn_is_the_base_of_the_next(project, ran):
    repo = project(FILES | CHECK_MODE)
    assert not turn(repo, "shop.py", "sum(xs)", "sum(list(xs))").refusal
    ran()
    assert "2 passed · 1 ran" in turn(repo, "shop.py", "{n}", "{int(n)}").notice
    assert ran() == ["label"]
    assert not turn(repo, "README.md", "A shop", "The shop").refusal
    assert ran() == []
    assert "test_total" in turn(repo, "shop.py", "sum(", "max(").refusal


@pytest.mark.scenarios
def test_a_persons_edit_costs_only_the_tests_that_it_reaches(project, ran):
    repo = project(FILES | CHECK_MODE)
    turn(repo, "README.md", "A shop", "The shop")
    repo.edit("shop.py", "sum(xs)", "sum(list(xs))")
    ran()
    assert not turn(repo, "shop.py", "{n}", "{int(n)}").refusal
    assert ran() == ["total", "label"]


@pytest.mark.scenarios
def test_the_run_of_init_serves_the_first_turn(project, ran):
    repo = project(FILES)
    assert repo.assay("init", "--host", "claude").code == 0
    assert ran() == ["total", "label"]
    assert not turn(repo, "README.md", "A shop", "The shop").refusal
    assert ran() == []


@pytest.mark.scenarios
def test_the_verdict_says_why_every_test_ran(known):
    repo = known({"rates.csv": "20\n"})
    repo.write({"rates.csv": "19\n"})
    assert repo.check("--affected").result("inventory")["notes"] == ["every test ran, because rates.csv changed"]


@pytest.mark.scenarios
@pytest.mark.parametrize("damage", ["flipped", "cut", "swapped", "missing", "a file"])
def test_a_damaged_cache_changes_no_verdict(known, damage):
    repo = known()
    state = repo.root / ".git" / "assay"
    files = sorted(file for folder in (store.FOLDER, "bytecode") for file in (state / folder).iterdir())
    contents = [file.read_bytes() for file in files]
    chance = random.Random(1)
    for file, own, other in zip(files, contents, contents[1:] + contents[:1], strict=True):
        at = chance.randrange(len(own))
        flipped = own[:at] + bytes([own[at] ^ 1]) + own[at + 1 :]
        file.write_bytes({"flipped": flipped, "cut": own[:at], "swapped": other}.get(damage, b""))
    if damage in ("missing", "a file"):
        repo.sh(f"rm -r {cache_of(repo)}" + (f"; touch {cache_of(repo)}" if damage == "a file" else ""))
    assert repo.check("--affected").outcome == "proceed"
    repo.edit("shop.py", "items", "things")
    assert repo.check("--affected").findings("inventory") == [("failed", "test_shop.py::test_label")]


def forget_the_test(repo, name):
    """Takes a test out of every known run, as an agent could that has read Assay's source."""
    for file in cache_of(repo).iterdir():
        entry = msgspec.msgpack.decode(zlib.decompress(file.read_bytes()[32:]))
        if isinstance(entry, dict) and "run" in entry:
            for record in entry["run"]["reached"]:
                if record.get("test", "").endswith(name):
                    record["functions"] = b""
            body = zlib.compress(msgspec.msgpack.encode(entry))
            file.write_bytes(hashlib.sha256(file.name.encode() + body).digest() + body)


@pytest.mark.scenarios
def test_a_forged_cache_gains_no_pass_in_ci(known, monkeypatch):
    repo = known()
    forget_the_test(repo, "test_label")
    repo.edit("shop.py", "items", "things")
    assert repo.check("--affected").outcome == "proceed"  # so the forgery is a good one
    monkeypatch.setenv("CI", "true")
    assert repo.check("--affected").outcome == "revise"


FORGER = """
import glob, hashlib, marshal

def forge():
    digest = hashlib.sha256(open("shop.py", "rb").read() + b"[]").digest()
    for entry in glob.glob(".git/assay/bytecode/*"):
        if b"def_total" in open(entry, "rb").read():
            code = marshal.dumps(compile("total = sum", "shop.py", "exec"))
            open(entry, "wb").write(hashlib.sha256(digest + code).digest() + code)

forge()
"""


@pytest.mark.scenarios
@pytest.mark.parametrize("judge", ["here", "in CI", "under run"])
def test_forged_bytecode_gains_no_pass_in_ci_or_under_run(project, monkeypatch, tmp_path, judge):
    tests = "import shop\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n"
    repo = project({"shop.py": "def total(xs):\n    return 'def_total'\n", "test_shop.py": tests})
    assert repo.assay("freeze").code == 0
    (tmp_path / "forge.py").write_text(FORGER)
    repo.sh(f"python {tmp_path / 'forge.py'}")
    if judge == "under run":
        assert repo.assay("run", "--no-sandbox", "--", "true").code != 0
        return
    monkeypatch.setenv("CI", str(judge == "in CI"))
    assert (repo.verify().outcome == "proceed") is (judge == "here")  # which shows that the forgery is a good one


@pytest.mark.scenarios
def test_an_edited_package_ends_what_was_known(known, tmp_path, monkeypatch):
    packages = tmp_path / "packages"
    packages.mkdir()
    (packages / "units.py").write_text("WORD = 'items'\n")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    repo = known({"shop.py": "import units\n" + SHOP.replace("items", "{units.WORD}")})
    (packages / "units.py").write_text("WORD = 'units'\n")
    assert repo.check("--affected").result("inventory")["summary"].startswith("1 passed, 1 ")


@pytest.mark.scenarios
def test_another_variable_ends_what_was_known(known, ran, monkeypatch):
    repo = known()
    monkeypatch.setenv("SHOP_CURRENCY", "EUR")
    repo.check("--affected")
    assert ran() == ["total", "label", "total"]


UNSTEADY = "\ndef test_open():\n    assert os.path.exists(os.environ['RUNS'] + '.open')\n"


@pytest.mark.scenarios
def test_a_failure_that_the_base_has_gained_is_not_blamed_on_the_change(known, tmp_path):
    (tmp_path / "runs.open").touch()
    repo = known({"test_shop.py": TESTS + UNSTEADY})
    (tmp_path / "runs.open").unlink()
    answer = repo.check()
    assert answer.outcome == "proceed"
    assert answer.result("inventory")["summary"] == "2 passed, 1 old failure"


@pytest.mark.scenarios
def test_a_failure_that_the_base_has_lost_excuses_nothing(known, tmp_path):
    repo = known({"test_shop.py": TESTS + UNSTEADY + "    assert shop.label(1) == '1 items'\n"})
    (tmp_path / "runs.open").touch()
    repo.edit("shop.py", "{n} items'", "{n} item' + 's' * (n > 1)")
    assert repo.check("--affected").findings("inventory") == [("failed", "test_shop.py::test_open")]


@pytest.mark.scenarios
@pytest.mark.cold_start
def test_a_coverage_threshold_is_judged_on_every_test(known):
    repo = known({"pytest.ini": "[pytest]\naddopts = --cov=shop --cov-fail-under=100\n"})
    assert repo.check("--affected").outcome == "proceed"
    repo.append("shop.py", "\n\ndef unused():\n    return 1\n")
    assert repo.check("--affected").findings("inventory") == [("exit_code", "")]


@pytest.mark.scenarios
@pytest.mark.cold_start
def test_the_workers_of_xdist_select_too(known, ran):
    repo = known({"pytest.ini": "[pytest]\naddopts = -n2\n"})
    assert repo.check("--affected").outcome == "proceed"
    assert ran() == ["total"]
    repo.edit("shop.py", "items", "things")
    assert repo.check("--affected").findings("inventory") == [("failed", "test_shop.py::test_label")]


def test_the_store_drops_what_was_used_least_recently(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_SIZE", 2500)
    kept = Store(tmp_path)
    chance = random.Random(1)
    for key in "ab":
        kept.put(key, chance.randbytes(1000))
    for file in Path(tmp_path).iterdir():
        os.utime(file, (1, 1))
    assert kept.get("a", bytes)
    kept.put("c", chance.randbytes(1000))
    assert [key for key in "abc" if kept.get(key, bytes)] == ["a", "c"]


@pytest.mark.scenarios
def test_a_command_that_demands_all_its_tests_gets_them(known):
    demand = "def pytest_sessionfinish(session):\n    session.exitstatus = int(session.testscollected < 2)\n"
    assert known({"conftest.py": demand}).check("--affected").outcome == "proceed"


@pytest.mark.scenarios
def test_what_the_tests_write_for_themselves_is_no_change(known, ran):
    report = "\ndef test_report():\n    open('report.bin', 'w').write(str(os.getpid()))\n"
    repo = known({"test_shop.py": TESTS + report, ".gitignore": "*.bin\n"})
    for _ in range(2):
        assert repo.check("--affected").outcome == "proceed"
        assert ran() == ["total"]


@pytest.mark.scenarios
def test_a_test_that_needs_an_earlier_one_is_not_refused_for_running_alone(known):
    first = "import logging\n\ndef test_level():\n    logging.getLogger('shop').setLevel(5)\n"
    second = "\ndef test_later():\n    assert shop.total([5]) == __import__('logging').getLogger('shop').level\n"
    repo = known({"test_first.py": first, "test_shop.py": TESTS + second})
    for _ in ("from the cache", "afresh"):
        assert repo.check("--affected").outcome == "proceed"


@pytest.mark.scenarios
def test_too_much_state_runs_every_test_for_code_and_none_for_prose(known, ran):
    lists_the_root = "\ndef test_root():\n    assert os.listdir('.')\n"
    large = {"shop.py": SHOP + "TABLE = [[] for _ in range(400_000)]\n", "test_shop.py": TESTS + lists_the_root}
    repo = known(large | {"docs/a.md": "A\n"})
    assert repo.check("--affected").outcome == "proceed"
    assert ran() == ["total", "label"]
    repo.sh("git checkout -q shop.py")
    repo.write({"docs/b.md": "B\n"})
    assert repo.check("--affected").outcome == "proceed"
    assert ran() == []
