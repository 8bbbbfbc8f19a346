"""Rows that add up those above them. Read as records, they would count everything twice."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import class_of
from assay.data_gate.parsing.columns import Column
from assay.data_gate.parsing.table import Table
from assay.data_gate.values.numbers import tidy
from assay.data_gate.vocabulary import CellState, as_text

_OTHER_SUMMARY = re.compile(
    r"\s*(?:average|(?:carried|brought) forward|übertrag|durchschnitt|平均值?)\W*", re.IGNORECASE
)
_WORD = (
    r"(?:(?:sub|grand|sous) ?-? ?)?tota(?:ls?|l[ei]|ux|al|lt)|sum|(?:zwischen|gesamt|end)?summe"
    r"|(?:ins)?gesamt(?:betrag)?"
    r"|s[uo]m+a|razem|celkem|összesen|yhteensä|toplam|итого|всего|jumlah|รวม|합계|소계|[合总總小共累][计計]"
)
_ONLY_THE_WORD = re.compile(rf"(?:{_WORD})\W*", re.IGNORECASE)
_WITH_THE_WORD = re.compile(
    rf"\W*(?:{_WORD})(?![^\W\u3040-\u9fff])|.*(?<![^\W\u3040-\u9fff])(?:{_WORD})\W*$", re.IGNORECASE
)
# Far quicker, on a column of a hundred thousand names.
_HINTS = """tota sum som gesamt average forward übertrag schnitt razem celkem összes yhteen toplam итого всего jumlah
    รวม 계 计 計 均""".split()  # noqa: SIM905
_LONGEST_LABEL = 60
_NO_CHANCE = 20  # a smaller number may well equal the sum of the rows above it


class Total(NamedTuple):
    agrees: bool  # with the rows above it
    is_certain: bool  # it holds just a word such as "Total", and sums that agree
    figures: str  # how it compares, for a person


class Totals:
    def __init__(self, table: Table, columns: Mapping[str, Column]) -> None:
        """`columns` have a reading for each line."""
        self._table = table
        self._columns = columns
        self._amounts = [name for name in columns if class_of(table.plan.fields[name].type).is_amount]
        self._found: list[int] = []
        self._sums: dict[str, list[Decimal]] = {}
        self._in_totals = dict.fromkeys(self._amounts, Decimal(0))

    def find(self) -> dict[int, Total]:
        """Returns the totals by row number."""
        labels = self._labels()
        totals = {}
        for line in sorted(labels.keys() | self._unlabelled()):
            if total := self._total(line, labels.get(line, "")):
                totals[self._table.numbers[line]] = total
                self._found.append(line)
                for name in self._amounts:
                    self._in_totals[name] += _amount(self._columns[name][line].value)
        return totals

    def _labels(self) -> dict[int, str]:
        labels: dict[int, str] = {}
        for name, column in self._columns.items():
            is_text = self._table.plan.fields[name].type is Type.TEXT
            readings = column.readings if is_text else map(column.readings.__getitem__, column.valueless_readings)
            tokens = [reading.token for reading in readings]
            if any(map("\n".join(tokens).lower().__contains__, _HINTS)):
                words = set(filter(_is_a_label, tokens))
                lines = column.where(lambda reading, words=words: reading.token in words) if words else ()  # type: ignore[misc]
                labels.update((line, column[line].token.strip()) for line in lines)
        return labels

    def _unlabelled(self) -> set[int]:
        """Returns the last line, and the lines with nothing in the fullest column that is no amount."""
        if not self._amounts or not self._table.numbers:
            return set()
        gaps = []
        for column in (column for name, column in self._columns.items() if name not in self._amounts):
            gaps.append(column.where_valueless(lambda reading: reading.state is CellState.MISSING))
            if not gaps[-1]:
                break
        return {len(self._table.numbers) - 1, *min(gaps, key=len, default=())}

    def _total(self, line: int, label: str) -> Total | None:
        filled = {name: column[line] for name, column in self._columns.items() if column[line].token.strip()}
        stated = {
            name: _amount(filled[name].value)
            for name in self._amounts
            if name in filled and filled[name].value is not None
        }
        others = [name for name in filled if name not in stated and filled[name].token.strip() != label]
        if others and len(filled) == len(self._columns) and (label or len(others) > 1):
            return None  # in a full record, Total is somebody's name
        if _OTHER_SUMMARY.fullmatch(label):
            return Total(agrees=False, is_certain=False, figures="") if stated and not others else None
        since = self._found[-1] + 1 if self._found else 0
        part = {name: self._sum(name, line) - self._sum(name, since) for name in stated}
        whole = {name: self._sum(name, line) - self._in_totals[name] for name in stated}
        agrees = bool(stated) and stated in (part, whole)
        is_bare = _ONLY_THE_WORD.fullmatch(label) is not None
        if label and not (agrees or is_bare or (stated and not others)):
            return None
        if not label and not (agrees and self._is_no_chance(line, since, stated, bool(others))):
            return None
        figures = (
            f"{name} is {as_text(amount)}, and the rows above add up to {as_text(tidy(part[name] or whole[name]))}"
            for name, amount in stated.items()
            if amount not in (part[name], whole[name])
        )
        return Total(agrees, agrees and is_bare and not others, "; ".join(figures))

    def _is_no_chance(self, line: int, since: int, stated: Mapping[str, Decimal], has_text: bool) -> bool:
        rows = line - len(self._found)
        if has_text or len(self._amounts) == len(self._columns):
            return rows > 2 and any(abs(amount) >= _NO_CHANCE for amount in stated.values())
        return rows > 1 and line - since != 1 and any(stated.values())

    def _sum(self, name: str, end: int) -> Decimal:
        if name not in self._sums:
            amounts = self._columns[name].each(lambda reading: _amount(reading.value))
            self._sums[name] = list(accumulate(amounts, initial=Decimal(0)))
        return self._sums[name][end]


def _is_a_label(token: str) -> bool:
    return len(token) < _LONGEST_LABEL and bool(_WITH_THE_WORD.match(token) or _OTHER_SUMMARY.fullmatch(token))


def _amount(value: object) -> Decimal:
    return Decimal(value) if isinstance(value, int | Decimal) else Decimal(0)
