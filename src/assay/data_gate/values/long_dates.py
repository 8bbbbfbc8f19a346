"""Dates in any language, with weekdays, ordinals and times. Each is respelt in a form that `Dates` reads."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from assay.data_gate.values.calendar_words import (
    WORD,
    Language,
    Meaning,
    english,
    folded,
    further_languages,
    main_languages,
)
from assay.data_gate.values.dates import Dates, days_in_digits, in_digits, month_name
from assay.data_gate.values.remarks import BESIDE_A_DATE
from assay.data_gate.values.times import ZONE_NAME, clocks_in, may_be_another_day

_LONGEST = 120
_LAST_YEAR = 2200  # later ones are of another calendar, such as Thailand's
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民国": 1911, "民國": 1911}  # the year before each one's first
_ERA = re.compile(rf"({'|'.join(_ERAS)}) ?(\d{{1,3}}|元)(?=年)")
_COUNTER = re.compile(r"(?<=\d) ?[年년日号號일]")
_STAMP = re.compile(r"((?:19|20)\d{6})(?:[01]\d|2[0-3])(?:[0-5]\d){1,2}")
_USUAL_REMARK = re.compile(BESIDE_A_DATE[0])
_JOINS_TWO = ("a", "o", "e", "de")  # at either end, these mean to, or, and, from
_DIGITS_ALONE = re.compile(r"\d+ ?([-/. ]) ?\d+ ?\1 ?\d+|\d{8}")


class Respelling(NamedTuple):
    """One way to understand a text."""

    text: str
    language: Language
    weekday: int | None
    before: str  # the words that were not understood
    after: str
    distance: tuple[int, bool, bool]  # unknown words, a month that is not spelt out, a rarer language
    is_guess: bool


class Found(NamedTuple):
    days: set[date]  # none if the weekday is another day's
    before: str = ""
    after: str = ""
    is_guess: bool = False

    @property
    def is_certain(self) -> bool:
        return len(self.days) == 1 and not (self.is_guess or self.before or self.after)


class LongDates:
    """The dates of one column that are too long or too foreign for `Dates` alone."""

    def __init__(
        self,
        read: Collection[str],
        unread: Collection[str],
        order: str | None,
        years_ahead: int | None,
        has_times: bool,
    ) -> None:
        self._has_times = has_times
        self._known = {text: _respellings(text, has_times) for text in unread}
        likeliest = [_likeliest(respellings) for respellings in self._known.values() if respellings]
        clear = {way.text for ways in likeliest for way in ways if not way.distance[0]}
        self._dates = Dates({*read, *clear}, order, years_ahead)
        # Listopad is November in Polish and October in Croatian. The column's other months may tell which it speaks.
        spoken = [{way.language for way in ways} for ways in likeliest if any(way.text.islower() for way in ways)]
        self._languages = set.intersection(*spoken) if spoken else set()

    def find(self, text: str) -> Found | None:
        every = self._known[text] if text in self._known else _respellings(text, self._has_times)
        ways = _likeliest(every)
        ways = [way for way in ways if way.language in self._languages] or ways
        readings = [(way, day) for way in ways for day in self._dates.possible(way.text) if day.year < _LAST_YEAR]
        if not readings:
            return None
        agreeing = [(way, day) for way, day in readings if way.weekday in (None, day.weekday())]
        if not agreeing:
            return Found(set())
        days = {day for _, day in agreeing}
        is_guess = len(days) < len({day for _, day in readings}) or all(way.is_guess for way, _ in agreeing)
        way = agreeing[0][0]
        is_guess = is_guess or not self._dates.fits_the_order(way.text)
        if len(days) > 1 and (usual := days & _as_its_language_writes(ways)):
            days = usual
            is_guess = True
        # One small word beside a month does not tell its language.
        has_rival = len({other.text for other in every if not other.distance[1] and "/" not in other.text}) > 1
        if has_rival and way.weekday is None and not (len(self._known) > 1 and way.language in self._languages):
            is_guess = True
        return Found(days, way.before, way.after, is_guess)


def _as_its_language_writes(ways: list[Respelling]) -> set[date]:
    """The klo of "12.5.2020 klo 16:45" is Finnish, which puts the day first."""
    (text, order), *others = {(way.text, way.language.order) for way in ways}
    is_told = order and not others and "/" in text and not ways[0].distance[0]
    return Dates((), order).possible(text) if is_told else set()


def _likeliest(ways: list[Respelling]) -> list[Respelling]:
    nearest = min((way.distance for way in ways), default=None)
    return [way for way in ways if way.distance == nearest]


def _respellings(text: str, has_times: bool) -> list[Respelling]:
    if len(text) > _LONGEST:
        return []
    text = _ERA.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), in_digits(days_in_digits(text)))
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    if has_times and (stamp := _STAMP.fullmatch(text)):
        return [way._replace(is_guess=True) for way in _without_a_time(stamp[1], False)]
    clocks = clocks_in(text) if has_times else []
    ways = list(_without_a_time(text, False)) if all(clock.is_dotted for clock in clocks) else []
    for clock in clocks[:3]:
        zone = ZONE_NAME.match(clock.after)
        rest = f"{clock.before.rstrip(' -')} {clock.after[zone.end() if zone else 0 :].lstrip(' -')}".strip()
        is_guess = bool(zone) or may_be_another_day(clock.time)
        ways += (way._replace(is_guess=way.is_guess or is_guess) for way in _without_a_time(rest, True))
    return ways


@lru_cache(4096)
def _without_a_time(text: str, had_time: bool) -> tuple[Respelling, ...]:
    text = _COUNTER.sub(" ", folded(text))
    words = list(WORD.finditer(text))
    if not 0 < sum(word[0].isdigit() for word in words) < 5 or not any(len(word[0]) > 1 for word in words):
        return ()
    if text.strip(" ,.") != text.strip(" ,./:-"):  # as at the open end of a span
        return ()
    ways = tuple(_in_language(text, words, english(), had_time, False))
    others = [word[0] for word in words if not word[0].isdigit() and not english().meanings((word[0],))]
    is_english = all(map(_USUAL_REMARK.fullmatch, others)) and words[0][0] != "am"  # German for "on"
    is_spelt_out = not any(way.distance[1] for way in ways)  # januar is no january cut short
    is_english = is_english and is_spelt_out and (bool(ways or others) or len(words) < 4)  # "mar" may be a Tuesday
    if is_english or sum(len(word[0]) for word in words if word[0].isdigit()) < 3:
        return ways
    if ways and others and is_spelt_out and text.isascii() and not any(map(_is_a_calendar_word, others)):
        return ways  # a date with a remark, which no other language would read better
    ways = ()
    for languages, is_lenient in product((main_languages, further_languages), (False, True)):
        ways += tuple(way for each in languages() for way in _in_language(text, words, each, had_time, is_lenient))
        if any(
            way.distance[:2] == (0, False) or (way.distance[1:] == (False, False) and text.isascii()) for way in ways
        ):
            break
    return ways


@lru_cache(4096)
def _is_a_calendar_word(word: str) -> bool:
    return any(
        language.meanings((word,)) or any(word in phrase for phrase in language.phrases)
        for language in main_languages()
    )


class _Part(NamedTuple):
    start: int
    end: int
    text: str
    meaning: Meaning | None  # a number and an unknown word have none


def _in_language(
    text: str, words: list[re.Match[str]], language: Language, had_time: bool, is_lenient: bool
) -> Iterator[Respelling]:
    choices = []
    at = 0
    while at < len(words):
        for length in (3, 2, 1):
            run = words[at : at + length]
            meanings = language.meanings(tuple(word[0] for word in run))
            if meanings := {meaning for meaning in meanings if had_time or meaning.kind != "period"}:
                break
        if is_lenient and not meanings and not run[0][0].isdigit():
            meanings = language.months_like(run[0][0])
        choices.append([_Part(run[0].start(), run[-1].end(), run[0][0], meaning) for meaning in meanings or [None]])
        at += len(run)
    for parts in islice(product(*choices), 32):
        if way := _respelling(text, parts, language, had_time):
            yield way


def _respelling(text: str, parts: tuple[_Part, ...], language: Language, had_time: bool) -> Respelling | None:
    months = [part.meaning for part in parts if part.meaning and part.meaning.kind == "month"]
    weekdays = {part.meaning.number for part in parts if part.meaning and part.meaning.kind == "weekday"}
    core = [part for part in parts if (part.meaning in months if part.meaning else part.text.isdigit())]
    if len(months) > 1 or len(weekdays) > 1 or len(core) not in ((3,) if months else (1, 3)):
        return None
    start = core[0].start
    end = core[-1].end
    unknown = [part for part in parts if not part.meaning and not part.text.isdigit()]
    inside = [part for part in unknown if start < part.start < end]
    if not all(_may_be_an_ending(part, text) for part in inside):
        return None
    if months:
        respelt = _with_a_month([part.text if part.meaning is None else "" for part in core], months[0], language)
    else:
        respelt = re.sub(r"\D+", "/", text[start:end]) if _DIGITS_ALONE.fullmatch(text[start:end]) else ""
    has_short_year = all(len(part.text) < 3 for part in core if not part.meaning)
    after = text[end:] if any(part.start >= end for part in unknown) else ""
    if not respelt or (has_short_year and after):  # the 12 of "10 Aug 12 guests" is no year
        return None
    is_inexact = bool(months) and months[0].is_inexact
    is_rare = not language.is_main and any(part.meaning in months and part.text.isascii() for part in core)
    is_loose = has_short_year and (language.order == "YMD" or not (months or re.search(r"[-/.]", text[start:end])))
    is_loose = is_loose or (not had_time and any(part.text in _JOINS_TWO for part in (parts[0], parts[-1])))
    return Respelling(
        respelt,
        language,
        weekdays.pop() if weekdays else None,
        text[:start] if any(part.start < start for part in unknown) else "",
        after,
        (len(unknown), is_inexact, not language.is_main or (has_short_year and language.order == "YMD")),
        is_inexact or is_rare or is_loose or bool(inside),
    )


def _may_be_an_ending(part: _Part, text: str) -> bool:
    """Recognizes a day's ending, or the word for "year", in a script for which those are not listed."""
    return "\u0530" < part.text < "\u2000" and len(part.text) < 5 and text[: part.start].rstrip()[-1].isdigit()


def _with_a_month(numbers: list[str], month: Meaning, language: Language) -> str:
    """`numbers` has an empty text where the month stands."""
    first, second = filter(None, numbers)
    if len(first) == 4 or (language.order == "YMD" and not numbers[1] and len(second) < 3):
        return f"{second} {month_name(month.number)} {first}"
    return f"{first} {month_name(month.number)} {second}" if numbers[2] or len(second) == 4 else ""
