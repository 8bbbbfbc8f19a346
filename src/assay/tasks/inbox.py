"""The decisions that wait for a person in one project, worked out from the entries of its ledgers.

A ledger is named by its origin, which is "" for the project's own. Each waiting decision is filed under some subjects,
such as its case or its task. A later entry on one of those subjects ends the wait.
"""

import contextlib
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from assay.core.arbiter import LAST_WORD
from assay.core.claims import BASE, HANDOVER, PARTIAL, SHEET_IS_READ, TESTS_COVER, TESTS_PASS
from assay.core.errors import AssayError, StorageError
from assay.core.outcome import Outcome
from assay.judge.approvals import Approval, listed_signer
from assay.judge.decide import StoredDecision
from assay.ledger.entry import Entry, EntryKind, from_line
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.tasks import waiting
from assay.tasks.inbox_records import Note, Records, Tally, Waiting, key_of, tally_key, waiting_key
from assay.tasks.state import Event

# Raise it when the same entries would give other records, here or through waiting.py. Servers then read them again.
INBOX_RULES = 1

Place = tuple[str, str, str]  # a ledger's origin, a worktree, and a project's folder in it
_CHECK = "check"
_VERIFY = "verify"
_PAUSE = "pause"
_PUSHED = "pushed"
_CASE_KEY = "case"
_CASE_ID = "case id"
_OVERRULED = "overruled"  # in a pushed ledger, the last decision that an answer made
_WORK_RESUMED = (Event.START, Event.FAIL, Event.CODE, Event.TEST_DATA)


class _EntryFields(Struct, frozen=True):
    decision: str | None = None  # in a case entry
    waiting: str | None = None  # in a freeze entry
    event: str = ""  # in a phase entry


_Body = StoredDecision | Approval | _EntryFields
_BODIES: dict[str, type[_Body]] = {
    EntryKind.DECISION: StoredDecision,
    EntryKind.APPROVAL: Approval,
    **dict.fromkeys((EntryKind.CASE, EntryKind.UNFREEZE, EntryKind.FREEZE, EntryKind.PHASE), _EntryFields),
}


class Inbox:
    """Brings the records up to date with more entries of one ledger."""

    def __init__(self, records: Records, folder: str, origin: str, ledger: Ledger, own_ledger: Ledger) -> None:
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
        elif entry.kind == EntryKind.CASE and body.decision:
            self._read_case(entry.key, body.decision)
        elif entry.kind == EntryKind.UNFREEZE:
            self._close_in(place, HANDOVER, _VERIFY, TESTS_COVER)
        elif entry.kind == EntryKind.FREEZE and body.waiting is None:
            self._close_in(place, HANDOVER, TESTS_COVER)
        elif entry.kind == EntryKind.PHASE and body.event in _WORK_RESUMED:
            self._close_in(place, HANDOVER)

    def _read_decision(self, place: Place, entry: Entry, stored: StoredDecision) -> None:
        origin = self._origin
        topic = waiting.topic_of(stored)
        pushed_key = waiting.pushed_key(origin, stored.decision.case_key)
        subjects = [key_of(origin, _CASE_KEY, entry.key)]
        if origin:
            subjects.append(key_of(_PUSHED, pushed_key))
        if topic == TESTS_PASS and PARTIAL not in stored.case.context:
            subjects.append(self._read_verdict(place, entry, stored))
        elif topic == HANDOVER and waiting.severity_of(stored) != waiting.CRITICAL:  # only an answer ends an alarm
            subjects.append(key_of(*place, HANDOVER))
            if not stored.case.answers:
                subjects.append(key_of(*place, _PAUSE))
        elif topic == TESTS_COVER:
            subjects.append(key_of(*place, topic))
        elif topic == SHEET_IS_READ:
            subjects.append(key_of(*place, topic, stored.case.conflict))
        if origin and stored.decision.grounds[0].rule == LAST_WORD:
            # An answer that counts here has ended the wait already.
            self._records.put(key_of(origin, _OVERRULED), Note(origin, entry.id))
            return
        for subject in subjects:
            self._close(subject)
        if not waiting.needs_a_person(stored):
            return
        if not origin and entry.project == self._folder and waiting.needs_only_review(stored):
            return
        item = Waiting(origin, entry.id, in_utc(entry.date), waiting.severity_of(stored), tuple(subjects))
        if not (origin and self._is_answered_here(item, pushed_key)):
            self._add(item)

    def _read_verdict(self, place: Place, entry: Entry, stored: StoredDecision) -> str:
        """`check` and `verify` hold the work to different terms, so each has a subject of its own."""
        is_check = BASE in stored.case.context or stored.policy.signed_only  # older ledgers have only the second sign
        command = _CHECK if is_check else _VERIFY
        last_case = key_of(*place, command, _CASE_KEY)
        has_passed = stored.decision.decision is Outcome.PROCEED
        if has_passed or self._noted(last_case) not in (None, entry.key):  # the agent went on unanswered
            self._close_in(place, _PAUSE)
        if has_passed and not is_check:  # that closes the task
            self._close_in(place, HANDOVER)
        self._records.put(last_case, Note(self._origin, entry.key))
        return key_of(*place, command)

    def _read_case(self, case_id: str, decision_id: str) -> None:
        """A case gets another key when claims are added, so its id ties its decisions together."""
        if decision_id != self._noted(key_of(self._origin, _OVERRULED)):
            self._close(subject := key_of(self._origin, _CASE_ID, case_id))
            if item := self._records.get(key := waiting_key(self._origin, decision_id), Waiting):
                self._records.put(key, structs.replace(item, subjects=(*item.subjects, subject)))
                self._records.put(subject, Note(item.origin, item.id))

    def _read_answer(self, entry: Entry, approval: Approval) -> None:
        item = self._filed_under(key_of(self._origin, _CASE_KEY, entry.key))
        # An agent may push, so only a signature shows that a person gave a pushed answer.
        if item and (not self._origin or (approval.case_key == entry.key and self._is_signed_for(item, approval))):
            self._remove(item)
        is_to_a_pushed_case = not self._origin and entry.key != approval.case_key
        item = self._filed_under(key_of(_PUSHED, entry.key)) if is_to_a_pushed_case else None
        if item and _answers(entry, approval, item):
            self._remove(item)

    def _is_signed_for(self, item: Waiting, approval: Approval) -> bool:
        decisions = _decoded(filter(None, [self._ledger.line(item.id)] if approval.signature else []))
        return any(isinstance(body, StoredDecision) and listed_signer(approval, body.policy) for _, body in decisions)

    def _is_answered_here(self, item: Waiting, pushed_key: str) -> bool:
        for entry in self._own_ledger.newest(EntryKind.APPROVAL, pushed_key):
            with contextlib.suppress(StorageError):
                if _answers(entry, entry.read(Approval), item):
                    return True
        return False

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


def _answers(entry: Entry, approval: Approval, pushed: Waiting) -> bool:
    """The other machine's clock may be ahead, so an answer that names the decision counts whatever its date."""
    return in_utc(entry.date) > pushed.date or approval.decision == pushed.id


def _decoded(lines: Iterable[bytes]) -> Iterator[tuple[Entry, _Body]]:
    for line in lines:
        try:
            entry = from_line(line)
            body = entry.read(_BODIES[entry.kind])
        except (AssayError, LookupError, ValueError):
            continue
        yield entry, body
