"""The other Go tests play Debian's Go, which is the oldest supported. This one plays the newest."""

import os
import shutil
from pathlib import Path

import pytest

pytestmark = [pytest.mark.runners, pytest.mark.needs("go-newest")]
FILES = {
    "go.mod": "module example.com/m\n\ngo 1.19\n",
    "m.go": """package m
type Money struct{ Cents int }
func (m Money) Equal(other Money) bool { return m == other }
func Half(n int) Money { return Money{n} }
""",
    "m_test.go": """package m
import "testing"
func TestHalf(t *testing.T) {
	want := Money{5}
	if !Half(10).Equal(want) { t.Error("differs") }
}
""",
}


def test_a_failure_a_pass_and_the_canary(project, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(shutil.which("go-newest")).resolve().parent), prepend=os.pathsep)
    repo = project(FILES)
    assert repo.assay("freeze").code == 0
    assert repo.verify().findings("inventory") == [("failed", "m_test.go::TestHalf")]
    repo.edit("m.go", "Money{n}", "Money{n / 2}")
    answer = repo.verify()
    assert answer.outcome == "proceed"
    assert answer.result("canary")["status"] == "pass"
    assert answer.result("probe")["status"] == "pass"
