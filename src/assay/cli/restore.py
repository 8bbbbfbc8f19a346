from pathlib import Path

import click

from assay.cli.output import common_options, print_result
from assay.report.terminal import one_line
from assay.tasks.restore import restore


@click.command("restore", epilog="Example: assay restore")
@common_options
def command(directory: Path, as_json: bool) -> None:
    """Put the frozen files back, keeping a copy of what they replace."""
    result = restore(directory)
    lines = [f"put back as frozen: {one_line(path)}" for path in result.restored]
    if result.kept:
        lines.append(f"what was there is kept in {one_line(result.kept)}")
    if not result.restored:
        lines.append("every frozen file is as it was")
    print_result(result, as_json, *lines)
