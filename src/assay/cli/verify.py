from pathlib import Path
from typing import Any

import click

from assay.cli.output import common_options, format_option, print_decision, print_report, progress, timeout_option
from assay.tasks.verify import verify

affected_option = click.option("--affected", is_flag=True, help="Run only the suites whose paths changed.")
strength_option = click.option(
    "--strength", is_flag=True, help="Also mutate the changed lines, and list what the tests miss."
)
budget_option = click.option(
    "--budget",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Time for --strength, which it implies. Default: 60.",
)


@click.command("verify", epilog="Example: assay verify --json")
@affected_option
@strength_option
@budget_option
@timeout_option
@format_option
@common_options
def command(directory: Path, /, form: str, as_json: bool, **options: Any) -> int:
    """Judge the work against the freeze; a pass closes the task."""
    with progress() as report:
        decision = verify(directory, progress=report, **options)
    return print_decision(decision, as_json) if form == "text" else print_report(directory, decision.id, form)
