"""The page of one ledger entry, as it is stored."""

import msgspec
from starlette.responses import Response

from assay.judge.approvals import Approval
from assay.ledger.entry import EntryKind, leaf_of
from assay.ledger.erasure import blobs_of
from assay.ledger.merkle import leaf_hash
from assay.report.page import listing
from assay.server.page_request import PageRequest
from assay.server.pages.lookup import find_entry, ledger_for
from assay.server.pages.search import decision_with


def show(request: PageRequest) -> Response:
    origin = request.param("origin")
    with ledger_for(request, origin) as ledger:
        entry = find_entry(ledger, request.param("id"))
        row = next(ledger.rows(entry.seq, entry.seq + 1), None)
        decision_id = entry.read(Approval).decision if entry.kind == EntryKind.APPROVAL else ""
        decision_id = decision_id if decision_id and ledger.has(decision_id) else ""
        if decision := decision_with(ledger, entry):
            decision_id = decision.id
        texts = {name: ledger.blob(digest) for name, digest in blobs_of(entry.body).items()}
    return request.render(
        "entry.html",
        origin=origin,
        entry=entry,
        state=request.watch.refresh(origin),
        decision_id=decision_id,
        hashed=leaf_hash(leaf_of(row[0])).hex() if row else "",
        body=msgspec.json.format(bytes(entry.body), indent=2).decode(errors="replace"),
        # A receipt parts its findings' details with a record separator.
        texts={name: text and listing(text.replace("\x1e", "\n"), name == "diff") for name, text in texts.items()},
    )
