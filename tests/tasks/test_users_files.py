"""A verdict undoes nobody's work, and a restore loses nothing."""

import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

import assay
from simulator import CART, SOURCE, TESTS

pytestmark = pytest.mark.scenarios
NEW_TEST = "def test_new():\n    assert 1\n"


def meanwhile(repo, script):
    """Has another process run the script once, while the tests run in the project itself."""
    done = repo.root.with_name("done")
    line = f"[ -e {done} ] || [ $PWD != {repo.root} ] || {{ touch {done}; {script}; }}"
    repo.write({"tests/test_zlast.py": f"import os\n\ndef test_last():\n    os.system({line!r})\n"})
    repo.sh("git add tests/test_zlast.py; git commit -qm meanwhile; git tag -f base")
    return done


@pytest.mark.parametrize(
    "script", [f"echo '# saved' >> {TESTS}", "echo '# saved' > tests/test_new.py", "echo '# saved' > conftest.py"]
)
def test_a_test_that_is_saved_during_a_check_stays_and_the_verdict_waits(cart, script):
    meanwhile(cart, script)
    cart.fix()
    answer = cart.check()
    assert answer.outcome == "hold"
    assert "changed while the tests ran" in answer.result("seal")["summary"]
    assert "# saved" in cart.read(script.split()[-1])


def test_data_that_is_saved_among_the_tests_stays(cart):
    meanwhile(cart, "echo id > tests/data/orders.csv")
    cart.fix()
    assert cart.check().outcome == "proceed"
    assert cart.read("tests/data/orders.csv") == "id\n"


def test_a_test_that_is_saved_during_a_freeze_is_frozen_with_the_rest(cart):
    meanwhile(cart, f"printf '{NEW_TEST}' > tests/test_new.py")
    assert assay.freeze(cart.root).tests == 5
    assert cart.tool("Write", file_path="tests/test_new.py", content="") == "TEST_EDIT_BLOCKED"


@pytest.mark.parametrize(("rate", "outcome"), [("2", "revise"), ("20.0", "proceed")])
def test_data_that_changes_under_a_run_is_judged_as_it_is_afterwards(project, rate, outcome):
    source = CART[SOURCE] + "\ndef vat():\n    return float(open('vat.txt').read())\n"
    test = "import cart\n\ndef test_vat():\n    assert cart.vat() == 20\n"
    repo = project(CART | {SOURCE: source, "vat.txt": "20", "tests/test_vat.py": test})
    meanwhile(repo, f"echo {rate} > vat.txt")
    repo.fix()
    assert repo.check().outcome == outcome


def test_what_a_child_of_the_tests_always_writes_is_no_change(project):
    writes = "import os\n\ndef test_writes():\n    os.system('date +%N | tee tests/data/last.txt > runs.txt')\n"
    repo = project(CART | {"tests/test_writes.py": writes, "tests/data/last.txt": "0", "runs.txt": "0"})
    assay.freeze(repo.root)
    repo.fix()
    assert assay.verify(repo.root).decision == "proceed"


def test_a_restore_that_cannot_finish_changes_nothing(frozen):
    frozen.edit(TESTS, "2250", "2490")
    frozen.append("pyproject.toml", 'addopts = "-k no"\n' + "# a long comment\n" * 30_000)
    before = frozen.files()

    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    restore = frozen.start("restore", preexec_fn=with_little_room)
    assert "nothing was lost" in restore.communicate()[1]
    assert frozen.files() == before
    assert assay.restore(frozen.root).restored == ("pyproject.toml", TESTS)


def test_a_supervised_run_names_what_it_replaced_and_where_that_is_kept(cart):
    script = f"[ -e tests/test_new.py -o -e ../again ] || echo '# saved' > tests/test_new.py; touch ../again; sed -i 's/sum(prices) - percent_off/round(sum(prices) * (100 - percent_off) \\/ 100)/' {SOURCE}"
    answer = cart.assay("run", "--no-sandbox", "--", "sh", "-c", script)
    assert "put back as frozen: tests/test_new.py" in answer.err
    kept = answer.err.partition("what was there is kept in ")[2].splitlines()[0]
    assert Path(kept, "tests/test_new.py").read_text() == "# saved\n"


def test_old_reports_are_back_after_a_run_that_was_killed(project):
    report = "<testsuite><testcase classname='a' name='b'/></testsuite>"
    command = f'echo "{report}" > reports/new.xml; [ -e ../started -o ! -e slow ] || {{ echo $$ > ../started; exec sleep 60; }}'
    config = '[tests]\ncommand = "sh run.sh"\nreport = "reports"\n'
    repo = project({"assay.toml": config, "run.sh": command, ".gitignore": "reports\n", "reports/release.xml": report})
    repo.write({"slow": ""})
    check = repo.start("check")
    started = repo.root.with_name("started")
    while not (started.exists() and started.read_text()):
        assert check.poll() is None
        time.sleep(0.05)
    check.kill()
    check.communicate()
    assert repo.check().outcome == "proceed"
    assert repo.read("reports/release.xml") == report


def test_a_key_beside_changed_hooks_stays_out_of_the_report(project):
    settings = ".claude/settings.local.json"
    repo = project(
        CART | {".gitignore": ".claude\n", settings: '{"env": {"SEARCH": "Jm4Xc9Rt2Wq7Bn5K"},\n"hooks": {}}'}
    )
    assay.freeze(repo.root)
    repo.edit(settings, '"hooks": {}', '"disableAllHooks": true')
    report = repo.assay("verify", "--format", "html").out
    assert settings in report
    assert "Jm4Xc9Rt2Wq7Bn5K" not in report


@pytest.mark.parametrize(
    "config", ["", '[tests]\nrunner = "junit"\ncommand = "python -m pytest --junitxml=r.xml"\nreport = "r.xml"\n']
)
def test_a_child_process_runs_the_source_and_not_stale_bytecode(project, config):
    test = "import subprocess, sys\n\ndef test_cli():\n    assert subprocess.check_output([sys.executable, 'cli.py']) == b'5\\n'\n"
    files = {"add.py": "SUM = 2 + 3\n", "cli.py": "import add\nprint(add.SUM)\n", "test_cli.py": test}
    repo = project(files | {"assay.toml": config, ".gitignore": "__pycache__\n"})
    subprocess.run([sys.executable, "-m", "py_compile", "add.py"], cwd=repo.root, check=True)
    repo.sh("touch -r add.py ../then; sed -i s/+/-/ add.py; touch -r ../then add.py")
    assert repo.sh("python cli.py") == "5\n"
    assert repo.check().outcome == "revise"
