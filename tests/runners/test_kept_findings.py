"""With each real tool that only reads, the run beside the tests stands, and is the next change's base."""

import os
import shutil
import time
import tomllib
from pathlib import Path

import pytest

from assay.code_gate.change import change_since_revision
from assay.code_gate.checkers.background import start_checkers
from assay.code_gate.checkers.discover import known_checkers
from assay.code_gate.checkers.plan import plan_checkers
from assay.code_gate.checkers.running import ToolRunner
from assay.code_gate.config import read_settings
from assay.project.root import enclosing_projects
from simulator import NODE_MODULES, give_up

pytestmark = pytest.mark.runners
PROJECTS = tomllib.loads(Path(__file__).with_name("checker_projects.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name, checker in known_checkers().items() if checker.installed])
def test_the_base_is_not_run_after_an_accepted_change(name, project, monkeypatch):
    case = PROJECTS[name]
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{NODE_MODULES / '.bin'}")
    monkeypatch.delenv("CI", raising=False)
    if not shutil.which(case["program"]):
        give_up(f"{case['program']} is not installed")
    path = f"src/old{case['suffix']}"
    repo = project(case["settings"] | {path: case.get("header", "") + case["faulty"].replace("NAME", "first")})
    in_a_copy = []
    run = ToolRunner.run

    def logged(runner, invocations, location):
        in_a_copy.append(location.is_copy)
        return run(runner, invocations, location)

    def old_findings_after_an_edit():
        repo.write({path: "\n" + repo.read(path)})
        found = enclosing_projects(repo.root)[0]
        with change_since_revision(found, "HEAD", None) as change:
            plan = plan_checkers(found, change, read_settings(change.base.root))
            time.sleep(0.05)  # the last write must be older than one step of the file system's clock
            with start_checkers([planned for planned in plan if planned.name == name]) as started:
                [verdict] = started.verdicts()
        repo.sh("git commit -qam accepted")
        assert not verdict.new
        return verdict.remaining

    monkeypatch.setattr(ToolRunner, "run", logged)
    assert old_findings_after_an_edit() == 1
    assert old_findings_after_an_edit() == 1
    assert in_a_copy == [False, True, False]
