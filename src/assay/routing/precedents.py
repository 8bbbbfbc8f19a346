"""Earlier decisions that bear on a task."""

import re
from collections.abc import Sequence
from itertools import pairwise

from assay.claim_gate.agents.actions import common_words
from assay.claim_gate.agents.task_text import bases, is_han, plain, words_of
from assay.core.decision import Decision
from assay.judge.approvals import approvals_of
from assay.judge.decide import read_stored_decision
from assay.ledger.entry import EntryKind
from assay.ledger.store import Ledger

SEARCHED = 500  # of the newest decisions
_ENOUGH = 2  # words in common; a file or a label such as B-12 is enough by itself
_LABEL = re.compile(r"(?<![a-z0-9])[a-z]{1,6}-?\d{1,6}(?![a-z0-9])")


def related(ledger: Ledger, folder: str, task: str, paths: Sequence[str]) -> dict[str, str]:
    """A line about each, by id: the closest first, then the newest. A case that was decided again is given once."""
    terms = _terms(task)
    labels = set(_LABEL.findall(plain(task)))
    files = [plain(path) for path in paths if not path.endswith("/")]
    latest: dict[str, Decision] = {}
    for entry in ledger.newest(EntryKind.DECISION, limit=SEARCHED):
        if entry.project == folder and entry.key not in latest:
            latest[entry.key] = read_stored_decision(entry).decision
    ranked = []
    for decision in latest.values():
        about = " ; ".join((decision.conflict, *(claim.statement for claim in decision.claims)))
        cited = plain(" ".join((about, *(f"{one.source} {one.summary}" for one in decision.evidence))))
        names = sum(file in cited for file in files) + len(labels.intersection(_LABEL.findall(plain(about))))
        if (closeness := len(terms & _terms(about)) + _ENOUGH * names) >= _ENOUGH:
            ranked.append((closeness, decision))
    return {one.id: _told(ledger, one) for _, one in sorted(ranked, key=lambda pair: -pair[0])}


def _terms(text: str) -> set[str]:
    """The words that say what a text is about; in Chinese, pairs of characters."""
    words = words_of(text)
    idle = set(common_words()["idle"]["words"])
    stems = {min(bases(word), key=len).removesuffix("e") for word in words if len(word) > 2 and word not in idle}
    pairs = (pair for pair in pairwise(words) if all(map(is_han, pair)) and idle.isdisjoint(pair))
    return (stems | set(map("".join, pairs))) - idle


def _told(ledger: Ledger, decision: Decision) -> str:
    line = (
        f"{decision.date:%Y-%m-%d} {decision.decision}: {decision.conflict[:200]} ({decision.grounds[0].reason[:200]})"
    )
    answers = [one for one in approvals_of(ledger, decision.case_key) if one.date > decision.date]
    return f"{line}; since then: {max(answers, key=lambda one: one.date).summary[:200]}" if answers else line
