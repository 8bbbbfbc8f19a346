"""What commands ask before they open the ledger."""

from datetime import UTC, datetime
from pathlib import Path

from assay.api.workspace import Directory
from assay.core.errors import AssayError, NoResultError
from assay.guard.homes import RUN_LOCK, SEALS, MarkerFinder
from assay.guard.marker import Marker, is_within
from assay.ledger.lock import is_locked

MAX_TEXT = 10_000


def markers_over(directory: Directory) -> list[Marker]:
    """The open tasks that hooks see here. It does not open the ledger."""
    folder = str(Path(directory).resolve())
    return [one for one in MarkerFinder(lambda _: None).markers(folder) if is_within(folder, one.root)]


def supervised(directory: Directory) -> Marker | None:
    """The task here, if `assay run` has it in hand."""
    locks = ((one, Path(one.state, SEALS, one.task, RUN_LOCK)) for one in markers_over(directory))
    return next((marker for marker, lock in locks if is_locked(lock)), None)


def refuse_under_run(directory: Directory) -> None:
    if supervised(directory):
        raise NoResultError(
            "assay run is at work here, and it alone judges and changes the task",
            "an agent runs the tests directly and ends its turn, or uses assay triage; a person stops the run first",
        )


def require_a_reason(reason: str) -> None:
    if not reason.strip():
        raise AssayError("a reason is required", 'say why: --reason "…"')
    if len(reason) > MAX_TEXT:
        raise AssayError(f"the reason is longer than {MAX_TEXT:,} characters", "link to the details")


def require_the_future(expires: datetime | None) -> None:
    if expires and expires <= datetime.now(UTC):
        raise AssayError(f"the expiry, {expires:%Y-%m-%d %H:%M} UTC, has already passed", "give a later one")
