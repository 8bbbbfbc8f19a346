"""Reads ledgers backwards, and keeps a small record of each decision and blocked edit in the period."""

import heapq
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import Literal

from msgspec import Struct

from assay.core.arbiter import LAST_WORD
from assay.core.claims import HANDOVER, TESTS_PASS
from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.core.outcome import Outcome
from assay.judge.answers import later_answers
from assay.judge.approvals import approvals_of
from assay.judge.decide import StoredDecision, failed_receipts
from assay.judge.prose_notes import PROSE
from assay.judge.violations import BLOCKED, Violation
from assay.ledger.entry import Entry, EntryKind
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.tasks import waiting
from assay.tasks.stats import kinds

MOST_EVENTS = 20_000
_MOST_OUTSIDE = 100  # entries in a row from before the period; one alone may come from a clock that was wrong
_CLOCK_ERROR = timedelta(days=1)
_LONGEST_CHECK = timedelta(days=7).total_seconds()  # a pushed entry may claim anything
_DAMAGE = (AssayError, LookupError, ValueError, OverflowError, RecursionError)


class Answer(Struct, frozen=True):
    """It has no id, since the server gives one to each copy that it passes on."""

    by: str
    date: datetime
    is_approval: bool


class Question(Struct, frozen=True, kw_only=True):
    about: str  # a digest, which is the same whenever this is asked
    origin: str
    decision: str
    rules: frozenset[str]
    answer: Answer | None


class Event(Struct, frozen=True, kw_only=True):
    date: datetime
    check: Literal["turn", "run", "other"] | None = None
    run: str = ""  # a digest that decisions on the same tool runs share; empty if there is nothing to time
    seconds: float | None = None
    catches: frozenset[tuple[str, str]] = frozenset()  # each a kind, and a digest of what was caught
    question: Question | None = None


class Events:
    """The newest events of some ledgers. Past `most` of them, the period's start moves up, so what is left is whole."""

    def __init__(self, since: datetime, until: datetime, most: int = MOST_EVENTS) -> None:
        self.since = since
        self.until = until
        self.is_shortened = False
        self.unreadable = 0
        self._most = most
        self._kept: list[tuple[datetime, int, Event]] = []
        self._numbers = count(0, -1)

    def read(self, own: Ledger, origin: str = "", copy: Ledger | None = None) -> None:
        """Reads the project's own ledger, or the `copy` of the one that was pushed from `origin`."""
        source = _Source(own, origin, copy or own)
        for kind, read_event in ((EntryKind.DECISION, source.decision), (EntryKind.VIOLATION, source.violation)):
            for entry in self._in_period(source.ledger, kind):
                try:
                    event = read_event(entry)
                except _DAMAGE:
                    self.unreadable += 1
                    continue
                if event:
                    self._keep(event)

    def oldest_first(self) -> list[Event]:
        return [event for _, _, event in sorted(self._kept) if event.date >= self.since]

    def _in_period(self, ledger: Ledger, kind: EntryKind) -> Iterator[Entry]:
        entries = ledger.newest(kind)
        outside = 0
        reached = self.until
        for _ in range(2 * self._most + _MOST_OUTSIDE):  # not every entry gives an event
            try:
                entry = next(entries)
            except StopIteration:
                return
            except AssayError:
                self.unreadable += 1
                continue
            if in_utc(entry.date) >= self.since:
                outside = 0
                reached = in_utc(entry.date)
                yield entry
            elif (outside := outside + 1) == _MOST_OUTSIDE:
                return
        self._shorten(reached)

    def _shorten(self, since: datetime) -> None:
        self.since = max(self.since, min(since, self.until))
        self.is_shortened = True

    def _keep(self, event: Event) -> None:
        if event.date > self.until + _CLOCK_ERROR:
            self.unreadable += 1
        elif event.date >= self.since:
            heapq.heappush(self._kept, (event.date, next(self._numbers), event))
            if len(self._kept) > self._most:
                heapq.heappop(self._kept)
                self._shorten(self._kept[0][0])


class _Source(Struct, frozen=True):
    own: Ledger
    origin: str
    ledger: Ledger

    def violation(self, entry: Entry) -> Event | None:
        violation = entry.read(Violation)
        if violation.response != BLOCKED:  # a verdict found it, and is counted itself
            return None
        attempt = entry.id if entry.erased else (violation.task, violation.session, violation.attempt)
        catch = (kinds.BLOCKED_EDITS, short_id(ascii((self.origin, attempt))))
        return Event(date=_earlier(violation.time, entry), catches=frozenset({catch}))

    def decision(self, entry: Entry) -> Event:
        stored = entry.read(StoredDecision)
        decision = stored.decision
        date = _earlier(decision.date, entry)
        topic = waiting.topic_of(stored)
        if topic == PROSE:
            return Event(date=date, check="turn")
        is_a_check = topic != HANDOVER and decision.claims[0].owner_agent != "assay"
        run = short_id((decision.case_key, stored.receipts)) if is_a_check else ""
        seconds = stored.seconds if stored.seconds is not None and 0 <= stored.seconds < _LONGEST_CHECK else None
        if decision.grounds[0].rule == LAST_WORD:  # a person decided it, though the tools may have run again
            return Event(date=date, run=run, seconds=seconds)
        failed = [] if decision.decision is Outcome.PROCEED else failed_receipts(self.ledger, stored)
        question = None
        if self._asks(entry, stored):
            keys = kinds.finding_keys(failed) if waiting.asks_only_about_findings(stored, failed) else []
            question = Question(
                about=short_id(keys or decision.case_key),
                origin=self.origin,
                decision=entry.id,
                rules=kinds.rules_that_ask(stored, failed),
                answer=self._answer(entry, stored),
            )
        is_a_turn = stored.is_a_turn or stored.is_a_stop
        return Event(
            date=date,
            check=None if not is_a_check else "turn" if is_a_turn else "run" if topic == TESTS_PASS else "other",
            run=run,
            seconds=seconds,
            catches=frozenset((kind, short_id(what)) for kind, what in kinds.catches_in(stored, failed)),
            question=question,
        )

    def _asks(self, entry: Entry, stored: StoredDecision) -> bool:
        if stored.decision.decision is Outcome.PROCEED:
            return False
        if waiting.needs_a_person(stored):
            return not waiting.needs_only_review(stored)  # cells are reviewed, which is neither a yes nor a no
        waits = (found.read(waiting.Wait) for found in self.ledger.newest(EntryKind.WAIT, entry.key))
        return any(wait.waits and wait.decision == entry.id for wait in waits)

    def _answer(self, entry: Entry, stored: StoredDecision) -> Answer | None:
        approvals = approvals_of(self.ledger, entry.key)
        if self.origin:
            approvals = [approval for approval in approvals if waiting.is_believed(approval, entry, stored)]
            approvals += approvals_of(self.own, waiting.pushed_key(self.origin, entry.key))
        # An answer that has expired since did count when it was given.
        answers = later_answers(stored, approvals, now=in_utc(stored.decision.date))
        given = next((answer.approval for answer in answers if not answer.void), None)
        return Answer(given.by, in_utc(given.date), given.answer == "approve") if given else None


def _earlier(happened: datetime, entry: Entry) -> datetime:
    """A hook's note is entered by the next command, which may come days later."""
    return min(in_utc(happened), in_utc(entry.date))
