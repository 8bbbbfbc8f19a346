"""Runs the suite while watching the frozen files.

A change is undone only if the tests' own process is seen to make it. Any other may be a person's or another agent's.
"""

import contextlib
import os
import shutil
from pathlib import Path

from msgspec import Struct, structs

from assay.code_gate.config import Settings
from assay.code_gate.files.baseline import Baseline
from assay.code_gate.files.copies import RunLocation
from assay.code_gate.files.languages import CODE
from assay.code_gate.files.pack import Pack
from assay.code_gate.files.put_back import backup_folder, put_back
from assay.code_gate.files.seal import (
    Difference,
    Edit,
    PackedSeal,
    Stamp,
    differences,
    stamp_of,
    take_seal,
    was_written,
)
from assay.code_gate.runners.environment import fresh_bytecode
from assay.code_gate.runners.execute import RunMember, run_suite
from assay.code_gate.suite.inventory import blind_spots, inventory_of
from assay.code_gate.suite.run import Job, Run, Suite
from assay.code_gate.trusted.boundary_rules import BoundaryRules, unnamed_tests
from assay.code_gate.trusted.terms import Terms
from assay.core.wording import listed
from assay.guard.boundary import Boundary, Role
from assay.guard.supervision import supervised
from assay.project.ci import is_ci
from assay.project.process import Progress
from assay.project.root import Project
from assay.project.tree import CLOCK_GRAIN_NS, Tree, survey


class FrozenFiles(PackedSeal, frozen=True):
    """The frozen files at one moment: a seal, with the survey and the boundary that it was taken with."""

    tree: Tree
    boundary: Boundary
    stamps: dict[str, Stamp]

    @property
    def frozen_code(self) -> tuple[str, ...]:
        return tuple(path for path in self.seal if path.endswith(CODE))

    @property
    def wholly_frozen(self) -> set[str]:
        return {path for path, sealed in self.seal.items() if sealed.role is not Role.SHARED}


class Sides(Struct, frozen=True):
    """The two sides of a verdict: the trusted side's terms, and the frozen files as the change has them."""

    project: Project
    terms: Terms
    sealed: Pack  # the contents of the trusted side's files
    now: FrozenFiles  # before any run

    @property
    def agreed(self) -> PackedSeal:
        return PackedSeal(self.terms.seal, self.sealed)

    def versions(self, path: str) -> tuple[bytes, bytes]:
        return self.agreed.read(path), self.now.read(path)


class WatchedRun(Struct, frozen=True):
    run: Run
    disturbances: list[Difference]  # what happened to frozen files during the run
    tree: Tree  # the files after the run
    unexplained: list[Difference] = []  # those of the disturbances that the run was not seen to cause
    written: set[str] = set()  # the absolute paths that it was seen to write


def seal_files(tree: Tree, boundary: Boundary, pack: Pack) -> FrozenFiles:
    seal, stamps = take_seal(tree.root, boundary.select(tree.files), pack)
    return FrozenFiles(seal, pack, tree, boundary, stamps)


def seal_project(project: Project, terms: Terms, pack: Pack | None = None) -> FrozenFiles:
    """Seals the working tree as it is now. With no pack, it takes only digests."""
    return seal_files(project.survey(), terms.boundary_rules.boundary(), pack or Pack())


def run_baseline(
    project: Project,
    suite: Suite,
    location: RunLocation,
    files: FrozenFiles,
    title: str,
    progress: Progress,
    run_one: RunMember | None = None,
) -> WatchedRun:
    """Runs the trusted side. It gets the canaries, which show its blind spots, but no probe."""
    state = None if location.is_copy else project.state
    job = Job(location=location, title=title, progress=progress, frozen=files.frozen_code, state=state)
    return run_watched(suite, structs.replace(job, check_rigging=True, probe=False), files, project.state, run_one)


