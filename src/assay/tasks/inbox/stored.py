"""One project's inbox as its table has it, and how the table follows the ledgers.

Whoever appends an entry leaves the table alone. The table says how much of each ledger it has read, and reads on from
there. It is never evidence: it is emptied and filled again whenever it differs from what the entries say.
"""

import contextlib
import logging
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from operator import attrgetter

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, StorageError
from assay.judge.answers import LaterAnswer, later_answers
from assay.judge.approvals import Approval
from assay.judge.decide import StoredDecision, read_stored_decision
from assay.ledger.entry import EntryKind, leaf_of
from assay.ledger.merkle import leaf_hash
from assay.ledger.store import Ledger
from assay.ledger.transaction import Head
from assay.project.dates import in_utc
from assay.tasks.inbox.item import InboxItem, inbox_item
from assay.tasks.inbox.records import (
    Position,
    Record,
    Records,
    Tally,
    Waiting,
    position_key,
    tally_key,
    waiting_key,
)
from assay.tasks.inbox.rules import Inbox
from assay.tasks.inbox.table import InboxRow, InboxTable
from assay.tasks.waiting import SEVERITIES

_decode = msgspec.json.Decoder(Record).decode


class InboxPage(Struct, frozen=True):
    items: Sequence[InboxItem]
    page: int
    counts: dict[str, int]  # of all that wait, by severity
    answered: Sequence[InboxItem]  # the newest answer first


