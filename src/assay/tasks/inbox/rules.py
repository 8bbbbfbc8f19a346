"""The decisions that wait for a person in one project, worked out from the entries of its ledgers.

A ledger is named by its origin, which is "" for the project's own. Each waiting decision is filed under some subjects,
such as its case, its task or its branch. A later decision on one of those subjects takes it off the list.
"""

import contextlib
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from assay.core.arbiter import LAST_WORD
from assay.core.claims import HANDOVER, PARTIAL, SHEET_IS_READ, TESTS_COVER, TESTS_PASS
from assay.core.errors import AssayError, StorageError
from assay.core.lifecycle import State
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval
from assay.judge.checkout import PATCH
from assay.judge.decide import StoredDecision
from assay.ledger.entry import Entry, EntryKind, from_line
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.tasks import waiting
from assay.tasks.inbox.records import Note, Records, Tally, Waiting, key_of, tally_key, waiting_key
from assay.tasks.state import Event

# Raise it when the same entries would give other records, here or through waiting.py. They are then read again.
INBOX_RULES = 2

Place = tuple[str, str, str]  # a ledger's origin, a worktree, and a project's folder in it
_CHECK = "check"
_TURN = "turn"
_VERIFY = "verify"
_PAUSE = "pause"
_PUSHED = "pushed"
_CASE_KEY = "case"
_CASE_ID = "case id"
_OVERRULED = "overruled"  # the last decision that an answer made, and that left the answered one on the list
_WORK_RESUMED = (Event.START, Event.FAIL, Event.CODE, Event.TEST_DATA)
_ENDED = (State.COMPLETED, State.REJECTED)


class _EntryFields(Struct, frozen=True):
    decision: str | None = None  # in a case entry
    state: str | None = None  # in a case entry too
    waiting: str | None = None  # in a freeze entry
    event: str = ""  # in a phase entry


_Body = StoredDecision | Approval | waiting.Wait | _EntryFields
_BODIES: dict[str, type[_Body]] = {
    EntryKind.DECISION: StoredDecision,
    EntryKind.APPROVAL: Approval,
    EntryKind.WAIT: waiting.Wait,
    **dict.fromkeys((EntryKind.CASE, EntryKind.UNFREEZE, EntryKind.FREEZE, EntryKind.PHASE), _EntryFields),
}


