"""Reads dates that people or other machines wrote."""

import contextlib
import re
import unicodedata
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_date(written: str) -> date:
    """Raises ValueError, with the cause, for one that is no date or could be two."""
    text = re.sub(r"[ t]\d{1,2}:\d\d.*", "", unicodedata.normalize("NFKC", written[:60]).strip().lower())
    numbers = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    named = [at for at, month in enumerate(_MONTHS, 1) if month in text]
    years = [int(number) for number in numbers if len(number) == 4]
    rest = [int(number) for number in numbers if len(number) < 3]
    readings = set()
    if len(years) == 1 and len(named) + len(rest) == 2 and len(numbers) == 1 + len(rest):
        orders = [(*named, *rest)] if named or len(numbers[0]) == 4 else [tuple(rest), tuple(rest[::-1])]
        for month, day in orders:
            with contextlib.suppress(ValueError):
                readings.add(date(years[0], month, day))
    if len(readings) != 1:
        problem = f"could be {' or '.join(sorted(map(str, readings)))}" if readings else "is no date with a full year"
        raise ValueError(f"{written[:60]!r} {problem}; write it as 2027-01-05")
    return readings.pop()


def in_utc(moment: datetime) -> datetime:
    """A pushed entry may leave out its time zone, or have one that takes it off the calendar."""
    return moment.astimezone(UTC) if moment.tzinfo and MINYEAR < moment.year < MAXYEAR else moment.replace(tzinfo=UTC)
