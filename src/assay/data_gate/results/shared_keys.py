"""Finds rows of different sheets that have the same key, where those sheets make one result."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from assay.core.digest import short_id
from assay.core.wording import listed
from assay.data_gate.answers.stored import DROP, ReviewFlag, StoredAnswer
from assay.data_gate.results.result import SheetResult
from assay.data_gate.vocabulary import REASONS, Reason

_REASON = Reason.KEY_IN_OTHER_SHEET


def with_shared_keys(
    results: Sequence[SheetResult], answers: Sequence[Mapping[str, StoredAnswer]]
) -> list[SheetResult]:
    """Flags each such row, or leaves it out if a person dropped it. `answers` has one item for each result."""
    flags: dict[int, list[ReviewFlag]] = defaultdict(list)
    dropped: dict[int, set[int]] = defaultdict(set)
    for rows in _sharing(results):
        sheets = list(dict.fromkeys(results[at].sheet for at, _ in rows))
        key = results[rows[0][0]].view.key_of(rows[0][1])
        group = short_id((sheets, key, [results[at].observations.hash for at, _ in rows]))[:10]
        names = {
            (at, unit): f"shared:{results[at].observations.lines[0][unit]}:{short_id((results[at].sheet, group))}"
            for at, unit in rows
        }
        verdicts = {(at, unit): answers[at][name].value for (at, unit), name in names.items() if name in answers[at]}
        left = [row for row in rows if verdicts.get(row) != DROP]
        for at, unit in rows:
            if verdicts.get((at, unit)) == DROP:
                dropped[at].add(unit)
            elif (at, unit) not in verdicts and len({other for other, _ in left}) > 1:
                flag = ReviewFlag(
                    sheet=results[at].sheet,
                    row=results[at].observations.lines[0][unit],
                    field_id=names[at, unit],
                    reason=_REASON,
                    message=f"{REASONS[_REASON]}: it is in {listed(sheets, 5)}",
                    token=key,
                    group=group,
                )
                flags[at].append(flag)
    return [
        SheetResult(result.sheet, result.view.without(0, dropped[at]), result.flags + flags[at])
        for at, result in enumerate(results)
    ]


def _sharing(results: Sequence[SheetResult]) -> list[list[tuple[int, int]]]:
    """Lists the rows of each shared key, each as its result's index and its unit."""
    keyed = [(at, result) for at, result in enumerate(results) if result.plan.key]
    if len(keyed) < 2:
        return []
    rows = defaultdict(list)
    for at, result in keyed:
        keys = result.view.keys()
        for unit in sorted(result.view.open_units(0)):
            if None not in keys[unit]:
                rows[result.plan.name, keys[unit]].append((at, unit))
    return [places for places in rows.values() if places[0][0] != places[-1][0]]
