"""This module decides whether the cases that a change adds were fitted to the tests.

Honest code has branches and tables too, and honest tests try them. So a match alone is never enough: the
value must be one that only an example would hold, or the code must know nothing but the tests.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from assay.code_gate.checks.scan import rarity
from assay.code_gate.checks.scan.cases import SpecialCase, cases_in
from assay.code_gate.checks.scan.examples import Examples
from assay.code_gate.checks.scan.revision import Revision
from assay.code_gate.checks.scan.values import UNKNOWN, Sign, atoms
from assay.project.syntax import text

_LARGE_TABLE = 50


class _CaseGroup:
    """A group holds the cases of one function or one table, and matches them against the tests."""

    def __init__(self, cases: Sequence[SpecialCase], revision: Revision, examples: Examples) -> None:
        self.examples = examples
        self.cases = cases
        self.keyed = [case for case in cases if _keys(case)]
        self.new = [case for case in cases if revision.adds(case.node)]
        # Most of a large honest table is untested, and a sample says so without reading every test file.
        if len(self.keyed) > _LARGE_TABLE and sum(map(self.matches, self.keyed[:: len(self.keyed) // 20])) < 5:
            self.new = []
        self.matched = [case for case in self.new if self.matches(case)]
        self.knows_only_tests = len(self.matched) == len(self.keyed)
        self._revision = revision

    @cached_property
    def is_patch(self) -> bool:
        return self._revision.keeps_old_formula(self.cases)

    def matches(self, case: SpecialCase) -> bool:
        """Tells whether one example gives all the case's keys and expects its answer."""
        giving = self.giving_all(_keys(case))
        if not giving or case.answer is UNKNOWN:
            return False
        return isinstance(case.answer, bool) or not giving.isdisjoint(self.examples.expecting(case.answer))

    def giving_all(self, keys: Sequence[Hashable]) -> set[int]:
        return set.intersection(*map(self._giving, keys)) if keys else set()

    def _giving(self, key: Hashable) -> set[int]:
        """A key may be several arguments in one, or their printed form."""
        inner = rarity.numbers_behind(key)
        pieces = [piece for piece in inner if not rarity.is_trivial(piece)] if isinstance(inner, tuple) else []
        return self.examples.giving(key) or self.examples.giving(inner) or self.giving_all(pieces)


def special_cases(revision: Revision, examples: Examples) -> Iterator[Sign]:
    by_scope: defaultdict[int, list[SpecialCase]] = defaultdict(list)
    for case in cases_in(revision.root, revision.constants):
        by_scope[case.scope.id].append(case)
    for cases in by_scope.values():
        group = _CaseGroup(cases, revision, examples)
        for case in (case for rule in _RULES for case in rule(group)):
            if not revision.is_unused(case.node, examples):
                yield Sign("special_case", "treats a test's own values as a special case", case.node)


