"""Keeps the team's server up to date around a command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.report.terminal import one_line

if TYPE_CHECKING:
    from assay.tasks.team.exchange import Exchange

_KEY = "assay.exchange"


def begin_exchange(ctx: click.Context, directory: Path) -> None:
    from assay.tasks.team.exchange import Exchange

    exchange = ctx.meta[_KEY] = Exchange(directory)
    for answer in exchange.fetch_answers():
        click.echo(one_line(f"From the team's server: {answer.decision} {answer.summary}"), err=True)

    @ctx.call_on_close
    def finish() -> None:
        exchange.send_entries()
        if exchange.problem:
            click.echo(one_line(exchange.problem), err=True)


def current_exchange() -> "Exchange | None":
    return click.get_current_context().meta.get(_KEY)
