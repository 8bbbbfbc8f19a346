"""What a cell's format and the rest of its column say about its first reading."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime

from assay.data_gate.parsing.columns import Column
from assay.data_gate.parsing.table import Table
from assay.data_gate.readers.grid import EXACT_BELOW, Cell
from assay.data_gate.readers.number_formats import NumberFormat
from assay.data_gate.spelling import plain
from assay.data_gate.values.numbers import currency_in
from assay.data_gate.values.parser import CellParser, Reading
from assay.data_gate.vocabulary import MARKS, CellState, Reason, Type

NUMBERS = (Type.INTEGER, Type.DECIMAL)
_SHORTENED = re.compile(r"\d(?:[.,]\d+)?[Ee]\+(?:1[1-9]|[2-9]\d)")
_EXCEL_KEEPS = 10**15  # of a longer number that is typed in, it turns the last digits into zeros


def reconsidered(column: Column, parser: CellParser, table: Table, name: str, starts: Sequence[int]) -> Column:
    """`column` has a reading for each line, and is returned itself if nothing changes."""
    cells = table.cells[name]
    type_ = parser.field.type
    changed = _BY_TYPE[type_](column.readings[: len(cells.distinct)], cells.distinct, parser)
    if changed:
        column = Column([changed.get(at, reading) for at, reading in enumerate(column.readings)], column.codes)
    if type_ in NUMBERS:
        column = column.with_(_in_other_units(column, parser, table, name))
        return column if name in table.plan.key else column.with_(_merged_amounts(column, table, name, starts))
    return column.with_(_as_shown(column, parser, table, name)) if type_ in (Type.TEXT, Type.CHOICE) else column


def _doubted(token: str, reason: Reason, suggestion: date | None = None) -> Reading:
    return Reading(token, None, CellState.UNRESOLVED, reason, suggestion=suggestion)


def _texts(readings: Sequence[Reading], cells: Sequence[Cell], parser: CellParser) -> dict[int, Reading]:
    suspects = [(at, cell) for at, cell in enumerate(cells) if type(cell) is not str or "+" in cell]
    return {at: _doubted(readings[at].token, Reason.LOST_DIGITS) for at, cell in suspects if _has_lost_digits(cell)}


def _has_lost_digits(cell: Cell) -> bool:
    if isinstance(cell, str):
        return _SHORTENED.fullmatch(cell.strip()) is not None
    return isinstance(cell, int | float) and abs(cell) >= _EXCEL_KEEPS and (abs(cell) >= EXACT_BELOW or cell % 10 == 0)


def _numbers(readings: Sequence[Reading], cells: Sequence[Cell], parser: CellParser) -> dict[int, Reading]:
    long = (at for at, cell in enumerate(cells) if type(cell) is not str and len(readings[at].token) > 15)
    changed = {at: _doubted(readings[at].token, Reason.LOST_DIGITS) for at in long if _has_lost_digits(cells[at])}
    if doubtful := parser.numbers.doubtful():
        typed = ((at, cell) for at, cell in enumerate(cells) if isinstance(cell, str) and plain(cell) in doubtful)
        changed |= {
            at: _doubted(cell, Reason.AMBIGUOUS_NUMBER) for at, cell in typed if readings[at].reason in _MISREAD
        }
    return changed


_MISREAD = (Reason.READ, Reason.OUT_OF_RANGE, Reason.NOT_A_WHOLE_NUMBER)


def _dates(readings: Sequence[Reading], cells: Sequence[Cell], parser: CellParser) -> dict[int, Reading]:
    stored = {cell.date() if isinstance(cell, datetime) else cell for cell in cells if isinstance(cell, date)}
    meant = parser.dates.swapped(stored)
    changed = {}
    for at, (reading, cell) in enumerate(zip(readings, cells, strict=True)):
        if not isinstance(day := reading.value, date):
            continue
        if isinstance(cell, date) and day in meant:
            changed[at] = _doubted(reading.token, Reason.SWAPPED_DATE, meant[day])
        elif reason := parser.dates.doubt(plain(reading.token), day):
            changed[at] = _doubted(reading.token, reason)
    return changed


def _choices(readings: Sequence[Reading], cells: Sequence[Cell], parser: CellParser) -> dict[int, Reading]:
    unknown = ((at, reading.token) for at, reading in enumerate(readings) if reading.reason is Reason.UNKNOWN_CHOICE)
    return {at: Reading(token, value) for at, token in unknown if (value := parser.choice_spelt(token)) is not None}


_BY_TYPE = {
    Type.TEXT: _texts,
    Type.INTEGER: _numbers,
    Type.DECIMAL: _numbers,
    Type.DATE: _dates,
    Type.BOOLEAN: lambda *_: dict[int, Reading](),
    Type.CHOICE: _choices,
}


def _formatted(table: Table, name: str) -> dict[int, NumberFormat]:
    """By line, for the cells that hold a number."""
    formats = table.formats[name]
    cells = table.cells[name]
    lines = enumerate(table.numbers) if formats else ()
    return {
        line: formats[number] for line, number in lines if number in formats and type(cells.at(line)) in (int, float)
    }


def _as_shown(column: Column, parser: CellParser, table: Table, name: str) -> dict[int, Reading]:
    """A code is what the sheet shows: 02134, and not the number 2134."""
    changed = {}
    for line, number_format in _formatted(table, name).items():
        first = column[line]
        is_final = first.reason in MARKS or (parser.field.type is Type.CHOICE and first.value is not None)
        if not is_final and (shown := number_format.shown(first.token)) != first.token:
            changed[line] = parser.read(shown)
    return changed


def _in_other_units(column: Column, parser: CellParser, table: Table, name: str) -> dict[int, Reading]:
    """A unit on most numbers is the column's. A number with none is in that unit too, unless it is per cent."""
    formats = _formatted(table, name)
    names = {found: currency_in(found.unit) or plain(found.unit) for found in set(formats.values())}
    if not parser.numbers.has_signs and not any(names.values()):
        return {}
    typed = column.each(lambda reading: currency_in(reading.token)) if parser.numbers.has_signs else None
    amounts = column.where(lambda reading: reading.value)  # zero is the same in any unit
    units = {line: names[formats[line]] if line in formats else typed[line] if typed else "" for line in amounts}
    usual = next((unit for unit, count in Counter(units.values()).items() if 2 * count > len(units)), None)
    allowed = {usual} if usual == "%" or (usual is None and "%" in names.values()) else {usual, ""}
    tokens = {line: column[line].token for line, unit in units.items() if unit not in allowed}
    return {
        line: _doubted(formats[line].shown(token) if line in formats else token, Reason.OTHER_UNIT)
        for line, token in tokens.items()
    }


def _merged_amounts(column: Column, table: Table, name: str, starts: Sequence[int]) -> dict[int, Reading]:
    """A merged name is each row's. A merged price may be what the rows pay together."""
    changed = {}
    for rows in table.merged[name]:
        lines = range(bisect_left(table.numbers, rows.start), bisect_left(table.numbers, rows.stop))
        spans_units = bisect_left(starts, lines.stop) > bisect_left(starts, lines.start + 1)
        if spans_units and (first := column[lines.start]).token.strip() and first.value != 0:
            changed.update(dict.fromkeys(lines, _doubted(first.token, Reason.MERGED_AMOUNT)))
    return changed
