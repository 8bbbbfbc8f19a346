"""The data gate's states, reasons and format versions. Schemas, messages and the skill's text are made from them."""

from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum

VERSIONS = {
    "observation": "assay.observation/1",
    "role": "assay.role/1",
    "reason": "assay.reason/1",
    "recovery": "assay.recovery/1",
    "view": "assay.view/1",
}

Value = str | int | Decimal | date | time | bool  # a datetime is a date
Scalar = str | int | float | bool  # a value as JSON holds it

# The kinds of value in an expression, as messages name them.
NUMBER = "a number"
TEXT = "text"
DATE = "a date"
DATETIME = "a date and time"
TIME = "a time"
TRUTH = "true or false"


class Permission(StrEnum):
    RECOVERABLE = "recoverable"
    LOCKED = "locked"
    REVIEW_ONLY = "review_only"


class CellState(StrEnum):
    RESOLVED = "RESOLVED"
    UNRESOLVED = "UNRESOLVED"
    MISSING = "MISSING"
    CONFLICT = "CONFLICT"
    NOT_APPLICABLE = "NOT_APPLICABLE"


class Origin(StrEnum):
    PARSER = "PARSER"
    RULE_RECOVERED = "RULE_RECOVERED"
    AGENT_RECOVERED = "AGENT_RECOVERED"
    HUMAN = "HUMAN"
    PROFILE_DERIVED = "PROFILE_DERIVED"


# The colour key, on the pages and in an Excel result.
COLOUR_KEY: dict[str, str] = {
    Origin.RULE_RECOVERED: "Corrected automatically",
    Origin.AGENT_RECOVERED: "Filled in by an AI",
    Origin.HUMAN: "A person's answer, new or remembered",
    Origin.PROFILE_DERIVED: "Calculated from other cells",
    "UNREAD": "Could not be read or calculated",
}


class SheetStatus(StrEnum):
    BASELINE = "BASELINE"
    BASELINE_WITH_REVIEW = "BASELINE_WITH_REVIEW"
    RECOVERED = "RECOVERED"
    RECOVERED_WITH_REVIEW = "RECOVERED_WITH_REVIEW"
    RECOVERY_NOT_APPLICABLE = "RECOVERY_NOT_APPLICABLE"

    @classmethod
    def of(cls, is_recovered: bool, needs_review: bool) -> "SheetStatus":
        return cls(("RECOVERED" if is_recovered else "BASELINE") + ("_WITH_REVIEW" if needs_review else ""))


class Reason(StrEnum):
    """Why a field is in its state."""

    READ = "READ"
    EMPTY = "EMPTY"
    DOES_NOT_APPLY = "DOES_NOT_APPLY"
    NOT_A_NUMBER = "NOT_A_NUMBER"
    NOT_A_WHOLE_NUMBER = "NOT_A_WHOLE_NUMBER"
    AMBIGUOUS_NUMBER = "AMBIGUOUS_NUMBER"
    NOT_A_DATE = "NOT_A_DATE"
    AMBIGUOUS_DATE = "AMBIGUOUS_DATE"
    DATE_AS_NUMBER = "DATE_AS_NUMBER"
    NOT_A_TIME = "NOT_A_TIME"
    AMBIGUOUS_TIME = "AMBIGUOUS_TIME"
    UNCLEAR_ZONE = "UNCLEAR_ZONE"
    NO_PERCENT_SIGN = "NO_PERCENT_SIGN"
    INEXACT_UNIT = "INEXACT_UNIT"
    NOT_A_BOOLEAN = "NOT_A_BOOLEAN"
    UNKNOWN_CHOICE = "UNKNOWN_CHOICE"
    PATTERN_MISMATCH = "PATTERN_MISMATCH"
    OUT_OF_RANGE = "OUT_OF_RANGE"
    CONFLICTING_VALUES = "CONFLICTING_VALUES"
    ERROR_CELL = "ERROR_CELL"
    UNCALCULATED_FORMULA = "UNCALCULATED_FORMULA"
    STRUCK_OUT = "STRUCK_OUT"
    STRUCK_ROW = "STRUCK_ROW"
    HIDDEN_ROW = "HIDDEN_ROW"
    TOTAL_OR_NOTE = "TOTAL_OR_NOTE"
    OTHER_HEADER = "OTHER_HEADER"
    OTHER_UNIT = "OTHER_UNIT"
    LOST_DIGITS = "LOST_DIGITS"
    MERGED_AMOUNT = "MERGED_AMOUNT"
    SWAPPED_DATE = "SWAPPED_DATE"
    AMBIGUOUS_CENTURY = "AMBIGUOUS_CENTURY"
    INPUT_UNREAD = "INPUT_UNREAD"
    DERIVE_FAILED = "DERIVE_FAILED"
    CHECK_FAILED = "CHECK_FAILED"
    BUSINESS_MERGE_REQUIRED = "BUSINESS_MERGE_REQUIRED"
    KEY_IN_OTHER_SHEET = "KEY_IN_OTHER_SHEET"
    UNREAD_TABLE = "UNREAD_TABLE"
    UNREADABLE_SHEET = "UNREADABLE_SHEET"
    RENAMED_HEADER = "RENAMED_HEADER"


