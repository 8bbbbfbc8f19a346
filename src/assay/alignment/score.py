"""This module works out the score, the matrix and the gaps."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from msgspec import Struct

from assay.alignment.citations import words_of
from assay.alignment.links import AlignedTest, LinkedSuite
from assay.alignment.specification import Gap, Item, ItemKind, Priority, Specification

POINTS = {"requirements": 30, "criteria": 25, "intent": 20, "edge_cases": 15, "counting": 10}
FATAL = ("untested_must", "unparsable")  # these fail at any score
_PARTS = {"requirements": ItemKind.REQUIREMENT, "criteria": ItemKind.CRITERION, "edge_cases": ItemKind.EDGE_CASE}
_FILLERS = ("test", "should", "shall", "must", "when", "then", "with")
_COMMON = 20  # a word that more tests have in their names suggests nothing


class ScorePart(Struct, frozen=True):
    name: str
    points: int
    met: int
    of: int


class LinkedTest(Struct, frozen=True):
    id: str
    file: str
    line: int
    counts: bool
    suspect: bool
    last_result: str | None


class RequirementRow(Struct, frozen=True, kw_only=True):
    """A row shows a requirement, or one of its criteria or edge cases."""

    id: str
    feature: str
    text: str
    priority: Priority
    file: str
    line: int
    covered: bool
    tests: list[LinkedTest]
    criteria: "list[RequirementRow]"
    edge_cases: "list[RequirementRow]"


class Suggestion(Struct, frozen=True):
    test: str
    file: str
    line: int
    id: str


class Coverage:
    def __init__(
        self, specification: Specification, linked: LinkedSuite, suspect: Collection[tuple[Item, AlignedTest]]
    ) -> None:
        self._specification = specification
        self._linked = linked
        self._suspect = suspect
        self._tests: dict[Item, dict[AlignedTest, None]] = defaultdict(dict)
        self._within: dict[Item | None, list[Item]] = defaultdict(list)
        for item in specification.items:
            self._within[item.requirement].append(item)
        requirements = {(item.feature, item.id): item for item in self._within[None]}
        for test in linked.tests:
            for item in test.items:
                # A test of FR-1.1 covers FR-1 too.
                if group := requirements.get((item.feature, item.root.id.rpartition(".")[0] or "?")):
                    self._tests[group][test] = None
                self._tests[item][test] = None
                if item.requirement and item.kind is ItemKind.CRITERION:
                    self._tests[item.requirement][test] = None
        self._covered = {item for item, tests in self._tests.items() if any(not test.flaw for test in tests)}

    def parts(self) -> list[ScorePart]:
        """Leaves out the parts that the specification lacks."""
        linked = [test for test in self._linked.tests if test.items]
        counting = [test for test in linked if not test.flaw]
        shares = {
            "intent": (sum(test.has_intent for test in counting), len(linked)),
            "counting": (len(counting), len(linked)),
        }
        for name, kind in _PARTS.items():
            if items := [item for item in self._specification.items if item.kind is kind]:
                shares[name] = len(self._covered.intersection(items)), len(items)
        return [ScorePart(name, points, *shares[name]) for name, points in POINTS.items() if name in shares]

    def score(self) -> float:
        """Rounds down, so that what is shown never passes where the score does not."""
        parts = self.parts()
        share = sum(part.points * part.met / part.of for part in parts if part.of) / sum(part.points for part in parts)
        tenths = math.floor(round(1000 * share, 6))
        return tenths / 10 if tenths % 10 else tenths // 10

    def rows(self, results: Mapping[str, str]) -> list[RequirementRow]:
        """A criterion or an edge case that belongs to no requirement is among the gaps, if it has no test."""

        def row(item: Item) -> RequirementRow:
            within = self._within.get(item, [])
            tests = [
                LinkedTest(
                    test.id,
                    test.file,
                    test.line,
                    not test.flaw,
                    any((cited, test) in self._suspect for cited in (item, *test.items)),
                    results.get(test.id),
                )
                for test in self._tests.get(item, ())
            ]
            return RequirementRow(
                id=item.id,
                feature=item.feature,
                text=item.text,
                priority=item.priority,
                file=item.file,
                line=item.line,
                covered=item in self._covered,
                tests=tests,
                criteria=[row(child) for child in within if child.kind is ItemKind.CRITERION],
                edge_cases=[row(child) for child in within if child.kind is ItemKind.EDGE_CASE],
            )

        return [row(item) for item in self._within[None] if item.kind is ItemKind.REQUIREMENT]

    def gaps(self) -> list[Gap]:
        """What fails at any score comes first."""
        untested = (_untested(item) for item in self._specification.items if item not in self._covered)
        gaps = [*self._linked.gaps, *self._gaps_in_tests(), *untested, *self._specification.gaps]
        return sorted(gaps, key=lambda gap: (gap.code not in FATAL, gap.code == "no_intent"))

    def suggestions(self) -> list[Suggestion]:
        """Suggests for each untested item the unlinked test whose name shares most of its words."""
        by_word: dict[str, list[AlignedTest]] = defaultdict(list)
        for test in (test for test in self._linked.tests if not test.items):
            for word in _stems(test.title):
                by_word[word].append(test)
        suggestions = []
        for item in (item for item in self._specification.items if by_word and item not in self._covered):
            shared: dict[AlignedTest, int] = defaultdict(int)
            for tests in (by_word.get(word, []) for word in sorted(_stems(item.text))):
                for test in tests if len(tests) <= _COMMON else ():
                    shared[test] += 1
            best = max(shared, key=shared.__getitem__, default=None)
            if best and shared[best] >= min(2, len(_stems(best.title))):
                suggestions.append(Suggestion(best.id, best.file, best.line, item.id or item.text))
        return suggestions

    def _gaps_in_tests(self) -> Iterator[Gap]:
        for test in self._linked.tests:
            if test.flaw:
                remedy = "make it run, and assert what the code gives"
                yield _gap("does_not_count", test, f"{test.title} does not count: {test.flaw}", remedy)
            elif test.items and not test.has_intent:
                yield _gap("no_intent", test, f"{test.title} states no intent", "name it with a phrase, or add @intent")
        for item, test in self._suspect:
            message = f"{item.id} has been reworded since {test.title} was linked to it"
            remedy = "correct the test or its link; if both still hold: assay align --confirm"
            yield _gap("suspect", test, message, remedy, item)


def _gap(code: str, test: AlignedTest, message: str, remedy: str, item: Item | None = None) -> Gap:
    return Gap(code=code, id=(item or test.items[0]).id, file=test.file, line=test.line, message=message, remedy=remedy)


def _untested(item: Item) -> Gap:
    is_must = item.kind is ItemKind.REQUIREMENT and item.priority is Priority.MUST
    tag = {ItemKind.REQUIREMENT: "@test", ItemKind.CRITERION: "@covers", ItemKind.EDGE_CASE: "@edge"}[item.kind]
    what = f"{item.id} ({item.priority})" if item.kind is ItemKind.REQUIREMENT else item.id or "an edge case"
    return Gap(
        code="untested_must" if is_must else f"untested_{item.kind}",
        id=item.id,
        file=item.file,
        line=item.line,
        message=f"{what} has no test that counts: {item.text[:200]}",
        remedy=f"write one, under the comment: {tag} {item.id or item.text[:200]}",
    )


def _stems(text: str) -> set[str]:
    words = words_of(text)
    chinese_words = {first + second for first, second in pairwise(words) if not (first + second).isascii()}
    return chinese_words | {word[:5] for word in words if len(word) > 3 and word not in _FILLERS}
