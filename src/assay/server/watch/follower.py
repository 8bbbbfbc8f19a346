"""Reading one ledger as it grows, and what is known of its soundness."""

import contextlib
import math
import time
from datetime import UTC, datetime

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.ledger.audit import Audit, AuditError, AuditReader
from assay.ledger.checkpoint import Checkpoint
from assay.ledger.entry import Entry, from_line
from assay.ledger.store import Ledger, StoredRow
from assay.ledger.transaction import Head
from assay.tasks.inbox import Inbox


class Soundness(Struct, frozen=True, kw_only=True):
    origin: str
    is_seen: bool = False
    size: int = 0
    read: int = 0
    checkpoint: Checkpoint | None = None  # of the most that was ever seen to be sound
    problem: str = ""
    outage: str = ""  # why it could not be read, the last time
    unverified: str = ""  # why the last full verification could not finish
    verified: datetime | None = None  # when the last full verification began
    verifying: int | None = None  # how far the one that a person asked for has got

    @property
    def is_behind(self) -> bool:
        return self.read < self.size


class Follower:
    """Its caller holds the project's lock."""

    def __init__(self, origin: str, inbox: Inbox) -> None:
        self.state = Soundness(origin=origin)
        self._inbox = inbox
        self._reader: AuditReader | None = AuditReader(None)  # None beyond a break
        self._learnt = datetime.now(UTC)
        self.grown = math.inf  # until it is first read

    def note(self, **changes: object) -> None:
        self.state = structs.replace(self.state, **changes)

    def follow(self, ledger: Ledger, most: int, *, in_part: bool) -> None:
        """Takes up to `most` new entries. With more to take than that, and not `in_part`, it takes none."""
        head = ledger.head() if ledger.exists() else Head("", 0, "")
        if head.size < self.state.read:
            self._start_again()
        start = self.state.read
        stop = min(head.size, self.state.read + most)
        if head.size != self.state.size or not self.state.is_seen:
            self.grown = time.monotonic()
        self.note(size=head.size, is_seen=True)
        if stop < head.size and not in_part:
            return
        # Fetched before any is taken, so that an outage halfway leaves the cursor true.
        for row in list(ledger.rows(start, stop)) if start < stop else ():
            # An entry that cannot be understood must not hide those after it.
            with contextlib.suppress(AssayError, LookupError, ValueError):
                self._inbox.read(self.state.origin, self._entry(row))
        self.note(read=stop)
        if self._reader and stop == head.size:
            self._finish(self._reader, head)

    def conclude(self, audit: Audit, began: datetime) -> None:
        """A slow verification does not overrule what was learnt after it began."""
        if began < self._learnt:
            return
        if self.state.problem and not audit.problem:  # a good copy was put back
            self._start_again()
        self._learnt = began
        self.note(problem=audit.problem, verified=began, unverified="")

    def _entry(self, row: StoredRow) -> Entry:
        try:
            return self._reader.take_filed(row) if self._reader else from_line(row[0])
        except (AuditError, AssayError) as broken:
            self._break(broken)
            return from_line(row[0])

    def _finish(self, reader: AuditReader, head: Head) -> None:
        try:
            reader.meet(head)
            reader.finish()
        except AuditError as broken:
            return self._break(broken)
        if head.size and not self.state.problem:
            self.note(checkpoint=Checkpoint(reader.origin, head.size, reader.tree.root()))
        return None

    def _break(self, why: Exception) -> None:
        if self._reader:
            self._reader = None
            self._learnt = datetime.now(UTC)
            self.note(problem=self.state.problem or str(why))

    def _start_again(self) -> None:
        self._inbox.forget(self.state.origin)
        self._reader = AuditReader(self.state.checkpoint)
        self.note(read=0)
