"""Finds the earlier decisions that bear on a task."""

import re
from collections.abc import Sequence
from itertools import pairwise

from assay.claim_gate.agents.actions import common_words
from assay.claim_gate.agents.task_text import base_forms, is_han, normalize, words_of
from assay.judge.answers import answers_after
from assay.judge.decide import StoredDecision, read_stored_decision
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger

SEARCHED = 500  # of the newest decisions
_MIN_CLOSENESS = 2  # words in common; a file or a label such as B-12 is enough by itself
_LABEL = re.compile(r"(?<![a-z0-9])[a-z]{1,6}-?\d{1,6}(?![a-z0-9])")


def related_decisions(ledger: Ledger, folder: str, task: str, paths: Sequence[str]) -> dict[str, str]:
    """Returns a line about each, by id: the closest first, then the newest. Each case appears once."""
    terms = _terms(task)
    labels = set(_LABEL.findall(normalize(task)))
    files = [normalize(path) for path in paths if not path.endswith("/")]
    latest: dict[str, StoredDecision] = {}
    for entry in ledger.newest(EntryKind.DECISION, limit=SEARCHED):
        if entry.project == folder and entry.key not in latest:
            latest[entry.key] = read_stored_decision(entry)
    ranked = []
    for stored in latest.values():
        decision = stored.decision
        about = " ; ".join((decision.conflict, *(claim.statement for claim in decision.claims)))
        cited = normalize(" ".join((about, *(f"{item.source} {item.summary}" for item in decision.evidence))))
        names = sum(file in cited for file in files) + len(labels.intersection(_LABEL.findall(normalize(about))))
        if (closeness := len(terms & _terms(about)) + _MIN_CLOSENESS * names) >= _MIN_CLOSENESS:
            ranked.append((closeness, stored))
    return {stored.decision.id: _describe(ledger, stored) for _, stored in sorted(ranked, key=lambda pair: -pair[0])}


def _terms(text: str) -> set[str]:
    """Returns the words that say what a text is about. In Chinese these are pairs of characters."""
    words = words_of(text)
    stop_words = set(common_words()["idle"]["words"])
    stems = {
        min(base_forms(word), key=len).removesuffix("e") for word in words if len(word) > 2 and word not in stop_words
    }
    pairs = (pair for pair in pairwise(words) if all(map(is_han, pair)) and stop_words.isdisjoint(pair))
    return (stems | set(map("".join, pairs))) - stop_words


def _describe(ledger: Ledger, stored: StoredDecision) -> str:
    decision = stored.decision
    line = (
        f"{decision.date:%Y-%m-%d} {decision.decision}: {decision.conflict[:200]} ({decision.grounds[0].reason[:200]})"
    )
    answers = answers_after(ledger, stored)
    return f"{line}; since then: {answers[0].summary[:200]}" if answers else line
