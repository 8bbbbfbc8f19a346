"""Proposes a profile for a sheet, as a start for a person to correct."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.parsing.summaries import observe
from assay.data_gate.parsing.table import Table
from assay.data_gate.partners import private
from assay.data_gate.partners.form import MEASURE, MONEY, ColumnForm, ProfileForm
from assay.data_gate.partners.sample import Sample, sample_of
from assay.data_gate.profiles.profile import names_for
from assay.data_gate.readers import tabs_of
from assay.data_gate.readers.grid import Cell, is_blank, token_of
from assay.data_gate.spelling import PLACEHOLDERS, PRIVATE_HEADING, plain, unpunctuated
from assay.data_gate.values import units
from assay.data_gate.vocabulary import CellState, Reason

_ENOUGH = 0.6  # of a column's cells must be of a type
_MAX_CHOICES = 100
_TIME_OF_DAY = re.compile(r"(?<![\d:+-])(?!0?0:00(?::00)?(?![\d:]| ?[pP]))\d\d?:\d\d")
_CODE = re.compile(r"0\d+|\d{16,}")
_MOST_TRIED = 30
_IN_WORDS = (Reason.NOT_A_DATE, Reason.NOT_A_NUMBER)
_NEARLY = (Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER)
_AROUND_A_NUMBER = re.compile(r"[-+(]?([^\d\s(+-]{0,4})\s?[-+]?\d[\d.,'\s]*([^\d\s)][^\s)]{0,5})?\)?")
_IN_A_HEADING = re.compile(r"(?:[(\[]|\bin |[ ,/_](?=[A-Z]{3}$|[€£$]$|kg$|km$))([^\s()\[\]]{1,6})[)\]]?$")
_SIGNS = {"€": "EUR", "£": "GBP", "$": "USD", "US$": "USD", "HK$": "HKD", "A$": "AUD", "C$": "CAD", "R$": "BRL"}
_SIGNS |= {"¥": "CNY", "￥": "CNY", "元": "CNY", "円": "JPY", "₹": "INR", "₩": "KRW", "zł": "PLN", "Kč": "CZK"}


class _Cells(NamedTuple):
    counts: Counter[Cell]
    marks: Counter[str]  # the sign or unit that each number is written or formatted with


def draft_from_sheet(file: Path, sheet: str | None, encoding: str | None) -> str:
    sample = sample_of(tabs_of(file, sheet, encoding), file.name)
    form = structs.replace(draft(sample), name=names_for([file.stem])[0], sheet=(sheet and sample.tab.name) or "")
    form.plan()
    # A text column's would-be choices are for the page alone, and `as_toml` leaves them out.
    return form.as_toml("A draft: check each type and each list of choices, and take out what must stay private.")


def draft(sample: Sample) -> ProfileForm:
    """Reads the sheet as text, and then by its first guess, since only amounts show which rows are totals."""
    columns = (
        ColumnForm(title=title, name=name) for title, name in zip(sample.titles, names_for(sample.titles), strict=True)
    )
    form = ProfileForm(name="draft", columns=tuple(columns), repeated=tuple(sample.repeated))
    for _ in range(2):
        tables = sample.tables(form.plan())
        skipped = [observations.doubtful for observations in observe(tables)]
        cells = {column.name: _cells_of(column.name, tables, skipped) for column in form.columns}
        form = structs.replace(form, columns=tuple(_guess(column, cells[column.name]) for column in form.columns))
    dates = [(column, cells[column.name]) for column in form.columns if column.kind in (Type.DATE, Type.DATETIME)]
    numbers = [
        (column, cells[column.name])
        for column in form.columns
        if column.kind in (Type.DECIMAL, Type.PERCENT, MONEY, MEASURE)
    ]
    return structs.replace(
        form,
        name="",
        columns=tuple(
            structs.replace(column, is_kept=False, is_private=True)
            if PRIVATE_HEADING.search(plain(column.title))
            else column
            for column in form.columns
        ),
        date_order=_evident(dates, "date_order", ("DMY", "MDY")),
        decimal_mark=_evident(numbers, "decimal_mark", (".", ",")),
    )


def _cells_of(name: str, tables: Sequence[Table], skipped: Sequence[Collection[int]]) -> _Cells:
    """A number that is shown with leading zeros, or as a percentage, is taken as shown."""
    cells = _Cells(Counter(), Counter())
    for table, left_out in zip(tables, skipped, strict=True):
        for line, number in enumerate(table.numbers):
            cell = table.cells[name].at(line)
            if number in left_out or is_blank(cell) or unpunctuated(token_of(cell)) in PLACEHOLDERS:
                continue
            if type(cell) in (int, float) and (style := table.formats[name].get(number)):
                shown = style.shown(token_of(cell))
                cell = shown if style.unit == "%" or _CODE.fullmatch(shown) else cell
                cells.marks[style.unit] += 1
            elif isinstance(cell, str) and (match := _AROUND_A_NUMBER.fullmatch(cell.strip())):
                cells.marks[match[1] or match[2] or ""] += 1
            cells.counts[cell] += 1
    return cells


def _guess(earlier: ColumnForm, cells: _Cells) -> ColumnForm:
    column = ColumnForm(title=earlier.title, name=earlier.name)
    tokens = Counter[str]()
    for cell, count in cells.counts.items():
        tokens[token_of(cell).strip()] += count
    if not tokens:
        return column
    enough = _ENOUGH * tokens.total()
    has_times = any(map(_TIME_OF_DAY.search, tokens))
    for kind in (Type.TIME, Type.DATETIME) if has_times else (Type.DATE,):
        if _read(proposal := structs.replace(column, kind=kind.value), cells) >= enough:
            return proposal
    amounts = list(_amounts(column, cells))
    if not amounts and private.has_contacts(tokens):
        return structs.replace(column, is_private=True)
    if not any(map(_CODE.fullmatch, tokens)):
        bare = [structs.replace(column, kind=kind.value) for kind in (Type.INTEGER, Type.DECIMAL, Type.BOOLEAN)]
        for proposals in (amounts, bare):
            best = max(proposals, key=lambda proposal: _read(proposal, cells), default=None)
            if best and _read(best, cells) >= enough:
                return best
    choices = _choices(tokens)
    values = choices or tokens
    if private.heads_people(column.title) or private.may_be_names(values) or any(map(private.is_a_contact, values)):
        return structs.replace(column, is_private=True, choices=choices)
    return structs.replace(column, kind=Type.CHOICE.value, choices=choices) if choices else column


def _amounts(column: ColumnForm, cells: _Cells) -> Iterator[ColumnForm]:
    """Proposes what the marks on the cells say, or the heading. A mark on a few cells may be the exception."""
    marks = [mark for mark, _ in cells.marks.most_common(5) if mark]
    marks = marks if 4 * sum(map(cells.marks.__getitem__, marks)) >= cells.counts.total() else []
    if "%" in marks[:1]:
        yield structs.replace(column, kind=Type.PERCENT.value)
    for mark in (*_IN_A_HEADING.findall(column.title), *marks):
        currency = _SIGNS.get(mark, mark)
        if re.fullmatch("[A-Z]{3}", currency):
            proposal = structs.replace(column, kind=MONEY, currency=currency)
        elif units.EVERYDAY.fullmatch(mark):
            proposal = structs.replace(column, kind=MEASURE, unit=mark)
        else:
            continue
        if not proposal.problem:
            yield proposal


def _field(column: ColumnForm, **settings: Any) -> Field:
    return msgspec.convert(column.as_table() | settings, Field)


def _read(column: ColumnForm, cells: _Cells, nearly: Collection[Reason] = _NEARLY, **settings: Any) -> int:
    column_type = column_type_of(_field(column, **settings), list(cells.counts))
    pairs = list(zip(column_type.readings(), cells.counts.values(), strict=True))
    read = sum(count for reading, count in pairs if reading.state is CellState.RESOLVED or reading.reason in nearly)
    unread = {reading.token: count for reading, count in pairs if reading.reason in _IN_WORDS}
    return read + round(sum(unread.values()) * _share_in_words(column_type.field, unread, has_numbers=read > 0))


def _share_in_words(field: Field, unread: Mapping[str, int], *, has_numbers: bool) -> float:
    """Tries a few cells as dates with a month's name, or as numbers in words, since that is slow."""
    tried = list(islice(unread, _MOST_TRIED))
    column_type = column_type_of(field, tried)
    later = column_type.second_look(column_type.readings())
    read = {tried[at] for at, reading in later.items() if reading.value is not None}
    read.update(token for token in tried if has_numbers and column_type.spelt_out(token) is not None)
    return sum(map(unread.__getitem__, read)) / max(1, sum(map(unread.__getitem__, tried)))


