"""From a file, or a folder of them, to observations."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from assay.core.digest import short_id
from assay.core.errors import AssayError
from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import read_tables
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers import SUFFIXES
from assay.data_gate.results.exports import is_an_export
from assay.data_gate.vocabulary import Reason
from assay.project.process import Progress

_STORED_PARSES = (".json", ".jsonl")

Observe = Callable[[Path], list[Observations]]


class Observed(NamedTuple):
    file: str
    name: str  # the file's, with the tab in brackets where several of its tabs are read
    seen: Observations


class Intake(Struct, frozen=True):
    observed: list[Observed]
    unreadable: list[ReviewFlag]
    unparsed: str = ""  # why there is nothing to recover


def files_in(place: Path, output: Path | None) -> list[Path]:
    if not place.is_dir():
        return [place]
    try:
        # ~$ starts the name of the lock that Excel keeps beside an open workbook.
        files = [
            one for one in place.iterdir() if one.suffix.lower() in SUFFIXES and not one.name.startswith((".", "~$"))
        ]
    except OSError as error:
        raise AssayError(f"cannot read {place}: {error.strerror}", "correct that") from None
    if files := sorted(one for one in files if not one.is_dir() and not (output and _is_an_export(one, output))):
        return files
    raise AssayError(f"{place} has no sheet in it", f"Assay reads {', '.join(SUFFIXES)}, and not in subfolders")


def _is_an_export(file: Path, output: Path) -> bool:
    """Only what an earlier run wrote there may be replaced. Anything else is a sheet, and so refused as the output."""
    return file.resolve() == output.resolve() and is_an_export(file)


def take_in(files: dict[str, Path], observe: Observe, *, is_folder: bool, progress: Progress) -> Intake:
    observed: list[Observed] = []
    unreadable = []
    for name, file in files.items():
        if file.suffix.lower() in _STORED_PARSES and file.is_file():
            return Intake([], [], f"{file.name} is a stored parse, with no observations to recover from")
        if is_folder:
            progress(f"reading: {name}")
        try:
            tabs = observe(file)
            observed += (Observed(name, f"{name}[{seen.tab}]" if tabs[1:] else name, seen) for seen in tabs)
        except AssayError as error:
            if not is_folder:
                raise
            why = f"{error.message} → {error.remedy}"
            group = short_id(name)[:10]
            unreadable.append(ReviewFlag(sheet=name, reason=Reason.UNREADABLE_SHEET, message=why, group=group))
    has_rows = any(seen.lines[0] or seen.unread for _, _, seen in observed)
    return Intake(
        observed,
        unreadable,
        "" if has_rows or unreadable else "there are no rows below the header, or none is selected",
    )


def observer(plans: Sequence[ProfilePlan], sheet: str | None, encoding: str | None) -> Observe:
    return lambda file: [Observations(table) for table in read_tables(file, plans, sheet, encoding)]
