"""A mutant is a changed file with one small fault on a changed line."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest

from msgspec import Struct
from tree_sitter import Node

from assay.alignment.strength.operators import OPERATORS, Mutation
from assay.alignment.strength.spared import is_spared
from assay.project.syntax import ancestors, field, line, lines, parse

PYTHON = (".py", ".pyw")


class Mutant(Struct, frozen=True, kw_only=True):
    path: str
    line: int
    span: range  # a test that runs any of these lines may meet the fault
    rank: int  # the lower, the more it tells
    change: str  # in words that quote no source
    source: bytes
    start: int
    end: int
    replacement: bytes

    @property
    def contents(self) -> bytes:
        return self.source[: self.start] + self.replacement + self.source[self.end :]

    @property
    def shown(self) -> str:
        """Returns the code around the fault, on one line."""
        before = self.source[self.source.rfind(b"\n", 0, self.start) + 1 : self.start]
        after = self.source[self.end : self.end + 200].partition(b"\n")[0]
        before = before if len(before) <= 80 else "…".encode() + before[-80:]
        return " ".join((before + self.replacement + after).decode(errors="replace").split())


def mutants_of(path: str, source: bytes, changed: Collection[int]) -> Iterator[Mutant]:
    is_python = path.endswith(PYTHON)
    pending = [parse(path, source)]
    while pending:
        node = pending.pop()
        if not any(number in changed for number in lines(node)) or is_spared(node):
            continue
        pending += node.named_children[::-1]
        for rank, operator in enumerate(OPERATORS):
            fault = operator(node, is_python)
            if fault and line(fault.at or fault.node) in changed and _parses(path, source, fault):
                yield Mutant(
                    path=path,
                    line=line(fault.at or fault.node),
                    span=_python_span(node) if is_python else lines(fault.at or fault.node),
                    rank=rank,
                    change=fault.change,
                    source=source,
                    start=fault.node.start_byte,
                    end=fault.node.end_byte,
                    replacement=fault.replacement,
                )


def spread(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Orders the mutants so that each line gets one before any gets a second, with the files taking turns."""
    files: dict[str, dict[int, list[Mutant]]] = defaultdict(lambda: defaultdict(list))
    for mutant in sorted(mutants, key=lambda mutant: (mutant.path, mutant.line, mutant.rank)):
        files[mutant.path][mutant.line].append(mutant)
    by_line = [
        same_line
        for turn in zip_longest(*(file.values() for file in files.values()))
        for same_line in turn
        if same_line
    ]
    return [mutant for turn in zip_longest(*by_line) for mutant in turn if mutant]


def _holders(node: Node) -> Iterator[Node]:
    kinds = ("_statement", "_definition", "_declaration")
    return (holder for holder in (node, *ancestors(node)) if holder.type.endswith(kinds) or holder.parent is None)


def _parses(path: str, source: bytes, fault: Mutation) -> bool:
    """Tries the smallest piece that parses alone, since a large file has thousands of mutants."""
    for holder in _holders(fault.node):
        start = holder.start_byte
        end = holder.end_byte
        indent = b" " * holder.start_point[1]
        if not parse(path, indent + source[start:end]).has_error:
            mutated = source[start : fault.node.start_byte] + fault.replacement + source[fault.node.end_byte : end]
            return not parse(path, indent + mutated).has_error
    return False


def _python_span(node: Node) -> range:
    """Python does not report every line of a long statement. A default value matters wherever its function runs."""
    holder = next(
        step for step in (node, *ancestors(node)) if not step.parent or step.parent.type in ("block", "module")
    )
    body = None if holder.type.endswith("_definition") else field(holder, "consequence", "body")
    if body is None:
        return lines(holder)
    if node.start_byte >= body.end_byte:  # in the head of a later clause
        return lines(field(node, "condition") or node)
    return range(line(holder), max(line(body), line(holder) + 1))
