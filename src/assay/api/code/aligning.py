"""Phase 1: scoring the tests against the specification."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from msgspec import Struct, structs

from assay.api.code.tasks import TaskUpdate, task_at
from assay.api.preconditions import refuse_under_run
from assay.api.seats import projects_at
from assay.api.workspace import Directory, Workspace, read_config, read_settings
from assay.claim_gate.facts import own_file
from assay.code_gate import last_results
from assay.code_gate.alignment import finding, verdict
from assay.code_gate.alignment.formats import read_specification
from assay.code_gate.alignment.linking import AlignedTest, link
from assay.code_gate.alignment.memory import suspect_links
from assay.code_gate.alignment.score import Coverage, Part, RequirementRow, Suggestion
from assay.code_gate.alignment.specification import Gap
from assay.code_gate.alignment.stage import Stage, save_stage
from assay.code_gate.config import THRESHOLD, Settings
from assay.code_gate.run import TestStatus
from assay.code_gate.tasks import vault
from assay.code_gate.tasks.phases import MOVES, Event, Phase
from assay.code_gate.tasks.task import read_task, save_task
from assay.core.decision import Decision
from assay.core.digest import digest_of
from assay.core.errors import AssayError, RefusedError
from assay.core.outcome import Outcome
from assay.ledger.transaction import Transaction
from assay.project.bulk import in_bulk
from assay.project.root import Project, likeliest
from assay.project.tree import survey

_WORST_FIRST = (
    TestStatus.FAILED,
    TestStatus.NOT_RUN,
    TestStatus.PASSED,
    TestStatus.EXPECTED_FAILURE,
    TestStatus.SKIPPED,
)
_GAPS_SHOWN = 5


class Alignment(Struct, frozen=True, kw_only=True):
    """The decision on the tests, with the matrix behind it."""

    decision: Decision
    score: float
    threshold: float
    parts: list[Part]
    requirements: list[RequirementRow]
    gaps: list[Gap]
    suggestions: list[Suggestion]

    def __bool__(self) -> NoReturn:
        raise TypeError("an Alignment is neither true nor false: compare its `decision.decision` with Outcome.PROCEED")


def align(
    directory: Directory = ".",
    *,
    spec: Directory | Sequence[Directory] = (),
    threshold: float | None = None,
    confirm: bool = False,
) -> Alignment:
    """Score how well the tests cover the specification. It runs none of them. `spec` starts at `directory`."""
    if threshold is not None and not 0 <= threshold <= 100:
        raise AssayError(f"--threshold {threshold:g} is not a score", "give one from 0 to 100")
    refuse_under_run(directory)
    named = [os.path.abspath(Path(directory, one)) for one in ([spec] if isinstance(spec, str | os.PathLike) else spec)]
    with task_at(directory) as (workspace, _):
        root = workspace.project.root
        places = [
            os.path.relpath(one, root) if Path(one).is_relative_to(root) else one
            for one in map(os.path.realpath, named)
        ]
        return _align(workspace, read_settings(root), Event.FALL_SHORT, places, threshold, confirm)


def align_for_an_agent(directory: Path, spec: Sequence[str]) -> dict[str, Any]:
    """Of the project's own files only."""
    root, start = likeliest(projects_at(directory)).root, directory.resolve()
    return as_json(align(directory, spec=[root / own_file(root, str(start / name)) for name in spec]))


def require_alignment(workspace: Workspace, settings: Settings) -> None:
    done = _align(workspace, settings, Event.BLOCK, (), None, False)
    if done.decision.decision is not Outcome.PROCEED:
        gaps = "".join(f"\n  {gap.file}:{gap.line} {gap.message}" for gap in done.gaps[:_GAPS_SHOWN])
        raise RefusedError(
            f"nothing was frozen: the tests are not aligned: {done.decision.tool_results[0].summary}{gaps}",
            f"assay align lists every gap; or a person lets it go with assay approve {done.decision.id}",
        )


