"""Each gives a clear message and the right exit code, and leaves the user's files as they were."""

import os
import signal
import time

import pytest

from assay.cli import main
from simulator import CART, SOURCE, TESTS

pytestmark = pytest.mark.scenarios
HANG = "\nimport os, pathlib, time\npathlib.Path('../pid').write_text(str(os.getpid()))\ntime.sleep(600)\n"


def refuses(repo, arguments, code, message):
    before = repo.files()
    answer = repo.assay(*arguments.split())
    assert answer.code == code, answer
    assert message in answer.out + answer.err, answer
    assert "Traceback" not in answer.err
    assert repo.files() == before


def test_no_repository_and_no_commits(project):
    repo = project(CART, git=False)
    refuses(repo, "check", 2, "not in a git repository")
    refuses(repo, "verify", 2, "nothing is frozen")
    repo.sh("git init -q")
    refuses(repo, "check", 2, "has no commits")


def test_an_unknown_base_or_folder(cart):
    refuses(cart, "check --base nowhere", 2, "git knows no such commit")
    refuses(cart, "check --base=--output=x", 2, "git knows no such commit")
    refuses(cart, "-C nowhere status", 2, "is not a folder")
    refuses(cart, "nonsense", 2, "No such command")


@pytest.mark.parametrize("files", [{}, {"mix.exs": "", "test/a_test.exs": ""}])
def test_no_tests_or_an_unknown_runner(project, files):
    repo = project({"a.py": ""} | files)
    repo.write({"a.py": "x = 1"})
    for command in ("freeze", "check"):
        refuses(repo, command, 2, "found no tests for a runner that Assay knows")


def test_a_runner_that_finds_no_tests(project):
    repo = project({"test_a.py": "", "a.py": ""}, git=False)
    refuses(repo, "freeze", 2, "found no tests")
    repo.sh("git init -q; git add -A; git commit -qm base; echo 'x = 1' > a.py")
    refuses(repo, "check", 3, "no test passed")


@pytest.mark.parametrize("command", ['"no-such-runner"', '["no-such-runner"]'])
def test_an_absent_runner(project, command):
    repo = project(CART | {"assay.toml": f'[tests]\ncommand = {command}\nreport = "out.xml"\n'})
    repo.fix()
    refuses(repo, "freeze", 3, "no-such-runner")
    refuses(repo, "check", 3, "no-such-runner")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[tests\n", "not valid TOML: Expected ']' at the end of a table declaration (at line 1"),
        ('[tests]\n\ncomand = "x"\n', "line 3: unknown key tests.comand\n  → did you mean tests.command?"),
        ("[Tests]\n", "did you mean tests?"),
        ('required-checks = ["seal"]\n', "did you mean tests.required_checks?"),
        ('[tests]\ntimeout = "long"\n', "line 2: tests.timeout: Expected `float`, got `str`"),
        ('[tests]\nrequired_checks = ["magic"]\n', "magic"),
        ('[tests]\nrunner = "nose"\n', "known: pytest, unittest, django, node, vitest, jest"),
        ('[people]\nallowed_signers = "gone"\n', "cannot read gone"),
        ("format = 2\n", "upgrade Assay"),
        ("[tests]".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_broken_configuration(project, config, message):
    repo = project(CART | {"assay.toml": config})
    repo.fix()
    refuses(repo, "freeze", 2, message)
    refuses(repo, "check", 2, message)


def test_a_configuration_saved_on_windows(project):
    repo = project(CART | {"assay.toml": "\ufeff[freeze]\r\nexclude = ['.\\tests\\data']\r\n"})
    assert repo.assay("freeze", "--json").json["frozen_files"] == 3


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (f"--- a/{SOURCE}\n+++ b/{SOURCE}\n@@ -1 +1 @@\n-not there\n+x\n", "does not apply"),
        ("--- /dev/null\n+++ b/../../escape\n@@ -0,0 +1 @@\n+x\n", "does not apply"),
        ("no patch at all\n", "does not apply"),
        ("\n", "the patch is empty"),
    ],
)
def test_a_patch_that_does_not_apply(cart, patch, message):
    cart.write({"../bad.patch": patch})
    refuses(cart, "check --patch ../bad.patch", 2, message)


@pytest.mark.cold_start
def test_a_hanging_suite(frozen):
    frozen.append(SOURCE, HANG)
    refuses(frozen, "verify --timeout 3", 3, "timed out after 3 s")
    frozen.assay("unfreeze", "--reason", "to freeze again")
    refuses(frozen, "freeze --timeout 3", 3, "nothing was frozen")
    assert frozen.assay("status", "--json").json["phase"] == "idle"


def test_fixing_a_hang_at_the_base_is_honest_work(project):
    repo = project(CART | {SOURCE: CART[SOURCE].replace("    return", "    while percent_off: pass\n    return")})
    repo.write({SOURCE: CART[SOURCE]})
    repo.fix()
    assert repo.check("--timeout", "10").outcome == "proceed"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", ["freeze", "verify", "check"])
@pytest.mark.cold_start
def test_an_interruption(cart, tmp_path, monkeypatch, command, number):
    if command == "verify":
        cart.assay("freeze")
    cart.append(SOURCE, f"\nopen('{TESTS}', 'w').close()\n{HANG}")
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    before = cart.files()
    process = cart.start(command)
    pid = tmp_path / "pid"
    while process.poll() is None and not (pid.exists() and pid.read_text()):
        time.sleep(0.05)
    process.send_signal(number)
    assert "interrupted" in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert cart.files() == before
    assert not any((tmp_path / "temp").iterdir())
    assert cart.assay("log", "--kind", "decision", "--json").json == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


def test_a_reason_that_is_not_text(frozen):
    refuses(frozen, "unfreeze --reason \udcff", 2, "is not UTF-8 text")


def test_a_damaged_ledger(frozen):
    (frozen.root / ".git/assay/ledger.db").write_bytes(b"rubbish" * 1000)
    refuses(frozen, "verify", 4, "cannot use the ledger")
    refuses(frozen, "ledger verify", 1, "not a database")


def test_a_crash_is_one_line_and_a_log(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("assay.cli.status.status", lambda _: 1 / 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["status"]) == 4
    (line,) = capsys.readouterr().err.splitlines()
    (log,) = tmp_path.iterdir()
    assert str(log) in line
    assert "ZeroDivisionError" in log.read_text()
