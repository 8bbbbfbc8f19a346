"""Cases that were decided by the first rules, in a repository. The sample is never regenerated."""

import os
import shutil
from pathlib import Path

import pytest

import assay
from assay.claim_gate import cases
from assay.records.ledger import replay_ledger
from disputes import claim
from simulator import Repo

SAMPLE = Path(__file__).parent.parent / "samples/format-1-claims"
QUOTE = {"file": "plan.md", "quote": "Every page may be cached"}
pytestmark = pytest.mark.needs("ssh-keygen")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):  # which gives the base the id that the cases name
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
    repo = Repo.create(shutil.copytree(SAMPLE / "project", tmp_path / "repo"), {})
    shutil.copytree(SAMPLE / "state", repo.root / ".git/assay")
    return repo


def case_about(repo, words):
    return next(case.id for case in cases.list_cases(repo.root) if words in case.conflict)


def test_a_signed_approval_still_finds_its_case(stored):
    decision = assay.arbitrate((SAMPLE / "approved.yaml").read_bytes(), stored.root)
    assert decision.decision == "proceed"
    assert "maintainer@example.com (signed)" in decision.grounds[0].reason


def test_an_approval_covers_a_migration_that_has_not_changed_since(project):
    sample = SAMPLE.with_name("format-1-migration")
    repo = project({"plan.md": "Tables may be added.\n"})
    case = (sample / "case.yaml").read_bytes()
    shutil.copytree(sample / "state", repo.root / ".git/assay")
    repo.write({"migrations/2.sql": "CREATE TABLE a (id integer);"})
    os.utime(repo.root / "migrations/2.sql", (0, 0))
    assert assay.arbitrate(case, repo.root).decision == "proceed"
    repo.write({"migrations/2.sql": "DROP TABLE customers;"})
    os.utime(repo.root / "migrations/2.sql", (2**31 - 1, 2**31 - 1))
    assert assay.arbitrate(case, repo.root).decision == "escalate"


def test_an_accepted_case_goes_on_with_its_receipts(stored):
    assert cases.advance(case_about(stored, "clean"), stored.root, "planned", "mason").state == "planned"


def test_a_failure_stays_with_its_case_until_the_tool_passes(stored):
    case = case_about(stored, "cached")
    cases.add_claim(case, stored.root, "atlas", claim(QUOTE, owner="atlas", type="architecture"))
    assert assay.arbitrate(case, stored.root).decision == "stop"
    stored.write({"pages.py": "LEAKS = 0\n"})
    assay.call("cache.isolation", stored.root, agent="atlas", input={"user": "a"})
    assert assay.arbitrate(case, stored.root).decision == "proceed"


def test_a_rejection_stays_with_its_case(stored):
    case = case_about(stored, "free tier")
    assert assay.arbitrate(case, stored.root).decision == "stop"
    cases.add_claim(case, stored.root, "janus", claim(QUOTE, owner="janus", type="runtime"))
    assert assay.arbitrate(case, stored.root).decision == "escalate"


def test_replay_blames_no_record(stored):
    replayed = replay_ledger(stored.root)
    assert replayed.decisions == 5
    assert not [difference for difference in replayed.differences if difference.cause == "record"]
