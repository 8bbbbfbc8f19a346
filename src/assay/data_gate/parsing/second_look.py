"""Corrects a cell's first reading by its number format and the rest of its column."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache

from assay.data_gate.column_types.base import ColumnType, Reading, unresolved
from assay.data_gate.parsing.columns import Column
from assay.data_gate.parsing.table import Table
from assay.data_gate.readers.grid import token_of
from assay.data_gate.readers.number_formats import NumberFormat
from assay.data_gate.spelling import plain
from assay.data_gate.values.numbers import currency_in
from assay.data_gate.vocabulary import MARKS, Reason


def take_second_look(column: Column, column_type: ColumnType, table: Table, name: str, starts: Sequence[int]) -> Column:
    """`column` has a reading for each line, and is returned itself if nothing changes."""
    if changed := column_type.second_look(column.readings[: len(column_type.cells)]):
        column = Column([changed.get(at, reading) for at, reading in enumerate(column.readings)], column.codes)
    if column_type.is_amount:
        in_units = _in_own_unit if column_type.has_unit else _in_other_units
        column = column.with_(in_units(column, column_type, table, name))
        return column if name in table.plan.key else column.with_(_merged_amounts(column, table, name, starts))
    return column.with_(_as_shown(column, column_type, table, name)) if column_type.is_code else column


def _formatted(table: Table, name: str) -> dict[int, NumberFormat]:
    """Returns the number formats by line, for the cells that hold a number."""
    formats = table.formats[name]
    cells = table.cells[name]
    lines = enumerate(table.numbers) if formats else ()
    return {
        line: formats[number] for line, number in lines if number in formats and type(cells.at(line)) in (int, float)
    }


def _as_shown(column: Column, column_type: ColumnType, table: Table, name: str) -> dict[int, Reading]:
    """A code is what the sheet shows: 02134, and not the number 2134."""
    changed = {}
    for line, number_format in _formatted(table, name).items():
        first = column[line]
        is_final = first.reason in MARKS or (column_type.field.choices and first.value is not None)
        if not is_final and (shown := number_format.shown(first.token)) != first.token:
            changed[line] = column_type.read(shown)
    return changed


def _in_own_unit(column: Column, column_type: ColumnType, table: Table, name: str) -> dict[int, Reading]:
    """A field with a unit reads a number format's unit as if it stood in the cell."""
    formats = {line: style for line, style in _formatted(table, name).items() if style.unit}
    if not formats:
        return {}
    cells = table.cells[name]
    reads_all = column_type.note_units({style.unit for style in formats.values()})

    @cache
    def read(code: int, style: NumberFormat | None) -> Reading:
        cell = cells.distinct[code]
        return (
            column_type.read_formatted(cell, style.unit, style.shown(token_of(cell)))
            if style
            else column_type.read(cell)
        )

    lines = column.where(lambda reading: reading.value is not None) if reads_all else ()
    readings = ((line, read(cells.codes[line], formats.get(line))) for line in sorted({*formats, *lines}))
    return {line: new for line, new in readings if new != column[line] and column[line].reason not in MARKS}


def _in_other_units(column: Column, column_type: ColumnType, table: Table, name: str) -> dict[int, Reading]:
    """A unit on most numbers is the column's. A number with none is in that unit too, unless it is per cent."""
    formats = _formatted(table, name)
    names = {style: currency_in(style.unit) or plain(style.unit) for style in set(formats.values())}
    if not column_type.has_currency_signs and not any(names.values()):
        return {}
    signs = column.each(lambda reading: currency_in(reading.token) if column_type.has_currency_signs else "")
    amounts = column.where(lambda reading: reading.value)  # zero is the same in any unit
    units = {line: names[formats[line]] if line in formats else signs[line] for line in amounts}
    usual = next((unit for unit, count in Counter(units.values()).items() if 2 * count > len(units)), None)
    allowed = {usual} if usual == "%" or (usual is None and "%" in names.values()) else {usual, ""}
    tokens = {line: column[line].token for line, unit in units.items() if unit not in allowed}
    return {
        line: unresolved(formats[line].shown(token) if line in formats else token, Reason.OTHER_UNIT)
        for line, token in tokens.items()
    }


def _merged_amounts(column: Column, table: Table, name: str, starts: Sequence[int]) -> dict[int, Reading]:
    """A merged name is each row's. A merged price may be what the rows pay together."""
    changed = {}
    for rows in table.merged[name]:
        lines = range(bisect_left(table.numbers, rows.start), bisect_left(table.numbers, rows.stop))
        spans_units = bisect_left(starts, lines.stop) > bisect_left(starts, lines.start + 1)
        if spans_units and (first := column[lines.start]).token.strip() and first.value != 0:
            changed.update(dict.fromkeys(lines, unresolved(first.token, Reason.MERGED_AMOUNT)))
    return changed
