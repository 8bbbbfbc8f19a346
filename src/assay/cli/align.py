from pathlib import Path
from typing import Any

import click

from assay.cli.output import FILE_NAME, common_options, format_option, print_json, print_report


@click.command("align", epilog="Example: assay align specs/001-login/spec.md")
@click.argument("spec", metavar="[SPEC]...", type=FILE_NAME, nargs=-1)
@click.option("--threshold", metavar="SCORE", type=float, help="For this run alone. Default: 80, or assay.toml's.")
@click.option("--confirm", is_flag=True, help="The links to reworded items still hold.")
@click.option("--all", "whole", is_flag=True, help="Show every requirement and gap.")
@format_option
@common_options
def command(directory: Path, /, spec: tuple[str, ...], whole: bool, form: str, as_json: bool, **options: Any) -> int:
    """Score how well the tests cover the specification."""
    from assay.alignment import align as alignment
    from assay.report.alignment import as_report
    from assay.tasks.align import align

    paths = [
        Path(name).absolute() if Path(name).exists() and not (directory / name).exists() else name for name in spec
    ]
    result = align(directory, spec=paths, **options)
    if as_json:
        print_json(alignment.as_json(result))
    elif form != "text":
        print_report(directory, result.decision.id, form, matrix=result.requirements)
    else:
        click.echo(as_report(result, whole=whole))
    return result.decision.decision.exit_code
