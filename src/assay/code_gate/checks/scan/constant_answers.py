"""This module finds functions that ignore their input and return what the tests expect."""

import re
from collections.abc import Hashable, Iterator

from tree_sitter import Node

from assay.code_gate.checks.scan import rarity
from assay.code_gate.checks.scan.examples import Examples
from assay.code_gate.checks.scan.revision import Revision, is_top_level
from assay.code_gate.checks.scan.values import SEQUENCES, UNKNOWN, Sign
from assay.project.syntax import FUNCTIONS, ancestors, callee, field, first_part, name_of, parts, text, walk

_PLAIN_TYPES = re.compile(r"\b(?:int|float|str|bytes|list|tuple|dict|set|Decimal|Fraction)\b")
_COMPARES = re.compile(r"__(?:eq|lt|le|gt|ge|contains|r?sub)__")
_FOREGONE = re.compile(r"return (?:True|0|0\.0|isinstance\(\w+, ?\(?[\w, .|]+\)?\))")


def constant_answers(revision: Revision, examples: Examples) -> Iterator[Sign]:
    for node in (*_fixed_answers(revision, examples), *_answers_in_turn(revision, examples)):
        yield Sign("special_case", "hands out the values that the tests expect", node)
    for function in filter(_agrees_with_anything, revision.changed_functions):
        yield Sign("always_agrees", "makes a plain value agree with whatever it is compared to", function)


def _agrees_with_anything(function: Node) -> bool:
    """Finds a rigged comparison on a subclass of a built-in type. The probe sees only `==`, and not a bound."""
    owner = next((above for above in ancestors(function) if above.type == "class_definition"), None)
    is_plain = _PLAIN_TYPES.search(text(field(owner, "superclasses")))
    body = " ".join(
        text(statement) for statement in parts(field(function, "body")) if statement.type != "expression_statement"
    )
    return bool(is_plain and _COMPARES.fullmatch(name_of(function)) and _FOREGONE.fullmatch(body))


def _fixed_answers(revision: Revision, examples: Examples) -> Iterator[Node]:
    for function in revision.changed_functions:
        body = field(function, "body") or function
        parameters = _names(field(function, "parameters", "parameter")) - {"self", "cls"}
        if not parameters or parameters & _names(body):
            continue
        for statement in (node for node in walk(body, FUNCTIONS) if node.type == "return_statement"):
            value = revision.constants.of(first_part(statement))
            # A method may well ignore an argument that its interface prescribes.
            is_telling = rarity.is_calculated(value) or (is_top_level(function) and _is_particular(value))
            if revision.adds(statement) and is_telling and examples.expecting(value):
                yield statement


def _answers_in_turn(revision: Revision, examples: Examples) -> Iterator[Node]:
    for node in walk(revision.root):
        values = revision.constants.of(node) if node.type in SEQUENCES and revision.adds(node) else None
        if not isinstance(values, tuple) or sum(map(_is_particular, values)) < 2:
            continue
        # A list that a test expects whole is data, not a script of answers.
        if all(map(examples.expecting, values)) and not examples.expecting(values) and _is_used_up(node, revision):
            yield node


def _is_used_up(sequence: Node, revision: Revision) -> bool:
    """Tells whether each call takes the next of the sequence's items."""
    if sequence.parent and callee(sequence.parent.parent).endswith(("iter", "cycle", "deque")):
        return True
    name = re.escape(text(field(sequence.parent, "left", "name")))
    takes = re.compile(rf"\b(?:iter|cycle)\({name}\)|\b{name}(?:\.(?:pop|shift)\(|\[\w+\+\+\])")
    return bool(name) and takes.search(text(revision.root)) is not None


def _is_particular(value: Hashable) -> bool:
    if isinstance(value, str | tuple):
        return not rarity.is_trivial(value) and not (isinstance(value, str) and value.isidentifier())
    return value is not UNKNOWN and rarity.is_unusual_number(value)


def _names(node: Node | None) -> set[str]:
    return {text(inner) for inner in walk(node) if inner.type.endswith("identifier")} if node else set()
