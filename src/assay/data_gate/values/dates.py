"""The usual spellings of a date, and how a column settles their order and century.

What `Dates.read` gives is part of the observation hash, so further spellings belong in long_dates.py.
"""

import contextlib
import re
from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cached_property

from rapidfuzz.distance import OSA

from assay.data_gate.values.numbers import is_contradicted
from assay.data_gate.values.numerals import CHINESE, chinese
from assay.data_gate.vocabulary import Reason

_NAMES = (
    "january jan januar janvier enero",
    "february feb februar février febrero",
    "march mar märz mars marzo",
    "april apr avril abril",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet julio",
    "august aug août agosto",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre diciembre",
)
_MONTHS = {name: at for at, names in enumerate(_NAMES, 1) for name in names.split()}
MONTH = rf"(?<![a-z])(?:{'|'.join(sorted(_MONTHS, key=len, reverse=True))})(?![a-z])"
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun", "一", "二", "三", "四", "五", "六", "日")
WEEKDAY = re.compile(r"\(?(?:\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|(?:s|nes|rs|ur)?day)?\b\.?|(?:星期|周)(.))\)?,?")
_TIME = re.compile(r"(?:t|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)?(?:z|[-+]\d\d:?\d\d)?$")

_YEAR = r"(\d{4}|\d\d)"
_TWO = r"(\d\d?)"
_GAP = r"[-/., ]{0,3}'?"
_TH = r"(?:st|nd|rd|th)?"
# Each has three groups, and the orders in which they may stand.
_FORMS = (
    (r"(\d{4}) ?[-/. ] ?(\d\d?) ?[-/. ] ?(\d\d?)", "ISO"),
    (r"((?:19|20)\d\d)(\d\d)(\d\d)", "ISO"),
    (rf"{_YEAR} ?年 ?{_TWO} ?月 ?{_TWO} ?[日号號]?", "ISO"),
    (rf"(\d{{4}}){_GAP}({MONTH}){_GAP}{_TWO}{_TH}", "ISO"),
    (rf"{_TWO}{_TH}(?: of)?{_GAP}({MONTH}){_GAP}{_YEAR}", "NAMED"),
    (rf"({MONTH}){_GAP}{_TWO}{_TH}[-/., ]{{1,3}}'?{_YEAR}", "MDY"),
    (rf"{_TWO} ?[-/.] ?{_TWO} ?[-/.] ?{_YEAR}", "NUMERIC"),
)
_PATTERNS = [(re.compile(rf"(?<![\d:]){form}(?![\d:])", re.ASCII), kind) for form, kind in _FORMS]
_SERIAL = re.compile(r"[2-6]\d{4}(?:\.\d+)?")
_CLOCK = re.compile("(?:1[0-8]|2[1-3])(?:00|15|30|45)")  # in "10 Aug 1400", no year
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth"
    " sixteenth seventeenth eighteenth nineteenth twentieth"
)
_DAYS = {word: at for at, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
_DAY_IN_WORDS = re.compile(rf"\b(?:(twenty|thirty)[ -])?({'|'.join(_DAYS)})\b")
_UNPUNCTUATED = re.compile(
    r"(?<![\w:.,/-])(?:(\d\d?) (\d\d?) |(\d\d)(\d\d))((?:19|20)?\d\d)(?![\d:]|[ .,/-]\d)", re.ASCII
)
_YEAR_APART = re.compile(r"(\d{4})[ ,]+(\d\d?月\d\d?[日号])|(\d\d?月\d\d?[日号])[ ,]*(\d{4})年?")
_CENTURY_ENDS = 69  # as in POSIX: 68 is 2068, and 69 is 1969
_YEAR_LONG = timedelta(366)
_SETTLED_BY_ONE = 3  # ambiguous dates; where there are more, the one that settles them may be a slip


def in_digits(text: str) -> str:
    """Rewrites 二〇二六年八月十日 as 2026年8月10日."""

    def digits(match: re.Match[str]) -> str:
        after = text[match.end() : match.end() + 1]
        if after == "年":
            return "".join(str(chinese(digit)) for digit in match[0])
        return str(chinese(match[0])) if after in tuple("月日号號") else match[0]

    return text if text.isascii() else CHINESE.sub(digits, text)


def days_in_digits(text: str) -> str:
    """Rewrites "twenty-first" as 21."""
    return _DAY_IN_WORDS.sub(lambda day: str({"twenty": 20, "thirty": 30}.get(day[1], 0) + _DAYS[day[2]]), text)


def month_name(number: int) -> str:
    return _NAMES[number - 1].split()[0]


def respell(text: str) -> str:
    """Rewrites a date that is too loose for the parser, as "10 08 2026" or "tenth of Augst 2026", in a usual form."""

    def month(word: re.Match[str]) -> str:
        near = {at for name, at in _MONTHS.items() if len(name) > 5 and OSA.distance(word[0], name) == 1}
        return month_name(near.pop()) if len(near) == 1 and word[0] not in _MONTHS else word[0]

    text = _YEAR_APART.sub(r"\1\4年\2\3", _UNPUNCTUATED.sub(r"\1\3/\2\4/\5", days_in_digits(text)))
    return re.sub("[a-z]{5,}", month, text)


def _valid(order: str, parts: tuple[str, ...]) -> Iterator[date]:
    year, month, day = (parts[order.index(letter)] for letter in "YMD")
    is_no_year = order != "YMD" and len(year) == 4 and (year[0] == "0" or (month in _MONTHS and _CLOCK.match(year)))
    if len(year) in (2, 4) and len(day) < 3 and not is_no_year:
        century = 2000 if int(year) < _CENTURY_ENDS else 1900
        with contextlib.suppress(ValueError):
            yield date(int(year) if len(year) == 4 else century + int(year), _MONTHS.get(month) or int(month), int(day))


def _whole(text: str) -> tuple[str, tuple[str, ...]]:
    bare = in_digits(_TIME.sub("", WEEKDAY.sub("", text).strip())).strip(" ,") if len(text) < 80 else ""
    matches = ((kind, match.groups()) for pattern, kind in _PATTERNS if (match := pattern.fullmatch(bare)))
    return next(matches, ("", ()))


class Dates:
    """How one column writes its dates."""

    def __init__(self, texts: Collection[str], order: str | None, years_ahead: int | None = None) -> None:
        """A two-digit year that is more than `years_ahead` may be in the century before."""
        self._declared = order
        self._years_ahead = years_ahead
        self._today = datetime.now(UTC).date()
        self._known = {text: _whole(text) for text in texts}
        self._numeric = numeric = [parts for kind, parts in self._known.values() if kind == "NUMERIC"]
        # 26/08/10 is as likely year first, where the last number changes more often than the first.
        short = [parts for parts in numeric if len(parts[2]) == 2]
        may_be_year_first = len({parts[2] for parts in short}) > len({parts[0] for parts in short})
        self._orders = ["DMY", "MDY", "YMD"] if may_be_year_first else ["DMY", "MDY"]
        fitting = ([candidate for candidate in self._orders if any(_valid(candidate, parts))] for parts in numeric)
        possible = set(self._orders).intersection(*filter(None, fitting))
        self.order = order or (possible.pop() if len(possible) == 1 else None)

    def read(self, text: str) -> date | Reason:
        days = self._readings(*self._known[text])
        if len(days) > 1:
            return Reason.AMBIGUOUS_DATE
        if days and agrees_with_weekday(text, day := days.pop()):
            return day
        return Reason.DATE_AS_NUMBER if _SERIAL.fullmatch(text) else Reason.NOT_A_DATE

    def possible(self, text: str) -> set[date]:
        """Returns each day that the whole text may mean in this column."""
        return self._possible(*(self._known.get(text) or _whole(text)))

    def fits_the_order(self, text: str) -> bool:
        return bool(self._readings(*(self._known.get(text) or _whole(text))))

    def _possible(self, kind: str, parts: tuple[str, ...]) -> set[date]:
        days = self._readings(kind, parts) | self._rivals(kind, parts)
        return days.union(filter(None, [self._century_before(parts, day) for day in days]))

    def within(self, text: str) -> Iterator[tuple[set[date], re.Match[str]]]:
        """Yields each stretch of free text that looks like a date, with its readings."""
        for pattern, kind in _PATTERNS:
            for match in pattern.finditer(text):
                yield self._possible(kind, match.groups()), match

    def doubt(self, text: str, day: date) -> Reason | None:
        """Returns what the rest of the column says against the day that `read` gave."""
        kind, parts = self._known[text]
        if self._rivals(kind, parts) - {day}:
            return Reason.AMBIGUOUS_DATE
        return Reason.AMBIGUOUS_CENTURY if self._century_before(parts, day) else None

    def swapped(self, stored: Collection[date]) -> dict[date, date]:
        """Returns what a workbook's date cells meant, if a spreadsheet with the other order made them of text.

        That leaves no date cell after the 12th, and only such dates as text.
        """
        if not self._numeric or any(day.day > 12 for day in stored):
            return {}
        if any(max(int(first), int(second)) <= 12 for first, second, _ in self._numeric):
            return {}
        typed = [day for parts in self._numeric for day in self._readings("NUMERIC", parts)]
        meant = {day: date(day.year, day.day, day.month) for day in stored if day.day != day.month}
        is_right_as_stored = 2 * _span([*typed, *meant]) < _span([*typed, *meant.values()])
        return {} if is_right_as_stored else meant

    def _rivals(self, kind: str, parts: tuple[str, ...]) -> set[date]:
        return {day for order in self._rival_orders for day in _valid(order, parts)} if kind == "NUMERIC" else set()

    @cached_property
    def _rival_orders(self) -> list[str]:
        """Lists the orders that the column does not rule out, beside the one by which it is read."""
        orders = ("DMY", "MDY", "YMD")
        days = [{order: day for order in orders for day in _valid(order, parts)} for parts in self._numeric]
        days = [readings for readings in days if readings]
        rivals = ["YMD"] if not self._declared and self._may_be_year_first(days) else []
        for other in (order for order in orders if self.order not in (None, order)):
            agreeing = sum(self.order in readings and other not in readings for readings in days)
            opposing = sum(self.order not in readings and other in readings for readings in days)
            if self._declared:
                # 04/25/26 against DMY speaks for MDY, and 25/04/26 against MDY for DMY.
                is_rival = is_contradicted(agreeing, opposing) and (other != "YMD" or not rivals)
            else:
                is_rival = other in self._orders and agreeing == 1 and len(days) - 1 > _SETTLED_BY_ONE
            if is_rival:
                rivals.append(other)
        return rivals

    def _may_be_year_first(self, days: list[dict[str, date]]) -> bool:
        """25/04/26 could be in 2025 too. That counts if it brings the column closer together, or closer to today."""
        if not days or not all("YMD" in readings for readings in days):
            return False
        year_first = [readings["YMD"] for readings in days]
        year_last = [next(iter(readings.values())) for readings in days]
        if len(days) > 1 and _span(year_first) <= _span(year_last):
            return True
        return _span([self._today, *year_first]) <= 2 * _YEAR_LONG < _span([self._today, *year_last])

    def _century_before(self, parts: tuple[str, ...], day: date) -> date | None:
        if self._years_ahead is None or day <= self._today or any(len(part) == 4 and part.isdigit() for part in parts):
            return None
        is_far = day > self._today + self._years_ahead * _YEAR_LONG or self._reaches_far_back
        return day.replace(year=day.year - 100) if is_far else None

    @cached_property
    def _reaches_far_back(self) -> bool:
        long_ago = self._today - 20 * _YEAR_LONG
        readings = (self._readings(*known) for known in self._known.values())
        return any(days and max(days) < long_ago for days in readings)

    def _readings(self, kind: str, parts: tuple[str, ...]) -> set[date]:
        if kind == "NUMERIC":
            is_settled = self.order is not None and (self.order != "YMD" or len(parts[2]) == 2)
            orders = [self.order or ""] if is_settled else self._orders
        elif kind == "NAMED":
            orders = ["DMY", "YMD"] if self._declared == "YMD" else ["DMY"]
        else:
            orders = {"ISO": ["YMD"], "MDY": ["MDY"]}.get(kind, [])
        return {day for order in orders for day in _valid(order, parts)}


def _span(days: Collection[date]) -> timedelta:
    return max(days) - min(days) if days else timedelta()


def contradicts(before: str, after: str, day: date) -> bool:
    """Says whether a weekday right beside a date is another day's."""
    beside = (*before.split()[-1:], *re.findall(r"^ ?\(\w+\)", after))
    return not agrees_with_weekday(" ".join(beside), day)


def agrees_with_weekday(text: str, day: date) -> bool:
    named = [english or han.replace("天", "日") for english, han in WEEKDAY.findall(text)]
    return all(_WEEKDAYS.index(name) % 7 == day.weekday() for name in named if name in _WEEKDAYS)
