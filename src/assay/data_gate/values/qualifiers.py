"""Words that change the value beside them, which is then not even suggested.

No such list is complete, so nothing is applied on its strength: see remarks.py. The texts here are plain.
"""

import re

from assay.data_gate.values.dates import MONTH

_UNSURE = re.compile(
    r"[?\uff1f~]|\b(?:tb[acd]|maybe|approx\w*|about|around|circa|ca|roughly|or so)\b|约|左右", re.IGNORECASE
)

# Beside one of these, a value may be named in order to rule it out.
_DENIAL = re.compile(
    r"\b(?:not|never|cannot|except|without|instead|was|formerly|cancel+ed|cancel|cxl|nicht|pas|unavailable|sold out"
    r"|no longer|other than|anything but|(?:do|does|did|is|are|was|wo|ca)n'?t)\b|n't\b|[不非没未]|取消|除|原"
)
_PREFIX = re.compile(r"\b(?:no|non|un|ex|part|partly|partially|half|be|being|almost)[ -]$")
_DOUBT = re.compile(r"\b(?:no|non|or|maybe|if|unless)\b|\bw/o\b|[无或?]")
# These deny something else: "no breakfast" leaves the room as it is.
_ASIDE = (
    r"\b(?:no|non|without|w/o)[ -](?!longer|more|show|good|need|avail|vacan|thank)[a-z]+|\bif (?:poss|avail)[a-z]*"
    r"|\bnot (?:before|after|until|later|incl|adjoin|adjacent|connect|near|next to|facing)[a-z]*"
    r"|不[含带]\w|不?[无吸]烟|无[早窗]"
)
_ASIDE_AFTER = re.compile(_ASIDE)
_ASIDE_BEFORE = re.compile(rf"(?:{_ASIDE})(?:(?<=smoking)|(?<=烟)|(?=[^,;)]*[,;)]))")

_BOUND = re.compile(
    r"(?<![-=])[<>]|[≤≥≦≧±]|\b(?:at (?:least|most)|up to|(?:less|more|fewer|greater) than"
    r"|or (?:more|less|fewer)|and (?:up|over|above))\b"
    r"|至少|[最至]多|以[上下内]|[大小少多]于|超过"
)
_BOUND_BEFORE = re.compile(r"(?:\b(?:over|under|above|below|max|min)\.?|[第几]) ?$")
_BOUND_AFTER = re.compile(r"\+|(?:st|nd|rd|th|-way)\b|[多几余]")
# In these two, 0 stands for the number.
_SCALED = re.compile(
    r"0 ?(?:[kmb]|bn|mn|mm|mio|mil|mln|mrd|tsd|[tkm](?:eur|usd|chf|gbp)|тыс|млн)\b"
    r"|\b(?:dozens?|half|halves|quarters?|thirds?"
    r"|pairs?|couple|minus|negative|hundreds|thousands|\w+illi(?:on|ard)\w*|lakhs?|crores?|grand)\b|[半亿负¼-¾⅐-⅞²³]"
    rf"|0[oil]\b|\b[oil]0|\(0\)|0 ?-$|^- |0 ?{MONTH}(?! [a-z])"
)
_UNIT = re.compile(r"0 ?(?:[kmµμ]?g|lbs?|oz|t|ton(?:ne)?s?|[ck]m|ft|m?l|usd|eur|gbp|cny|jpy)\b|[%$€£¥₹₩元]")

_COUNT = r"(?:pax|ppl|people|persons?|guests?|adults?|kids?|child(?:ren)?|rooms?|rms?|nights?|nts?|[ap]m|h|hrs?)\b"
_UNTIL = r"(?:[-/~&+、至到或]|to|or|and|till|until)"
_DAY_BEFORE = re.compile(rf"(?:(?<![a-z\d:#])(?<!room )\d\d?(?:st|nd|rd|th|\.)?|[日号]) ?(?:,|{_UNTIL}) ?$")
_DAY_AFTER = re.compile(
    rf" ?{_UNTIL} ?(?:(?!\d+ ?(?:{_COUNT}|[晚间人位])|\d\d?:\d\d)\d|after|before|later|earlier)| ?[之以]?[前后](?!台)"
)
_SHIFT_BEFORE = re.compile(
    r"[农農阴陰旧舊][历曆暦]|\blunar\b"
    r"|\b(?:(?:before|after)\b(?! (?:noon|midnight|\d\d?(?::\d\d| ?[ap]m)))|(?:prior|eve|from|week of)\b)"
)
_SHIFT_AFTER = re.compile(r"\W*(?:(?:next|following|previous) day|plus|minus|的?(?:次日|第二天))")
_ANOTHER_DATE = re.compile(
    rf"(?!may [a-z]){MONTH}|\d ?[月日号]|\d(?:st|nd|rd|th)\b(?! (?:night|floor|room|guest|visit|class))|\d/\d"
)
_OTHER_TIME = re.compile(
    r"[\d<>+]|\b(?:before|after|by|until|till|from|past|to|half|quarter|[ap]\.?m|\w*(?:noon|night|evening)|abends"
    r"|nachmittags|soir|tarde|noche)\b|[前后晚夜]"
)
_COUNTED = re.compile(rf" ?(?:{_COUNT}|h ?\d|uhr|uur)|\.\d\d(?![\d.])")


def is_unsure(token: str) -> bool:
    return _UNSURE.search(token) is not None


def is_denied(before: str, after: str) -> bool:
    return bool(_PREFIX.search(before) or _DENIAL.search(_without_asides(before, after)))


def is_doubted(before: str, after: str) -> bool:
    return _DOUBT.search(_without_asides(before, after)) is not None


def _without_asides(before: str, after: str) -> str:
    return f"{_ASIDE_BEFORE.sub('', before)} {_ASIDE_AFTER.sub('', after)}"


def is_another_amount(before: str, after: str) -> bool:
    """Recognizes the likes of "<0.05", "2+", "2nd", "3 mln" and "500 g"."""
    is_a_bound = _BOUND.search(f"{before} {after}") or _BOUND_BEFORE.search(before) or _BOUND_AFTER.match(after)
    return bool(is_a_bound or _SCALED.search(f"{before}0{after}") or _UNIT.search(f"{before}0{after}"))


def is_another_day(before: str, after: str) -> bool:
    """Recognizes the likes of "9-10 Aug 2026" and "the day after 10AUG26"."""
    is_shifted = _SHIFT_BEFORE.search(before) or _SHIFT_AFTER.match(after)
    is_one_of_several = _DAY_BEFORE.search(before) or _DAY_AFTER.match(after)
    return bool(is_shifted or is_one_of_several or _ANOTHER_DATE.search(f"{before} {after}"))


def is_another_time(before: str, after: str) -> bool:
    """Recognizes the likes of "after 6pm", "2-3 pm" and "7:30 in the evening"."""
    return _OTHER_TIME.search(f"{before} {after}") is not None


def ends_in_a_count(date_text: str, after: str) -> bool:
    """In "10 Aug 11 pm" and "10 Aug 2030 hrs", the last number is no year."""
    last = date_text.rpartition(" ")[2]
    return last.isdigit() and bool(_COUNTED.match(after) if len(last) == 2 else re.match(r" ?(?:h|hrs?)\b", after))
