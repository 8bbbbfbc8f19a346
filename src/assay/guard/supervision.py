"""What commands ask before they open the ledger."""

from pathlib import Path

from assay.core.errors import NoResultError
from assay.guard.marker import Marker, is_within
from assay.guard.state_folders import RUN_LOCK, SEALS, MarkerFinder
from assay.ledger.lock import is_locked
from assay.project.root import Directory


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
