"""In `check`, telling the source's faults, which refuse, from changed tests, which need a person."""

from collections import Counter
from collections.abc import Iterator

from msgspec import structs

from assay.code_gate.edits.reading import Edits
from assay.code_gate.runners import parts_without_files
from assay.code_gate.suite.inventory import about, compare, family
from assay.code_gate.suite.run import WHOLE_SUITE, Result, ResultStatus, Run
from assay.code_gate.trusted.terms import Terms
from assay.core.evidence import Finding

_GONE = ("missing", "skipped", "rewritten")


def apportion(terms: Terms, head: Run, agreed: Run | None, edits: Edits) -> tuple[list[Finding], list[Finding]]:
    """`agreed` is the base's tests on the new source, where they differ from the change's own."""
    as_changed = compare(terms.inventory, head, terms.known_failing)
    as_agreed = compare(terms.inventory, agreed, terms.known_failing) if agreed and not agreed.problem else []
    # The base's tests need not meet a coverage threshold on code that is newer than they are.
    as_agreed = [one for one in as_agreed if one.code != "exit_code"]
    red_at_base = {test.id for test in terms.inventory.tests if test.status is ResultStatus.FAILED}
    hidden = _hidden_by_the_source(terms, head, as_agreed if agreed else as_changed, edits, red_at_base)
    renamed = edits.renamed((one for one in as_changed if one.code == "missing"), head)
    renamed |= _renumbered(terms, head, edits)

    blamed = []
    altered = []
    for one in as_changed:
        if one.code == "failed" and one.test in red_at_base:
            blamed.append(structs.replace(one, message=f"{one.message}, as it did at the base"))
        elif one.code not in _GONE or (one.test or one.path) in hidden:
            blamed.append(one)
        elif one.test not in renamed:
            altered.append(structs.replace(one, message=one.message.replace("is missing", "was removed")))
    altered += [
        about(test, "skipped", "is new, but does not run")
        for test in new_tests(terms, head)
        if edits.is_switched_off(test)
    ]
    altered += _base_versions(as_agreed, edits)
    altered += edits.findings()
    return blamed, _once_each(altered, blamed)


def new_tests(terms: Terms, run: Run) -> list[Result]:
    known = {test.id for test in terms.inventory.tests}
    unknown = set(terms.inventory.broken)
    if WHOLE_SUITE in unknown:
        return [result for result in run.results if result.file and result.file not in terms.seal]
    return [result for result in run.results if result.id not in known and result.file not in unknown]


def _hidden_by_the_source(terms: Terms, head: Run, unedited: list[Finding], edits: Edits, red: set[str]) -> set[str]:
    """The tests that are gone even under the base's own files, and that nobody meant to change."""
    still_run = {family(result) for result in head.results}
    one_case_fewer = {test.id for test in terms.inventory.tests if test.id not in red and family(test) in still_run}
    hidden = {result.id for result in head.results if result.by_source}
    for one in unedited:
        # A doctest lives in the source, so changing it is changing a test.
        was_edited = one.path in edits.paths or (one.path not in terms.seal and not parts_without_files(terms.suite))
        if one.code in _GONE and not was_edited and not (one.code == "missing" and one.test in one_case_fewer):
            hidden.add(one.test or one.path)
    return hidden


def _renumbered(terms: Terms, head: Run, edits: Edits) -> set[str]:
    """A new row shifts the ids of the cases after it. Whether a row was lost is read from the file."""
    executed = (ResultStatus.PASSED, ResultStatus.FAILED)
    before = Counter(family(test) for test in terms.inventory.tests if test.status in executed)
    fewer = before - Counter(family(result) for result in head.results if result.status in executed)
    intact = before.keys() - fewer.keys()
    present = {result.id for result in head.results}
    cases = (test for test in terms.inventory.tests if test.file in edits.paths and test.id.endswith("]"))
    return {test.id for test in cases if test.id not in present and family(test) in intact}


def _base_versions(findings: list[Finding], edits: Edits) -> Iterator[Finding]:
    for one in findings:
        message = f"the base's version of {one.message}" if one.test else f"in the base's version: {one.message}"
        detail = "\n".join(filter(None, (edits.changed_assertions(one), one.detail)))
        yield structs.replace(one, code=f"base_{one.code}", message=message, detail=detail)


def _once_each(altered: list[Finding], blamed: list[Finding]) -> list[Finding]:
    """The first thing said of a test is enough, and one that refuses needs no second mention."""
    said = {(one.path, one.test) for one in blamed}
    kept = []
    for one in altered:
        is_repeat = (one.path, one.test) in said and (one.test or one.code.startswith("base_"))
        if not is_repeat:
            kept.append(one)
        if one.test:
            said |= {(one.path, one.test), (one.path, one.test.partition("[")[0])}
    return kept
