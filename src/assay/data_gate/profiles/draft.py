"""Proposes a profile for a sheet, as a start for a person to edit."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import tomlkit

from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.readers import tabs_of
from assay.data_gate.readers.grid import Cell, Grid, is_blank, titles_in, token_of
from assay.data_gate.spelling import PRIVATE_HEADING, heading, letter_of, plain
from assay.data_gate.values.similarity import Choices
from assay.data_gate.vocabulary import CellState, Reason

_SAMPLE = 5000
_ENOUGH = 0.6  # of a column's cells must be of a type
_MAX_CHOICES = 100
_TIME_OF_DAY = re.compile(r"(?<![\d:+-])(?!0?0:00(?::00)?(?![\d:]| ?[pP]))\d\d?:\d\d")
_CODE = re.compile(r"0\d+|\d{16,}")
_NEARLY = (Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER)


def draft_from_sheet(file: Path, sheet: str | None, encoding: str | None) -> str:
    tabs = [tab for tab in tabs_of(file, sheet, encoding) if not tab.is_hidden]
    heads = ((tab, at, titles) for tab in tabs for at, titles in titles_in(tab.head()))
    tab, header, titles = max(heads, key=lambda head: _header_score(head[2]), default=(tabs[0], 0, list[str]()))
    grid = tab.grid(header) if titles else Grid([])
    rows = dict(islice(enumerate(grid.rows), header + 1, header + _SAMPLE))
    named = {heading(title): (at, title) for at, title in reversed(list(enumerate(titles))) if heading(title)}
    columns = {at: title for at, title in sorted(named.values()) if not PRIVATE_HEADING.search(plain(title))}
    if not columns:
        raise AssayError(f"{file.name} has no header to draft a profile from", "check the file and --sheet")
    ignored = [
        title if heading(title) not in map(heading, columns.values()) else letter_of(at)
        for at, title in enumerate(titles)
        if title and at not in columns
    ]
    fields = {
        name: {"column": title, **_guess(_column(rows, at, grid))}
        for name, (at, title) in zip(names_for(columns.values()), columns.items(), strict=True)
    }
    profile = {
        "name": names_for([file.stem])[0],
        "version": "1",
        "sheet": sheet and tab.name,
        "ignore": ignored,
    }
    return as_toml(
        profile | {"fields": fields},
        "A draft: check each type and each list of choices, and take out what must stay private.",
    )


def as_toml(profile: dict[str, Any], remark: str) -> str:
    return f"# {remark}\n{tomlkit.dumps({key: value for key, value in profile.items() if value})}"


def names_for(titles: Iterable[str]) -> list[str]:
    """Turns column titles into names that an expression can use."""
    names: dict[str, None] = {}
    for title in titles:
        name = re.sub(r"\W+", "_", plain(re.sub("(?<=[a-z])(?=[A-Z])", " ", title))).strip("_")
        name = name if name.isidentifier() and not keyword.iskeyword(name) else f"field_{name}"
        while name in names:
            name += "_"
        names[name] = None
    return list(names)


def _header_score(titles: Sequence[str]) -> int:
    """Scores a row as a header. That has more words than a title above it, and no fewer than any row below."""
    return sum(any(map(str.isalpha, title)) for title in set(titles)) + sum(map(bool, titles))


def _column(rows: dict[int, list[Cell]], at: int, grid: Grid) -> list[Cell]:
    """Returns a column's filled cells. A number that is shown with leading zeros is returned as shown."""
    cells = {line: row[at] for line, row in rows.items() if at < len(row) and not is_blank(row[at])}
    formats = grid.formats.get(at, {})
    shown = {line: formats[line].shown(token_of(cell)) for line, cell in cells.items() if line in formats}
    return [shown[line] if _CODE.fullmatch(shown.get(line, "")) else cell for line, cell in cells.items()]


def _guess(cells: Sequence[Cell]) -> dict[str, Any]:
    counts = Counter(token_of(cell).strip() for cell in cells)
    is_code = any(map(_CODE.fullmatch, counts))
    read = {type_: _read_as(type_, counts) for type_ in (Type.DATE, Type.INTEGER, Type.DECIMAL, Type.BOOLEAN)}
    if read[Type.DATE] >= _ENOUGH * len(cells) and any(map(_TIME_OF_DAY.search, counts)):
        return {"type": Type.TEXT.value}  # a date would lose it
    best = max(read, key=read.__getitem__)
    if cells and read[best] >= _ENOUGH * len(cells) and (best is Type.DATE or not is_code):
        return {"type": best.value}
    spellings: dict[str, str] = {}
    for token, _ in counts.most_common():
        spellings.setdefault(plain(token), token)
    common = [token for token in spellings.values() if counts[token] > 1]
    if 1 < len(common) <= _MAX_CHOICES and len(spellings) <= _ENOUGH * len(cells):
        rare = [token for token in spellings.values() if counts[token] == 1]
        choices = Choices({token: token for token in common})
        if sum(choices.only_fit(token) is None for token in rare) <= len(common):
            return {"type": Type.CHOICE.value, "choices": sorted(common)}
    return {"type": Type.TEXT.value}


def _read_as(type_: Type, counts: Counter[str]) -> int:
    readings = column_type_of(Field(type=type_), counts).readings()
    return sum(
        counts[reading.token]
        for reading in readings
        if reading.state is CellState.RESOLVED or reading.reason in _NEARLY
    )