def run_watched(
    suite: Suite, job: Job, before: FrozenFiles, state: Path, run_one: RunMember | None = None
) -> WatchedRun:
    if job.cache and (is_ci() or supervised(job.location.root)):  # an earlier run's tests may have forged some
        shutil.rmtree(job.cache, ignore_errors=True)
    written: set[str] = set()  # filled as the run goes, so that an interrupted one is undone too
    job = structs.replace(job, written=written, child_env=fresh_bytecode(before.tree, job.cache))
    try:
        run = run_suite(suite, job, run_one)
    finally:
        tree = survey(before.tree.root, state, earlier=before.tree)
        changes = _disturbances(before, tree)
        by_the_run = [
            change for change in changes if job.location.is_copy or was_written(tree.root / change.path, written)
        ]
        if not job.location.is_copy:
            _undo(by_the_run, before, state, job)
    return WatchedRun(
        run, changes, tree, sorted(set(changes) - set(by_the_run), key=lambda change: change.path), written
    )


def _undo(changes: list[Difference], before: FrozenFiles, state: Path, job: Job) -> None:
    if changes := [change for change in changes if change.edit is not Edit.REWRITTEN]:
        backups = backup_folder(state)
        put_back(before.tree.root, changes, before, backups)
        _remove_new_folders(before.tree, changes)
        job.progress(f"undid what the tests did to {listed([change.path for change in changes])}; see {backups}")


def _disturbances(before: FrozenFiles, tree: Tree) -> list[Difference]:
    now = {path: stamp_of(tree.root, path) for path in before.stamps}
    touched = {path for path, stamp in before.stamps.items() if now[path] != stamp}
    # A coarse clock can give a second write the time of the first, so recent files are read again anyway.
    recent = {path for path, stamp in before.stamps.items() if stamp[0] > before.tree.taken - CLOCK_GRAIN_NS}
    old = {path: before.seal[path] for path in touched | recent}
    new = () if tree.files == before.tree.files else set(tree.files).difference(before.tree.files)
    paths = {path: sealed.role for path, sealed in old.items()} | before.boundary.select(new)
    changes = differences(old, take_seal(tree.root, paths, Pack())[0])
    rewritten = sorted(touched - {change.path for change in changes})
    return changes + [
        Difference(path, Edit.REWRITTEN, paths[path]) for path in rewritten if paths[path] is not Role.SHARED
    ]


def changes_since(terms: Terms, now: FrozenFiles) -> list[Difference]:
    """What the suite leaves behind when the agent runs it is no change."""
    changes = [change for change in differences(terms.seal, now.seal) if change.path not in terms.output]
    return [change for change in changes if change.edit is not Edit.ADDED or change.path not in terms.scratch]


def is_data(change: Difference) -> bool:
    """Data is neither code, nor a setting, nor a snapshot that a test would take for the truth."""
    return change.role is Role.TEST and not change.path.endswith(CODE) and "snap" not in change.path.lower()


def _remove_new_folders(before: Tree, changes: list[Difference]) -> None:
    for change in changes:
        for folder in Path(change.path).parents[:-1]:
            if f"{folder.as_posix()}/" not in before.folders:
                with contextlib.suppress(OSError):
                    os.rmdir(before.root / folder)


def build_terms(
    settings: Settings,
    suite: Suite,
    rules: BoundaryRules,
    trusted: FrozenFiles,
    watched: WatchedRun,
    baseline: Baseline,
) -> Terms:
    """Builds the terms from the trusted side's files and its run."""
    more_tests = unnamed_tests(rules, trusted.tree, trusted, watched.run, suite)
    rules = rules.with_tests(more_tests)
    return Terms(
        suite=suite,
        policy=settings.policy,
        known_failing=settings.tests.known_failing,
        boundary_rules=rules,
        seal=trusted.seal | take_seal(trusted.tree.root, rules.boundary().select(more_tests), trusted.pack)[0],
        baseline=baseline,
        inventory=inventory_of(watched.run),
        scratch=frozenset(change.path for change in watched.disturbances),
        blind=blind_spots(watched.run),
        triggers=settings.triggers,
        alignment=settings.alignment,
        seconds=watched.run.seconds,
    )
