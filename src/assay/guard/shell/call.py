"""A call is one program with its arguments, and the ways in which it can touch files."""

from __future__ import annotations

import os

from assay.guard.effects import DELETE, UNKNOWN, WRITE, Effect, unknown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from assay.guard.effects import Output, Rewrite
    from assay.guard.shell.state import Result, Shell


class Options(dict[str, list[str]]):
    """Maps each option that was given, by its first name, to its values."""

    def has(self, *names: str) -> bool:
        return any(name in self for name in names)

    def value(self, name: str, default: str = "") -> str:
        return (self.get(name) or [default])[-1]

    def strip_count(self, name: str) -> int | None:
        """Returns how many leading folders to drop from each name, as `patch -p` gives it."""
        digits = self.value(name)[:3]
        return int(digits) if digits.isdecimal() else None


class ShellCall:
    def __init__(self, shell: Shell, arguments: list[str], stdin: Output) -> None:
        self.shell = shell
        self.program = arguments[0]
        self.name = program_name(arguments[0])
        self.arguments = arguments[1:]
        self.stdin = stdin
        self.status: bool | None = None
        self.output: Output = unknown

    def parse(self, spec: str = "", stop: bool = False) -> tuple[Options, list[str]]:
        """Returns options and operands, as getopt reads them. With `stop`, options end at the first operand.

        `spec` lists options as `t|target-directory:`. A `:` takes a value, and a `?` takes one only if it is attached.
        """
        kinds: dict[str, tuple[str, str]] = {}
        for option in spec.split():
            names = option.rstrip(":?").split("|")
            kinds |= dict.fromkeys(names, (names[0], option[-1]))
        options = Options()
        rest = iter(self.arguments)
        operands: list[str] = []
        for argument in rest:
            if argument == "--":
                operands += rest
            elif argument.startswith("--"):
                given, equals, value = argument[2:].partition("=")
                name, kind = kinds.get(given, (given, ""))
                options.setdefault(name, []).append(next(rest, "") if kind == ":" and not equals else value)
            elif argument.startswith("-") and argument != "-":
                for at, letter in enumerate(argument[1:200], 2):
                    name, kind = kinds.get(letter, (letter, ""))
                    value = argument[at:] if kind in (":", "?") else ""
                    options.setdefault(name, []).append(value or (next(rest, "") if kind == ":" else ""))
                    if kind in (":", "?"):
                        break
            else:
                operands += [argument, *(rest if stop else ())]
        return options, operands

    def set_result(self, result: Result) -> None:
        self.status, self.output = result

    def touch(self, operation: str, name: str) -> None:
        """Deletes, moves or alters a path. These act on a link itself, not on what it names."""
        if name and self.shell.path(name) is not None:
            self.shell.check_deadline()
            path = os.path.join(self.shell.cwd or "", name)
            is_link = os.path.normpath(path) in self.shell.disk.links
            self.shell.disk.report(Effect(operation, path if is_link else self.shell.path(name) or path))
            self.shell.disk.is_stale = True

    def delete(self, name: str, recursive: bool = False) -> None:
        path = self.shell.path(name)
        if path and (recursive or not self.shell.is_folder(path) or os.path.islink(path)):
            self.touch(DELETE, name)

    def edit(self, name: str, rewrite: Rewrite | None = None) -> None:
        """Changes a file that must be there already."""
        path = self.shell.path(name)
        if path and self.exists(name) is not False and not self.shell.is_folder(path):
            self.shell.check_deadline()
            self.shell.disk.report(Effect(WRITE, path, rewrite, lambda: " ".join(self.arguments)))

    def exists(self, name: str) -> bool | None:
        """Returns None if that is not known."""
        path = self.shell.path(name)
        disk = self.shell.disk
        if path is None or UNKNOWN in path:
            return None
        if os.path.lexists(path) or os.path.normpath(path) in disk.files or os.path.normpath(path) in disk.folders:
            return True
        return None if disk.is_stale else False


def program_name(program: str) -> str:
    name = program.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")  # a Mac runs `RM` too
    return "python" if name.rstrip("0123456789.") in ("python", "pypy", "py") else name
