"""The data gate's terms in everyday words."""

from datetime import date, datetime

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import APART, DROP, KEEP, MERGE, NO, YES, ReviewFlag
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.review_queue import ReviewGroup
from assay.data_gate.vocabulary import Reason, Value, as_text

MAX_TYPED = 2000
VERDICTS = {KEEP: "Keep it", DROP: "Drop it", MERGE: "Merge them into one", APART: "Leave them apart"}
VERDICTS |= {YES: "Yes, it is the same column", NO: "No, it is another column"}
QUESTIONS = {
    Reason.RENAMED_HEADER: "Has this heading changed?",
    Reason.UNREADABLE_SHEET: "A file that could not be read",
    Reason.UNREAD_TABLE: "Can these rows be left out?",
    Reason.BUSINESS_MERGE_REQUIRED: "Are these rows the same?",
    Reason.KEY_IN_OTHER_SHEET: "Are these rows the same?",
}
_REASONS = {
    Reason.AMBIGUOUS_CENTURY: "its two-digit year could be in either century",
    Reason.AMBIGUOUS_NUMBER: "its separator could mark decimals or thousands",
    Reason.AMBIGUOUS_DATE: "its day and month could be either way round",
    Reason.NOT_A_DATE: "it is not just a date with its year",
    Reason.DATE_AS_NUMBER: "it is a count of days, not a date",
    Reason.PATTERN_MISMATCH: "it is not written the way this column should be",
    Reason.OUT_OF_RANGE: "it is outside the range that is allowed",
    Reason.DERIVE_FAILED: "it cannot be calculated from the other cells",
}


def title_of(name: str, field: Field | None) -> str:
    return field.spellings[0] if field and field.spellings else name.replace("_", " ").capitalize()


def unambiguous(value: Value) -> str:
    """Writes a date or a number so that it has only one reading."""
    if isinstance(value, datetime):
        return f"{value.day} {value:%B %Y}, {value.timetz()}"
    if isinstance(value, date):
        return f"{value.day} {value:%B %Y}"
    return f"{text}, with decimals" if "." in (text := as_text(value)) else text


def why(flag: ReviewFlag) -> str:
    if flag.reason is Reason.UNREADABLE_SHEET:
        return flag.message.partition(" → ")[0]  # the rest is for a terminal
    if flag.reason is Reason.BUSINESS_MERGE_REQUIRED:
        return flag.message.replace("have the same key", "share it")
    if flag.reason is Reason.CHECK_FAILED and flag.context:
        return f"{flag.message}. If this cell is right, give the same value again, and you are asked about the other"
    return _REASONS.get(flag.reason, flag.message)


def problem_with(value: str | None, group: ReviewGroup) -> str:
    """Says why the group cannot take this answer, if it cannot."""
    advice = f"Give {expected_input(group.field)}." if group.field else "Choose one of the answers."
    if value == "":
        return advice
    if value and len(value) > MAX_TYPED:
        return f"That is longer than {MAX_TYPED:,} characters."
    try:
        group.read(value)
    except AssayError:
        return f"“{value}” does not fit. {advice}" if value else advice
    return ""


def expected_input(field: Field) -> str:
    if field.type is Type.CHOICE:
        return f"one of the {len(field.choices):,} choices"
    column_type = column_type_of(field)
    low, high = column_type.bounds
    limits = [f"{word} {bound}" for word, bound in (("at least", low), ("at most", high)) if bound is not None]
    shape = [f"in the pattern {field.pattern}"] if field.pattern else []
    return ", ".join([column_type.description, *limits, *shape])
