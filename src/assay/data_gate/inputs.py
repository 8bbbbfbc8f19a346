"""What `recover` is given: profiles, sheets and patch sets. Nothing here writes to the ledger."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from assay.core.digest import digest_of, short_id
from assay.core.errors import AssayError
from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.summaries import observe
from assay.data_gate.parsing.table import tables_in, tabs_to_read
from assay.data_gate.partners import renamings
from assay.data_gate.partners.catalog import catalog_at
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers import SUFFIXES
from assay.data_gate.readers.grid import SheetError
from assay.data_gate.results import targets
from assay.data_gate.results.exports import is_an_export
from assay.data_gate.sheet import RawPatchSet, Sheet
from assay.data_gate.vocabulary import Reason
from assay.guard.supervision import refuse_under_run
from assay.judge.caller import projects_at
from assay.judge.workspace import workspace_of
from assay.project.documents import Document, contents_of
from assay.project.process import Progress
from assay.project.root import Directory, Project, choose_project

_STORED_PARSES = (".json", ".jsonl")
_OWN_KINDS = (*_STORED_PARSES, ".toml", ".parquet", ".arrow")


class ReadOptions(Struct, frozen=True):
    sheet: str | None
    encoding: str | None
    rules: bool


class RecoveryInputs(Struct, frozen=True):
    """The profiles and paths of a run, checked before any sheet is read."""

    project: Project
    files: dict[str, Path]  # by their names in the ledger
    folder: Path | None  # if the files were given as one
    plans: list[ProfilePlan]
    options: ReadOptions
    output: Path | None
    unused: list[str]  # what is wrong with each profile that is left out
    skipped: tuple[str, ...] = ()  # says which of the folder's files are no sheets


class ParsedFiles(Struct, frozen=True):
    names: list[str]  # of all the files, read or not
    sheets: list[Sheet]
    unreadable: list[ReviewFlag]
    unparsed: str  # why there is nothing to recover, if there is nothing

    @property
    def summaries(self) -> list[str]:
        tabs = ((sheet.file, tab) for sheet in self.sheets for tab in sheet.observations.summaries)
        return [f"{file}[{tab}] sums up the other tabs, and agrees with them" for file, tab in tabs]


def read_inputs(
    file: Directory, directory: Directory, profile: Directory, output: Directory | None, options: ReadOptions
) -> RecoveryInputs:
    place = Path(directory, file)
    profiles = Path(directory, profile)
    target = Path(directory, output) if output else None
    refuse_under_run(directory)
    project = choose_project(projects_at(directory))
    with workspace_of(project) as workspace:
        catalog = catalog_at(workspace, profiles)
    plans = catalog.plans
    files = _sheets_in(place, target) if place.is_dir() else [place]
    if target:
        targets.check_export(target, place, [*files, profiles, *(path for plan in plans for path in plan.files)])
    named = {_name_of(path, project.root): path for path in files}
    unused = [f"a profile is not used: {error.message}" for error in catalog.broken]
    if not place.is_dir():
        return RecoveryInputs(project, named, None, plans, options, target, unused)
    own = {path.resolve() for plan in plans for path in plan.files} | {target and target.resolve()}
    others = (path for path in _files_in(place) if path.suffix.lower() not in (*SUFFIXES, *_OWN_KINDS))
    skipped = tuple(_why_skipped(path, project.root) for path in others if path.resolve() not in own)
    return RecoveryInputs(project, named, place, plans, options, target, unused, skipped)


def read_patch_sets(patches: RawPatchSet | Directory | None, directory: Directory) -> list[RawPatchSet]:
    if patches is None:
        return []
    if isinstance(patches, Mapping):
        return [Document(msgspec.json.encode(patches), "the patch set").read(dict[str, Any])]
    place = Path(directory, patches)
    if not (files := sorted(place.glob("*.json")) if place.is_dir() else [place]):
        raise AssayError(f"{place} has no .json patch set in it", "check the name")
    return [Document(contents_of(file), file.name).read(dict[str, Any]) for file in files]


def parse_files(
    files: Mapping[str, Path],
    plans: Sequence[ProfilePlan],
    options: ReadOptions,
    progress: Progress,
    *,
    is_folder: bool,
    failures: Mapping[str, AssayError] = {},
) -> ParsedFiles:
    """In a folder, a file that cannot be read is flagged for review. A single one raises AssayError.

    The files under `failures` are not tried again: what ended a worker would end this process too.
    """
    tabs = []
    unreadable = []
    for name, file in files.items():
        if file.suffix.lower() in _STORED_PARSES and file.is_file():
            return ParsedFiles([*files], [], [], f"{file.name} is a stored parse, with no observations to recover from")
        if is_folder:
            progress(f"reading: {name}")
        try:
            if name in failures:
                raise failures[name]
            parsed, renamed = _parse(name, file, plans, options)
            unreadable += renamed
            tabs += [
                (name, f"{name}[{observations.tab}]" if len(parsed) > 1 else name, observations)
                for observations in parsed
            ]
        except AssayError as error:
            if not is_folder:
                raise
            message = f"{error.message} → {error.remedy}"
            group = short_id(name)[:10]
            unreadable.append(ReviewFlag(sheet=name, reason=Reason.UNREADABLE_SHEET, message=message, group=group))
    batch = digest_of([(name, observations.hash) for _, name, observations in tabs])
    sheets = [
        Sheet(name, observations, rules=options.rules, batch=batch, file=file) for file, name, observations in tabs
    ]
    has_rows = unreadable or any(observations.lines[0] or observations.unread for _, _, observations in tabs)
    unparsed = "" if has_rows else "there are no rows below the header, or none is selected"
    return ParsedFiles([*files], sheets, unreadable, unparsed)


def _parse(
    name: str, file: Path, plans: Sequence[ProfilePlan], options: ReadOptions
) -> tuple[list[Observations], list[ReviewFlag]]:
    """A tab with a renamed header is not read. The flags ask a person about the header."""
    tabs = tabs_to_read(file, plans, options.sheet, options.encoding)
    try:
        tables = tables_in(tabs, plans, file.name, is_chosen=bool(options.sheet))
    except SheetError as error:
        if error.cause == "missing_columns" and (suggestion := renamings.suggestion_in(tabs, plans)):
            return [], list(renamings.flags_for(name, *suggestion))
        raise
    suggestion = renamings.suggestion_in(tabs, plans) if tables[0].unread else None
    return observe(tables), list(renamings.flags_for(name, *suggestion)) if suggestion else []


def _files_in(folder: Path) -> list[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise AssayError(f"cannot read {folder}: {error.strerror}", "correct that") from None
    # ~$ starts the name of the lock that Excel keeps beside an open workbook.
    return [path for path in paths if not path.name.startswith((".", "~$")) and not path.is_dir()]


def _why_skipped(file: Path, root: Path) -> str:
    return f"{_name_of(file, root)} is not a spreadsheet: its name ends in none of {', '.join(SUFFIXES)}"


def _sheets_in(folder: Path, output: Path | None) -> list[Path]:
    files = [path for path in _files_in(folder) if path.suffix.lower() in SUFFIXES]
    if output:  # it may replace an earlier export. Any other file there is a sheet, and is refused as the output.
        files = [path for path in files if not (path.resolve() == output.resolve() and is_an_export(path))]
    if not files:
        raise AssayError(f"{folder} has no sheet in it", f"Assay reads {', '.join(SUFFIXES)}, and not in subfolders")
    return files


def _name_of(file: Path, root: Path) -> str:
    file = file.parent.resolve() / file.name
    shown = file.relative_to(root) if file.is_relative_to(root) else file
    return os.fsencode(shown.as_posix()).decode(errors="replace")
