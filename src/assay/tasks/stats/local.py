"""`assay stats` gives the figures of a checkout's own ledger."""

from datetime import UTC, datetime
from functools import cache

from assay.judge.workspace import workspace_at
from assay.project.root import Directory
from assay.tasks.inbox.local import read_inbox
from assay.tasks.stats.events import MOST_EVENTS, Events
from assay.tasks.stats.figures import Stats
from assay.tasks.stats.period import DEFAULT_PERIOD, start_of
from assay.tasks.stats.tally import tally


def stats(directory: Directory = ".", since: str = DEFAULT_PERIOD) -> Stats:
    with workspace_at(directory) as workspace:
        now = datetime.now(UTC)
        events = Events(start_of(since, now), now)
        events.read(workspace.ledger)

        @cache
        def waiting_ids() -> set[str]:
            return {item.id for item in read_inbox(workspace, MOST_EVENTS).items}

        return tally(events, lambda _, decision: decision in waiting_ids())
