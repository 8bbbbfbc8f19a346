"""Finds the lines that two versions of a file share, in memory that grows no faster than the file."""

from collections.abc import Iterator
from typing import NamedTuple

_MAX_PAIRS = 400_000_000  # an exact comparison takes a bit for each pair of lines
_ANCHOR = 3  # lines that must agree where two long texts are split
_TRIES = 64


class SharedLines(NamedTuple):
    old: int  # the index of the first one before the change
    new: int
    length: int


def shared_lines(before: list[bytes], after: list[bytes]) -> list[SharedLines]:
    """Returns them in order. Of a long stretch in which nothing can be matched up, no line counts as shared."""
    return [run for run in _shared(before, after, 0, 0) if run.length]


def _shared(before: list[bytes], after: list[bytes], old: int, new: int) -> Iterator[SharedLines]:
    from rapidfuzz.distance import Indel  # `verify` need not load it

    if len(before) * len(after) <= _MAX_PAIRS:
        runs = (edit for edit in Indel.opcodes(before, after) if edit.tag == "equal")
        yield from (SharedLines(old + run.src_start, new + run.dest_start, run.src_end - run.src_start) for run in runs)
        return
    head = _alike(iter(before), iter(after))
    tail = min(_alike(reversed(before), reversed(after)), len(before) - head, len(after) - head)
    yield SharedLines(old, new, head)
    if head or tail:
        yield from _shared(before[head : len(before) - tail], after[head : len(after) - tail], old + head, new + head)
    elif split := _anchor(before, after):
        left, right = split
        yield from _shared(before[:left], after[:right], old, new)
        yield from _shared(before[left:], after[right:], old + left, new + right)
    yield SharedLines(old + len(before) - tail, new + len(after) - tail, tail)


def _alike(left: Iterator[bytes], right: Iterator[bytes]) -> int:
    count = 0
    for old, new in zip(left, right, strict=False):
        if old != new:
            break
        count += 1
    return count


def _anchor(before: list[bytes], after: list[bytes]) -> tuple[int, int] | None:
    """Returns the places of a line from the middle half that stands once in `after`, among the same neighbours."""
    for attempt in range(_TRIES):
        left = len(before) // 4 + (len(before) // 2 * attempt // _TRIES + len(before) // 4) % (len(before) // 2 or 1)
        if left and after.count(before[left]) == 1:
            right = after.index(before[left])
            if before[left : left + _ANCHOR] == after[right : right + _ANCHOR]:
                return left, right
    return None
