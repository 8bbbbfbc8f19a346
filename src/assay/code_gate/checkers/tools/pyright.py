"""Runs pyright."""

import json
from pathlib import Path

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
from assay.code_gate.checkers.config_files import setting
from assay.code_gate.checkers.installed import node_packages, python_packages


def implied(folder: Path) -> Words | None:
    in_pyproject = setting(folder / "pyproject.toml", "tool.pyright") is not None
    return () if in_pyproject or (folder / "pyrightconfig.json").is_file() else None


def read_only(arguments: Words) -> Words | None:
    if has_any(arguments, "--version -h --help --createstub"):
        return None
    return without(arguments, "--outputjson --stats --verbose --dependencies -w --watch")


def arguments(launch: Launch) -> Words:
    names_python = has_any(launch.arguments, "--pythonpath --venvpath -v")
    return ("--outputjson", *(() if names_python else ("--pythonpath", launch.python)), *launch.arguments)


def read(output: ToolOutput) -> list[Diagnostic]:
    failing = ("error", "warning") if "--warnings" in output.launch.arguments else ("error",)
    return [
        Diagnostic(
            path=entry["file"],
            line=entry["range"]["start"]["line"] + 1 if "range" in entry else 0,
            column=entry["range"]["start"]["character"] if "range" in entry else 0,
            code=entry.get("rule", ""),
            message=entry["message"].partition("\n")[0],
            fails=entry["severity"] in failing,
        )
        for entry in json.loads(output.stdout)["generalDiagnostics"]
    ]


CHECKER = Checker(
    programs=("pyright",),
    suffixes=PYTHON_FILES,
    implied=implied,
    read_only=read_only,
    arguments=arguments,
    read=read,
    installed=lambda setup: (*python_packages(setup), *node_packages(setup)),
    env=lambda _: {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},  # or the wrapper from PyPI looks for a newer version
    needs=("node",),
    is_other_use=lambda arguments: has_any(arguments, "--verifytypes"),
    hooks={"pyright": "pyright"},
    settings=r"pyrightconfig.*\.json",
    sections={"pyproject.toml": ("tool.pyright",)},
    file_ignore=r"^[ \t]*#\s*(?:pyright:(?!\s*ignore)|type:\s*ignore\b).*",
    file_off=r"#\s*type:\s*ignore\s*$",
    file_strictness=r"\s*#\s*pyright:.*(?:\bstrict\b|=\s*(?:true|error))",
    line_ignore=r"#\s*(?:type|pyright):\s*ignore\b",
    unresolved_codes="reportMissing(?:Imports|ModuleSource|TypeStubs)",
    unused_ignore_codes="reportUnnecessaryTypeIgnoreComment",
)