def _evident(columns: Sequence[tuple[ColumnForm, _Cells]], key: str, rivals: tuple[str, str]) -> str:
    """Returns the setting that reads more cells than its rival, if no column speaks for the rival."""
    winners = set()
    for column, cells in columns:
        read = {rival: _read(column, cells, (), **{key: rival}) for rival in rivals}
        best = max(read, key=read.__getitem__)
        if read[best] > min(read.values()):
            winners.add(best if read[best] >= _read(column, cells, ()) else "")
    return winners.pop() if len(winners) == 1 else ""


def _choices(tokens: Counter[str]) -> tuple[str, ...]:
    """Lists the values that repeat or are everyday words, but none that misspells a likelier one or adds a remark."""
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for token, count in tokens.most_common():
        counts[spellings.setdefault(unpunctuated(token), token)] += count
    if len(counts) > 3 * _MAX_CHOICES or len(counts) == tokens.total() or any("\n" in token for token in counts):
        return ()
    kept: dict[str, int] = {}
    strays = 0
    for token in sorted(counts, key=lambda token: (not private.is_everyday(token), -counts[token])):
        if private.is_everyday(token):
            kept[token] = counts[token]
        elif not _is_a_variant(token, counts[token], kept):
            kept |= {token: counts[token]} if counts[token] > 1 else {}
            strays += counts[token] == 1
    is_a_list = 1 < len(kept) <= _MAX_CHOICES and strays <= len(kept) and len(kept) + strays <= _ENOUGH * tokens.total()
    return tuple(sorted(kept)) if is_a_list else ()


def _is_a_variant(token: str, count: int, kept: Mapping[str, int]) -> bool:
    likelier = tuple(choice for choice, times in kept.items() if times > count or private.is_everyday(choice))
    column_type = column_type_of(Field(type=Type.CHOICE, choices=likelier))
    return bool(likelier and (column_type.find(token) or column_type.nearest(token)))
