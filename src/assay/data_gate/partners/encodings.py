"""Helps a person to choose the encoding of a text file. Only a person's choice, now or earlier, is ever used."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from assay.core.errors import AssayError
from assay.data_gate.answers.stored import AnswerStore, UsualEncoding
from assay.data_gate.parsing.headers import headers_in
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.readers import delimited
from assay.data_gate.spelling import plain

ENCODINGS = {
    "gb18030": "Simplified Chinese (GBK, GB18030)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (EUC-KR)",
    "utf-16": "Unicode Text (UTF-16)",
}
# The codes of the punctuation and the everyday characters, in the encodings that give each of them two bytes.
_EVERYDAY = {
    "gb18030": re.compile(rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]"),
    "big5hkscs": re.compile(rb"[\xa1\xa4-\xc5].", re.DOTALL),
    "cp932": re.compile(rb"[\x81-\x83\x88-\x97].", re.DOTALL),
    "cp949": re.compile(rb"[\xa1\xb0-\xc8][\xa1-\xfe]"),
}
# The letters beyond ASCII of some languages. Read in the wrong Latin encoding, a text mixes those of several.
_WESTERN = ("àâçéèêëîïôùûüœ", "äöüßé", "áéíñóúü", "àáâãçéêíóôõú", "àèéìòù", "åäöé", "åæøé")
_CENTRAL = ("áčďéěíňóřšťúůýž", "ąćęłńóśźż", "áéíóöőúüű", "čćđšž", "ăâîşţ", "áäčďéíľňóôšťúýž")
_CELL = re.compile(r'[^,;\t|\r\n"]+')
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_SIGNS = frozenset("€£°\u2013\u2014\u2019“”„«»№\u00a0")
_START = 200_000  # characters that are searched for a profile's headings and choices
_JUDGED = 200  # cells
_SHOWN = 5


class Preview(NamedTuple):
    encoding: str
    cells: list[str]  # some of those that are not ASCII


def previews(contents: bytes, plans: Sequence[ProfilePlan]) -> list[Preview]:
    """Returns one for each encoding that decodes the file, the likeliest first."""
    ranked = []
    for encoding, text in _decodings(contents):
        fit = max((_fit(text, plan) for plan in plans), default=0)
        ranked.append(((fit, _likelihood(text, encoding)), Preview(encoding, _unusual_cells(text)[:_SHOWN])))
    return [preview for _, preview in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def settled(contents: bytes, plans: Sequence[ProfilePlan], store: AnswerStore) -> str:
    """Returns a profile's usual encoding, if each one that gives another text fits it worse, or reads less well."""
    found = set()
    for plan in plans:
        usual = store.get(UsualEncoding, plan.name).name
        text = _decoded(contents, usual) if usual else None
        if text and (fit := _fit(text, plan)):
            rank = (fit, _likelihood(text, usual))
            rivals = ((encoding, other) for encoding, other in _decodings(contents) if other != text)
            if all((_fit(other, plan), _likelihood(other, encoding)) < rank for encoding, other in rivals):
                found.add(usual)
    return found.pop() if len(found) == 1 else ""


def _decoded(contents: bytes, encoding: str) -> str | None:
    with contextlib.suppress(UnicodeError):
        text = contents.decode(encoding)
        # Almost any bytes decode as UTF-16, but a real table has a line break.
        if "\0" not in text and (encoding != "utf-16" or "\n" in text):
            return text
    return None


def _decodings(contents: bytes) -> Iterator[tuple[str, str]]:
    return ((encoding, text) for encoding in ENCODINGS if (text := _decoded(contents, encoding)))


def _fit(text: str, plan: ProfilePlan) -> int:
    """Is 0 without the profile's headings, and grows with each of its choices that the text spells."""
    start = text[:_START]
    try:
        headers_in(delimited.tabs(start.encode(), "", None), [plan], "", is_chosen=True)
    except AssayError:
        return 0
    cells = set(map(plain, _CELL.findall(start)))
    choices = (str(choice) for field in plan.columns.values() for choice in (*field.choices, *field.aliases))
    return 1 + sum(plain(choice) in cells for choice in choices if not choice.isascii())


def _unusual_cells(text: str) -> list[str]:
    lines = (line for line in text.split("\n") if not line.isascii())
    cells = (cell.strip() for line in islice(lines, _JUDGED) for cell in _CELL.findall(line))
    return list(dict.fromkeys(cell[:60] for cell in cells if not cell.isascii()))[:_JUDGED]


def _likelihood(whole: str, encoding: str) -> tuple[float, float]:
    """Returns the share of the words that suit the encoding, and the share of the letters that one alphabet has."""
    text = " ".join(_unusual_cells(whole))
    words = [word for word in _WORD.findall(text) if not word.isascii()]
    share = sum(_word_likelihood(word, encoding) for word in words) / max(1, len(words))
    # Korean always passes for Chinese, but a longer Chinese text never passes for Korean.
    share += 0.01 if encoding == "cp949" and share == 1 and len(text) > 12 else 0
    letters = {letter for letter in text.lower() if letter.isalpha() and not letter.isascii()}
    return share, max(len(letters.intersection(alphabet)) for alphabet in _WESTERN + _CENTRAL) / max(1, len(letters))


def _word_likelihood(word: str, encoding: str) -> float:
    unusual = [character for character in word if not character.isascii()]
    if everyday := _EVERYDAY.get(encoding):
        share = sum(bool(everyday.fullmatch(each.encode(encoding, "replace"))) for each in unusual) / len(unusual)
        return share if len(unusual) == len(word) else share / 2
    letters = "".join(character for character in word if character not in _SIGNS)
    if letters.isascii():
        return 1
    if not letters.isalpha() or not (letters.islower() or letters.isupper() or letters.istitle()):
        return 0
    latin = sum(map(str.isascii, letters))
    if encoding == "cp1251":
        return 0 if latin else 0.5 if letters.isupper() else 0.95
    return 1 if 3 * latin >= len(letters) else 0
