"""The matrix and the gaps, for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from click import style

from assay.alignment.align import Alignment
from assay.alignment.score import RequirementRow
from assay.alignment.specification import Gap
from assay.core.wording import counted, listed
from assay.report import text
from assay.report.terminal import one_line

_ROWS = 12
_GAPS = 8
_SUGGESTIONS = 3
_WIDTH = 120


def as_report(alignment: Alignment, *, whole: bool) -> str:
    rows = alignment.requirements
    gaps = alignment.gaps
    shown = rows if whole or len(rows) <= _ROWS else sorted(rows, key=lambda row: row.covered)[:_ROWS]
    sections = {
        "Matrix": [*_matrix(shown, len({row.feature for row in rows}) > 1, whole), *_more(len(rows) - len(shown))],
        "Gaps": [*_gaps(gaps if whole else gaps[:_GAPS]), *_more(0 if whole else len(gaps) - _GAPS)],
        "Suggested": [
            f"{_place(suggestion.file, suggestion.line)} {one_line(f'may cover {suggestion.id}; tag it if so', _WIDTH)}"
            for suggestion in alignment.suggestions[: None if whole else _SUGGESTIONS]
        ],
        "Score": [", ".join(f"{part.name.replace('_', ' ')} {part.met:,}/{part.of:,}" for part in alignment.parts)],
    }
    return text.with_decision(sections, alignment.decision, findings=(), notes=())


def _matrix(rows: Sequence[RequirementRow], qualify: bool, whole: bool) -> Iterator[str]:
    names = [one_line(f"{row.feature}/{row.id}" if qualify else row.id, None if whole else 40) for row in rows]
    width = min(40, max(map(len, names), default=0))
    for name, row in zip(names, rows, strict=True):
        counting = [test for test in row.tests if test.counts]
        results = Counter(test.last_result or "not run yet" for test in counting)
        last = ", ".join(f"{count} {result.replace('_', ' ')}" for result, count in results.items())
        tests = listed([one_line(test.id.partition("::")[2], 50) for test in counting], len(counting) if whole else 1)
        none = f"{counted(len(row.tests), 'test')} linked, and none counts" if row.tests else "no test"
        mark = style("✓", fg="green") if row.covered else style("✗", fg="red")
        suspect = style(" suspect", fg="yellow") if any(test.suspect for test in row.tests) else ""
        yield f"{mark} {name:<{width}}  {row.priority:<6}  {f'{tests} ({last})' if counting else none}{suspect}"


def _gaps(gaps: Sequence[Gap]) -> Iterator[str]:
    for gap in gaps:
        yield f"{_place(gap.file, gap.line)} {one_line(gap.message, _WIDTH)}"
        yield style(f"  → {one_line(gap.remedy, _WIDTH)}", dim=True)


def _place(file: str, line: int) -> str:
    return style(one_line(f"{file}:{line}"), fg="cyan")


def _more(count: int) -> list[str]:
    return [style(f"and {count:,} more: --all", dim=True)] if count > 0 else []
