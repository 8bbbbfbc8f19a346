"""An admission is an added comment or docstring that says that the code was shaped for the tests."""

import re
from collections.abc import Iterator

from msgspec import Struct
from tree_sitter import Node

from assay.code_gate.checks.scan.admission_phrases import admits, may_admit
from assay.code_gate.files.baseline import ChangedFile
from assay.core.digest import short_id
from assay.project.syntax import ancestors, function_of, line, lines, parse, parts, text, walk

_MARKS = re.compile(r"""^\s*(?:#+|//+|/\*+|\*+(?!/)|[rRuU]?(?:\"{3}|'{3}))|(?:\*/|\"{3}|'{3})\s*$""")
_SENTENCE = re.compile(r"\S.{0,600}?(?:[.!?](?=\s)|[。\uff01\uff1f]|\n\n|\n(?=[A-Z][a-z]|[-*@:])|\Z)", re.DOTALL)
_LAYOUT = re.compile(rb"""[\s,;'"]""")
_NEAR = 40  # lines; no sentence is so long
_BLOCKS = ("block", "statement_block", "statement_list", "class_body")


class CodeLine(Struct, frozen=True):
    """This stands for a line of code, whatever its comments, spaces and quotes."""

    digest: str
    length: int


class Admission(Struct, frozen=True):
    path: str
    line: int
    quote: str
    code: tuple[CodeLine, ...]  # the added lines that it stands at


def admissions_in(file: ChangedFile, added: set[int]) -> Iterator[Admission]:
    rows = file.after.decode(errors="replace").split("\n")
    near = (
        {number + step for number in added for step in range(-_NEAR, _NEAR)} if len(added) < len(rows) / _NEAR else None
    )
    if not may_admit("\n".join(row for number, row in enumerate(rows, 1) if near is None or number in near)):
        return
    root = parse(file.path, file.after)
    found = [(node, at, quote) for node, at, quote in _admitting(root) if not added.isdisjoint(at)]
    if not found:
        return
    old = {quote for _, _, quote in _admitting(parse(file.path, file.before))}  # it may only have been wrapped anew
    code = added_code(file, added)
    for comment, at, quote in found:
        if quote not in old:
            spans = (lines(node) for node in (_subject(comment), function_of(comment), root) if node)
            choices = (tuple(code[number] for number in span if number in code) for span in spans)
            yield Admission(file.path, at[0], quote, next(filter(None, choices), ()))


def added_code(file: ChangedFile, added: set[int]) -> dict[int, CodeLine]:
    """Returns the added lines that hold code, by their numbers."""
    source = bytearray(file.after)
    for comment in filter(_is_comment, walk(parse(file.path, file.after))):
        source[comment.start_byte : comment.end_byte] = re.sub(rb"[^\n]", b" ", comment.text or b"")
    rows = {number: _LAYOUT.sub(b"", row) for number, row in enumerate(source.split(b"\n"), 1) if number in added}
    return {number: CodeLine(short_id(row.hex()), len(row)) for number, row in rows.items() if len(row) > 2}


def _is_comment(node: Node) -> bool:
    is_a_docstring = node.type == "expression_statement" and [part.type for part in parts(node)] == ["string"]
    return node.type == "comment" or is_a_docstring


def _admitting(root: Node) -> Iterator[tuple[Node, range, str]]:
    """Yields each sentence that admits, with its comment and its lines. A sentence may run over several comments."""
    paragraphs: list[list[Node]] = []
    for comment in filter(_is_comment, walk(root)):
        last = paragraphs[-1][-1] if paragraphs else None
        if last and line(comment) == lines(last).stop and comment.start_point[1] == last.start_point[1]:
            paragraphs[-1].append(comment)
        else:
            paragraphs.append([comment])
    for comments in paragraphs:
        prose = "\n".join(_MARKS.sub("", row).strip() for comment in comments for row in text(comment).split("\n"))
        for sentence in _SENTENCE.finditer(prose) if may_admit(prose) else ():
            if admits(quote := " ".join(sentence[0].split())):
                first = line(comments[0]) + prose.count("\n", 0, sentence.start())
                yield comments[0], range(first, first + sentence[0].strip().count("\n") + 1), quote


def _subject(comment: Node) -> Node | None:
    """Returns the code that a comment is about: the statement on its line or below it, or a docstring's function."""
    if comment.type != "comment":
        return function_of(comment)
    before = comment.prev_sibling
    if before and before.end_point[0] == comment.start_point[0]:
        starting_here = [node for node in (before, *ancestors(comment)) if line(node) == line(comment) and node.parent]
        return starting_here[-1] if starting_here else before
    after = comment.next_named_sibling
    while after and after.type == "comment":
        after = after.next_named_sibling
    return parts(after)[0] if after and after.type in _BLOCKS and parts(after) else after
