"""The syntax tree of a shell command, and the spelling of names and escapes."""

from __future__ import annotations

import re

DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_ESCAPE = rb"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[abeEfnrtv\\'\"?])"
_CONTROLS = dict(zip(b"abeEfnrtv", b"\a\b\x1b\x1b\f\n\r\t\v", strict=True))


class Text:
    def __init__(self, text: str, quoted: bool) -> None:
        self.text = text
        self.quoted = quoted


class Variable:
    def __init__(self, name: str, quoted: bool, operator: str = "", operand: Word | None = None) -> None:
        self.name = name
        self.quoted = quoted
        self.operator = operator
        self.operand = operand or []


class Substitution:
    """`$(…)`, or `<(…)`, which stands for a file."""

    def __init__(self, body: Block, quoted: bool, is_file: bool = False) -> None:
        self.body = body
        self.quoted = quoted
        self.is_file = is_file


Word = list[Text | Variable | Substitution]


class Redirect:
    def __init__(self, descriptor: str, operator: str, word: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.word = word  # for a here-document, its body


class Command:
    """A command's `kind` says what its `words` and `blocks` hold.

    simple: its words; `assignments` go before them.   group, subshell: one block.   function: its name and body.
    if: a condition and a branch in turn, and perhaps a last branch.   while: a condition and a body.
    for: the variable and then its values; a body.   case: the subject and patterns; a block for each arm.
    """

    def __init__(self, kind: str, words: list[Word] | None = None, blocks: list[Block] | None = None) -> None:
        self.kind = kind
        self.words = words or []
        self.blocks = blocks or []
        self.assignments: list[tuple[str, list[Word], bool]] = []  # the name, its values, and whether it is an array
        self.redirects: list[Redirect] = []


class Pipeline:
    def __init__(self, joiner: str, negated: bool, commands: list[Command]) -> None:
        self.joiner = joiner  # the operator that comes before it
        self.negated = negated
        self.commands = commands


Block = list[Pipeline]


def literal(word: Word) -> str:
    return "".join(part.text for part in word if isinstance(part, Text))


def unescaped(text: str) -> str:
    """Resolves the backslash escapes of `$'…'` and `printf`."""
    if "\\" not in text:
        return text
    return re.sub(_ESCAPE, _escape_value, text.encode(errors="replace")).decode(errors="replace")


def _escape_value(match: re.Match[bytes]) -> bytes:
    """A number is a byte, unless it comes after a u."""
    kind = match[1][:1]
    digits = match[1][1:]
    if kind in b"uU":
        return chr(min(int(digits, 16), 0x10FFFF)).encode(errors="replace")
    if kind == b"x" or kind.isdigit():
        return bytes([int(digits, 16) if kind == b"x" else int(match[1], 8) & 0xFF])
    return bytes([_CONTROLS.get(kind[0], kind[0])])


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()
