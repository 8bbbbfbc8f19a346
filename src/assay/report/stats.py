"""The words and the periods that `assay stats` and its page share."""

from datetime import date, timedelta
from math import ceil

from msgspec import Struct

from assay.core.wording import counted
from assay.tasks.stats.figures import Checked, Durations, Interruptions, Stats

RESULTS = ("approved", "rejected", "unanswered", "withdrawn")
_MOST_BARS = 45


class Bar(Struct):
    first: date
    last: date
    checked: int = 0
    caught: int = 0
    interruptions: int = 0

    @property
    def label(self) -> str:
        return day(self.first) if self.first == self.last else f"{day(self.first)} to {day(self.last)}"


def bars_of(stats: Stats) -> list[Bar]:
    """Divides the period into days, or into whole weeks if it is long. The last bar ends today."""
    start = stats.since.date()
    end = stats.until.date()
    if stats.days and (end - start).days > 366:  # empty years would squeeze all the rest
        start = stats.days[0].date
    length = (end - start).days + 1
    step = 1 if length <= _MOST_BARS else 7 * ceil(length / _MOST_BARS / 7)
    bars = [
        Bar(end - timedelta(min(back + step, length) - 1), end - timedelta(back)) for back in range(0, length, step)
    ]
    for figures in stats.days:
        bar = bars[(end - figures.date).days // step]
        bar.checked += figures.checked
        bar.caught += figures.caught
        bar.interruptions += figures.interruptions
    return bars[::-1]


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{hours / 24:,.0f} days"
    return f"{hours} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")


def describe_checked(checked: Checked) -> str:
    parts = [counted(checked.turns, "turn"), f"{counted(checked.runs, 'run')} of check or verify"]
    return ", ".join([*parts, counted(checked.others, "other case")] if checked.others else parts)


def describe_results(interruptions: Interruptions) -> str:
    return ", ".join(f"{count:,} {result}" for result in RESULTS if (count := getattr(interruptions, result)))


def describe_spread(times: Durations) -> str:
    if times.median_seconds is None or times.longest_seconds is None:
        return "not recorded" if times.not_recorded else ""
    spread = f"median {duration(times.median_seconds)}, longest {duration(times.longest_seconds)}"
    return f"{spread}; not recorded for {times.not_recorded:,}" if times.not_recorded else spread


def caveats(stats: Stats) -> list[str]:
    notes = []
    if stats.is_shortened:
        notes.append(f"The period has too many entries, so the figures start at {stats.since:%Y-%m-%d %H:%M} UTC.")
    if stats.unreadable:
        notes.append(f"Left out as damaged or dated in the future: {counted(stats.unreadable, 'entry', 'entries')}.")
    return notes
