"""What waits for a person, and what ends the wait. No server is needed to follow a ledger."""

import time

import pytest

import assay
from assay.claim_gate import cases
from assay.ledger.entry import Author, EntryKind
from assay.server.team import Team
from assay.server.watch.project import AT_ONCE, ProjectWatch
from server.running_server import escalating
from simulator import TESTS


class WatchedInbox:
    def __init__(self, repo):
        self.team = Team(repo.root)
        self.watch = ProjectWatch(self.team, self.team.default_project)

    def rows(self):
        self.watch.refresh_all()
        return self.watch.inbox_page(1, 100).items

    def ids(self):
        return [row.id for row in self.rows()]


@pytest.fixture
def repo(project):
    return project({})


def test_the_most_severe_come_first_and_then_the_oldest(repo):
    for conflict, severity in (("d", "P2"), ("b", "P1"), ("a", "P0"), ("c", "P1")):
        assay.arbitrate(escalating(conflict, severity=severity), repo.root)
    assay.arbitrate(escalating("it only holds") | {"triggers": []}, repo.root)
    inbox = WatchedInbox(repo)
    assert [row.question for row in inbox.rows()] == ["a", "b", "c", "d"]
    last = inbox.watch.inbox_page(9, 3)
    assert [item.question for item in last.items] == ["d"]
    assert last.page == 2
    assert last.counts == {"P0": 1, "P1": 2, "P2": 1}


@pytest.mark.parametrize("answer", [assay.approve, assay.reject])
def test_a_case_waits_once_until_it_is_answered(repo, answer):
    inbox = WatchedInbox(repo)
    other = assay.arbitrate(escalating("Another?"), repo.root)
    first = assay.arbitrate(escalating(), repo.root)
    assert inbox.ids() == [other.id, first.id]
    again = assay.arbitrate(escalating(), repo.root)
    assert inbox.ids() == [other.id, again.id]
    answer(first.id, repo.root, reason="seen")
    assert inbox.ids() == WatchedInbox(repo).ids() == [other.id]


def test_a_newer_verdict_takes_the_place_of_the_last(cart):
    cart.fix()
    cart.edit(TESTS, "== 2250", "> 2000")
    inbox = WatchedInbox(cart)
    weakened = assay.check(cart.root, base="base")
    assert [(row.id, row.needs_a_signature) for row in inbox.rows()] == [(weakened.id, False)]
    assert inbox.rows()[0].subject == "test_discount was weakened"
    cart.edit(TESTS, "> 2000", "== 2250")
    assert assay.check(cart.root, base="base").decision == "proceed"
    assert inbox.ids() == []


def test_an_agents_question_waits_until_the_work_moves_on_and_an_alarm_until_it_is_answered(cart):
    assay.freeze(cart.root)
    inbox = WatchedInbox(cart)
    assay.triage("question", cart.root, reason="Which rounding?")
    assert ["Which rounding?" in row.subject for row in inbox.rows()] == [True]
    for _ in range(3):
        assert cart.tool("Write", file_path=TESTS, content="")
        time.sleep(1)  # or they count as one call
    assert assay.status(cart.root).escalation
    assert inbox.rows()[0].severity == "CRITICAL"
    assay.unfreeze(cart.root, reason="the task is dropped")
    (alarm,) = inbox.rows()
    assay.reject(alarm.id, cart.root, reason="it must leave the tests alone")
    assert alarm.severity == "CRITICAL"
    assert inbox.ids() == []


def test_a_request_leaves_a_long_backlog_to_the_background(repo):
    inbox = WatchedInbox(repo)
    with (
        inbox.team.ledger(inbox.team.default_project) as ledger,
        ledger.transaction(Author(".", "", "agent")) as transaction,
    ):
        for _ in range(AT_ONCE):
            transaction.append(EntryKind.RESTORE, "put back", {})
    decision = assay.arbitrate(escalating(), repo.root)
    assert inbox.watch.refresh("").is_behind is True
    assert inbox.ids() == []
    inbox.watch.refresh("", in_background=True)
    assert inbox.ids() == [decision.id]


def test_a_call_for_a_person_waits_and_a_further_claim_does_not_end_that(repo):
    inbox = WatchedInbox(repo)
    (claim,) = escalating()["claims"]
    case = cases.open_case("Who decides?", repo.root, "mason", (), {}, ()).id
    cases.add_claim(case, repo.root, "mason", claim)
    called = cases.advance(case, repo.root, "human_escalation", "mason")
    assert called.state == "human_escalation"
    assert inbox.ids() == [called.decision]
    cases.add_claim(case, repo.root, "mason", claim | {"id": "b"})
    assert inbox.ids() == [called.decision]
    again = assay.arbitrate(case, repo.root)
    assert inbox.ids() == [again.id]
