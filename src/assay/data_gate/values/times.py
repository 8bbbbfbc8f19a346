"""Times of day as people write them. The texts here are plain."""

import re
from collections.abc import Iterator
from datetime import time, timedelta, timezone
from typing import NamedTuple

_MORNING = ("上午", "早上", "凌晨", "午前", "오전")
_CLOCK = re.compile(
    rf"""(?:(?P<period>{"|".join(_MORNING)}|下午|中午|晚上|晚|午後|오후)[ ]?)?
    (?:(?<=\d)(?P<iso>t)|(?<![\d:+])(?<!\d[./]))(?P<hour>\d\d?)
    (?:
        (?:(?P<dot>\.)|:|(?(iso)|(?!)))(?P<minute>[0-5]\d)
        (?:(?(dot)\.|:?)(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{{1,9}}))?)?(?(dot)(?![./-]\d))
      | [ ]?(?:h|uhr|[時时点點시])[ ]?(?P<spelt>[0-5]?\d(?=[分분])|[0-5]\d|半)[分분]?
        (?:[ ]?(?P<seconds>[0-5]?\d)[秒초])?
      | [ ]?[時时点點시][整钟]?
      | (?(iso)|(?=[ ]?(?:[ap]\.?[ ]?m|h|uhr|uur|o'clock)\b))
    )(?![\d:])
    (?:[ ]?(?P<half>[ap])\.?[ ]?m\b\.?)?(?P<word>[ ]?(?:h|hrs?|uhr|uur|o'clock)\b)?
    (?:[ ]?(?P<utc>z\b|utc|gmt))?
    # Without more to go by, 10:00-12:00 is a span of time.
    (?:(?P<sign>[ ]?\+|[ ]-(?=\d{{4}})|(?(utc)[ ]?-|(?(iso)-|(?(second)[ ]?-|(?!)))))
       (?P<hours>1[0-4]|0\d|(?(utc)\d|(?!)))(?::?(?P<minutes>00|30|45))?(?![\d:]))?
    |\b(?:12[ ])?(?P<named>noon|midday|midnight)\b""",
    re.VERBOSE | re.ASCII,
)
_LINK = re.compile(r"(?:\b(?:at|um|à|a las?|às|alle|ore|om|kl|klo|godz|в|о)\.?|[@,-]) ?$")  # noqa: RUF001
ZONE_NAME = re.compile(r"[ (]*(?:[a-z][sd]t|(?:[cew]e|a[cekw]|nz)[sd]t|[cew][ea]t|[ecmp]t|hkt|sgt|msk)\b\)?")


class Clock(NamedTuple):
    """A time of day, and the text around it."""

    time: time
    before: str
    after: str
    is_dotted: bool = False  # 10.08 may as well be a day and a month, or a number
    is_either_half: bool = False  # 2:30 is in the night only if the sheet counts 24 hours
    has_half: bool = False

    @property
    def rest(self) -> str:
        return f"{_LINK.sub('', self.before).rstrip(' ,')} {self.after.lstrip(' ,')}".strip()


def clocks_in(text: str) -> list[Clock]:
    """Returns each time of day in the text, the likeliest first."""
    return sorted(_clocks(text), key=lambda clock: (clock.is_dotted, len(clock.after)))


def _clocks(text: str) -> Iterator[Clock]:
    for match in _CLOCK.finditer(text):
        before = text[: match.start()]
        after = text[match.end() :]
        if match["named"]:
            yield Clock(time(0 if match["named"] == "midnight" else 12), before, after)
        elif (hour := _hour(match)) is not None:
            minute = 30 if match["spelt"] == "半" else int(match["minute"] or match["spelt"] or 0)
            second = int(match["second"] or match["seconds"] or 0)
            microsecond = int((match["fraction"] or "").ljust(6, "0")[:6])
            has_half = bool(match["half"] or match["period"])
            yield Clock(
                time(hour, minute, second, microsecond, _zone(match)),
                before,
                after,
                is_dotted=bool(match["dot"]) and not (has_half or match["word"]),
                is_either_half=not (has_half or match["iso"] or match["hour"][0] == "0") and hour <= 12,
                has_half=has_half,
            )


def _hour(match: re.Match[str]) -> int | None:
    hour = int(match["hour"])
    period = match["period"]
    if hour > 23 or (hour == 12 and period in ("晚", "晚上", "上午")):  # noon or midnight, and of which day?
        return None
    if match["half"] == "a" or period in _MORNING:
        return hour % 12 if hour <= 12 else None
    if period == "中午":
        return hour + 12 if hour < 3 else hour
    if period in ("晚", "晚上") and hour < 5:
        return None
    return hour % 12 + 12 if match["half"] or period else hour


def _zone(match: re.Match[str]) -> timezone | None:
    if not match["utc"] and not match["sign"]:
        return None
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(-offset if "-" in (match["sign"] or "") else offset)


def may_be_another_day(clock: time) -> bool:
    """Says whether a time's zone leaves it open on which day it falls."""
    if (offset := clock.utcoffset()) is None:
        return False
    if offset:
        return (timedelta(hours=clock.hour, minutes=clock.minute) - offset).days != 0
    # Programs store local times in UTC. From 8 to 16 o'clock, it is the same day from California to China.
    return not (8 <= clock.hour < 16 or clock.hour == clock.minute == clock.second == 0)
