"""Finds the files that JavaScript, Perl, Ruby or PHP on the command line passes to a function that writes.

The four spell a call, a string and an assignment alike, so one reading of their tokens serves.
"""

import os
import re

from assay.guard.effects import UNKNOWN, known
from assay.guard.shell.call import ShellCall
from assay.guard.shell.state import Shell
from assay.guard.shell.syntax import unescaped
from assay.guard.shell.words import matching

MAX_SOURCE = 1 << 20
_TOKEN = (
    r"""(?s)"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*`|(?<![^\s;])(?://|# )[^\n]*"""
    r"""|\\[\\"']"""  # or each escaped quote of an unclosed string would start another
    r"|[\w$]+|[=!<>]=+|=>|\n|\S"
)
_INTERPOLATION = r"[$#]\{(\w*)[^}]{0,200}\}"
_REACH = 200  # tokens
_OPTIONS = {
    "perl": "e|E: i? I: M? m? F? C? x?",
    "ruby": "e: i? I: r: C: F? x?",
    "php": "e|r: d:",
    "node": "e|eval|p|print: r|require: import: input-type: loader:",
}
_WRITES = ("writeFile", "writeTextFile", "appendFile", "outputFile", "file_put_contents", "createWriteStream")
_FILE_CLASSES = ("File", "IO", "FileUtils", "Bun", "Deno")  # whose plainly named methods count
_SHELL_EQUIVALENTS = {
    **dict.fromkeys(("unlink", "rm", "rmdir", "rm_f", "rm_r", "rm_rf", "rmtree", "remove_tree"), ("rm -r", 1)),
    **dict.fromkeys(("rename", "mv"), ("mv", 2)),
    **dict.fromkeys(("copyFile", "copy", "cp", "cp_r"), ("cp -r", 2)),
    "symlink": ("ln -s", 2),
    "truncate": ("truncate", 1),
    "chdir": ("cd", 1),
}
_START_PROGRAMS = ("exec", "system", "shell_exec", "spawn", "execFile")


def interpret(call: ShellCall) -> None:
    if call.name not in _OPTIONS or call.name == "node":
        call.arguments = ["-e" if word in ("eval", "-pe") else word for word in call.arguments]
    options, operands = call.parse(_OPTIONS.get(call.name, _OPTIONS["node"]), stop=True)
    if options.has("e"):
        source = "\n".join(options["e"])
    elif operands and operands[0] != "-":
        source = call.shell.new_script(operands.pop(0))
    else:
        source = "" if options else call.stdin()
    for name in operands if options.has("i") and call.name in ("perl", "ruby") else ():
        call.edit(name)
    call.shell.disk.is_stale = True
    if source.strip(UNKNOWN) and len(source) <= MAX_SOURCE:
        _ScriptReader(call.shell.child(), source, is_perl=call.name == "perl").read()


class _ScriptReader:
    def __init__(self, shell: Shell, source: str, is_perl: bool) -> None:
        self._shell = shell
        self._is_perl = is_perl
        self._tokens = [token for token in re.findall(_TOKEN, source) if not token.startswith(("//", "# "))]
        self._values: dict[str, str] = {}

    def read(self) -> None:
        for at, token in enumerate(self._tokens):
            self._shell.check_deadline()
            if self._tokens[at + 1 : at + 2] == ["="]:
                self._values[token] = (self._values_in(self._tokens[at + 2 : at + _REACH], bare=True) or [UNKNOWN])[0]
            elif token.isidentifier():
                self._called(token.removesuffix("Sync"), self._tokens[at - 2] if at > 1 else "", at + 1)

    def _called(self, name: str, owner: str, at: int) -> None:
        if owner in _FILE_CLASSES and name in ("write", "binwrite", "delete", "remove"):
            name = "rm" if name in ("delete", "remove") else "writeFile"
        if name not in (*_WRITES, *_SHELL_EQUIVALENTS, *_START_PROGRAMS, "open", "fopen"):
            return
        is_enclosed = self._tokens[at : at + 1] == ["("]
        values = self._values_in(self._tokens[at + is_enclosed : at + _REACH], bare=not is_enclosed) + [UNKNOWN] * 3
        if name in _WRITES:
            self._shell.write(values[0], known(values[1]), append=name == "appendFile")
        elif name in _SHELL_EQUIVALENTS:
            command, count = _SHELL_EQUIVALENTS[name]
            # Perl's unlink takes any number of names.
            names = " ".join(values).split() if name == "unlink" and self._is_perl else values[:count]
            self._shell.run([*command.split(), "--", *names])
        elif name in _START_PROGRAMS:
            self._shell.child().read(" ".join(value for value in values if value != UNKNOWN))
        elif values[1].startswith((">", "+<")):  # Perl: open(F, ">", NAME) or open(F, ">NAME")
            self._shell.write(values[1].lstrip("+<> ") or values[2])
        elif len(values[1]) <= 3 and set(values[1]) & set("wa+"):
            self._shell.write(values[0])

    def _values_in(self, tokens: list[str], bare: bool = False) -> list[str]:
        """Evaluates the list that these tokens start with. A `bare` list has no brackets: its statement ends it."""
        groups: list[list[str]] = [[]]
        depth = 0
        for token in tokens:
            depth += (token in "([{") - (token in ")]}")
            if depth < 0 or (bare and not depth and token in (";", "\n", "or", "do")):
                break
            if token == "," and not depth:
                groups.append([])
            elif token != "\n":
                groups[-1].append(token)
        return [self._value(group) for group in groups if group]

    def _value(self, tokens: list[str]) -> str:
        spelling = "".join(tokens)
        if tokens[0] == "[":
            return " ".join(self._values_in(tokens[1:]))
        if "glob" in tokens[:3] and tokens[-1] != "glob":
            pattern = self._value([token for token in tokens if token[0] in "\"'"][:1] or [UNKNOWN])
            return next(iter(matching(self._shell, pattern)), UNKNOWN)
        if joins := [at for at, token in enumerate(tokens[:7]) if token in ("join", "resolve")]:
            return os.path.join("", *self._values_in(tokens[joins[0] + 2 :]))
        if spelling in ("__dirname", "process.cwd()", "Dir.pwd"):
            return "."
        if len(tokens) > 1:
            pieces = [self._value([token])[:MAX_SOURCE] for token in tokens[::2]]
            return "".join(pieces) if set(tokens[1::2]) == {"+"} else UNKNOWN
        if spelling[0] not in "\"'`":
            return self._values.get(spelling, UNKNOWN)
        return re.sub(
            _INTERPOLATION, lambda match: self._values.get(match[1], UNKNOWN)[:4096], unescaped(spelling[1:-1])
        )
