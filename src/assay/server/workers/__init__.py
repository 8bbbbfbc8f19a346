"""Workers, which recover many sheets on many machines. They need the `server` extra, and PostgreSQL."""

import contextlib
import os
from collections.abc import Iterator

from assay.core.errors import AssayError
from assay.ledger.stores import DATABASE_URL, database_url
from assay.project.extras import needing


@contextlib.contextmanager
def needing_a_database(what: str) -> Iterator[str]:
    """Yields the database's URL. Import this package's modules inside the block."""
    if (url := database_url()) is None:
        remedy = "set it to the team's database, as postgresql://USER:PASSWORD@HOST/DATABASE"
        raise AssayError(f"{what} needs PostgreSQL, and {DATABASE_URL} is not set", remedy)
    with needing("server", what):
        yield url


def ignore_dbos_variables() -> None:
    """They could connect a worker to DBOS's cloud. DBOS reads them on import, so call this first."""
    for name in [name for name in os.environ if name.startswith("DBOS_")]:
        del os.environ[name]
