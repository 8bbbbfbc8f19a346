"""An approval that was replaced, or that the change's author gave, lets nothing through on any machine."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import structs

import assay
from assay.judge.answers import draft_answer
from assay.tasks.approve import give
from server import test_answers_travel as travel
from server.test_answers_travel import Colleague
from simulator import SOURCE, Repo

pytestmark = pytest.mark.team
server = travel.server
laptop = travel.laptop


@pytest.fixture
def job(laptop, tmp_path, monkeypatch):
    """GitLab names whoever started the job, who may only have pressed Retry."""

    def run(user="author"):
        shutil.rmtree(tmp_path / "job", ignore_errors=True)
        laptop.sh("git clone -q . ../job; git -C ../job checkout -q --detach")
        with monkeypatch.context() as patch:
            for name, value in {"CI": "true", "CI_COMMIT_REF_NAME": "looser", "GITLAB_USER_LOGIN": user}.items():
                patch.setenv(name, value)
            return Repo(tmp_path / "job").check()

    return run


def test_who_runs_a_job_again_is_not_its_author(server, job):
    job()
    job("reviewer")
    assert Colleague(server, "author").answer("approve").status_code == 409
    assert Colleague(server, "reviewer").answer("approve").status_code == 303
    assert job("reviewer").outcome == "proceed"


@pytest.mark.parametrize("rejected", ["the question", "the pass"])
def test_a_rejection_on_the_laptop_takes_an_approval_back_in_ci(server, laptop, job, rejected):
    asked = laptop.check()
    Colleague(server, "reviewer").answer("approve")
    passed = laptop.check()
    assert passed.outcome == "proceed"
    decision = (asked if rejected == "the question" else passed).json["id"]
    assert laptop.assay("reject", decision, "--reason", "it was a mistake").code == 0
    assert job().outcome == "escalate"


def test_a_rejection_of_a_job_that_passed_stops_the_next(server, job, tmp_path):
    reviewer = Colleague(server, "reviewer")
    job()
    reviewer.answer("approve")
    passed = job().json["id"]
    origin = Repo(tmp_path / "job").assay("ledger", "push", "--json").json["origin"]
    assert reviewer.open(f"/decisions/{passed}?origin={origin}")("reject").status_code == 303
    assert job().outcome == "stop"


def test_a_rejection_that_was_given_offline_stands(server, laptop):
    assay.reject(laptop.check().json["id"], laptop.root, reason="keep the exact total")  # the API sends nothing
    Colleague(server, "reviewer").answer("approve")
    assert [laptop.check().outcome for _ in range(2)] == ["stop", "stop"]


def test_a_rejection_replaces_an_approval_from_a_clock_that_is_ahead(laptop):
    asked = laptop.check().json["id"]
    ahead = datetime.now(UTC) + timedelta(hours=1)
    give(
        structs.replace(draft_answer("approve", "seen", (), None), decision=asked, date=ahead), asked, laptop.root, None
    )
    assert laptop.check().outcome == "proceed"
    assert laptop.assay("reject", asked, "--reason", "it was a mistake").code == 0
    assert laptop.check().outcome == "stop"


def test_an_older_approval_that_arrives_late_accepts_no_finding(laptop):
    asked = laptop.check().json["id"]
    older = structs.replace(draft_answer("approve", "seen", (), None), decision=asked)
    assay.reject(asked, laptop.root, reason="keep the exact total")
    give(older, asked, laptop.root, None)
    laptop.append(SOURCE, "# Another case, with the same finding.\n")
    assert laptop.check().outcome == "escalate"


def test_an_approval_that_was_replaced_is_not_fetched(server, laptop):
    laptop.check()
    reviewer = Colleague(server, "reviewer")
    (address,) = reviewer.inbox()
    for verb in ("approve", "reject"):
        assert reviewer.open(address)(verb).status_code == 303
    assert [answer["answer"] for answer in laptop.assay("ledger", "pull", "--json").json["answers"]] == ["reject"]


@pytest.mark.parametrize("branch", ["a\u2028b", "a\u00a0", "$(printf 'caf\\351')"])
def test_a_branch_with_an_odd_name_is_not_taken_for_gone(laptop, branch):
    laptop.sh(f'git branch -m "{branch}"')
    laptop.check()
    laptop.sh("git checkout -q main")
    assert len(assay.status(laptop.root).waiting) == 1
