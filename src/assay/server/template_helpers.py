"""Functions that the templates call."""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from assay.core.outcome import Outcome
from assay.core.wording import counted
from assay.ledger.entry import Entry, EntryKind
from assay.project.dates import in_utc
from assay.report.page import TONES

_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))
_OUTCOME_TONES = {outcome.value: TONES[outcome.exit_code] for outcome in Outcome}
_SEVERITY_TONES = {"CRITICAL": "bad", "P0": "bad", "P1": "wait"}


class _CaseQuestion(Struct):
    conflict: str


class _DecisionBody(Struct):
    decision: _CaseQuestion


def question_in(entry: Entry) -> str:
    """Returns what a decision was about, which its summary leaves out, or "" if the entry is damaged."""
    if entry.kind != EntryKind.DECISION:
        return ""
    try:
        return msgspec.json.decode(entry.body, type=_DecisionBody).decision.conflict
    except (msgspec.DecodeError, ValueError, RecursionError):
        return ""


def ago(date: datetime) -> str:
    seconds = int((datetime.now(UTC) - in_utc(date)).total_seconds())
    return next((f"{counted(seconds // size, unit)} ago" for size, unit in _UNITS if seconds >= size), "just now")


def tone(word: str) -> str:
    """Returns the CSS class for an outcome or a severity."""
    return _OUTCOME_TONES.get(word) or _SEVERITY_TONES.get(word, "none")
