"""Reads one ledger as it grows, and keeps track of whether it verifies."""

import math
import time
from datetime import UTC, datetime

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.ledger.audit import Audit, AuditError, AuditReader
from assay.ledger.checkpoint import Checkpoint
from assay.ledger.store import Ledger, StoredRow
from assay.ledger.transaction import Head


class LedgerStatus(Struct, frozen=True, kw_only=True):
    origin: str
    is_seen: bool = False
    size: int = 0
    read: int = 0  # the entries that were verified as they came
    listed: int = 0  # and those that the inbox follows from
    checkpoint: Checkpoint | None = None  # the largest that was ever verified
    problem: str = ""
    outage: str = ""  # why it could not be read, the last time
    unverified: str = ""  # why the last full verification could not finish
    verified: datetime | None = None  # when the last full verification began
    verifying: int | None = None  # how far the one that a person asked for has got

    @property
    def is_behind(self) -> bool:
        return self.read < self.size

    @property
    def inbox_is_behind(self) -> bool:
        return self.listed < self.size


class LedgerFollower:
    """The caller must hold the project's lock."""

    def __init__(self, origin: str) -> None:
        self.state = LedgerStatus(origin=origin)
        self._reader: AuditReader | None = AuditReader(None)  # None once an entry has failed to verify
        self._known_at = datetime.now(UTC)
        self.last_grew = math.inf  # until it is first read

    def update(self, **changes: object) -> None:
        self.state = structs.replace(self.state, **changes)

    def follow(self, ledger: Ledger, head: Head, most: int, *, in_part: bool) -> None:
        """Takes up to `most` new entries. With more to take than that, and not `in_part`, it takes none."""
        if head.size < self.state.read:
            self._start_again()
        start = self.state.read
        stop = min(head.size, self.state.read + most)
        if head.size != self.state.size or not self.state.is_seen:
            self.last_grew = time.monotonic()
        self.update(size=head.size, is_seen=True)
        if stop < head.size and not in_part:
            return
        # The rows are fetched before any is read, so that an outage halfway leaves the cursor true.
        if self._reader and start < stop:
            self._check_rows(self._reader, list(ledger.rows(start, stop)))
        self.update(read=stop)
        if self._reader and stop == head.size:
            self._check_end(self._reader, head)

    def record_audit(self, audit: Audit, began: datetime) -> None:
        """A slow verification does not overrule what was learnt after it began."""
        if began < self._known_at:
            return
        if self.state.problem and not audit.problem:  # a good copy was put back
            self._start_again()
        self._known_at = began
        self.update(problem=audit.problem, verified=began, unverified="")

    def _check_rows(self, reader: AuditReader, rows: list[StoredRow]) -> None:
        try:
            for row in rows:
                reader.read_row(row)
        except (AuditError, AssayError) as error:
            self._mark_broken(error)

    def _check_end(self, reader: AuditReader, head: Head) -> None:
        try:
            reader.check_head(head)
            reader.check_checkpoint()
        except AuditError as error:
            self._mark_broken(error)
            return
        if head.size and not self.state.problem:
            self.update(checkpoint=Checkpoint(reader.origin, head.size, reader.tree.root()))

    def _mark_broken(self, why: Exception) -> None:
        if self._reader:
            self._reader = None
            self._known_at = datetime.now(UTC)
            self.update(problem=self.state.problem or str(why))

    def _start_again(self) -> None:
        self._reader = AuditReader(self.state.checkpoint)
        self.update(read=0)
