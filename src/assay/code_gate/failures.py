"""`check` tells the failures that a change caused from those that the base had already."""

import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import structs
from tree_sitter import Node

from assay.code_gate.dependencies.pins import read_pins
from assay.code_gate.early_exit import cause, exited_early
from assay.code_gate.edits.blame import moved_failures
from assay.code_gate.edits.outline import Outline
from assay.code_gate.examination import BaseComparison, Examination
from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.excerpt import excerpt
from assay.code_gate.files.languages import CODE, GO_MANIFESTS, is_prose
from assay.code_gate.loosening.paths import is_settings_file
from assay.code_gate.suite.inventory import STILL_FAILS, TEST_FIRST
from assay.code_gate.suite.run import WHOLE_SUITE, ResultStatus
from assay.core.evidence import Finding
from assay.project.syntax import FUNCTIONS, IMPORTS, field, lines, name_of, parse, text, tokens, walk

_FAILURES = ("failed", "broken")
_NAMES_UNWRITTEN_CODE = re.compile(r"(\S+?)[(:][\d,:) -]+error TS2")  # as `tsc && vitest` says of a test written first


class Failures:
    """`findings` count against the change. `old` are the failures that have nothing to do with it."""

    def __init__(self, examination: Examination, base: BaseComparison) -> None:
        self._examination = examination
        self._base = base
        inventory = examination.terms.inventory
        self._red_tests = {test.id for test in inventory.tests if test.status is ResultStatus.FAILED}
        self._red_tests -= {test.id for test in inventory.tests if test.status is ResultStatus.PASSED}  # ids can repeat
        self._moved = moved_failures(examination.terms, examination.run, base.edits)
        self._known_tests = {test.id for test in inventory.tests}
        self._broken_files = set(inventory.broken) - {WHOLE_SUITE}
        self._observations = {seen.test: seen for seen in examination.run.observations}
        self.findings: list[Finding] = []
        self.old: list[Finding] = []
        for finding in base.blamed:
            if self._is_excused(finding):
                self.old.append(finding)
            else:
                self.findings.append(self._explained(finding))
        # A receipt lists only so many findings, and these must not crowd out one that has to be fixed.
        self.findings.sort(key=lambda finding: finding.code in (STILL_FAILS, TEST_FIRST))

    def early_exit(self) -> Finding | None:
        """Returns a finding if the change makes the test command fail before any test starts."""
        examination = self._examination
        run = examination.run
        if not exited_early(run) or not self._known_tests or self._base.problem or self._alters_dependencies:
            return None
        quoted = cause(run.output.replace(f"{examination.job.location.root}/", ""), self._base.change.paths())
        message = f"`{examination.terms.suite.shown}` now exits with {run.exit_code} before any test starts"
        finding = Finding(code="early_exit", message=message, detail="\n".join(quoted))
        unwritten = _NAMES_UNWRITTEN_CODE.match(finding.detail)
        if unwritten and unwritten[1] in self._base.edits.paths and self._is_only_tests:
            return structs.replace(finding, code=TEST_FIRST, path=unwritten[1])
        return finding

    def _was_red(self, finding: Finding) -> bool:
        is_red = (
            self._moved.get(finding.test, finding.test) in self._red_tests
            if finding.test
            else finding.path in self._broken_files
        )
        return finding.code in _FAILURES and is_red

    def _is_excused(self, finding: Finding) -> bool:
        return self._was_red(finding) and self._may_excuse and not self._may_run_changed_code(finding)

    def _explained(self, finding: Finding) -> Finding:
        if self._was_red(finding):
            if self._alters_dependencies:  # the base ran with the new packages, so its failure says nothing
                return structs.replace(finding, message=f"{finding.message}, with the changed dependencies")
            if self._silences_the_exit_code:
                return structs.replace(finding, message=f"{finding.message}, but the test command now exits with 0")
            message = f"{finding.message}, as it did at the base"
            if self._may_excuse:
                return structs.replace(finding, code=STILL_FAILS, message=f"{message}, and the change may bear on it")
            return structs.replace(finding, message=message)
        if finding.code in _FAILURES and self._comes_with_the_change(finding) and self._is_only_tests:
            return structs.replace(finding, code=TEST_FIRST)
        return finding

    def _comes_with_the_change(self, finding: Finding) -> bool:
        if finding.path or not finding.test:
            return finding.path in self._base.edits.paths
        return finding.test not in self._known_tests  # a JUnit report need not name a test's file

    @property
    def _is_only_tests(self) -> bool:
        return self._base.change.turn_changed_only_tests or not self._changed_beside_tests

    @cached_property
    def _may_excuse(self) -> bool:
        is_allowed = self._base.settings.tests.old_failures == "allow"
        return is_allowed and not self._alters_dependencies and not self._silences_the_exit_code

    @property
    def _silences_the_exit_code(self) -> bool:
        return bool(self._base.exit_code) and self._examination.run.exit_code == 0

    @cached_property
    def _alters_dependencies(self) -> bool:
        manifests = self._examination.manifests
        return any(read_pins(file.path, file.before) != read_pins(file.path, file.after) for file in manifests) or any(
            file.path.endswith(GO_MANIFESTS) for file in self._examination.revised
        )

    @cached_property
    def _changed_beside_tests(self) -> list[ChangedFile]:
        return self._examination.changed_files(lambda path: not is_prose(path))

    def _may_run_changed_code(self, finding: Finding) -> bool:
        if self._is_edited(finding) or self._base.change.base_has_new_data:
            return True
        if not self._changed_beside_tests:
            return False
        seen = self._observations.get(finding.test)
        if seen is None or seen.is_partial:
            return True
        if any(self._changed_functions.get(path, set()).intersection(ran) for path, ran in seen.lines.items()):
            return True
        return seen.used_project and self._changes_unseen_state

    def _is_edited(self, finding: Finding) -> bool:
        if finding.path not in self._base.edits.paths or finding.test in self._moved:
            return False
        if not finding.test or not finding.path.endswith(CODE):
            return True
        old, new = (Outline(finding.path, side).find(finding.test) for side in self._examination.versions(finding.path))
        return not (old and new) or [item.words for item in old.assertions] != [item.words for item in new.assertions]

    @cached_property
    def _changed_functions(self) -> dict[str, set[int]]:
        """Returns every line of each file's changed functions."""
        return {
            file.path: set(_lines_of_changed_functions(file))
            for file in self._changed_beside_tests
            if file.path.endswith(CODE)
        }

    @cached_property
    def _changes_unseen_state(self) -> bool:
        """A test can depend on a constant, on data or on another language's code without running a line of it."""
        added = [file.after for file in self._changed_beside_tests if not file.before and file.path.endswith(CODE)]

        def alters_state(file: ChangedFile) -> bool:
            if not file.path.endswith(CODE):
                return not _only_checks(file.path)
            heirs = (file.after, *(() if file.after else added))  # a removed file may have been renamed
            return all(alters_what_loading_does(structs.replace(file, after=heir)) for heir in heirs)

        return any(alters_state(file) for file in self._changed_beside_tests if file.before)


