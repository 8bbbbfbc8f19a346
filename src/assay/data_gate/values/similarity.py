"""Decides whether a text misspells, abbreviates or contains a choice. Being the nearest is never enough."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, islice, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA, Postfix, Prefix

from assay.data_gate.spelling import PLACEHOLDERS, plain
from assay.data_gate.vocabulary import Value

MAX_TOKEN = 1000
_NEAREST = 12
_HAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # one of these is a word, and another one is another word
# A sign can be all that tells two choices apart: A+ and A-, C and C#.
_WORD = re.compile(
    rf"[{_HAN}]|\d+(?:[.,:/-]\d+)+|\d+x(?=[a-z]{{3}})|[^\W_{_HAN}]+|[+#<>=%$]|(?<=\w)-(?!\w)|(?<!\w)-(?=\d)"
)
_ROMAN = re.compile("x{0,3}(?:ix|iv|v?i{0,3})")
_LABEL = re.compile(rf"\d+|\b[a-z]$|[{_HAN}+#<>=%$]|-$")  # another one of these is never a slip
_DOUBLED = re.compile(r"(.)(?=\1)")
_LOOK_ALIKES = str.maketrans("015i", "olsl")
_CONSONANTS = re.compile("[^aeiou]*")

Words = tuple[str, ...]


class _Spelling(NamedTuple):
    value: Value
    text: str
    words: Words
    codes: frozenset[str]  # its words in capitals, such as ICU


def words_of(text: str) -> Words:
    return tuple(_WORD.findall(_folded(text)))


def around(text: str, used: Collection[int]) -> tuple[str, str]:
    """Returns the text before the first of the `used` words, and the text after it without any of them."""
    places = count()
    before, _, after = _WORD.sub(lambda word: "\0" if next(places) in used else word[0], _folded(text)).partition("\0")
    return before, after.replace("\0", "")


def _has_no_wrong_letter(text: str, choice: str) -> bool:
    if len(text) > len(choice):
        return _DOUBLED.sub("", text) == _DOUBLED.sub("", choice)
    return not Counter(text) - Counter(choice)


def _folded(text: str) -> str:
    text = plain(text).replace("'", "").replace("&", " and ")
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))


class _Branch:
    """The choices that start with the same words."""

    def __init__(self) -> None:
        self.ending: list[_Spelling] = []
        self.next: dict[str, _Branch] = defaultdict(_Branch)


class Choices:
    def __init__(self, spellings: Mapping[str, Value], heading: str = "") -> None:
        """A word of the column's `heading` tells no choice from another: under Room, each is a room."""
        self._common = set(words_of(heading))
        self._meanings: dict[str, set[str]] = {}
        self._all = [_spelling(text, value) for text, value in spellings.items() if words_of(text)]
        self._texts = [choice.text for choice in self._all]
        self._by_initials: dict[str, list[_Spelling]] = defaultdict(list)
        self._by_word: dict[str, list[_Spelling]] = defaultdict(list)
        for choice in self._all:
            self._by_initials[_initials(choice.words)].append(choice)
            for word in set(choice.words):
                self._by_word[word].append(choice)

    def only_fit(self, token: str) -> Value | None:
        """Returns the one choice that the whole token misspells or abbreviates."""
        text = _folded(token)
        words = words_of(token)
        if not words or len(text) > MAX_TOKEN or text.endswith("?") or "".join(words) in PLACEHOLDERS:
            return None
        near = self._near(text)
        misspelt = [choice for choice in near if _is_garbled(text, choice.text) or self._is_misspelt(words, choice)]
        misspelt = [choice for choice in misspelt if not _is_identifier(choice.text)]
        fits = {choice.value for choice in (*misspelt, *self._abbreviated(words))}
        if fits:  # one that is as near, though it does not fit, may still be what was meant
            distance = min((OSA.distance(text, choice.text) for choice in misspelt), default=1)
            fits |= {choice.value for choice in near if OSA.distance(text, choice.text) <= distance}
        return fits.pop() if len(fits) == 1 else None

    def only_nearest(self, token: str) -> Value | None:
        """Returns the likeliest choice that is a slip away. The token may be another word, so it is only suggested."""
        text = _folded(token)
        if len(text) < 3 or "".join(words_of(token)) in PLACEHOLDERS:
            return None
        near = process.extract(text, self._texts, scorer=OSA.distance, score_cutoff=1 + (len(text) > 8), limit=_NEAREST)
        nearest = {self._all[at].value: spelling for spelling, distance, at in near if distance == near[0][1]}
        # Of several, a letter that is dropped, doubled or swapped is a likelier slip than one particular wrong letter.
        nearest = {
            value: spelling for value, spelling in nearest.items() if _has_no_wrong_letter(text, spelling)
        } or nearest
        if len(nearest) != 1:
            return None
        value, spelling = nearest.popitem()
        return value if _LABEL.findall(spelling) == _LABEL.findall(text) else None

    def has(self, words: Words) -> bool:
        return any(spelling.words == words for spelling in self._by_initials.get(_initials(words), ()))

    def only_paraphrase(self, token: str) -> Value | None:
        """Returns the one choice that the token gives by its initials, in another order, or without the heading."""
        words = words_of(token)
        if not "".join(words).isalpha() or "".join(words) in PLACEHOLDERS or "?" in _folded(token):
            return None
        telling = sorted(word for word in words if word not in self._common)
        rarest = min((self._by_word.get(word, []) for word in telling), key=len, default=[])
        fits = {
            choice.value
            for choice in rarest
            if sorted(word for word in choice.words if word not in self._common) == telling
        }
        if re.fullmatch(r"(?:[A-Z]\.?){2,}", token.strip()):
            fits |= {choice.value for choice in self._by_initials.get("".join(words), ())}
        fits |= {choice.value for choice in rarest if fits and set(telling) <= set(choice.words)}
        return fits.pop() if len(fits) == 1 else None

    def within(self, token: str) -> Iterator[tuple[Value, range]]:
        """Yields each choice that a run of the token's words spells, misspells or abbreviates."""
        words = words_of(token)
        for start in range(len(words)):
            branches = [self._tree]
            end = start
            while branches and end < len(words):
                meant = self._meant_by(words[end])
                end += 1
                branches = [branch.next[word] for branch in branches for word in branch.next.keys() & meant]
                fitting = (
                    choice for branch in branches for choice in branch.ending if self._fits(words[start:end], choice)
                )
                yield from ((choice.value, range(start, end)) for choice in fitting)

    def points_elsewhere(self, word: str, value: Value) -> bool:
        """Says whether a word belongs to other choices only, as "twin" does in "Deluxe King / Twin"."""
        meant = {known for known in self._meant_by(word) if known == word or (len(word) > 2 and _shortens(word, known))}
        owners = (choice for known in meant for choice in self._by_word[known])
        return bool(meant) and not meant & self._common and all(choice.value != value for choice in owners)

    def shortlist(self, token: str, size: int) -> list[Value]:
        text = _folded(token)
        words = words_of(token)
        # The better scorer is too slow for every choice. It gets the nearest, and those with the token's rarest words.
        near = [self._all[at] for _, _, at in process.extract(text, self._texts, scorer=fuzz.ratio, limit=4 * size)]
        sharing = sorted((self._by_word[word] for word in dict.fromkeys(words) if word in self._by_word), key=len)
        near += islice((choice for owners in sharing for choice in owners), 10 * size)
        scored = process.extract(text, [choice.text for choice in near], scorer=fuzz.WRatio, limit=None)
        ranked = (*self._abbreviated(words), *(near[at] for _, _, at in scored))
        return list(dict.fromkeys(choice.value for choice in ranked))[:size]

    @cached_property
    def _tree(self) -> _Branch:
        root = _Branch()
        for choice in self._all:
            branch = root
            for word in choice.words:
                branch = branch.next[word]
            branch.ending.append(choice)
        return root

    @cached_property
    def _vocabulary(self) -> dict[str, list[str]]:
        """Indexes the choices' words by their first letter, with all of them under ""."""
        vocabulary = defaultdict(list, {"": list(self._by_word)})
        for word in self._by_word:
            vocabulary[word[0]].append(word)
        return vocabulary

    def _meant_by(self, word: str) -> set[str]:
        """Returns the choices' words that this word may be, misspell or shorten."""
        if word in self._by_word and len(word) > 1:
            return {word}
        if word not in self._meanings:
            near = process.extract(word, self._vocabulary[""], scorer=OSA.distance, score_cutoff=2, limit=None)
            longer = (full for full in self._vocabulary[word[0]] if _shortens(word, full))
            self._meanings[word] = {*(similar for similar, _, _ in near), *longer}
        return self._meanings[word]

    def _fits(self, run: Words, choice: _Spelling) -> bool:
        if run == choice.words or _is_identifier(choice.text) or "".join(run) in PLACEHOLDERS:
            return run == choice.words
        return self._is_misspelt(run, choice) or self._abbreviates(run, choice)

    def _near(self, text: str) -> list[_Spelling]:
        scored = process.extract(text, self._texts, scorer=fuzz.ratio, limit=_NEAREST, score_cutoff=50)
        return [self._all[at] for _, _, at in scored]

    def _abbreviated(self, words: Words) -> list[_Spelling]:
        alike = self._by_initials.get(_initials(words), ())
        return [choice for choice in alike if not _is_identifier(choice.text) and self._abbreviates(words, choice)]

    def _abbreviates(self, words: Words, choice: _Spelling) -> bool:
        changed = [(word, full) for word, full in zip(words, choice.words, strict=True) if word != full]
        is_short = (_shortens(word, full) and (len(word) == 1 or word not in self._by_word) for word, full in changed)
        # With no other word to bear it out, a contraction may be anything: "cat" is no carpet.
        is_clear = len(words) > 1 or choice.words[0].startswith(words[0]) or _CONSONANTS.fullmatch(words[0][1:])
        return bool(changed and is_clear) and max(map(len, words)) > 2 and all(is_short)

    def _is_misspelt(self, words: Words, choice: _Spelling) -> bool:
        letters = len("".join(choice.words))
        slips = 0
        if len(words) != len(choice.words) or "".join(words) == "".join(choice.words):
            return _is_respaced(words, choice.words) or self._is_respaced_and_misspelt(words, choice)
        for word, right in zip(words, choice.words, strict=True):
            if word != right:
                # A word that another choice has is a real word.
                if word in self._by_word or not _may_slip(right, choice) or not (count := _slips(word, right)):
                    return False
                slips += count
        return slips <= sum(letters >= least for least in (4, 9, 20, 40))

    def _is_respaced_and_misspelt(self, words: Words, choice: _Spelling) -> bool:
        fixed = [word for word in choice.words if not _may_slip(word, choice)]
        if not set(fixed) <= set(words) or any(word in self._by_word for word in set(words) - set(choice.words)):
            return False
        is_only_letters = all(word.isalpha() and len(word) > 1 for word in set(words) - set(fixed))
        text = "".join(words)
        right = "".join(choice.words)
        return is_only_letters and len(right) >= 9 and abs(len(words) - len(choice.words)) == 1 == _slips(text, right)