@in_bulk()
def matrix_now(workspace: Workspace, named: Sequence[str] = ()) -> list[RequirementRow]:
    """Of the files as they are, deciding and recording nothing. `named` counts if the project still has them all."""
    project, config = workspace.project, read_config(workspace.project.root).alignment
    tree = survey(project.root, project.state)
    places = named if named and all(name in tree.files for name in named) else config.places
    if not (files := finding.specification_files(tree, places)):
        return []
    specification = read_specification(project.root, files)
    linked = link(tree, specification, config.tests)
    suspect = suspect_links(workspace.ledger, None, project.place, linked.tests, files, confirm=False)
    return Coverage(specification, linked, suspect).rows(_last_results(project, linked.tests))


def as_json(done: Alignment) -> dict[str, Any]:
    return structs.asdict(done.decision) | {key: one for key, one in structs.asdict(done).items() if key != "decision"}


@in_bulk()
def _align(
    workspace: Workspace,
    settings: Settings,
    if_short: Event,
    places: Sequence[str],
    threshold: float | None,
    confirm: bool,
) -> Alignment:
    project, config = workspace.project, settings.alignment
    tree, own_threshold = (
        survey(project.root, project.state),
        THRESHOLD if config.threshold is None else config.threshold,
    )
    finding.require_some(files := finding.specification_files(tree, places or config.places))
    specification = read_specification(project.root, files)
    linked, wanted = link(tree, specification, config.tests), own_threshold if threshold is None else threshold
    contents = digest_of((linked.digest, [(one.file, one.id, one.text, one.priority) for one in specification.items]))
    with workspace.transaction() as transaction:
        suspect = suspect_links(workspace.ledger, transaction, project.place, linked.tests, files, confirm=confirm)
        coverage = Coverage(specification, linked, suspect)
        score, gaps = coverage.score(), coverage.gaps()
        decision = workspace.decide(
            transaction, verdict.submission(score, wanted, gaps, files, contents, settings.policy)
        )
        # A look at a part of the specification, or with a lower bar, says nothing of where the work stands.
        if wanted >= own_threshold and (not config.spec or files == finding.specification_files(tree, config.places)):
            _move(workspace, transaction, Event.ALIGN if decision.decision is Outcome.PROCEED else if_short, decision)
    vault.publish(workspace.ledger)
    return Alignment(
        decision=decision,
        score=score,
        threshold=wanted,
        parts=coverage.parts(),
        requirements=coverage.rows(_last_results(project, linked.tests)),
        gaps=gaps,
        suggestions=coverage.suggestions(),
    )


def _move(workspace: Workspace, transaction: Transaction, event: Event, decision: Decision) -> None:
    place = workspace.project.place
    task = read_task(workspace.ledger, place)
    if task is None or not task.is_open:
        save_stage(transaction, place, Stage(phase=MOVES[Phase.IDLE, event], decision=decision.id))
    elif (task.phase, event) in MOVES:
        change = TaskUpdate(workspace, transaction, task)
        change.move(event, f"decision {decision.id}")
        save_task(transaction, place, change.task)


def _last_results(project: Project, tests: Sequence[AlignedTest]) -> dict[str, str]:
    """Of a test with several cases, the worst. A JUnit report names no file, so there the name alone must tell."""
    verdicts: dict[str, set[TestStatus]] = defaultdict(set)
    for name, result in last_results.recall(project):
        for key in {name, name.partition("[")[0], name.rpartition("::")[2]}:
            verdicts[key].add(result)
    names: dict[str, list[AlignedTest]] = defaultdict(list)
    for test in tests:
        names[test.id.rpartition("::")[2]].append(test)
    found = {
        test.id: verdicts.get(test.id) or (verdicts.get(name) if len(own) == 1 else None)
        for name, own in names.items()
        for test in own
    }
    return {name: min(own, key=_WORST_FIRST.index).value for name, own in found.items() if own}
