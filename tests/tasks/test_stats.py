"""`assay stats` counts what happened once, however often it was run again."""

import json
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest

import assay
from assay.core.decision import Policy
from assay.core.errors import AssayError
from assay.judge.decide import decide_again
from assay.judge.workspace import workspace_at
from assay.report.stats import bars_of, duration
from assay.tasks.inbox.local import leave_waiting
from assay.tasks.stats.events import Events
from assay.tasks.stats.figures import Checked, Interruptions
from assay.tasks.stats.local import stats
from assay.tasks.stats.period import start_of
from assay.tasks.stats.tally import tally
from past_work import PastWork
from server.running_server import escalating
from simulator import TESTS
from test_stored_formats import opened

FAILS = ("inventory", "failed")
WEAKENED = ("seal", "weakened")
LOOSENED = ("settings", "loosened")


@pytest.fixture
def repo(project):
    return project({})


@pytest.fixture
def past(repo):
    with workspace_at(repo.root) as workspace:
        yield PastWork(workspace)


def caught(figures):
    return {row.kind: row.count for row in figures.caught}


def test_an_empty_ledger_says_so(repo):
    assert repo.assay("stats").out.startswith("Nothing was checked since ")


def test_a_case_that_is_run_again_is_one_catch_and_one_interruption(repo, past):
    for days in (3, 2, 1):
        past.verdict(FAILS, contents="a", days=days, seconds=days)
        past.verdict(WEAKENED, key="the same edit", days=days, branch="main")
    past.verdict(FAILS, contents="old", days=31)
    past.verdict(("inventory", "test_first"), is_a_turn=False)
    figures = stats(repo.root)
    assert figures.checked == Checked(turns=6, runs=1)
    assert caught(figures) == {"failing_tests": 1, "changed_tests": 1}
    assert figures.interruptions == Interruptions(total=1, unanswered=1)
    assert figures.time_checking.total_seconds == 6
    assert figures.time_checking.not_recorded == 4


def test_each_interruption_has_one_result(repo, past):
    approved = past.verdict(WEAKENED, days=9, seconds=5)
    answer = past.answer(approved, minutes=10)  # it has expired since
    with past.workspace.transaction() as transaction:
        decide_again(past.workspace.ledger, transaction, approved, [answer])
    past.answer(past.verdict(WEAKENED), "reject", minutes=30)
    past.verdict(WEAKENED, branch="main")
    past.verdict(WEAKENED, days=2, branch="undone")
    past.verdict(days=1, branch="undone")
    figures = stats(repo.root)
    assert figures.checked.turns == 5
    assert figures.interruptions == Interruptions(total=4, approved=1, rejected=1, unanswered=1, withdrawn=1)
    assert figures.time_to_answer.median_seconds == 20 * 60
    assert figures.time_checking.total_seconds == 5


def test_an_unsigned_answer_is_no_approval_where_signers_are_listed(repo, past):
    past.answer(past.verdict(WEAKENED, policy=Policy(signers="")))
    figures = stats(repo.root)
    assert figures.interruptions.total == 1
    assert figures.interruptions.approved == 0
    assert figures.time_to_answer.count == 0


def test_a_refusal_interrupts_only_when_the_agent_leaves_it(repo, past):
    refused = past.verdict(FAILS, branch="main")
    assert stats(repo.root).interruptions.total == 0
    leave_waiting(past.workspace, refused.id)
    assert stats(repo.root).interruptions == Interruptions(total=1, unanswered=1)
    past.verdict(days=0, branch="main")
    assert stats(repo.root).interruptions == Interruptions(total=1, withdrawn=1)


def test_a_rule_that_is_always_approved_stands_out(repo, past):
    for answer in ("approve", "approve", "approve", "reject"):
        past.answer(past.verdict(WEAKENED), answer)
    for _ in range(2):
        past.answer(past.verdict(LOOSENED))
    assert not any(row.always_approved for row in stats(repo.root).rules)
    past.answer(past.verdict(LOOSENED))
    assert [row.rule for row in stats(repo.root).rules if row.always_approved] == ["loosened_settings"]
    (marked,) = (line for line in repo.assay("stats").out.splitlines() if "always approved" in line)
    assert "Loosened settings" in marked


def test_an_erased_decision_is_counted_as_before(repo):
    decision = assay.arbitrate(escalating(), repo.root)
    answer = assay.approve(decision.id, repo.root, reason="a secret")
    before = stats(repo.root)
    assert [row.rule for row in before.rules] == ["trigger:production_release"]
    for entry in (decision, answer):
        assert repo.assay("ledger", "erase", entry.id, "--reason", "private").code == 0
    after = stats(repo.root)
    assert after.rules == before.rules
    assert after.checked == Checked(others=1)
    assert after.time_checking.count == 1


