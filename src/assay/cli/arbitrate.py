import re
from pathlib import Path

import click

from assay.claim_gate.arbitrate import arbitrate
from assay.cli.output import (
    FILE_NAME,
    common_options,
    format_option,
    print_decision,
    print_report,
    progress,
    read_document,
)


@click.command("arbitrate", epilog="Example: assay arbitrate case.yaml")
@click.argument("case", metavar="CASE", type=FILE_NAME)
@click.option("--base", metavar="REV", help="A new case's trusted revision. Default: as for assay check.")
@format_option
@common_options
def command(directory: Path, case: str, base: str | None, form: str, as_json: bool) -> int:
    """Settle conflicting claims by their evidence.

    CASE is a YAML or JSON file, - for stdin, or the id of a case on record.
    """
    is_id = re.fullmatch(r"[0-9a-f]{4,16}", case) and not (directory / case).exists()
    with progress() as report:
        decision = arbitrate(case if is_id else read_document(directory, case), directory, base=base, progress=report)
    return print_decision(decision, as_json) if form == "text" else print_report(directory, decision.id, form)
