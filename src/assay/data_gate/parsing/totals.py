"""Rows that add up those above them. Read as records, they would count everything twice."""

import re
import string
from bisect import bisect_left
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from assay.core.wording import counted
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import ColumnType, Reading
from assay.data_gate.parsing.charges import Charges, names_a_tax
from assay.data_gate.parsing.columns import Column
from assay.data_gate.parsing.sums import Sums
from assay.data_gate.parsing.table import Table
from assay.data_gate.values.numbers import tidy
from assay.data_gate.vocabulary import CellState, Reason, as_text

_OTHER_SUMMARY = re.compile(
    r"\s*(?:average|(?:carried|brought) forward|übertrag|durchschnitt|平均值?)\W*", re.IGNORECASE
)
_WORD = (
    r"(?:(?:sub|grand|sous) ?-? ?)?tota(?:ls?|l[ei]|ux|al|lt)|sum|(?:zwischen|gesamt|end)?summe"
    r"|(?:ins)?gesamt(?:betrag)?"
    r"|s[uo]m+a|razem|celkem|összesen|yhteensä|toplam|итого|всего|jumlah|รวม|합계|소계|[合总總小共累]\s*[计計]"
)
_QUALIFIER = (
    r"ttc|ht|g[ée]n[ée]rale?|geral|due|amount|net(?:to)?|gross|brutto|[ie][nx][ck]l?\.? (?:vat|tax|mwst)|all"
    r"|eur|usd|gbp|chf|cny|rmb|jpy|金额|金額"
)
_ONLY_THE_WORD = re.compile(rf"\W*(?:(?:{_QUALIFIER}) )?(?:{_WORD})(?:\W*(?:{_QUALIFIER}))*[\W\d]*", re.IGNORECASE)
_WITH_THE_WORD = re.compile(
    rf"\W*(?:{_WORD})(?![^\W\u3040-\u9fff])|.*(?<![^\W\u3040-\u9fff])(?:{_WORD})\W*$", re.IGNORECASE
)
# Far quicker, on a column of a hundred thousand names.
_HINTS = """tota sum som gesamt average forward übertrag schnitt razem celkem összes yhteen toplam итого всего jumlah
    รวม 계 计 計 均""".split()  # noqa: SIM905
_LONGEST_LABEL = 60
_FILLERS = string.whitespace + "\u00a0\u3000-\u2013\u2014/"  # a cell with only these says nothing
_ENOUGH_SIGNS = 3
_MOST_GROUPS = 50
NO_CHANCE = 20  # a smaller number may well equal the sum of the rows above it


class Total(NamedTuple):
    agrees: bool  # with the rows above it
    is_certain: bool  # it agrees, and cannot be a record
    figures: str  # how it compares, for a person


_UNCHECKED = Total(agrees=False, is_certain=False, figures="")


