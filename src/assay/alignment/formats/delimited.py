"""This module reads CSV and TSV."""

import csv
import io
from collections.abc import Iterator

from assay.alignment.formats.ids import is_id
from assay.alignment.formats.tables import SpecTable, SpecTableRow
from assay.alignment.specification import Item, MalformedError

EXPECTED = "give each requirement a row with its id and its text, under titles such as id,description,priority"


def read_items(text: str) -> list[Item]:
    separator = max(",;\t|", key=lambda candidate: _fit(text[:20_000], candidate))
    table = SpecTable(list(_rows(text, separator)), any_id=True)
    width = len(table.header.cells) if table.header else None
    for row in table.rows:
        if width and any(row.cells[width:]):
            problem = f"the row has {len(row.cells)} cells, and the header has {width}"
            raise MalformedError(row.line, problem, f"put quotes round a cell with {separator!r} in it")
        is_caption = row.filled == 1 or (table.header and row.cells == table.header.cells)
        if table.text(row) and not table.name(row) and not is_caption:
            raise MalformedError(row.line, "the row has no id, such as REQ-1", EXPECTED)
    return list(table.read_items())


def _fit(start: str, separator: str) -> tuple[bool, int, int]:
    """Scores how well the separator splits the start of the file into a table of requirements."""
    try:
        rows = list(_rows(start, separator, strict=False))[:50]
    except MalformedError:
        return False, 0, 0
    table = SpecTable(rows, any_id=True)
    split = [row for row in rows if row.filled > 1]
    return table.is_loose and bool(table.texts), sum(any(map(is_id, row.cells)) for row in split), len(split)


def _rows(text: str, separator: str, *, strict: bool = True) -> Iterator[SpecTableRow]:
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield SpecTableRow(line, [" ".join(cell.split()) for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = 'close its quote, and write a quote inside quotes as ""'
        raise MalformedError(line, f"this is not valid CSV: {error}", remedy) from None
