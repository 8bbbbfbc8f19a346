"""The strength report gives a score, and the surviving mutants by requirement."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from assay.alignment.strength.mutation_run import MutationResult, Survivor
from assay.code_gate.check_report import CheckReport, not_run
from assay.code_gate.config import AlignmentConfig
from assay.core.errors import AssayError
from assay.core.evidence import Finding
from assay.core.wording import counted, listed
from assay.project.tree import Tree

_NONE = "no requirement"
_GROUPS = 3
_PLACES = 5
_IDS = 8  # so many fit a screen
_REMEDY = (
    "add tests that fail for these mutants, or drop code that no test needs; frozen tests take: assay triage test-data"
)


def report_on(outcome: MutationResult, tree: Tree, config: AlignmentConfig) -> CheckReport:
    if not outcome.mutants:
        return CheckReport(summary="the changed lines have nothing to mutate")
    if outcome.problem:
        return not_run(outcome.problem, "make the tests pass wherever the project's folder stands")
    if not outcome.tried:
        why = f"{outcome.budget:g} s were too short to try any of {counted(outcome.mutants, 'mutant')}"
        return not_run(why, "give it longer with --budget SECONDS")

    least = config.min_strength or 0
    least = round(least * 100, 6) if least <= 1 else least
    is_enough = 100 * outcome.killed >= least * outcome.tried
    summary = (
        f"{outcome.killed:,} of {counted(outcome.tried, 'mutant')} killed ({100 * outcome.killed // outcome.tried}%)"
    )
    if not is_enough:
        summary += f", below the {least:g}% required"
    if untried := outcome.mutants - outcome.tried:
        summary += f"; the budget of {outcome.budget:g} s left {untried:,} untried"

    linked, complaints = _links(outcome.survivors, tree, config)
    named = [
        (sorted({name for test in survivor.tests for name in linked.get(test, ())}), survivor)
        for survivor in outcome.survivors
    ]
    named.sort(key=lambda pair: (not pair[0], pair[0], pair[1].mutant.path, pair[1].mutant.line, pair[1].mutant.rank))
    return CheckReport(
        summary=summary,
        findings=tuple(_finding(survivor, names, linked) for names, survivor in named),
        tolerated=is_enough,
        notes=(*_by_requirement(named), *complaints),
        remedy=_REMEDY,
    )


def _links(
    survivors: Sequence[Survivor], tree: Tree, config: AlignmentConfig
) -> tuple[dict[str, tuple[str, ...]], list[str]]:
    """A faulty specification costs the survivors their requirements, and the change nothing."""
    tests = sorted({test for survivor in survivors for test in survivor.tests})
    if not tests:
        return {}, []
    from assay.alignment.links import requirements_of

    try:
        return requirements_of(tree, config, tests), []
    except AssayError as error:
        return {}, [f"requirements are unknown: {error.message}"]


def _finding(survivor: Survivor, names: Sequence[str], linked: dict[str, tuple[str, ...]]) -> Finding:
    mutant = survivor.mutant
    fate = "no test noticed" if survivor.was_run else "no test reaches the line"
    return Finding(
        code="survived",
        message=f"{mutant.change}, and {fate} ({listed(names, _IDS) or _NONE})",
        path=mutant.path,
        line=mutant.line,
        test=min(survivor.tests, key=lambda test: not linked.get(test), default=""),
        detail=f"mutant: {mutant.shown}",
    )


def _by_requirement(named: Sequence[tuple[Sequence[str], Survivor]]) -> Iterator[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    for names, survivor in named:
        for name in names or [_NONE]:
            groups[name].append(f"{survivor.mutant.path}:{survivor.mutant.line}")
    if list(groups) == [_NONE]:
        return
    order = list(groups)
    shown = order if len(order) <= _GROUPS else order[: _GROUPS - 1]
    for name in shown:
        yield f"{name}: {counted(len(groups[name]), 'survivor')}, at {listed([*dict.fromkeys(groups[name])], _PLACES)}"
    if rest := order[len(shown) :]:
        yield f"also {listed([f'{name}: {len(groups[name])}' for name in rest], _IDS)}"
