"""The pages for the inbox, a decision, the ledger and its figures."""

from assay.server.page_request import get, post
from assay.server.pages import decision, entry, inbox, ledger, stats

ROUTES = (
    get("/", inbox.show),
    get("/answered", inbox.show_answered),
    get("/decisions/{id}", decision.show),
    post("/decisions/{id}", decision.answer),
    get("/ledger", ledger.show),
    post("/ledger", ledger.verify),
    get("/ledger/{id}", entry.show),
    get("/stats", stats.show),
)
