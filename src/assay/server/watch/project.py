"""One project's ledgers, its own and those that were pushed to it, with what waits in them."""

import heapq
import threading
from collections.abc import Generator
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter

from assay.core.errors import AssayError
from assay.ledger.audit import audit_in_steps
from assay.ledger.stores import database_url
from assay.ledger.transaction import Head
from assay.server.team import Team
from assay.server.watch.follower import LedgerFollower, LedgerStatus
from assay.tasks.inbox.records import key_of
from assay.tasks.inbox.rules import INBOX_RULES
from assay.tasks.inbox.sqlite import SqliteInboxTable
from assay.tasks.inbox.stored import InboxPage, StoredInbox
from assay.tasks.inbox.table import InboxTable

STEP = 500  # entries that the background reads before it lets a request in
AT_ONCE = 5000  # and that a request reads itself
_RECENT = 20  # pushed ledgers that a request looks at; CI may push a new one on every run


class ProjectWatch:
    def __init__(self, team: Team, project: str) -> None:
        self._team = team
        self._project = project
        self._lock = threading.Lock()
        folder = team.project(project).folder
        table = _open_table(team, key_of(project, folder, str(INBOX_RULES)))
        self._inbox = StoredInbox(table, partial(team.ledger, project), folder)
        self._followers: dict[str, LedgerFollower] = {}

    def origins(self) -> list[str]:
        """The first is "", which stands for the project's own ledger."""
        return ["", *self._team.origins(self._project)]

    def refresh(self, origin: str, *, in_background: bool = False) -> LedgerStatus:
        """A request leaves a long backlog to the background, so that its page can say so at once."""
        with self._lock:
            follower = self._follower(origin)
            most = STEP if in_background else AT_ONCE
            try:
                with self._team.ledger(self._project, origin) as ledger:
                    head = ledger.head() if ledger.exists() else Head("", 0, "")
                    follower.follow(ledger, head, most, in_part=in_background)
                    listed = self._inbox.catch_up(origin, ledger, head, most, in_part=in_background)
                follower.update(listed=listed, outage="")
            except AssayError as error:
                follower.update(outage=error.message)
            return follower.state

    def refresh_all(self) -> list[LedgerStatus]:
        """Refreshes the project's own ledger, and the pushed ones that are unread or grew last.

        The watcher does the rest.
        """
        followers = self._pushed()
        for origin in self.recent_origins(followers):
            self.refresh(origin)
        return [self.refresh(""), *(follower.state for follower in followers)]

    def recent_origins(self, followers: list[LedgerFollower] | None = None, most: int = _RECENT) -> list[str]:
        recent = heapq.nlargest(most, followers or self._pushed(), key=attrgetter("last_grew"))
        return [follower.state.origin for follower in recent]

    def _pushed(self) -> list[LedgerFollower]:
        origins = self._team.origins(self._project)
        with self._lock:
            return [self._follower(origin) for origin in origins]

    def inbox_page(self, page: int, length: int, most_answered: int = 0) -> InboxPage:
        origins = self.origins()
        with self._lock:
            return self._inbox.page(origins, page, length, most_answered)

    def is_waiting(self, origin: str, decision: str) -> bool:
        with self._lock:
            return self._inbox.is_waiting(origin, decision)

    def has_waiting(self, origin: str) -> bool:
        """While the ledger is still being read, it may have."""
        is_behind = self.refresh(origin).inbox_is_behind
        with self._lock:
            return is_behind or bool(self._inbox.counts([origin]))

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
        """Verifies the whole ledger, and then the inbox against it. It yields between its steps."""
        yield from self._audit(origin)
        with self._lock:
            follower = self._follower(origin)
        if follower.state.problem or follower.state.unverified:
            return
        steps = self._inbox.recheck(origin, STEP)
        while True:
            with self._lock:
                try:
                    next(steps)
                except StopIteration:
                    return
                except AssayError as error:
                    follower.update(unverified=error.message)
                    return
            yield

    def _audit(self, origin: str) -> Generator[None, None, None]:
        """The ledger must have grown from the last good checkpoint."""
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
            self._followers[origin] = LedgerFollower(origin)
        return self._followers[origin]


def _open_table(team: Team, name: str) -> InboxTable:
    if (url := database_url()) is None:
        return SqliteInboxTable(team.folder / "inbox" / f"{name}.db")
    from assay.server.watch.postgres_inbox import PostgresInboxTable

    return PostgresInboxTable(url, name)
