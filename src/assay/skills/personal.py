"""Finds personal data that has a shape. Names and street addresses have none."""

import re
from collections.abc import Callable, Iterator

from assay.skills.urls import is_reserved

# Not within a word, a hash or a decimal fraction. Chinese text has no spaces to go by.
_START = r"(?<![A-Za-z0-9])(?<![0-9]\.)"
_END = r"(?![A-Za-z0-9]|\.[0-9])"
_MAIL = re.compile(r"(?<![\w.%+-])[\w.%+-]{1,64}@((?:[a-z0-9-]{2,63}\.){1,8}[a-z]{2,24})\b", re.ASCII | re.IGNORECASE)
_NO_DOMAIN = re.compile(r"self\..*|.*\.(?:png|jpe?g|gif|svg|webp|css|js|json|md|txt|ya?ml|service)", re.IGNORECASE)
_LABEL = r"[\"']? ?[:=]? ?[\"']?"


def _digits(text: str) -> list[int]:
    return [int(digit) for digit in text if digit.isdigit()]


def _is_card(text: str) -> bool:
    """Applies Luhn's check."""
    return sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(reversed(_digits(text)))) % 10 == 0


def _is_resident_id(text: str) -> bool:
    """Applies the check of ISO 7064, MOD 11-2."""
    return sum((10 if digit in "Xx" else int(digit)) << at for at, digit in enumerate(reversed(text))) % 11 == 1


def _is_iban(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1


def _has_digits(least: int) -> Callable[[str], bool]:
    return lambda text: least <= len(_digits(text)) <= 15


_PHONE = "a phone number"
_NUMBERS: list[tuple[str, str, Callable[[str], bool]]] = [
    (_PHONE, r"\+(?!\d{4}-\d\d-\d\d)[1-9](?:[ ()-]{0,2}\d){7,14}", _has_digits(10)),
    (_PHONE, r"1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]\d{4})|0\d{2,3}-[2-9]\d{6,7}", bool),
    (_PHONE, r"(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}", bool),
    (_PHONE, rf"(?i:tel\.?|(?:tele)?phone|mobile|fax){_LABEL}\(?\d(?:[ ().-]{{0,2}}\d){{6,14}}", _has_digits(7)),
    (_PHONE, rf"(?:电话|手机)号?码?{_LABEL}\(?\d(?:[ ()-]{{0,2}}\d){{6,14}}", _has_digits(7)),
    ("a Chinese resident id", r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]", _is_resident_id),
    (
        "a card number",
        r"(?:[3-6]\d|2[2-7])\d\d(?:\d{11,15}|(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{5})(?!-[0-9a-f]{4})",
        _is_card,
    ),
    ("a bank account's IBAN", r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?", _is_iban),
    ("a US social security number", r"(?<!-)(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}(?!-\d)", bool),
    ("a passport number", rf"(?i:passport(?:[ _]?(?:no\.?|number))?|护照号?码?){_LABEL}[A-Z]{{0,2}}\d{{7,9}}", bool),
]
_COMPILED = [(what, re.compile(f"{_START}(?:{shape}){_END}", re.ASCII), is_one) for what, shape, is_one in _NUMBERS]


def personal_data_in(text: str) -> Iterator[tuple[re.Match[str], str]]:
    for match in _MAIL.finditer(text) if "@" in text else ():
        if not is_reserved(match[1]) and not _NO_DOMAIN.fullmatch(match[1]):
            yield match, "an e-mail address"
    for what, shape, is_one in _COMPILED:
        yield from ((match, what) for match in shape.finditer(text) if is_one(match[0]))
