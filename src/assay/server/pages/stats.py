"""The page of figures, for the project's own ledger and those that were pushed to it."""

from datetime import UTC, datetime

from starlette.responses import Response

from assay.core.wording import counted
from assay.report import stats as words
from assay.server.page_request import PageRequest
from assay.tasks.stats.events import Events
from assay.tasks.stats.period import DEFAULT_PERIOD, start_of
from assay.tasks.stats.tally import tally

MOST_PUSHED = 1000
_PERIODS = {"7d": "7 days", "30d": "30 days", "90d": "90 days", "365d": "A year"}


def show(request: PageRequest) -> Response:
    period = request.param("since").strip() or DEFAULT_PERIOD
    now = datetime.now(UTC)
    events = Events(start_of(period, now), now)
    watch = request.watch
    states = watch.refresh_all()
    origins = watch.recent_origins(most=MOST_PUSHED)
    with request.team.ledger(request.project) as own:
        events.read(own)
        for origin in origins:
            with request.team.ledger(request.project, origin) as copy:
                events.read(own, origin, copy)
    figures = tally(events, watch.is_waiting)
    notes = words.caveats(figures)
    if (left_out := len(states) - 1 - len(origins)) > 0:
        notes.append(f"Left out: {counted(left_out, 'pushed ledger')}, beyond the {MOST_PUSHED:,} that grew last.")
    if any(state.is_behind for state in states):
        notes.append("The server is still reading its ledgers, so a question that waits may show as withdrawn.")
    return request.render(
        "stats.html",
        stats=figures,
        bars=words.bars_of(figures),
        notes=notes,
        period=period,
        periods=_PERIODS,
        pushed=len(origins),
        words=words,
    )
