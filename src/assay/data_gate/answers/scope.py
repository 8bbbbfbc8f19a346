"""Decides whether an answer is about a token, wherever it stands, or about one cell."""

from assay.data_gate.answers.stored import VERDICTS
from assay.data_gate.column_types.base import class_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.spelling import PLACEHOLDERS, plain
from assay.data_gate.values.numerals import spelt_numbers
from assay.data_gate.values.similarity import words_of
from assay.data_gate.vocabulary import MARKS, Reason

# Nothing about the token alone says what these cells should hold.
ABOUT_THE_CELL = {*MARKS, *VERDICTS, Reason.EMPTY, Reason.CONFLICTING_VALUES, Reason.OUT_OF_RANGE, Reason.CHECK_FAILED}
_ABOUT_THE_COLUMN = {Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER, Reason.DATE_AS_NUMBER}
_POINTERS = frozenset({"see", "same", "ditto", "above", "below", "ask", "later"})


def names_a_value(field: Field, reason: Reason, token: str) -> bool:
    """Says whether the token means the same in another sheet. "two" does; "tbd", "see mail" and 03/04/26 do not."""
    words = words_of(token)
    if reason in ABOUT_THE_CELL | _ABOUT_THE_COLUMN or "".join(words) in PLACEHOLDERS or _POINTERS.intersection(words):
        return False
    if class_of(field.type).is_word:
        return bool(words)
    return any(map(str.isdigit, token)) or any(spelt_numbers(plain(token)))
