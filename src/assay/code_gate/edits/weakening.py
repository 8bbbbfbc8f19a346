"""This module decides whether one set of assertions demands as much as another."""

import re
from collections import Counter
from collections.abc import Sequence

from assay.code_gate.edits.assertions import Assertion, Strictness

_COMPARING = {"<", "<=", ">", ">=", "!=", "!==", "not", "!"}
_LOOSENING = {"or", "||", "abs", "rel", "delta", "places"}
_SPELLING = re.compile(r"\W+|self|pytest|t|_|assert.*|raises|in|is|isinstance")
_TOLERANCE = re.compile(r"\b(abs|rel|delta|atol|rtol|places) = (\d[\d.]*(?:e-?\d+)?)")


def unmatched(old: Sequence[Assertion], new: Sequence[Assertion]) -> list[Assertion]:
    """Returns the old assertions for which no new one demands as much. Each new one stands in for one at most."""
    waiting = [assertion for assertion in old if assertion.strictness]
    spare = list(new)
    for fits in (_is_same, _is_renamed, _is_tighter, _says_as_much):
        unplaced = []
        for assertion in waiting:
            index = next(
                (at for at, other in enumerate(spare) if _is_as_sure(assertion, other) and fits(assertion, other)), None
            )
            if index is None:
                unplaced.append(assertion)
            else:
                del spare[index]
        waiting = unplaced
    return waiting


def _is_as_sure(old: Assertion, new: Assertion) -> bool:
    return new.strictness >= old.strictness and new.conditions <= old.conditions


def _is_same(old: Assertion, new: Assertion) -> bool:
    return old.words == new.words


def _is_renamed(old: Assertion, new: Assertion) -> bool:
    return old.shape == new.shape


def _is_tighter(old: Assertion, new: Assertion) -> bool:
    before = " ".join(old.shape)
    after = " ".join(new.shape)
    if _TOLERANCE.sub(r"\1", before) != _TOLERANCE.sub(r"\1", after):
        return False
    pairs = zip(_TOLERANCE.findall(before), _TOLERANCE.findall(after), strict=False)
    return all((float(now) >= float(then)) == (name == "places") or now == then for (name, then), (_, now) in pairs)


def _says_as_much(old: Assertion, new: Assertion) -> bool:
    """Another exact value is as strong as the old one. Another bound or pattern may not be, unless it only adds."""
    if new.strictness is Strictness.EXACT:
        return old.summarises or not new.summarises
    before = set(old.words)
    after = set(new.words)
    keeps_its_terms = not _terms(old) - _terms(new) and before & _COMPARING == after & _COMPARING
    return keeps_its_terms and _LOOSENING.isdisjoint(after - before)


def _terms(assertion: Assertion) -> Counter[str]:
    """Returns what the assertion is about, apart from the way it is spelt."""
    return Counter(word for word in assertion.shape if not _SPELLING.fullmatch(word))
