"""Normalizes text, taking out the differences that never change its meaning."""

import re
import unicodedata

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212", "''\"\"-----")
# NFKC would turn 10² into 102, and 1½ into eleven halves.
_NOT_DIGITS = re.compile("([\u00b2\u00b3\u00b9\u00bc-\u00be\u2070-\u209f\u2150-\u215f\u2460-\u24ff]+)")
# Between digits, and as the sign or the point of a number, punctuation has a meaning.
_SEPARATOR = re.compile(r"""(?<!\d)[ ,;:_/·'"()]|[ .,;:_/·'"()](?!\d)|(?<=[^\W\d])[.-](?=\w)|(?<= )-(?= )""")
_NO_VALUE = "tba tbc tbd na nil none null unk unknown other pending"
PLACEHOLDERS = frozenset(_NO_VALUE.split())
PRIVATE_HEADING = re.compile(
    r"\b(?:notes?|remarks?|comments?|memo|private|internal|e-?mail|(?:tele)?phone|tel|telefon|mobile|passport|iban)\b"
    r"|\b(?:(?:be|an)merkung(?:en)?|notiz(?:en)?|kommentare?|remarques?|commentaires?|téléphone|courriel|passeport"
    r"|notas|observaciones|comentarios|teléfono|opmerking(?:en)?|примечани[ея]|телефон)\b"
    r"|备注|电话|手机|邮箱|护照|備註|備考|電話"
)


def plain(text: str) -> str:
    """Returns the text without letter case, width, curly quotes or extra spaces."""
    if not text.isascii():
        parts = _NOT_DIGITS.split(text.translate(_INVISIBLE))
        parts[::2] = [unicodedata.normalize("NFKC", part) for part in parts[::2]]
        text = "".join(parts).translate(_PUNCTUATION)
    return " ".join(text.casefold().split())


def unpunctuated(text: str) -> str:
    """Returns plain text without spaces and punctuation. A short code, such as A/B, loses only points and spaces."""
    bare = _SEPARATOR.sub("", text := plain(text))
    return bare if len(bare) > 3 else re.sub(r"[ .](?!\d)", "", text)


def heading(text: str) -> str:
    return re.sub(r"[\s_-]+", "", plain(text)).rstrip(":*")


def letter_of(column: int) -> str:
    """Returns a column's letters. Column 0 is A."""
    return (letter_of(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def column_of(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1
