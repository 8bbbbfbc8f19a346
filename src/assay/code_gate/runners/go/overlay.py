"""Writes copies of the test files with Assay's code in them, for `go test -overlay`.

Every line keeps its number. No file is added, since the vet of older Go looks for each on disk.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from assay.code_gate.runners.go.comparisons import Splice, comparisons, helpers_in, quoted
from assay.code_gate.runners.go.packages import Package, TestFile
from assay.project.syntax import field, parts, text, walk

_MAIN = "\nfunc TestMain(m *assay_testing.M) { assay_os.Exit(assay_ran(m.Run())) }\n"
_LIBRARY = re.compile(r"\bassay_(errors|flag|fmt|os|reflect|runtime|strings|sync|testing|time|unsafe)\.")


def write_overlay(packages: Sequence[Package], root: Path, injected: Path, *, shares: bool) -> Path:
    """Unless the command names single files, a package `shares` one copy of the injected code."""
    code = {name: (injected / f"{name}.go.txt").read_text(encoding="utf-8") for name in ("witness", "probe")}
    replaced = {}
    for package in packages:
        for file, contents in _instrumented(package, root, code, shares):
            copy = injected / "files" / file.path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents)
            replaced[str(root / file.path)] = str(copy)
    (injected / "overlay.json").write_text(json.dumps({"Replace": replaced}), encoding="ascii")
    return injected / "overlay.json"


def _instrumented(package: Package, root: Path, code: dict[str, str], shares: bool) -> Iterator[tuple[TestFile, bytes]]:
    helpers = helpers_in(root / package.folder)
    groups: dict[str, list[TestFile]] = {}
    built = [file for file in package.files if shares and not file.is_constrained]
    for file in (*built, *(file for file in package.files if not shares or file.is_constrained)):
        name = text(file.clause)
        can_share = name in groups or (shares and not file.is_constrained)
        groups.setdefault(name if can_share else file.path, []).append(file)
    needs_main = bool(built) and not any(file.main for file in package.files)
    for number, files in enumerate(groups.values()):
        probes = {file.path: list(comparisons(file, helpers)) for file in files}
        tail = f"\nconst assay_folder, assay_module = {quoted(package.folder)}, {quoted(package.module)}\n\n"
        tail += code["witness"]
        if any(probes.values()):
            tail += code["probe"]
        if needs_main and number == 0:
            tail += _MAIN
        imports = "".join(f'; import assay_{name} "{name}"' for name in sorted(set(_LIBRARY.findall(tail))))
        for file in files:
            splices = [*_watches(file), *_exits(file), *probes[file.path]]
            if file is files[0]:
                splices += [Splice(file.clause.end_byte, imports), Splice(len(file.source), tail)]
            yield file, _spliced(file.source, splices, f"assay{number}_")


def _watches(file: TestFile) -> Iterator[Splice]:
    for test in file.tests.values():
        body = field(test.node, "body")
        names = f"{quoted(test.name)}, {quoted(file.path)}"
        if body is None:
            continue
        if not (parameters := parts(field(test.node, "parameters"))):
            yield Splice(body.start_byte + 1, f"defer assay_example({names})();")
            continue
        name = field(parameters[0], "name")
        if is_nameless := text(name) in ("", "_"):
            yield Splice(parameters[0].start_byte, "assay_t ", len(text(name)))
        yield Splice(body.start_byte + 1, f"assay_watch({'assay_t' if is_nameless else text(name)}, {names});")


def _exits(file: TestFile) -> Iterator[Splice]:
    """TestMain tells when its tests have run, and when it leaves of its own accord."""
    body = field(file.main, "body")
    if body is None or "TestMain" in file.tests:
        return
    runner = text(field(next(iter(parts(field(file.main, "parameters"))), None), "name"))
    yield Splice(body.start_byte + 1, "defer assay_left(0);")
    for call in (node for node in walk(body) if node.type == "call_expression"):
        name = text(field(call, "function"))
        arguments = parts(field(call, "arguments"))
        if name == f"{runner}.Run":
            yield from (Splice(call.start_byte, "assay_ran("), Splice(call.end_byte, ")"))
        elif name == "os.Exit" and arguments:
            yield from (Splice(arguments[0].start_byte, "assay_left("), Splice(arguments[0].end_byte, ")"))


def _spliced(source: bytes, splices: list[Splice], prefix: str) -> bytes:
    pieces = []
    copied = 0
    for splice in sorted(splices, key=lambda splice: splice.at):
        pieces += [source[copied : splice.at], splice.text.replace("assay_", prefix).encode()]
        copied = splice.at + splice.replaces
    return b"".join((*pieces, source[copied:]))
