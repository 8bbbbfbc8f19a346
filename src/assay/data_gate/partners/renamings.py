"""Suggests which column a renamed header stands for, and keeps what people said. No suggestion is ever applied."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import msgspec
from msgspec import structs
from rapidfuzz import fuzz

from assay.core.digest import short_id
from assay.data_gate.answers.stored import HEADINGS, NO, YES, AnswerStore, ReviewFlag, SheetAnswers, StoredAnswer
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.parsing.headers import Header, allows, ignored_columns, nearest_header
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.profiles.profile import Renaming
from assay.data_gate.readers.grid import Cell, Tab, is_blank, titles_in
from assay.data_gate.spelling import PRIVATE_HEADING, heading, letter_of, plain
from assay.data_gate.vocabulary import CellState, Reason
from assay.judge.caller import actor
from assay.judge.workspace import Workspace
from assay.ledger.entry import EntryKind

_ENOUGH = 0.8  # of three signs that each count up to 1: the words, the place and the values
_LEAD = 0.15  # over any other column for the field, and any other field for the column
_TRIED = 200  # rows
_NEARLY = (Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER)


def unmatched_headers(tabs: Sequence[Tab], plans: Sequence[ProfilePlan]) -> list[Header]:
    """Returns each profile's nearest header on each tab that no profile fits, the nearest first."""
    heads = [(tab, list(titles_in(tab.head()))) for tab in tabs if not tab.is_hidden]
    headers = [nearest_header(plan, tab, head) for tab, head in heads for plan in plans if allows(plan, tab)]
    fitted = {header.tab.name for header in headers if header.is_whole}
    return sorted(
        (header for header in headers if header.tab.name not in fitted),
        key=lambda header: (-len(header.columns) / len(header.plan.columns), -len(header.columns)),
    )


def suggestion_in(tabs: Sequence[Tab], plans: Sequence[ProfilePlan]) -> tuple[Header, dict[str, int]] | None:
    """Finds a header that has at least half of a profile's columns, and a likely column for each of the others."""
    for header in unmatched_headers(tabs, plans):
        if 2 * len(header.columns) >= len(header.plan.columns):
            places = likely_columns(header)
            if len(places) + len(header.columns) == len(header.plan.columns):
                return header, places
    return None


def free_columns(header: Header) -> list[int]:
    """Lists the columns that a field may be matched with. One that the profile ignores is never among them."""
    taken = {*ignored_columns(header), *(at for places in header.columns.values() for at in places)}
    headings = list(map(heading, header.titles))
    return [at for at, title in enumerate(headings) if title and at not in taken and headings.count(title) == 1]


def cells_below(header: Header) -> list[list[Cell]]:
    """Returns the first filled cells of each column."""
    rows = header.tab.head()[header.row + 1 : header.row + 1 + _TRIED]
    return [[row[at] for row in rows if at < len(row) and not is_blank(row[at])] for at in range(len(header.titles))]


def likely_columns(header: Header) -> dict[str, int]:
    plan = header.plan
    cells = cells_below(header)
    refused = {(renaming.field, heading(renaming.title)) for renaming in plan.not_renamed}
    absent = [name for name in plan.columns if name not in header.columns]
    scores = {
        (name, at): _score(header, name, at, cells[at])
        for name, at in product(absent, free_columns(header))
        if (name, heading(header.titles[at])) not in refused
    }
    places = {}
    while scores:
        name, at = max(scores, key=scores.__getitem__)
        best = scores.pop((name, at))
        rivals = [scores.pop(pair) for pair in list(scores) if pair[0] == name or pair[1] == at]
        if best >= _ENOUGH and best - max(rivals, default=0) >= _LEAD:
            places[name] = at
    return places


