from pathlib import Path

import click

from assay.cli.output import common_options, one_of, print_json
from assay.ledger.entry import EntryKind
from assay.records.ledger import log
from assay.report.terminal import one_line

_SCREENFUL = 40


@click.command("log", epilog="Example: assay log --kind decision")
@click.option(
    "--kind",
    type=one_of(EntryKind),
    help="Only entries of this kind.",
)
@click.option(
    "-n",
    "--limit",
    metavar="N",
    type=click.IntRange(0),
    help=f"At most N; 0 for all. Default: {_SCREENFUL}, or all as JSON.",
)
@common_options
def command(directory: Path, kind: str | None, limit: int | None, as_json: bool) -> None:
    """List the ledger's entries, newest first."""
    if as_json:
        return print_json(list(log(directory, kind, limit)))
    shown = 0
    limit = _SCREENFUL if limit is None else limit
    for shown, entry in enumerate(log(directory, kind, limit and limit + 1), 1):
        if shown > limit > 0:
            click.echo("there are more: assay log --limit 0", err=True)
        else:
            line = one_line(f"{entry.date.astimezone():%Y-%m-%d %H:%M}  {entry.kind:<9}  {entry.summary}", 140)
            click.echo(f"{click.style(one_line(entry.id), fg='cyan')}  {line}")
    if not shown:
        click.echo("no entries", err=True)
    return None
