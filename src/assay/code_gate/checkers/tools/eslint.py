"""Runs ESLint."""

import json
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
from assay.code_gate.checkers.config_files import has_file, setting
from assay.code_gate.checkers.installed import node_packages

_CONFIG = r"eslint\.config\.[cm]?[jt]s|\.eslintrc(?:\.\w+)?"
_WARNING = 1
# What follows an `eslint-disable` that covers a part of a file: an `eslint-enable` undoes it.
# If it turns all rules off, more code must come after that.
_ENABLES_ALL = r"eslint-enable\s*(?:--[^*]*)?\*/"
_REGION = (
    rf"\s+(?P<rule>[\w@][\w@/-]*)(?![\w@/-])[\s\S]*(?:{_ENABLES_ALL}|eslint-enable\s[^*]*(?P=rule))"
    rf"|\s*(?:--[^*]*)?\*/(?:(?!eslint-disable\s*\*/)[\s\S])*?{_ENABLES_ALL}\s*\S"
)


def implied(folder: Path) -> Words | None:
    return (".",) if has_file(folder, _CONFIG) or setting(folder / "package.json", "eslintConfig") else None


def read_only(arguments: Words) -> Words | None:
    if has_any(arguments, "-v --version -h --help --init --print-config --env-info --inspect-config --stdin --mcp"):
        return None
    flags = "--fix --fix-dry-run --cache --color --debug --suppress-all --prune-suppressions"
    options = "-f --format -o --output-file --fix-type --cache-location --cache-file --cache-strategy --suppress-rule"
    return without(arguments, flags, options)


def arguments(launch: Launch) -> Words:
    # A run without a cache deletes the cache file, which must not be the user's.
    return ("--format=json", f"--cache-location={launch.cache / 'unused'}", *launch.arguments)


def read(output: ToolOutput) -> list[Diagnostic]:
    files = json.loads(output.stdout[output.stdout.rfind("\n[") + 1 :])  # a config or a parser may print first
    allowed = int(option_value(output.launch.arguments, "--max-warnings") or -1)
    warnings_fail = 0 <= allowed < sum(file["warningCount"] for file in files)
    return [
        Diagnostic(
            path=file["filePath"],
            line=entry.get("line") or 0,
            column=entry.get("column") or 0,
            code=entry.get("ruleId") or ("syntax" if entry.get("fatal") else "directive"),
            message=entry["message"],
            fails=warnings_fail or entry["severity"] != _WARNING,
        )
        for file in files
        for entry in file["messages"]
    ]


CHECKER = Checker(
    programs=("eslint",),
    suffixes=SCRIPT_FILES,
    implied=implied,
    read_only=read_only,
    arguments=arguments,
    read=read,
    installed=node_packages,
    hooks={"eslint": "eslint"},
    settings=rf"{_CONFIG}|\.eslintignore|eslint-suppressions\.json",
    sections={"package.json": ("eslintConfig", "eslintIgnore")},
    file_ignore=rf"/\*\s*eslint(?:-disable(?![\w-])(?!{_REGION})|(?=\s))[\s\S]*?\*/",
    file_off=r"/\*\s*eslint-disable\s*(?:--|\*/)",
    line_ignore=r"(?://|/\*)\s*eslint-disable",
    unresolved_codes=r"(?:import(?:-x)?/no-unresolved|n(?:ode)?/no-missing-(?:import|require))",
    unused_ignore_codes="directive",
)
