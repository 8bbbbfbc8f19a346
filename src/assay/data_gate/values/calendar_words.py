"""The names of months and weekdays in many languages, from the Unicode CLDR through Babel."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from rapidfuzz.distance import OSA

from assay.data_gate.spelling import plain

_MAIN = (
    "de de_AT fr es es_419 it pt pt_PT nl sv da nb nn fi is pl cs sk sl hr bs sr sr_Latn bg mk ru uk be el tr ro hu"
    " et lv lt ca gl eu sq ga cy mt zh zh_Hant ja ko"
)
_FURTHER = "id ms fil vi th hi bn mr gu ta te kn ml pa ne ur ar ar_SY ar_DZ he fa ka hy az kk uz sw af"
# What people put around a day, beyond the words of the CLDR's own patterns.
_LINKS = {
    "en": "the of on at st nd rd th ad",
    "de": "am den dem der ten um",
    "fr": "le er e eme a",
    "es": "el de del dia o a la las",
    "it": "il del o alle ore",
    "pt": "em de dia o as a",
    "nl": "op e de ste om",
    "sv": "den a e kl",
    "da": "den d kl",
    "nb": "den kl",
    "fi": "klo",
    "pl": "dnia r roku go o godz",
    "cs": "dne v ve",
    "hr": "u godine g",
    "ru": "года год го е в",  # noqa: RUF001
    "uk": "року го о об",  # noqa: RUF001
    "be": "года у",  # noqa: RUF001
    "bg": "в",
    "ro": "la ora",
    "tr": "saat",
    "el": "η ης",
}
_ENGLISH = (
    "january february march april may june july august september october november december",
    "monday tuesday wednesday thursday friday saturday sunday",
)
_ROMAN = "i ii iii iv v vi vii viii ix x xi xii"
WORD = re.compile(r"\d+|[^\d\s.,/'\[\]()@:\u060c\u3001\u3002\u05f3-]+")
_LITERAL = re.compile(r"'([^']*)'|[A-Za-z]+|\{\d\}|([^'A-Za-z{]+)")

Phrase = tuple[str, ...]


class Meaning(NamedTuple):
    kind: Literal["month", "weekday", "link", "period"]
    number: int = 0
    is_inexact: bool = False


class Language:
    def __init__(self, name: str, order: str, *, is_main: bool = True) -> None:
        self.name = name
        self.order = order  # of a date in digits, if its speakers agree on one
        self.is_main = is_main
        self.phrases: dict[Phrase, set[Meaning]] = defaultdict(set)
        self._starts: dict[Phrase, set[Meaning]] = defaultdict(set)
        self.add(Meaning("link"), _LINKS.get(name.partition("_")[0], "").split())

    def add(self, meaning: Meaning, names: Iterable[str]) -> None:
        for phrase in map(words_in, names):
            if phrase and not "".join(phrase).isdigit():
                self.phrases[phrase].add(meaning)
            if meaning.kind in ("month", "weekday") and phrase and not phrase[0].isdigit():
                shortest = 2 if meaning.kind == "month" and not phrase[0].isascii() else 3
                for end in range(shortest, len(phrase[0]) + (meaning.kind == "weekday")):
                    self._starts[phrase[0][:end],].add(meaning._replace(is_inexact=True))

    def meanings(self, phrase: Phrase) -> set[Meaning]:
        return self.phrases.get(phrase) or self._starts.get(phrase) or set()

    def months_like(self, word: str) -> set[Meaning]:
        """Finds a month that is misspelt, has another ending, or is joined to the word before it."""
        slips = (len(word) > 4) + (len(word) > 6)
        near = (
            meanings
            for (name, *more), meanings in self.phrases.items()
            if len(name) > 4 and not more
            if OSA.distance(word, name) <= slips or (word > "\u0e00" and word.endswith(name))
        )
        return {
            meaning._replace(is_inexact=True) for meanings in near for meaning in meanings if meaning.kind == "month"
        }


def folded(text: str) -> str:
    """Returns plain text with ASCII digits, and without the accents of Latin, Greek and Cyrillic letters."""
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)).translate(
        {0x131: "i", 0x142: "l", 0xB0: "o"}
    )
    return re.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFC", bare))


def words_in(text: str) -> Phrase:
    return tuple(WORD.findall(folded(plain(text))))


@cache
def english() -> Language:
    """Most sheets need no other language, and so no Babel."""
    language = Language("en", "")
    for number, name in enumerate(_ENGLISH[0].split(), 1):
        language.add(Meaning("month", number), [name, name[:3], *(["sept"] if number == 9 else [])])
    for number, name in enumerate(_ENGLISH[1].split()):
        language.add(Meaning("weekday", number), [name, name[:3]])
    return language


@cache
def main_languages() -> list[Language]:
    return [english(), *(_from_babel(name, is_main=True) for name in _MAIN.split())]


@cache
def further_languages() -> list[Language]:
    roman = Language("roman", "", is_main=False)
    for number, name in enumerate(_ROMAN.split(), 1):
        roman.phrases[name,].add(Meaning("month", number))
    return [*(_from_babel(name, is_main=False) for name in _FURTHER.split()), roman]


def _from_babel(name: str, *, is_main: bool) -> Language:
    from babel import Locale

    locale = Locale.parse(name)
    order = "".join(dict.fromkeys(re.findall("[dMy]", locale.date_formats["short"].pattern))).upper()
    language = Language(name, order, is_main=is_main)
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, month in locale.months[context][width].items():
                language.add(Meaning("month", number), [month])
        for width in ("wide", "abbreviated", "short"):
            for number, day in locale.days[context][width].items():
                language.add(Meaning("weekday", number), [day, day.partition("-")[0]])
    language.add(Meaning("month", 3), ["mrz", "maerz"] if name.startswith("de") else [])  # Excel writes Mrz
    periods = locale.day_periods["format"]
    language.add(
        Meaning("period"), (periods[width].get(half, "") for width in ("wide", "abbreviated") for half in ("am", "pm"))
    )
    patterns = (*locale.date_formats.values(), *locale.datetime_formats.values(), *locale.time_formats.values())
    language.add(Meaning("link"), (word for pattern in patterns for word in _literals(pattern)))
    return language


def _literals(pattern: Any) -> Iterator[str]:
    for quoted, bare in _LITERAL.findall(str(pattern)):
        yield from words_in(quoted or bare)


def names_a_half_of_the_day(text: str) -> bool:
    """Says whether the text has some language's am or pm."""
    words = words_in(text)
    every = [*main_languages(), *further_languages()] if words else []
    phrases = [words[start:end] for start in range(len(words)) for end in range(start + 1, start + 3)]
    return any(Meaning("period") in language.meanings(phrase) for phrase in phrases for language in every)
