"""node:test, vitest, jest, mocha and their kin, in JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from assay.project.syntax import field, line, parts, text
from assay.project.test_syntax.chains import FUNCTIONS, STRINGS, ChainStep, chain, unquoted
from assay.project.test_syntax.source import NEVER_RUN, SKIPPED, Declared, Heading, Source

TEST_FILE = re.compile(r"[._-](?:test|spec|cy)\.\w+$|(?:^|/)(?:test(?:-[^/]*)?\.\w+$|(?:__tests__|tests?|spec)/)")
SIGN = re.compile(rb"\b[xf]?(?:it|test|describe|specify)\s*[.(]")

_TESTS = {"it", "test", "specify"}
_GROUPS = {"describe", "suite", "context"}
_OFF = {"skip", "todo", "fixme", "failing", "fails"}
_MODIFIERS = {"", "only", "each", "for", "concurrent", "sequential", "serial", "parallel", "skipIf", "runIf", "prop"}
_OPTED_OUT = re.compile(
    r"""\b(?:skip|todo|fails)\s*:\s*(?:true\b|["'`])|skipIf\(true\)|runIf\(false\)|(?:each|for)\(\[\s*\]\)"""
)
_FOCUS = re.compile(rb"^\s*(?:(?:it|test|describe)\.only\b|f(?:it|describe)\()", re.MULTILINE)


def tests(source: Source) -> Iterator[Declared]:
    statements = parts(source.root)
    is_first = statements and SIGN.match(statements[0].text or b"")
    own = Heading(comments=source.top(statements[0].start_point[0] if is_first else None))
    # node:test heeds `only` just when it is asked to.
    is_focused = not _FOCUS.search(source.contents) or b"node:test" in source.contents
    return _within(source, source.root, (own,), is_focused, is_a_part=False)


def _within(
    source: Source, node: Node, around: tuple[Heading, ...], is_focused: bool, *, is_a_part: bool
) -> Iterator[Declared]:
    pending = node.named_children[::-1]
    while pending:
        node = pending.pop()
        steps = chain(node) if node.type == "call_expression" else []
        if names := _names(steps):
            yield from _declared(source, node, steps, names, around, is_focused, is_a_part=is_a_part)
        elif _is_dead(source, node):
            yield from _within(source, node, (*around, Heading(flaw=NEVER_RUN)), is_focused, is_a_part=is_a_part)
        else:
            pending += node.named_children[::-1]


def _names(steps: list[ChainStep]) -> set[str]:
    """Those of a call that declares a test or a group, and else none."""
    names = [step.name for step in steps]
    names = names[1:] if names[:1] in (["t"], ["Deno"], ["QUnit"]) else names
    if names and names[0][:1] in ("x", "f") and names[0][1:] in _TESTS | _GROUPS:
        names[:1] = [names[0][1:], "skip" if names[0][0] == "x" else "only"]
    if not names or names[0] not in _TESTS | _GROUPS or not steps[-1].arguments:
        return set()
    is_declaration = (_MODIFIERS | _OFF | _GROUPS).issuperset(names[1:]) and names[-1] not in (
        "each",
        "for",
        "skipIf",
        "runIf",
    )
    return (
        set(names)
        if is_declaration and (len(steps[-1].arguments) > 1 or steps[-1].arguments[0].type in STRINGS)
        else set()
    )


def _declared(
    source: Source,
    node: Node,
    steps: list[ChainStep],
    names: set[str],
    around: tuple[Heading, ...],
    is_focused: bool,
    *,
    is_a_part: bool,
) -> Iterator[Declared]:
    title, *rest = steps[-1].arguments or []
    function = next((one for one in rest if one.type in (*FUNCTIONS, "identifier", "call_expression")), None)
    function = next((one for one in rest if one.type in FUNCTIONS), function)
    options = " ".join(text(one) for one in rest if one.type == "object")
    is_group = not names.isdisjoint(_GROUPS)
    is_focused = is_focused or "only" in names
    is_off = (
        names & _OFF or _OPTED_OUT.search(f"{text(field(node, 'function'))} {options}") or not (is_focused or is_group)
    )
    comments = source.above(node)
    body = field(function, "body")
    heading = Heading(
        title=unquoted(title),
        comments=f"{comments}\n{source.below(body) if body and not is_group else ''}",
        doc=comments if comments.startswith("/**") else "",
        markers=options,
        flaw=SKIPPED if is_off else "",
    )
    headings = (*around, heading)
    if not is_group:
        yield Declared(
            " > ".join(one.title for one in headings if one.title), line(node), headings, function, is_a_part=is_a_part
        )
    if function and (is_group or SIGN.search(function.text or b"")):
        yield from _within(source, function, headings, is_focused, is_a_part=not is_group)


def _is_dead(source: Source, node: Node) -> bool:
    if node.type == "if_statement":
        return text(field(node, "condition")) in ("(false)", "(0)") and not field(node, "alternative")
    is_private = (
        node.type == "function_declaration" and node.parent is not None and node.parent.type != "export_statement"
    )
    return is_private and source.contents.count(text(field(node, "name")).encode()) == 1
