"""Whether a call is an assertion, and whether the code under test has a say in it."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from tree_sitter import Node

from assay.alignment.constants import FunctionScope
from assay.project.test_syntax.chains import CALLS, STRINGS, ChainStep, chain, positional


class AssertionCall(Enum):
    REAL = auto()
    VOID = auto()  # it holds whatever the code does
    FAILURE = auto()  # it fails when it is reached
    SKIP = auto()


# Names are compared in lower case, with no underscores.
_SUBJECTS = frozenset({"expect", "assertthat", "isexpected", "expecttypeof", "then", "", "value", "soft"})
_NO_MATCHERS = frozenset({"not", "to", "be", "resolves", "rejects", "as", "describedas", "assertions", "hasassertions"})
_PROPERTIES = frozenset({"true", "false", "ok", "null", "undefined", "exist", "empty", "nan", "rejected", "fulfilled"})
_FRAMEWORKS = frozenset(
    {"self", "cls", "this", "t", "b", "tb", "s", "tc", "suite", "assert", "assertions", "require", "is", "strict", "np"}
    | {"numpy", "testing", "pytest", "chai", "expect", "org", "junit", "jupiter", "api", "softly", "unittest", "c"}
    | {"sinon", "st", "tt", "t2"}
)
_LIBRARIES = frozenset({"assert", "require", "strict"})
_EQUAL = (
    r"(?:to)?(?:is|be)?(?:deep)?(?:strict|almost|list|dict|array|json)?"
    r"(?:eq|eql|equals?|equalto|equalvalues|same|sameas|is|be|exactly)"
)
_TRUE = r"|true|ok|truthy|that|debugassert"
_FALSE = r"false|notok|falsy|not|refute"
_GENERIC = re.compile(
    rf"(?:not|no)?(?:{_EQUAL}|{_TRUE}|{_FALSE}|ne|(?:is)?(?:not)?(?:none|nil|null|instance(?:of)?)|in|includes|contains|len"
    r"|empty|error|(?:greater|less)\w*|match(?:es)?|regex|allclose|throws|doesnotthrow|rejects)"
)
_IS_EQUAL, _IS_TRUE, _IS_FALSE = map(re.compile, (_EQUAL, _TRUE, _FALSE))
_PREFIXED = re.compile(
    r"(?:debug|prop)?assert(?!ion)(.*)|(refute.*|(?:must|wont)(?:be|equal|include|match|raise|respond).*)"
)
_FROM_NODE = re.compile(r"(?:not)?(?:deep)?(?:strict)?equal|ok|throws|rejects|doesnot(?:throw|reject|match)")
_ON_T = re.compile(
    rf"{_FROM_NODE.pattern}|is|not|true|false|truthy|falsy|same|match|regex|like|snapshot"
    r"|throwsasync|notok|resolves|type|has|(?:not|strict)same|hasstrict|notmatch|iferror"
)
_OTHERS = re.compile(
    r"raises|warns|deprecatedcall|should(?:not|have|be)?|(?:un|)expecterr|unwraperr|(?:to)?match(?:inline)?snapshot"
    r"|verify(?:no(?:more)?interactions|all)|snapshot(?:test)?"
)
_FAILS = re.compile(r"fail|flunk|failnow|panic|unreachable|(?:fatal|error)f?")
_SKIPS = re.compile(r"skip(?:test|f|now)?|xfail|todo|pending|fixme|unimplemented|abort")
_ASSUMES = {"assumetrue": False, "assumefalse": True, "skipif": True}


def claim_of(
    steps: Sequence[ChainStep], scope: FunctionScope, has_bare_assertions: bool = False
) -> AssertionCall | None:
    names = [step.name.lower().replace("_", "").rstrip("!") for step in steps]
    last = steps[-1]
    name = names[-1]
    is_frameworks = all(map(_FRAMEWORKS.__contains__, names[:-1]))
    given = [one for one in positional(last.arguments) if one.text not in (b"t", b"tb", b"s.T()")]
    for at, step in enumerate(steps[:-1]):
        if names[at] in _SUBJECTS and step.name and step.arguments is not None and _FRAMEWORKS.issuperset(names[:at]):
            return _about_a_subject(steps[at:], names[at:], scope)
    if names[0] == "isexpected" and len(steps) > 1:
        return AssertionCall.REAL
    if last.arguments is None:
        return AssertionCall.REAL if "should" in names[1:-1] and name in _PROPERTIES else None
    if is_frameworks and (stop := _stop(names, given, scope, last)):
        return stop
    if is_frameworks and name == "assertthat" and len(given) < 2:
        return AssertionCall.VOID
    if name != "assertall" and (prefixed := _PREFIXED.fullmatch(name)):
        kind = prefixed[1] if prefixed[1] is not None else name
        if name.startswith(("must", "wont")):
            return _about_a_subject(steps, names, scope) if len(steps) > 1 else None
        return (
            _about_arguments(kind.removeprefix("refute") or kind, given, scope) if is_frameworks else AssertionCall.REAL
        )
    is_nodes = (
        _ON_T.fullmatch(name)
        if names[0] in ("t", "st", "tt", "t2")
        else has_bare_assertions and _FROM_NODE.fullmatch(name)
    )
    is_a_suites = names[0] in ("s", "suite") and last.name[:1].isupper() and _GENERIC.fullmatch(name)
    if is_frameworks and (is_nodes or is_a_suites or names == ["t", "error"] or _LIBRARIES.intersection(names[:-1])):
        return None if name == "new" else _about_arguments(name, given, scope)
    return _of_another_kind(steps, names, scope)


def _stop(names: list[str], given: list[Node], scope: FunctionScope, last: ChainStep) -> AssertionCall | None:
    name = names[-1]
    is_in_a_library = not _LIBRARIES.isdisjoint(names[:-1])
    if name in _ASSUMES:
        return AssertionCall.SKIP if given and scope.truth(given[0]) is _ASSUMES[name] else None
    if _SKIPS.fullmatch(name) and len(names) <= 2 and names[0] not in ("s", "c", "b"):
        return AssertionCall.SKIP
    if name == "pass" and len(names) == 2 and b".plan(" in (scope.function.text or b""):
        return AssertionCall.FAILURE  # the plan fails unless it is reached
    is_gos = name.startswith(("fatal", "error"))
    if is_gos and names[0] in ("s", "suite"):
        return None
    if _FAILS.fullmatch(name) and (not is_gos or (len(names) == 2 and not is_in_a_library and last.name[0].isupper())):
        return AssertionCall.FAILURE
    return None


def _of_another_kind(steps: Sequence[ChainStep], names: list[str], scope: FunctionScope) -> AssertionCall | None:
    first = steps[0]
    name = names[-1]
    if (name.startswith("should") and _OTHERS.fullmatch(name)) or "should" in names[1:-1]:
        return (
            _about_a_subject([ChainStep("", [first.node], first.node), *steps[1:]], names, scope)
            if steps[1:]
            else AssertionCall.REAL
        )
    is_a_mock = (
        "verify" in names[:2] and len(steps) > 1 and (names[0] in ("verify", "mockito") or "mock" in names[0])
    ) or any(step.name == "EXPECT" or (step.name.startswith("expect_") and "times" in names) for step in steps[1:])
    is_a_snapshot = ("snap" in names[0] or names[0].endswith("regression") or "approval" in names[0]) and name in (
        "check",
        "match",
        "verify",
    )
    # As in request(app).get("/").expect(200); in Rust it is only a way to unwrap.
    is_a_response = name in ("expect", "andexpect") and len(steps) > 2 and scope.function.type != "function_item"
    return AssertionCall.REAL if is_a_mock or is_a_snapshot or is_a_response or _OTHERS.fullmatch(name) else None


def _about_a_subject(steps: Sequence[ChainStep], names: list[str], scope: FunctionScope) -> AssertionCall | None:
    first = steps[0]
    last = steps[-1]
    is_property = names[-1] in _PROPERTIES or names[-1].startswith("called")
    if (last.arguments is None and not is_property) or (names[-1] in _NO_MATCHERS and not last.arguments):
        return AssertionCall.VOID
    subject = positional(first.arguments)[:1] if first.arguments is not None else [first.node]
    expected = [one for step in steps[1:] for one in positional(step.arguments)]
    matchers = names[1:]
    if names[-1] in ("to", "notto", "tonot", "should") and len(expected) == 1:  # RSpec's matcher is the argument
        inside = chain(expected[0]) if expected[0].type in (*CALLS, "identifier") else []
        if inside and not inside[0].node.child_by_field_name("block") and not last.node.child_by_field_name("block"):
            expected = [one for step in inside for one in positional(step.arguments)]
            matchers = [*matchers, inside[0].name.replace("_", "")]
    if not subject:  # it is a block
        return AssertionCall.REAL
    if all(map(scope.is_fixed, (*subject, *expected))):
        return AssertionCall.VOID
    is_equality = _IS_EQUAL.fullmatch(matchers[-1].removeprefix("must")) and not any("not" in one for one in matchers)
    return (
        AssertionCall.VOID
        if is_equality and expected and _are_same(subject[0], expected[0], scope)
        else AssertionCall.REAL
    )


def _about_arguments(kind: str, given: list[Node], scope: FunctionScope) -> AssertionCall:
    if not given or not _GENERIC.fullmatch(kind):
        return AssertionCall.REAL
    # JUnit 4 puts the message first, and all others put it last.
    has_message_first = given[0].type == "string_literal" and scope.function.type == "method_declaration"
    is_unary = _IS_TRUE.fullmatch(kind) or _IS_FALSE.fullmatch(kind)
    count = 1 if is_unary and kind != "that" else 2
    operands = given[1:] if has_message_first and len(given) > count else given
    operands = operands[:count]
    if is_unary and (truth := scope.truth(operands[0])) is not None:
        return AssertionCall.VOID if truth == bool(_IS_TRUE.fullmatch(kind)) else AssertionCall.FAILURE
    if kind == "that":  # Hamcrest's matcher is the argument
        operands[1:] = [inner for one in operands[1:] for step in chain(one) for inner in positional(step.arguments)]
    if kind in ("throws", "rejects", "doesnotthrow"):
        operands = [one for one in operands if one.type not in (*STRINGS, "class_literal", "regex")][:1]
    is_equality = len(operands) == 2 and (_IS_EQUAL.fullmatch(kind) or kind == "that")
    is_void = all(map(scope.is_fixed, operands)) or (is_equality and _are_same(operands[0], operands[1], scope))
    return AssertionCall.VOID if is_void else AssertionCall.REAL


def _are_same(one: Node, other: Node, scope: FunctionScope) -> bool:
    return scope.term(one).spelt == scope.term(other).spelt