def _only_checks(path: str) -> bool:
    """CI and the checkers read these files, and the project's code does not."""
    return is_settings_file(path) and not path.endswith(("package.json", ".sh"))


def _outermost_functions(root: Node) -> Iterator[Node]:
    return (node for node in walk(root, FUNCTIONS) if node.type in FUNCTIONS)


def _lines_of_changed_functions(file: ChangedFile) -> Iterator[int]:
    file = excerpt(file)
    old = {text(function) for function in _outermost_functions(parse(file.path, file.before))}
    for function in _outermost_functions(parse(file.path, file.after)):
        if text(function) not in old:
            yield from lines(function)


def alters_what_loading_does(file: ChangedFile) -> bool:
    """To declare a new constant or class is harmless. Any other statement that runs on loading may not be."""
    whole = file
    file = excerpt(whole)
    if not _declarations(file.path, file.before) <= _declarations(file.path, file.after):
        return True
    old, new = (parse(file.path, source) for source in (file.before, file.after))
    old_names = {text(node) for node in walk(old) if node.type == "identifier"}
    if whole != file:
        old_names.update(word[0].decode() for word in re.finditer(rb"\w+", whole.before))
    known = {text(statement) for statement in _statements_run_on_loading(old)}
    added = (statement for statement in _statements_run_on_loading(new) if text(statement) not in known)
    return not all(_declares_a_new_name(statement, old_names) for statement in added)


def _statements_run_on_loading(root: Node) -> Iterator[Node]:
    statements = (node for node in walk(root, FUNCTIONS) if node.type == "expression_statement")
    return (statement for statement in statements if statement.named_children[0].type != "string")


def _declares_a_new_name(statement: Node, old_names: set[str]) -> bool:
    """Python declares by assignment, and so does a CommonJS export."""
    holder = statement.parent and statement.parent.parent
    if holder and holder.type == "class_definition" and name_of(holder) not in old_names:
        return True
    target = statement.named_children[0].child_by_field_name("left")
    name = text(target).removeprefix("module.").removeprefix("exports.") if target else ""
    return name.isidentifier() and name not in old_names


def _is_in_an_export_list(node: Node) -> bool:
    holder = node.parent
    if node.type == "shorthand_property_identifier":
        return holder is not None and text(field(holder.parent, "left")) == "module.exports"
    return holder is not None and holder.type == "export_specifier" and holder.named_child_count == 1


def _declarations(path: str, source: bytes) -> set[tuple[str, ...]]:
    """Returns the words of each line that is outside every function and import."""
    rows: dict[int, list[str]] = {}
    for node in walk(parse(path, source), (*FUNCTIONS, *IMPORTS)):
        if _is_in_an_export_list(node):  # such a list grows with each new function
            rows[-1 - node.start_byte] = [text(node)]
        elif not node.named_child_count and node.type not in (*FUNCTIONS, *IMPORTS, "comment"):
            rows.setdefault(node.start_point[0], []).extend(tokens(node))
    return set(map(tuple, rows.values()))
