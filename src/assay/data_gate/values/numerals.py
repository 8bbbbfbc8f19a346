"""Numbers in words, in English and Chinese."""

import re
from collections.abc import Iterator
from decimal import Decimal

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
ENGLISH_UNITS = {word: at for at, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
ENGLISH_TENS = dict(
    zip(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], range(20, 100, 10), strict=True)
)
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6}
_WORD = "|".join([*ENGLISH_UNITS, *ENGLISH_TENS, *_SCALES])
_ENGLISH = re.compile(rf"\b(?:{_WORD})(?:(?:[ -]|(?:(?<=hundred)|(?<=thousand)) and )(?:{_WORD})\b)*\b")

_HAN = {digit: at % 10 for at, digit in enumerate("零一二三四五六七八九〇壹贰叁肆伍陆柒捌玖")} | dict.fromkeys(
    "两兩俩", 2
)
_HAN_SCALES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000, "万": 10**4, "萬": 10**4}
CHINESE = re.compile(f"[{''.join((*_HAN, *_HAN_SCALES))}]+")


def spelt_numbers(text: str) -> Iterator[tuple[Decimal | None, re.Match[str]]]:
    """Yields each run of number words with its value, or with None if it is not one number, as "two three" is."""
    for run in (*_ENGLISH.finditer(text), *CHINESE.finditer(text)):
        number = _english(re.findall(r"\b(?!and)\w+", run[0])) if run.re is _ENGLISH else chinese(run[0])
        yield None if number is None else Decimal(number), run


def _english(words: list[str]) -> int | None:
    total = group = 0
    room = 100  # what may still be added to the group
    for word in words:
        if word == "hundred" and group < 100:
            group = (group or 1) * 100
            room = 100
        elif word in _SCALES:
            total += (group or 1) * _SCALES[word]
            group = 0
            room = 100
        elif (number := (ENGLISH_UNITS | ENGLISH_TENS)[word]) < room:
            group += number
            room = 10 if word in ENGLISH_TENS else 0
        else:
            return None
    return total + group


def chinese(run: str) -> int | None:
    total = group = 0
    digit: int | None = None
    last = 0  # the last scale, unless a zero has followed it
    for character in run:
        if character in _HAN:
            if digit:
                return None  # 两三 is "two or three"
            digit = _HAN[character]
            last = last if _HAN[character] else 0
        elif (last := _HAN_SCALES[character]) == 10**4:
            if not group and not digit:
                return None
            total = (group + (digit or 0)) * last
            group = 0
            digit = None
        elif digit or last == 10:
            group += (digit or 1) * last
            digit = None
        else:
            return None
    return total + group + (digit or 0) * max(1, last // 10)  # 三百五 is 350
