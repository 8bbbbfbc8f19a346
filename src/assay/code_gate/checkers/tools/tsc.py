"""Runs the TypeScript compiler for its type errors."""

import re
from pathlib import Path

from assay.code_gate.checkers.checker import (
    SCRIPT_FILES,
    Checker,
    Diagnostic,
    Launch,
    ToolOutput,
    Words,
    has_any,
    option_value,
    without,
)
from assay.code_gate.checkers.config_files import text_of
from assay.code_gate.checkers.installed import node_packages

_FINDING = re.compile(r"^(?:(\S.*?)\((\d+),(\d+)\): )?error (TS\d+): (.*)$", re.MULTILINE)
_SYNTAX_ERROR = re.compile(r"TS1(?:00[2359]|109|110|12[68]|13[1456]|16[01]|434)")
_SWITCHES = ("--noEmit", "--pretty", "--incremental", "-i", "--emitDeclarationOnly", "--watch", "-w", "--force", "-f")
_BUILD = ("-b", "--build")


def read_only(arguments: Words) -> Words | None:
    if has_any(arguments, "-v --version -h --help --init --clean --showConfig --listFilesOnly --dry"):
        return None
    kept = tuple(
        word
        for before, word in zip(("", *arguments), arguments, strict=False)
        if word not in _SWITCHES and not (before in _SWITCHES and word in ("true", "false"))
    )
    kept = without(kept, "--preserveWatchOutput", "--tsBuildInfoFile --generateTrace --generateCpuProfile --locale")
    return (
        without(kept, options="-p --project") if _project(kept) in (".", "tsconfig.json", "./tsconfig.json") else kept
    )


def _project(arguments: Words) -> str:
    return option_value(arguments, "-p", "--project") or "."


def _is_solution(folder: Path, arguments: Words) -> bool:
    """Projects that refer to each other are checked against what the others emit, so they must be built."""
    config = folder / _project(arguments)
    text = text_of(config / "tsconfig.json" if config.is_dir() else config)
    return has_any(arguments, " ".join(_BUILD)) or re.search(r'"references"\s*:\s*\[\s*[^\s\]]', text) is not None


def arguments(launch: Launch) -> Words:
    given = launch.arguments
    if has_any(given, " ".join(_BUILD)):
        return ("--build", *without(given, " ".join(_BUILD)), "--force", "--pretty", "false")
    if _is_solution(launch.folder, given):
        return ("--build", _project(given), "--force", "--pretty", "false")
    cache = ("--incremental", "--tsBuildInfoFile", str(launch.cache / "tsbuildinfo"))
    return (*given, "--noEmit", "--emitDeclarationOnly", "false", "--pretty", "false", *cache)


def read(output: ToolOutput) -> list[Diagnostic]:
    return [
        Diagnostic(
            path=path,
            line=int(line or 0),
            column=int(column or 0),
            code=code,
            message=message,
            stops_the_tool=not path or path.endswith(".json") or bool(_SYNTAX_ERROR.fullmatch(code)),
        )
        for path, line, column, code, message in _FINDING.findall(output.stdout)
    ]


CHECKER = Checker(
    programs=("tsc", "vue-tsc"),
    suffixes=(*SCRIPT_FILES, ".json"),
    implied=lambda folder: () if (folder / "tsconfig.json").is_file() else None,
    read_only=read_only,
    arguments=arguments,
    read=read,
    installed=node_packages,
    failure_codes=(1, 2),
    is_fixing=lambda arguments: not has_any(arguments, "--noEmit"),
    must_write=_is_solution,
    settings=r"[tj]sconfig.*\.json",
    file_ignore=r"^[ \t]*///?\s*@ts-nocheck.*",
    file_off=r".*@ts-nocheck",
    file_opt_in=r"^[ \t]*///?[ \t]*@ts-check\b",
    line_ignore=r"@ts-(?:ignore|expect-error)\b",
    # A module, its types, or a library that `lib` or `types` would bring
    unresolved_codes="TS(?:2307|2792|7016|2732|2550|2875|258[0-4]|259[1-3]|6307)",
    follow_on_codes="TS(?:2304|2503|7006|7026|7031|18046)",
    unused_ignore_codes="TS2578",
)
