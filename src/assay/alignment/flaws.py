"""A test counts if it can reach an assertion that can fail, itself or through a helper."""

import re
from enum import Enum, auto

from tree_sitter import Node

from assay.alignment.constants import FunctionScope, Term
from assay.alignment.helpers import Helpers
from assay.project.syntax import CALLS, FUNCTIONS, MEMBERS, field, first_part, parts, text, walk
from assay.project.test_syntax.assertions import AssertionCall, CallKind, read_call
from assay.project.test_syntax.chains import ChainStep, chain, positional
from assay.project.test_syntax.languages.python import SUPPRESSES_FAILURES, PythonSource
from assay.project.test_syntax.languages.ruby import RubySource
from assay.project.test_syntax.source import SKIPPED, DeclaredTest, Source

NO_ASSERTION = "it asserts nothing"
TAUTOLOGY = "what it asserts does not depend on the code"
SWALLOWED = "its assertions are caught, or never reached"

_IFS = frozenset({"if_statement", "elif_clause", "if_expression", "if", "elsif", "if_modifier", "while_statement"})
_UNLESS = frozenset({"unless", "unless_modifier"})
_LOOPS = frozenset({"for_statement", "for_in_statement", "enhanced_for_statement", "for_expression", "for"})
_BRANCHES = frozenset(
    {"match_statement", "switch_statement", "expression_switch_statement", "type_switch_statement", "select_statement"}
    | {"switch_expression", "match_expression", "case", "case_match", "conditional_expression", "ternary_expression"}
    | {"conditional", "boolean_operator", "binary_expression", "binary", "while_expression", "loop_expression"}
)
_TRIES = frozenset({"try_statement", "try_with_resources_statement", "begin", "body_statement"})
_HANDLERS = frozenset({"except_clause", "catch_clause", "rescue"})
_EXITS = frozenset({"return_statement", "return_expression", "return", "continue_statement", "break_statement", "next"})
_MAY_LEAVE = _IFS | _UNLESS | _LOOPS | _BRANCHES | _TRIES
_THROWS = frozenset({"raise_statement", "throw_statement"})
_BINDINGS = frozenset({"assignment", "variable_declarator", "short_var_declaration", "let_declaration"})
_BARE_WORDS = frozenset({"skip", "pending", "flunk"})  # Ruby needs no brackets to call them
_EXPECTS_ANY_FAILURE = re.compile(r"[rR]aises\([^)]*\b(?:AssertionError|(?:Base)?Exception)\b")
_RETHROWS = re.compile(r"\b(?:raise|throw|done\(\w|reject\(|fail\b)")
_MAY_STOP = re.compile(rb"kip|xfail|todo|pending|fixme|unimpl|abort|assume|return|raise\b|throw\b|rescue|break|next")
_DEEPEST = 6  # helpers within helpers


class _Flow(Enum):
    GOES_ON = auto()
    ASSERTS = auto()
    ENDS = auto()
    SKIPS = auto()


def flaw_of(test: DeclaredTest, source: Source, helpers: Helpers) -> str:
    """Returns why the test does not count, or an empty string if it does."""
    if flaw := next((heading.flaw for heading in test.headings if heading.flaw), ""):
        return flaw
    if test.function is None:
        return SKIPPED
    finder = _AssertionFinder(source, test.function, {}, helpers, ())
    try:
        flow = finder.run_function()
    except RecursionError:
        return "it nests too deeply to be read"
    if flow is _Flow.SKIPS:
        return SKIPPED
    return "" if flow is _Flow.ASSERTS or (test.expects_an_error and _does_something(test.function)) else finder.flaw


def _does_something(node: Node) -> bool:
    """Tells whether the function does more than throw."""
    acts = (
        part
        for part in walk(node, _THROWS)
        if part.type in CALLS or part.type.endswith(("subscript", "creation_expression", "index_expression"))
    )
    return any(not text(part).startswith(("panic!", "todo!", "unimplemented!")) for part in acts)