REASONS = {
    Reason.READ: "it has one reading",
    Reason.EMPTY: "the cell is empty",
    Reason.DOES_NOT_APPLY: "the cell says that the field does not apply",
    Reason.NOT_A_NUMBER: "it is not just a number",
    Reason.NOT_A_WHOLE_NUMBER: "it is not a whole number",
    Reason.AMBIGUOUS_NUMBER: "its separator could mark decimals or thousands; decimal_mark in the profile settles that",
    Reason.NOT_A_DATE: "it is not just a date with its year, in an order that the profile allows",
    Reason.AMBIGUOUS_DATE: "its day and month could be either way round; date_order in the profile settles that",
    Reason.DATE_AS_NUMBER: "it is a count of days; format the column as dates, and save the sheet again",
    Reason.NOT_A_TIME: "it has no time of day, or more than that",
    Reason.AMBIGUOUS_TIME: "it says neither am nor pm, where other cells do",
    Reason.UNCLEAR_ZONE: "its day or hour depends on which time zone is meant",
    Reason.NO_PERCENT_SIGN: "it has no percent sign, so it could be a share or a number of per cent",
    Reason.INEXACT_UNIT: "it would have to be rounded in the column's unit",
    Reason.NOT_A_BOOLEAN: "it is neither yes nor no",
    Reason.UNKNOWN_CHOICE: "it is none of the choices",
    Reason.PATTERN_MISMATCH: "it does not fit the field's pattern",
    Reason.OUT_OF_RANGE: "it is outside the field's range",
    Reason.CONFLICTING_VALUES: "the lines of one row give different values",
    Reason.ERROR_CELL: "the cell holds a spreadsheet error",
    Reason.UNCALCULATED_FORMULA: "its formula was saved without a result; open the workbook, and save it again",
    Reason.STRUCK_OUT: "some or all of its text is struck out",
    Reason.STRUCK_ROW: "every cell of the row has struck-out text",
    Reason.HIDDEN_ROW: "the row is hidden",
    Reason.TOTAL_OR_NOTE: "the row looks like a total or a footnote",
    Reason.OTHER_HEADER: "the row seems to belong to another table, with a header of its own",
    Reason.OTHER_UNIT: "it is shown in another currency or unit than the rest of its column",
    Reason.LOST_DIGITS: "a spreadsheet may have cut off its last digits; format the column as text, and fill it again",
    Reason.MERGED_AMOUNT: "one number is merged over several rows, and may be each row's or their sum",
    Reason.SWAPPED_DATE: "a spreadsheet seems to have swapped day and month: dates after the 12th are still text",
    Reason.AMBIGUOUS_CENTURY: "its two-digit year could be in either century; max in the profile settles that",
    Reason.INPUT_UNREAD: "a field that it is derived from has no value yet",
    Reason.DERIVE_FAILED: "its expression gives no value of its type",
    Reason.CHECK_FAILED: "a check of the profile fails",
    Reason.BUSINESS_MERGE_REQUIRED: "several rows have the same key",
    Reason.KEY_IN_OTHER_SHEET: "a row of another sheet has the same key",
    Reason.UNREAD_TABLE: "some rows were not read",
    Reason.UNREADABLE_SHEET: "the file could not be read with any profile",
    Reason.RENAMED_HEADER: "a column seems to have a new header, and is not read until a person confirms that",
}

# A person keeps or drops such a row.
DOUBTS = (Reason.STRUCK_ROW, Reason.HIDDEN_ROW, Reason.TOTAL_OR_NOTE, Reason.OTHER_HEADER)
# What the cell's text alone does not show. Only a person answers for these.
MARKS = frozenset(
    {
        Reason.ERROR_CELL,
        Reason.UNCALCULATED_FORMULA,
        Reason.STRUCK_OUT,
        Reason.OTHER_UNIT,
        Reason.LOST_DIGITS,
        Reason.MERGED_AMOUNT,
        Reason.SWAPPED_DATE,
        Reason.AMBIGUOUS_CENTURY,
        *DOUBTS,
    }
)


class PatchFault(StrEnum):
    """Why a single patch was rejected."""

    MALFORMED_PATCH = "MALFORMED_PATCH"
    UNKNOWN_FIELD = "UNKNOWN_FIELD"
    LOCKED_FIELD = "LOCKED_FIELD"
    UNUSED_FIELD = "UNUSED_FIELD"
    WRONG_OWNER = "WRONG_OWNER"
    UNKNOWN_EVIDENCE = "UNKNOWN_EVIDENCE"
    REPEATED_ANSWER = "REPEATED_ANSWER"
    NULL_ANSWER = "NULL_ANSWER"
    WRONG_MODE = "WRONG_MODE"
    UNKNOWN_REF = "UNKNOWN_REF"
    OUTSIDE_SCHEMA = "OUTSIDE_SCHEMA"
    CHECK_FAILED = "CHECK_FAILED"


FAULTS = {
    PatchFault.MALFORMED_PATCH: "it does not have the keys and types of a patch",
    PatchFault.UNKNOWN_FIELD: "its field_id is not that of a task in the request",
    PatchFault.LOCKED_FIELD: "the field is locked, derived, history, or for a person alone",
    PatchFault.UNUSED_FIELD: "the result does not use the field",
    PatchFault.WRONG_OWNER: "its owner is not the task's",
    PatchFault.UNKNOWN_EVIDENCE: "it cites evidence that its task does not have",
    PatchFault.REPEATED_ANSWER: "the task is answered more than once",
    PatchFault.NULL_ANSWER: "it is a CANDIDATE with no ref and no value",
    PatchFault.WRONG_MODE: "it gives a ref or a value where its task or its status takes none",
    PatchFault.UNKNOWN_REF: "its ref is not among the task's candidates",
    PatchFault.OUTSIDE_SCHEMA: "its value is outside the task's schema",
    PatchFault.CHECK_FAILED: "its value makes a check of the profile fail",
}


def as_text(value: Value | None) -> str:
    """Returns the one spelling that a value has in exports, stored answers and hashes."""
    if isinstance(value, Decimal):
        return text if "E" not in (text := str(value)) else format(value, "f")
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.isoformat()
    return "" if value is None else str(value)
