from pathlib import Path

import click

from assay.cli.output import FILE_NAME, format_option, json_option, print_json, print_report, require_one_format


@click.command("align", epilog="Example: assay align specs/001-login/spec.md")
@click.argument("spec", metavar="[SPEC]...", type=FILE_NAME, nargs=-1)
@click.option("--threshold", metavar="SCORE", type=float, help="For this run alone. Default: 80, or assay.toml's.")
@click.option("--confirm", is_flag=True, help="The links to reworded items still hold.")
@click.option("--all", "whole", is_flag=True, help="Show every requirement and gap.")
@format_option
@json_option
@click.pass_obj
def command(
    directory: Path,
    spec: tuple[str, ...],
    threshold: float | None,
    confirm: bool,
    whole: bool,
    form: str,
    as_json: bool,
) -> int:
    """Score how well the tests cover the specification."""
    from assay.alignment import align as alignment
    from assay.report.alignment import as_report
    from assay.tasks.align import align

    require_one_format(form, as_json)
    places = [Path(one).absolute() if Path(one).exists() and not (directory / one).exists() else one for one in spec]
    done = align(directory, spec=places, threshold=threshold, confirm=confirm)
    if as_json:
        print_json(alignment.as_json(done))
    elif form != "text":
        print_report(directory, done.decision.id, form, matrix=done.requirements)
    else:
        click.echo(as_report(done.decision, done.parts, done.requirements, done.gaps, done.suggestions, whole=whole))
    return done.decision.decision.exit_code
