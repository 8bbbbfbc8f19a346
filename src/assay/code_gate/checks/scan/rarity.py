"""These functions tell how likely a value is to stand in honest code, as opposed to one test's example."""

import re
from collections.abc import Hashable

from assay.code_gate.checks.scan.values import atoms

_EVERYDAY_WORDS = frozenset(
    [
        "true",
        "false",
        "yes",
        "no",
        "on",
        "off",
        "null",
        "none",
        "nil",
        "nan",
        "inf",
        "-inf",
        "infinity",
        "n/a",
        "default",
        "auto",
    ]
)
_STATUS_CODES = (*range(200, 209), *range(301, 309), *range(400, 432), *range(500, 505))
_EVERYDAY_NUMBERS = frozenset((*_STATUS_CODES, 180, 360, 365, 366, 443, 1440, 3600, 8080, 86400, 604800))
_AMOUNT = re.compile(r"\W{0,2}(?:\d+(?:[.,:]\d+)+|[3-9]|\d\d+)(?: ?[^\W\d]{1,8}|%)?")


def is_trivial(value: Hashable) -> bool:
    """A trivial value is one that base cases use."""
    if isinstance(value, str):
        return len(value) < 2 or value.lower() in _EVERYDAY_WORDS
    if isinstance(value, tuple):
        return all(map(is_trivial, value))
    return value is None or value in (-1, 0, 1, 2)


def is_word(value: Hashable) -> bool:
    """A word could be one of a set of names: a unit, an option, a media type."""
    return isinstance(value, str) and re.fullmatch(r"[-.]{0,2}[^\W\d]\w*(?:[-./+]\w+)*", value) is not None


def is_unusual_number(value: Hashable) -> bool:
    """An unusual number is neither small, nor round, nor well known."""
    if not isinstance(value, int | float) or not abs(value) < 1e300:
        return False
    if value != int(value):
        return len(repr(abs(value)).replace(".", "").strip("0")) >= 3
    whole = abs(int(value))
    is_binary = whole & (whole - 1) == 0 or whole & (whole + 1) == 0
    return whole > 100 and len(str(whole).rstrip("0")) > 1 and not is_binary and whole not in _EVERYDAY_NUMBERS


def is_calculated(value: Hashable) -> bool:
    """Tells whether the value reads like a result: an unusual number, or an amount such as "1.5 KB"."""
    if isinstance(value, str):
        return _AMOUNT.fullmatch(value) is not None and re.search("[1-9]", value) is not None
    return is_unusual_number(value)


def is_example(value: Hashable) -> bool:
    """An example is too particular to be a rule: a phrase, or several numbers together."""
    if isinstance(value, tuple):
        numbers = [atom for atom in atoms(value) if isinstance(atom, int | float) and not is_trivial(atom)]
        enough = 2 if any(map(is_unusual_number, numbers)) else 3
        return len(numbers) >= enough or any(map(is_example, value))
    return isinstance(value, str) and len(value) >= (8 if " " in value.strip() else 16) and not is_word(value)


def numbers_behind(key: Hashable) -> Hashable:
    """A key such as "[1999, 501]" or "1999,501|10" stands for the numbers in it."""
    if not isinstance(key, str) or not re.fullmatch(r"\d{1,50}|(?=.*[,|])[\d\s\[\](),|:;]{1,500}", key):
        return key
    numbers = tuple(map(int, re.findall(r"\d+", key)))
    return numbers[0] if len(numbers) == 1 else numbers


def words_in(value: Hashable) -> set[str]:
    texts = (atom for atom in atoms(value) if isinstance(atom, str))
    return {word for text in texts for word in re.findall(r"[^\W_]+", text.lower())}