class Totals:
    def __init__(self, table: Table, columns: Mapping[str, Column], types: Mapping[str, ColumnType]) -> None:
        """`columns` have a reading for each line."""
        self._table = table
        self._columns = columns
        self.sums = {name: Sums(columns[name], types[name]) for name in columns if types[name].is_amount}
        self._found: list[int] = []
        self._labelled: dict[int, str] = {}

    def find(self) -> dict[int, Total]:
        """Returns the totals by row number."""
        if (differences := self._table.summary) is not None:
            return dict.fromkeys(self._table.numbers, Total(not differences, not differences, differences))
        self._labelled = self._labels()
        totals = {}
        for line in sorted(self._labelled.keys() | self._unlabelled()):
            if self._found[-1:] == [line - 1] and line - 1 in self._labelled and names_a_tax(self._columns, line):
                totals[self._table.numbers[line]] = _UNCHECKED  # "Total VAT" adds to the total above it
            elif total := self._total(line, self._labelled.get(line, "")):
                totals[self._table.numbers[line]] = total
                self._found.append(line)
                for sums in self.sums.values():
                    sums.leave_out(line)
        charges = Charges(self._columns, self.sums, self._labelled.keys() & self._found)
        for line, is_added_tax in charges.find(len(self._table.numbers)):
            if totals.get(number := self._table.numbers[line], _UNCHECKED) is _UNCHECKED:
                totals[number] = Total(is_added_tax, is_added_tax, "")
        return dict(sorted(totals.items()))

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
        if not self.sums or not self._table.numbers:
            return set()
        gaps = []
        for column in (column for name, column in self._columns.items() if name not in self.sums):
            gaps.append(column.where_valueless(lambda reading: reading.state is CellState.MISSING))
            if not gaps[-1]:
                break
        return {len(self._table.numbers) - 1, *min(gaps, key=len, default=())}

    def _total(self, line: int, label: str) -> Total | None:
        filled = {name: column[line] for name, column in self._columns.items() if column[line].token.strip(_FILLERS)}
        stated = {
            name: filled[name] for name, sums in self.sums.items() if name in filled and sums.figures_in(filled[name])
        }
        others = [name for name in filled if name not in stated and filled[name].token.strip() != label]
        is_bare = _ONLY_THE_WORD.fullmatch(label) is not None
        is_full = bool(others) and len(filled) == len(self._columns) and (bool(label) or len(others) > 1)
        if is_full and not is_bare:
            return None
        if _OTHER_SUMMARY.fullmatch(label):
            return _UNCHECKED if stated and not others else None
        if is_bare and others and all(filled[name].reason is Reason.UNCALCULATED_FORMULA for name in others):
            # A formula that was never calculated states no figure that could differ.
            return self._checked(line, label, stated, has_text=False) if stated else Total(True, True, "")
        if not stated or not (label or self._is_no_chance(line, stated, bool(others))):
            return _UNCHECKED if is_bare and not is_full else None
        total = self._checked(line, label, stated, has_text=bool(others))
        return None if is_full and not (total and total.is_certain) else total  # Total may be somebody's name

    def _checked(self, line: int, label: str, stated: Mapping[str, Reading], *, has_text: bool) -> Total | None:
        """Compares the figures with the rows. Returns None if the line is a record after all."""
        tried = ((span, self._differing(stated, span, bool(label))) for span in self._spans(line))
        lines, differing = min(tried, key=lambda pair: len(pair[1]))
        is_bare = _ONLY_THE_WORD.fullmatch(label) is not None
        if differing:
            is_a_total = is_bare or (not has_text and (label or self._stands_like_a_total(line, stated, lines)))
            figures = "; ".join(self._both(name, stated[name], lines) for name in differing)
            return Total(agrees=False, is_certain=False, figures=figures) if is_a_total else None
        if not is_bare and has_text:
            return Total(agrees=True, is_certain=False, figures="")
        is_certain = (is_bare and not has_text) or self._signs(line, stated, lines) + bool(label) >= _ENOUGH_SIGNS
        return Total(agrees=True, is_certain=is_certain, figures="")

    def _spans(self, line: int) -> list[range]:
        """Returns the lines that a total here may cover, the likeliest first."""
        numbers = self._table.numbers
        if line == 0:  # it stands above its rows
            return [range(1, min(self._labelled.keys() - {0}, default=len(numbers)))]
        starts = [found + 1 for found in reversed(self._found[-_MOST_GROUPS:])]
        if starts[:1] == [line]:  # it sums up subtotals, or repeats the total above it
            spans = [range(line), *(range(start, line) for start in starts[1:])]
        else:
            spans = [*(range(start, line) for start in starts[:1]), range(line)]
        header = max((number for number in self._table.headers if number < numbers[line]), default=0)
        return [*spans, range(bisect_left(numbers, header), line)]

    def _differing(self, stated: Mapping[str, Reading], lines: range, has_label: bool) -> list[str]:
        """Beside a sum that agrees, a percentage may be an average. So may a price, if the row has a label."""
        figures = {name: self.sums[name].figures_in(reading) for name, reading in stated.items()}
        differing = [
            name
            for name, reading in stated.items()
            if not any(self.sums[name].agrees(figure, reading.token, lines) for figure in figures[name])
        ]
        if len(differing) == len(stated):
            return differing

        def is_an_average(name: str) -> bool:
            is_share = self._table.plan.fields[name].type is Type.PERCENT
            figure = figures[name][0]
            return (has_label or is_share) and self.sums[name].is_an_average(
                figure, stated[name].token, lines, is_weighted=is_share
            )

        return [name for name in differing if not is_an_average(name)]

    def _both(self, name: str, stated: Reading, lines: range) -> str:
        sums = self.sums[name]
        figures = sums.figures_in(stated)
        figure = as_text(tidy(figures[0])) if len(figures) == 1 else stated.token.strip()
        where = "below" if lines.start == 1 and not self._found else "above"
        unread = (
            f", without {counted(count, 'cell')} that could not be read" if (count := sums.unread_in(lines)) else ""
        )
        return f"{name} is {figure}, and the rows {where} add up to {as_text(tidy(sums.of(lines)))}{unread}"

    def _is_large(self, stated: Mapping[str, Reading]) -> bool:
        figures = (figure for name, reading in stated.items() for figure in self.sums[name].figures_in(reading))
        return any(abs(figure) >= NO_CHANCE for figure in figures)

    def _is_no_chance(self, line: int, stated: Mapping[str, Reading], has_text: bool) -> bool:
        rows = line - len(self._found)
        if has_text or len(self.sums) == len(self._columns):
            return rows > 2 and self._is_large(stated)
        since = self._found[-1] + 1 if self._found else 0
        return rows > 1 and line - since != 1 and any(reading.value != 0 for reading in stated.values())

    def _signs(self, line: int, stated: Mapping[str, Reading], lines: range) -> int:
        """Counts what speaks against a record that happens to equal the rows above it."""
        if len(records := self._last_records(lines)) < 2:
            return 0
        has_several = sum(bool(reading.value) for reading in stated.values()) > 1
        return self._ends_a_block(line) + self._lacks_a_field(line, records) + self._is_large(stated) + has_several

    def _stands_like_a_total(self, line: int, stated: Mapping[str, Reading], lines: range) -> bool:
        """It has only amounts, ends its block, and exceeds the rows before it. So it may be a total that differs."""
        records = self._last_records(lines)
        if len(records) < 2 or not self._ends_a_block(line) or not self._lacks_a_field(line, records):
            return False
        return any(
            all(figure > other for at in records for other in self.sums[name].figures_in(self._columns[name][at]))
            for name, reading in stated.items()
            for figure in self.sums[name].figures_in(reading)
        )

    def _last_records(self, lines: range) -> list[int]:
        totals = set(self._found[-2 * _MOST_GROUPS :])
        return list(islice((at for at in reversed(lines) if at not in totals), _MOST_GROUPS))

    def _ends_a_block(self, line: int) -> bool:
        numbers = self._table.numbers
        return line + 1 == len(numbers) or numbers[line + 1] > numbers[line] + 1 or line + 1 in self._labelled

    def _lacks_a_field(self, line: int, records: list[int]) -> bool:
        return any(
            not column[line].token.strip() and all(column[at].token.strip() for at in records)
            for name, column in self._columns.items()
            if name not in self.sums
        )


def _is_a_label(token: str) -> bool:
    return len(token) < _LONGEST_LABEL and bool(_WITH_THE_WORD.match(token) or _OTHER_SUMMARY.fullmatch(token))
