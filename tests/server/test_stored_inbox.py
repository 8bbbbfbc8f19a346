"""The inbox's table is never evidence: whatever happens to it, the inbox is what the entries say."""

import contextlib
import random
import sqlite3
from datetime import UTC, datetime
from itertools import islice
from typing import NamedTuple

import psycopg
import pytest
from msgspec import structs

import assay
from assay.core.arbiter import arbitrate
from assay.core.claims import BASE, HANDOVER, TESTS_PASS, Case, Claim, ClaimType, Severity
from assay.core.decision import Policy
from assay.core.outcome import Outcome
from assay.judge.answers import draft_answer
from assay.judge.checkout import Checkout
from assay.judge.decide import StoredDecision
from assay.ledger.entry import Author, EntryKind
from assay.ledger.transaction import new_id, new_origin
from assay.server.team import Team, witnessed_key
from assay.server.watch import project as watching
from assay.server.watch.project import ProjectWatch
from assay.tasks.inbox import stored
from assay.tasks.waiting import Wait, record_wait
from server.running_server import escalating

VERDICTS = ("check", "verify")
DECISIONS = (*VERDICTS, "question", "alarm", "dispute")
KINDS = (*DECISIONS, "dispute", "answer", "answer", "answer here", "unfreeze", "resume", "other")


class Event(NamedTuple):
    id: str
    origin: str
    kind: str
    worktree: str
    key: str
    case: str
    severity: str
    waits: bool


def ends(waiting, later, before):
    """The rules once more, in another form. `before` has all the events that came before the later one."""
    if later.kind == "answer here":
        return later.origin == waiting.origin != "" and later.key == waiting.key
    if later.origin != waiting.origin:
        return False
    if later.key == waiting.key and (later.kind in DECISIONS or (later.kind == "answer" and not later.origin)):
        return True
    if later.kind == waiting.kind == "dispute":
        return later.case == waiting.case
    if later.worktree != waiting.worktree:
        return False
    if waiting.kind in VERDICTS:
        return later.kind == waiting.kind or (waiting.kind, later.kind) == ("verify", "unfreeze")
    if waiting.kind == "question" and later.kind in VERDICTS:
        earlier = [event.key for event in before if event[1:4] == later[1:4]]
        return not later.waits or earlier[-1:] not in ([], [later.key])
    return waiting.kind == "question" and later.kind in ("question", "unfreeze", "resume")


def expected(events):
    waiting = [
        event
        for at, event in enumerate(events)
        if event.waits and not any(ends(event, events[then], events[:then]) for then in range(at + 1, len(events)))
    ]
    return [(event.origin, event.id) for event in sorted(waiting, key=lambda event: event.severity)]


def decision_of(event):
    topic = TESTS_PASS if event.kind in VERDICTS else "a" if event.kind == "dispute" else HANDOVER
    claim = Claim(
        id=topic,
        owner_agent={"alarm": "assay", "dispute": "mason"}.get(event.kind, "agent"),
        type=ClaimType.DELIVERY,
        statement="CRITICAL: it was refused" if event.kind == "alarm" else "It is ready.",
        requested_action=Outcome.PROCEED,
        severity=Severity.P0 if event.kind == "alarm" else Severity(event.severity),
    )
    context = {BASE: "main"} if event.kind == "check" else {}
    case = Case(conflict="Ship it?", claims=(claim,), triggers=("production_release",), context=context)
    decision = arbitrate(case, (), Policy(), datetime.now(UTC))
    outcome = Outcome.ESCALATE if event.waits else Outcome.PROCEED
    decision = structs.replace(decision, id=event.id, case_key=event.key, decision=outcome)
    return StoredDecision(case=case, evidence=(), policy=Policy(), receipts=(), decision=decision)


