"""The lines among an invoice's totals, such as tax, shipping or a deposit. They have an amount, but are no records."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice, takewhile

from assay.data_gate.parsing.columns import Column
from assay.data_gate.parsing.sums import Sums
from assay.data_gate.spelling import plain

_TAX = re.compile(
    r"(?:(?:zzgl|plus|add|sales|montant|total)\b|[\W\d])*"
    r"(?:vat|tax|gst|hst|tva|iva|btw|moms|dph|ндс|mwst|ust|(?:mehrwert|umsatz)steuer|增值税|税[额金]|消費税)"
    r"(?:\b(?:at|à|amount)\b|[\W\d])*"
)
_MOST_LINES = 8
_SAMPLE = 50  # the lines above a total that show which cells a record fills
_CENT = Decimal("0.01")


def names_a_tax(columns: Mapping[str, Column], line: int) -> bool:
    return any(_TAX.fullmatch(plain(column[line].token[:60])) for column in columns.values())


class Charges:
    def __init__(self, columns: Mapping[str, Column], sums: Mapping[str, Sums], totals: Collection[int]) -> None:
        """`totals` are the lines of those that have a label."""
        self._columns = columns
        self._sums = sums
        self._totals = totals

    def find(self, length: int) -> Iterator[tuple[int, bool]]:
        """Yields each such line, and whether it is a tax that leads from the total above it to the one below."""
        for total in self._totals:
            above = self._run(range(total - 1, 0, -1), total, is_tax=True)
            if above and above[-1] - 1 not in self._totals:
                yield from ((line, False) for line in above)
            below = self._run(range(total + 1, length), total, is_tax=False)
            is_added = bool(below) and self._leads_to_a_total(total, below)
            yield from ((line, is_added and names_a_tax(self._columns, line)) for line in below)

    def _run(self, lines: range, total: int, *, is_tax: bool) -> list[int]:
        def is_a_charge(line: int) -> bool:
            filled = [name for name, column in self._columns.items() if column[line].token.strip()]
            if line in self._totals or not any(self._figure(name, line) is not None for name in filled):
                return False
            if names_a_tax(self._columns, line):  # its rate may have a cell of its own
                return len(self._columns) == 2 or (len(filled) <= 3 and self._lacks_a_cell(filled, total))
            return not is_tax and len(filled) <= 2 and self._lacks_a_cell(filled, total)

        return list(takewhile(is_a_charge, islice(lines, _MOST_LINES)))

    def _lacks_a_cell(self, filled: Collection[str], total: int) -> bool:
        records = [line for line in range(max(0, total - _SAMPLE), total) if line not in self._totals]
        others = (column for name, column in self._columns.items() if name not in filled)
        return any(2 * sum(bool(column[line].token.strip()) for line in records) > len(records) for column in others)

    def _leads_to_a_total(self, total: int, below: Sequence[int]) -> bool:
        after = below[-1] + 1
        for name in self._sums if after in self._totals else ():
            start = self._figure(name, total)
            end = self._figure(name, after)
            if start and end and abs(start + self._sums[name].of(range(total + 1, after)) - end) <= _CENT:
                return start != end
        return False

    def _figure(self, name: str, line: int) -> Decimal | None:
        figures = self._sums[name].figures_in(self._columns[name][line]) if name in self._sums else []
        return figures[0] if figures else None
