"""Totals and footnotes. They stand in the table's columns, and read as rows they would count everything twice."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count

from assay.data_gate.column_types.field import Field
from assay.data_gate.parsing.cells import Cells
from assay.data_gate.readers.grid import is_blank

_WORDS = "total,totals,subtotal,sub-total,sub total,grand total,sum,summe,gesamt,合计,总计,小计,合計,總計,小計"
_TOTALS = frozenset(
    spell(word) + end
    for word in _WORDS.split(",")
    for spell in (str, str.upper, str.title, str.capitalize)
    for end in ("", " ", ":", "\uff1a")
)
_NOTE = re.compile(r"\s*(?:[*†※]|(?:notes?|sources?|备注|注|说明) ?[:\uff1a])", re.IGNORECASE)
_SENTENCE = re.compile(r"\S\s+\S+\s+\S|[\u3400-\u9fff]{8}")
_MAX_NOTES = 20


def footers(cells: Mapping[str, Cells], fields: Mapping[str, Field], numbers: Sequence[int]) -> list[int]:
    """Returns the rows that look like a total or a footnote. `cells` are from left to right."""
    totals = set(_totals(cells, fields))
    return [numbers[line] for line in (*totals, *_notes([*cells.values()], numbers, totals))]


def _totals(cells: Mapping[str, Cells], fields: Mapping[str, Field]) -> Iterator[int]:
    for at, (name, (distinct, codes)) in enumerate(cells.items()):
        if labels := _TOTALS.intersection(distinct).difference(fields[name].choices, fields[name].aliases):
            wanted = {distinct.index(label) for label in labels}
            for line in compress(count(), map(wanted.__contains__, codes)):
                blanks = [is_blank(column.at(line)) for column in cells.values()]
                # In a full line amid the others, Total is somebody's name.
                if all(blanks[:at]) and (any(blanks) or line == len(codes) - 1):
                    yield line


def _notes(columns: Sequence[Cells], numbers: Sequence[int], totals: set[int]) -> Iterator[int]:
    """Yields the last lines, if they have only a text at the left, from the first one that is set apart."""
    texts: dict[int, str] = {}
    for line in range(len(numbers))[:0:-1][:_MAX_NOTES] if len(columns) > 1 else ():
        first, *others = (column.at(line) for column in columns)
        if isinstance(first, str) and all(map(is_blank, others)):
            texts[line] = first
        elif line not in totals:
            break
    is_footer = False
    for line, text in reversed(texts.items()):
        is_apart = numbers[line] - numbers[line - 1] > 1 and _SENTENCE.search(text)
        if is_footer := bool(is_footer or is_apart or line - 1 in totals or _NOTE.match(text)):
            yield line
