"""Checkers start before the tests, and their findings are kept. ruff is real, behind a script that logs its runs."""

import os
import shutil
import time

import pytest

from assay.code_gate.change import change_since_revision
from assay.code_gate.checkers.background import start_checkers
from assay.code_gate.checkers.installed import survey_installed
from assay.code_gate.checkers.plan import plan_checkers
from assay.code_gate.config import read_settings
from assay.project.root import enclosing_projects

FILES = {"ruff.toml": 'lint.select = ["F"]\n', "app/a.py": "import os\n", ".gitignore": "report.xml\n"}
WRAPPER = """#!/bin/sh
echo "$$ $(pwd -P)" >> {folder}/started
while [ -e {folder}/hold ]; do sleep 0.01; done
{ruff} "$@" $(cat {folder}/flags)
code=$?
echo >> {folder}/ended
exit $code
"""


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Bench:
    def __init__(self, repo, folder):
        self.repo = repo
        self.folder = folder

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def check(self, tests=lambda: None):
        """Returns the new findings' paths, and the side of each of the tool's runs."""
        for name in ("started", "ended"):
            (self.folder / name).write_text("")
        project = enclosing_projects(self.repo.root)[0]
        with change_since_revision(project, "HEAD", None) as change:
            plan = plan_checkers(project, change, read_settings(change.base.root))
            time.sleep(0.05)  # the last write must be older than one step of the file system's clock
            with start_checkers(plan) as started:
                tests()
                new = [found.path for verdict in started.verdicts() for found in verdict.new]
        return new, ["change" if line.endswith(str(self.repo.root)) else "base" for line in self.lines("started")]

    def while_it_runs(self, script):
        """Returns tests that run a script after the tool has started, and wait until it has read the files."""
        (self.folder / "hold").touch()

        def tests():
            wait_until(lambda: self.lines("started"))
            before, _, after = script.partition("READ")
            self.repo.sh(before)
            (self.folder / "hold").unlink()
            wait_until(lambda: self.lines("ended"))
            self.repo.sh(after)

        return tests

    def next_turn(self):
        self.repo.sh("git add -A; git commit -qm turn; echo 'z = 1' >> app/b.py")


@pytest.fixture
def bench(project, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "ruff").write_text(WRAPPER.format(folder=folder, ruff=shutil.which("ruff")))
    (folder / "ruff").chmod(0o700)
    (folder / "flags").touch()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.delenv("CI", raising=False)
    repo = project(FILES)
    repo.write({"app/b.py": "x = 1\n"})
    return Bench(repo, folder)


def test_a_checker_runs_once_and_while_the_tests_do(bench):
    bench.repo.write({"app/a.py": "", "report.xml": ""})
    assert bench.check(bench.while_it_runs("READ echo passed > report.xml")) == ([], ["change"])


@pytest.mark.parametrize(
    ("fault", "tests", "found"),
    [
        ("", "echo 'import re' > app/c.py; READ rm app/c.py", []),
        ("import re\n", "echo 'exclude = [\"b.py\"]' > app/ruff.toml; READ rm app/ruff.toml", ["app/b.py"]),
        ("import re\n", "echo > app/b.py; READ echo 'import re' > app/b.py", ["app/b.py"]),
        ("", "READ echo 'import re' > app/b.py", ["app/b.py"]),
    ],
    ids=["a passing file", "a passing setting", "a passing edit", "an edit that stays"],
)
def test_the_verdict_is_of_the_files_that_the_tests_leave(bench, fault, tests, found):
    bench.repo.write({"app/a.py": "", "app/b.py": fault})
    assert bench.check(bench.while_it_runs(tests))[0] == found


def test_a_command_of_the_project_waits_for_the_tests_and_sees_prose(bench):
    command = f"echo >> {bench.folder}/custom; ! grep -Hn TODO README.md"
    bench.repo.write({"assay.toml": f"[[check.commands]]\ncommand = '{command}'\n", "README.md": ""})
    bench.repo.sh("git add -A; git commit -qm settings; echo TODO > README.md")

    def tests():
        time.sleep(0.3)
        assert not (bench.folder / "custom").exists()

    assert bench.check(tests) == (["README.md"], [])


def test_an_error_ends_the_checker(bench):
    (bench.folder / "hold").touch()

    def tests():
        wait_until(lambda: bench.lines("started"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench.check(tests)
    [started] = bench.lines("started")
    with pytest.raises(ProcessLookupError):
        os.kill(int(started.split()[0]), 0)


def test_one_turns_findings_are_the_next_ones_base(bench):
    assert bench.check() == ([], ["change", "base"])
    assert bench.check() == ([], ["change"])
    bench.next_turn()
    assert bench.check() == ([], ["change"])


def test_a_refused_findings_record_does_not_excuse_it(bench):
    bench.repo.write({"app/b.py": "import re\n"})
    assert bench.check()[0] == ["app/b.py"]
    assert bench.check()[0] == ["app/b.py"]


@pytest.mark.parametrize(
    "upset",
    [
        "echo >> ../bin/ruff",
        "touch ../ruff.toml",
        "echo 'y = 1' >> app/a.py; git commit -qam other",
        "for file in .git/assay/cache/*; do echo damage >> $file; done",
    ],
    ids=["the tool", "settings above the project", "another base", "a damaged cache"],
)
def test_the_base_runs_again_after_a_change_of(bench, upset):
    bench.check()
    bench.repo.sh(upset)
    assert bench.check() == ([], ["change", "base"])


def test_the_base_runs_again_with_other_variables(bench, monkeypatch):
    bench.check()
    monkeypatch.setenv("RULES", "other")
    assert bench.check() == ([], ["change", "base"])


def test_a_refusal_never_rests_on_kept_findings(bench):
    bench.check()
    (bench.folder / "flags").write_text("--extend-select=D100")  # the tool changes where Assay cannot see it
    bench.repo.write({"app/b.py": '"""Words."""\n'})
    assert bench.check() == ([], ["change", "base"])


def test_ci_uses_nothing_from_the_state_folder(bench, monkeypatch):
    monkeypatch.setenv("CI", "true")
    bench.check()
    assert bench.check() == ([], ["change", "base"])
    assert not (bench.repo.root / ".git/assay/checkers").exists()


def test_installed_files_count_through_links_but_not_their_caches(tmp_path):
    modules = tmp_path / "project/node_modules"
    for folder in (modules / ".cache", tmp_path / "linked", tmp_path / "project/own"):
        folder.mkdir(parents=True)
    (modules / "linked").symlink_to(tmp_path / "linked")
    (modules / "own").symlink_to("../own")
    before = survey_installed([modules], tmp_path / "project").digest
    (modules / ".cache/entry").touch()
    (modules / "own/index.js").touch()
    assert survey_installed([modules], tmp_path / "project").digest == before
    (tmp_path / "linked/index.js").touch()
    assert survey_installed([modules], tmp_path / "project").digest != before
