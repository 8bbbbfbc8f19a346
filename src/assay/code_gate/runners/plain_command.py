"""Some runners are steered by arguments alone, so their command must be one program with nothing left to a shell."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from assay.code_gate.config import Command
from assay.code_gate.suite.run import Run, Suite


class PlainCommand(Struct, frozen=True):
    variables: dict[str, str]  # those that are set before the program's name
    words: tuple[str, ...]


def plain_command(command: Command) -> PlainCommand | None:
    if not isinstance(command, str):
        return PlainCommand({}, tuple(command))
    if re.search(r"[|;&<>`($\n]", re.sub(r"'[^']*'", "", command.strip())):
        return None
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    variables = {}
    while words and re.match(r"\w+=", words[0]):
        name, _, variables[name] = words.pop(0).partition("=")
    return PlainCommand(variables, tuple(words)) if words else None


def starts(line: str, pattern: re.Pattern[str]) -> bool:
    """Says whether the line is plain, and its first words match."""
    command = plain_command(line)
    return command is not None and pattern.match(" ".join(command.words)) is not None


def not_plain(suite: Suite, example: str) -> Run:
    return Run(problem=f"the {suite.runner} runner needs one command such as `{example}`, and not `{suite.shown}`")


@contextlib.contextmanager
def without_leaving(file: Path) -> Iterator[None]:
    """Removes the file afterwards if the run made it, as Cargo and Bundler make a lock file."""
    was_there = file.exists()
    try:
        yield
    finally:
        if not was_there:
            file.unlink(missing_ok=True)
