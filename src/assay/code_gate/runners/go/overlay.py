"""Writes copies of the test files and the changed source with Assay's code in them, for `go test -overlay`.

Every line keeps its number. No package gains a file, since the vet of older Go looks for each on disk.
"""

import json
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

from tree_sitter import Node

from assay.code_gate.runners.go.comparisons import comparisons, helpers_in
from assay.code_gate.runners.go.packages import Package, TestFile
from assay.code_gate.runners.go.splices import Splice, imports_for, quoted, renamed, spliced
from assay.code_gate.runners.go.watching import Watcher
from assay.project.syntax import field, first_part, parts, text, walk

_MAIN = "\nfunc TestMain(m *assay_testing.M) { assay_os.Exit(assay_ran(m.Run())) }\n"


def write_overlay(
    packages: Sequence[Package],
    root: Path,
    injected: Path,
    watcher: Watcher | None,
    library: Mapping[str, str],
    *,
    shares: bool,
) -> Path:
    """Unless the command names single files, a package `shares` one copy of the injected code.

    `library` has the files of the standard library to replace.
    """
    code = {file.name.partition(".")[0]: file.read_text(encoding="utf-8") for file in injected.glob("*.go.txt")}
    counted = watcher.files if watcher else {}
    edits: dict[str, tuple[bytes, list[Splice]]] = {}
    for package in packages:
        edits |= {
            file.path: (file.source, splices) for file, splices in _instrumented(package, root, code, shares, counted)
        }
    edits |= {path: (source, []) for path, source in (watcher.sources.items() if watcher else ())}
    replaced = dict(library)
    for path, (source, splices) in edits.items():
        counters = counted[path].splices(code["counters"], len(source)) if path in counted else []
        copy = injected / "files" / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(spliced(source, (*splices, *counters)))
        replaced[str(root / path)] = str(copy)
    (injected / "overlay.json").write_text(json.dumps({"Replace": replaced}), encoding="ascii")
    return injected / "overlay.json"


def _instrumented(
    package: Package, root: Path, code: dict[str, str], shares: bool, counted: Container[str]
) -> Iterator[tuple[TestFile, list[Splice]]]:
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
        tail += code["witness"] + code["watch"]
        if any(probes.values()):
            tail += code["probe"]
        if needs_main and number == 0:
            tail += _MAIN
        for file in files:
            splices = [
                *_watches(file),
                *(_windows(file) if file.path in counted else ()),
                *_exits(file),
                *probes[file.path],
            ]
            if file is files[0]:
                splices += [Splice(file.clause.end_byte, imports_for(tail)), Splice(len(file.source), tail)]
            yield file, renamed(splices, f"assay{number}_")


def _watches(file: TestFile) -> Iterator[Splice]:
    for test in file.tests.values():
        body = field(test.node, "body")
        names = f"{quoted(test.name)}, {quoted(file.path)}"
        if body is None:
            continue
        if not (parameters := parts(field(test.node, "parameters"))):
            yield Splice(body.start_byte + 1, f"defer assay_example({names})();")
            continue
        if (written := text(field(parameters[0], "name"))) != (name := _name_for(parameters[0])):
            yield Splice(parameters[0].start_byte, f"{name} ", len(written))
        yield Splice(body.start_byte + 1, f"assay_watch({name}, {names});")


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


def _windows(file: TestFile) -> Iterator[Splice]:
    """A parallel test first waits for the others, and what they run meanwhile is not its doing."""
    for test in file.tests.values():
        if (body := field(test.node, "body")) is None:
            continue
        parameters = parts(field(test.node, "parameters"))
        name = _name_for(parameters[0]) if parameters else ""
        first = first_part(first_part(body))
        if not name:
            yield Splice(body.start_byte + 1, f"defer assay_window({quoted(test.name)})();")
        elif first and text(first) == f"{name}.Parallel()":
            yield Splice(first.end_byte, f"; assay_observe({name}, {quoted(test.name)})")
        else:
            yield Splice(body.start_byte + 1, f"assay_observe({name}, {quoted(test.name)});")


def _name_for(parameter: Node) -> str:
    name = text(field(parameter, "name"))
    return "assay_t" if name in ("", "_") else name
