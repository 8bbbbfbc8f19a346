"""The remarks that are known to leave a value as it is. Any other may change it, so a person is asked."""

import re
from collections.abc import Iterable

from assay.data_gate.profiles.profile import Field
from assay.data_gate.spelling import plain
from assay.data_gate.values.dates import WEEKDAY
from assay.data_gate.vocabulary import Type

LISTED = "\ue000"  # stands in a token for one of the profile's remarks

_TIME = r"(?:(?:[01]?\d|2[0-3]):[0-5]\d(?: ?[ap]m)?|1?\d ?[ap]m|noon)"
_ANYWHERE = ("please", "pls", "thanks", "thank you", "谢谢")
_BESIDE_A_DATE = (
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


class Remarks:
    """For one field."""

    def __init__(self, field: Field) -> None:
        own = _beside(field)
        unit = [f"(?:{'|'.join(_units(field))})"] if field.type in (Type.INTEGER, Type.DECIMAL) else []
        self._before = _run_of(own)
        self._after = _run_of([*own, *unit])
        listed = sorted(filter(None, (plain(remark).strip(" .,") for remark in field.remarks)), key=len, reverse=True)
        self._listed = re.compile("|".join(map(_as_words, listed)), re.IGNORECASE) if listed else None

    def marked(self, text: str) -> str:
        return self._listed.sub(f" {LISTED} ", text).strip() if self._listed else text

    def are_harmless(self, before: str, after: str) -> bool:
        is_before = not before.strip() or self._before.fullmatch(before.lstrip()) is not None
        return is_before and (after.strip() in ("", ".", "。") or self._after.fullmatch(after) is not None)


def _run_of(phrases: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?:{_GAP}*+(?>(?:{'|'.join([LISTED, *phrases])})(?![a-z])))++{_GAP}*")


def _as_words(remark: str) -> str:
    """So that "net" is not found in "magnet", nor "2nd" in "12nd"."""
    edges = [
        "a-z" if end.isascii() and end.isalpha() else "0-9" if end.isdigit() else LISTED
        for end in (remark[0], remark[-1])
    ]
    return rf"(?<![{edges[0]}]){re.escape(remark)}(?![{edges[1]}])"


def _beside(field: Field) -> list[str]:
    phrases = [*_ANYWHERE, *(_BESIDE_A_DATE if field.type is Type.DATE else ())]
    # Under City, Panama City is not Panama.
    if field.type in (Type.DATE, Type.BOOLEAN) or field.complete:
        phrases += (re.escape(plain(spelling).replace("_", " ").rstrip("?:")) for spelling in field.spellings)
    return phrases


def _units(field: Field) -> list[str]:
    """The words of the heading: rooms under Rooms, and kg under Weight (kg), but not under Price per kg."""
    headings = [re.split(r"\bper\b| / ", plain(spelling).replace("_", " "))[0] for spelling in field.spellings]
    if any(map(_SCALE.search, headings)):  # under Revenue (k EUR), "5 EUR" is not 5
        return [LISTED]
    words = {word for heading in headings for word in re.split(r"[\s,:.()\[\]]+", heading) if word} - _LINKS
    stems = {word.removesuffix("s") if len(word) > 3 else word for word in words if not word[0].isdigit()}
    english = [re.escape(stem) + ("s?" if len(stem) > 1 else "") for stem in sorted(stems, key=len, reverse=True)]
    return [*english, *(_IN_CHINESE[stem] for stem in sorted(stems & _IN_CHINESE.keys()))] or [LISTED]
