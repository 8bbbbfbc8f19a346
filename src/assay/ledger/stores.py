"""Chooses the store that holds a ledger."""

import os
from pathlib import Path

from assay.ledger.sqlite import SqliteLedger
from assay.ledger.store import Ledger
from assay.project.extras import needing

DATABASE_URL = "ASSAY_DATABASE_URL"


def database_url() -> str | None:
    return os.environ.get(DATABASE_URL, "").strip() or None


def open_ledger(folder: Path, name: str) -> Ledger:
    """Opens the ledger of that name in the team's database if there is one, and otherwise the ledger in the folder."""
    if (url := database_url()) is None:
        return SqliteLedger(folder)
    with needing("server", DATABASE_URL):
        from assay.ledger.postgres import PostgresLedger
    return PostgresLedger(folder, url, name)
