"""Parses a shell command, as far as its grammar decides which programs run and with what."""

from assay.guard.effects import UNKNOWN, UnreadableError
from assay.guard.shell.syntax import (
    DECLARERS,
    Block,
    Command,
    Pipeline,
    Redirect,
    Substitution,
    Text,
    Variable,
    Word,
    is_name,
    literal,
    unescaped,
)

MAX_DEPTH = 60
MAX_SYNTAX = 256 << 10  # characters outside single quotes and plain here-documents

_ENDS_A_WORD = " \t\n;&|()<>"
_NAME = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_OPERATORS = (":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/")
_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", ">|", ">&", "<&", "<>", "&>", "<", ">")
_CLOSERS = frozenset({"}", "then", "elif", "else", "fi", "do", "done", "esac"})


def parse(text: str, depth: int = 0) -> Block:
    parser = _ShellParser(text, depth)
    block = []
    while parser.at < len(text):
        block += parser.block()
        if not parser.keyword(*_CLOSERS):  # a stray one
            parser.at += 1
        parser.check_length()
    return block


class _ShellParser:
    """The parser never fails on bad syntax: a shell runs the lines before an error, so they must be read."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.skipped = 0  # characters that cost nothing to read
        self._documents: list[Redirect] = []  # here-documents whose bodies start on the next line

    # Commands

    def _parenthesized(self) -> Block:
        block = self.block()
        self.take(")")
        return block

    def block(self) -> Block:
        self.descend()
        block = []
        joiner = ";"
        while self._blank(lines=True) not in ("", ")") and not self._at_a_closer():
            start = self.at
            negated = bool(self.keyword("!"))
            commands = [self._command()]
            while self._blank() == "|" and not self.text.startswith("||", self.at):
                self.take("|&", "|")
                self._blank(lines=True)
                commands.append(self._command())
            block.append(Pipeline(joiner, negated, commands))
            joiner = "" if self._at_a_closer() else self.take("&&", "||", ";", "&")
            self.at += self.at == start
            self.check_length()
        self.depth -= 1
        return block

    def keyword(self, *options: str) -> str:
        self._blank()
        word = self._next_word()
        return self.take(word) if word in options else ""

    def _next_word(self) -> str:
        ahead = self.text[self.at : self.at + 9]
        return ahead[: next((at for at, char in enumerate(ahead) if char in " \t\n;&|()<>"), None)]

    def _at_a_closer(self) -> bool:
        return self.text.startswith((";;", ";&"), self.at) or self._next_word() in _CLOSERS

    def _blank(self, lines: bool = False) -> str:
        """Passes over spaces and comments, and returns the character after them."""
        while True:
            char = self.text[self.at : self.at + 1]
            if char == "#":
                self.until("\n")
                self.at -= self.text[self.at - 1] == "\n"
            elif char in (" ", "\t") or (char == "\n" and lines):
                self.at += 1
                while char == "\n" and self._documents:
                    self._document(self._documents.pop(0))
            elif not self.take("\\\n"):
                return char
            self.check_length()

    def _command(self) -> Command:
        while self.keyword("time"):
            self.keyword("-p")
        if self.text.startswith("((", self.at):
            self.skip_parentheses()
            command = Command("case")
        elif self.take("("):
            command = Command("subshell", blocks=[self._parenthesized()])
        elif word := self.keyword("{", "if", "while", "until", "for", "select", "case", "function", "[["):
            self.descend()
            command = self._compound(word)
            self.depth -= 1
        else:
            return self._simple()
        while self._redirect(command):
            pass
        return command

    def _compound(self, word: str) -> Command:
        if word == "{":
            return Command("group", blocks=[self._closed("}")])
        if word == "if":
            blocks = [self._closed("then"), self.block()]
            while self.keyword("elif"):
                blocks += [self._closed("then"), self.block()]
            blocks += [self.block()] if self.keyword("else") else []
            self.keyword("fi")
            return Command("if", blocks=blocks)
        if word in ("while", "until"):
            return Command("while", blocks=[self._closed("do"), self._closed("done")])
        if word == "[[":
            words: list[Word] = [[Text("[", True)]]
            while self._blank(lines=True) and not self.keyword("]]"):
                words.append(self.word() or [Text(self.take(self.text[self.at]), True)])
            return Command("simple", words)
        if self._blank() == "(":
            self.skip_parentheses()
        name = self.word()
        if word == "function":
            return self._function(name)
        return self._case(name) if word == "case" else self._for(name)

    def _closed(self, closer: str) -> Block:
        block = self.block()
        self.keyword(closer)
        return block

    def _for(self, name: Word) -> Command:
        self._blank(lines=True)
        values = self._words() if self.keyword("in") else [[Variable("@", quoted=True)]]
        self.take(";")
        self._blank(lines=True)
        self.keyword("do")
        return Command("for", [name, *values], [self._closed("done")])

    def _case(self, subject: Word) -> Command:
        command = Command("case", [subject])
        self._blank(lines=True)
        self.keyword("in")
        while self._blank(lines=True) and not self.keyword("esac"):
            self.until(")")
            command.blocks.append(self.block())
            self.take(";;&", ";;", ";&")
        return command

    def _function(self, name: Word) -> Command:
        if self._blank() == "(":
            self.until(")")
        self._blank(lines=True)
        self.descend()
        body = [Pipeline(";", False, [self._command()])]
        self.depth -= 1
        return Command("function", [name], [body])

    def _words(self, lines: bool = False) -> list[Word]:
        words = []
        while self._blank(lines) and (word := self.word()):
            words.append(word)
        return words

    def _simple(self) -> Command:
        command = Command("simple")
        while True:
            if self._redirect(command):
                continue
            if not (word := self.word()):
                return command
            first = word[0].text if isinstance(word[0], Text) and not word[0].quoted else ""
            name, equals, value = first.partition("=")
            declares = len(command.words) == 1 and literal(command.words[0]) in DECLARERS
            if equals and is_name(name.removesuffix("+")) and (declares or not command.words):
                if is_array := bool(not value and self.take("(")):
                    values = self._words(lines=True)
                    self.take(")")
                command.assignments.append((name, values if is_array else [[Text(value, False), *word[1:]]], is_array))
            elif not command.words and self._blank() == "(":
                return self._function(word)
            else:
                command.words.append(word)

    def _redirect(self, command: Command) -> bool:
        self._blank()
        start = self.at
        descriptor = self.take(*"0123456789")
        operator = "" if self.text.startswith(("<(", ">("), self.at) else self.take(*_REDIRECTS)
        if not operator:
            self.at = start
            return False
        self._blank()
        command.redirects.append(Redirect(descriptor, operator, self.word()))
        if operator in ("<<", "<<-"):
            self._documents.append(command.redirects[-1])
        return True

    def _document(self, redirect: Redirect) -> None:
        end = literal(redirect.word) or "\n"
        indented = redirect.operator == "<<-"
        start = self.at
        while True:
            before = self.until(end)
            line_start = self.at - len(end) - (len(before) - len(before.rstrip("\t")) if indented else 0)
            is_alone = self.text[line_start - 1] == "\n" and self.text[self.at : self.at + 1] in ("", "\n")
            if is_alone or self.at >= len(self.text):
                break
            self.check_length()
        body = self.text[start : line_start if is_alone else len(self.text)]
        self.take("\n")
        body = "\n".join(line.lstrip("\t") for line in body.split("\n")) if indented else body
        is_plain = any(part.quoted for part in redirect.word) or not any(char in body for char in "$`\\")
        redirect.word = [Text(body, True)] if is_plain else _ShellParser(body, self.depth).word("", True, quotes=False)

    # Words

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
            self.check_length()
            if at > start:
                parts.append(Text(text[start:at], quoted))
            elif ends is _ENDS_A_WORD and self.take("<(", ">("):
                parts.append(Substitution(self._parenthesized(), True, is_file=True))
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
            return [] if escaped == "\n" else [Text(char + escaped if keeps_slash else escaped, True)]
        if char == "'":
            return [Text(self.until("'"), True)]
        if char == '"':
            inside = self.word('"', quoted=True, quotes=False)
            self.take('"')
            return inside or [Text("", True)]
        if char == "`":
            return [Substitution(parse(self._escaped_until("`").replace("\\`", "`"), self.depth + 1), quoted)]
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
            return [Substitution(self._parenthesized(), quoted)]
        if self.take("{"):
            name = self._name(braced=True)
            index = f"[{self.until(']')}]" if self.take("[") else ""
            operator = self.take(*_OPERATORS)
            self.descend()
            operand = self.word("}", quoted=False)
            self.depth -= 1
            self.take("}")
            return [Variable(name + index, quoted, operator or ("??" if operand else ""), operand)]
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

    # Characters and limits

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise UnreadableError(f"the command nests more than {MAX_DEPTH} deep")

    def check_length(self) -> None:
        if self.at - self.skipped > MAX_SYNTAX:
            raise UnreadableError(f"the command is longer than {MAX_SYNTAX >> 10} KiB")

    def take(self, *options: str) -> str:
        for option in options:
            if self.text.startswith(option, self.at):
                self.at += len(option)
                return option
        return ""

    def until(self, end: str) -> str:
        """Returns the text up to `end`, and moves past `end`."""
        index = self.text.find(end, self.at)
        start = self.at
        stop = len(self.text) if index < 0 else index
        self.at = min(stop + len(end), len(self.text))
        self.skipped += stop - start
        return self.text[start:stop]
