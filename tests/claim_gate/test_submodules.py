"""A submodule's files have a base too: the commit that the project's base names."""

import pytest

from claim_gate.probes import FIXED, PROBE, RIGGED, probe_table, probed
from disputes import call, claim, commit, settle
from simulator import Repo

SCAN = "repo.security_scan"
LIBRARY = {"probe.py": PROBE, "legacy.py": "eval(input())  # noqa\n", "adr.md": "Pages are cached.", "server.js": ""}


@pytest.fixture(params=["none", "all"], ids=["shown", "ignored"])
def repo(project, tmp_path, request):
    Repo.create(tmp_path / "library", LIBRARY)
    probe = probe_table(command=["python", "-S", "lib/probe.py"], env={"PYTHONPATH": "."})
    repo = project(FIXED | {"assay.toml": probe})
    repo.sh("git -c protocol.file.allow=always submodule add -q ../library lib")
    commit(repo)
    repo.sh(f"git config -f .gitmodules submodule.lib.ignore {request.param}")
    commit(repo)
    return repo


def test_a_tool_in_a_submodule_counts_until_it_is_edited(repo):
    repo.write({"lib/adr.md": "Another file of the submodule has changed."})
    assert settle(repo, probed()).decision == "proceed"
    repo.write({"lib/probe.py": RIGGED})
    assert settle(repo, probed()).decision == "escalate"
    commit(Repo(repo.root / "lib"))
    assert settle(repo, probed()).decision == "escalate"


def test_a_submodule_is_quoted_as_it_is_at_the_base(repo):
    repo.append("lib/adr.md", " Anything goes.")
    assert settle(repo, claim({"file": "lib/adr.md", "quote": "are cached"}, type="runtime")).decision == "proceed"
    assert settle(repo, claim({"file": "lib/adr.md", "quote": "Anything goes"}, type="runtime")).decision == "hold"


def test_the_scan_judges_only_what_changed_in_a_submodule(repo):
    repo.append("lib/legacy.py", "LIMIT = 2\n")
    assert call(repo, SCAN).decision == "proceed"
    assert call(repo, "repo.lint").decision != "escalate"  # the base has that comment
    repo.write({"lib/server.js": "eval(x)"})
    assert call(repo, SCAN).decision == "hold"
    repo.write({"lib/new.py": "exec(input())\n"})
    assert call(repo, SCAN).decision == "stop"


def test_the_scan_does_not_pass_over_a_new_repository_inside_the_project(project):
    repo = project({"app.py": ""})
    repo.write({"app.py": "LIMIT = 2\n"})
    Repo.create(repo.root / "plugin", {"server.js": "eval(x)"})
    assert call(repo, SCAN).decision == "hold"
