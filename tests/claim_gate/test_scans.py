"""The built-in scans judge the change: all of it, and nothing else. ruff is real."""

import pytest

from disputes import call, claim, commit, open_points, receipt, settle

SCAN = "repo.security_scan"
LEGACY = "import hashlib\n\nhashlib.md5(\n    b'etag'\n)\n"
BASE = {"pyproject.toml": "", "legacy.py": LEGACY, "app.py": "LIMIT = 1\n", "build/publish.py": "", "server.js": ""}
HARMLESS = {"app.py": "LIMIT = 2\n"}


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (HARMLESS, "proceed"),
        ({}, "stop"),
        (HARMLESS | {"README.md": "More.", "settings.yaml": "a: 1"}, "proceed"),
        ({"legacy.py": f"# moved down\n{LEGACY}"}, "proceed"),
        ({"legacy.py": LEGACY + LEGACY}, "stop"),
        ({"legacy.py": LEGACY.replace("b'etag'", "input().encode()")}, "stop"),
        ({"copy.py": LEGACY}, "stop"),
        ({"build/publish.py": "eval(input())\n"}, "stop"),
        ({"build/new.py": "eval(input())\n"}, "stop"),
        ({"server.js": "eval(x)"}, "hold"),
        ({"settings.yaml": "debug: true"}, "hold"),
        (HARMLESS | {"server.js": "eval(x)"}, "hold"),
        (HARMLESS | {"run": "#!/usr/bin/env python\neval(input())\n"}, "hold"),
        (HARMLESS | {"node_modules/a/index.js": "eval(x)"}, "proceed"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value,
)
def test_the_scan_reads_the_whole_change_and_fails_only_on_what_is_new(project, change, outcome):
    repo = project(BASE)
    repo.write(change)
    assert call(repo, SCAN).decision == outcome


def test_a_project_can_have_the_scan_fail_on_old_findings_too(project):
    repo = project(BASE | {"assay.toml": f'capabilities."{SCAN}".against_base = false'})
    repo.write(HARMLESS)
    assert call(repo, SCAN).decision == "stop"


def test_a_finding_moves_with_its_file_in_a_project_below_the_top(project):
    repo = project({f"shop/{name}": text for name, text in BASE.items()})
    repo.root /= "shop"
    repo.sh("mv legacy.py etags.py")
    decision = call(repo, SCAN)
    assert decision.decision == "proceed"
    assert decision.tool_results[0].summary == "0 new findings; the base already had 1"


def test_a_file_that_never_parsed_is_not_passed_once_it_changes(project):
    repo = project({"old.py": "def (:\n"})
    repo.append("old.py", "eval(input())\n")
    assert call(repo, SCAN).decision == "stop"


def test_a_pass_does_not_cover_a_file_that_changed_afterwards_and_that_the_scan_cannot_read(project):
    repo = project(BASE)
    repo.write(HARMLESS)
    cited = claim(receipt(repo, SCAN), type="security")
    repo.write({"server.js": "eval(x)"})
    assert "did not read server.js" in open_points(settle(repo, cited))


def test_committing_a_finding_does_not_make_it_old(project):
    repo = project(BASE)
    clean = claim({"call": SCAN}, type="security")
    repo.write({"app.py": "eval(input())\n"})
    assert settle(repo, clean).decision == "stop"
    commit(repo)
    assert call(repo, SCAN).decision == "stop"
    assert settle(repo, clean).decision == "stop"
    commit(repo, HARMLESS)
    assert settle(repo, clean).decision == "proceed"


@pytest.mark.parametrize(
    "change", [{"app.py": "import os  # noqa\n"}, {"app.py": "import os\n", "ruff.toml": "lint.ignore = ['F401']"}]
)
def test_a_finding_that_the_change_silences_waits_for_a_person(project, change):
    repo = project({"app.py": ""})
    repo.write(change)
    assert call(repo, "repo.lint").decision == "escalate"
