"""Runs flake8."""

import re
from pathlib import Path

from assay.code_gate.checkers.checker import Checker, Diagnostic, Launch, ToolOutput, Words, has_any, without
from assay.code_gate.checkers.config_files import setting
from assay.code_gate.checkers.installed import python_packages
from assay.project.tree import survey

_FINDING = re.compile(r"^(.+?):(\d+):(\d+): (\w+) (.*)$", re.MULTILINE)


def implied(folder: Path) -> Words | None:
    is_configured = (folder / ".flake8").is_file() or any(
        setting(folder / name, "flake8") for name in ("setup.cfg", "tox.ini")
    )
    return () if is_configured else None


def read_only(arguments: Words) -> Words | None:
    if has_any(arguments, "--version -h --help --bug-report"):
        return None
    flags = "--count --statistics --show-source --benchmark --tee -q --quiet -v --verbose"
    return without(arguments, flags, "--format --output-file --color")


def arguments(launch: Launch) -> list[str]:
    folder = launch.folder
    given = [word for word in launch.arguments if word != "."]
    if "." in launch.arguments or not given:  # flake8 would read a virtual environment too
        given += sorted({f"./{path.partition('/')[0]}" for path in survey(folder).files if path.endswith(".py")})
    if implied(folder) is None and setting(folder / "pyproject.toml", "tool.flake8"):
        given.insert(0, "--require-plugins=flake8-pyproject")  # without it, flake8 ignores that table
    return ["--format=default", f"--output-file={launch.cache / 'report'}", "--tee", *given]


def read(output: ToolOutput) -> list[Diagnostic]:
    (output.launch.cache / "report").unlink(missing_ok=True)  # it only stood in for one that the config may name
    return [
        Diagnostic(path=path, line=int(line), column=int(column), code=code, message=message)
        for path, line, column, code, message in _FINDING.findall(output.stdout)
    ]


CHECKER = Checker(
    programs=("flake8",),
    suffixes=(".py",),
    implied=implied,
    read_only=read_only,
    arguments=arguments,
    read=read,
    installed=python_packages,
    hooks={"flake8": "flake8"},
    settings=r"\.flake8",
    sections={"setup.cfg": ("flake8",), "tox.ini": ("flake8",), "pyproject.toml": ("tool.flake8",)},
    file_ignore=r"(?i:^[ \t]*#\s*flake8[:=]\s*noqa.*)",
    file_off=r"(?i:\s*#\s*flake8[:=]\s*noqa(?!\s*:))",
    line_ignore=r"(?i:#\s*noqa\b)",
)
