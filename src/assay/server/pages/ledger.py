"""The ledger page: whether the ledger verifies, and its entries, the newest first."""

import contextlib
import re

from starlette.responses import Response

from assay.core.errors import AssayError
from assay.ledger.entry import EntryKind
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest
from assay.server.pages.lookup import find_entry, ledger_for, number_param
from assay.server.pages.search import PAGE, SearchResult, search
from assay.server.urls import entry_url, redirect

_START_OF_AN_ID = re.compile("(?![0-9]{1,7}$)[0-9a-fA-F]{4,}")  # but not a year, or an amount
_LONGEST = 200
PUSHED_REACH = 2000  # entries of each pushed ledger


def show(request: PageRequest) -> Response:
    origin = request.param("origin")
    kind = request.param("kind")
    query = request.param("q").strip()
    if kind and kind not in list(EntryKind):
        raise AssayError(f"{kind[:40]!r} is no kind of entry", f"one of: {', '.join(EntryKind)}")
    if len(query) > _LONGEST:
        raise AssayError(f"the search is longer than {_LONGEST} characters", "give a few words")
    asked = number_param(request, "before")
    with ledger_for(request, origin) as ledger:
        if _START_OF_AN_ID.fullmatch(query):
            with contextlib.suppress(HttpError):
                return redirect(entry_url(find_entry(ledger, query), origin))
        state = request.watch.refresh(origin)
        before = state.size if asked is None else min(asked, state.size)
        result = search(ledger, before, kind, query)
    return request.render(
        "ledger.html",
        origins=request.watch.origins(),
        origin=origin,
        kinds=sorted(EntryKind),
        kind=kind,
        query=query,
        state=state,
        before=before,
        result=result,
        pushed=_search_pushed(request, kind, query) if query and not origin and asked is None else {},
        is_full=len(result.entries) == PAGE,
    )


def _search_pushed(request: PageRequest, kind: str, query: str) -> dict[str, SearchResult]:
    """A person who searches seldom knows which machine made the decision."""
    results = {}
    for origin in request.watch.recent_origins():
        with request.team.ledger(request.project, origin) as copy:
            results[origin] = search(copy, copy.size(), kind, query, PUSHED_REACH)
    return {origin: result for origin, result in results.items() if result.entries}


def verify(request: PageRequest) -> Response:
    with request.acting(origin := request.param("origin")):
        request.watch.verify(origin)
    return redirect("/ledger", origin=origin)
