from collections.abc import Iterator
from math import ceil
from pathlib import Path

import click

from assay.cli.output import common_options, print_result
from assay.core.wording import counted
from assay.report.stats import bars_of, caveats, day, describe_checked, describe_results, describe_spread, duration
from assay.report.terminal import one_line
from assay.tasks.stats.figures import Stats
from assay.tasks.stats.local import stats
from assay.tasks.stats.period import DEFAULT_PERIOD

_MOST_KINDS = 8
_MOST_RULES = 5
_LABEL = 28
_BAR = 24
_HEIGHTS = " ▁▂▃▄▅▆▇█"


@click.command("stats", epilog="Example: assay stats --since 7d")
@click.option("--since", metavar="WHEN", default=DEFAULT_PERIOD, help="A span such as 7d, or a date. Default: 30d.")
@common_options
def command(directory: Path, since: str, as_json: bool) -> None:
    """Show what was checked and caught, and what it cost."""
    figures = stats(directory, since)
    print_result(figures, as_json, *_lines(figures), *caveats(figures))


def _lines(figures: Stats) -> Iterator[str]:
    if not figures.days:
        yield f"Nothing was checked since {day(figures.since)}."
        return
    yield f"{day(figures.since)} to {day(figures.until)}"
    yield ""
    yield _heading("Checked", describe_checked(figures.checked))
    if len(figures.days) > 1:
        counts = [bar.checked for bar in bars_of(figures)]
        yield _heading("", "".join(_HEIGHTS[ceil(8 * count / max(1, *counts))] for count in counts).rstrip())
    yield from _caught(figures)
    yield from _interruptions(figures)
    checking = figures.time_checking
    spread = describe_spread(checking) or "none"
    total = checking.total_seconds
    yield _heading("Checks took", spread if total is None else f"{duration(total)} in all: {spread}")
    if waits := describe_spread(figures.time_to_answer):
        yield _heading("Answers took", waits)


def _caught(figures: Stats) -> Iterator[str]:
    total = sum(row.count for row in figures.caught)
    yield _heading("Caught", counted(total, "problem") if total else "nothing")
    for row in figures.caught[:_MOST_KINDS]:
        bar = "■" * ceil(_BAR * row.count / max(_BAR, figures.caught[0].count))
        yield _row(row.label, row.count, click.style(bar, fg="cyan"))
    if rest := figures.caught[_MOST_KINDS:]:
        yield _row(counted(len(rest), "other kind"), sum(row.count for row in rest), "see --json")
    yield ""


def _interruptions(figures: Stats) -> Iterator[str]:
    asked = figures.interruptions
    yield _heading(
        "Interrupted", f"{counted(asked.total, 'time')}: {describe_results(asked)}" if asked.total else "nobody"
    )
    flagged = sum(row.always_approved for row in figures.rules)
    shown = figures.rules[: max(_MOST_RULES, flagged)]
    for row in shown:
        results = describe_results(row.interruptions)
        flag = click.style("  ← always approved", fg="yellow", bold=True) if row.always_approved else ""
        yield _row(row.label, row.interruptions.total, results + flag)
    if rest := len(figures.rules) - len(shown):
        yield f"  and {counted(rest, 'other rule')}: see --json"
    yield ""


def _heading(name: str, text: str) -> str:
    return click.style(name.ljust(14), bold=True) + text


def _row(label: str, count: int, text: str) -> str:
    return f"  {one_line(label, _LABEL):<{_LABEL}} {count:>5,}  {text}"
