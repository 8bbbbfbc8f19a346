"""Telling webhooks of escalations. A courier only reads the ledgers, after the fact, so it cannot affect a decision."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from urllib.parse import urlencode

from msgspec import Struct

from assay.core.errors import AssayError, StorageError
from assay.judge.approvals import approvals_of
from assay.ledger.blobs import redact
from assay.ledger.entry import Entry, EntryKind, from_line
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.project.server_config import Webhook
from assay.report.terminal import one_line
from assay.server.team import Team, by_the_server, read_record
from assay.server.webhooks.delivery import Receiver
from assay.server.webhooks.messages import Notice
from assay.tasks.waiting import escalation_in, severity_of

_EVERY = 1.0  # seconds, at the least
_WINDOW = 5000
_LONGEST = 500  # characters: escaped, it still fits the 3,000 of a Slack section
_LOG = logging.getLogger("assay")


class _DeliveryPosition(Struct, frozen=True, kw_only=True):
    format: int = 1
    seq: int = 0
    since: datetime


def couriers(team: Team, hooks: Sequence[Webhook], url: str) -> list[Callable[[threading.Event], None]]:
    return [_Courier(team, Receiver(hook), url).run for hook in hooks]


class _Courier:
    """Its place in each ledger is stored, so that a notice is sent at least once, across restarts too."""

    def __init__(self, team: Team, receiver: Receiver, url: str) -> None:
        self._team = team
        self._receiver = receiver
        self._url = url
        self._key = f"server/webhook/{receiver.hook.url_env}"
        with team.records() as records, records.transaction(by_the_server("")) as transaction:
            # A new webhook is not told of the past.
            self._first = read_record(records, self._key, _DeliveryPosition) or _DeliveryPosition(
                since=datetime.now(UTC)
            )
            transaction.set_state(self._key, self._first)

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        while not stopping.wait(pause):
            try:
                places = list(self._places())
                for project, origin in places:
                    self._catch_up(project, origin, stopping)
                pause = max(_EVERY, len(places) / 100)
            except AssayError as error:
                _LOG.warning("notifications are held up: %a", error.message)
                pause = 5 * _EVERY

    def _places(self) -> Iterator[tuple[str, str]]:
        for project in self._team.projects():
            if project in (self._receiver.hook.projects or (project,)):
                with self._team.ledger(project) as own:
                    itself = own.head().origin if own.exists() else None
                yield from ((project, origin) for origin in ("", *self._team.origins(project)) if origin != itself)

    def _catch_up(self, project: str, origin: str, stopping: threading.Event) -> None:
        key = f"{self._key}/{project}/{origin}"
        with self._team.records() as records, self._team.ledger(project, origin) as ledger:

            def reached(seq: int) -> None:
                with records.transaction(by_the_server("")) as transaction:
                    transaction.set_state(key, _DeliveryPosition(seq=seq, since=self._first.since))

            size = ledger.size()
            for start in range((read_record(records, key, _DeliveryPosition) or self._first).seq, size, _WINDOW):
                stop = min(start + _WINDOW, size)
                for seq, notice in list(self._notices(ledger, range(start, stop), project, origin)):
                    if not self._receiver.deliver(notice, stopping):
                        return
                    reached(seq + 1)
                reached(stop)

    def _notices(self, ledger: Ledger, places: range, project: str, origin: str) -> Iterator[tuple[int, Notice]]:
        for line in [line for line, _, kind, _ in ledger.rows(places.start, places.stop) if kind == EntryKind.DECISION]:
            try:
                ruling = escalation_in(entry := from_line(line))
            except StorageError:  # the ledger's page shows the damage
                continue
            if ruling and in_utc(entry.date) >= self._first.since and _is_news(ledger, entry, self._first.since):
                query = f"?{urlencode({'origin': origin})}" if origin else ""
                notice = Notice(
                    id=entry.id,
                    date=entry.date,
                    project=project,
                    origin=entry.origin,
                    severity=severity_of(ruling),
                    conflict=one_line(redact(ruling.decision.conflict), _LONGEST),
                    reason=one_line(redact(ruling.decision.grounds[0].reason), _LONGEST),
                    url=f"{self._url}/decisions/{entry.id}{query}",
                )
                yield entry.seq, notice


def _is_news(ledger: Ledger, entry: Entry, since: datetime) -> bool:
    """Not if it has been answered, nor if the same case was already waiting: an agent may ask many times."""
    before = next((one for one in ledger.newest(EntryKind.DECISION, entry.key) if one.seq < entry.seq), None)
    if before and in_utc(before.date) >= since and escalation_in(before):
        return False
    return not any(in_utc(one.date) > in_utc(entry.date) for one in approvals_of(ledger, entry.key))
