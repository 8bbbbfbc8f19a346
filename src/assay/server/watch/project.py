"""One project's ledgers, its own and those that were pushed to it, with what waits in them."""

import heapq
import threading
from collections.abc import Generator
from datetime import UTC, datetime

from msgspec import Struct

from assay.core.errors import AssayError
from assay.ledger.audit import audit_in_steps
from assay.report.inbox import describe
from assay.server.team import Team
from assay.server.watch.follower import Follower, Soundness
from assay.tasks.inbox import Inbox, InboxItem

STEP = 500  # entries that the background reads before it lets a request in
AT_ONCE = 5000  # and that a request reads itself
_LIVELY = 20  # pushed ledgers that a request looks at; CI may push a new one on every run


class InboxPage(Struct, frozen=True):
    items: list[InboxItem]
    page: int
    counts: dict[str, int]  # of all, by severity


class ProjectWatch:
    def __init__(self, team: Team, project: str) -> None:
        self._team = team
        self._project = project
        self._lock = threading.Lock()
        self._inbox = Inbox(team.project(project).folder, describe)
        self._followers: dict[str, Follower] = {}

    def origins(self) -> list[str]:
        """Its own first, which has none."""
        return ["", *self._team.origins(self._project)]

    def refresh(self, origin: str, *, in_background: bool = False) -> Soundness:
        """A request leaves a long backlog to the background, so that its page can say so at once."""
        with self._lock:
            follower = self._follower(origin)
            try:
                with self._team.ledger(self._project, origin) as ledger:
                    follower.follow(ledger, STEP if in_background else AT_ONCE, in_part=in_background)
                follower.note(outage="")
            except AssayError as error:
                follower.note(outage=error.message)
            return follower.state

    def refresh_all(self) -> list[Soundness]:
        """Its own, and of the pushed ones the unread and the last to grow. The background sees to the others."""
        own, *pushed = self.origins()
        with self._lock:
            followers = [self._follower(origin) for origin in pushed]
        for follower in heapq.nlargest(_LIVELY, followers, key=lambda one: one.grown):
            self.refresh(follower.state.origin)
        return [self.refresh(own), *(one.state for one in followers)]

    def inbox_page(self, page: int, length: int) -> InboxPage:
        with self._lock:
            items = self._inbox.items
            page = max(1, min(page, -(-len(items) // length)))
            return InboxPage(items[(page - 1) * length : page * length], page, +self._inbox.counts)

    def is_waiting(self, origin: str, decision: str) -> bool:
        with self._lock:
            return self._inbox.find(origin, decision) is not None

    def verify(self, origin: str) -> None:
        """At once; or for a long ledger, in the background with no pauses."""
        if self.refresh(origin).size <= AT_ONCE:
            for _ in self.verification(origin):
                pass
        else:
            with self._lock:
                follower = self._follower(origin)
                follower.note(verifying=follower.state.verifying or 0)

    def verification(self, origin: str) -> Generator[None, None, None]:
        """In full, against the checkpoint seen before. It yields between its steps."""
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
                        follower.note(verifying=done)
                yield
        except StopIteration as finished:
            with self._lock:
                follower.conclude(finished.value, began)
        except AssayError as error:
            with self._lock:
                follower.note(unverified=error.message)
        if before.verifying is not None:
            with self._lock:
                follower.note(verifying=None)

    def _follower(self, origin: str) -> Follower:
        if origin not in self._followers:
            self._followers[origin] = Follower(origin, self._inbox)
        return self._followers[origin]
