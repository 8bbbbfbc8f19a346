"""This module works out what an expression comes to, whatever the code under test does."""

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
_WORD = re.compile(rb"(?<![\w.$@])[\w$\x80-\xff]+")
_DEEPEST = 30


class Term(NamedTuple):
    node: Node
    scope: "FunctionScope"

    @property
    def spelling(self) -> str:
        return "".join(text(self.node).split())


class FunctionScope:
    """A scope is one function, with the arguments that it was given if it is a helper."""

    def __init__(self, function: Node, given: Mapping[str, Term], *, is_python: bool) -> None:
        self.function = function
        self.is_python = is_python
        self._given = given
        self._code = function.text or b""
        self._bound: dict[str, Term | None] = {}

    def mentions(self, name: str) -> list[re.Match[bytes]]:
        matches = []
        at = -1
        word = name.encode()
        while word and (at := self._code.find(word, at + 1)) >= 0:
            if (whole := _WORD.match(self._code, at)) and whole[0] == word:
                matches.append(whole)
        return matches

    def term(self, node: Node) -> Term:
        """Follows a name to the constant or the other name that it is bound to, if it is bound only once."""
        term = Term(unwrap(node), self)
        for _ in range(_DEEPEST):
            if term.node.type != "identifier" or not (bound := term.scope._value_of(text(term.node))):
                break
            term = bound
        return term

    def is_constant(self, node: Node, depth: int = 0) -> bool:
        node, scope = self.term(node)
        if node.type in _SCALARS:
            return not any(part.type.endswith(("interpolation", "substitution")) for part in node.named_children)
        if depth > _DEEPEST:
            return False
        if node.type in _CONTAINERS or node.type in _OPERATIONS:
            operands = [part for part in parts(node) if not part.type.endswith(("property_identifier", "key_symbol"))]
            is_known = node.type in _OPERATIONS and scope.truth(node, depth + 1) is not None
            return is_known or all(scope.is_constant(part, depth + 1) for part in operands)
        if node.type in FUNCTIONS:  # it does nothing, or only throws
            return re.fullmatch(r"[^>]*>\s*\{\s*(?:throw\b[^;]*;?\s*)?\}", text(node)) is not None
        return node.type in CALLS and scope._is_built_in_on_constants(node, depth + 1)

    def truth(self, node: Node, depth: int = 0) -> bool | None:
        node, scope = self.term(node)
        if node.type in _SCALARS and scope.is_constant(node):
            return text(node) not in (*_FALSY, "0", '""', "''")
        if node.type in _CONTAINERS or node.type in FUNCTIONS:
            return bool(parts(node)) or not self.is_python
        if node.type not in _OPERATIONS or depth > _DEEPEST:
            return None
        sign = " ".join(text(child) for child in node.children if not child.is_named)
        operands = parts(node)
        if sign in ("not", "!"):
            return None if (truth := scope.truth(operands[0], depth + 1)) is None else not truth
        if len(operands) != 2:
            return None
        left, right = map(scope.term, operands)
        if sign in ("or", "||", "and", "&&"):
            deciding = sign in ("or", "||")
            truths = [scope.truth(side, depth + 1) for side in operands]
            if deciding in truths or _are_opposites(left.spelling, right.spelling):
                return deciding
            return None if None in truths else not deciding
        return _compared(sign, left, right) if sign in _COMPARISONS else None

    def is_empty(self, node: Node) -> bool:
        return re.fullmatch(r"(?:vec!|&)?\[\]|\(\)|\{\}|range\(0\)|\[\].*\{\}", self.term(node).spelling) is not None

    def _is_built_in_on_constants(self, call: Node, depth: int) -> bool:
        if (function := field(call, "function")) and function.type == "identifier" and text(function) not in _BUILT_IN:
            return False
        first, *rest = steps = chain(call)
        # Elsewhere a project may have added the method to the type.
        is_pythons = self.is_python and first.node.type in _SCALARS
        given = [
            argument for step in steps for argument in positional(step.arguments) if text(argument) not in _BUILT_IN
        ]
        return (is_pythons or (first.name in _BUILT_IN and not rest)) and all(
            self.is_constant(argument, depth) for argument in given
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
            mention
            for mention in mentions
            if _WRITTEN_TO.match(code, mention.end()) or code.endswith(_HANDED_OVER, 0, mention.start())
        ]
        if len(writes) != 1 or code.endswith(_HANDED_OVER, 0, writes[0].start()):
            return None if writes else self._given.get(name)
        start = self.function.start_byte
        target = self.function.descendant_for_byte_range(start + writes[0].start(), start + writes[0].end())
        binding = target and target.parent
        binding = binding.parent if binding and binding.type == "expression_list" else binding
        value = field(binding, "right", "value") if binding and binding.type in _BINDINGS else None
        if value and value.type == "expression_list" and target and target.parent:
            names = [part for part in parts(target.parent) if part.type == "identifier"]
            value = parts(value)[names.index(target)] if len(parts(value)) == len(names) and target in names else None
        if not value or name in self._given:
            return None
        value = unwrap(value)
        if value.type in _CONTAINERS or value.type in CALLS or value.type == "composite_literal":
            stays_constant = len(mentions) == 2 and (
                self.is_constant(value) or self.is_empty(value)
            )  # else it may be filled
        else:
            stays_constant = value.type == "identifier" or (value.type not in FUNCTIONS and self.is_constant(value))
        return Term(value, self) if stays_constant and not self._is_overwritten(value) else None

    def _is_overwritten(self, value: Node) -> bool:
        """After `before = count`, count may change."""
        mentions = self.mentions(text(value)) if value.type == "identifier" else []
        later = (mention for mention in mentions if self.function.start_byte + mention.start() > value.start_byte)
        return any(_WRITTEN_TO.match(self._code, mention.end()) for mention in later) or len(mentions) > 3


def _are_opposites(left: str, right: str) -> bool:
    spellings = [
        {f"not{side}", f"!{side}", side.replace("==", "!=", 1), side.replace("is", "isnot", 1)} - {side}
        for side in (left, right)
    ]
    return right in spellings[0] or left in spellings[1]


def _compared(sign: str, left: Term, right: Term) -> bool | None:
    compare = _COMPARISONS[sign]
    if left.spelling == right.spelling:  # two calls may be meant to differ, as with ids
        return compare(0, 0) if compare(0, 0) or "(" not in left.spelling else None
    if right.spelling == "0" and sign in (">=", "<") and _SIZE.fullmatch(left.spelling):
        return sign == ">="
    try:
        return compare(float(left.spelling), float(right.spelling))
    except ValueError:
        return None
