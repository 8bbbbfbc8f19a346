"""Splits a task into words, and finds phrases in it. Chinese has no spaces, so each character is a word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]|\d+|[^\W\d_{_HAN}]+|[,;:!?\n\u3002]|\.(?!\w)")
_PUNCTUATION = frozenset(",;:!?\n\u3002.")
_GAP = 14  # how far a * reaches, in Chinese characters; a word of any other script takes three
_ENDINGS = [
    (re.compile(ending), base)
    for ending, base in (
        (r"(?<=\w[^s])s$", ""),
        (r"(s|x|z|ch|sh)es$", r"\1"),
        (r"ie[sd]$", "y"),
        (r"(?<=\w{3})(ed|ing)$", ""),
        (r"(?<=\w\w)(ed|ing)$", "e"),
        (r"(\w)\1(ed|ing)$", r"\1"),
    )
]
_IRREGULAR = {"wrote": "write", "written": "write", "built": "build", "chose": "choose", "analyses": "analysis"}


class Span(NamedTuple):
    start: int
    end: int
    whole: bool = True  # no * in it skipped a word


def normalize(text: str) -> str:
    """Folds width and case, and turns traditional Chinese characters into simplified ones."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_simplified())


@lru_cache(maxsize=1 << 14)
def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(normalize(text)))


def is_han(word: str) -> bool:
    return "\u3400" <= word <= "\u9fff"


def is_punctuation(word: str) -> bool:
    return word in _PUNCTUATION


def base_forms(word: str) -> set[str]:
    """Returns what the word may be an inflection of. Stemming both sides instead would find "news" in "new"."""
    if word.isdigit():
        return {word, "0"}  # in a phrase, 0 is any number: "gb 0" finds GB50016 and not 16 GB
    spellings = {word, re.sub(r"(?<=\w{3})is(e[sd]?|ing|ations?)$", r"iz\1", word), _IRREGULAR.get(word, word)}
    return spellings | {ending.sub(base, spelling) for spelling in spellings for ending, base in _ENDINGS}


class TaskText:
    def __init__(self, text: str) -> None:
        self.words = tuple(_WORD.findall(normalize(text)))
        self.barriers = {at for at, word in enumerate(self.words) if is_punctuation(word)}  # no * reaches over these
        self._places: dict[str, set[int]] = defaultdict(set)
        known = {word: base_forms(word) for word in set(self.words)}
        for at, word in enumerate(self.words):
            for base in known[word]:
                self._places[base].add(at)

    def find(self, phrase: str) -> Iterator[Span]:
        """In a phrase, a|b is either word, and * is a few words or none."""
        first, *rest = phrase.strip("* ").split() or [""]
        openings = (words for choice in first.split("|") if (words := words_of(choice)))
        for start in sorted({at for words in openings for at in self._places.get(words[0], ())}):
            ends = dict.fromkeys(self._after(first, start), True)
            for part in rest:
                ends = self._advance(ends, part)
            if ends:
                yield Span(start, min(ends), ends[min(ends)])

    def quote(self, span: Span) -> str:
        words = self.words[span.start : span.end]
        return "".join(word if is_han(word) else f" {word} " for word in words).replace("  ", " ").strip()

    def _advance(self, ends: dict[int, bool], part: str) -> dict[int, bool]:
        if part == "*":
            return {far: False for end in ends for far in self._reach(end)} | ends
        return {after: whole for end, whole in ends.items() for after in self._after(part, end)}

    def _after(self, part: str, start: int) -> Iterator[int]:
        for words in map(words_of, part.split("|")):
            if all(at in self._places.get(word, ()) for at, word in enumerate(words, start)):
                yield start + len(words)

    def _reach(self, at: int) -> Iterator[int]:
        left = _GAP
        while left > 0 and at < len(self.words) and at not in self.barriers:
            left -= 1 if is_han(self.words[at]) else 3
            at += 1
            yield at


@cache
def _simplified() -> dict[int, str]:
    lines = (Path(__file__).with_name("words") / "traditional.txt").read_text(encoding="utf-8").splitlines()
    return {ord(pair[0]): pair[1] for line in lines if not line.startswith("#") for pair in line.split()}
