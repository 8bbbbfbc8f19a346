"""Walks a command as a shell would, through its variables, pipes and branches."""

from __future__ import annotations

import os

from assay.guard.effects import (
    UNKNOWN,
    UnreadableError,
    concatenated,
    known,
    once,
    unknown,
)
from assay.guard.shell import HANDLERS
from assay.guard.shell.call import ShellCall, program_name
from assay.guard.shell.parser import MAX_DEPTH, parse
from assay.guard.shell.state import OUTPUT_OPTIONS, Shell
from assay.guard.shell.syntax import DECLARERS, Block, Command, Redirect, Substitution, Variable, Word, literal
from assay.guard.shell.words import fields, joined

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from assay.guard.effects import Output
    from assay.guard.shell.state import Result


class ShellReader(Shell):
    def read(self, script: str, stdin: Output = unknown) -> Result:
        self.depth += 1
        try:
            result = self.block(parse(script.replace("\r\n", "\n"), self.depth), stdin)
        except RecursionError:
            raise UnreadableError(f"the command nests more than {MAX_DEPTH} deep") from None
        self.depth -= 1
        return result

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
        self.check_deadline()
        cwd = self.cwd  # redirections are opened before the command runs
        for redirect in command.redirects:
            if redirect.operator.startswith("<") and redirect.operator != "<>" and redirect.descriptor in ("", "0"):
                stdin = self._input(redirect)
        targets = [
            (redirect, fields(self, redirect.word)) for redirect in command.redirects if ">" in redirect.operator
        ]
        status, output = self._simple(command, stdin) if command.kind == "simple" else self._compound(command, stdin)
        cwd_after = self.cwd
        self.cwd = cwd
        for redirect, names in targets:
            takes_output = redirect.descriptor in ("", "1")
            for name in names:
                if redirect.operator != ">&" or not (name.isdecimal() or name == "-"):
                    self.write(name, output if takes_output else unknown, append=">>" in redirect.operator)
            output = str if takes_output else output
        self.cwd = cwd_after
        return status, output

    def knows(self, program: str) -> bool:
        return program in self.functions or self._handler(program) is not None

    def run(self, arguments: list[str], stdin: Output = unknown) -> Result:
        self.check_deadline()
        if arguments and arguments[0] in self.functions:
            inner = self.child()
            inner.variables["@"] = arguments[1:]
            result = inner.block(inner.functions.pop(arguments[0]), stdin)  # a function that calls itself is read once
            self.cwd = inner.cwd
            return None, result[1]
        if not arguments or (handler := self._handler(arguments[0])) is None:
            self.write_outputs(arguments)
            return None, unknown
        call = ShellCall(self, arguments, stdin)
        handler(call)
        return call.status, once(call.output)

    def _handler(self, program: str) -> Callable[[ShellCall], None] | None:
        is_new_script = "/" in program and os.path.normpath(self.path(program) or "") in self.disk.files
        name = "launchers.script" if is_new_script else HANDLERS.get(program_name(program))
        if name is None:
            return None
        module, _, function = name.partition(".")
        handler: Callable[[ShellCall], None] = getattr(
            __import__(f"assay.guard.shell.{module}", fromlist=[function]), function
        )
        return handler

    def _input(self, redirect: Redirect) -> Output:
        text = joined(self, redirect.word)
        if redirect.operator in ("<", "<&"):
            return self.contents(text)
        return known(f"{text}\n" if redirect.operator == "<<<" else text)

    def _simple(self, command: Command, stdin: Output) -> Result:
        before = {name: self.variables.get(name, [UNKNOWN]) for name, _, _ in command.assignments}
        for name, words, is_array in command.assignments:
            values = self._fields(words) if is_array else [joined(self, words[0])]
            start = self.variables.get(name[:-1], []) if name.endswith("+") else []
            self.assign(name.rstrip("+"), start + values if is_array else ["".join(start + values)])
        if not command.words or literal(command.words[0]) in DECLARERS:
            return None, str
        arguments = fields(self, command.words[0])
        # For most programs it does not matter what their arguments come to, only what those run.
        is_relevant = not arguments or self.knows(arguments[0]) or any(map(_may_name_an_output, command.words))
        for word in command.words[1:]:
            arguments += fields(self, word) if is_relevant else self._run_substitutions(word)
        result = self.run(arguments, stdin)
        self.variables |= before
        return result

    def _fields(self, words: list[Word]) -> list[str]:
        return [field for word in words for field in fields(self, word)]

    def _run_substitutions(self, word: Word) -> list[str]:
        for part in word:
            if isinstance(part, Substitution):
                self.substitute(part.body)
            elif isinstance(part, Variable):
                self._run_substitutions(part.operand)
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
            for value in self._fields(command.words[1:]):
                self.assign(literal(command.words[0]), [value])
                outputs.append(self._optional_block(blocks[0], stdin))
        elif kind == "while":
            first = blocks[0][0].commands[0].words if blocks[0] else []
            lines = stdin().splitlines() if first and literal(first[0]) == "read" else []
            for line in lines or [UNKNOWN]:
                self._optional_block(blocks[0], known(line))
                outputs.append(self._optional_block(blocks[1], unknown))
        elif kind == "if":
            outputs = self._branches(blocks, stdin)
        else:
            self._run_substitutions([part for word in command.words for part in word])
            outputs = [self._optional_block(block, stdin) for block in blocks]
        return None, _one_after_another(outputs)

    def _branches(self, blocks: list[Block], stdin: Output) -> list[Output]:
        outputs = []
        for at in range(0, len(blocks), 2):
            holds = self.block(blocks[at], stdin)[0] if at + 1 < len(blocks) else True
            if holds is not False:
                outputs.append(self._optional_block(blocks[min(at + 1, len(blocks) - 1)], stdin))
            if holds:
                break
        return outputs

    def _optional_block(self, block: Block, stdin: Output) -> Output:
        """Reads a block that may not run, so that an `exit` in it hides nothing after it."""
        output = self.block(block, stdin)[1]
        self.has_exited = False
        return output


def _may_name_an_output(word: Word) -> bool:
    return literal(word).startswith(OUTPUT_OPTIONS)


def _one_after_another(outputs: list[Output]) -> Output:
    return outputs[0] if len(outputs) == 1 else lambda: concatenated(outputs)
