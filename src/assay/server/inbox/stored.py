"""One project's inbox as its table has it, and how the table follows the ledgers.

Whoever appends an entry leaves the table alone. The table says how much of each ledger it has read, and reads on from
there. It is never evidence: it is emptied and filled again whenever it differs from what the entries say.
"""

import contextlib
import logging
from collections.abc import Collection, Generator, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

import msgspec
from msgspec import Struct

from assay.core.errors import AssayError, StorageError
from assay.judge.decide import read_stored_decision
from assay.ledger.entry import EntryKind, from_line, leaf_of
from assay.ledger.merkle import leaf_hash
from assay.ledger.store import Ledger
from assay.ledger.stores import database_url
from assay.ledger.transaction import Head
from assay.report.inbox import InboxItem, inbox_item
from assay.server.inbox.sqlite import SqliteInboxTable
from assay.server.inbox.table import InboxRow, InboxTable
from assay.server.paging import paginate
from assay.server.team import Team
from assay.tasks.inbox import INBOX_RULES, Inbox
from assay.tasks.inbox_records import (
    Position,
    Record,
    Records,
    Tally,
    Waiting,
    key_of,
    position_key,
    tally_key,
    waiting_key,
)
from assay.tasks.waiting import SEVERITIES

_decode = msgspec.json.Decoder(Record).decode


class InboxPage(Struct, frozen=True):
    items: Sequence[InboxItem]
    page: int
    counts: dict[str, int]  # of all, by severity


class StoredInbox:
    """It is for one thread at a time. Other servers may share its table."""

    def __init__(self, team: Team, project: str) -> None:
        self._team = team
        self._project = project
        self._folder = team.project(project).folder
        self._table = _open_table(team, key_of(project, self._folder, str(INBOX_RULES)))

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
        with self._team.ledger(self._project) as own_ledger:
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
            with self._team.ledger(self._project, origin) as ledger, self._team.ledger(self._project) as own_ledger:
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
            logging.warning("the inbox of %a differs from its ledger, and will be read again", self._project)
            self._table.clear(origin)

    def is_waiting(self, origin: str, decision_id: str) -> bool:
        return bool(self._fetch([waiting_key(origin, decision_id)]))

    def page(self, origins: Sequence[str], page: int, length: int) -> InboxPage:
        """The table says which decisions wait. All that is shown of each comes from its entry."""
        tallies = [tally for tally in self._fetch(list(map(tally_key, origins))).values() if isinstance(tally, Tally)]
        totals = map(sum, zip(*(tally.counts for tally in tallies), strict=False))
        counts = {severity: total for severity, total in zip(SEVERITIES, totals, strict=False) if total > 0}
        _, page, _ = paginate(range(sum(counts.values())), page, length)
        listed = map(self._decoded, self._table.ranked((page - 1) * length, length))
        waiting = [record for record in listed if isinstance(record, Waiting) and record.origin in origins]
        return InboxPage(list(self._items(waiting)), page, counts)

    def _items(self, waiting: Sequence[Waiting]) -> Iterator[InboxItem]:
        for origin, records in groupby(waiting, attrgetter("origin")):
            with self._team.ledger(self._project, origin) as ledger:
                lines = [ledger.line(record.id) for record in records]
            for line in filter(None, lines):
                with contextlib.suppress(AssayError, LookupError):  # the page says that the ledger does not verify
                    yield inbox_item(origin, entry := from_line(line), read_stored_decision(entry))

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


def _open_table(team: Team, name: str) -> InboxTable:
    if (url := database_url()) is None:
        return SqliteInboxTable(team.folder / "inbox" / f"{name}.db")
    from assay.server.inbox.postgres import PostgresInboxTable

    return PostgresInboxTable(url, name)


def _leaf_before(ledger: Ledger, seq: int) -> str:
    """Returns the hash of the entry before that place, which stands for all of the ledger up to there."""
    rows = list(ledger.rows(seq - 1, seq)) if seq else []
    return leaf_hash(leaf_of(rows[-1][0])).hex() if rows else ""


def _row(key: str, record: Record) -> InboxRow:
    return key, record.origin, record.rank if isinstance(record, Waiting) else None, msgspec.json.encode(record)


def _among(records: dict[str, Record], keys: Collection[str]) -> dict[str, Record]:
    return {key: records[key] for key in keys if key in records}
