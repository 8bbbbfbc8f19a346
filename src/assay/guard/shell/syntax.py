"""The shell's grammar, as far as it decides which commands run and with what."""

from __future__ import annotations

from assay.guard.shell.scanner import Scanner, Text, Word, is_name

_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", ">|", ">&", "<&", "<>", "&>", "<", ">")
DECLARERS = ("export", "local", "declare", "readonly", "typeset")
_CLOSERS = frozenset({"}", "then", "elif", "else", "fi", "do", "done", "esac"})


class Redirect:
    def __init__(self, descriptor: str, operator: str, word: Word) -> None:
        self.descriptor = descriptor
        self.operator = operator
        self.word = word  # for a here-document, its body


class Command:
    """Of one of these kinds, which says what `words` and `blocks` hold.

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
        self.joiner = joiner
        self.negated = negated
        self.commands = commands  # `joiner` comes before it


Block = list[Pipeline]


def parse(text: str, depth: int = 0) -> Block:
    parser = _ShellParser(text, depth)
    block = []
    while parser.at < len(text):
        block += parser.block()
        if not parser.keyword(*_CLOSERS):  # a stray one
            parser.at += 1
        parser.within_limit()
    return block


def literal(word: Word) -> str:
    return "".join(part.text for part in word if isinstance(part, Text))


class _ShellParser(Scanner):
    def __init__(self, text: str, depth: int) -> None:
        super().__init__(text, depth)
        self._documents: list[Redirect] = []  # those whose bodies start on the next line

    def nested(self, text: str | None = None) -> Block:
        if text is not None:
            return parse(text, self.depth + 1)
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
            self.within_limit()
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
            self.within_limit()

    def _command(self) -> Command:
        while self.keyword("time"):
            self.keyword("-p")
        if self.text.startswith("((", self.at):
            self.skip_parentheses()
            command = Command("case")
        elif self.take("("):
            command = Command("subshell", blocks=[self.nested()])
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
        return self._function(name) if word == "function" else self._case(name) if word == "case" else self._for(name)

    def _closed(self, closer: str) -> Block:
        block = self.block()
        self.keyword(closer)
        return block

    def _for(self, name: Word) -> Command:
        self._blank(lines=True)
        values = self._words() if self.keyword("in") else [Scanner('"$@"').word()]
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
            self.within_limit()
        body = self.text[start : line_start if is_alone else len(self.text)]
        self.take("\n")
        body = "\n".join(line.lstrip("\t") for line in body.split("\n")) if indented else body
        is_plain = any(part.quoted for part in redirect.word) or not any(char in body for char in "$`\\")
        redirect.word = [Text(body, True)] if is_plain else _ShellParser(body, self.depth).word("", True, quotes=False)
