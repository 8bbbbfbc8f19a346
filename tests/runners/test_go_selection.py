"""`assay check --affected` runs the Go packages that a change can reach, and misses no fault."""

import os
import re
import shutil
import tomllib
from pathlib import Path

import pytest

pytestmark = [pytest.mark.runners, pytest.mark.needs("go")]
CASES = tomllib.loads(Path(__file__).with_name("go_selection.toml").read_text(encoding="utf-8"))
WITH_TESTS = {"embeds", "reads", "uses"}
HONEST = "echo '// words' >> limits/limits.go"


@pytest.fixture
def log(tmp_path, monkeypatch):
    """A script before the real `go` logs each command with its folder."""
    script = tmp_path / "bin/go"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\necho "$(pwd -P) $*" >> {tmp_path}/log\nexec {shutil.which("go")} "$@"\n')
    script.chmod(0o700)
    monkeypatch.setenv("PATH", str(script.parent), prepend=os.pathsep)
    monkeypatch.delenv("CI", raising=False)
    return tmp_path / "log"


def check(repo, log, *flags):
    """Returns the answer, and the packages with tests that ran in the working tree."""
    log.write_text("")
    answer = repo.check(*flags)
    lines = "\n".join(line for line in log.read_text().splitlines() if line.startswith(f"{repo.root} test "))
    named = set(re.findall(r"example\.com/m/(\w+)", lines))
    return answer, "all" if "./..." in lines else " ".join(sorted(named & {*WITH_TESTS, "new"}))


def test_every_fault_is_refused_and_only_its_packages_run(project, log):
    repo = project(CASES["files"])
    outcomes = {}
    for name, (script, _) in CASES["faults"].items():
        repo.sh(f"git checkout -q .; git clean -qfd; {script}")
        answer, ran = check(repo, log, "--affected")
        outcomes[name] = ("inventory" in answer.failed, ran)
    assert outcomes == {name: (True, packages) for name, (_, packages) in CASES["faults"].items()}


def test_an_honest_change_passes_and_plain_check_runs_everything(project, log):
    repo = project(CASES["files"])
    repo.sh(HONEST)
    answer, ran = check(repo, log, "--affected")
    assert answer.outcome == "proceed", answer.out
    assert ran == "uses"
    answer, ran = check(repo, log)
    assert answer.outcome == "proceed", answer.out
    assert ran == "all"


def test_prose_that_nothing_embeds_starts_no_test(project, log):
    repo = project(CASES["files"])
    repo.append("README.md", "more\n")
    answer, _ = check(repo, log, "--affected")
    assert answer.outcome == "proceed", answer.out
    assert f"{repo.root} test " not in log.read_text()


def test_a_test_that_runs_a_program_sees_a_change_of_it(project, log):
    test = """package cli
import ("os/exec"; "testing")
func TestRun(t *testing.T) { if exec.Command("go", "run", "../tool").Run() != nil { t.Fail() } }
"""
    repo = project(CASES["files"] | {"cli/cli_test.go": test, "tool/main.go": "package main\nfunc main() {}\n"})
    repo.edit("tool/main.go", "{}", "{ panic(1) }")
    answer, ran = check(repo, log, "--affected")
    assert answer.outcome == "revise"
    assert "TestRun" in str(answer.findings("inventory"))
    assert ran == ""


def test_go_s_own_settings_run_everything(project, log):
    repo = project(CASES["files"])
    repo.sh(f"go env -w GOPRIVATE=example.org; {HONEST}")
    check(repo, log, "--affected")
    repo.sh("go env -w GOPRIVATE=example.com; echo '// more' >> limits/limits.go")
    check(repo, log, "--affected")
    assert "./..." in "".join(line for line in log.read_text().splitlines() if " test " in line)


def test_a_subtest_named_after_an_address_is_not_missed(project):
    test = """package limits
import ("fmt"; "testing")
func TestAddress(t *testing.T) { t.Run(fmt.Sprintf("(%#x)", Address), func(*testing.T) {}) }
"""
    repo = project(CASES["files"] | {"limits/limits_test.go": test})
    repo.append("limits/limits.go", "const Address = 0xc000a5\n")
    repo.sh("git commit -qam address; git tag -f base; sed -i s/0xc000a5/0xc000fe/ limits/limits.go")
    assert repo.check("--affected").outcome == "proceed"