class StoredInbox:
    """It is for one thread at a time. Other servers may share its table."""

    def __init__(
        self, table: InboxTable, ledger_at: Callable[[str], AbstractContextManager[Ledger]], folder: str | None = None
    ) -> None:
        """`ledger_at` opens the ledger of an origin. `folder` is as for `Inbox`."""
        self._table = table
        self._ledger_at = ledger_at
        self._folder = folder

    def catch_up(self, origin: str, ledger: Ledger, head: Head, most: int, *, in_part: bool) -> int:
        """Reads up to `most` new entries. With more to read than that, and not `in_part`, it reads none.

        Returns the number of the ledger's entries that the table now follows from.
        """
        position = self._position(origin)
        if (position.read, position.last) == (head.size, head.last):
            return position.read
        revision = self._table.revision()
        position = self._position(origin)
        if position.last != _leaf_before(ledger, position.read):  # another history, as when a backup was put back
            return self._start_again(origin, ledger, head, most, in_part=in_part)
        stop = min(head.size, position.read + most)
        if stop <= position.read or (stop < head.size and not in_part):
            return position.read
        first_size = position.first_size if position.read else head.size
        rows = list(ledger.rows(position.read, stop))
        # An erasure changes earlier entries, which were read as they used to be.
        new_kinds = [kind for _, _, kind, _ in rows[max(0, first_size - position.read) :]]
        if position.read and EntryKind.ERASURE in new_kinds:
            return self._start_again(origin, ledger, head, most, in_part=in_part)
        records = Records(self._fetch)
        with self._ledger_at("") as own_ledger:
            Inbox(records, self._folder, origin, ledger, own_ledger).read(rows)
        records.put(position_key(origin), Position(origin, stop, _leaf_before(ledger, stop), first_size))
        changes = records.changes()
        kept = [_row(key, record) for key, record in changes.items() if record]
        is_written = self._table.write(revision, kept, [key for key, record in changes.items() if not record])
        return stop if is_written else self._position(origin).read

    def recheck(self, origin: str, step: int) -> Generator[None, None, None]:
        """Works out the ledger's records from its first entry, and empties the table of them if they differ.

        It yields between its steps, and the table may be brought up to date meanwhile.
        """
        expected: dict[str, Record] = {}
        read = 0
        while True:
            revision = self._table.revision()
            position = self._position(origin)
            if position.read < read:  # it has been emptied meanwhile
                return
            records = Records(partial(_among, expected))
            start = read
            read = min(position.read, start + step)
            with self._ledger_at(origin) as ledger, self._ledger_at("") as own_ledger:
                Inbox(records, self._folder, origin, ledger, own_ledger).read(list(ledger.rows(start, read)))
            for key, record in records.changes().items():
                if record:
                    expected[key] = record
                else:
                    expected.pop(key, None)
            if read == position.read:
                break
            yield
        stored = {row for row in self._table.rows_of(origin) if row[0] != position_key(origin)}
        if stored != {_row(key, record) for key, record in expected.items()} and revision == self._table.revision():
            logging.warning("the inbox of %a differs from its ledger, and will be read again", ledger.name)
            self._table.clear(origin)

    def is_waiting(self, origin: str, decision_id: str) -> bool:
        item = Records(self._fetch).get(waiting_key(origin, decision_id), Waiting)
        return item is not None and item.answer is None

    def counts(self, origins: Sequence[str]) -> dict[str, int]:
        """Counts the decisions that wait, by severity."""
        tallies = [tally for tally in self._fetch(list(map(tally_key, origins))).values() if isinstance(tally, Tally)]
        totals = map(sum, zip(*(tally.counts for tally in tallies), strict=False))
        return {severity: total for severity, total in zip(SEVERITIES, totals, strict=False) if total > 0}

    def page(self, origins: Sequence[str], page: int, length: int, most_answered: int) -> InboxPage:
        """The table says which decisions wait. All that is shown of each comes from its entry."""
        counts = self.counts(origins)
        total = sum(counts.values())
        page = max(1, min(page, -(-total // length)))
        waiting = [record for record in self._ranked(origins, (page - 1) * length, length) if not record.answer]
        answered = [record for record in self._ranked(origins, total, most_answered) if record.answer]
        return InboxPage(list(self._items(waiting)), page, counts, list(self._items(answered)))

    def _ranked(self, origins: Sequence[str], skipped: int, most: int) -> list[Waiting]:
        listed = map(self._decoded, self._table.ranked(skipped, most))
        return [record for record in listed if isinstance(record, Waiting) and record.origin in origins]

    def _items(self, listed: Sequence[Waiting]) -> Iterator[InboxItem]:
        for origin, records in groupby(listed, attrgetter("origin")):
            with self._ledger_at(origin) as ledger:
                for record in records:
                    with contextlib.suppress(AssayError, LookupError):  # the page says that the ledger does not verify
                        stored = read_stored_decision(entry := ledger.get(record.id))
                        answer = self._answer(ledger, stored, record.answer[1]) if record.answer else None
                        if answer is None or in_utc(answer.approval.expires) > datetime.now(UTC):
                            yield inbox_item(ledger, origin, entry, stored, answer)

    def _answer(self, ledger: Ledger, stored: StoredDecision, answer_id: str) -> LaterAnswer:
        with self._ledger_at("") as own_ledger:
            approval = (own_ledger if own_ledger.has(answer_id) else ledger).get(answer_id).read(Approval)
        return later_answers(stored, [approval])[0]

    def _start_again(self, origin: str, ledger: Ledger, head: Head, most: int, *, in_part: bool) -> int:
        self._table.clear(origin)
        return self.catch_up(origin, ledger, head, most, in_part=in_part)

    def _position(self, origin: str) -> Position:
        return Records(self._fetch).get(position_key(origin), Position) or Position(origin)

    def _fetch(self, keys: Collection[str]) -> dict[str, Record]:
        return {key: self._decoded(value) for key, value in self._table.values(keys)}

    def _decoded(self, value: bytes) -> Record:
        try:
            return _decode(value)
        except (msgspec.DecodeError, ValueError):
            self._table.clear(None)
            raise StorageError("the inbox's table was damaged, and will be filled again", "try again") from None


def _leaf_before(ledger: Ledger, seq: int) -> str:
    """Returns the hash of the entry before that place, which stands for all of the ledger up to there."""
    rows = list(ledger.rows(seq - 1, seq)) if seq else []
    return leaf_hash(leaf_of(rows[-1][0])).hex() if rows else ""


def _row(key: str, record: Record) -> InboxRow:
    return key, record.origin, record.rank if isinstance(record, Waiting) else None, msgspec.json.encode(record)


def _among(records: dict[str, Record], keys: Collection[str]) -> dict[str, Record]:
    return {key: records[key] for key in keys if key in records}
