"""The shell's words: quotes, escapes and expansions."""

from __future__ import annotations

import re

from assay.guard.effects import UNKNOWN, UnreadableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.guard.shell.syntax import Block

MAX_DEPTH = 60
MAX_SYNTAX = 256 << 10  # characters outside single quotes and plain here-documents

_ENDS_A_WORD = " \t\n;&|()<>"
_NAME = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_OPERATORS = (":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/")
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


class Scanner:
    """It never fails on bad syntax: a shell runs the lines before an error, so they must be read."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.skipped = 0  # characters that cost nothing to read

    def nested(self, text: str | None = None) -> Block:
        """The commands from here to a closing parenthesis; or those of `text`."""
        raise NotImplementedError

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise UnreadableError(f"the command nests more than {MAX_DEPTH} deep")

    def within_limit(self) -> None:
        if self.at - self.skipped > MAX_SYNTAX:
            raise UnreadableError(f"the command is longer than {MAX_SYNTAX >> 10} KiB")

    def take(self, *options: str) -> str:
        for option in options:
            if self.text.startswith(option, self.at):
                self.at += len(option)
                return option
        return ""

    def until(self, end: str) -> str:
        """The text up to `end`, which is passed over."""
        found = self.text.find(end, self.at)
        start = self.at
        stop = len(self.text) if found < 0 else found
        self.at = min(stop + len(end), len(self.text))
        self.skipped += stop - start
        return self.text[start:stop]

    def word(self, ends: str = _ENDS_A_WORD, quoted: bool = False, quotes: bool = True) -> Word:
        parts: Word = []
        text = self.text
        special = ends + "\\$`" + ("\"'" if quotes else "")
        while self.at < len(text):
            start = at = self.at
            stop = min(len(text), MAX_SYNTAX + self.skipped + 1)
            while at < stop and text[at] not in special:
                at += 1
            self.at = at
            self.within_limit()
            if at > start:
                parts.append(Text(text[start:at], quoted))
            elif ends is _ENDS_A_WORD and self.take("<(", ">("):
                parts.append(Substitution(self.nested(), True, is_file=True))
            elif text[at] in ends:
                break
            else:
                self.at += 1
                parts += self._special(text[at], quoted, ends)
        return parts

    def _special(self, char: str, quoted: bool, ends: str) -> Word:
        if char == "\\":
            escaped = self.text[self.at : self.at + 1]
            self.at += len(escaped)
            keeps_slash = quoted and escaped not in f"$`\\{ends}"
            return [] if escaped == "\n" else [Text(char * keeps_slash + escaped, True)]
        if char == "'":
            return [Text(self.until("'"), True)]
        if char == '"':
            inside = self.word('"', quoted=True, quotes=False)
            self.take('"')
            return inside or [Text("", True)]
        if char == "`":
            return [Substitution(self.nested(self._escaped_until("`").replace("\\`", "`")), quoted)]
        return self._dollar(quoted)

    def _dollar(self, quoted: bool) -> Word:
        if not quoted and self.take("'"):
            return [Text(unescaped(self._escaped_until("'")), True)]
        if not quoted and self.text.startswith('"', self.at):
            return []
        if self.text.startswith("((", self.at):
            self.skip_parentheses()
            return [Text(UNKNOWN, True)]
        if self.take("("):
            return [Substitution(self.nested(), quoted)]
        if self.take("{"):
            name = self._name(braced=True)
            index = f"[{self.until(']')}]" if self.take("[") else ""
            operator = self.take(*_OPERATORS)
            self.descend()
            operand = self.word("}", quoted=False)
            self.depth -= 1
            self.take("}")
            return [Variable(name + index, quoted, operator or ("?" * 2 if operand else ""), operand)]
        name = self._name(braced=False)
        return [Variable(name, quoted) if name else Text("$", quoted)]

    def skip_parentheses(self) -> None:
        depth = 0
        while self.at < min(len(self.text), MAX_SYNTAX + self.skipped):
            depth += {"(": 1, ")": -1}.get(self.text[self.at], 0)
            self.at += 1
            if not depth:
                return

    def _name(self, braced: bool) -> str:
        start = self.at
        text = self.text
        if self.take(*"@*#?$!-", *(() if braced else "0123456789")):
            return text[start]
        while self.at < min(len(text), start + 256) and text[self.at] in _NAME:
            self.at += 1
        return text[start : self.at]

    def _escaped_until(self, end: str) -> str:
        pieces = [self.until(end)]
        while (len(pieces[-1]) - len(pieces[-1].rstrip("\\"))) % 2 and self.at < len(self.text):
            pieces.append(self.until(end))
        return end.join(pieces)


def unescaped(text: str) -> str:
    """With the backslash escapes of `$'…'` and `printf` worked out."""
    if "\\" not in text:
        return text
    return re.sub(_ESCAPE, _meaning, text.encode(errors="replace")).decode(errors="replace")


def _meaning(found: re.Match[bytes]) -> bytes:
    """A number is a byte, unless it comes after a u."""
    kind = found[1][:1]
    digits = found[1][1:]
    if kind in b"uU":
        return chr(min(int(digits, 16), 0x10FFFF)).encode(errors="replace")
    if kind == b"x" or kind.isdigit():
        return bytes([int(digits, 16) if kind == b"x" else int(found[1], 8) & 0xFF])
    return bytes([_CONTROLS.get(kind[0], kind[0])])


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()
