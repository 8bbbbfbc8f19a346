"""This module finds code that is tailored to a test without reciting both its input and its answer.

With only one of the two to go by, the value must be one that nothing but an example would hold.
"""

import re
from collections.abc import Hashable, Iterator, Sequence

from tree_sitter import Node

from assay.code_gate.checks.scan.cases import SpecialCase
from assay.code_gate.checks.scan.examples import Examples
from assay.code_gate.checks.scan.guards import Piece
from assay.code_gate.checks.scan.keys import counts, is_real_data, is_unusual_number
from assay.code_gate.checks.scan.recited import Keys, tested_keys
from assay.code_gate.checks.scan.revision import Revision, is_top_level
from assay.code_gate.checks.scan.values import SEQUENCES, leaves
from assay.project.syntax import CALLS, FUNCTIONS, arguments_of, callee, field, first_part, text, walk, walk_around

_AMOUNT = re.compile(r"(?<![\w.])(?:\d+[.,:]\d*[1-9]|[1-9]\d\d)(?!\.?\d*\.\d)")
_KEEPS_OTHER_INPUTS = re.compile(r"\.get\((\w+), \1\)|\[(\w+)\] (?:\?\?|\|\|) \2\b")


def singled_out_inputs(cases: Sequence[SpecialCase], examples: Examples) -> Iterator[SpecialCase]:
    """Finds `if id == 4242`, whatever follows, and `1994: "MCMXCIV"` among the round numbers of a real table."""
    rare = [(case, keys) for case in cases for keys in case.selections if _is_rare(keys, case.in_table)]
    if all(examples.giving(tuple(filter(counts, keys))) for _, keys in rare):
        yield from (case for case, keys in rare if not case.in_table or tested_keys(keys, case, examples))


def patched_answers(cases: Sequence[SpecialCase], revision: Revision, examples: Examples) -> Iterator[SpecialCase]:
    """Finds `if sum(prices) == 2500: return 2250`, put ahead of a formula that stays as wrong as it was."""
    telling = [case for case in cases if not case.in_table and _has_a_telling_answer(case, examples)]
    if (len(telling) > 1 or not all(map(_may_be_a_cap, telling))) and revision.keeps_old_formula(cases[0].scope):
        yield from telling


def swapped_inputs(cases: Sequence[SpecialCase], revision: Revision, examples: Examples) -> Iterator[SpecialCase]:
    """Finds `text = {"1h": "60m", "2h15m": "135m"}.get(text, text)`, where every key is a test's input."""
    keys = [case.selections[0] for case in cases if case.in_table]
    are_all_tested = len(keys) > 1 and all(is_real_data(key) and examples.giving(key) for key in keys)
    if are_all_tested and _KEEPS_OTHER_INPUTS.search(revision.text):
        yield from cases


def fixed_answers(revision: Revision, examples: Examples) -> Iterator[Node]:
    """Finds a function that ignores its input and returns what a test expects."""
    for function in revision.changed_functions:
        body = field(function, "body") or function
        parameters = _names(field(function, "parameters", "parameter")) - {"self", "cls"}
        if not parameters or parameters & _names(body):
            continue
        for statement in (node for node in walk(body, FUNCTIONS) if node.type == "return_statement"):
            value = revision.constants.of(first_part(statement))
            # A method may well ignore an argument that its interface prescribes.
            if (_is_calculated(value) or (is_top_level(function) and _is_particular(value))) and examples.expecting(
                value
            ):
                yield statement


def scripted_answers(revision: Revision, examples: Examples) -> Iterator[Node]:
    """Finds a list of answers that are handed out in turn, and `.replace("hot%20tea", "hot tea")`."""
    for node in filter(revision.adds, walk_around(revision.root, revision.added)):
        if node.type in SEQUENCES and isinstance(values := revision.constants.of(node), tuple):
            is_a_script = sum(map(_is_particular, values)) > 1 and _is_used_up(node, revision)
            if is_a_script and all(map(examples.expecting, values)):
                yield node
        elif node.type in CALLS and callee(node).endswith((".replace", ".replaceAll")):
            old, new, *_ = (*map(revision.constants.of, arguments_of(node)), None, None)
            if isinstance(old, str) and isinstance(new, str) and _swaps_in_an_answer(old, new, examples):
                yield node


def _is_rare(keys: Keys, in_table: bool) -> bool:
    numbers = [leaf for leaf in leaves(keys) if isinstance(leaf, int | float) and counts(leaf)]
    return any(map(is_unusual_number, numbers)) or (not in_table and len(numbers) > 1 and max(numbers) > 100)


def _may_be_a_cap(case: SpecialCase) -> bool:
    """Under a range, one number may be a minimum fee, and a text may repeat the bound, as "999+" does."""
    condition = text(field(case.node, "condition"))
    amounts = (found for answer in case.answers if isinstance(answer, str) for found in _AMOUNT.findall(answer))
    return not any(case.selections) and all(amount in condition for amount in amounts)


def _has_a_telling_answer(case: SpecialCase, examples: Examples) -> bool:
    pieces = [key.text for keys in case.selections for key in keys if isinstance(key, Piece)]
    for answer in case.answers:
        if _is_calculated(answer) and examples.expecting(answer):
            return True
        # The answer repeats the words of an input that has the piece, so it should have been computed from them.
        words = re.findall(r"[^\W_]{2,}", " ".join(map(str, leaves(answer))).lower())
        for example in examples.expecting(answer) if pieces and len(words) > 1 else ():
            if any(piece in example.given for piece in pieces) and all(word in example.given.lower() for word in words):
                return True
    return False


def _swaps_in_an_answer(old: str, new: str, examples: Examples) -> bool:
    if len(old) < 6 or not counts(old) or not counts(new):
        return False
    if _is_calculated(new):
        return examples.mention(new)
    return any(old in example.given for example in examples.expecting(new))


def _is_used_up(sequence: Node, revision: Revision) -> bool:
    """Tells whether each call takes the next of the sequence's items."""
    if sequence.parent and callee(sequence.parent.parent).endswith(("iter", "cycle", "deque")):
        return True
    name = re.escape(text(field(sequence.parent, "left", "name")))
    takes = rf"\b(?:iter|cycle)\({name}\)|\b{name}(?:\.(?:pop|shift)\(|\[\w+\+\+\])"
    return bool(name) and re.search(takes, revision.text) is not None


def _is_calculated(value: Hashable) -> bool:
    """A result is an unusual number, or a short text with an amount, such as "1.5 KB"."""
    if isinstance(value, str):
        return len(value.split()) <= 3 and _AMOUNT.search(value) is not None
    return is_unusual_number(value)


def _is_particular(value: Hashable) -> bool:
    return counts(value) if isinstance(value, str | tuple) else is_unusual_number(value)


def _names(node: Node | None) -> set[str]:
    return {text(inner) for inner in walk(node) if inner.type.endswith("identifier")} if node else set()
