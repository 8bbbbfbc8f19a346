from pathlib import Path

import click
import msgspec

from assay.cli.output import common_options, format_option, print_json, print_report
from assay.records.ledger import explain
from assay.report.terminal import inert, one_line
from assay.report.text import as_text


@click.command("show", epilog="Example: assay show 3f9c")
@click.argument("entry_id", metavar="ID")
@format_option
@common_options
def command(directory: Path, entry_id: str, form: str, as_json: bool) -> None:
    """Explain a decision, or any other entry. The start of an id will do."""
    if form != "text":
        print_report(directory, entry_id, form, is_fresh=False)
        return
    explanation = explain(entry_id, directory)
    if as_json:
        print_json(explanation.decision if explanation.decision is not None else explanation.entry)
    elif explanation.decision is not None:
        click.echo(as_text(explanation.decision, whole=True))
        for answer in explanation.answers:
            click.echo(click.style("Since then".ljust(13), bold=True) + one_line(answer.summary))
    else:
        entry = explanation.entry
        click.echo(
            one_line(
                f"{entry.kind} {entry.id}, {entry.date.astimezone():%Y-%m-%d %H:%M}, by {entry.actor}: {entry.summary}"
            )
        )
        if not explanation.texts:
            click.echo(inert(msgspec.json.format(bytes(entry.body)).decode()))
        for name, text in explanation.texts.items():
            click.echo(f"\n{click.style(name, bold=True)}\n{inert((text or '(erased)').replace(chr(30), chr(10)))}")
