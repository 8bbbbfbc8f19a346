"""This module reads from the files what a change did to the boundary: which tests and assertions."""

import re
from collections.abc import Iterator

from assay.code_gate.edits.code_edits import CodeEdits
from assay.code_gate.edits.dead_code import DeadCode
from assay.code_gate.edits.other_languages import changed_test_code
from assay.code_gate.edits.own_setup import only_sets_up_assay
from assay.code_gate.edits.source_changes import SourceChanges
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.diffs import changed_lines, frozen_diff
from assay.code_gate.files.languages import CODE, OTHER_CODE
from assay.code_gate.files.seal import Difference, Edit
from assay.code_gate.suite.run import EXCUSED, Result, ResultStatus
from assay.code_gate.trusted.watch import Sides
from assay.core.evidence import Finding
from assay.guard.boundary import Role
from assay.project.test_syntax.languages.go import build_tags

_HAS_NO_CASES = re.compile(r"\.(?:md|rst|pyi)$|^[^/]+/(?:requirements[^/]*\.(?:txt|in)|\.gitignore|\.gitattributes)$")


class Edits:
    def __init__(self, sides: Sides, changes: list[Difference], source: SourceChanges, dead: DeadCode) -> None:
        self._versions = sides.versions
        self.changes = [change for change in changes if not self._sets_up_assay(change)]
        self.paths = {change.path for change in self.changes}
        self.code = CodeEdits({path: self._versions(path) for path in self.paths if path.endswith(CODE)}, source, dead)

    def diff(self) -> str:
        return "".join(frozen_diff(change, *self._versions(change.path)) for change in self.changes)

    def findings(self) -> Iterator[Finding]:
        for change in self.changes:
            before, after = self._versions(change.path)
            if change.edit is Edit.RELINKED:
                yield _whole_file(change, "and points elsewhere", before, after)
            elif tags := _new_build_tags(change.path, before, after):
                yield Finding(code="weakened", message="now has other build tags", path=change.path, detail=f"+ {tags}")
            elif change.path.endswith(CODE):
                yield from self.code.findings(change.path)
            elif change.role is not Role.TEST or change.edit is not Edit.EDITED:
                continue
            elif change.path.endswith(OTHER_CODE):
                yield from changed_test_code(ChangedFile(change.path, before, after))
            elif _lost_something(change.path, before, after):
                yield _whole_file(change, "and has lost some of its contents", before, after)

    def is_switched_off(self, test: Result) -> bool:
        """A new test may skip itself for want of a platform, a version or a package, and for nothing else."""
        unit = self.code.new_unit(test.file, test.id) if test.status in EXCUSED else None
        if unit and unit.calls == ["todo"]:  # only a title, for a test that is still to be written
            return False
        return test.status is ResultStatus.EXPECTED_FAILURE or (unit is not None and unit.skips_at_will)

    def _sets_up_assay(self, change: Difference) -> bool:
        is_setting = change.role is not Role.TEST and change.edit in (Edit.ADDED, Edit.EDITED)
        return is_setting and only_sets_up_assay(change.path, *self._versions(change.path))


def _new_build_tags(path: str, before: bytes, after: bytes) -> str:
    """Returns the build tags that an old Go file has gained or changed. They may keep it from running elsewhere."""
    tags = build_tags(after) if path.endswith(".go") and before else []
    return tags[0] if tags and set(build_tags(before)).isdisjoint(tags) else ""


def _whole_file(change: Difference, why: str, before: bytes, after: bytes) -> Finding:
    detail = changed_lines(change.path, before, after)
    return Finding(code=change.edit.value, message=f"was {change.edit}, {why}", path=change.path, detail=detail)


def _lost_something(path: str, before: bytes, after: bytes) -> bool:
    """Judges a file that holds data, which must not shrink."""
    has_no_cases = _HAS_NO_CASES.search(path) or ("fixtures/" in path and re.match(rb"#!.*(?:node|python)", before))
    return (
        not has_no_cases and b"\0" not in before and len(re.findall(rb"\w+", after)) < len(re.findall(rb"\w+", before))
    )
