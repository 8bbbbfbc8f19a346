"""The inbox page: what waits for a person, the most severe first."""

from starlette.responses import Response

from assay.data_gate import review
from assay.server.page_request import PageRequest
from assay.server.pages.lookup import number_param
from assay.tasks.waiting import SEVERITIES

PAGE = 25


def show(request: PageRequest) -> Response:
    # This comes first, since it also enters what the hooks have spooled, which may raise an alarm.
    with request.acting() as directory:
        groups = review.waiting(directory)
    states = request.watch.refresh_all()
    inbox = request.watch.inbox_page(number_param(request, "page") or 1, PAGE, most_answered=1)
    unseen = sum(not (state.is_seen or state.outage) for state in states)
    return request.render(
        "inbox.html",
        inbox=inbox,
        length=PAGE,
        total=sum(inbox.counts.values()),
        severities=SEVERITIES,
        states=states,
        unseen=unseen,
        is_behind=unseen or any(state.inbox_is_behind for state in states),
        groups=len(groups),
        sheets=list(dict.fromkeys(flag.sheet for group in groups for flag in group.flags)),
    )


def show_answered(request: PageRequest) -> Response:
    request.watch.refresh_all()
    return request.render("answered.html", items=request.watch.inbox_page(1, 1, most_answered=PAGE).answered)
