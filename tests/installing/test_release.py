"""The project's own workflows are only linted here: nothing runs them but GitHub."""

import subprocess
from pathlib import Path

import pytest

import assay

ROOT = Path(__file__).parents[2]


@pytest.mark.needs("actionlint")
def test_the_workflows_are_valid():
    workflows = sorted(ROOT.glob(".github/workflows/*.yml"))
    assert [file.name for file in workflows] == ["ci.yml", "release.yml"]
    linted = subprocess.run(["actionlint", *workflows], cwd=ROOT, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_the_changelog_starts_with_this_version():
    assert f"# Changelog\n\n## {assay.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