def _score(header: Header, name: str, at: int, cells: Sequence[Cell]) -> float:
    field = header.plan.fields[name]
    title = plain(header.titles[at])
    spellings = list(map(plain, field.spellings))
    if PRIVATE_HEADING.search(title) and not any(map(PRIVATE_HEADING.search, spellings)):
        return 0
    likeness = max(fuzz.token_set_ratio(title, spelling) for spelling in spellings) / 100
    words = likeness if likeness >= 0.6 else 0
    if field.type is Type.TEXT or not cells:  # any cell reads as text, so that says little
        values = 0.3 if all(isinstance(cell, str) for cell in cells) else 0.1
    elif (values := _share_read(field, cells)) < 0.5:
        return 0
    return words + values + _place(header, name, at)


def _share_read(field: Field, cells: Sequence[Cell]) -> float:
    readings = column_type_of(field, cells).readings()
    return sum(reading.state is CellState.RESOLVED or reading.reason in _NEARLY for reading in readings) / len(cells)


def _place(header: Header, name: str, at: int) -> float:
    """Scores a column that is as far from the nearest known field, on either side, as it is in the profile."""
    order = list(header.plan.columns)
    own = order.index(name)
    known = {order.index(other): places[0] for other, places in header.columns.items()}
    before = max((index for index in known if index < own), default=None)
    after = min((index for index in known if index > own), default=None)
    expected = [known[index] + own - index for index in (before, after) if index is not None] or [own]
    return 0.6 if at in expected else 0


def flags_for(sheet: str, header: Header, places: Mapping[str, int]) -> Iterator[ReviewFlag]:
    """Asks about each header. No flag holds a cell of the column, which may turn out to be another."""
    plan = header.plan
    for name, at in places.items():
        renaming = Renaming(plan.name, name, header.titles[at])
        old = plan.fields[name].spellings[0]
        yield ReviewFlag(
            sheet=sheet,
            row=header.row + 1,
            cell=f"{letter_of(at)}{header.row + 1}",
            field_id=_key(renaming),
            reason=Reason.RENAMED_HEADER,
            message=f"it seems to be the column {old!r} of the profile {plan.name}",
            token=renaming.title,
            suggestion=YES,
            group=group_of(renaming),
        )


def group_of(renaming: Renaming) -> str:
    return short_id(_key(renaming))[:10]


def with_answers(plans: Sequence[ProfilePlan], store: AnswerStore) -> list[ProfilePlan]:
    answers = store.get(SheetAnswers, HEADINGS).answers
    said = [(Renaming(*msgspec.json.decode(key)), answer.value) for key, answer in answers.items()]

    def answered(plan: ProfilePlan, wanted: str) -> tuple[Renaming, ...]:
        ignored = set(map(heading, plan.written.ignore))
        own = (renaming for renaming, value in said if value == wanted and renaming.profile == plan.name)
        return tuple(each for each in own if each.field in plan.columns and heading(each.title) not in ignored)

    return [structs.replace(plan, renamed=answered(plan, YES), not_renamed=answered(plan, NO)) for plan in plans]


def remember(workspace: Workspace, renamings: Sequence[Renaming], *, is_confirmed: bool) -> None:
    """Confirms these for their profiles, or forgets them."""
    store = AnswerStore(workspace)
    with workspace.transaction() as transaction:
        record = store.get(SheetAnswers, HEADINGS)
        answers = dict(record.answers)
        for renaming in renamings:
            group = group_of(renaming)
            answers.pop(_key(renaming), None)
            if is_confirmed:
                answers[_key(renaming)] = StoredAnswer(YES, group, by=actor())
            what = "confirmed" if is_confirmed else "forgotten"
            body = {"blobs": {"answer": transaction.put_blob(f"{renaming.title} → {renaming.field}")}}
            summary = f"{group}: {renaming.profile}, {renaming.field}: another header {what}"
            transaction.append(EntryKind.REVIEW, summary, body, key=group)
        store.put(transaction, structs.replace(record, answers=answers), HEADINGS)


def _key(renaming: Renaming) -> str:
    return msgspec.json.encode(structs.astuple(renaming)).decode()
