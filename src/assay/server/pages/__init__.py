"""The inbox, a decision, and the ledger."""

from assay.server.pages import decision, entry, inbox, ledger, wording
from assay.server.rendering import TEMPLATES
from assay.server.visits import get, post

TEMPLATES.globals |= wording.FOR_TEMPLATES
ROUTES = (
    get("/", inbox.show),
    get("/decisions/{id}", decision.show),
    post("/decisions/{id}", decision.answer),
    get("/ledger", ledger.show),
    post("/ledger", ledger.verify),
    get("/ledger/{id}", entry.show),
)
