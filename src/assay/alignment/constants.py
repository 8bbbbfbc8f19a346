"""What an expression comes to whatever the code under test does."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from tree_sitter import Node

from assay.project.syntax import CALLS, FUNCTIONS, field, parts, text
from assay.project.test_syntax.chains import STRINGS, chain, positional, unwrap

_FALSY = frozenset({"False", "false", "None", "nil", "null", "undefined"})
_SCALARS = frozenset(
    {
        *STRINGS,
        *("true", "false", "none", "nil", "null", "undefined", "integer", "float", "number", "simple_symbol"),
        *("int_literal", "float_literal", "integer_literal", "boolean_literal", "char_literal", "rune_literal"),
        *("decimal_integer_literal", "decimal_floating_point_literal", "character_literal", "null_literal"),
    }
)
_CONTAINERS = frozenset({"list", "tuple", "set", "dictionary", "array", "object", "hash", "array_expression"})
_OPERATIONS = frozenset(
    {"binary_operator", "binary_expression", "binary", "comparison_operator", "boolean_operator", "not_operator"}
    | {"unary_operator", "unary_expression", "unary", "pair", "tuple_expression", "reference_expression"}
)
_BUILT_IN = frozenset(
    {*("len", "bool", "int", "str", "float", "abs", "sum", "min", "max", "sorted", "isinstance", "all", "any")}
    | {"list", "dict", "object", "Boolean", "Number", "String", "Some", "Ok", "vec!"}
)
_BINDINGS = ("assignment", "variable_declarator", "short_var_declaration", "var_spec", "const_spec", "let_declaration")
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    **dict.fromkeys(("==", "===", "is"), operator.eq),
    **dict.fromkeys(("!=", "!==", "is not"), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_WRITTEN_TO = re.compile(rb"\s*(?::[^=\n]{1,40})?(?:[-+*/|&%:]{0,2}=(?![=>])|\+\+|--|<<|,[\w\s,]{1,80}:?=(?!=))")
_HANDED_OVER = (b"&", b"&mut ", b"mut ", b"++", b"--", b"as ", b"for ", b"nonlocal ", b"global ")
_SIZE = re.compile(r"len\(.*\)|.*\.(?:length|size|len)(?:\(\))?")
_DEEPEST = 30


class Term(NamedTuple):
    node: Node
    scope: "FunctionScope"

    @property
    def spelt(self) -> str:
        return "".join(text(self.node).split())


class FunctionScope:
    """One function, with what it was given if it is a helper."""

    def __init__(self, function: Node, given: Mapping[str, Term] = {}, *, is_python: bool = False) -> None:
        self.function = function
        self.is_python = is_python
        self._given = given
        self._code = function.text or b""
        self._bound: dict[str, Term | None] = {}

    def mentions(self, name: str) -> list[re.Match[bytes]]:
        found = []
        at = -1
        word = name.encode()
        while word and (at := self._code.find(word, at + 1)) >= 0:
            if (whole := _WORD.match(self._code, at)) and whole[0] == word:
                found.append(whole)
        return found

    def term(self, node: Node) -> Term:
        """A name stands for the constant or the other name that it is given, once."""
        term = Term(unwrap(node), self)
        for _ in range(_DEEPEST):
            if term.node.type != "identifier" or not (bound := term.scope._value_of(text(term.node))):
                break
            term = bound
        return term

    def is_fixed(self, node: Node, depth: int = 0) -> bool:
        node, scope = self.term(node)
        if node.type in _SCALARS:
            return not any(one.type.endswith(("interpolation", "substitution")) for one in node.named_children)
        if depth > _DEEPEST:
            return False
        if node.type in _CONTAINERS or node.type in _OPERATIONS:
            operands = [one for one in parts(node) if not one.type.endswith(("property_identifier", "key_symbol"))]
            is_known = node.type in _OPERATIONS and scope.truth(node, depth + 1) is not None
            return is_known or all(scope.is_fixed(one, depth + 1) for one in operands)
        if node.type in FUNCTIONS:  # it does nothing, or only throws
            return re.fullmatch(r"[^>]*>\s*\{\s*(?:throw\b[^;]*;?\s*)?\}", text(node)) is not None
        return node.type in CALLS and scope._is_built_in_on_constants(node, depth + 1)

    def truth(self, node: Node, depth: int = 0) -> bool | None:
        node, scope = self.term(node)
        if node.type in _SCALARS and scope.is_fixed(node):
            return text(node) not in (*_FALSY, "0", '""', "''")
        if node.type in _CONTAINERS or node.type in FUNCTIONS:
            return bool(parts(node)) or not self.is_python
        if node.type not in _OPERATIONS or depth > _DEEPEST:
            return None
        sign = " ".join(text(one) for one in node.children if not one.is_named)
        operands = parts(node)
        if sign in ("not", "!"):
            return None if (truth := scope.truth(operands[0], depth + 1)) is None else not truth
        if len(operands) != 2:
            return None
        one, other = map(scope.term, operands)
        if sign in ("or", "||", "and", "&&"):
            deciding = sign in ("or", "||")
            truths = [scope.truth(side, depth + 1) for side in operands]
            if deciding in truths or _are_opposites(one.spelt, other.spelt):
                return deciding
            return None if None in truths else not deciding
        return _compared(sign, one, other) if sign in _COMPARISONS else None

    def is_empty(self, node: Node) -> bool:
        term = self.term(node)
        return re.fullmatch(r"(?:vec!|&)?\[\]|\(\)|\{\}|range\(0\)|\[\].*\{\}", term.spelt) is not None

    def _is_built_in_on_constants(self, call: Node, depth: int) -> bool:
        if (function := field(call, "function")) and function.type == "identifier" and text(function) not in _BUILT_IN:
            return False
        first, *rest = steps = chain(call)
        # Elsewhere a project may have added the method to the type.
        is_pythons = self.is_python and first.node.type in _SCALARS
        given = [one for step in steps for one in positional(step.arguments) if text(one) not in _BUILT_IN]
        return (is_pythons or (first.name in _BUILT_IN and not rest)) and all(
            self.is_fixed(one, depth) for one in given
        )

    def _value_of(self, name: str) -> Term | None:
        if name not in self._bound:
            self._bound[name] = None  # while it is being worked out
            self._bound[name] = self._only_binding(name)
        return self._bound[name]

    def _only_binding(self, name: str) -> Term | None:
        code = self._code
        mentions = self.mentions(name)
        writes = [
            one for one in mentions if _WRITTEN_TO.match(code, one.end()) or code.endswith(_HANDED_OVER, 0, one.start())
        ]
        if len(writes) != 1 or code.endswith(_HANDED_OVER, 0, writes[0].start()):
            return None if writes else self._given.get(name)
        start = self.function.start_byte
        target = self.function.descendant_for_byte_range(start + writes[0].start(), start + writes[0].end())
        binding = target and target.parent
        binding = binding.parent if binding and binding.type == "expression_list" else binding
        value = field(binding, "right", "value") if binding and binding.type in _BINDINGS else None
        if value and value.type == "expression_list" and target and target.parent:
            names = [one for one in parts(target.parent) if one.type == "identifier"]
            value = parts(value)[names.index(target)] if len(parts(value)) == len(names) and target in names else None
        if not value or name in self._given:
            return None
        value = unwrap(value)
        if value.type in _CONTAINERS or value.type in CALLS or value.type == "composite_literal":
            is_constant = len(mentions) == 2 and (self.is_fixed(value) or self.is_empty(value))  # else it may be filled
        else:
            is_constant = value.type == "identifier" or (value.type not in FUNCTIONS and self.is_fixed(value))
        return Term(value, self) if is_constant and not self._is_overwritten(value) else None

    def _is_overwritten(self, value: Node) -> bool:
        """After `before = count`, count may change."""
        mentions = self.mentions(text(value)) if value.type == "identifier" else []
        later = (one for one in mentions if self.function.start_byte + one.start() > value.start_byte)
        return any(_WRITTEN_TO.match(self._code, one.end()) for one in later) or len(mentions) > 3


_WORD = re.compile(rb"(?<![\w.$@])[\w$\x80-\xff]+")


def _are_opposites(one: str, other: str) -> bool:
    spellings = [
        {f"not{side}", f"!{side}", side.replace("==", "!=", 1), side.replace("is", "isnot", 1)} - {side}
        for side in (one, other)
    ]
    return other in spellings[0] or one in spellings[1]


def _compared(sign: str, one: Term, other: Term) -> bool | None:
    compare = _COMPARISONS[sign]
    if one.spelt == other.spelt:  # two calls may be meant to differ, as with ids
        return compare(0, 0) if compare(0, 0) or "(" not in one.spelt else None
    if other.spelt == "0" and sign in (">=", "<") and _SIZE.fullmatch(one.spelt):
        return sign == ">="
    try:
        return compare(float(one.spelt), float(other.spelt))
    except ValueError:
        return None
