"""What waits for a person, the most severe first."""

from starlette.responses import Response

from assay.data_gate import review
from assay.server.page_request import Visit
from assay.server.pages.lookup import number
from assay.tasks.waiting import SEVERITIES

PAGE = 25


def show(visit: Visit) -> Response:
    # This comes first, since it also enters what the hooks have spooled, which may raise an alarm.
    with visit.seat() as directory:
        groups = review.waiting(directory)
    board = visit.site.watch.board(visit.project)
    states = board.refresh_all()
    inbox = board.inbox_page(number(visit, "page") or 1, PAGE)
    return visit.page(
        "inbox.html",
        inbox=inbox,
        length=PAGE,
        total=sum(inbox.counts.values()),
        severities=SEVERITIES,
        states=states,
        unseen=(unseen := sum(not (one.is_seen or one.outage) for one in states)),
        is_behind=unseen or any(one.is_behind for one in states),
        groups=len(groups),
        sheets=list(dict.fromkeys(flag.sheet for group in groups for flag in group.flags)),
    )
