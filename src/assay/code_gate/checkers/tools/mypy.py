"""Runs mypy."""

import re
from pathlib import Path
from typing import Any

from assay.code_gate.checkers.checker import (
    PYTHON_FILES,
    Checker,
    Diagnostic,
    Launch,
    ToolOutput,
    Words,
    has_any,
    without,
)
from assay.code_gate.checkers.config_files import setting, table
from assay.code_gate.checkers.installed import python_packages
from assay.project.names import TEST_FOLDERS

_FINDING = re.compile(
    r"^(?!mypy:)(.+?)(?::(\d+))?(?::(\d+))?(?::\d+:\d+)?: error: (.*?)(?:  \[([\w-]+)\])?$", re.MULTILINE
)
_OWN = ("--no-pretty", "--no-color-output", "--show-error-codes", "--no-install-types", "--interactive")
_NOT_THE_PRODUCT = re.compile(r"test_.*|.*_test|conftest|setup|noxfile|docs?|examples?|scripts|benchmarks?")
_BLOCKED = 2  # the exit code when an error kept mypy from checking


def _config(folder: Path) -> dict[str, Any] | None:
    """Returns the global section of the first file that has one, as mypy does."""
    sections = (
        *(table(setting(folder / name, "mypy")).get("mypy") for name in ("mypy.ini", ".mypy.ini")),
        setting(folder / "pyproject.toml", "tool.mypy"),
        table(setting(folder / "setup.cfg", "mypy")).get("mypy"),
    )
    return next((table(section) for section in sections if section is not None), None)


def read_only(arguments: Words) -> Words | None:
    if has_any(arguments, "-V --version -h --help"):
        return None
    return without(arguments, "--install-types --non-interactive --pretty", "--cache-dir --junit-xml -O --output")


def must_write(folder: Path, arguments: Words) -> bool:
    return any(re.search(r"[-_]report(?:=|$)|^junit_xml$", word) for word in (*arguments, *(_config(folder) or ())))


def arguments(launch: Launch) -> list[str]:
    names_targets = launch.arguments or not {"files", "packages", "modules"}.isdisjoint(_config(launch.folder) or ())
    given = launch.arguments if names_targets else _product(launch.folder)
    return [f"--python-executable={launch.python}", f"--cache-dir={launch.cache}", *_OWN, *given]


def _product(folder: Path) -> list[str]:
    """Where nothing says what mypy checks, it is the project's own code, without its tests and scripts."""
    if any(folder.glob("src/**/*.py")):
        return ["src"]
    found = (*folder.glob("*.py"), *(file.parent for file in folder.glob("*/__init__.py")))
    return sorted(
        path.name for path in found if path.name not in TEST_FOLDERS and not _NOT_THE_PRODUCT.fullmatch(path.stem)
    )


def read(output: ToolOutput) -> list[Diagnostic]:
    if "INTERNAL ERROR" in output.stderr + output.stdout:
        return []
    return [
        Diagnostic(
            path=path,
            line=int(line or 0),
            column=int(column or 0),
            code=code,
            message=message,
            stops_the_tool=output.exit_code == _BLOCKED,
        )
        for path, line, column, message, code in _FINDING.findall(f"{output.stdout}\n{output.stderr}")
    ]


CHECKER = Checker(
    programs=("mypy",),
    suffixes=PYTHON_FILES,
    implied=lambda folder: None if _config(folder) is None else (),
    read_only=read_only,
    arguments=arguments,
    read=read,
    installed=python_packages,
    failure_codes=(1, _BLOCKED),
    must_write=must_write,
    hooks={"mypy": "mypy"},
    hook_defaults=("--ignore-missing-imports", "--scripts-are-modules"),
    settings=r"\.?mypy\.ini",
    sections={"pyproject.toml": ("tool.mypy",), "setup.cfg": ("mypy",)},
    file_ignore=r"^#\s*(?:mypy:|type:\s*ignore\b).*",
    file_off=r"#\s*(?:mypy:.*ignore[-_]errors(?!\s*=\s*(?i:false))|type:\s*ignore\s*$)",
    file_strictness=r"#\s*mypy:(?!.*=\s*(?i:false))(?:.*,)?\s*(?:disallow|warn|strict|check|enable|extra)",
    line_ignore=r"#\s*type:\s*ignore\b|@(?:typing\.)?no_type_check\b",
    unresolved_codes="import(?:-not-found|-untyped)?",
    follow_on_codes="untyped-decorator|no-any-unimported",
    unused_ignore_codes="unused-ignore",
)
