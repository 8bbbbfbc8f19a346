"""Tells a command whether `assay run` is in charge here, without opening the ledger."""

from pathlib import Path

from assay.core.errors import NoResultError
from assay.guard.marker import Marker, is_within
from assay.guard.state_folders import RUN_LOCK, SEALS, MarkerFinder
from assay.ledger.lock import is_locked
from assay.project.root import Directory


def markers_over(directory: Directory) -> list[Marker]:
    """Returns the open tasks that hooks see here."""
    folder = str(Path(directory).resolve())
    return [marker for marker in MarkerFinder(lambda _: None).markers(folder) if is_within(folder, marker.root)]


def supervised(directory: Directory) -> Marker | None:
    """Returns the task here, if `assay run` is in charge of it."""
    markers = markers_over(directory)
    return next((marker for marker in markers if is_locked(Path(marker.state, SEALS, marker.task, RUN_LOCK))), None)


def refuse_under_run(directory: Directory) -> None:
    if supervised(directory):
        raise NoResultError(
            "assay run is at work here, and it alone judges and changes the task",
            "an agent runs the tests directly and ends its turn, or uses assay triage; a person stops the run first",
        )
