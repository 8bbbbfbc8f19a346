from pathlib import Path

import click

from assay.claim_gate.call import call
from assay.cli.output import FILE_NAME, agent_option, common_options, print_decision, progress, read_document


@click.command("call", epilog="Example: assay call solver.beam --agent euclid --input beam.yaml")
@click.argument("capability", metavar="ID")
@agent_option
@click.option("--skill", metavar="NAME", help="The skill that it is called from.")
@click.option("--input", "file", metavar="FILE", type=FILE_NAME, help="Its input, as YAML or JSON (- for stdin).")
@common_options
def command(
    directory: Path, capability: str, agent: str | None, skill: str | None, file: str | None, as_json: bool
) -> int:
    """Call a capability, and get a receipt that a claim can cite."""
    given = read_document(directory, file) if file else None
    with progress() as report:
        decision = call(capability, directory, agent=agent or "", input=given, skill=skill, progress=report)
    return print_decision(decision, as_json)