def test_damaged_and_oddly_dated_entries_hide_no_others(repo, past):
    decisions = [past.verdict(FAILS) for _ in range(5)]
    dates = ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", past.now.replace(tzinfo=None).isoformat()]
    with sqlite3.connect(next(past.workspace.ledger.folder.glob("*.db"))) as database:
        for (trigger,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        for decision, date in zip(decisions[1:], [*dates, "no date"], strict=True):
            entry = json.loads(past.workspace.ledger.line(decision.id))
            entry["date"] = entry["body"]["decision"]["date"] = date
            database.execute("UPDATE entries SET leaf = ? WHERE id = ?", (json.dumps(entry).encode(), decision.id))
    database.close()
    figures = stats(repo.root)
    assert figures.checked.turns == 2
    assert figures.unreadable == 2


def test_past_the_limit_the_period_starts_later_and_is_whole(past):
    for days in range(9, 0, -1):
        past.verdict(days=days)
    events = Events(start_of("30d", past.now), past.now, most=4)
    events.read(past.workspace.ledger)
    figures = tally(events, lambda *_: False)
    assert figures.is_shortened
    assert figures.since == past.now - timedelta(days=4)
    assert figures.checked.turns == 4


def test_the_bars_of_any_period_hold_every_check(repo, past):
    for days in (800, 300, 44, 6, 0):
        past.verdict(days=days)
    for since, turns in {"1h": 1, "7d": 2, "45d": 3, "365d": 4, "0001-01-01": 5}.items():
        bars = bars_of(stats(repo.root, since))
        assert sum(bar.checked for bar in bars) == turns
        assert len(bars) <= 45


@pytest.mark.parametrize("written", ["", "soon", "0d", "999999999w", "2999-01-01", "-3d", "01/02/2020"])
def test_a_bad_period_is_refused(written):
    with pytest.raises(AssayError, match="period"):
        start_of(written, datetime.now(UTC))


def test_durations_read_plainly():
    written = [duration(seconds) for seconds in (0.42, 59.7, 600, 3600, 4200, 36_000, 259_200)]
    assert written == ["0.4 s", "1 min", "10 min", "1 h", "1 h 10 min", "10 h", "3 days"]


@pytest.mark.scenarios
@pytest.mark.needs("ssh-keygen")
@pytest.mark.parametrize("sample", ["format-1", "format-1-cases", "format-1-claims"])
def test_a_ledger_of_the_previous_release_has_figures_but_no_times(sample, tmp_path):
    repo = opened(sample, tmp_path)
    figures = stats(repo.root, "2020-01-01")
    assert figures.days
    assert figures.unreadable == 0
    assert "Checks took   not recorded" in repo.assay("stats", "--since", "2020-01-01").out


@pytest.mark.scenarios
def test_real_work_under_a_freeze(frozen):
    for _ in range(2):
        assert frozen.tool("Write", file_path=TESTS, content="") == "TEST_EDIT_BLOCKED"
    frozen.stop()
    frozen.fix()
    assert frozen.verify().code == 0
    figures = stats(frozen.root)
    assert figures.checked == Checked(turns=1, runs=1)
    assert caught(figures) == {"blocked_edits": 1, "failing_tests": 1}
    assert figures.time_checking.count == 2
    assert figures.time_checking.median_seconds > 0.05


@pytest.mark.scenarios
def test_a_real_change_of_a_test_that_is_asked_twice_and_approved(project):
    kept = "from calc import double\n\ndef test_one():\n    assert double(1) == 2\n"
    repo = project(
        {"calc.py": "def double(n):\n    return 2 * n\n", "test_calc.py": f"{kept}    assert double(2) == 4\n"}
    )
    repo.write({"test_calc.py": kept})
    assert [repo.check().outcome for _ in range(2)] == ["escalate", "escalate"]
    assert stats(repo.root).interruptions == Interruptions(total=1, unanswered=1)
    assert repo.assay("approve", "--reason", "it was redundant").code == 0
    assert repo.check().code == 0
    figures = stats(repo.root)
    assert figures.checked == Checked(runs=2)
    assert caught(figures) == {"changed_tests": 1}
    assert figures.interruptions == Interruptions(total=1, approved=1)
    assert figures.time_checking.count == 3
