"""Asks Go which packages a test command builds, and from what."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from assay.code_gate.runners.go.command import PlainCommand
from assay.code_gate.runners.go.reads import UnknownReachError
from assay.project import process


class Listed(Struct, frozen=True, rename="pascal"):
    """This is a package as `go list` describes it. One that is built again for a test has an entry for each build."""

    import_path: str
    dir: str = ""
    standard: bool = False
    match: list[str] = []  # the command's patterns that name it
    for_test: str = ""
    imports: list[str] = []
    deps: list[str] = []
    go_files: list[str] = []
    cgo_files: list[str] = []
    s_files: list[str] = []
    syso_files: list[str] = []
    swig_files: list[str] = []
    swig_cxx_files: list[str] = msgspec.field(default=[], name="SwigCXXFiles")
    test_go_files: list[str] = []
    x_test_go_files: list[str] = []
    embed_files: list[str] = []
    embed_patterns: list[str] = []
    test_embed_patterns: list[str] = []
    x_test_embed_patterns: list[str] = []
    error: Any = None
    deps_errors: Any = None


class Toolchain(Struct, frozen=True, rename="upper"):
    goroot: str
    gotooldir: str
    goenv: str
    gomod: str
    gowork: str


class Graph(Struct, frozen=True):
    toolchain: Toolchain
    packages: dict[str, Listed]  # by import path

    @property
    def roots(self) -> list[Listed]:
        """Returns the packages that the command names."""
        return [package for package in self.packages.values() if package.match and not package.for_test]

    def built_for(self, root: Listed) -> list[Listed]:
        """Returns what goes into a package's test binary, or into the package itself if it has no tests."""
        main = self.packages.get(f"{root.import_path}.test", root)
        return [root, *(self.packages[name] for name in main.deps if name in self.packages)]


def load_graph(command: PlainCommand, root: Path, env: Mapping[str, str], timeout: float) -> Graph:
    def ask(*words: str) -> bytes:
        finished = process.run(f"{command.program} {shlex.join(words)}", root, env, timeout, stdin=b"")
        if finished.exit_code != 0:
            raise UnknownReachError(f"runs where `go {words[0]}` fails")
        return finished.stdout

    fields = ",".join(Listed.__struct_encode_fields__)
    try:
        toolchain = msgspec.json.decode(ask("env", "-json", *Toolchain.__struct_encode_fields__), type=Toolchain)
        listing = ask("list", "-e", "-deps", "-test", f"-json={fields}", *command.build_flags, *command.packages)
        # Go prints one object after another, each with its braces at the start of a line.
        packages = msgspec.json.decode(b"[%s]" % re.sub(rb"(?m)^\}\n\{", b"},{", listing), type=list[Listed])
    except ValueError as error:
        raise UnknownReachError("runs under a version of Go that Assay cannot follow") from error
    if not toolchain.gomod:
        raise UnknownReachError("is in no Go module")
    if any(package.error or package.deps_errors for package in packages):
        raise UnknownReachError("is built with a package that does not load")
    return Graph(toolchain, {package.import_path: package for package in packages})
