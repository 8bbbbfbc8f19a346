from pathlib import Path

import click

from assay.cli.output import json_option, print_json
from assay.report.terminal import one_line
from assay.tasks.restore import restore


@click.command("restore", epilog="Example: assay restore")
@json_option
@click.pass_obj
def command(directory: Path, as_json: bool) -> None:
    """Put the frozen files back, keeping a copy of what they replace."""
    done = restore(directory)
    if as_json:
        return print_json(done)
    for path in done.restored:
        click.echo(f"put back as frozen: {one_line(path)}")
    if done.kept:
        click.echo(f"what was there is kept in {one_line(done.kept)}")
    if not done.restored:
        click.echo("every frozen file is as it was")
    return None
