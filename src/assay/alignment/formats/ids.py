"""This module tells an id from other words with digits in them."""

import re
import unicodedata

from assay.alignment.specification import ItemKind

_TOKEN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z][A-Za-z0-9]*+(?:[-_.][A-Za-z0-9]++)*+")
_USUAL = re.compile(r"(?:req|n?fr|sc|us|ac|br|ec(?!2$))(?![a-z])|[RF]\d", re.IGNORECASE)
_ANY = re.compile(r"[A-Z][A-Z0-9]*[-_]")
_OTHER = re.compile(
    # Standards and products, then what a specification numbers besides its requirements.
    r"(?:UTF|UCS|ISO|IEC|IEEE|RFC|PEP|ECMA|ANSI|FIPS|NIST|GB|EN|DIN|SHA|MD|AES|RSA|HMAC|CRC|TLS|SSL|HTTPS?|CVE|CWE|WCAG"
    r"|GPT|GPL|COVID|UTC|GMT|X|TC|UT|ADR|DD|DEC|TASK|RISK|BUG|OQ|Q|CHK)(?:[-_]?\d|-[A-Z]+-\d)"
    r"|(?:Q[1-4]|FY|JAN|FEB|MAR|APR|MAY|JUNE?|JULY?|AUG|SEPT?|OCT|NOV)-(?:19|20)\d\d$|.*\.[a-z]{2,4}$"
)
_CRITERION = re.compile(r"(?:^|[-_.])(?:AC|AS(?=[-_]?\d)|CRIT)(?![A-Z])", re.IGNORECASE)
_EDGE_CASE = re.compile(r"(?:^|[-_.])(?:EC|EDGE)(?![A-Z])", re.IGNORECASE)
_DASHES = str.maketrans("\u2010\u2011\u2013", "---")
_DIGIT = re.compile(r"\d")
_OPENING = re.compile(r"(?:\d+(?:\.\d+)*\.?\s+)?(?:(?i:requirement)\s+|需求\s*)?[^\w(\"']*")
_SEPARATOR = re.compile(
    r"[\]】`]*(?:\s*(?P<mark>[:\uff1a·|、\u2014\u2013]+|[-.)](?!\S))\s*|\s+|$|(?=[(\uff08])|(?<=】))"
)
_MENTION = re.compile(
    r"(?:is|are|was|were|and|or|to|through|has|have|had|covers?|depends|requires|says|applies|maps|replaces|also|now)\s"
    r"|[,\uff0c/&~→↔⇒]|[-=]>|\.\.\w|[和与及的已是至]\s*[A-Z]+-|[的已是]|依赖于"
)


def normalised(text: str) -> str:
    """Replaces full-width letters and typographic hyphens with what a test would type."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES)


def is_id(word: str) -> bool:
    is_shaped = len(word) <= 60 and _TOKEN.fullmatch(word) and _DIGIT.search(word)
    return bool(is_shaped and (_USUAL.match(word) or _ANY.match(word)) and not _OTHER.match(word))


def ids_in(text: str) -> tuple[str, ...]:
    return tuple(word for word in _TOKEN.findall(normalised(text)) if is_id(word))


def is_only_ids(text: str) -> bool:
    """Tells whether the text only refers to things, and says nothing of its own."""
    words = _TOKEN.findall(text)
    is_numbered = bool(words) and all(_DIGIT.search(word) or word.startswith("test_") for word in words)
    return is_numbered and not any(map(str.isalpha, _TOKEN.sub("", text)))


def kind_of(name: str) -> ItemKind:
    if _CRITERION.search(name):
        return ItemKind.CRITERION
    return ItemKind.EDGE_CASE if _EDGE_CASE.search(name) else ItemKind.REQUIREMENT


def leading_id(text: str, *, needs_mark: bool = False) -> tuple[str, str] | None:
    """Returns the id that `text` defines, and the rest of the text."""
    start = opening.end() if (opening := _OPENING.match(text)) else 0
    token = _TOKEN.match(text[start : start + 61].translate(_DASHES))
    if not token or not is_id(name := token[0]) or not (separator := _SEPARATOR.match(text, start + len(name))):
        return None
    rest = text[separator.end() :]
    is_marked = separator["mark"] or re.match(r"[(\uff08\[][^:\uff1a]*[:\uff1a]", rest) or text.startswith(("[", "【"))
    if is_only_ids(rest) or (not separator["mark"] and _MENTION.match(rest)) or (needs_mark and not is_marked):
        return None
    return None if separator["mark"] == "、" and ids_in(rest[:20]) else (name, rest)