class _AssertionFinder:
    """The finder follows a function's control flow.

    `is_guarded` means that the code under test decides whether a node is reached, so that to fail there is a check.
    """

    def __init__(
        self, source: Source, function: Node, given: dict[str, Term], helpers: Helpers, callers: tuple[int, ...]
    ) -> None:
        self._source = source
        self._helpers = helpers
        self._scope = FunctionScope(function, given, is_python=isinstance(source, PythonSource))
        self._callers = callers
        # The letters match both skip and Skip.
        self._may_skip = b"kip" in (function.text or b"")
        self.flaw = NO_ASSERTION

    def run_function(self, is_guarded: bool = False) -> _Flow:
        function = self._scope.function
        if function.type in ("identifier", *MEMBERS):  # the test is a helper, by name
            return self._through_a_helper(chain(function), is_guarded) or _Flow.GOES_ON
        body = field(function, "body") if function.type in FUNCTIONS else function
        if body and body.type.endswith(("block", "body_statement")) and not _MAY_STOP.search(body.text or b""):
            # Then order does not matter, and assertions come last.
            return self._run_all(body.named_children[::-1], is_guarded)
        return self._run(body, is_guarded) if body else _Flow.GOES_ON

    def _run(self, node: Node, is_guarded: bool) -> _Flow:
        kind = node.type
        if kind in CALLS or (kind in MEMBERS and node.parent and node.parent.type == "expression_statement"):
            return self._call(node, is_guarded)
        if kind == "identifier":
            return self._bare_word(node, is_guarded) if isinstance(self._source, RubySource) else _Flow.GOES_ON
        if not node.named_child_count and kind not in _EXITS and kind not in _THROWS:
            return _Flow.GOES_ON
        if kind == "assert_statement":
            return self._weigh(self._judge(AssertionCall(operands=parts(node)[:1], truth=True)), is_guarded)
        return self._compound(node, is_guarded)

    def _compound(self, node: Node, is_guarded: bool) -> _Flow:
        kind = node.type
        if kind in FUNCTIONS:
            return self._run_any(parts(node)[-1:]) if self._is_used(node) else _Flow.GOES_ON
        if kind in _IFS or kind in _UNLESS:
            return self._if(node, is_guarded)
        if kind in _LOOPS:
            items = field(node, "right", "value") or field(parts(node)[0], "right")
            return self._note_unreachable() if items and self._scope.is_empty(items) else self._run_any(parts(node))
        if kind in _TRIES and (handlers := [child for child in node.named_children if child.type in _HANDLERS]):
            return self._try(node, handlers)
        if kind == "with_statement":
            return self._with(node, is_guarded)
        if kind in _THROWS:
            return _Flow.SKIPS if "SkipTest" in text(node) else self._thrown(node)
        if kind in _BRANCHES:
            return self._run_any(parts(node))
        if kind.startswith("class"):
            return _Flow.GOES_ON
        flow = self._run_all(node.named_children, is_guarded)
        return _Flow.ENDS if flow is _Flow.GOES_ON and kind in _EXITS else flow

    def _run_all(self, nodes: list[Node], is_guarded: bool) -> _Flow:
        result = _Flow.GOES_ON
        for node in nodes:
            flow = self._run(node, is_guarded)
            if flow is _Flow.GOES_ON and node.type in _MAY_LEAVE and b"return" in (node.text or b""):
                is_guarded = True  # what follows is reached only if it did not return
            if flow is _Flow.ASSERTS and self._may_skip:
                result = flow
            elif flow is not _Flow.GOES_ON:
                if flow is _Flow.ENDS and node != nodes[-1]:
                    self._note_unreachable()
                return result if flow is _Flow.ENDS and result is _Flow.ASSERTS else flow
        return result

    def _run_any(self, nodes: list[Node]) -> _Flow:
        """Each of the nodes may run or not, so none ends the test."""
        return _Flow.ASSERTS if any(self._run(node, True) is _Flow.ASSERTS for node in nodes) else _Flow.GOES_ON

    def _note_unreachable(self) -> _Flow:
        self.flaw = SWALLOWED
        return _Flow.GOES_ON

    def _if(self, node: Node, is_guarded: bool) -> _Flow:
        condition = field(node, "condition")
        if condition is None or (
            (truth := self._scope.truth(condition)) is None and not self._scope.is_constant(condition)
        ):
            return self._run_any(parts(node))
        self.flaw = TAUTOLOGY
        then = [*filter(None, [field(node, "consequence", "body")])]
        otherwise = node.children_by_field_name("alternative")
        if truth is None:
            flows = [self._run(branch, is_guarded=False) for branch in (*then, *otherwise)]
            return _Flow.ASSERTS if _Flow.ASSERTS in flows else _Flow.GOES_ON
        if node.type == "while_statement":
            return self._run_any(then if truth else [])
        # Even within a loop, a failure under a constant condition says nothing of the code.
        return self._run_all(then if truth != (node.type in _UNLESS) else otherwise, is_guarded=False)

    def _try(self, node: Node, handlers: list[Node]) -> _Flow:
        catching = filter(self._source.CATCHES_FAILURES.match, map(text, handlers))
        if all(map(_RETHROWS.search, catching)):
            return self._run_any(parts(node))
        self._note_unreachable()
        return self._run_any([part for part in parts(node) if part.start_byte >= handlers[0].start_byte])

    def _with(self, node: Node, is_guarded: bool) -> _Flow:
        clause = parts(node)[0]
        body = parts(node)[-1]
        if re.search(r"(?i)raises|warns", text(clause)) and all(
            statement.type in ("raise_statement", "pass_statement", "assert_statement")
            or self._scope.is_constant(statement)
            for statement in parts(body)[:1]
        ):
            self.flaw = TAUTOLOGY
            return _Flow.GOES_ON
        if SUPPRESSES_FAILURES.search(text(clause)):
            return self._note_unreachable()
        if _EXPECTS_ANY_FAILURE.search(text(clause)):
            return self._run(clause, is_guarded)
        return self._run_all([clause, body], is_guarded)

    def _thrown(self, node: Node) -> _Flow:
        """A stub throws too, so a throw is a check only if a condition of the test's own leads to it."""
        parent = node.parent
        while parent and parent.type not in FUNCTIONS and parent != self._scope.function:
            if parent.type in _IFS or parent.type in _UNLESS or parent.type == "else_clause":
                condition = field(parent, "condition")
                return _Flow.ENDS if condition and self._scope.is_constant(condition) else _Flow.ASSERTS
            parent = parent.parent
        return _Flow.ENDS

    def _is_used(self, function: Node) -> bool:
        holder = function.parent
        if holder and holder.type == "expression_list":
            holder = holder.parent
        is_bound = holder and holder.type in _BINDINGS
        name = text(field(holder, "left", "name", "pattern") if is_bound else field(function, "name"))
        is_handed_on = holder and (
            holder.type.startswith("argument") or holder.type in ("decorated_definition", "object")
        )
        if is_handed_on or not name.isidentifier() or len(self._scope.mentions(name)) > 1:
            return True
        self._note_unreachable()
        return False

    def _bare_word(self, node: Node, is_guarded: bool) -> _Flow:
        if not (node.parent and node.parent.type.endswith(("body_statement", "block_body", "then", "_modifier"))):
            return _Flow.GOES_ON
        steps = [ChainStep(text(node), [], node)]
        kind = self._kind_of_call(steps) if text(node) in _BARE_WORDS else None
        return self._through_a_helper(steps, is_guarded) or self._weigh(kind, is_guarded)

    def _call(self, node: Node, is_guarded: bool) -> _Flow:
        steps = chain(node)
        last = steps[-1]
        if last.name == "catch_unwind":
            return self._note_unreachable()
        if last.name == "catch" and not _RETHROWS.search(text(node.named_children[-1])):
            self._note_unreachable()
            return self._run_any(last.arguments or [])
        if last.name in ("each", "forEach", "for_each") and self._scope.is_empty(steps[0].node):
            return self._note_unreachable()
        if last.name == "raise" and len(steps) == 1:
            return self._thrown(node)
        flow = self._through_a_helper(steps, is_guarded) if last.arguments is not None else None
        if flow is None and (kind := self._kind_of_call(steps)):
            return self._weigh(kind, is_guarded)
        if flow in (_Flow.ASSERTS, _Flow.SKIPS):
            return flow
        inside = [part for step in steps for part in (*(step.arguments or ()), field(step.node, "block")) if part]
        if not steps[0].name and steps[0].node != node:
            inside.append(steps[0].node)
        if (called := field(node, "function")) and called.type not in ("identifier", *MEMBERS):
            inside.append(called)
        return self._run_any([part for part in inside if part.named_child_count])

    def _kind_of_call(self, steps: list[ChainStep]) -> CallKind | None:
        call = read_call(steps, self._scope.function, self._source.has_bare_assertions)
        return self._judge(call) if call else None

    def _judge(self, call: AssertionCall) -> CallKind | None:
        """Returns what the call does, given which of its operands the code under test has no say in."""
        if call.operands is None:
            return call.kind
        truth = None if call.truth is None else self._scope.truth(call.operands[0])
        if call.kind is CallKind.SKIP:
            return CallKind.SKIP if truth is call.truth else None
        if truth is not None:
            return CallKind.VOID if truth is call.truth else CallKind.FAILURE
        is_void = all(map(self._scope.is_constant, call.operands)) or (
            call.is_equality
            and self._scope.term(call.operands[0]).spelling == self._scope.term(call.operands[1]).spelling
        )
        return CallKind.VOID if is_void else CallKind.CHECK

    def _weigh(self, kind: CallKind | None, is_guarded: bool) -> _Flow:
        if kind is CallKind.CHECK or (kind is CallKind.FAILURE and is_guarded):
            return _Flow.ASSERTS
        if kind in (CallKind.VOID, CallKind.FAILURE):
            self.flaw = TAUTOLOGY
        return _Flow.SKIPS if kind is CallKind.SKIP else _Flow.GOES_ON

    def _through_a_helper(self, steps: list[ChainStep], is_guarded: bool) -> _Flow | None:
        """Returns None if the call is not known to be a helper's."""
        definitions, is_sure = self._helpers.called(steps, self._source)
        flows = []
        for source, function in definitions if len(self._callers) < _DEEPEST else ():
            terms = [self._scope.term(argument) for argument in positional(steps[-1].arguments)]
            # Only what it was given can make a helper's answer differ from one call to the next.
            spellings = [term.spelling for term in terms]
            shape = tuple(
                word if term.scope.is_constant(term.node) else spellings.index(word)
                for word, term in zip(spellings, terms, strict=True)
            )
            key = (source.path, function.id, is_guarded, shape)
            if key not in self._helpers.known and function.id not in self._callers:
                given = dict(zip(_parameters(function), terms, strict=False))
                finder = _AssertionFinder(source, function, given, self._helpers, (*self._callers, function.id))
                self._helpers.known[key] = finder.run_function(is_guarded)
            flows.append(self._helpers.known.get(key))
        if _Flow.ASSERTS in flows:
            return _Flow.ASSERTS
        if not (flows and is_sure):
            return None
        return _Flow.SKIPS if set(flows) == {_Flow.SKIPS} else _Flow.GOES_ON


def _parameters(function: Node) -> list[str]:
    names: list[str] = []
    for parameter in parts(field(function, "parameters")):
        target = field(parameter, "pattern", "left") or first_part(parameter) or parameter
        names += map(text, parameter.children_by_field_name("name") or [target])
    return names[1:] if names[:1] in (["self"], ["cls"]) else names
