"""Works out which lines of a sheet make up a row, a segment of it, and so on down."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, compress, pairwise

from msgspec import structs

from assay.data_gate.parsing.table import Table
from assay.data_gate.readers.grid import token_of
from assay.data_gate.spelling import plain

Starts = list[Sequence[int]]  # for each level, the line on which each of its units starts


def starts_of(table: Table) -> Starts:
    """A blank cell continues the line above, as does a repeated or merged one. At the last level each line is new."""
    plan = table.plan
    if len(plan.levels) == 1:
        return [range(len(table.numbers))]
    names = [[name for name in table.cells if plan.level_of[name] == level] for level in range(len(plan.levels))]
    texts = {
        name: list(map([plain(token_of(cell)) for cell in distinct].__getitem__, codes))
        for name, (distinct, codes) in table.cells.items()
    }
    starts: list[list[int]] = [[] for _ in names]
    current: dict[str, str] = {}  # what the open units have said so far
    for line in range(len(table.numbers)):
        is_new = line == 0
        for level, fields in enumerate(names):
            given = {name: texts[name][line] for name in fields if texts[name][line]}
            deciding = plan.key if level == 0 and any(name in given for name in plan.key) else given
            if level == len(names) - 1:
                is_new = is_new or bool(given)
            is_new = is_new or any(name in given and given[name] != current[name] for name in deciding)
            if is_new:
                starts[level].append(line)
                current |= dict.fromkeys(fields, "") | given
    return [*starts]


def spans(starts: Sequence[int], end: int) -> list[range]:
    return [range(*pair) for pair in pairwise((*starts, end))]


def parents_of(starts: Starts) -> list[list[int]]:
    """Returns, for each level below the first, each unit's parent in the level above."""
    return [[], *([bisect_right(higher, line) - 1 for line in level] for higher, level in pairwise(starts))]


def only(table: Table, starts: Starts, rows: Sequence[bool]) -> tuple[Table, Starts]:
    """Keeps the lines of these rows."""
    kept = [keep for keep, span in zip(rows, spans(starts[0], len(table.numbers)), strict=True) for _ in span]
    moved = list(accumulate(kept))
    cells = {name: column.only(kept) for name, column in table.cells.items()}
    table = structs.replace(table, numbers=list(compress(table.numbers, kept)), cells=cells)
    return table, [[moved[line] - 1 for line in level if kept[line]] for level in starts]
