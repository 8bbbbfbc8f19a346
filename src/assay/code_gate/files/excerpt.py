"""An excerpt is a large source file with the blocks that lie far from its change blanked out.

A syntax tree takes some sixty times the memory of its text, so a check that asks about changed lines parses the
excerpt. Every line keeps its number.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from assay.code_gate.files.baseline import ChangedFile
from assay.code_gate.files.line_diff import shared_lines
from assay.project.syntax import parse

LARGE = 512 << 10  # bytes
_NEAR = 200  # lines
_STEPS = 4  # how far names are followed: from the change to a constant, from that to another, and so on
_WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_BINDING = re.compile(rb"(?:(?:export|const|let|var)\s+)*([A-Za-z_$][\w$]*)[^=(\"']*=(?!=)")
_IMPORT = re.compile(rb"(?:import|from|package|(?:const|let|var) *[({])|.*\brequire\(")
_GOES_ON = re.compile(rb"\s*(?:[)\]}.?:|&+]|(?:else|elif|except|finally|catch|case|default)\b)")


@lru_cache(maxsize=4)
def excerpt(file: ChangedFile) -> ChangedFile:
    """Both versions lose the same blocks. Imports stay, and so do the bindings of names that the change uses.

    A small file is returned whole, and so is one whose excerpt does not parse.
    """
    if min(len(file.before), len(file.after)) <= LARGE:
        return file
    before = file.before.split(b"\n")
    after = file.after.split(b"\n")
    runs = shared_lines(before, after)
    needed = _needed_lines(after, [range(run.new, run.new + run.length) for run in runs])
    for block in list(_spare_blocks(after, needed, 0, len(after))):
        after[block.start : block.stop] = [b""] * len(block)
    for old, new, length in runs:
        before[old : old + length] = after[new : new + length]
    short = ChangedFile(file.path, b"\n".join(before), b"\n".join(after))
    is_json = file.path.endswith(".json")
    root = parse("table.js", b"(%s)" % short.after) if is_json else parse(file.path, short.after)
    return file if root.has_error else short


def _needed_lines(lines: list[bytes], shared: list[range]) -> bytearray:
    """Returns a 1 for each line that must stay."""
    needed = bytearray(b"\1" * len(lines))
    for run in shared:
        far = run[_NEAR:-_NEAR]
        needed[far.start : far.start + len(far)] = bytes(len(far))
    found = [index for index, is_needed in enumerate(needed) if is_needed]
    for _ in range(_STEPS):
        names = {name for index in found for name in _WORD.findall(lines[index])}
        found = [index for index, line in enumerate(lines) if not needed[index] and _binds(line, names)]
        for index in found:
            needed[index] = 1
        if not found:
            break
    return needed


def _binds(line: bytes, names: set[bytes]) -> bool:
    """Says whether a line at the top level is an import, or binds one of the names."""
    if not line[:1].strip():
        return False
    binding = _BINDING.match(line) if b"=" in line else None
    return (binding is not None and binding[1] in names) or _IMPORT.match(line) is not None


def _spare_blocks(lines: list[bytes], needed: bytearray, start: int, end: int) -> Iterator[range]:
    """Yields the blocks that hold no needed line. The first of a body stays, since a body cannot be empty."""
    depth = min((_indent(line) for line in lines[start:end] if line.strip()), default=0)
    for first, last in list(pairwise((*_block_starts(lines, start, end, depth), end))):
        if first > start and needed.find(1, first, last) < 0 and _is_closed(b"\n".join(lines[first:last])):
            yield range(first, last)
        elif last - first > 2 * _NEAR:
            outer = [index for index in range(first, last) if lines[index].strip() and _indent(lines[index]) == depth]
            for above, below in pairwise((*outer, last)):
                if below - above > 2 * _NEAR:
                    yield from _spare_blocks(lines, needed, above + 1, below)


def _block_starts(lines: list[bytes], start: int, end: int, depth: int) -> Iterator[int]:
    is_decorated = False
    for index in range(start, end):
        if (line := lines[index]).strip() and _indent(line) == depth and not _GOES_ON.match(line):
            if not is_decorated:
                yield index
            is_decorated = line[depth : depth + 1] == b"@"


def _is_closed(block: bytes) -> bool:
    """A block that begins or ends a long string or comment stays, or the lines after it would be misread."""
    if block.count(b'"""') % 2 or block.count(b"'''") % 2 or block.count(b"`") % 2:
        return False
    return block.count(b"/*") == block.count(b"*/")


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
