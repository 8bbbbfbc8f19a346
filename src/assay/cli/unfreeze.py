from pathlib import Path

import click

from assay.cli.output import common_options, reason_option
from assay.cli.status import print_status
from assay.tasks.freeze import unfreeze


@click.command("unfreeze", epilog='Example: assay unfreeze --reason "the feature was dropped"')
@reason_option
@common_options
def command(directory: Path, reason: str, as_json: bool) -> None:
    """Close the task without a pass (a person's command)."""
    print_status(unfreeze(directory, reason=reason), as_json)
