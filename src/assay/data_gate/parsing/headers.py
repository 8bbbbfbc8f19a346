"""Finds a profile's header among the first rows of a file's tabs."""

import difflib
import re
from collections.abc import Sequence
from typing import NamedTuple

from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers.grid import HEAD, SheetError, Tab, titles_in
from assay.data_gate.spelling import column_of, heading, letter_of


class Header(NamedTuple):
    plan: ProfilePlan
    tab: Tab
    row: int
    titles: list[str]
    columns: dict[str, list[int]]  # for each field that was found

    @property
    def is_whole(self) -> bool:
        return len(self.columns) == len(self.plan.columns)


def headers_in(tabs: Sequence[Tab], plans: Sequence[ProfilePlan], file: str, *, is_chosen: bool) -> list[Header]:
    """Returns a header for each visible tab that has all of a profile's columns. `is_chosen` overrides its `sheet`."""
    headers = []
    for tab in (tab for tab in tabs if not tab.is_hidden):
        head = list(titles_in(tab.head()))
        headers += [nearest_header(plan, tab, head) for plan in plans if is_chosen or allows(plan, tab)]
    whole = [header for header in headers if header.is_whole]
    if not whole:
        nearest = max(headers, key=lambda header: len(header.columns) / len(header.plan.columns), default=None)
        raise _missing(nearest, file)
    names = dict.fromkeys(header.tab.name for header in whole)
    return [_widest([header for header in whole if header.tab.name == name], file) for name in names]


def fields_by_heading(plan: ProfilePlan) -> dict[str, str]:
    own = {heading(spelling): name for name, field in plan.columns.items() for spelling in field.spellings}
    return {heading(renaming.title): renaming.field for renaming in plan.renamed} | own


def columns_in(titles: Sequence[str], fields: dict[str, str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for at, title in enumerate(titles):
        if title and (name := fields.get(heading(title))):
            columns.setdefault(name, []).append(at)
    return columns


def allows(plan: ProfilePlan, tab: Tab) -> bool:
    return not plan.written.sheet or tab.name is None or heading(tab.name) == heading(plan.written.sheet)


def nearest_header(plan: ProfilePlan, tab: Tab, head: list[tuple[int, list[str]]]) -> Header:
    fields = fields_by_heading(plan)
    best = Header(plan, tab, 0, [], {})
    for row, titles in head:
        if len(columns := columns_in(titles, fields)) > len(best.columns):
            best = Header(plan, tab, row, titles, columns)
        if best.is_whole:
            break
    return best


def _widest(whole: list[Header], file: str) -> Header:
    """Of the profiles whose columns are all there, picks the one with the most."""
    most = max(len(header.columns) for header in whole)
    best = [header for header in whole if len(header.columns) == most]
    if len(names := list(dict.fromkeys(header.plan.name for header in best))) > 1:
        raise SheetError(
            f"{file} fits the profiles {listed(names)} equally", "name one with --profile", "several_profiles"
        )
    return best[0]


def _missing(nearest: Header | None, file: str) -> AssayError:
    if nearest is None:
        return SheetError(f"{file} has no sheet that a profile names", "choose one with --sheet", "tab")
    plan = nearest.plan
    place = f"{file}, sheet {nearest.tab.name}" if nearest.tab.name else file
    absent = [field.spellings[0] for name, field in plan.columns.items() if name not in nearest.columns]
    remedy = "add it, or give its spelling in the profile"
    if not nearest.columns:
        remedy = f"check --sheet and --profile; the header must be among the first {HEAD} rows"
    else:
        taken = {*ignored_columns(nearest), *(at for places in nearest.columns.values() for at in places)}
        others = {heading(title): title for at, title in enumerate(nearest.titles) if at not in taken}
        for near in difflib.get_close_matches(heading(absent[0]), others, n=1, cutoff=0.75):
            remedy = f"it has {others[near]!r}; if that is {absent[0]!r}, add the spelling to the profile"
    columns = f"{'columns' if absent[1:] else 'column'} {listed([*map(repr, absent)], 12)} of the profile {plan.name}"
    return SheetError(f"{place}: missing {columns}", remedy, "missing_columns", columns)


def ignored_columns(header: Header) -> set[int]:
    titles = [heading(title) for title in header.titles]
    ignored = set()
    for name in header.plan.written.ignore:
        ignored |= {at for at, title in enumerate(titles) if title == heading(name)}
        if re.fullmatch("[A-Za-z]{1,3}", name.strip()):
            ignored.add(column_of(name.strip()))
    return ignored


def places_of(header: Header, file: str) -> dict[str, int]:
    places = {}
    ignored = ignored_columns(header)
    for name in header.plan.columns:
        every = header.columns[name]
        title = header.titles[every[0]]
        usable = [at for at in every if at not in ignored]
        # Beside the profile's own heading, one that once replaced it is another column.
        own = set(map(heading, header.plan.fields[name].spellings))
        usable = [at for at in usable if heading(header.titles[at]) in own] or usable
        if not usable:
            problem = f"{file}: {title!r} is column {letter_of(every[0])}, which the profile ignores"
            raise SheetError(problem, "if the columns have moved, correct ignore in the profile", "ignored_column")
        if len(usable) > 1:
            letters = " and ".join(map(letter_of, usable))
            raise AssayError(f"{file}: columns {letters} are both {title!r}", "put one's letter under ignore")
        places[name] = usable[0]
    return places
