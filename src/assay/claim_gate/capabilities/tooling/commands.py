"""Reads a command for what it starts. A command comes from the trusted side, so this need not resist tricks."""

import re
import shlex
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import pairwise
from pathlib import PurePosixPath

_INTERPRETER = re.compile(
    r"(?:python|pypy)[\d.]*|py|node|deno|bun|tsx|ts-node|(?:ba|z|da)?sh|pwsh|ruby|perl|php|Rscript|lua|go|java|k6|awk"
    r"|\$\{?PYTHON\}?|\$\(PYTHON\)",
)
_WRAPPERS = frozenset(
    "env uv uvx poetry pipenv pdm hatch pipx run npx bundle exec timeout time nice xargs coverage "  # noqa: SIM905
    "source . if then else elif while until do ! {".split()
)
_TASK_RUNNERS = frozenset({"make", "just", "npm", "pnpm", "yarn"})
_SETTINGS_OPTION = re.compile(
    r"--?(?:config|conf|rc|ini|rules?|schema(?:file)?|baseline|policy|settings|require|rcfile|ignore-?(?:file|path))"
    r"(?:-file|-path)?"
)
_SETTINGS_SUFFIXES = (".toml", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".json", ".txt", ".awk", "rc")
_OPERATORS = frozenset("();&|")


class ArgumentRole(Enum):
    PROGRAM = auto()  # a program, or the script that an interpreter runs
    MODULE = auto()  # after python -m
    PYTHON = auto()  # source given inline
    TASK = auto()  # as in "make check"
    FOLDER = auto()  # after cd
    SETTINGS = auto()
    ARGUMENT = auto()


def read_command(command: str | Sequence[str], *, is_nested: bool = False) -> Iterator[tuple[ArgumentRole, str]]:
    """In a script, a program that runs in the background or whose output is read is taken to be under test."""
    if not isinstance(command, str):
        yield from _read_simple_command(command)
        return
    for line in command.replace("\\\n", " ").splitlines():
        words: list[str] = []
        for word in (*_words(line), ";"):
            if not (word and _OPERATORS.issuperset(word)):
                words.append(word)
                continue
            is_examined = is_nested and (word in ("&", "|") or word.startswith(")"))
            for role, text in _read_simple_command(words):
                yield ArgumentRole.ARGUMENT if is_examined and role is ArgumentRole.PROGRAM else role, text
            words = []


def _words(line: str) -> list[str]:
    # A script finds its neighbours through its own folder, which is searched anyway.
    line = re.sub(r"\$\(dirname [^)]*\)\"?/|\$\{?\w+(?:%/\*)?\}?\"?/", lambda match: '"' * match[0].count('"'), line)
    line = re.sub(r"\s\d?>[>&]?\s*[\w./-]+", "", line)  # its own output is no part of it
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # a quotation that goes on in the next line
        return line.split()


def _read_simple_command(words: Sequence[str]) -> Iterator[tuple[ArgumentRole, str]]:
    program = ""
    is_starting = True
    for before, word in pairwise(("", *words)):
        name = PurePosixPath(word).name.removesuffix(".exe") or word
        if is_starting and before == "-m":
            yield ArgumentRole.MODULE, word
            is_starting = False
        elif is_starting and before in ("-c", "-lc", "-ec", "-e") and " " in word:
            yield from read_command(word) if program.endswith("sh") else [(ArgumentRole.PYTHON, word)]
            is_starting = False
        elif by_position := _role_by_position(before, word):
            yield by_position
        elif program in _TASK_RUNNERS:
            yield ArgumentRole.TASK, f"{program} {word}"
        elif not is_starting:
            yield ArgumentRole.ARGUMENT, word
        elif "=" in word or word[:1].isdigit():
            yield ArgumentRole.ARGUMENT, word.rpartition("=")[2]
        elif name not in _WRAPPERS:
            yield ArgumentRole.PROGRAM, word
            program = name
            # What follows an option such as -W is its value, with the script still to come.
            is_starting = bool(_INTERPRETER.fullmatch(name)) or before in ("-W", "-X", "--with", "--import")
    if program in _TASK_RUNNERS and words[-1] == program:
        yield ArgumentRole.TASK, f"{program} "


def _role_by_position(before: str, word: str) -> tuple[ArgumentRole, str] | None:
    if before == "cd":
        return ArgumentRole.FOLDER, word
    if word.startswith("-"):
        option, _, value = word.partition("=")
        names_settings = value and _SETTINGS_OPTION.fullmatch(option)
        return (ArgumentRole.SETTINGS if names_settings else ArgumentRole.ARGUMENT), value or word
    is_settings = _SETTINGS_OPTION.fullmatch(before) or (before in ("-c", "-f") and word.endswith(_SETTINGS_SUFFIXES))
    return (ArgumentRole.SETTINGS, word) if is_settings else None


def recipe(makefile: str, target: str) -> str:
    """Returns the commands of a target, by default the first, and of all that it depends on."""
    rules = re.findall(r"^@?(\w[\w./-]*)[ \t]*:(?!=)(.*)\n((?:[ \t]+.*\n?)*)", makefile, re.MULTILINE)
    by_name = {name: (needs, lines) for name, needs, lines in rules}
    pending = [target or next(iter(by_name), "")]
    commands = []
    while pending:
        needs, lines = by_name.pop(pending.pop(), ("", ""))
        pending += needs.split()
        commands += [line.lstrip(" \t@-+").replace("$(PYTHON)", "python") for line in lines.splitlines()]
    return "\n".join(commands)
