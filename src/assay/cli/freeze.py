from pathlib import Path

import click

from assay.cli.output import common_options, existing_file, held_out_option, progress, timeout_option
from assay.cli.status import print_status
from assay.core.errors import AssayError
from assay.core.wording import listed
from assay.tasks.freeze import freeze, rebase


@click.command("freeze", epilog="Example: assay freeze --held-out ../secret-tests")
@held_out_option
@click.option(
    "--rebase", "is_rebase", is_flag=True, help="Take in upstream's changes to the tests (a person's option)."
)
@timeout_option
@common_options
def command(directory: Path, held_out: Path | None, is_rebase: bool, timeout: float | None, as_json: bool) -> None:
    """Seal the tests and open a task, before the agent starts."""
    if is_rebase and held_out:
        raise AssayError("a task keeps the held-out tests of its first freeze", "leave out --held-out")
    with progress() as report:
        if is_rebase:
            status, taken = rebase(directory, timeout, report)
            report(f"taken in from upstream: {listed(taken) or 'no frozen file'}")
        else:
            status = freeze(directory, held_out=existing_file(directory, held_out), timeout=timeout, progress=report)
    print_status(status, as_json)
