"""Writes results as CSV, xlsx, JSON Lines, Parquet or Arrow. A table has a line for each unit of the lowest level."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import Reading
from assay.data_gate.column_types.field import Field
from assay.data_gate.parsing.cells import factorize
from assay.data_gate.parsing.columns import UNREAD, Column
from assay.data_gate.parsing.observations import ancestors
from assay.data_gate.readers import tabs_of
from assay.data_gate.results.result import SheetResult
from assay.data_gate.vocabulary import COLOUR_KEY, Origin, as_text
from assay.project.files import replacing

if TYPE_CHECKING:
    from arro3.core import Table

_AFTER = ["row_status", "unread_tokens"]
_FORMULA_STARTS = frozenset("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")
_QUOTED = frozenset(',"\r\n')
_LINES_AT_ONCE = 2000
_COLOURS = {
    Origin.RULE_RECOVERED: "#C6EFCE",
    Origin.AGENT_RECOVERED: "#BDD7EE",
    Origin.HUMAN: "#E4D1F5",
    Origin.PROFILE_DERIVED: "#E7E6E6",
    "UNREAD": "#FFE699",
}
_XLSX_ROWS = 1_048_575
_XLSX_TEXT = 32_767
_XLSX_DIGITS = 15
_XLSX_EPOCH = date(1900, 3, 1)  # before it, Excel's days are wrong or missing

Cells = Column | Sequence[str] | Sequence[int]


def export(results: Sequence[SheetResult], file: Path, *, name_sheets: bool) -> None:
    with replacing(file) as draft:
        WRITERS[file.suffix.lower()](results, draft, name_sheets)


def _tables(results: Sequence[SheetResult], name_sheets: bool) -> tuple[list[str], Iterator[list[Cells]]]:
    fields = list(dict.fromkeys(name for result in results for name in result.shown))
    levels = list(dict.fromkeys(f"{name}_row" for result in results for name in result.plan.levels[1:]))
    before = ["sheet", "row", *levels] if name_sheets else ["row", *levels]

    def table(result: SheetResult) -> list[Cells]:
        view = result.view
        columns = {name: view.column(name, view.observations.last_level) for name in result.shown}
        if not isinstance(view.leaves, range):
            columns = {name: column.at(view.leaves) for name, column in columns.items()}
        about = _about_lines(result, columns)
        blank = [""] * len(view.leaves)
        return [
            *(about.get(name, blank) for name in before),
            *(columns.get(name, blank) for name in fields),
            *(about[name] for name in _AFTER),
        ]

    def unlike_a_field(name: str) -> str:
        return unlike_a_field(f"{name}_") if name in fields else name

    return [*map(unlike_a_field, before), *fields, *map(unlike_a_field, _AFTER)], map(table, results)


def _about_lines(result: SheetResult, columns: dict[str, Column]) -> dict[str, Cells]:
    view = result.view
    units = ancestors(view.parents, view.leaves)
    tokens: dict[int, list[str]] = defaultdict(list)
    for name, column in columns.items():
        for at in column.where_valueless(lambda reading: reading.state in UNREAD and reading.token):
            tokens[at].append(f"{name}: {column[at].token}")
    unread = [""] * len(view.leaves)
    for at, line_tokens in tokens.items():
        unread[at] = "; ".join(line_tokens)
    names = ["row", *(f"{name}_row" for name in result.plan.levels[1:])]
    return {
        "sheet": [result.sheet] * len(view.leaves),
        **{
            name: list(map(lines.__getitem__, level_units))
            for name, lines, level_units in zip(names, result.observations.lines, units, strict=True)
        },
        "row_status": list(map(result.row_statuses.__getitem__, units[0])),
        "unread_tokens": unread,
    }


def _csv_column(cells: Cells) -> Iterable[str]:
    """Quotes each distinct text once, as the csv module would. That module would look at each cell's every letter."""
    if isinstance(cells, Column):
        values = [reading.value for reading in cells.readings]
        codes = cells.codes
    elif cells and isinstance(cells[0], int):
        return map(str, cells)
    else:
        values, codes = factorize(cells)
    texts = [
        (f"'{value}" if value[:1] in _FORMULA_STARTS else value) if isinstance(value, str) else as_text(value)
        for value in values
    ]
    if any(map("".join(texts).__contains__, _QUOTED)):
        texts = [text if _QUOTED.isdisjoint(text) else '"' + text.replace('"', '""') + '"' for text in texts]
    return map(texts.__getitem__, codes)


def _csv(results: Sequence[SheetResult], file: Path, name_sheets: bool) -> None:
    header, tables = _tables(results, name_sheets)
    # Without the mark, Excel takes the file for the system's own encoding.
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.write("\ufeff" + ",".join(_csv_column(header)) + "\r\n")
        for table in tables:
            lines = map(",".join, zip(*map(_csv_column, table), strict=True))
            while chunk := list(islice(lines, _LINES_AT_ONCE)):
                stream.write("\r\n".join(chunk) + "\r\n")


