"""Any one entry, as it is stored."""

import msgspec
from starlette.responses import Response

from assay.judge.approvals import Approval
from assay.ledger.entry import EntryKind, leaf_of
from assay.ledger.merkle import leaf_hash
from assay.records.ledger import explain
from assay.report.page import listing
from assay.server.page_request import Visit
from assay.server.pages.lookup import entry_named, ledger_for


def show(visit: Visit) -> Response:
    origin = visit.text("origin")
    with ledger_for(visit, origin) as ledger:
        entry = entry_named(ledger, visit.text("id"))
        row = next(ledger.rows(entry.seq, entry.seq + 1), None)
        answered = entry.read(Approval).decision if entry.kind == EntryKind.APPROVAL else ""
        answered = answered if answered and ledger.has(answered) else ""
    with visit.seat(origin) as directory:
        texts = {} if entry.kind == EntryKind.DECISION else explain(entry.id, directory).texts
    return visit.page(
        "entry.html",
        origin=origin,
        entry=entry,
        state=visit.site.watch.board(visit.project).refresh(origin),
        answered=answered,
        hashed=leaf_hash(leaf_of(row[0])).hex() if row else "",
        body=msgspec.json.format(bytes(entry.body), indent=2).decode(errors="replace"),
        # A receipt parts its findings' details with a record separator.
        texts={name: text and listing(text.replace("\x1e", "\n"), name == "diff") for name, text in texts.items()},
    )
