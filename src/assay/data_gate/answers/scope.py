"""Decides whether an answer is about a token, wherever it stands, or about one cell."""

import re

from assay.data_gate.answers.stored import VERDICTS
from assay.data_gate.column_types.base import class_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.spelling import PLACEHOLDERS, plain
from assay.data_gate.values.number_words import has_a_number_word
from assay.data_gate.values.similarity import words_of
from assay.data_gate.vocabulary import MARKS, Reason

# Nothing about the token alone says what these cells should hold.
ABOUT_THE_CELL = {*MARKS, *VERDICTS, Reason.EMPTY, Reason.CONFLICTING_VALUES, Reason.OUT_OF_RANGE, Reason.CHECK_FAILED}
_ABOUT_THE_COLUMN = {Reason.AMBIGUOUS_DATE, Reason.AMBIGUOUS_NUMBER, Reason.DATE_AS_NUMBER}
BETWEEN_CELLS = " | "  # in the token of a whole row
_SENTENCE = re.compile(r"\S(?:\s+\S+){3}|[\u3400-\u9fff]{8}")
# Words that put the value off, or point to where it is.
_POINTERS = re.compile(
    r"\b(?:see|same|ditto|idem|above|below|ask|later|previous|as before|usual|as per|refer|attach\w*"
    r"|e-?mail|mail|call|phone"
    r"|to be|to (?:follow|confirm|advise)|follows?|await\w*|pending|unknown|unsure|undecided|not (?:yet|sure|known)"
    r"|on request|any|whatever|t\.?b\.?[acd]|x{2,}|siehe|folgt|offen|unbekannt|wie|voir|confirmer|définir|inconnue?"
    r"|ver|véase|confirmar|definir|pendiente|desconocid[oa]|vedi|definire|confermare|zie|volgt|onbekend)\b"
    r"|[待未不][定确知详明]|同[上前]|见|見|稍后|另行|邮件|随便"
)


def is_a_footnote(reason: Reason, token: str) -> bool:
    """Says whether a row is one sentence and nothing else. A partner repeats such a row under each of its tables."""
    return reason is Reason.TOTAL_OR_NOTE and BETWEEN_CELLS not in token and _SENTENCE.search(token) is not None


def names_a_value(field: Field, reason: Reason, token: str) -> bool:
    """Says whether the token means the same in another sheet. "two" does; "tbd", "see mail" and 03/04/26 do not."""
    words = words_of(token)
    if reason in ABOUT_THE_CELL | _ABOUT_THE_COLUMN or "".join(words) in PLACEHOLDERS or _POINTERS.search(plain(token)):
        return False
    if class_of(field.type).is_word:
        return bool(words)
    return any(map(str.isdigit, token)) or has_a_number_word(plain(token))
