"""Under `--affected`, pytest runs only what a change can reach, and misses no failure."""

import re
import tomllib
from pathlib import Path

import pytest

CASES = tomllib.loads(Path(__file__).with_name("selection_cases.toml").read_text(encoding="utf-8"))
QUICK = ("a-function", "a-cached-call", "a-constant-from-another-module")
BYSTANDER = {"test_apart.py": "def test_apart():\n    assert len('ab') == 2\n"}


def how_many_ran(answer):
    """Returns None if every test ran."""
    summary = answer.result("inventory")["summary"]
    if "none had to run" in summary:
        return 0
    selected = re.search(r"(\d+) ran, and the change cannot reach", summary)
    return selected and int(selected[1])


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.scenarios) for name in CASES]
)
def test_a_breaking_change_is_caught(project, name):
    case = CASES[name]
    repo = project(BYSTANDER | case["files"])
    for path, old, new in case["edits"]:
        repo.edit(path, old, new) if old else repo.write({path: new})

    answer = repo.check("--affected")

    failed = [
        test.partition("::")[2] for code, test in answer.findings("inventory") if code in ("failed", "test_first")
    ]
    assert case["fails"] in failed, answer.result("inventory")
    if "ran" in case:
        assert how_many_ran(answer) == case["ran"], answer.result("inventory")
