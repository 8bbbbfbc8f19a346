"""Finds the ledger, entry or number that a URL names."""

import contextlib
import re
from collections.abc import Iterator

from assay.core.errors import AssayError
from assay.judge.workspace import workspace_at
from assay.ledger.entry import Entry
from assay.ledger.store import Ledger
from assay.server.errors import HttpError
from assay.server.page_request import PageRequest

_ID = re.compile(r"[0-9a-zA-Z][\w.-]{0,199}", re.ASCII)


@contextlib.contextmanager
def ledger_for(request: PageRequest, origin: str) -> Iterator[Ledger]:
    with request.acting(origin) as directory, workspace_at(directory) as workspace:
        yield workspace.ledger


def find_entry(ledger: Ledger, name: str) -> Entry:
    """Takes a whole id, or the start of one."""
    if not _ID.fullmatch(name):
        raise HttpError(404, f"{name[:80]!r} is not the id of an entry", "the ledger page lists them")
    try:
        return ledger.get(name)
    except AssayError as error:
        if error.exit_code != AssayError.exit_code:
            raise
        raise HttpError(404, error.message, "the ledger page lists them") from None


def number_param(request: PageRequest, name: str) -> int | None:
    if not (text := request.param(name)):
        return None
    if not re.fullmatch("[0-9]{1,18}", text):
        raise AssayError(f"{name} must be a whole number, and is {text[:40]!r}", "follow the page's own links")
    return int(text)
