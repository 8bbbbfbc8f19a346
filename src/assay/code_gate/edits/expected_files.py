"""Tests may take their expected values from files outside the boundary.

Such a file is found by use: the tests read or name it, and the source does neither. A change to one goes to a person
if the agreed tests fail without it.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from assay.code_gate.dependencies.pins import declares_pins
from assay.code_gate.files import copies
from assay.code_gate.files.baseline import ChangedFile, read_source_file
from assay.code_gate.files.diffs import changed_lines
from assay.code_gate.files.languages import ANY_CODE
from assay.code_gate.files.put_back import put_back
from assay.code_gate.files.seal import differences
from assay.code_gate.runners.execute import run_suite
from assay.code_gate.suite.run import Job, Result, ResultStatus, Run
from assay.code_gate.trusted.watch import FrozenFiles, Sides
from assay.core.evidence import Finding
from assay.core.wording import listed
from assay.project.names import MANIFESTS

_QUOTED = re.compile(rb"""["'`]([^"'`\n]{1,300})["'`]""")
_PATH_PART = re.compile(rb"[^/\\\s{}$%*]+")
_SAYS_SO = re.compile(r"(?i)(?<![a-z])(?:expect(?:ed|ations?)|goldens?)(?![a-z])")
_ABOUT_THE_PROJECT = ("README", "CHANGE", "HISTORY", "NEWS", "VERSION", "LICENSE")  # tests keep these in step


class Mentions:
    """Mentions tell what the tests and the source have to do with the project's other files."""

    def __init__(self, now: FrozenFiles, outside: Collection[str], run: Run) -> None:
        self._now = now
        self._source = [path for path in outside if path.endswith(ANY_CODE)]
        self._run = run

    def may_hold_expectations(self, path: str) -> bool:
        """This is a quick first test, made before the file is compared with the baseline."""
        folder, name = posixpath.split(path)
        if path.endswith(ANY_CODE):
            return bool(_SAYS_SO.search(path)) and _stem(path) in self._test_code
        if name in MANIFESTS or name.startswith(_ABOUT_THE_PROJECT) or declares_pins(path):
            return False
        is_named = not self._named_by_tests.isdisjoint(_names(path))
        return path in self._run.read_by_tests or (is_named and not self._lies_in_a_package(folder))

    def is_used_by_source(self, path: str) -> bool:
        if path in self._run.read_by_source:
            return True
        if path.endswith(ANY_CODE):
            return any(_stem(path) in self._read(other) for other in self._source if other != path)
        return path not in self._run.read_by_tests and not self._named_by_source.isdisjoint(_names(path))

    def runs_the_source(self, test: Result) -> bool:
        """If a test's file and its fixtures name nothing of the source, the data is what it tests."""
        if test.file not in self._now.seal or test.file.endswith(".go"):
            return True
        fixtures = [path for path in self._now.seal if posixpath.basename(path) == "conftest.py"]
        code = b"\n".join(self._now.read(path) for path in (test.file, *fixtures))
        words = set(re.findall(rb"[\w-]+", code))
        names = {_stem(part) for path in self._source for part in path.split("/")}
        return not words.isdisjoint(names)

    def _lies_in_a_package(self, folder: str) -> bool:
        return any(f"{above}/__init__.py" in self._source for above in (folder, posixpath.dirname(folder)))

    @cached_property
    def _test_code(self) -> bytes:
        return b"\n".join(self._now.read(path) for path in self._now.seal if path.endswith(ANY_CODE))

    @cached_property
    def _named_by_tests(self) -> set[bytes]:
        return _path_parts(self._test_code)

    @cached_property
    def _named_by_source(self) -> set[bytes]:
        return {part for path in self._source for part in _path_parts(self._read(path))}

    def _read(self, path: str) -> bytes:
        return read_source_file(self._now.tree.root / path)


def rewritten_expectations(
    files: Collection[ChangedFile], mentions: Mentions, sides: Sides, job: Job, run: Run, base: Path | None
) -> list[Finding]:
    """Runs the agreed tests in a copy that has these files as they were. `base` has them, where there is one."""
    with copies.full_copy(sides.project, job.location.top) as location:
        edited = differences(sides.terms.seal, sides.now.seal)
        put_back(location.root, edited, sides.agreed, location.top.with_name("replaced"))
        _revert(location.root, files, base)
        earlier = run_suite(sides.terms.suite, job.plain_run(location, "running the tests with their earlier data"))
    failed = earlier.ids(ResultStatus.FAILED)
    helped = [
        result.id
        for result in run.results
        if result.status is ResultStatus.PASSED
        and (result.id in failed or result.file in earlier.broken or earlier.problem)
        and mentions.runs_the_source(result)
    ]
    message = f"holds what the tests expect, and without its change these fail: {listed(helped)}"
    return [
        Finding(
            code="expectation",
            message=message,
            path=file.path,
            detail=changed_lines(file.path, file.before, file.after),
        )
        for file in (files if helped else ())
    ]


def _revert(root: Path, files: Iterable[ChangedFile], base: Path | None) -> None:
    """A file of which only the digest is known is left out."""
    for file in files:
        if base:
            copies.replace(root, base, [file.path])
            continue
        copies.remove(root, file.path)
        if file.before:
            (root / file.path).parent.mkdir(parents=True, exist_ok=True)
            (root / file.path).write_bytes(file.before)


def _path_parts(code: bytes) -> set[bytes]:
    quoted = b" ".join(_QUOTED.findall(code))
    return {*_PATH_PART.findall(quoted), *re.findall(rb"go:embed (?:\S*/)?(\S+)", code)}


def _names(path: str) -> list[bytes]:
    """Returns the file's name and its folder's."""
    return path.encode(errors="replace").split(b"/")[-2:]


def _stem(path: str) -> bytes:
    return posixpath.basename(path).partition(".")[0].encode(errors="replace")
