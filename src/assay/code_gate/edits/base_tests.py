"""`check` runs the base's versions of the tests on the new source."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from msgspec import structs
from tree_sitter import Node

from assay.code_gate.early_exit import exited_early, without_other_steps
from assay.code_gate.edits.compare import Edits
from assay.code_gate.files import copies
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.files.put_back import put_back
from assay.code_gate.files.seal import Edit
from assay.code_gate.runners import can_select_tests, process_of
from assay.code_gate.runners.execute import RunMember, run_suite
from assay.code_gate.suite.run import RED, Job, Run, Suite
from assay.code_gate.trusted.watch import Sides
from assay.guard.boundary import is_test_name
from assay.project.syntax import field, parse, parts, text
from assay.project.test_syntax.languages.python import DEFINITIONS, undecorated

_REACHES_OUT = re.compile(
    rb"\w\.\w+ *[-+|]?=(?!=)|\] *=(?!=)|\b__\w+__\b"
    rb"|\b(?:setattr|delattr|patch|monkeypatch|exec|eval|globals?|vars|reload|environ|modules|open|write\w*|autouse"
    rb"|chdir|Setenv|init|TestMain|register\w*|mock|stub\w*)\b"
)


def run_base_tests(sides: Sides, job: Job, head: Run, edits: Edits, run_one: RunMember) -> Run | None:
    """`job` and `head` are the change's own run. Returns None if there is nothing to run."""
    terms = sides.terms
    only = _files_to_run(sides, edits, head)
    places = edits.code.new_places
    emptied = {path for path, contents in edits.code.base_files.items() if contents is None}
    only = only and tuple(path for path in only if path not in emptied)
    if only is not None and not only:
        return None
    with copies.full_copy(sides.project, job.location.top) as location:
        _lay_out(location, sides, edits)
        job = structs.replace(
            job,
            location=location,
            title="running the base's tests on the change",
            frozen=tuple(places.get(path, path) for path in terms.seal),
            state=None,
            only=only and tuple(places.get(path, path) for path in only),
            watch=None,
        )
        run = run_suite(terms.suite, job, run_one)
        # A linter or formatter before the tests may accept only their new versions.
        if exited_early(run) and (only_tests := without_other_steps(terms.suite, location.root)):
            run = run_suite(only_tests, job)
        run = _under_old_paths(run, places)
    if only is not None:  # the others ran on this source already, just as the base has them
        ran = {*only, *edits.paths, *(result.file for result in run.results)}
        run.results += [result for result in head.results if result.file not in ran]
        run.broken |= {file: why for file, why in head.broken.items() if file not in ran}
        run.cut_short += [file for file in head.cut_short if file not in ran]
    return run


def _lay_out(location: RunLocation, sides: Sides, edits: Edits) -> None:
    """Puts the base's tests in a copy of the change. Data that moved along with them is left in both places."""
    places = edits.code.new_places
    files = edits.code.base_files
    removed = {sides.agreed.read(change.path) for change in edits.changes if places and change.edit is Edit.REMOVED}
    kept = {path for path in edits.paths - sides.terms.seal.keys() if sides.now.read(path) in removed}
    kept |= {path for path, contents in files.items() if contents is None}
    changes = [change for change in edits.changes if change.path not in kept]
    put_back(location.root, changes, sides.agreed, location.top.with_name(f"{location.top.name}.replaced"))
    for path, contents in files.items():
        if contents is not None:
            copies.remove(location.root, path)
            copies.write(location.root, places.get(path, path), contents)


def _under_old_paths(run: Run, places: Mapping[str, str]) -> Run:
    old = {new: path for path, new in places.items()}
    run.results = [
        structs.replace(result, file=old[result.file], id=result.id.replace(result.file, old[result.file], 1))
        if result.file in old
        else result
        for result in run.results
    ]
    run.broken = {old.get(file, file): why for file, why in run.broken.items()}
    run.cut_short = [old.get(file, file) for file in run.cut_short]
    return run


def _files_to_run(sides: Sides, edits: Edits, head: Run) -> tuple[str, ...] | None:
    """Returns the edited files, and those that were not green or that ran after them. None means all files."""
    terms = sides.terms
    files = {test.file for test in terms.inventory.tests}
    if not can_select_tests(terms.suite) or terms.inventory.broken or not files <= terms.seal.keys():
        return None
    others = [path for path in sides.now.frozen_code if path not in edits.paths]
    stems = [re.escape(PurePosixPath(path).stem.encode()) for path in edits.paths]
    is_imported = re.compile(rb"\b(?:%s)\b" % b"|".join(stems)).search
    with_tests = files | {result.file for result in head.results}
    for path in edits.paths:
        before, after = sides.versions(path)
        if path not in with_tests or not is_test_name(PurePosixPath(path).name) or _may_reach_out(path, before, after):
            return None
    if any(is_imported(sides.now.read(path)) for path in others):
        return None
    not_green = {test.file for test in terms.inventory.tests if test.status in RED}
    return tuple(sorted(((edits.paths | _run_after(edits.paths, head, terms.suite)) & files) | not_green))


def _run_after(edited: set[str], head: Run, suite: Suite) -> set[str]:
    """Returns the files that ran later in the same process, where an edited test could have changed the source."""
    later: set[str] = set()
    processes: set[str] = set()
    for result in head.results:
        process = process_of(suite, result)
        if result.file in edited:
            processes.add(process)
        if process in processes:
            later.add(result.file)
    return later


def _may_reach_out(path: str, before: bytes, after: bytes) -> bool:
    old = set(before.split(b"\n"))
    if b"\0" in after or any(_REACHES_OUT.search(row) for row in old.symmetric_difference(after.split(b"\n"))):
        return True
    if path.endswith(".go"):  # any assignment may be to a variable of the package
        return any(re.search(rb"^\s*\w+ *[-+|]?=(?!=)", row) for row in set(after.split(b"\n")) - old)
    return path.endswith(".py") and set(_at_import(parse(path, before))) != set(_at_import(parse(path, after)))


def _at_import(holder: Node) -> Iterator[str]:
    """Yields the calls that are made as the file is collected, before any other file's tests run."""
    for node in parts(holder):
        definition = undecorated(node)
        if definition.type == "class_definition" and (body := field(definition, "body")):
            yield from _at_import(body)
        if node.type in DEFINITIONS:
            head = text(node)[: (field(definition, "body") or node).start_byte - node.start_byte]
            yield from re.findall(r"(?<![\w.])(?<!def )(?<!class )(?!pytest\.|unittest\.)[\w.]+\(", head)
        elif "(" in text(node) and not node.type.startswith("import") and not text(node).startswith(('"', "'")):
            yield text(node)
