"""Reads Cargo's JSON messages: which test programs it built, from which files, and what did not compile."""

import os
import re
import tomllib
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from assay.code_gate.suite.run import Result, ResultStatus

_ONLY_TESTS = re.compile(r"(?:^|[/_])tests?(?:/|\.rs$)")


class _Target(Struct):
    name: str = ""
    kind: list[str] = []
    src_path: str = ""
    doctest: bool = False


class _Profile(Struct):
    test: bool = False


class _Diagnostic(Struct):
    level: str = ""
    rendered: str | None = None


class _Message(Struct):
    reason: str
    package_id: str = ""
    manifest_path: str = ""
    target: _Target = msgspec.field(default_factory=_Target)
    profile: _Profile = msgspec.field(default_factory=_Profile)
    message: _Diagnostic = msgspec.field(default_factory=_Diagnostic)
    executable: str | None = None
    fresh: bool = False


class Program:
    """A program is one compiled target with its tests: a library, a binary, or a file in tests/."""

    def __init__(self, message: _Message, root: Path) -> None:
        self.name = message.target.name
        self.kind = message.target.kind[0]
        self.executable = Path(message.executable or "").name
        self.folder = Path(message.manifest_path).parent
        self._source = Path(message.target.src_path)
        self._root = root
        self.file = self.relative(self._source)

    @cached_property
    def _manifest(self) -> dict[str, object]:
        return tomllib.loads((self.folder / "Cargo.toml").read_text("utf-8"))

    @property
    def package(self) -> str:
        package = self._manifest.get("package")
        return str(package["name"]) if isinstance(package, dict) else self.folder.name

    @property
    def has_own_harness(self) -> bool:
        tables = self._manifest.get(self.kind)
        named = [table for table in tables if table.get("name") == self.name] if isinstance(tables, list) else [tables]
        return any(isinstance(table, dict) and table.get("harness") is False for table in named)

    def relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._root)).as_posix()

    def result(self, name: str, status: ResultStatus, detail: str = "") -> Result:
        """Follows the test's modules as far as they are files. With no name, the whole program is the test."""
        source = self._source
        folder = source.parent
        *modules, last = name.split("::")
        while modules:
            module = modules[0].removeprefix("r#")
            files = [file for file in (folder / f"{module}.rs", folder / module / "mod.rs") if file.is_file()]
            if not files:
                break
            source = files[0]
            folder /= module
            del modules[0]
        file = self.relative(source)
        test_id = "::".join((file, *modules, last)) if name else file
        is_inline = self.kind != "test" and not _ONLY_TESTS.search(file)
        return Result(id=test_id, file=file, status=status, detail=detail[:2000], inline=is_inline)


class Build(Struct):
    programs: list[Program] = []
    libraries: list[Program] = []  # those that may have doctests
    errors: list[str] = []
    has_ended: bool = False
    has_old_output: bool = False  # Cargo took some of the project's own code for built already

    @property
    def has_doctests(self) -> bool:
        return bool(self.libraries)


def read_build(printed: str, root: Path) -> tuple[Build, str]:
    """Returns the other lines too. Nothing after the build's last message is Cargo's JSON, whatever a test prints."""
    build = Build()
    rest = []
    for row in printed.split("\n"):
        if build.has_ended or not row.startswith('{"reason":'):
            rest.append(row)
            continue
        try:
            message = msgspec.json.decode(row, type=_Message)
        except msgspec.DecodeError:
            rest.append(row)
            continue
        build.has_ended = message.reason == "build-finished"
        if message.reason == "compiler-message" and message.message.level.startswith("error"):
            build.errors += [text] if (text := (message.message.rendered or "").strip()) not in build.errors else []
        elif message.reason == "compiler-artifact":
            _add_artifact(build, message, root)
    return build, "\n".join(rest)


def _add_artifact(build: Build, message: _Message, root: Path) -> None:
    is_own = "path+file:" in message.package_id
    build.has_old_output |= is_own and message.fresh
    if message.profile.test and message.executable:
        build.programs.append(Program(message, root))
    if is_own and message.target.doctest:
        build.libraries.append(Program(message, root))
