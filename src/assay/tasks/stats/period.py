"""Reads the start of a period, as a person writes it."""

import re
from datetime import UTC, datetime, time, timedelta

from assay.core.errors import AssayError
from assay.project.dates import read_date

DEFAULT_PERIOD = "30d"
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_EXAMPLES = "give a span such as 12h, 30d or 8w, or a date such as 2027-01-05"


def start_of(written: str, now: datetime) -> datetime:
    try:
        if span := re.fullmatch(r"(\d{1,9}) ?([hdw])", written.strip().lower()):
            start = now - timedelta(**{_UNITS[span[2]]: int(span[1])})
        else:
            start = datetime.combine(read_date(written), time(), UTC)
    except (ValueError, OverflowError):
        raise AssayError(f"{written[:60]!r} is not the start of a period", _EXAMPLES) from None
    if start >= now:
        raise AssayError(f"the period since {written[:60]!r} has not begun", _EXAMPLES)
    return start
