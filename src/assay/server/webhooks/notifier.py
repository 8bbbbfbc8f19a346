"""Finds new escalations for a webhook. It only reads the ledgers, afterwards, so it cannot affect a decision."""

import logging
import threading
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import Struct, structs

from assay.core.errors import AssayError, StorageError
from assay.judge.approvals import approvals_of
from assay.ledger.blobs import redact
from assay.ledger.entry import Entry, EntryKind, from_line
from assay.ledger.store import Ledger
from assay.project.dates import in_utc
from assay.project.server_config import Webhook
from assay.report.terminal import one_line
from assay.server.team import Team, read_record, server_author
from assay.server.urls import url_for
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


class Notifier:
    """A notifier stores its position in each ledger, so that a notice is sent at least once, even across restarts."""

    def __init__(self, team: Team, webhook: Webhook, url: str) -> None:
        self._team = team
        self._receiver = Receiver(webhook)
        self._url = url
        self._key = f"server/webhook/{webhook.url_env}"
        with team.server_ledger() as ledger, ledger.transaction(server_author()) as transaction:
            # A new webhook is not told of the past.
            stored = read_record(ledger, self._key, _DeliveryPosition)
            self._first = stored or _DeliveryPosition(since=datetime.now(UTC))
            transaction.set_state(self._key, self._first)

    def run(self, stopping: threading.Event) -> None:
        pause = 0.0
        while not stopping.wait(pause):
            try:
                ledgers = list(self._ledgers())
                for project, origin in ledgers:
                    self._catch_up(project, origin, stopping)
                pause = max(_EVERY, len(ledgers) / 100)
            except AssayError as error:
                _LOG.warning("notifications are held up: %a", error.message)
                pause = 5 * _EVERY

    def _ledgers(self) -> Iterator[tuple[str, str]]:
        for project in self._team.projects():
            if project in (self._receiver.hook.projects or (project,)):
                with self._team.ledger(project) as ledger:
                    own_origin = ledger.head().origin if ledger.exists() else None
                yield from ((project, origin) for origin in ("", *self._team.origins(project)) if origin != own_origin)

    def _catch_up(self, project: str, origin: str, stopping: threading.Event) -> None:
        key = f"{self._key}/{project}/{origin}"
        with self._team.ledger(project, origin) as ledger:
            size = ledger.size()
            for start in range((self._team.load(key, _DeliveryPosition) or self._first).seq, size, _WINDOW):
                stop = min(start + _WINDOW, size)
                for seq, notice in list(self._notices(ledger, start, stop, project, origin)):
                    if not self._receiver.deliver(notice, stopping):
                        return
                    self._save_position(key, seq + 1)
                self._save_position(key, stop)

    def _save_position(self, key: str, seq: int) -> None:
        with self._team.transaction() as transaction:
            transaction.set_state(key, structs.replace(self._first, seq=seq))

    def _notices(
        self, ledger: Ledger, start: int, stop: int, project: str, origin: str
    ) -> Iterator[tuple[int, Notice]]:
        for line in [line for line, _, kind, _ in ledger.rows(start, stop) if kind == EntryKind.DECISION]:
            try:
                stored = escalation_in(entry := from_line(line))
            except StorageError:  # the ledger's page shows the damage
                continue
            if stored and in_utc(entry.date) >= self._first.since and _is_news(ledger, entry, self._first.since):
                notice = Notice(
                    id=entry.id,
                    date=entry.date,
                    project=project,
                    origin=entry.origin,
                    severity=severity_of(stored),
                    conflict=one_line(redact(stored.decision.conflict), _LONGEST),
                    reason=one_line(redact(stored.decision.grounds[0].reason), _LONGEST),
                    url=self._url + url_for("/decisions", entry.id, origin=origin),
                )
                yield entry.seq, notice


def _is_news(ledger: Ledger, entry: Entry, since: datetime) -> bool:
    """An escalation is no news if it has been answered, or if the same case was already waiting."""
    same_case = ledger.newest(EntryKind.DECISION, entry.key)
    before = next((earlier for earlier in same_case if earlier.seq < entry.seq), None)
    if before and in_utc(before.date) >= since and escalation_in(before):
        return False
    return not any(in_utc(answer.date) > in_utc(entry.date) for answer in approvals_of(ledger, entry.key))
