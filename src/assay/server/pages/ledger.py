"""A ledger's entries, the newest first, under what is known of its soundness."""

import contextlib
import re

from starlette.responses import RedirectResponse, Response

from assay.core.errors import AssayError
from assay.ledger.entry import EntryKind
from assay.server.errors import DeniedError
from assay.server.page_request import Visit
from assay.server.pages.formats import address, address_of
from assay.server.pages.lookup import entry_named, ledger_for, number
from assay.server.pages.search import PAGE, search

_START_OF_AN_ID = re.compile("(?![0-9]{1,7}$)[0-9a-fA-F]{4,}")  # but not a year, or an amount
_LONGEST = 200


def show(visit: Visit) -> Response:
    origin = visit.text("origin")
    kind = visit.text("kind")
    query = visit.text("q").strip()
    if kind and kind not in list(EntryKind):
        raise AssayError(f"{kind[:40]!r} is no kind of entry", f"one of: {', '.join(EntryKind)}")
    if len(query) > _LONGEST:
        raise AssayError(f"the search is longer than {_LONGEST} characters", "give a few words")
    board = visit.site.watch.board(visit.project)
    asked = number(visit, "before")
    with ledger_for(visit, origin) as ledger:
        if _START_OF_AN_ID.fullmatch(query):
            with contextlib.suppress(DeniedError):
                return RedirectResponse(address_of(entry_named(ledger, query), origin), 303)
        state = board.refresh(origin)
        before = state.size if asked is None else min(asked, state.size)
        found = search(ledger, before, kind, query)
    return visit.page(
        "ledger.html",
        origins=board.origins(),
        origin=origin,
        kinds=sorted(EntryKind),
        kind=kind,
        query=query,
        state=state,
        before=before,
        found=found,
        is_full=len(found.entries) == PAGE,
    )


def verify(visit: Visit) -> Response:
    with visit.seat(origin := visit.text("origin")):
        visit.site.watch.board(visit.project).verify(origin)
    return RedirectResponse(address("/ledger", origin=origin), 303)