def append(team, event):
    """As any command does it, and any earlier release: with no thought of the inbox."""
    origin = "" if event.kind == "answer here" else event.origin
    with team.ledger("repo", origin) as ledger, ledger.transaction(Author(".", event.worktree, "")) as transaction:
        if event.kind in DECISIONS:
            transaction.append(EntryKind.DECISION, "", decision_of(event), id=event.id, key=event.key)
        if event.kind == "dispute":
            transaction.append(EntryKind.CASE, "", {"decision": event.id}, key=event.case)
        elif event.kind.startswith("answer"):
            answer = structs.replace(draft_answer("approve", "seen", (), None), case_key=event.key)
            key = f"{event.origin}/{event.key}" if event.kind == "answer here" else event.key
            transaction.append(EntryKind.APPROVAL, "", answer, key=key)
        elif event.kind not in DECISIONS:
            kind = {"unfreeze": EntryKind.UNFREEZE, "resume": EntryKind.PHASE}.get(event.kind, EntryKind.RESTORE)
            transaction.append(kind, "", {"event": "start"})


def random_events(chance, origins):
    while True:
        kind = chance.choice(KINDS)
        severity = "CRITICAL" if kind == "alarm" else chance.choice(list(Severity)).value
        waits = kind in DECISIONS and (kind not in ("dispute", *VERDICTS) or chance.random() < 0.7)
        key = f"key {chance.randrange(12)}"
        yield Event(
            new_id(), chance.choice(origins), kind, chance.choice("ab"), key, chance.choice("wxyz"), severity, waits
        )


def listed(watch):
    watch.refresh_all()
    page = watch.inbox_page(1, 1000)
    assert sum(page.counts.values()) == len(page.items)
    return [(item.origin, item.id) for item in page.items]


def change_the_table(team, database, statement):
    if database:
        with psycopg.connect(database) as connection:
            connection.execute(statement.replace("records", "assay_inbox.records"))
    else:
        (file,) = (team.folder / "inbox").glob("*.db")
        with contextlib.closing(sqlite3.connect(file)) as db, db:
            db.execute(statement)


@pytest.fixture
def team(project, either_store):
    return Team(project({}, git=False).root)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.team) for seed in range(1, 6))])
def test_the_inbox_is_what_the_entries_say_however_they_are_read(team, seed, monkeypatch, caplog):
    chance = random.Random(seed)
    origins = ["", "", new_origin()]
    with team.transaction() as transaction:
        transaction.set_state(witnessed_key("repo", origins[-1]), {"format": 1})
    servers = [ProjectWatch(team, "repo") for _ in range(2)]  # they share the table
    events = []
    longest = 0
    for _ in range(12):
        for event in islice(random_events(chance, origins), chance.randint(1, 20)):
            append(team, event)
            events.append(event)
        monkeypatch.setattr(watching, "STEP", chance.randint(1, 9))
        for _ in range(chance.randrange(5)):
            chance.choice(servers).refresh(chance.choice(origins), in_background=True)
        if chance.random() < 0.4:
            servers[0] = ProjectWatch(team, "repo")  # a restart
        waiting = expected(events)
        assert listed(chance.choice(servers)) == waiting
        longest = max(longest, len(waiting))
    assert longest >= 5
    for origin in origins[1:]:
        servers[0].verify(origin)
    assert "differs from its ledger" not in caplog.text


def test_a_start_reads_only_what_was_appended_since_the_last(team, monkeypatch):
    root = team.project("repo").root
    first = assay.arbitrate(escalating("First?"), root)
    assert listed(ProjectWatch(team, "repo")) == [("", first.id)]
    second = assay.arbitrate(escalating("Second?"), root)
    read = []
    original = stored.Inbox.read
    monkeypatch.setattr(stored.Inbox, "read", lambda inbox, rows: (read.extend(rows), original(inbox, rows)))
    assert listed(ProjectWatch(team, "repo")) == [("", first.id), ("", second.id)]
    assert [(kind, entry_id == second.id) for _, entry_id, kind, _ in read] == [("decision", True), ("case", False)]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM records WHERE rank IS NOT NULL",
        "DELETE FROM records",
        "UPDATE records SET rank = NULL",
        "UPDATE records SET value = 'rubbish'",
    ],
)
def test_a_table_that_was_changed_is_put_right_by_verification(team, either_store, statement):
    decision = assay.arbitrate(escalating(), team.project("repo").root)
    watch = ProjectWatch(team, "repo")
    assert listed(watch) == [("", decision.id)]
    change_the_table(team, either_store, statement)
    watch.verify("")
    assert listed(watch) == [("", decision.id)]


