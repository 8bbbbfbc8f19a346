"""Group commit. Each entry names the one before it, so writers take turns; those of one process share a commit."""

import contextlib
import threading
import time
from collections.abc import Collection, Iterator, Sequence

from msgspec import structs

from assay.core.errors import StorageError
from assay.ledger.postgres.database import Connection, Database, PostgresError, translating_errors
from assay.ledger.postgres.rare_keys import RareKeys
from assay.ledger.transaction import Head, PendingWrites, new_origin

# State under any other key is about one checkout, as a freeze is, and other machines must not take it for theirs.
_SHARED = ("data/", "case ", "server/")
_LONGEST_GROUP = 0.05  # seconds, after which other processes get their turn
_LOCK = "SELECT origin, size, last FROM assay.ledgers WHERE name = %s FOR UPDATE"
# It is one statement, because a round trip costs more than the rows of a decision do.
_WRITE = """
    WITH entries AS (
        INSERT INTO assay.entries
        SELECT %(name)s, * FROM unnest(
            %(seqs)b::bigint[], %(ids)b::text[], %(kinds)b::text[], %(keys)b::text[], %(lines)b::bytea[])),
    states AS (
        INSERT INTO assay.state
        SELECT %(name)s, * FROM unnest(%(owners)b::text[], %(state_keys)b::text[], %(values)b::bytea[])
        ON CONFLICT (ledger, key, checkout) DO UPDATE SET value = excluded.value)
    UPDATE assay.ledgers SET origin = %(origin)s, size = %(size)s, last = %(last)s WHERE name = %(name)s
"""
_REWRITE = "UPDATE assay.entries SET leaf = %b WHERE ledger = %s AND id = %s"
_DROP_STATE = "DELETE FROM assay.state WHERE ledger = %s AND checkout = %s AND key = %s"
_PUT_BLOB = """
    INSERT INTO assay.blobs VALUES (%s, %s, %b) ON CONFLICT (ledger, digest) DO UPDATE SET data = excluded.data
"""
_ERASE_BLOB = "DELETE FROM assay.blobs WHERE ledger = %s AND digest = %s"


class CommitGroup:
    """One database transaction, which holds the ledger's lock."""

    def __init__(self, database: Database, name: str, rare_keys: RareKeys) -> None:
        with contextlib.ExitStack() as stack, translating_errors():
            self.connection = stack.enter_context(database.begun("BEGIN"))
            while (row := self.connection.execute(_LOCK, (name,)).fetchone()) is None:
                create = "INSERT INTO assay.ledgers VALUES (%s, %s, 0, '') ON CONFLICT DO NOTHING"
                self.connection.execute(create, (name, new_origin()))
            self.ending = stack.pop_all()
        self._name = name
        self._rare_keys = rare_keys
        self._start = Head(*row)
        self.writes = PendingWrites(self._start)
        self.states: dict[str, bytes | None] = {}  # as its members have read them: nobody else can write meanwhile
        self.deadline = time.monotonic() + _LONGEST_GROUP
        self.has_work = False
        self.ended = threading.Event()
        self.failure: StorageError | None = StorageError("the commit was interrupted", "assay log shows what is there")

    def may_have(self, kind: str, key: str) -> bool:
        """Looks only at the durable entries. A command that writes once does better to look up its one key."""
        if not (self.has_work or self._rare_keys.is_in_use):
            return True
        with translating_errors():
            return (kind, key) in self._rare_keys.keys(self.connection, self._name, self._start)

    def note_commit(self) -> None:
        self._rare_keys.add(self._start, self.writes)


class _WriterQueue:
    """The threads that want one ledger."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.waiting: set[int] = set()
        self.group: CommitGroup | None = None
        self.rare_keys = RareKeys()


_QUEUES: dict[tuple[Database, str, str], _WriterQueue] = {}


class Writer:
    def __init__(self, database: Database, name: str, checkout: str) -> None:
        self._database = database
        self._name = name
        self.checkout = checkout

    def owner_of(self, key: str) -> str:
        return "" if key.startswith(_SHARED) else self.checkout

    @contextlib.contextmanager
    def turn(self) -> Iterator[tuple[CommitGroup, PendingWrites]]:
        """Yields writes that include those of the group's earlier members.

        If the block raises, only its own are lost.
        """
        key = (self._database, self._name, self.checkout)
        queue = _QUEUES.get(key) or _QUEUES.setdefault(key, _WriterQueue())
        queue.waiting.add(me := threading.get_ident())
        try:
            queue.turn.acquire()
        finally:
            queue.waiting.remove(me)
        try:
            group = queue.group = queue.group or CommitGroup(self._database, self._name, queue.rare_keys)
            try:
                yield group, (draft := group.writes.copy())
                group.writes = draft
                group.has_work = True
            finally:
                if not queue.waiting or time.monotonic() > group.deadline:
                    queue.group = None
                    self._end(group)
        finally:
            queue.turn.release()
        group.ended.wait()
        if group.failure:
            raise type(group.failure)(group.failure.message, group.failure.remedy)

    def _end(self, group: CommitGroup) -> None:
        try:
            with group.ending:
                if group.has_work:
                    self._commit(group.connection, group.writes)
                    group.note_commit()
            group.failure = None
        except StorageError as error:
            group.failure = error
        finally:
            group.ended.set()

    def _commit(self, connection: Connection, writes: PendingWrites) -> None:
        name = self._name
        states = [(self.owner_of(key), key, value) for key, value in writes.states.items()]
        kept = [state for state in states if state[-1] is not None]
        with translating_errors():
            if writes.rows or kept:
                rows = _columns(("seqs", "ids", "kinds", "keys", "lines"), writes.rows.values())
                values = _columns(("owners", "state_keys", "values"), kept)
                connection.execute(_WRITE, {"name": name, **structs.asdict(writes.head), **rows, **values})
            for entry_id, line in writes.rewritten.items():
                connection.execute(_REWRITE, (line, name, entry_id))
            for statement, parameters in (
                (_DROP_STATE, [(name, owner, key) for owner, key, value in states if value is None]),
                (_PUT_BLOB, [(name, digest, data) for digest, data in writes.blobs.items() if data is not None]),
                (_ERASE_BLOB, [(name, digest) for digest, data in writes.blobs.items() if data is None]),
            ):
                if parameters:
                    connection.cursor().executemany(statement, parameters)
        with translating_errors("it may or may not be on record: assay log shows which"):
            # After a failed statement PostgreSQL answers COMMIT by rolling back, and raises nothing.
            if connection.execute("COMMIT").statusmessage != "COMMIT":
                raise PostgresError("PostgreSQL rolled the transaction back", "nothing was recorded; try again")


def _columns(names: Sequence[str], rows: Collection[Sequence[object]]) -> dict[str, list[object]]:
    return {name: [row[number] for row in rows] for number, name in enumerate(names)}