class Inbox:
    """Brings the records up to date with more entries of one ledger."""

    def __init__(self, records: Records, folder: str | None, origin: str, ledger: Ledger, own_ledger: Ledger) -> None:
        """The unread cells of the project in `folder` are reviewed under Sheets, so their decisions do not wait here.

        The project's own ledger has the answers that were given here to pushed decisions.
        """
        self._records = records
        self._folder = folder
        self._origin = origin
        self._ledger = ledger
        self._own_ledger = own_ledger

    def read(self, rows: Iterable[tuple[bytes, str, str, str]]) -> None:
        """Takes the ledger's next rows, in order. An entry that cannot be understood hides none of those after it."""
        entries = list(_decoded(line for line, _, kind, _ in rows if kind in _BODIES))
        self._fetch_ahead(entry for entry, _ in entries)
        for entry, body in entries:
            try:
                self._read_entry(entry, body)
            except StorageError:  # an outage, and no fault of the entry's
                raise
            except (AssayError, LookupError, ValueError):
                continue

    def _fetch_ahead(self, entries: Iterable[Entry]) -> None:
        """It saves time only: these are the records of which each case has its own."""
        keys = []
        for entry in entries:
            keys.append(key_of(self._origin, _CASE_ID if entry.kind == EntryKind.CASE else _CASE_KEY, entry.key))
            if entry.kind == EntryKind.DECISION:
                keys.append(waiting_key(self._origin, entry.id))
                if self._origin:
                    keys.append(key_of(_PUSHED, waiting.pushed_key(self._origin, entry.key)))
        notes = [record for record in self._records.fetch(keys) if isinstance(record, Note)]
        self._records.fetch(waiting_key(note.origin, note.value) for note in notes)

    def _read_entry(self, entry: Entry, body: _Body) -> None:
        place = (self._origin, entry.worktree, entry.project)
        if isinstance(body, StoredDecision):
            self._read_decision(place, entry, body)
        elif isinstance(body, Approval):
            self._read_answer(entry, body)
        elif isinstance(body, waiting.Wait):
            self._read_wait(entry, body)
        elif entry.kind == EntryKind.CASE and body.decision:
            self._read_case(entry.key, body.decision)
        elif entry.kind == EntryKind.CASE and body.state in _ENDED:
            self._close(key_of(self._origin, _CASE_ID, entry.key))
        elif entry.kind == EntryKind.UNFREEZE:
            self._close_in(place, HANDOVER, _VERIFY, TESTS_COVER)
        elif entry.kind == EntryKind.FREEZE and body.waiting is None:
            self._close_in(place, HANDOVER, TESTS_COVER)
        elif entry.kind == EntryKind.PHASE and body.event in _WORK_RESUMED:
            self._close_in(place, HANDOVER)

    def _read_decision(self, place: Place, entry: Entry, stored: StoredDecision) -> None:
        origin = self._origin
        subjects = self._subjects(entry, stored)
        if waiting.topic_of(stored) == TESTS_PASS and PARTIAL not in stored.case.context:
            self._read_verdict(place, entry, stored)
        answered = self._filed_under(subjects[0]) if self._leaves_its_case_listed(stored) else None
        if answered:
            self._records.put(key_of(origin, _OVERRULED), Note(origin, entry.id))
        for item in map(self._filed_under, subjects):
            if item and item != answered:
                self._remove(item)
        is_for_review = not origin and entry.project == self._folder and waiting.needs_only_review(stored)
        if waiting.needs_a_person(stored) and not is_for_review:
            self._begin_wait(entry, stored)

    def _leaves_its_case_listed(self, stored: StoredDecision) -> bool:
        """A rejection stays in view. So does a pushed case that was approved there, until it is completed."""
        decision = stored.decision
        is_a_pushed_case = bool(self._origin) and not waiting.topic_of(stored)
        return decision.grounds[0].rule == LAST_WORD and (decision.decision is Outcome.STOP or is_a_pushed_case)

    def _subjects(self, entry: Entry, stored: StoredDecision) -> tuple[str, ...]:
        """The first is its case."""
        origin = self._origin
        place = (origin, entry.worktree, entry.project)
        topic = waiting.topic_of(stored)
        subjects = [key_of(origin, _CASE_KEY, entry.key)]
        if origin:
            subjects.append(key_of(_PUSHED, waiting.pushed_key(origin, stored.decision.case_key)))
        if topic == TESTS_PASS and PARTIAL not in stored.case.context:
            subjects.append(_verdict_subject(place, _command_of(stored), stored))
        elif topic == HANDOVER and waiting.severity_of(stored) != waiting.CRITICAL:  # only an answer ends an alarm
            subjects.append(key_of(*place, HANDOVER))
            if not stored.case.answers:
                subjects.append(key_of(*place, _PAUSE))
        elif topic == TESTS_COVER:
            subjects.append(key_of(*place, topic))
        elif topic == SHEET_IS_READ:
            subjects.append(key_of(*place, topic, stored.case.conflict))
        return tuple(subjects)

    def _begin_wait(self, entry: Entry, stored: StoredDecision) -> None:
        subjects = self._subjects(entry, stored)
        item = Waiting(self._origin, entry.id, in_utc(entry.date), waiting.severity_of(stored), subjects)
        self._add(item)
        if self._origin:  # the project's own ledger may have been read further than this one
            key = waiting.pushed_key(self._origin, stored.decision.case_key)
            for kind in (EntryKind.APPROVAL, EntryKind.WAIT):
                for own in self._own_ledger.newest(kind, key):
                    with contextlib.suppress(StorageError):
                        self._read_about_a_pushed_case(own, own.read(_BODIES[kind]))

    def _read_verdict(self, place: Place, entry: Entry, stored: StoredDecision) -> None:
        command = _command_of(stored)
        last_case = key_of(*place, command, _CASE_KEY)
        has_passed = stored.decision.decision is Outcome.PROCEED
        if has_passed or self._noted(last_case) not in (None, entry.key):  # the agent went on unanswered
            self._close_in(place, _PAUSE)
        if has_passed and command != _CHECK:  # that closes the task
            self._close_in(place, HANDOVER)
        if command == _CHECK and waiting.needs_a_person(stored):  # it asks about the last turn's work too
            self._close(_verdict_subject(place, _TURN, stored))
        if command != _VERIFY and stored.checkout.branch and not stored.checkout.branch.startswith(PATCH):
            # These have no branch. Earlier releases recorded none, and did not tell a turn from `verify`.
            self._close_in(place, command, *([_VERIFY] if command == _TURN else []))
        self._records.put(last_case, Note(self._origin, entry.key))

    def _read_case(self, case_id: str, decision_id: str) -> None:
        """A case gets another key when claims are added, so its id ties its decisions together."""
        if decision_id != self._noted(key_of(self._origin, _OVERRULED)):
            self._close(subject := key_of(self._origin, _CASE_ID, case_id))
            if item := self._records.get(key := waiting_key(self._origin, decision_id), Waiting):
                self._records.put(key, structs.replace(item, subjects=(*item.subjects, subject)))
                self._records.put(subject, Note(item.origin, item.id))

    def _read_answer(self, entry: Entry, approval: Approval) -> None:
        item = self._filed_under(key_of(self._origin, _CASE_KEY, entry.key))
        if item and (not self._origin or self._is_believed(approval, item)):
            self._answer(item, approval)
        if not self._origin and entry.key != approval.case_key:
            self._read_about_a_pushed_case(entry, approval)

    def _is_believed(self, pushed: Approval, item: Waiting) -> bool:
        decision = self._decision(item.id)
        return decision is not None and waiting.is_believed(pushed, *decision)

    def _read_wait(self, entry: Entry, wait: waiting.Wait) -> None:
        if wait.waits and (decision := self._decision(wait.decision)):
            for subject in self._subjects(*decision):
                self._close(subject)
            self._begin_wait(*decision)
        elif item := self._records.get(waiting_key(self._origin, wait.decision), Waiting):
            if not wait.waits and item.severity != waiting.CRITICAL:
                self._remove(item)
        elif not self._origin:
            self._read_about_a_pushed_case(entry, wait)

    def _read_about_a_pushed_case(self, entry: Entry, body: _Body) -> None:
        """The entry is in the project's own ledger."""
        if (item := self._filed_under(key_of(_PUSHED, entry.key))) is None:
            return
        # The other machine's clock may be ahead, so an answer that names the decision counts whatever its date.
        if isinstance(body, Approval) and (in_utc(entry.date) > item.date or body.decision == item.id):
            self._answer(item, body)
        elif isinstance(body, waiting.Wait) and body.decision == item.id:
            self._remove(item)

    def _answer(self, item: Waiting, approval: Approval) -> None:
        answer = (in_utc(approval.date), approval.id)
        self._add(structs.replace(item, answer=max(answer, item.answer or answer)))

    def _decision(self, decision_id: str) -> tuple[Entry, StoredDecision] | None:
        decoded = _decoded(filter(None, [self._ledger.line(decision_id)]))
        return next(((entry, body) for entry, body in decoded if isinstance(body, StoredDecision)), None)

    def _add(self, item: Waiting) -> None:
        if earlier := self._records.get(key := waiting_key(item.origin, item.id), Waiting):
            self._remove(earlier)
        self._records.put(key, item)
        for subject in item.subjects:
            self._records.put(subject, Note(item.origin, item.id))
        self._count(item, 1)

    def _remove(self, item: Waiting) -> None:
        for key in (waiting_key(item.origin, item.id), *item.subjects):
            self._records.put(key, None)
        self._count(item, -1)

    def _count(self, item: Waiting, change: int) -> None:
        if item.answer:
            return
        counts = list((self._records.get(key := tally_key(item.origin), Tally) or Tally(item.origin)).counts)
        counts[waiting.SEVERITIES.index(item.severity)] += change
        self._records.put(key, Tally(item.origin, tuple(counts)) if any(counts) else None)

    def _close_in(self, place: Place, *topics: str) -> None:
        for topic in topics:
            self._close(key_of(*place, topic))

    def _close(self, subject: str) -> None:
        if item := self._filed_under(subject):
            self._remove(item)

    def _filed_under(self, subject: str) -> Waiting | None:
        note = self._records.get(subject, Note)
        return self._records.get(waiting_key(note.origin, note.value), Waiting) if note else None

    def _noted(self, key: str) -> str | None:
        return note.value if (note := self._records.get(key, Note)) else None


def _command_of(stored: StoredDecision) -> str:
    """Each holds the work to other terms, so each has a subject of its own."""
    if stored.is_a_turn:
        return _TURN
    return _CHECK if waiting.is_a_change(stored) else _VERIFY


def _verdict_subject(place: Place, command: str, stored: StoredDecision) -> str:
    """A freeze belongs to a worktree, but a change belongs to its branch, in whichever worktree it is judged."""
    origin, _, folder = place
    branch = stored.checkout.branch
    return (
        key_of(origin, folder, command, "branch", branch) if branch and command != _VERIFY else key_of(*place, command)
    )


def _decoded(lines: Iterable[bytes]) -> Iterator[tuple[Entry, _Body]]:
    for line in lines:
        try:
            entry = from_line(line)
            body = entry.read(_BODIES[entry.kind])
        except (AssayError, LookupError, ValueError):
            continue
        yield entry, body
