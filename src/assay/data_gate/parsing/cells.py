"""A column of a sheet, as its distinct cells and each line's place among them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress, count, islice
from typing import NamedTuple, TypeVar

from assay.data_gate.readers.grid import Cell, token_of

_CHUNK = 200

T = TypeVar("T")


class Cells(NamedTuple):
    distinct: list[Cell]
    codes: list[int]

    def at(self, line: int) -> Cell:
        return self.distinct[self.codes[line]]

    def only(self, kept: Iterable[bool]) -> "Cells":
        """Keeps these lines, and nothing of the others."""
        used, codes = factorize(list(compress(self.codes, kept)))
        return Cells(list(map(self.distinct.__getitem__, used)), codes)


def factorize(items: Iterable[T]) -> tuple[list[T], list[int]]:
    """Returns the distinct items in order of appearance, and each item's index among them."""
    places: dict[T, int] = defaultdict(count().__next__)
    codes = list(map(places.__getitem__, items))
    return list(places), codes


def by_column(rows: Iterable[list[Cell]], wanted: Sequence[int], *, is_text: bool) -> list[Cells]:
    """Transposes a few rows at a time, while they are in the processor's cache."""
    columns = [(at, defaultdict[Cell, int](count().__next__), list[int]()) for at in wanted]
    rest = iter(rows)
    width = max(wanted) + 1
    while chunk := list(islice(rest, _CHUNK)):
        if min(map(len, chunk)) < width:
            chunk = [row + [""] * (width - len(row)) for row in chunk]
        transposed: list[Sequence[Cell]] = list(islice(zip(*chunk, strict=False), width))
        for at, places, codes in columns:
            cells = transposed[at]
            if not is_text and bool in set(map(type, cells)):  # as keys, TRUE and 1 are the same
                cells = [token_of(cell) if isinstance(cell, bool) else cell for cell in cells]
            codes += map(places.__getitem__, cells)
    return [Cells(list(places), codes) for _, places, codes in columns]
