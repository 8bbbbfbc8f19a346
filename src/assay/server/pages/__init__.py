"""The inbox, a decision, and the ledger."""

from assay.server.page_request import get, post
from assay.server.pages import decision, entry, formats, inbox, ledger
from assay.server.rendering import TEMPLATES

TEMPLATES.globals |= formats.FOR_TEMPLATES
ROUTES = (
    get("/", inbox.show),
    get("/decisions/{id}", decision.show),
    post("/decisions/{id}", decision.answer),
    get("/ledger", ledger.show),
    post("/ledger", ledger.verify),
    get("/ledger/{id}", entry.show),
)
