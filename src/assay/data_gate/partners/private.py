"""Tells a column of categories from one that may identify people.

No list holds the world's names, so this asks the other way round: words count as possible names unless most of a
column's values have an everyday word for a kind, a state or a thing. A header can only add to the suspicion.
"""

import re
import unicodedata
from collections.abc import Collection
from functools import cache
from importlib.resources import files

from babel import Locale

from assay.data_gate.spelling import PLACEHOLDERS, plain

_EMAIL = re.compile(r"[\w.+-]@[\w-]+\.\w")
_PHONE = re.compile(
    r"(?<![\w.,])(?:\+\d(?:[ ()./-]{0,2}\d){7,}|\(?0\d(?:[ ()/-]{0,2}\d){6,}|0\d(?:\.\d\d){4}|\d{10,}"
    r"|\(?\d{2,4}\)?[ .-]\d{3,4}[ .-]\d{4}|\d{3,4}-\d{4})(?![\d.,])"
)
_CODE = re.compile(r"[A-Z]{0,3}[-/ ]?\d+[A-Z]{0,3}|[B-DF-HJ-NP-TV-XZ]{2,5}|[A-Z][+-]?")
_LETTERS = re.compile(r"[^\W\d_]+")
_ENDING = re.compile(
    r"\w{3}(?:[lptvz]ed|[ai]ble|tion|ment|ware|zimmer|iert)\b|.[房间間室型类類色部品费費票餐]$|^[已未待]|ルーム"
)
# These are everyday words, and people's names too. They count for neither side.
_SURNAMES = (
    "black brown gold gray green grey king queen silver white west north pink blau grün rot hoch rojo"
    " bank banks cash card small light good fair ready lake river rivers waters pine oak oaks"
    " steel glass cotton brass bolt nail cable box drum pack fish salt lemon apple plum beer coffee butters sample"
    " monday friday clement constable khaled javed naved"
)
_COUNTRY_NAMES = "chad china france georgia india ireland israel jordan kenya mali"
_ALSO_NAMES = frozenset(f"{_SURNAMES} {_COUNTRY_NAMES}".split())
_BESIDE_A_NAME = frozenset({"adult", "family", "group", "infant", "member", "senior", "staff", "student"})
_PEOPLE = re.compile(
    r"(?:(?:first|last|full|family|given|lead|guest|customer|client|passenger|employee|patient|contact) ?)?name"
    r"|surname|(?:lead )?(?:guest|passenger)|customer|client|employee|patient|driver|contact|person"
    r"|(?:vor|nach)name|kunde|gast|mitarbeiter|fahrer|(?:pré)?nom(?: du client)?|nombre|apellidos?|cliente|(?:cog)?nome"
    r"|фио|фамилия|имя|(?:客人|客户|旅客)?姓名|客人|客户|联系人|入住人|氏名|이름"
)
_LONGEST_NAME = 5  # words


def has_contacts(values: Collection[str]) -> bool:
    """Says whether a fair part of the values hold an e-mail address or a phone number."""
    return 5 * sum(map(is_a_contact, values)) >= max(1, len(values))


def is_a_contact(value: str) -> bool:
    return bool(_EMAIL.search(text := plain(value)) or _PHONE.search(text))


def heads_people(title: str) -> bool:
    return _PEOPLE.fullmatch(plain(title).replace("_", " ").rstrip(":* ")) is not None


def may_be_names(values: Collection[str]) -> bool:
    telling = [value for value in values if not set(_words(value)) <= _ALSO_NAMES | PLACEHOLDERS]
    if not telling:
        return any(map(_words, values))
    return 2 * sum(map(_names_a_kind, telling)) <= len(telling)


def is_everyday(value: str) -> bool:
    """Says whether the value is made of everyday words alone, so that it is no typo."""
    words = _words(value)
    is_known = " ".join(words) == plain(value) and all(_is_known(word) or word in _ALSO_NAMES for word in words)
    return is_known or plain(value) in _countries()


def _names_a_kind(value: str) -> bool:
    text = plain(value)
    if _CODE.fullmatch(value) or text in _countries():
        return True
    words = _words(value)
    others = [word for word in words if not (_is_known(word) or _ENDING.search(word) or word in _ALSO_NAMES)]
    if len(others) > 1 and len(words) <= _LONGEST_NAME:  # as in "Anna Meyer (paid)"
        return False
    return any(word not in others and word not in _ALSO_NAMES | _BESIDE_A_NAME for word in words) or (
        not others and not _ALSO_NAMES.issuperset(words)
    )


def _words(value: str) -> list[str]:
    return _LETTERS.findall(unicodedata.normalize("NFC", plain(value)))


def _is_known(word: str) -> bool:
    return word in _everyday_words() or (len(word) > 4 and word.removesuffix("s") in _everyday_words())


@cache
def _everyday_words() -> frozenset[str]:
    return frozenset(plain(files(__package__).joinpath("everyday_words.txt").read_text("utf-8")).split())


@cache
def _countries() -> frozenset[str]:
    return frozenset(map(plain, Locale("en").territories.values()))
