"""What a recovery did and left, for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from click import style

from assay.core.wording import counted, listed
from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.recovery import Recovery, SheetSummary, results_of
from assay.data_gate.results.result import SheetResult
from assay.data_gate.vocabulary import Origin, as_text
from assay.report import text
from assay.report.terminal import one_line

_MOST = 6
_WIDTH = 140
_SOURCES = {Origin.RULE_RECOVERED: "rule", Origin.AGENT_RECOVERED: "agent", Origin.HUMAN: "person"}


def as_report(recovery: Recovery) -> str:
    results = results_of(recovery)
    flags = recovery.review_flags
    rejected = recovery.rejected_patches
    groups: dict[str, list[ReviewFlag]] = defaultdict(list)
    for flag in flags:
        groups[flag.group].append(flag)
    is_one = len({*(result.sheet for result in results), *(flag.sheet for flag in flags)}) == 1
    sections = {
        "Sheet": _first(map(_sheet, recovery.sheets), len(results), "--json"),
        "Skipped": _first(map(one_line, recovery.skipped), len(recovery.skipped), "--json"),
        "Recovered": _first(_solved(results, is_one), sum(len(result.solved) for result in results), "-o or --json"),
        "Rejected": _first(
            (one_line(f"{patch.field_id} {patch.reason}: {patch.message}", _WIDTH) for patch in rejected),
            len(rejected),
            "--json",
        ),
        "Model": [*map(one_line, recovery.problems)],
        "To review": _first(
            (describe_group(group, is_one) for group in groups.values()), len(groups), "assay review --list"
        ),
    }
    if suggested := sum(any(flag.suggestion for flag in group) for group in groups.values()):
        advice = f"{counted(suggested, 'suggestion')}: read assay review --list, then --accept-suggestions"
        sections["To review"].append(style(advice, dim=True))
    return text.with_decision(sections, recovery.decision, findings=())


def describe_group(flags: Sequence[ReviewFlag], is_one_sheet: bool, width: int | None = _WIDTH) -> str:
    first = flags[0]
    if first.row is None:
        return one_line(first.message)
    what = " ".join(filter(None, [first.field, first.token.strip() and quoted(first.token)]))
    why = f"suggested: {first.suggestion}" if first.suggestion else first.message
    if first.suggestion and not first.field:
        why = f"{first.message}; {why}"
    return f"{style(one_line(places(flags, is_one_sheet), 60), fg='cyan')}  {one_line(f'{what}: {why}', width)}"


def places(flags: Sequence[ReviewFlag], is_one_sheet: bool) -> str:
    cells = [flag.cell or f"row {flag.row}" for flag in flags]
    return listed(
        cells if is_one_sheet else [f"{flag.sheet}:{cell}" for flag, cell in zip(flags, cells, strict=True)], 2
    )


def quoted(token: str) -> str:
    return f'"{one_line(token.strip(), 60)}"'


def _first(lines: Iterable[str], count: int, where: str) -> list[str]:
    shown = list(islice(lines, _MOST if count > _MOST + 1 else count))
    if count > len(shown):
        shown.append(style(f"and {count - len(shown):,} more: {where}", dim=True))
    return shown


def _sheet(sheet: SheetSummary) -> str:
    totals = f"; left out, as a total that agrees: row {listed([*map(str, sheet.totals)], 5)}" if sheet.totals else ""
    rows = counted(sheet.rows, "row")
    return one_line(f"{sheet.sheet}: {rows}, by the profile {sheet.profile}: {sheet.status}{totals}")


def _solved(results: Sequence[SheetResult], is_one_sheet: bool) -> Iterator[str]:
    for result in results:
        for field, patch, cells in result.solved:
            place = listed(cells, 2) if is_one_sheet else f"{result.sheet}:{listed(cells, 2)}"
            what = one_line(f"{field} {quoted(patch.token)} → {as_text(patch.value) or 'no value'}", _WIDTH)
            yield f"{style(one_line(place, 60), fg='cyan')}  {what} {style(f'({_SOURCES[patch.origin]})', dim=True)}"
