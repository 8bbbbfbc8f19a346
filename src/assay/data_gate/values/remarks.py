"""The remarks that are known to leave a value as it is. Any other may change it, so a person is asked."""

import re
from collections.abc import Iterable

from assay.data_gate.spelling import plain
from assay.data_gate.values.dates import WEEKDAY

LISTED = "\ue000"  # stands in a token for one of the profile's remarks

_TIME = r"(?:(?:[01]?\d|2[0-3]):[0-5]\d(?: ?[ap]m)?|1?\d ?[ap]m|noon)"
_ANYWHERE = ("please", "pls", "thanks", "thank you", "谢谢")
BESIDE_A_DATE = (
    r"arr(?:ival|iving|ives?)?|eta|late|early|[ap]m|morning|afternoon|evening|on|the|晚到|[上下]午|晚上",
    rf"(?:(?:at|after|before|by) )?{_TIME}",
    WEEKDAY.pattern,
)
_IN_CHINESE = {"room": "间|间房|間", "night": "晚", "day": "天", "guest": "人|位", "adult": "人|位", "kg": "公斤|千克"}
# These say how a heading's other words go together, and are no unit.
_LINKS = frozenset({"of", "in", "no", "or", "and", "to", "min", "max", "half"})
_SCALE = re.compile(
    r"\b(?:k|mn|mln|mio|bn|tsd|thousands?|[mb]illions?|1?,?000s?)\b|[千万亿](?![克米瓦])"
    r"|(?:[$€£¥]|\b(?:usd|eur|gbp|chf|cny|jpy)) ?m\b|\bm ?(?:[$€£¥]|(?:usd|eur|gbp|chf|cny|jpy)\b)"
)
_GAP = r"(?:[\s,;:.!()\[\]、。]|(?<= )-(?= ))"


Remark = tuple[str, str]  # the text before a value, and the text after it


class Remarks:
    def __init__(self, listed: Iterable[str], beside: Iterable[str] = (), after: Iterable[str] = ()) -> None:
        """Takes the profile's `listed` remarks, and patterns for what may stand `beside` a value or only `after` it."""
        phrases = [*_ANYWHERE, *beside]
        self._before = _run_of(phrases)
        self._after = _run_of([*phrases, *after])
        listed = sorted(filter(None, (plain(remark).strip(" .,") for remark in listed)), key=len, reverse=True)
        self._listed = re.compile("|".join(map(_as_words, listed)), re.IGNORECASE) if listed else None

    def marked(self, text: str) -> str:
        return self._listed.sub(f" {LISTED} ", text).strip() if self._listed else text

    def are_harmless(self, before: str, after: str) -> bool:
        is_before = not before.strip() or self._before.fullmatch(before.lstrip()) is not None
        return is_before and (after.strip() in ("", ".", "。") or self._after.fullmatch(after) is not None)


def _run_of(phrases: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?:{_GAP}*+(?>(?:{'|'.join([LISTED, *phrases])})(?![a-z])))++{_GAP}*")


def _as_words(remark: str) -> str:
    """Returns a pattern that does not find "net" in "magnet", nor "2nd" in "12nd"."""
    return rf"(?<![{_same_class(remark[0])}]){re.escape(remark)}(?![{_same_class(remark[-1])}])"


def _same_class(character: str) -> str:
    if character.isdigit():
        return "0-9"
    return "a-z" if character.isascii() and character.isalpha() else LISTED


def heading_phrases(spellings: Iterable[str]) -> list[str]:
    return [re.escape(plain(spelling).replace("_", " ").rstrip("?:")) for spelling in spellings]


def units_in(spellings: Iterable[str]) -> str:
    """Returns a pattern for a heading's words: rooms under Rooms, and kg under Weight (kg) but not Price per kg."""
    headings = [re.split(r"\bper\b| / ", plain(spelling).replace("_", " "))[0] for spelling in spellings]
    if any(map(_SCALE.search, headings)):  # under Revenue (k EUR), "5 EUR" is not 5
        return LISTED
    words = {word for heading in headings for word in re.split(r"[\s,:.()\[\]]+", heading) if word} - _LINKS
    stems = {word.removesuffix("s") if len(word) > 3 else word for word in words if not word[0].isdigit()}
    english = [re.escape(stem) + ("s?" if len(stem) > 1 else "") for stem in sorted(stems, key=len, reverse=True)]
    return "|".join([*english, *(_IN_CHINESE[stem] for stem in sorted(stems & _IN_CHINESE.keys()))]) or LISTED
