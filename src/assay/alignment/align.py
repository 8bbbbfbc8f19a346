"""`assay align` scores the tests against the specification."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from msgspec import Struct, structs

from assay.alignment.formats import read_specification
from assay.alignment.links import AlignedTest, link
from assay.alignment.score import Coverage, RequirementRow, ScorePart, Suggestion
from assay.alignment.specification import Gap
from assay.alignment.submission import submission
from assay.alignment.suspect_links import suspect_links
from assay.code_gate.config import THRESHOLD, CodeConfig, Settings
from assay.code_gate.files.specification import require_specification, specification_files
from assay.code_gate.suite import last_results
from assay.code_gate.suite.run import ResultStatus
from assay.core.decision import Decision
from assay.core.digest import digest_of
from assay.judge.workspace import Workspace
from assay.ledger.transaction import Transaction
from assay.project.config import read_config
from assay.project.gc_pause import gc_paused
from assay.project.root import Project

_WORST_FIRST = (
    ResultStatus.FAILED,
    ResultStatus.NOT_RUN,
    ResultStatus.PASSED,
    ResultStatus.EXPECTED_FAILURE,
    ResultStatus.SKIPPED,
)


class Alignment(Struct, frozen=True, kw_only=True):
    """An alignment is the decision on the tests, with the matrix behind it."""

    decision: Decision
    score: float
    threshold: float
    parts: list[ScorePart]
    requirements: list[RequirementRow]
    gaps: list[Gap]
    suggestions: list[Suggestion]

    def __bool__(self) -> NoReturn:
        raise TypeError("an Alignment is neither true nor false: compare its `decision.decision` with Outcome.PROCEED")


@gc_paused()
def matrix_now(workspace: Workspace, named: Sequence[str] = ()) -> list[RequirementRow]:
    """Returns the matrix for the files as they are, and records nothing. It reads `named` if all of them exist."""
    project = workspace.project
    config = read_config(project.root, CodeConfig).alignment
    tree = project.survey()
    places = named if named and all(name in tree.files for name in named) else config.places
    if not (files := specification_files(tree, places)):
        return []
    specification = read_specification(project.root, files)
    linked = link(tree, specification, config.tests)
    suspect = suspect_links(workspace.ledger, None, project.place, linked.tests, files, confirm=False)
    return Coverage(specification, linked, suspect).rows(_last_results(project, linked.tests))


def as_json(alignment: Alignment) -> dict[str, Any]:
    fields = structs.asdict(alignment)
    return structs.asdict(fields.pop("decision")) | fields


@gc_paused()
def score_alignment(
    workspace: Workspace,
    settings: Settings,
    places: Sequence[str],
    threshold: float | None,
    confirm: bool,
    on_decision: Callable[[Transaction, Decision], None],
) -> Alignment:
    """`on_decision` is called in the decision's transaction, if the score tells where the work stands."""
    project = workspace.project
    config = settings.alignment
    tree = project.survey()
    configured = THRESHOLD if config.threshold is None else config.threshold
    require_specification(files := specification_files(tree, places or config.places))
    specification = read_specification(project.root, files)
    linked = link(tree, specification, config.tests)
    wanted = configured if threshold is None else threshold
    contents = digest_of(
        (linked.digest, [(item.file, item.id, item.text, item.priority) for item in specification.items])
    )
    with workspace.transaction() as transaction:
        suspect = suspect_links(workspace.ledger, transaction, project.place, linked.tests, files, confirm=confirm)
        coverage = Coverage(specification, linked, suspect)
        score = coverage.score()
        gaps = coverage.gaps()
        decision = workspace.decide(transaction, submission(score, wanted, gaps, files, contents, settings.policy))
        # A look at a part of the specification, or with a lower bar, says nothing of where the work stands.
        if wanted >= configured and (not config.spec or files == specification_files(tree, config.places)):
            on_decision(transaction, decision)
    return Alignment(
        decision=decision,
        score=score,
        threshold=wanted,
        parts=coverage.parts(),
        requirements=coverage.rows(_last_results(project, linked.tests)),
        gaps=gaps,
        suggestions=coverage.suggestions(),
    )


def _last_results(project: Project, tests: Sequence[AlignedTest]) -> dict[str, str]:
    """Returns each test's worst result. A JUnit report names no file, so there the name alone must tell."""
    statuses: dict[str, set[ResultStatus]] = defaultdict(set)
    for name, status in last_results.recall(project):
        for key in {name, name.partition("[")[0], name.rpartition("::")[2]}:
            statuses[key].add(status)
    namesakes = Counter(test.id.rpartition("::")[2] for test in tests)
    worst = {}
    for test in tests:
        name = test.id.rpartition("::")[2]
        if recalled := statuses.get(test.id) or (statuses.get(name) if namesakes[name] == 1 else None):
            worst[test.id] = min(recalled, key=_WORST_FIRST.index).value
    return worst