def test_a_table_that_is_gone_or_is_no_database_is_made_again(team, either_store):
    decision = assay.arbitrate(escalating(), team.project("repo").root)
    listed(watch := ProjectWatch(team, "repo"))
    if either_store:
        change_the_table(team, either_store, "DROP SCHEMA assay_inbox CASCADE")
    else:
        (file,) = (team.folder / "inbox").glob("*.db")
        for part in file.parent.glob("*.db*"):
            part.unlink()
        file.write_bytes(b"rubbish" * 1000)
        watch = ProjectWatch(team, "repo")
    assert watch.refresh("").outage != ""
    assert listed(watch) == [("", decision.id)]


@pytest.mark.parametrize("length", [0, 1, 3])
def test_another_history_takes_the_place_of_the_one_that_was_read(team, either_store, length):
    root = team.project("repo").root
    assay.arbitrate(escalating("Before?"), root)
    listed(ProjectWatch(team, "repo"))
    if either_store:
        change_the_table(team, either_store, "DELETE FROM assay.entries; DELETE FROM assay.ledgers")
    else:
        for file in (root / ".assay").glob("ledger.*"):
            file.unlink()
    decisions = [assay.arbitrate(escalating(f"After {number}?"), root) for number in range(length)]
    assert listed(ProjectWatch(team, "repo")) == [("", decision.id) for decision in decisions]


def test_a_write_that_another_server_has_overtaken_is_dropped(team, monkeypatch):
    root = team.project("repo").root
    answered = assay.arbitrate(escalating(), root)
    slow, quick = (ProjectWatch(team, "repo") for _ in range(2))
    original = stored.Inbox.read

    def overtaken(inbox, rows):
        original(inbox, rows)
        monkeypatch.setattr(stored.Inbox, "read", original)
        assay.approve(answered.id, root, reason="seen")
        quick.refresh("")

    monkeypatch.setattr(stored.Inbox, "read", overtaken)
    slow.refresh("")
    assert slow.is_waiting("", answered.id) is False


def test_the_table_has_no_text_that_an_erasure_would_leave_behind(project):
    repo = project({}, git=False)
    assay.arbitrate(escalating("May Zelda ship?", "Zelda agrees."), repo.root)
    team = Team(repo.root)
    watch = ProjectWatch(team, "repo")
    assert len(listed(watch)) == 1
    kept = b"".join(file.read_bytes() for file in (team.folder / "inbox").iterdir())
    assert b"Waiting" in kept
    assert b"Zelda" not in kept


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.team) for seed in range(1, 4))])
def test_branches_rejections_and_waits_give_the_same_table_in_any_order_of_reading(team, seed, monkeypatch, caplog):
    chance = random.Random(seed)
    pushed = new_origin()
    with team.transaction() as transaction:
        transaction.set_state(witnessed_key("repo", pushed), {"format": 1})
    watch = ProjectWatch(team, "repo")
    monkeypatch.setattr(watching, "STEP", 3)
    decided = []
    for event in islice(random_events(chance, ["", pushed]), 80):
        is_new = event.kind in DECISIONS or not decided
        about = event._replace(kind="check", severity="P1") if is_new else chance.choice(decided)
        origin = about.origin if is_new else chance.choice(["", about.origin])
        key = about.key if origin == about.origin else f"{about.origin}/{about.key}"
        with team.ledger("repo", origin) as ledger, ledger.transaction(Author(".", about.worktree, "")) as transaction:
            if is_new:
                decision = structs.replace(decision_of(about), checkout=Checkout(chance.choice(["", *"uvwxyz"])))
                transaction.append(EntryKind.DECISION, "", decision, id=about.id, key=key)
                decided.append(about)
            elif event.kind.startswith("answer"):
                answer = draft_answer(chance.choice(["approve", "reject"]), "seen", (), None)
                answer = structs.replace(answer, decision=about.id, case_key=about.key)
                transaction.append(EntryKind.APPROVAL, "", answer, id=answer.id, key=key)
            else:
                record_wait(transaction, Wait(about.id, origin == about.origin and chance.random() < 0.5, ""), key)
        if chance.random() < 0.3:
            watch.refresh(chance.choice(["", pushed]), in_background=True)
    assert (before := listed(watch))
    for origin in ("", pushed):
        watch.verify(origin)
    assert "differs from its ledger" not in caplog.text
    assert listed(watch) == before
