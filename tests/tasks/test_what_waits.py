"""The one list of what waits, as `status`, the agent's next turn and the reports show it."""

import json
import threading
from datetime import UTC, datetime, timedelta

import pytest
from msgspec import structs

import assay
from assay.judge.answers import draft_answer
from assay.tasks.approve import give
from server.running_server import escalating
from simulator import SOURCE, TESTS

scenario = pytest.mark.scenarios


@pytest.fixture
def green(cart):
    cart.fix()
    cart.sh("git commit -qam fix")
    return cart


def weaken(repo):
    repo.edit(TESTS, "== 2250", "> 2000")


def waiting(repo):
    return [(item.branch, item.subject) for item in assay.status(repo.root).waiting]


def prompt(repo, host="claude"):
    """What the hook adds to the person's next prompt."""
    answer = repo.hook(repo.event("UserPromptSubmit", prompt="go on"), host)
    return json.loads(answer.out)["hookSpecificOutput"]["additionalContext"] if answer.out else ""


@scenario
def test_each_branch_keeps_its_question_until_the_branch_is_gone(green):
    green.sh("git checkout -qb looser")
    weaken(green)
    green.sh("git commit -qam looser")
    asked = assay.check(green.root)
    assert assay.status(green.root).next == f"assay show {asked.id}"
    green.sh("git checkout -qb comment main")
    green.append(SOURCE, "# Prices are in cents.\n")
    assert assay.check(green.root).decision == "proceed"
    assert waiting(green) == [("looser", "test_discount was weakened")]
    assert assay.status(green.root).waiting_for is None
    assert green.assay("approve", "--reason", "meant for this branch").code == 2
    green.sh("git branch -qD looser")
    assert waiting(green) == []
    assert "its branch is gone" in green.assay("log", "--kind", "wait").out


@scenario
@pytest.mark.parametrize(
    ("then", "still_waits"),
    [
        ("git checkout -q .", False),
        ("git checkout -qb other", False),
        ("git commit -qam looser; git checkout -qb other HEAD^", True),
        ("true", True),
    ],
)
def test_uncommitted_work_waits_only_while_it_is_on_its_branch(green, then, still_waits):
    weaken(green)
    assay.check(green.root)
    green.sh(then)
    assert waiting(green) == ([("main", "test_discount was weakened")] if still_waits else [])


@scenario
def test_a_patch_is_a_change_of_its_own_and_one_approval_settles_the_same_finding(green):
    weaken(green)
    patch = green.sh("git diff").encode()
    green.append(SOURCE, "# More.\n")
    of_the_tree = assay.check(green.root)
    assay.check(green.root, patch=patch)
    assert [branch.split()[0] for branch, _ in waiting(green)] == ["main", "patch"]
    assay.approve(of_the_tree.id, green.root, reason="a bound is enough")
    assert waiting(green) == []


@scenario
def test_a_rejection_stays_in_view_until_the_work_moves_on(green):
    weaken(green)
    assay.reject(assay.check(green.root).id, green.root, reason="keep the exact total")
    assert assay.check(green.root).decision == "stop"
    assert "rejected by" in (shown := green.assay("status").out)
    assert "keep the exact total" in shown
    green.sh("git checkout -q .")
    green.append(SOURCE, "# More.\n")
    assert assay.check(green.root).decision == "proceed"
    assert assay.status(green.root).answered == ()


@scenario
def test_an_answer_to_a_question_is_shown_and_the_newest_verdict_is_the_last(frozen):
    question = assay.triage("question", frozen.root, reason="Cents or euros?").last_decision
    assay.approve(question, frozen.root, reason="always whole cents")
    assert "always whole cents" in frozen.assay("status").out
    assert "always whole cents" in prompt(frozen)
    assert prompt(frozen) == ""
    verdict = assay.verify(frozen.root)
    assert assay.status(frozen.root).last_decision == verdict.id


@scenario
def test_the_agent_hears_once_of_what_waits_and_once_of_the_rejection(green):
    green.write({"assay.toml": '[guard]\nmode = "check"\n'})
    green.sh("git add -A; git commit -qm config")
    assert prompt(green) == ""
    assert assay.status(green.root).next == "assay check"
    weaken(green)
    while green.stop().refusal:
        pass
    assert "waits for a person" in prompt(green)
    green.stop()
    assert prompt(green) == ""
    assert green.assay("reject", "--reason", "keep the exact total").code == 0
    assert "keep the exact total" in prompt(green)
    green.append(SOURCE, "# More.\n")
    assert green.stop().refusal


@scenario
def test_work_that_an_agent_leaves_refused_waits_until_it_is_undone(green):
    green.write({"assay.toml": '[guard]\nmode = "check"\nretries = 1\n'})
    green.sh("git add -A; git commit -qm config")
    prompt(green)
    green.edit(SOURCE, "/ 100", "/ 10")
    assert green.stop().refusal
    assert waiting(green) == []
    assert not green.stop().refusal
    (item,) = assay.status(green.root).waiting
    assert item.question == "Accept this work, although it is refused?"
    green.sh("git checkout -q .")
    prompt(green)
    assert waiting(green) == []


def test_of_two_answers_that_race_one_is_recorded_and_the_other_is_told_which(project):
    repo = project({})
    decision = assay.arbitrate(escalating(), repo.root)
    results = {}

    def answer(verb):
        try:
            results[verb] = getattr(assay, verb)(decision.id, repo.root, reason=f"I {verb}", seen=()).summary
        except assay.AssayError as error:
            results[verb] = error.message

    threads = [threading.Thread(target=answer, args=[verb]) for verb in ("approve", "reject")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    (recorded,) = assay.status(repo.root).answered
    assert sorted(results.values()) == [
        recorded.answer,
        f"your answer is not recorded, because another came first: {recorded.answer}",
    ]
    assert "Your answer replaces this one" in repo.assay("reject", decision.id, "--reason", "again").err


@pytest.mark.parametrize("form", ["text", "markdown", "html", "adr"])
@pytest.mark.parametrize("void_because", ["it has expired", "a later one replaces it"])
def test_a_report_says_approved_only_of_an_approval_that_counts(project, form, void_because):
    repo = project({})
    decision = assay.arbitrate(escalating(), repo.root)
    draft = draft_answer("approve", "seen", (), None)
    if void_because == "it has expired":
        draft = structs.replace(draft, expires=datetime.now(UTC) - timedelta(seconds=1))
    give(draft, decision.id, repo.root, None)
    if void_because != "it has expired":
        assert "approved by" in repo.assay("show", decision.id, "--format", form).out
        assay.reject(decision.id, repo.root, reason="no")
    report = repo.assay("show", decision.id, "--format", form).out
    assert f"does not count, because {void_because}" in report
    assert "approved" not in report.lower()


def test_status_needs_no_table_that_it_can_write(project):
    repo = project({})
    decision = assay.arbitrate(escalating(), repo.root)
    repo.write({".git/assay/inbox": "in the way"})
    assert [item.id for item in assay.status(repo.root).waiting] == [decision.id]
