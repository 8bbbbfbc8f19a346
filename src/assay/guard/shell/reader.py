"""Walking a command as a shell would: its folder, variables, pipes and branches."""

from __future__ import annotations

import os
import time

from assay.guard.effects import (
    MAX_TEXT,
    STEER,
    UNKNOWN,
    Effect,
    UnreadableError,
    concatenated,
    known,
    once,
    text_of,
    unknown,
    writing,
)
from assay.guard.shell import programs
from assay.guard.shell.call import ShellCall
from assay.guard.shell.scanner import MAX_DEPTH, Substitution, Variable, Word
from assay.guard.shell.syntax import DECLARERS, Block, Command, Redirect, literal, parse
from assay.guard.shell.words import fields, joined

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from assay.guard.effects import Output

    Result = tuple[bool | None, Output]  # whether it succeeds, if that is known; and what it prints

MAX_SECONDS = 10
MAX_EXPANSION = 64 << 20  # characters, over the whole command
_MAX_PATH = 4096
_OUTPUTS = ("--output", "--output-file", "--outfile", "--out-file", "--outputFile", "--junitxml", "--junit-xml")


class Disk:
    """What the command has done so far, which the real disk does not show yet."""

    def __init__(self, report: Callable[[Effect], None], roots: list[str]) -> None:
        self.report = report
        self.roots = roots  # of the open tasks; with none, no program is started to learn what it would print
        self.files: dict[str, Output] = {}
        self.folders: set[str] = set()
        self.links: dict[str, str] = {}
        self.is_stale = False  # something has run that may have made any file
        self.has_stashed = False
        self.expanded = 0
        self.deadline = time.monotonic() + MAX_SECONDS


