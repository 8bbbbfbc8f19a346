"""This module reads how much a requirement is said to matter."""

import re

from assay.alignment.formats.ids import normalised
from assay.alignment.specification import Priority

_NAMES = {
    Priority.MUST: "must shall critical required mandatory essential blocker highest m p0 必须 必需 关键 紧急 最高",
    Priority.SHOULD: "should high recommended important s p1 应当 应该 重要 高",
    Priority.MAY: "may medium med low lowest could optional nice won wont c w p2 p3 p4 可以 可选 中 低",
}
_BY_NAME = {name: priority for priority, names in _NAMES.items() for name in names.split()}
_FIRST_WORD = re.compile(r"[^\W_]+")
_LABELLED = re.compile(r"(?:\bpriority|优先级)\s*[:\uff1a]\s*(\w+)", re.IGNORECASE)
_TAGGED = re.compile(r"[(\uff08\[](P\d|must|should|may|could|optional|可选)(?:[- ]have)?[)\uff09\]]", re.IGNORECASE)
# Capitals outrank ordinary words. A small "may" is too often no permission at all.
_VERBS = (
    (re.compile(r"(?<![A-Za-z])(?:MUST|SHALL|MAY NOT)(?![A-Za-z])|必须|不得|禁止|不可以"), Priority.MUST),
    (re.compile(r"(?<![A-Za-z])SHOULD(?![A-Za-z])|应当|应该"), Priority.SHOULD),
    (re.compile(r"(?<![A-Za-z])MAY(?![A-Za-z])|可以"), Priority.MAY),
    (re.compile(r"\b(?:must|shall)\b", re.IGNORECASE), Priority.MUST),
    (re.compile(r"\bshould\b", re.IGNORECASE), Priority.SHOULD),
)


def named(value: str) -> Priority | None:
    """Reads the value of a priority's own field, such as `high`, `Must have` or `P0`."""
    word = _FIRST_WORD.search(normalised(value))
    return _BY_NAME.get(word[0].lower()) if word else None


def stated(text: str) -> Priority | None:
    label = _LABELLED.search(text) or _TAGGED.search(text)
    return named(label[1]) if label else None


def implied(name: str, text: str) -> Priority:
    usual = Priority.SHOULD if re.match(r"(?:SC|US)[-_\d]", name) else Priority.MUST
    return stated(text) or next((priority for verb, priority in _VERBS if verb.search(text)), usual)