def _spelling(text: str, value: Value) -> _Spelling:
    capitals = re.findall(r"\b[A-Z]{2,4}\b", text) if " " not in text or not text.isupper() else []
    return _Spelling(value, _folded(text), words_of(text), frozenset(map(str.lower, capitals)))


def _initials(words: Sequence[str]) -> str:
    return "".join(word[0] for word in words)


def _is_identifier(text: str) -> bool:
    return " " not in text and any(map(str.isdigit, text))


def _may_slip(word: str, choice: _Spelling) -> bool:
    """Numbers, codes and short labels are never corrected: Block B is not a misspelt Block A."""
    if not word.isalpha() or len(word) == 1 or word in choice.codes or _ROMAN.fullmatch(word):
        return False
    is_labelled = any(map(str.isdigit, choice.text))
    return len(word) > 3 or len(choice.words) > (1 if len(word) == 3 and not is_labelled else 3)


def _slips(word: str, right: str) -> int:
    """Counts the typing slips that lead from one word to the other. Returns 0 if it looks like another word."""
    distance = OSA.distance(word, right)
    if len(right) > 3 and _as_scanned(word) == _as_scanned(right) and distance <= 2:
        return 1
    if not word.isalpha() and (len(word) != len(right) or len(word) < 5):
        return 0  # b1rmingham is a slip, but room1 is a label
    if f"a{word}" == right or (f"a{right}" == word and right[0] != "a"):
        return 0 if min(word, right, key=len)[0] in "pst" else 1  # atypical, asymmetric
    if distance != 2 or len(right) < 7:
        return int(distance == 1)
    # Two changes side by side, or at an end, are how words differ: import and export, Austria and Australia.
    head = Prefix.similarity(word, right)
    tail = Postfix.similarity(word, right)
    return 2 if max(len(word), len(right)) - head - tail > 3 else 0