def _jsonl(results: Sequence[SheetResult], file: Path, name_sheets: bool) -> None:
    encoder = msgspec.json.Encoder(decimal_format="number")
    with file.open("wb") as stream:
        for result in results:
            stream.writelines(encoder.encode(row) + b"\n" for row in result.rows(result.sheet if name_sheets else ""))


def arrow_table(results: Sequence[SheetResult], name_sheets: bool) -> "Table":
    from assay.data_gate.results.arrow import table_of

    header, tables = _tables(results, name_sheets)
    types: dict[str, set[str]] = defaultdict(set)
    for result in results:
        for name in result.shown:
            types[name].add(result.plan.fields[name].type)
    row_numbers = [name for name in header[1 if name_sheets else 0 : -len(_AFTER)] if name not in types]
    return table_of(header, list(tables), types | {name: {"integer"} for name in row_numbers})


def _parquet(results: Sequence[SheetResult], file: Path, name_sheets: bool) -> None:
    from arro3.io import write_parquet

    table = arrow_table(results, name_sheets)
    with file.open("wb") as stream:
        write_parquet(table, stream, compression="snappy", key_value_metadata=table.schema.metadata_str)


def _arrow(results: Sequence[SheetResult], file: Path, name_sheets: bool) -> None:
    from arro3.io import write_ipc

    with file.open("wb") as stream:
        write_ipc(arrow_table(results, name_sheets), stream, compression=None)


def _xlsx(results: Sequence[SheetResult], file: Path, name_sheets: bool) -> None:
    import xlsxwriter  # type: ignore[import-untyped]

    if sum(len(result.view.leaves) for result in results) > _XLSX_ROWS:
        raise AssayError(f"an xlsx sheet holds at most {_XLSX_ROWS:,} rows", "write .csv or .jsonl")
    header, tables = _tables(results, name_sheets)
    with file.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        page = book.add_worksheet("Result")
        painter = _Painter(book)
        bold = book.add_format({"bold": True})
        page.freeze_panes(1, 0)
        page.set_column(0, len(header) - 1, 18)
        for at, title in enumerate(header):
            page.write_string(0, at, title, bold)
        columns = (
            [painter.column(cells, result.plan.fields.get(title)) for title, cells in zip(header, table, strict=True)]
            for result, table in zip(results, tables, strict=True)
        )
        for line, cells in enumerate((cells for table in columns for cells in zip(*table, strict=True)), 1):
            for at, (method, value, style) in enumerate(cells):
                getattr(page, method)(line, at, value, style)
        key = book.add_worksheet("Colours")
        key.set_column(0, 0, 40)
        for line, origin in enumerate(_COLOURS):
            key.write_string(line, 0, COLOUR_KEY[origin], painter.style(origin))


class _Painter:
    """Gives a value the worksheet method that writes it, that method's argument, and a style."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._styles: dict[tuple[str, str], object] = {}

    def style(self, origin: str, number_format: str = "General") -> object:
        if (origin, number_format) not in self._styles:
            colour = {"bg_color": _COLOURS[origin]} if origin in _COLOURS else {}
            self._styles[origin, number_format] = self._book.add_format(colour | {"num_format": number_format})
        return self._styles[origin, number_format]

    def column(self, cells: Cells, field: Field | None) -> Iterable[tuple[str, object, object]]:
        if isinstance(cells, Column):
            return cells.each(partial(self._cell, is_percent=field is not None and field.type is Type.PERCENT))
        return (self._cell(Reading("", value or None)) for value in cells)

    def _cell(self, reading: Reading, *, is_percent: bool = False) -> tuple[str, object, object]:
        value = reading.value
        origin = "UNREAD" if reading.state in UNREAD else reading.origin
        if isinstance(value, date | time) and (number_format := _date_format(value)):
            return "write_datetime", value, self.style(origin, number_format)
        style = self.style(origin)
        if value is None or isinstance(value, bool):
            return "write_blank" if value is None else "write_boolean", value, style
        if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= _XLSX_DIGITS:
            return "write_number", value, self.style(origin, "0.00%") if is_percent else style
        if len(text := as_text(value)) > _XLSX_TEXT:
            raise AssayError(f"an xlsx cell holds at most {_XLSX_TEXT:,} characters", "write .csv or .jsonl")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
            text += " "
        return "write_string", text, style


def _date_format(value: date | time) -> str | None:
    """Returns None for a value that Excel cannot hold, which knows no time zones."""
    if isinstance(value, date) and value.toordinal() < _XLSX_EPOCH.toordinal():
        return None
    if not isinstance(value, datetime | time):
        return "yyyy-mm-dd"
    if value.tzinfo:
        return None
    return "hh:mm:ss" if isinstance(value, time) else "yyyy-mm-dd hh:mm:ss"


WRITERS: dict[str, Callable[[Sequence[SheetResult], Path, bool], None]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".jsonl": _jsonl,
    ".parquet": _parquet,
    ".arrow": _arrow,
}


def is_an_export(file: Path) -> bool:
    try:
        heads = [row for tab in tabs_of(file, None, None) for row in tab.head()[:1]]
    except AssayError:
        return False
    return any([str(title).rstrip("_") for title in row[-2:]] == _AFTER for row in heads)
