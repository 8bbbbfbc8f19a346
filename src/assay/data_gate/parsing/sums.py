"""Adds up a column of amounts, and says whether a stated figure agrees with a span of it."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import cached_property
from itertools import accumulate

from assay.data_gate.column_types.base import ColumnType, Reading
from assay.data_gate.parsing.columns import UNREAD, Column

_CENTS = re.compile(r"[.,](\d\d?)\D*$")


class Sums:
    def __init__(self, column: Column, column_type: ColumnType) -> None:
        self._column = column
        self._type = column_type
        self._totals: set[int] = set()  # their lines, which are no part of any sum
        self._in_order: list[int] = []
        self._in_totals = [Decimal(0)]  # a running sum of them

    def figures_in(self, reading: Reading) -> list[Decimal]:
        """A figure that is not read as a value, such as `60 pcs` or an ambiguous `1,200`, can still be checked."""
        values: Iterable[object] = [reading.value]
        if reading.state in UNREAD:
            found = self._type.find(reading.token)
            values = [found.value] if found else self._type.rival_values(reading.token, reading.reason)
        return [Decimal(value) for value in values if isinstance(value, int | Decimal)]

    def leave_out(self, line: int) -> None:
        """Totals are left out from the top down."""
        self._totals.add(line)
        self._in_order.append(line)
        self._in_totals.append(self._in_totals[-1] + (self._amounts[line] or 0))

    def of(self, lines: range) -> Decimal:
        start, stop = (
            self._running[end] - self._in_totals[bisect_left(self._in_order, end)] for end in (lines.start, lines.stop)
        )
        return stop - start

    def unread_in(self, lines: range) -> int:
        return sum(line in lines and line not in self._totals for line in self._unread)

    def agrees(self, figure: Decimal, token: str, lines: range) -> bool:
        """Rounding may explain a difference, of the total or of each row. It never explains one as large as a row."""
        exact = self.of(lines)
        difference = abs(figure - exact)
        if difference == 0 or difference > max(0.5, len(lines) ** 0.5 / 100):
            return difference == 0
        amounts = self._amounts_in(lines)
        places = max(map(_places, amounts), default=0)
        if not places or difference >= min(abs(amount) for amount in amounts if amount):
            return False
        # The errors of many rows mostly cancel out.
        steps = min(Decimal(len(amounts) + 1) / 2, Decimal(len(amounts)).sqrt())
        return _rounds_to(exact, figure, token) or difference <= steps.scaleb(-max(places, 2))

    def is_an_average(self, figure: Decimal, token: str, lines: range, *, is_weighted: bool) -> bool:
        if not (amounts := self._amounts_in(lines)):
            return False
        if is_weighted:
            return min(amounts) <= figure <= max(amounts)
        mean = sum(amounts, Decimal(0)) / len(amounts)
        return mean == figure or (_places(figure) > 0 and _rounds_to(mean, figure, token))

    def _amounts_in(self, lines: range) -> list[Decimal]:
        return [amount for line in lines if line not in self._totals and (amount := self._amounts[line]) is not None]

    @cached_property
    def _amounts(self) -> list[Decimal | None]:
        def amount(reading: Reading) -> Decimal | None:
            if isinstance(reading.value, int | Decimal):  # nearly every cell
                return Decimal(reading.value)
            figures = self.figures_in(reading)
            return figures[0] if len(figures) == 1 else None

        return self._column.each(amount)

    @cached_property
    def _unread(self) -> list[int]:
        return self._column.where_valueless(
            lambda reading: reading.state in UNREAD and len(self.figures_in(reading)) != 1
        )

    @cached_property
    def _running(self) -> list[Decimal]:
        zero = Decimal(0)
        return list(accumulate((amount or zero for amount in self._amounts), initial=zero))


def _places(number: Decimal) -> int:
    return max(0, -int(number.normalize().as_tuple().exponent))


def _rounds_to(exact: Decimal, figure: Decimal, token: str) -> bool:
    written = _CENTS.search(token)  # 100.00 was not rounded to a whole number
    places = max(_places(figure), len(written[1]) if written else 0)
    with localcontext(prec=100):
        return exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP) == figure