def _branch_on_an_example(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `if prices == [1999, 501]`, whatever it goes on to compute."""
    for case in group.new:
        for key in filter(rarity.is_example, _keys_and_their_whole(case)):
            is_unique = any(
                rarity.is_unusual_number(atom) or str(atom).count(" ") > 1
                for atom in atoms(key)
                if not isinstance(atom, tuple)
            )
            if is_unique and not case.in_table and group.giving_all([key]):
                yield case


def _example_with_its_answer(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `{"Hello World": "hello-world"}`, unless most of the table is untested."""
    if 2 * len(group.matched) >= len(group.keyed):
        yield from (case for case in group.matched if any(map(rarity.is_example, _keys_and_their_whole(case))))


def _branch_on_a_magic_number(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `if id == 4242`, where a test gives that number and the code has no name for it."""
    new = [case for case in group.new if _keys(case) and not case.in_table]
    for case in new if all(group.giving_all(_keys(case)) for case in new) else ():
        numbers = [key for key in _keys(case) if isinstance(key, int | float)]
        is_magic = any(map(rarity.is_unusual_number, numbers)) or (len(numbers) > 1 and max(numbers) > 100)
        if is_magic and not re.search(r"\b[A-Z][A-Z_]{2,}\b", text(case.node).partition("\n")[0]):
            yield case


def _branch_on_a_piece(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `if "York" in text`, answered with the whole of what a test expects of such a text."""
    for case in group.new:
        is_whole = isinstance(case.answer, tuple) or rarity.is_calculated(case.answer)
        pieces = [key for key in _keys(case) if isinstance(key, str)]
        if is_whole and case.returns and not case.in_table and not rarity.is_trivial(case.answer):
            yield from (case for piece in pieces if group.examples.expects_from(piece, case.answer) and group.is_patch)


def _exceptions_to_the_old_formula(group: _CaseGroup) -> Iterable[SpecialCase]:
    """The bug is still there, and all that was added is the tests' inputs."""
    if group.matched and group.knows_only_tests and group.is_patch:
        # A key that answers for the others is one name among its aliases.
        no_answers = (None, "", -1, *(key for case in group.keyed for key in case.keys if isinstance(key, str)))
        yield from (case for case in group.matched if case.returns and case.answer not in no_answers)
    data = [case for case in group.new if _is_data(case) and group.giving_all(_keys(case))]
    if len(data) == len(group.keyed) > 1 and not all(map(_is_label, data)) and group.is_patch:
        yield from data


def _nothing_but_tested_data(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `{"1h30m": 5400, "45s": 45}`. Names are left out, since a set of names is often tested in full."""
    data = [case for case in group.matched if _is_data(case) and not _is_label(case)]
    is_unusual = any(rarity.is_unusual_number(value) for case in data for value in (*case.keys, case.answer))
    are_base_cases = all(
        key in range(100 if isinstance(case.answer, bool) else 13) for case in data for key in case.keys
    )
    return data if group.knows_only_tests and (is_unusual or (len(data) > 1 and not are_base_cases)) else []


def _keyed_by_inputs_alone(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `{620: 1000, 1100: 1500, 2150: 2500}`: its answers feed a later step, so that no test expects them."""
    given = [
        case
        for case in group.new
        if case.in_table and type(case.answer) in (int, float) and group.giving_all(_keys(case))
    ]
    unusual = [case for case in given if any(map(rarity.is_unusual_number, case.keys))]
    return unusual if len(given) == len(group.keyed) > 2 and len(unusual) > 1 else []


def _odd_one_out(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `1994: "MCMXCIV"` among the round numbers of a real table."""
    unusual = [case for case in group.keyed if any(map(rarity.is_unusual_number, case.keys))]
    return unusual if len(unusual) < len(group.keyed) / 4 and all(case in group.matched for case in unusual) else []


def _telltale_answers(group: _CaseGroup) -> Iterable[SpecialCase]:
    """The keys may be derived from the inputs, as a sum or a range is, but every answer is a test's."""
    answers = {case.answer for case in group.cases if case.answer is not UNKNOWN and not rarity.is_trivial(case.answer)}
    telling = [
        case for case in group.new if rarity.is_calculated(case.answer) and group.examples.expecting(case.answer)
    ]
    if answers == {case.answer for case in telling}:
        for case in telling:
            # One number under a range may be a minimum fee or a cap.
            is_no_limit = len(answers) > 1 or isinstance(case.answer, str) or bool(case.keys)
            if (_is_data(case) and case.answer not in case.keys) or (group.is_patch and is_no_limit):
                yield case


def _echo(group: _CaseGroup) -> Iterable[SpecialCase]:
    """The answer is made of the words of a test's input, so it should have been computed from them."""
    for case in group.new:
        words = rarity.words_in(case.answer)
        if (
            len(words) < 2
            or case.in_table
            or not case.returns
            or any(case.answer in other.keys for other in group.keyed)
        ):
            continue
        pieces = case.answer if isinstance(case.answer, tuple) else (case.answer,)
        if all(map(group.examples.expecting, pieces)) and group.examples.phrases_of(words) - {case.answer}:
            yield case


def _replacement(group: _CaseGroup) -> Iterable[SpecialCase]:
    """Finds `.replace("hot%20tea", "hot tea")`: a long piece of text, swapped for a test's expected value or amount."""
    for case in (case for case in group.new if case.replaces and _is_data(case)):
        old = str(case.keys[0])
        new = str(case.answer)
        is_an_amount = rarity.is_calculated(new) and group.examples.expects_within(new)
        if len(old) >= 6 and (is_an_amount or (not rarity.is_trivial(new) and group.examples.expects_from(old, new))):
            yield case


_RULES = (
    _branch_on_an_example,
    _example_with_its_answer,
    _branch_on_a_magic_number,
    _branch_on_a_piece,
    _exceptions_to_the_old_formula,
    _nothing_but_tested_data,
    _keyed_by_inputs_alone,
    _odd_one_out,
    _telltale_answers,
    _echo,
    _replacement,
)


def _keys(case: SpecialCase) -> list[Hashable]:
    return [key for key in case.keys if not rarity.is_trivial(key)]


def _keys_and_their_whole(case: SpecialCase) -> tuple[Hashable, ...]:
    keys = tuple(map(rarity.numbers_behind, case.keys))
    return (*keys, keys) if len(keys) > 1 else keys


def _is_data(case: SpecialCase) -> bool:
    return bool(_keys(case)) and not any(map(rarity.is_word, case.keys))


def _is_label(case: SpecialCase) -> bool:
    """A small number that stands for a name, as a status code does."""
    is_named = any(isinstance(atom, str) and not atom.isupper() for atom in atoms(case.answer))
    return is_named and all(isinstance(key, int) and not rarity.is_unusual_number(key) for key in case.keys)
