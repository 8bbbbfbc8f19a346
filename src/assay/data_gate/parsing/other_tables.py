"""Lines in the table's columns that belong to something else, such as a list of contacts under the bookings."""

import re
from collections.abc import Iterator, Mapping
from itertools import compress, count, pairwise

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.columns import Column
from assay.data_gate.parsing.table import Table
from assay.data_gate.spelling import PLACEHOLDERS, PRIVATE_HEADING, heading, plain
from assay.data_gate.values.number_words import has_a_number_word
from assay.data_gate.vocabulary import CellState

_RULE = re.compile(r"[\W_]{3,}")


def rows_of_other_tables(table: Table, columns: Mapping[str, Column]) -> Iterator[int]:
    """Yields the row numbers from a header that the profile does not know, or its title, to the next empty row."""
    numbers = table.numbers
    typed = [name for name in columns if table.plan.fields[name].type is not Type.TEXT]
    after_gap = set(compress(count(1), (later - earlier > 1 for earlier, later in pairwise(numbers))))
    after_gap -= {line for line in after_gap if numbers[line] - 1 in table.headers}
    suspects = {line for name in typed for line in columns[name].where_valueless(_may_be_a_title)}
    end = 0
    for line in sorted(suspects | after_gap):
        if line < max(end, 1) or line + 1 >= len(numbers) or numbers[line + 1] > numbers[line] + 1:
            continue
        readings = (columns[name][line] for name in typed)
        if any(reading.value is not None and reading.token.strip() for reading in readings):  # no header has a value
            continue
        filled = _filled(columns, line)
        has_title = line - 1 in after_gap and len(_filled(columns, line - 1)) == 1
        if _is_a_header(filled, typed, is_apart=line in after_gap or has_title):
            end = next((at for at in range(line + 1, len(numbers)) if numbers[at] > numbers[at - 1] + 1), len(numbers))
            yield from numbers[line - 1 if has_title else line : end]
    if len(columns) > 1:
        titles = (line for line in after_gap if {numbers[line] + 1, numbers[line] + 2} & table.headers)
        yield from (numbers[line] for line in titles if len(_filled(columns, line)) == 1)


def captions(table: Table, columns: Mapping[str, Column]) -> Iterator[int]:
    """Yields the row numbers of lone cells that are merged across the table, or that end it with a rule (-----)."""
    numbers = table.numbers
    last = len(table.numbers) - 1
    merged = set(compress(count(), map(table.merged_across.__contains__, numbers))) if table.merged_across else set()
    for line in merged | {last} if numbers and len(columns) > 1 else ():
        tokens = [reading.token for reading in _filled(columns, line).values()]
        if len(tokens) == 1 and (line in merged or _RULE.fullmatch(tokens[0].strip())):
            yield numbers[line]


def _filled(columns: Mapping[str, Column], line: int) -> dict[str, Reading]:
    return {name: column[line] for name, column in columns.items() if column[line].token.strip()}


def _may_be_a_title(reading: Reading) -> bool:
    return reading.state is CellState.UNRESOLVED and _is_words(reading.token)


def _is_words(token: str) -> bool:
    if any(map(str.isdigit, token)) or not any(map(str.isalpha, token)):
        return False
    return heading(token) not in PLACEHOLDERS and not has_a_number_word(plain(token))


def _is_a_header(filled: Mapping[str, Reading], typed: list[str], *, is_apart: bool) -> bool:
    """It takes two of three signs: an empty row above, words where values belong, and a title such as Phone."""
    misfits = [reading.value is None for name, reading in filled.items() if name in typed]
    if len(filled) < 2 or not all(misfits) or not all(_is_words(reading.token) for reading in filled.values()):
        return False
    is_private = any(PRIVATE_HEADING.search(plain(reading.token)) for reading in filled.values())
    return is_apart + bool(misfits) + is_private > 1
