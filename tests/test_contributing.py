"""CONTRIBUTING's three additions, made to a copy of the source as it describes them."""

import re
import shutil
from pathlib import Path

import pytest

from simulator import Repo

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def extended(tmp_path, monkeypatch):
    copy = Repo(shutil.copytree(ROOT / "src", tmp_path / "assay/src").parent)
    copy.write(dict(re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", PAGE)))
    copy.edit("src/assay/code_gate/runners/__init__.py", "import go,", "import scripts, go,")
    copy.edit("src/assay/code_gate/runners/__init__.py", '"pytest":', '"scripts": scripts.RUNNER, "pytest":')
    copy.edit("src/assay/hosts/__init__.py", '("claude",', '("pilot", "claude",')
    copy.append("src/assay/builtins/capabilities.toml", re.search(r"(?s)```toml(\n.*?)```", PAGE)[1])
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
