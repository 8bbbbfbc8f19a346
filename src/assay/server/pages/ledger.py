"""The ledger page: whether the ledger verifies, and its entries, the newest first."""

import contextlib
import re

from starlette.responses import Response

from assay.core.errors import AssayError
from assay.ledger.entry import EntryKind
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest
from assay.server.pages.lookup import find_entry, ledger_for, number_param
from assay.server.pages.search import PAGE, search
from assay.server.urls import entry_url, redirect

_START_OF_AN_ID = re.compile("(?![0-9]{1,7}$)[0-9a-fA-F]{4,}")  # but not a year, or an amount
_LONGEST = 200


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
        is_full=len(result.entries) == PAGE,
    )


def verify(request: PageRequest) -> Response:
    with request.acting(origin := request.param("origin")):
        request.watch.verify(origin)
    return redirect("/ledger", origin=origin)
