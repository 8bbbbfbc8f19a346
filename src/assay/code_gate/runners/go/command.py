"""Builds the command line and environment of a `go test` run."""

import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct

from assay.code_gate.runners.environment import environment
from assay.code_gate.suite.run import Suite

STARTS_RUNNER = re.compile(r"(?<![\w.-])go(?:\.exe)?['\"]? +test(?![\w-])")
# Whoever starts Assay could steer the run with these. `[tests] env` sets them from the trusted side.
_STEERING = ("GOFLAGS", "GOENV", "GOWORK", "GO111MODULE", "GOCACHEPROG")
_TAKES_A_VALUE = re.compile(
    r"--?(?:C|p|o|run|skip|tags|count|cpu|parallel|timeout|shuffle|vet|exec|toolexec|mod|modfile|list|bench|fuzz"
    r"|\w+time|\w+flags|cover(?:mode|pkg)|\w*profile\w*|trace|outputdir|pkgdir|pgo|buildmode|compiler)"
)
_MAX_PATTERN = 20_000
_ONLY_GO = re.compile(r"\s*((?:\w+=[\w./:,+-]* +)*(?:[\w./-]*/)?go) +test(?![\w-])")
# With these flags, a package's tests are built from what `go list` says, and nothing else runs.
_BUILD_FLAG = re.compile(r"--?(?:tags|race|msan|asan|mod|trimpath|buildvcs|gcflags|ldflags)(?:=.*)?")
_TEST_FLAG = re.compile(
    r"--?(?:v|json|count|run|skip|short|timeout|p|parallel|cpu|shuffle|failfast|fullpath|vet|cover(?:mode|profile)?)(?:=.*)?"
)


class PlainCommand(Struct, frozen=True):
    """This is one `go test` and nothing else."""

    program: str  # as the shell has it, with any variables before it
    flags: list[str]  # each with its value
    packages: list[str]

    @property
    def build_flags(self) -> list[str]:
        return list(filter(_BUILD_FLAG.fullmatch, self.flags))

    def line_for(self, packages: Sequence[str]) -> str:
        return f"{self.program} test {shlex.join((*self.flags, *packages))}"


def is_plain(line: str) -> bool:
    """Says whether the line is one `go test`, whose output nothing but Assay reads."""
    unquoted = re.sub(r"'[^']*'", "", line)
    return len(STARTS_RUNNER.findall(line)) == 1 and not re.search(r"[|;&<>`(\n]|\$[\w{]", unquoted)


def parse_plain(line: str, goflags: str) -> PlainCommand | None:
    """Returns None if the line has other steps, leaves work to the shell, or has a flag whose effect is not known."""
    start = _ONLY_GO.match(line)
    if (
        start is None
        or not is_plain(line)
        or "GOFLAGS=" in line
        or re.search(r"[*?[{~#$]", re.sub(r"'[^']*'", "", line))
    ):
        return None
    flags: list[str] = []
    packages: list[str] = []
    try:
        words = iter(shlex.split(line[start.end() :]))
    except ValueError:
        return None
    for word in words:
        if _TAKES_A_VALUE.fullmatch(word):
            flags.append(f"{word}={next(words, '')}")
        else:
            (flags if word.startswith("-") else packages).append(word)
    are_known = all(_BUILD_FLAG.fullmatch(flag) or _TEST_FLAG.fullmatch(flag) for flag in (*flags, *goflags.split()))
    names_files = any(package.endswith(".go") for package in packages)
    return PlainCommand(start[1], flags, packages) if are_known and not names_files else None


def go_environment(suite: Suite) -> dict[str, str]:
    env = {name: value for name, value in environment(suite).items() if name not in _STEERING or name in suite.env}
    # GOFLAGS is never empty, or what `go env -w` has stored would apply. A count defeats the test cache.
    return env | {"GOFLAGS": f"-count=1 {env.get('GOFLAGS', '')}".strip()}


def with_overlay(line: str, env: dict[str, str], overlay: Path) -> tuple[str, dict[str, str]]:
    if STARTS_RUNNER.search(line):
        flags = shlex.join(("-json", "-count=1", f"-overlay={overlay}"))
        starts = re.compile(rf"{STARTS_RUNNER.pattern}(?: +-C[ =]\S+)?")
        return starts.sub(lambda match: f"{match[0]} {flags}", line), env
    return line, env | {"GOFLAGS": f"{env['GOFLAGS']} -json {shlex.quote(f'-overlay={overlay}')}"}


def select_tests(line: str, folders: Collection[str], tests: Collection[str]) -> str:
    """Returns the line for just these tests, or the same line if it cannot be narrowed."""
    start = STARTS_RUNNER.search(line)
    if start is None or not is_plain(line) or re.search(r"\.go\b| -C\b", line):
        return line
    words = shlex.split(line[start.end() :])
    end = words.index("-args") if "-args" in words else len(words)
    flags = _flags(words[:end])
    pattern = f"-run=^({'|'.join(sorted(tests))})$"
    if flags is None:
        return line
    if not selection_pattern(line).pattern and len(pattern) < _MAX_PATTERN:
        flags.append(pattern)
    packages = sorted("." if folder == "." else f"./{folder}" for folder in folders)
    return f"{line[: start.end()]} {shlex.join((*packages, *flags, *words[end:]))}"


def selection_pattern(line: str) -> re.Pattern[str]:
    """Returns a pattern for the names of the top-level tests that the line asks for."""
    given = dict(re.findall(r"(?<![\w-])--?(?:test\.)?(run|skip)[ =]['\"]?([^\s'\"]+)", line))
    left_out = f"(?!.*(?:{given['skip']}))" if "/" not in given.get("skip", "/") else ""
    try:
        return re.compile(f"^{left_out}.*(?:{given.get('run', '').partition('/')[0]})" if given else "")
    except re.error:
        return re.compile("(?:)")


def _flags(words: Sequence[str]) -> list[str] | None:
    """Returns None if a word could be either a package or the value of one of the tests' own flags."""
    flags = []
    for before, word in zip(("", *words), words, strict=False):
        if word.startswith("-") or _TAKES_A_VALUE.fullmatch(before):
            flags.append(word)
        elif before.startswith("-") and "=" not in before and not word.endswith("...") and word != ".":
            return None
    return flags
