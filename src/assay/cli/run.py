from pathlib import Path
from typing import Any

import click

from assay.cli.output import common_options, existing_file, held_out_option, print_decision, progress, timeout_option
from assay.report.feedback import for_a_round
from assay.tasks.run.rounds import RunOptions, run


@click.command(
    "run",
    context_settings={"allow_interspersed_args": False},
    epilog='Example: assay run -- claude -p "{feedback}"',
)
@click.argument("command", metavar="-- AGENT...", nargs=-1, type=click.UNPROCESSED)
@click.option("--agent", metavar="NAME", help="Hold it to the tools and paths of this agent of the roster.")
@click.option("--allow", "allowed", metavar="GLOB", multiple=True, help="Paths that it may change.")
@held_out_option
@timeout_option
@click.option("--no-sandbox", is_flag=True, help="Do not make frozen files read-only with bubblewrap.")
@common_options
def command(directory: Path, /, held_out: Path | None, no_sandbox: bool, as_json: bool, **given: Any) -> int:
    """Freeze, start an agent, verify, and start it again until it passes.

    What it is to do next is in the file that ASSAY_FEEDBACK names, and takes the place of {feedback} in its arguments.
    """
    with progress() as report:
        options = RunOptions(
            brief=for_a_round,
            progress=report,
            held_out=existing_file(directory, held_out),
            sandbox=not no_sandbox,
            quiet=as_json,
            **given,
        )
        decision = run(directory, options)
    return print_decision(decision, as_json)
