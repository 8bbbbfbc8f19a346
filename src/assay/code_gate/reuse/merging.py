"""Adds the results that still stand to those of a run that left them out."""

from array import array
from collections.abc import Iterable, Sequence

from msgspec import structs

from assay.code_gate.reuse.selection import names_of
from assay.code_gate.suite.reach import Reached, numbers_in
from assay.code_gate.suite.run import WHOLE_SUITE, Result, Run


def with_standing_results(fresh: Run, earlier: Run, unreached: frozenset[str]) -> Run:
    """A runner that names the tests which it left out has shown that they are still there."""
    if WHOLE_SUITE in fresh.broken:
        return fresh
    ran = {test.id for test in fresh.results}
    if fresh.unreached is None:
        silent = {test.file for test in fresh.results} | {*fresh.broken, *fresh.cut_short}
        standing = [test for test in earlier.results if test.file in unreached and test.file not in silent]
    else:
        left_out = set(fresh.unreached)
        standing = [test for test in earlier.results if not left_out.isdisjoint(names_of(test)) and test.id not in ran]
    names = {name for test in (*standing, *fresh.results) for name in (test.id, test.file)} | {""}
    reached = [record for record in earlier.reached if (record.test or record.file) in names]
    return structs.replace(
        fresh,
        results=_in_the_earlier_order([*fresh.results, *standing], earlier.results),
        standing=fresh.standing + len(standing),
        canaries=fresh.canaries or ([] if fresh.results else earlier.canaries),
        reached=joined([*reached, *fresh.reached]) if fresh.reached else [],
        loaded=sorted({*earlier.loaded, *fresh.loaded}),
        read_by_tests=earlier.read_by_tests | fresh.read_by_tests,
        read_by_source=earlier.read_by_source | fresh.read_by_source,
    )


def _in_the_earlier_order(results: list[Result], earlier: Sequence[Result]) -> list[Result]:
    """A new test goes to the end of its file."""
    places = {name: place for place, test in enumerate(earlier) for name in (test.id, test.file)}
    return sorted(results, key=lambda test: places.get(test.id, places.get(test.file, len(earlier)) + 0.5))


def joined(records: Iterable[Reached]) -> list[Reached]:
    """Returns one record for each test, each file, and the suite."""
    whole: dict[tuple[str, str], Reached] = {}
    for record in records:
        if earlier := whole.get((record.test, record.file)):
            record = structs.replace(
                record,
                paths=sorted({*earlier.paths, *record.paths}),
                modules=sorted({*earlier.modules, *record.modules}),
                leaves=sorted({*earlier.leaves, *record.leaves}),
                functions=array("I", {*numbers_in(earlier), *numbers_in(record)}).tobytes(),
                unknown=earlier.unknown or record.unknown,
            )
        whole[record.test, record.file] = record
    return list(whole.values())
