"""Holds what is known part-way through a command: the folder, the variables and the files written so far."""

from __future__ import annotations

import os
import time

from assay.guard.effects import (
    MAX_TEXT,
    STEER,
    UNKNOWN,
    Effect,
    UnreadableError,
    native_path,
    once,
    text_of,
    unknown,
    writing,
)
from assay.guard.shell.parser import MAX_DEPTH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Self

    from assay.guard.effects import Output
    from assay.guard.shell.syntax import Block

    Result = tuple[bool | None, Output]  # whether it succeeds, if that is known; and what it prints

MAX_SECONDS = 10
MAX_EXPANSION = 64 << 20  # characters, over the whole command
_MAX_PATH = 4096
OUTPUT_OPTIONS = ("--output", "--output-file", "--outfile", "--out-file", "--outputFile", "--junitxml", "--junit-xml")


class Disk:
    """Records what the command has done so far, which the real disk does not show yet."""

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
    """A shell as programs and words see it. Both can start commands, which `ShellReader` supplies."""

    def __init__(self, disk: Disk, cwd: str | None, depth: int = 0) -> None:
        self.disk = disk
        self.cwd = cwd
        self.depth = depth
        self.variables: dict[str, list[str]] = {}
        self.functions: dict[str, Block] = {}
        self.folders: list[str | None] = []  # pushd's stack
        self.has_exited = False

    def read(self, script: str, stdin: Output = unknown) -> Result:
        """Reads a script."""
        raise NotImplementedError

    def run(self, arguments: list[str], stdin: Output = unknown) -> Result:
        """Reads one program's call, whose arguments are already expanded."""
        raise NotImplementedError

    def substitute(self, body: Block) -> Output:
        """Reads the inside of `$(…)`."""
        raise NotImplementedError

    def knows(self, program: str) -> bool:
        raise NotImplementedError

    def child(self) -> Self:
        if self.depth >= MAX_DEPTH:
            raise UnreadableError(f"the command nests more than {MAX_DEPTH} deep")
        child = type(self)(self.disk, self.cwd, self.depth + 1)
        child.variables = dict(self.variables)
        child.functions = dict(self.functions)
        return child

    def check_deadline(self) -> None:
        if time.monotonic() > self.disk.deadline:
            raise UnreadableError(f"the command takes more than {MAX_SECONDS} s to read")

    def spend(self, size: int) -> None:
        """Call this before making `size` characters of text: a few words can stand for gigabytes."""
        self.check_deadline()
        self.disk.expanded += size
        if self.disk.expanded > MAX_EXPANSION:
            raise UnreadableError(f"the command expands to more than {MAX_EXPANSION >> 20} MiB")

    def variable(self, name: str) -> list[str]:
        if name in self.variables:
            return self.variables[name]
        if name.isdecimal() or name == "*":
            return self.variable("@")[int(name) - 1 :][:1] if name.strip("0*") else self.variable("@")
        if name == "OLDPWD":
            return [UNKNOWN]
        return [(self.cwd if name == "PWD" else os.environ.get(name)) or UNKNOWN]

    def assign(self, name: str, values: list[str]) -> None:
        if name in ("ASSAY_HOME", "ASSAY_DATABASE_URL", "ASSAY_PROJECT", "ASSAY_SERVER"):  # other state, or answers
            self.disk.report(Effect(STEER, f"{name}=…"))
        self.variables[name] = values if sum(map(len, values)) + len(values) <= MAX_TEXT else [UNKNOWN]

    def path(self, name: str) -> str | None:
        """Returns the absolute path that a name stands for, or None if its start is not known."""
        if not 0 < len(name) <= _MAX_PATH or name[0] == UNKNOWN or not (self.cwd or os.path.isabs(name)):
            return None
        path = native_path(os.path.join(self.cwd or "", name))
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
        return self.disk.files.get(os.path.normpath(path)) or (
            lambda: UNKNOWN if (text := text_of(path)) is None else text
        )

    def new_script(self, name: str) -> str:
        """A script is read only if this command wrote it. An older one may have branches that never run."""
        return self.disk.files.get(os.path.normpath(self.path(name) or ""), unknown)()

    def write(self, name: str, output: Output = unknown, append: bool = False) -> None:
        if (path := self.path(name)) is None or os.path.dirname(path) in ("/dev", "/dev/fd"):
            return
        self.check_deadline()
        before = self.contents(name) if append and (os.path.normpath(path) in self.disk.files) else str
        output = once(output)
        self.disk.report(writing(path, output, append))
        self.disk.files[os.path.normpath(path)] = once(lambda: before() + output())

    def write_outputs(self, arguments: list[str]) -> None:
        """A program that is not understood may make any file, and surely makes those that its options name."""
        self.disk.is_stale = True
        for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
            option, equals, value = word.partition("=")
            if option in OUTPUT_OPTIONS:
                self.write(value if equals else following)

    def virtual_file(self, output: Output) -> str:
        name = f"/dev/{len(self.disk.files)}"
        self.disk.files[name] = output
        return name
