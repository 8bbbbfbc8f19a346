"""Runs one checker on the change, and on the base if it must, and sorts what it found."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct, structs

from assay.code_gate.checkers.base_settings import (
    STAND_INS,
    changed_settings,
    loosening_comments,
    lost_opt_ins,
    with_opt_in,
    without_new_file_ignores,
)
from assay.code_gate.checkers.checker import Diagnostic, Invocation
from assay.code_gate.checkers.inputs import Inputs
from assay.code_gate.checkers.matching import new_findings, without_old_gaps
from assay.code_gate.checkers.plan import PlannedChecker
from assay.code_gate.checkers.running import CheckerRun, ToolRunner
from assay.code_gate.dependencies.pins import declares_pins


class CheckerVerdict(Struct, frozen=True, kw_only=True):
    is_affected: bool = True  # False if the change touches nothing that the tool reads
    problem: str = ""  # why there is no result
    crash: CheckerRun | None = None  # its run on the change, if that gave no result and the base's did
    new: Sequence[Diagnostic] = ()
    ignored: Sequence[Diagnostic] = ()  # new, in a file that gained a file-wide ignore
    hidden: Sequence[Diagnostic] = ()  # new with the base's settings, and not found with the change's
    comments: Sequence[Diagnostic] = ()  # file-wide ones that now demand less, whether or not they hide anything
    settings: Sequence[str] = ()  # the files in which its settings changed
    remaining: int = 0  # all that it finds in the change as that stands
    notes: Sequence[str] = ()


class CheckerComparison:
    """With `inputs`, findings that were kept may stand in for a run on the base. The change is always run."""

    def __init__(self, planned: PlannedChecker, is_cancelled: Callable[[], bool], inputs: Inputs | None = None) -> None:
        self._planned = planned
        self._inputs = inputs
        self._has_kept_base = False
        self._checker = planned.checker
        self._versions = planned.versions
        self._runner = ToolRunner(planned.checker, planned.versions, planned.timeout, is_cancelled)

    @property
    def is_affected(self) -> bool:
        return self._is_reconfigured or any(map(self._reads, self._versions.changed))

    def judge(self) -> CheckerVerdict:
        verdict = self._judge()
        if self._has_kept_base and (verdict.crash or verdict.new or verdict.ignored or verdict.hidden):
            self._base = self._run_base()  # the tool may have changed out of sight, and the base may have these too
            return self._judge()
        return verdict

    def _judge(self) -> CheckerVerdict:
        planned = self._planned
        if missing := self._runner.missing_program(planned.invocations):
            return CheckerVerdict(problem=f"{missing} is not installed")
        if not self.is_affected:
            return CheckerVerdict(is_affected=False)
        as_it_stands = self.as_it_stands
        if as_it_stands.problem and not self._base.problem:
            return CheckerVerdict(crash=as_it_stands)
        if as_it_stands.problem and not as_it_stands.failures:
            return CheckerVerdict(problem=as_it_stands.problem)

        strict, notes = self._with_base_settings
        remaining = len((as_it_stands if planned.changed_invocations else strict).failures)
        comments = list(loosening_comments(self._checker, self._versions, is_reconfigured=self._is_reconfigured))
        verdict = CheckerVerdict(settings=self._settings, comments=comments, remaining=remaining, notes=notes)
        if not (strict.problem or strict.failures or as_it_stands.failures):
            return verdict
        verdict = self._with_new_findings(verdict, as_it_stands, strict)
        if verdict.new or verdict.ignored or verdict.hidden:
            return verdict
        if cause := _why_incomplete(as_it_stands) or strict.problem:
            return CheckerVerdict(problem=cause)
        if cause := _why_incomplete(self._base):
            return CheckerVerdict(problem=f"the base gives no result to compare with: {cause}")
        return verdict

    def count_findings(self) -> int | None:
        """Returns how much the tool finds in the change as that stands, or None if it gives no result."""
        if self._runner.missing_program(self._planned.changed_invocations) or self.as_it_stands.problem:
            return None
        return len(self.as_it_stands.failures)

    @cached_property
    def as_it_stands(self) -> CheckerRun:
        """The run on the change, with its own settings."""
        run = self._run(self._planned.changed_invocations)
        if self._inputs:
            self._inputs.note(run, self._planned.changed_invocations, at_the_base=False)
        return run

    @cached_property
    def _settings(self) -> list[str]:
        return changed_settings(self._checker, self._planned.invocations, self._versions)

    @cached_property
    def _rewritten(self) -> dict[str, str]:
        as_they_are = {path: self._versions.after(path) for path in self._lost_opt_ins}
        return as_they_are | without_new_file_ignores(self._checker, self._versions)

    @cached_property
    def _lost_opt_ins(self) -> dict[str, str]:
        return lost_opt_ins(self._checker, self._versions)

    @cached_property
    def _base(self) -> CheckerRun:
        kept = self._inputs.kept_for_the_base() if self._inputs else None
        self._has_kept_base = kept is not None
        return kept or self._run_base()

    def _run_base(self) -> CheckerRun:
        run = self._run(self._planned.invocations, sorted(self._versions.changed))
        if self._inputs:
            self._inputs.note(run, self._planned.invocations, at_the_base=True)
        return run

    @property
    def _is_reconfigured(self) -> bool:
        return bool(self._settings) or self._planned.invocations != self._planned.changed_invocations

    @cached_property
    def _with_base_settings(self) -> tuple[CheckerRun, list[str]]:
        """Returns the run, and a note if those settings cannot be used, as after a folder was renamed."""
        as_it_stands = self.as_it_stands
        if not (self._is_reconfigured or self._rewritten):
            return as_it_stands, []
        strict = self._run(self._planned.invocations, self._settings, self._rewritten)
        cause = strict.problem if self._checker.is_custom else _why_incomplete(strict)
        if not (cause and self._is_reconfigured and as_it_stands.is_complete and self._planned.changed_invocations):
            return strict, []
        own = self._run(self._planned.changed_invocations, (), self._rewritten) if self._rewritten else as_it_stands
        return own, [f"it ran with the change's settings, as the base's no longer work: {cause}"]

    def _with_new_findings(
        self, verdict: CheckerVerdict, as_it_stands: CheckerRun, strict: CheckerRun
    ) -> CheckerVerdict:
        by_base_settings = self._new_in(strict)
        identities = set(map(_identity, by_base_settings))
        shown = set(map(_identity, as_it_stands.failures))
        unseen = [found for found in by_base_settings if _identity(found) not in shown and not self._is_excused(found)]
        # What a stricter setting finds in old code is no fault. A command's own output cannot be told apart so.
        by_own_settings = [
            found
            for found in (self._new_in(as_it_stands) if strict is not as_it_stands else ())
            if _identity(found) not in identities
            and (self._checker.is_custom or found.stops_the_tool or self._is_on_a_new_line(found))
        ]
        return structs.replace(
            verdict,
            new=[found for found in by_base_settings if _identity(found) in shown] + by_own_settings,
            ignored=[found for found in unseen if found.path in self._rewritten],
            hidden=[found for found in unseen if found.path not in self._rewritten],
        )

    def _new_in(self, run: CheckerRun) -> list[Diagnostic]:
        base = self._base
        new = new_findings(
            without_old_gaps(run.failures, base.diagnostics, self._checker), base.diagnostics, self._versions
        )
        if base.is_complete or (not base.problem and not run.is_complete):
            return new
        # The tool did not get this far at the base, so only what is on the change's own lines is surely new.
        return list(filter(self._is_on_a_new_line, new))

    def _is_on_a_new_line(self, found: Diagnostic) -> bool:
        return self._versions.is_written(found.path, found.line)

    def _is_excused(self, found: Diagnostic) -> bool:
        """Says whether the base's settings find this only for want of a new path, library or stricter rule."""
        if re.fullmatch(self._checker.unused_ignore_codes, found.code):
            return True
        if found.path in self._rewritten:  # what stands in for a file-wide ignore may itself be found
            return self._rewritten_line(found) in STAND_INS
        was_moved = self._versions.origin(found.path) != found.path and not self._is_on_a_new_line(found)
        return was_moved or re.fullmatch(self._checker.unresolved_codes, found.code) is not None

    def _rewritten_line(self, found: Diagnostic) -> str:
        return "".join(self._rewritten[found.path].split("\n", found.line)[found.line - 1 : found.line]).strip()

    def _reads(self, path: str) -> bool:
        suffixes = self._checker.suffixes
        is_shared = posixpath.basename(path) in self._checker.sections
        return not suffixes or path.endswith(suffixes) or is_shared or declares_pins(path)

    def _run(
        self, invocations: Sequence[Invocation], restored: Sequence[str] = (), rewritten: dict[str, str] | None = None
    ) -> CheckerRun:
        head = self._versions.head
        writes = any(self._checker.must_write(head.root / each.folder, each.arguments) for each in invocations)
        if not (restored or rewritten or writes):
            return self._runner.run(invocations, head)
        opted_in = {
            path: with_opt_in(self._lost_opt_ins[path], text)
            for path, text in (rewritten or {}).items()
            if path in self._lost_opt_ins
        }
        with self._versions.copy(restored, (rewritten or {}) | opted_in) as copy:
            run = self._runner.run(invocations, copy)
        placed = (
            structs.replace(found, line=found.line - 1) if found.path in opted_in else found
            for found in run.diagnostics
        )
        return structs.replace(run, diagnostics=tuple(placed))


def _identity(diagnostic: Diagnostic) -> tuple[str, int, str]:
    """Two runs on the same source name a finding alike by this."""
    return diagnostic.path, diagnostic.line, diagnostic.code or diagnostic.message


def _why_incomplete(run: CheckerRun) -> str:
    blockers = (found for found in run.failures if found.stops_the_tool)
    return run.problem or next((f"it stops at {found.path or 'an error'}: {found.message}" for found in blockers), "")
