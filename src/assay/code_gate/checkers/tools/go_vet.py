"""Runs `go vet`. Every Go module has it, so none needs to configure it."""

import re

from msgspec import structs

from assay.code_gate.checkers.checker import Checker, Diagnostic, ToolOutput, Words, without
from assay.code_gate.checkers.config_files import has_file, text_of
from assay.code_gate.checkers.installed import go_packages

_FINDING = re.compile(r"^(vet(?:\.exe)?: )?(\S.*?\.(?:go|s)):(\d+)(?::(\d+))?: (.*)$", re.MULTILINE)
# go vet gives no codes, so only its words tell that a package could not be loaded.
_NOT_LOADED = re.compile(r"is not in (?:GOROOT|std)|no required module|missing go\.sum|lookup disabled|cannot find ")
_NOLINT = re.compile(r"//\s*nolint(?::[\w, -]*\b(?:govet|all)\b|(?![:\w]))")


def read_only(arguments: Words) -> Words | None:
    return without(arguments, "-fix -diff -json -v -x", "-c") if arguments[:1] == ("vet",) else None


def read(output: ToolOutput) -> list[Diagnostic]:
    found = [
        Diagnostic(
            path=path,
            line=int(line),
            column=int(column or 0),
            message=message,
            stops_the_tool=bool(does_not_compile or _NOT_LOADED.search(message)),
        )
        for does_not_compile, path, line, column, message in _FINDING.findall(f"{output.stderr}\n{output.stdout}")
    ]
    folder = output.launch.folder
    if not has_file(folder, r"\.golangci\.\w+"):
        return found
    # This project runs vet through golangci-lint, which obeys `//nolint`.
    sources = {path: text_of(folder / path).split("\n") for path in {diagnostic.path for diagnostic in found}}
    return [
        structs.replace(
            diagnostic,
            fails=not _NOLINT.search("".join(sources[diagnostic.path][max(0, diagnostic.line - 2) : diagnostic.line])),
        )
        for diagnostic in found
    ]


CHECKER = Checker(
    programs=("go",),
    suffixes=(".go", ".s", "go.mod", "go.work"),
    implied=lambda folder: ("vet", "./...") if (folder / "go.mod").is_file() else None,
    read_only=read_only,
    arguments=lambda launch: launch.arguments,
    read=read,
    installed=go_packages,
    failure_codes=(1, 2),
    env=lambda _: {"GOPROXY": "off"},
    hooks=dict.fromkeys(("go-vet", "go-vet-mod", "go-vet-repo-mod"), "go vet ./..."),
    line_ignore=_NOLINT.pattern,
)
