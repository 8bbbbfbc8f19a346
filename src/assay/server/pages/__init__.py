"""The pages for the inbox, a decision and the ledger."""

from assay.server.page_request import get, post
from assay.server.pages import decision, entry, inbox, ledger

ROUTES = (
    get("/", inbox.show),
    get("/answered", inbox.show_answered),
    get("/decisions/{id}", decision.show),
    post("/decisions/{id}", decision.answer),
    get("/ledger", ledger.show),
    post("/ledger", ledger.verify),
    get("/ledger/{id}", entry.show),
)
