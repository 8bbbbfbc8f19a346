"""CONTRIBUTING's additions, made to a copy of the source as it describes them."""

import re
import shutil
from pathlib import Path

import pytest

from simulator import CART, SOURCE, Repo

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def extended(tmp_path, monkeypatch):
    copy = Repo(shutil.copytree(ROOT / "src", tmp_path / "assay/src").parent)
    copy.write(dict(re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", PAGE)))
    copy.edit("src/assay/code_gate/runners/__init__.py", "runners import ", "runners import scripts, ")
    copy.edit("src/assay/code_gate/runners/__init__.py", '"pytest":', '"scripts": scripts.RUNNER, "pytest":')
    copy.edit("src/assay/hosts/__init__.py", '("claude",', '("pilot", "claude",')
    copy.append("src/assay/builtins/capabilities.toml", re.search(r"(?s)```toml(\n.*?)```", PAGE)[1])
    check_row = re.search(r"```text\n(.*)\n```", PAGE)[1]
    copy.edit("src/assay/code_gate/check_table.py", '"scope":', f'{check_row} "scope":')
    checker_row = re.search(r'`("pyflakes": .*?)`', PAGE)[1]
    copy.edit("src/assay/code_gate/check_table.py", '"flake8":', f'{checker_row} "flake8":')
    copy.append("src/assay/data_gate/column_types/__init__.py", '    LIGHT = "light"\n')
    monkeypatch.setenv("PYTHONPATH", str(copy.root / "src"))


def test_the_new_runner_judges_and_the_new_agent_is_guarded(project):
    repo = project({"tests/sum.test.sh": 'test "$(sh sum.sh)" = 2\n', "sum.sh": "echo 3\n"})
    assert [repo.assay(*command).code for command in (["init", "--host", "pilot"], ["freeze"], ["verify"])] == [0, 0, 1]
    assert "hook pilot" in repo.read(".pilot/settings.json")
    edit = repo.event("PreToolUse", tool_name="Write", tool_input={"file_path": "tests/sum.test.sh", "content": ""})
    assert "TEST_EDIT_BLOCKED" in repo.hook(edit, "pilot").err
    repo.write({"sum.sh": "echo $((1 + 1))\n"})
    assert repo.verify().outcome == "proceed"


def test_the_new_capability_fails_and_passes(cart):
    assert cart.assay("call", "repo.licence", "--agent", "mason").code == 1
    cart.write({"LICENSE": "Apache-2.0"})
    assert cart.assay("call", "repo.licence", "--agent", "mason").code == 0


def test_the_new_check_and_the_new_checker_refuse_what_the_tests_let_through(project):
    repo = project(CART | {"Makefile": "lint:\n\tpyflakes src\n"})
    repo.fix()
    repo.append(SOURCE, "\n\ndef debug():\n    import os\n    breakpoint()\n")
    answer = repo.check()
    assert answer.outcome == "revise"
    assert answer.failed == {"breakpoints", "pyflakes"}


def test_the_new_column_type_reads_its_cells_and_leaves_the_rest(project):
    profile = 'name = "signals"\nversion = "1"\n[fields.go]\ncolumn = "Light"\ntype = "light"\n'
    repo = project({"signals.toml": profile, "signals.csv": "Light\nGreen\nred\namber\n"})
    rows = repo.assay("recover", "signals.csv", "--profile", "signals.toml", "--json").json["rows"]
    assert [row["fields"]["go"]["value"] for row in rows] == [True, False, None]
