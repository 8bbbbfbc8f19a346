"""Under a runner that Assay does not know, no list of tests shows what an edit has lost."""

from collections.abc import Collection, Iterable, Iterator

from assay.code_gate.edits.outline import Outline
from assay.code_gate.files.diffs import changed_lines
from assay.code_gate.files.languages import CODE, is_prose
from assay.code_gate.files.seal import Difference
from assay.code_gate.suite.run import EXCUSED, Run
from assay.code_gate.trusted.watch import Sides
from assay.core.evidence import Finding
from assay.guard.boundary import Role
from assay.project.test_syntax.languages import language_of


def uncompared_tests(sides: Sides, edited: Collection[str], head: Run) -> Iterator[Finding]:
    """The change moves to a known runner. Each of the base's tests must stay as it is, and that runner must run it."""
    ran = {result.file for result in head.results}
    languages = {language_of(path) for path in ran if path.endswith(CODE)}
    ran -= {result.file for result in head.results if result.status in EXCUSED}  # the skip may be new
    for path, sealed in sides.terms.seal.items():
        if sealed.role is not Role.TEST or not path.endswith(CODE):
            continue
        before, after = sides.versions(path)
        is_left_out = path not in ran and language_of(path) in languages
        if (path in edited or is_left_out) and _has_tests(path, before):
            what = "was changed" if path in edited else "is left out by the new runner"
            message = f"{what}, and Assay cannot run the base's tests to compare them"
            yield Finding(code="uncompared", message=message, path=path, detail=changed_lines(path, before, after))


def uncompared_edits(sides: Sides, changes: Iterable[Difference], found: Iterable[Finding]) -> Iterator[Finding]:
    """An exit code is all there is. So a file that Assay cannot parse may only grow at its end, if it is a test."""
    known = {finding.path for finding in found}
    for change in changes:
        before, after = sides.versions(change.path)
        is_harmless = change.role is Role.TEST and (after.startswith(before) or change.path.endswith(CODE))
        if not (is_harmless or is_prose(change.path) or change.path in known):
            message = f"was {change.edit}, and an exit code does not show whether the same tests still run"
            detail = changed_lines(change.path, before, after)
            yield Finding(code="uncompared", message=message, path=change.path, detail=detail)


def _has_tests(path: str, contents: bytes) -> bool:
    return any(unit.is_test or unit.assertions for unit in Outline(path, contents).units.values())
