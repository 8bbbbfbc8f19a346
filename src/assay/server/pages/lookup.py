"""What an address asks for: a ledger, an entry, a number."""

import contextlib
import re
from collections.abc import Iterator

from assay.core.errors import AssayError
from assay.judge.workspace import workspace_at
from assay.ledger.entry import Entry
from assay.ledger.store import Ledger
from assay.server.errors import DeniedError
from assay.server.page_request import Visit

_ID = re.compile(r"[0-9a-zA-Z][\w.-]{0,199}", re.ASCII)


@contextlib.contextmanager
def ledger_for(visit: Visit, origin: str) -> Iterator[Ledger]:
    with visit.seat(origin) as directory, workspace_at(directory) as workspace:
        yield workspace.ledger


def entry_named(ledger: Ledger, name: str) -> Entry:
    """By its id, or the start of it."""
    if not _ID.fullmatch(name):
        raise DeniedError(404, f"{name[:80]!r} is not the id of an entry", "the ledger page lists them")
    try:
        return ledger.get(name)
    except AssayError as error:
        if error.exit_code != AssayError.exit_code:
            raise
        raise DeniedError(404, error.message, "the ledger page lists them") from None


def number(visit: Visit, name: str) -> int | None:
    if not (text := visit.text(name)):
        return None
    if not re.fullmatch("[0-9]{1,18}", text):
        raise AssayError(f"{name} must be a whole number, and is {text[:40]!r}", "follow the page's own links")
    return int(text)