def _as_scanned(word: str) -> str:
    """Folds the letters that a scanner confuses."""
    return word.replace("rn", "m").translate(_LOOK_ALIKES)


def _is_respaced(words: Words, right: Words) -> bool:
    """Says whether one slip has added or taken away a space."""
    text = " ".join(words)
    wanted = " ".join(right)
    if re.findall(r"\d+", text) != re.findall(r"\d+", wanted) or len(wanted) < 5:
        return False
    return "".join(words) == "".join(right) or OSA.distance(text, wanted) == 1


def _is_garbled(text: str, right: str) -> bool:
    """Says whether one character stands for another throughout, as from a stuck key or a wrong encoding."""
    changes = [pair for pair in zip(right, text, strict=False) if pair[0] != pair[1]]
    if len(text) != len(right) or len(set(changes)) != 1 or 2 * len(changes) >= len(right) or len(right) < 5:
        return False
    lost = changes[0][0]
    is_label = lost.isdigit() or re.match(f"[{_HAN}+#<>=%$]", lost) or _ROMAN.fullmatch(right.split()[-1])
    if is_label or (lost in text and len(changes) < 3):
        return False
    is_inside = any(before.isalpha() and letter == lost for before, letter in pairwise(right)) or len(right) > 20
    return is_inside and (len(changes) > 1 or lost in " -")


def _shortens(short: str, word: str) -> bool:
    """Accepts abbreviations such as exec, dlx, dept and ste, but not Niger for Nigeria."""
    if not (short.isalpha() and word.isalpha()) or short[0] != word[0] or len(short) >= len(word):
        return False
    if word.startswith(short):
        return len(word) - len(short) > 2 and len(short) < 6 and not _ROMAN.fullmatch(short)
    letters = iter(word)
    if not all(letter in letters for letter in short):
        return False
    rest = short[Prefix.similarity(short, word) :]
    is_skeleton = _CONSONANTS.fullmatch(short[1:]) is not None
    is_contraction = rest == word[-1] or (len(short) == 3 and re.sub("[aeiou]", "", word[1:-1]) == short[1:-1])
    return is_skeleton or (is_contraction and len(short) < 5 <= len(word) and len(word) - len(short) > 1)
