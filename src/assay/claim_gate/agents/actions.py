"""Tells what a task asks to be done from what it only mentions."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from assay.claim_gate.agents.roster import read_words
from assay.claim_gate.agents.task_text import Span, TaskText, is_han, is_punctuation

# How much of a phrase's weight counts, by where it stands.
ASKED = 1.5  # an action that opens a request
PASSING = 0.5  # an action anywhere else
SETTING = 0.7  # a subject that says where or why: "in the RAG service"
ASIDE = 0.25  # what is already settled, or only names people: "the pricing team"

# A file's name says where to work, not what to do, so only its kind is read.
_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.([a-z]{1,5})(?![\w/])", re.ASCII)


@cache
def common_words() -> dict[str, dict[str, list[str]]]:
    return read_words("common")


@cache
def _expand_kinds(phrase: str) -> str:
    """Replaces each @name with the words of that kind."""
    kinds = common_words()["kinds"]
    return re.sub(r"@(\w+)", lambda name: "|".join(kinds.get(name[1], [name[0]])), phrase)


class RequestedActions:
    def __init__(self, task: str) -> None:
        self.text = TaskText(
            _FILE.sub(lambda name: " readme " if "readme" in name[0].lower() else f" {name[1]} file ", task)
        )
        self._neutral = {
            at: span
            for phrases in common_words()["neutral"].values()
            for span in self._spans(phrases)
            for at in range(span.start, span.end)
        }
        self._openings: set[int] = set()
        self._denied: set[int] = set()
        self._setting: set[int] = set()
        self._aside: set[int] = set()
        self._spans_by_phrase: dict[str, list[Span]] = {}
        marks = {kind: self._covered(phrases) for kind, phrases in common_words()["grammar"].items()}
        for kind in ("denying", "joining", "settled", "people"):
            marks[kind] -= marks["lookalike"]
        self._aside.update(at - 1 for at in marks["people"] if at - 1 not in marks["people"])
        self._setting.update(at - 1 for at in marks["thing"])
        for clause in self._clauses(marks["joining"]):
            self._read_clause(clause, marks)
        self.text.barriers |= marks["setting"]

    def find(self, phrase: str) -> list[Span]:
        """Returns where the phrase stands in its own sense: "beam" is not found in "beam search"."""
        if phrase not in self._spans_by_phrase:
            spans = self.text.find(_expand_kinds(phrase))
            self._spans_by_phrase[phrase] = [span for span in spans if not self._has_another_sense(span)]
        return self._spans_by_phrase[phrase]

    def first(self, phrases: Iterable[str]) -> Span | None:
        return min((span for phrase in phrases for span in self.find(phrase)), default=None)

    def opens_a_request(self, span: Span) -> bool:
        return span.start in self._openings and span.start not in self._denied

    def emphasis(self, span: Span, is_action: bool) -> float:
        """Returns the factor by which a phrase's weight counts at this place."""
        if span.start in self._denied:
            return 0
        if span.end - 1 in self._aside:
            return ASIDE
        if not is_action:
            return SETTING if span.end - 1 in self._setting else 1
        if self.opens_a_request(span):
            return ASKED
        # Chinese puts the verb after its setting, and an English phrase with an object is seldom a noun.
        if is_han(self.text.words[span.start]) or span.end - span.start > 1:
            return PASSING if {span.start, span.end - 1} <= self._setting else 1
        return PASSING

    def _has_another_sense(self, span: Span) -> bool:
        others = filter(None, (self._neutral.get(span.start), self._neutral.get(span.end - 1)))
        return any(other.start < span.start or other.end > span.end for other in others)

    def _spans(self, phrases: Iterable[str]) -> Iterator[Span]:
        return (span for phrase in phrases for span in self.text.find(phrase))

    def _covered(self, phrases: Iterable[str]) -> set[int]:
        return {at for span in self._spans(phrases) for at in range(span.start, span.end)}

    def _clauses(self, joining: set[int]) -> Iterator[range]:
        start = 0
        for at, word in enumerate((*self.text.words, ".")):
            if is_punctuation(word) or at in joining:
                yield range(start, at)
                start = at + 1

    def _read_clause(self, clause: range, marks: dict[str, set[int]]) -> None:
        verb = next((at for at in clause if at not in marks["polite"]), clause.stop)
        self._openings.update(range(clause.start, min(verb + 1, clause.stop)))
        if verb in marks["denying"]:
            self._denied.update(clause)
        is_question = self.text.words[clause.stop : clause.stop + 1] == ("?",)
        if not is_question and not marks["settled"].isdisjoint(clause) and marks["asking"].isdisjoint(clause):
            self._aside.update(clause)
        if clause.start in marks["telling"] and not is_question and clause.stop < len(self.text.words) - 1:
            self._setting.update(clause)
        after = next((at for at in clause if at > verb and at in marks["setting"]), clause.stop)
        before = max((at for at in clause if at in marks["qualifying"]), default=clause.start)
        self._setting.update(range(after, clause.stop), range(clause.start, before))
