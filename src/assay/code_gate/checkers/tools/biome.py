"""Runs Biome's linter, and not its formatter."""

import re
from urllib.parse import unquote

from assay.code_gate.checkers.checker import SCRIPT_FILES, Checker, Diagnostic, ToolOutput, Words, has_any, without
from assay.code_gate.checkers.config_files import has_file
from assay.code_gate.checkers.installed import node_packages

_CONFIG = r"\.?biome\.jsonc?"
# Biome's JSON is not stable between versions. This format is GitHub's.
_FINDING = re.compile(r"^::(\w+) title=([^,]*),file=(.*?),line=(\d+),endLine=\d+,col=(\d+),.*?::(.*)$", re.MULTILINE)
_FIXING = "--write --fix --unsafe --apply --apply-unsafe --suppress"
_NOT_FOR_LINT = re.compile(r"--(?:\w+-)?(?:formatter|linter|assist|organize-imports)-enabled=.*|--enforce-assist.*")


def read_only(arguments: Words) -> Words | None:
    if arguments[:1] not in (("lint",), ("check",), ("ci",)):
        return None
    given = without(
        arguments[1:], f"{_FIXING} --staged --changed", "--reporter --max-diagnostics --colors --since --reason"
    )
    return ("lint", *(word for word in given if not _NOT_FOR_LINT.fullmatch(word)))


def read(output: ToolOutput) -> list[Diagnostic]:
    failing = ("error", "warning") if "--error-on-warnings" in output.launch.arguments else ("error",)
    return [
        Diagnostic(
            path=unquote(path),
            line=int(line),
            column=int(column),
            code=code,
            message=unquote(message),
            fails=level in failing,
        )
        for level, code, path, line, column, message in _FINDING.findall(output.stdout)
    ]


CHECKER = Checker(
    programs=("biome",),
    suffixes=(*SCRIPT_FILES, ".json", ".jsonc", ".css", ".graphql", ".html"),
    implied=lambda folder: ("lint", ".") if has_file(folder, _CONFIG) else None,
    read_only=read_only,
    arguments=lambda launch: (*launch.arguments, "--reporter=github", "--max-diagnostics=none", "--colors=off"),
    read=read,
    installed=node_packages,
    is_fixing=lambda arguments: has_any(arguments, _FIXING),
    hooks=dict.fromkeys(
        ("biome-ci", "biome-check", "biome-lint"), "biome lint --files-ignore-unknown=true --no-errors-on-unmatched"
    ),
    settings=rf"{_CONFIG}|\.(?:git)?ignore",
    file_ignore=r"//\s*biome-ignore-(?:all|start(?![\s\S]*biome-ignore-end)).*|/\*+\s*biome-ignore-all[\s\S]*?\*/",
    line_ignore=r"(?://|/\*)\s*biome-ignore",
    unused_ignore_codes="suppressions/.*",
)
