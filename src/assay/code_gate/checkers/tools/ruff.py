"""Runs `ruff check`."""

import json
from pathlib import Path

from assay.code_gate.checkers.checker import PYTHON_FILES, Checker, Diagnostic, ToolOutput, Words, has_any, without
from assay.code_gate.checkers.config_files import setting, table

_OWN = ("check", "--no-fix", "--no-fix-only", "--no-cache", "--output-format=json")
_DROPPED = (
    "--fix --no-fix --fix-only --no-fix-only --unsafe-fixes --show-fixes --no-show-fixes --diff --statistics "
    "--exit-non-zero-on-fix -n --no-cache -q --quiet -s --silent -v --verbose"
)


def implied(folder: Path) -> Words | None:
    own = [table(setting(folder / name)) for name in (".ruff.toml", "ruff.toml") if (folder / name).is_file()]
    config = own[0] if own else setting(folder / "pyproject.toml", "tool.ruff")
    only_formats = "format" in table(config) and {"lint", "select", "extend-select", "extend"}.isdisjoint(config)
    return None if config is None or only_formats else ("check",)


def read_only(arguments: Words) -> Words | None:
    sorts_imports = has_any(arguments, "--fix") and has_any(arguments, "--select")
    is_no_check = has_any(arguments, "--add-noqa --add-ignore -w --watch --show-files --show-settings -h --help")
    if arguments[:1] != ("check",) or sorts_imports or is_no_check:
        return None
    return without(arguments, _DROPPED, "--output-format -o --output-file --cache-dir")


def read(output: ToolOutput) -> list[Diagnostic]:
    return [
        Diagnostic(
            path=entry["filename"],
            line=0 if entry.get("cell") else entry["location"]["row"],  # in a notebook, rows count within a cell
            column=entry["location"]["column"],
            code=entry["code"] or "invalid-syntax",
            message=entry["message"],
        )
        for entry in json.loads(output.stdout)
    ]


CHECKER = Checker(
    programs=("ruff",),
    suffixes=(*PYTHON_FILES, ".ipynb"),
    implied=implied,
    read_only=read_only,
    arguments=lambda launch: (*_OWN, *launch.arguments[1:]),
    read=read,
    installed=lambda _: (),
    hooks=dict.fromkeys(("ruff", "ruff-check"), "ruff check --force-exclude"),
    actions=dict.fromkeys(
        ("astral-sh/ruff-action", "chartboost/ruff-action"),
        lambda inputs: f"ruff {inputs.get('args', 'check')} {inputs.get('src', '.')}",
    ),
    settings=r"\.?ruff\.toml|\.(?:git)?ignore",
    sections={"pyproject.toml": ("tool.ruff", "project.requires-python")},
    file_ignore=r"(?i:^[ \t]*#\s*(?:(?:ruff|flake8)\s*:\s*(?:noqa|file-ignore|disable(?![\s\S]*ruff:\s*enable))"
    r"|(?:ruff:\s*)?isort:\s*skip_file).*)",
    file_off=r"(?i:\s*#\s*(?:ruff|flake8)\s*:\s*noqa(?!\s*:))",
    line_ignore=r"(?i:#\s*noqa\b)|#\s*ruff:\s*(?:ignore|disable)\b",
    unused_ignore_codes="RUF10[0-4]",
)