class Shell:
    def __init__(self, disk: Disk, cwd: str | None, depth: int = 0) -> None:
        self.disk = disk
        self.cwd = cwd
        self.depth = depth
        self.variables: dict[str, list[str]] = {}
        self.functions: dict[str, Block] = {}
        self.folders: list[str | None] = []  # pushd's stack
        self.has_exited = False

    def child(self) -> Shell:
        if self.depth >= MAX_DEPTH:
            raise UnreadableError(f"the command nests more than {MAX_DEPTH} deep")
        child = Shell(self.disk, self.cwd, self.depth + 1)
        child.variables = dict(self.variables)
        child.functions = dict(self.functions)
        return child

    def tick(self) -> None:
        if time.monotonic() > self.disk.deadline:
            raise UnreadableError(f"the command takes more than {MAX_SECONDS} s to read")

    def spend(self, size: int) -> None:
        """Before making that much text: a few words can stand for gigabytes."""
        self.tick()
        self.disk.expanded += size
        if self.disk.expanded > MAX_EXPANSION:
            raise UnreadableError(f"the command expands to more than {MAX_EXPANSION >> 20} MiB")

    def read(self, script: str, stdin: Output = unknown) -> Result:
        self.depth += 1
        try:
            result = self.block(parse(script.replace("\r\n", "\n"), self.depth), stdin)
        except RecursionError:
            raise UnreadableError(f"the command nests more than {MAX_DEPTH} deep") from None
        self.depth -= 1
        return result

    def variable(self, name: str) -> list[str]:
        if name in self.variables:
            return self.variables[name]
        if name.isdecimal() or name == "*":
            return self.variable("@")[int(name) - 1 :][:1] if name.strip("0*") else self.variable("@")
        return [(self.cwd if name == "PWD" else os.environ.get(name) if name != "OLDPWD" else None) or UNKNOWN]

    def assign(self, name: str, values: list[str]) -> None:
        if name in ("ASSAY_HOME", "ASSAY_DATABASE_URL", "ASSAY_PROJECT"):  # each leads to other state
            self.disk.report(Effect(STEER, f"{name}=…"))
        self.variables[name] = values if sum(map(len, values)) + len(values) <= MAX_TEXT else [UNKNOWN]

    def path(self, name: str) -> str | None:
        """The absolute path that a name stands for, if its start is known."""
        if not 0 < len(name) <= _MAX_PATH or name[0] == UNKNOWN or not (self.cwd or os.path.isabs(name)):
            return None
        path = os.path.join(self.cwd or "", name)
        for link, target in self.disk.links.items():
            if (plain := os.path.normpath(path)) == link or plain.startswith(link + os.sep):
                return target + plain[len(link) :]
        return path

    def is_folder(self, path: str) -> bool:
        return os.path.normpath(path) in self.disk.folders or (UNKNOWN not in path and os.path.isdir(path))

    def contents(self, name: str) -> Output:
        path = self.path(name)
        if path is None or UNKNOWN in path:
            return unknown
        return self.disk.files.get(os.path.normpath(path)) or (lambda: UNKNOWN if (t := text_of(path)) is None else t)

    def written(self, name: str) -> str:
        """A script is read only if this command wrote it. An older one may have branches that never run."""
        return self.disk.files.get(os.path.normpath(self.path(name) or ""), unknown)()

    def write(self, name: str, output: Output = unknown, append: bool = False) -> None:
        if (path := self.path(name)) is None or os.path.dirname(path) in ("/dev", "/dev/fd"):
            return
        self.tick()
        before = self.contents(name) if append and (os.path.normpath(path) in self.disk.files) else str
        output = once(output)
        self.disk.report(writing(path, output, append))
        self.disk.files[os.path.normpath(path)] = once(lambda: before() + output())

    def write_outputs(self, arguments: list[str]) -> None:
        """For a program that is not understood: it may make any file, and surely those that it is told to."""
        self.disk.is_stale = True
        for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
            option, equals, value = word.partition("=")
            if option in _OUTPUTS:
                self.write(value if equals else following)

    def virtual_file(self, output: Output) -> str:
        name = f"/dev/{len(self.disk.files)}"
        self.disk.files[name] = output
        return name

    def substitute(self, body: Block) -> Output:
        return self.child().block(body, unknown)[1]

    def block(self, block: Block, stdin: Output) -> Result:
        status: bool | None = True
        outputs = []
        for pipeline in block:
            if self.has_exited:
                break
            if (pipeline.joiner, status) in (("&&", False), ("||", True)):
                continue
            is_sure = pipeline.joiner not in ("&&", "||") or status is not None
            output = stdin
            for command in pipeline.commands:
                status, output = (self.child() if len(pipeline.commands) > 1 else self).command(command, output)
            outputs.append(output)
            status = None if status is None or not is_sure else status != pipeline.negated
            self.has_exited &= is_sure
        return status, _one_after_another(outputs)

    def command(self, command: Command, stdin: Output) -> Result:
        self.tick()
        cwd = self.cwd  # redirections are opened before the command runs
        for redirect in command.redirects:
            if redirect.operator.startswith("<") and redirect.operator != "<>" and redirect.descriptor in ("", "0"):
                stdin = self._input(redirect)
        targets = [(one, fields(self, one.word)) for one in command.redirects if ">" in one.operator]
        status, output = self._simple(command, stdin) if command.kind == "simple" else self._compound(command, stdin)
        cwd, self.cwd = self.cwd, cwd
        for redirect, names in targets:
            takes_output = redirect.descriptor in ("", "1")
            for name in names:
                if redirect.operator != ">&" or not (name.isdecimal() or name == "-"):
                    self.write(name, output if takes_output else unknown, append=">>" in redirect.operator)
            output = str if takes_output else output
        self.cwd = cwd
        return status, output

    def knows(self, program: str) -> bool:
        return program in self.functions or programs.handler(self, program) is not None

    def run(self, arguments: list[str], stdin: Output = unknown) -> Result:
        """One program, with its arguments expanded."""
        self.tick()
        if arguments and arguments[0] in self.functions:
            inner = self.child()
            inner.variables["@"] = arguments[1:]
            result = inner.block(inner.functions.pop(arguments[0]), stdin)  # a function that calls itself is read once
            self.cwd = inner.cwd
            return None, result[1]
        if not arguments or (handler := programs.handler(self, arguments[0])) is None:
            self.write_outputs(arguments)
            return None, unknown
        call = ShellCall(self, arguments, stdin)
        handler(call)
        return call.status, once(call.output)

    def _input(self, redirect: Redirect) -> Output:
        text = joined(self, redirect.word)
        if redirect.operator in ("<", "<&"):
            return self.contents(text)
        return known(text + "\n" * (redirect.operator == "<<<"))

    def _simple(self, command: Command, stdin: Output) -> Result:
        before = {name: self.variables.get(name, [UNKNOWN]) for name, _, _ in command.assignments}
        for name, words, is_array in command.assignments:
            values = [one for word in words for one in fields(self, word)] if is_array else [joined(self, words[0])]
            start = self.variables.get(name[:-1], []) if name.endswith("+") else []
            self.assign(name.rstrip("+"), start + values if is_array else ["".join(start + values)])
        if not command.words or literal(command.words[0]) in DECLARERS:
            return None, str
        arguments = fields(self, command.words[0])
        # For most programs it does not matter what their arguments come to, only what those run.
        matters = not arguments or self.knows(arguments[0]) or any(map(_may_name_an_output, command.words))
        for word in command.words[1:]:
            arguments += fields(self, word) if matters else self._visit(word)
        result = self.run(arguments, stdin)
        self.variables |= before
        return result

    def _visit(self, word: Word) -> list[str]:
        for part in word:
            if isinstance(part, Substitution):
                self.substitute(part.body)
            elif isinstance(part, Variable):
                self._visit(part.operand)
        return [UNKNOWN]

    def _compound(self, command: Command, stdin: Output) -> Result:
        kind = command.kind
        blocks = command.blocks
        if kind in ("group", "subshell"):
            return (self if kind == "group" else self.child()).block(blocks[0], stdin)
        if kind == "function":
            self.functions[literal(command.words[0])] = blocks[0]
            return True, str
        outputs = []
        if kind == "for":
            for value in [one for word in command.words[1:] for one in fields(self, word)]:
                self.assign(literal(command.words[0]), [value])
                outputs.append(self._perhaps(blocks[0], stdin))
        elif kind == "while":
            first = blocks[0][0].commands[0].words if blocks[0] else []
            for line in _lines(stdin()) if first and literal(first[0]) == "read" else [UNKNOWN]:
                self._perhaps(blocks[0], known(line))
                outputs.append(self._perhaps(blocks[1], unknown))
        elif kind == "if":
            outputs = self._branches(blocks, stdin)
        else:
            self._visit([part for word in command.words for part in word])
            outputs = [self._perhaps(block, stdin) for block in blocks]
        return None, _one_after_another(outputs)

    def _branches(self, blocks: list[Block], stdin: Output) -> list[Output]:
        outputs = []
        for at in range(0, len(blocks), 2):
            holds = self.block(blocks[at], stdin)[0] if at + 1 < len(blocks) else True
            if holds is not False:
                outputs.append(self._perhaps(blocks[min(at + 1, len(blocks) - 1)], stdin))
            if holds:
                break
        return outputs

    def _perhaps(self, block: Block, stdin: Output) -> Output:
        """Read a block that may not run, so that an `exit` in it hides nothing after it."""
        output = self.block(block, stdin)[1]
        self.has_exited = False
        return output


def _may_name_an_output(word: Word) -> bool:
    return literal(word).startswith(_OUTPUTS)


def _lines(text: str) -> list[str]:
    return text.splitlines() or [UNKNOWN]


def _one_after_another(outputs: list[Output]) -> Output:
    return outputs[0] if len(outputs) == 1 else lambda: concatenated(outputs)
