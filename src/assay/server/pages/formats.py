"""Addresses, titles, times and tones, as the templates need them."""

from datetime import UTC, datetime
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.ledger.entry import Entry, EntryKind
from assay.project.dates import in_utc
from assay.report.page import TONES

_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))
_OUTCOME_TONES = {one.value: TONES[one.exit_code] for one in Outcome}
_SEVERITY_TONES = {"CRITICAL": "bad", "P0": "bad", "P1": "wait"}


class _CaseQuestion(Struct):
    conflict: str


class _DecisionBody(Struct):
    decision: _CaseQuestion


def question_in(entry: Entry) -> str:
    """What a decision was about, which its summary leaves out. A damaged entry is still listed."""
    try:
        return msgspec.json.decode(entry.body, type=_DecisionBody).decision.conflict * (
            entry.kind == EntryKind.DECISION
        )
    except (msgspec.DecodeError, ValueError, RecursionError):
        return ""


def address(path: str, name: str = "", /, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value})
    return path + f"/{quote(name, safe='')}" * bool(name) + f"?{given}" * bool(given)


def address_of(entry: Entry, origin: str) -> str:
    return address("/decisions" if entry.kind == EntryKind.DECISION else "/ledger", entry.id, origin=origin)


def stamp(date: datetime) -> str:
    return f"{in_utc(date):%Y-%m-%d %H:%M} UTC"


def ago(date: datetime) -> str:
    seconds = int((datetime.now(UTC) - in_utc(date)).total_seconds())
    return next((f"{counted(seconds // size, unit)} ago" for size, unit in _UNITS if seconds >= size), "just now")


def tone(word: str) -> str:
    """Of an outcome or a severity."""
    return _OUTCOME_TONES.get(word) or _SEVERITY_TONES.get(word, "none")


FOR_TEMPLATES = {one.__name__: one for one in (question_in, address, address_of, stamp, ago, tone, counted)}
