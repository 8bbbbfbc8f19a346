"""One project's ledgers, its own and those that were pushed to it, with what waits in them."""

import heapq
import threading
from collections.abc import Generator, Sequence
from datetime import UTC, datetime
from operator import attrgetter

from msgspec import Struct

from assay.core.errors import AssayError
from assay.ledger.audit import audit_in_steps
from assay.report.inbox import describe
from assay.server.paging import paginate
from assay.server.team import Team
from assay.server.watch.follower import LedgerFollower, LedgerStatus
from assay.tasks.inbox import Inbox, InboxItem

STEP = 500  # entries that the background reads before it lets a request in
AT_ONCE = 5000  # and that a request reads itself
_RECENT = 20  # pushed ledgers that a request looks at; CI may push a new one on every run


class InboxPage(Struct, frozen=True):
    items: Sequence[InboxItem]
    page: int
    counts: dict[str, int]  # of all, by severity


class ProjectWatch:
    def __init__(self, team: Team, project: str) -> None:
        self._team = team
        self._project = project
        self._lock = threading.Lock()
        self._inbox = Inbox(team.project(project).folder, describe)
        self._followers: dict[str, LedgerFollower] = {}

    def origins(self) -> list[str]:
        """The first is "", which stands for the project's own ledger."""
        return ["", *self._team.origins(self._project)]

    def refresh(self, origin: str, *, in_background: bool = False) -> LedgerStatus:
        """A request leaves a long backlog to the background, so that its page can say so at once."""
        with self._lock:
            follower = self._follower(origin)
            try:
                with self._team.ledger(self._project, origin) as ledger:
                    follower.follow(ledger, STEP if in_background else AT_ONCE, in_part=in_background)
                follower.update(outage="")
            except AssayError as error:
                follower.update(outage=error.message)
            return follower.state

    def refresh_all(self) -> list[LedgerStatus]:
        """Refreshes the project's own ledger, and the pushed ones that are unread or grew last.

        The watcher does the rest.
        """
        own, *pushed = self.origins()
        with self._lock:
            followers = [self._follower(origin) for origin in pushed]
        for follower in heapq.nlargest(_RECENT, followers, key=attrgetter("last_grew")):
            self.refresh(follower.state.origin)
        return [self.refresh(own), *(follower.state for follower in followers)]

    def inbox_page(self, page: int, length: int) -> InboxPage:
        with self._lock:
            items, page, _ = paginate(self._inbox.items, page, length)
            return InboxPage(items, page, +self._inbox.counts)

    def is_waiting(self, origin: str, decision: str) -> bool:
        with self._lock:
            return self._inbox.find(origin, decision) is not None

    def verify(self, origin: str) -> None:
        """Verifies a short ledger at once. For a long one, it asks the watcher to verify it without pauses."""
        if self.refresh(origin).size <= AT_ONCE:
            for _ in self.verification(origin):
                pass
        else:
            with self._lock:
                follower = self._follower(origin)
                follower.update(verifying=follower.state.verifying or 0)

    def verification(self, origin: str) -> Generator[None, None, None]:
        """Verifies the whole ledger against the last good checkpoint, and yields between its steps."""
        with self._lock:
            follower = self._follower(origin)
            began = datetime.now(UTC)
            before = follower.state
        steps = audit_in_steps(self._team.ledger(self._project, origin), before.checkpoint, STEP)
        try:
            while True:
                done = next(steps)
                if before.verifying is not None:
                    with self._lock:
                        follower.update(verifying=done)
                yield
        except StopIteration as finished:
            with self._lock:
                follower.record_audit(finished.value, began)
        except AssayError as error:
            with self._lock:
                follower.update(unverified=error.message)
        if before.verifying is not None:
            with self._lock:
                follower.update(verifying=None)

    def _follower(self, origin: str) -> LedgerFollower:
        if origin not in self._followers:
            self._followers[origin] = LedgerFollower(origin, self._inbox)
        return self._followers[origin]
