from pathlib import Path

import click

from assay.claim_gate import constraints
from assay.cli.output import (
    common_options,
    existing_file,
    key_option,
    one_of,
    parse_expiry,
    print_result,
    reason_option,
    trigger_option,
)
from assay.core.claims import ClaimType
from assay.core.outcome import Outcome
from assay.judge.constraints import Constraint
from assay.report.terminal import one_line


@click.group("constraint", epilog="Example: assay constraint list")
def command() -> None:
    """Add, list or lift standing constraints (a person's command)."""


@command.command(
    epilog='Example: assay constraint add "no release yet" --trigger production_release --expires 2027-01-05'
)
@click.argument("text")
@click.option(
    "--outcome",
    type=one_of([outcome for outcome in Outcome if outcome is not Outcome.PROCEED]),
    default="stop",
    help="What it gives every case that it covers. Default: stop.",
)
@click.option("--expires", metavar="WHEN", help="Such as 12h, 7d or 2027-01-05. Default: when it is lifted.")
@click.option(
    "--type",
    "types",
    type=click.Choice([claim_type.value for claim_type in ClaimType]),
    multiple=True,
    metavar="TYPE",
    help="Cover cases with a claim of this type.",
)
@trigger_option
@click.option("--path", "paths", metavar="GLOB", multiple=True, help="Cover cases that touch such a file.")
@key_option
@common_options
def add(
    directory: Path,
    text: str,
    outcome: str,
    expires: str | None,
    types: tuple[str, ...],
    triggers: tuple[str, ...],
    paths: tuple[str, ...],
    key: Path | None,
    as_json: bool,
) -> None:
    """Add one. With no --type, --trigger or --path it covers every case."""
    added = constraints.add(
        text,
        directory,
        outcome=Outcome(outcome),
        expires=parse_expiry(expires),
        types=list(map(ClaimType, types)),
        triggers=triggers,
        paths=paths,
        key=existing_file(directory, key),
    )
    print_result(added, as_json, _line(added))


@command.command("list", epilog="Example: assay constraint list")
@common_options
def list_constraints(directory: Path, as_json: bool) -> None:
    """Show those in force."""
    in_force = constraints.in_force(directory)
    print_result(in_force, as_json, "\n".join(map(_line, in_force)) or "none is in force")


@command.command(epilog='Example: assay constraint lift 3f9c --reason "the audit is done"')
@click.argument("constraint", metavar="ID")
@reason_option
@key_option
@common_options
def lift(directory: Path, constraint: str, reason: str, key: Path | None, as_json: bool) -> None:
    """End one before it expires."""
    lifted = constraints.lift(constraint, directory, reason, existing_file(directory, key))
    print_result(lifted, as_json, one_line(f"{lifted.lifts} lifted: {lifted.summary}"))


def _line(constraint: Constraint) -> str:
    scope = ", ".join((*constraint.types, *constraint.triggers, *constraint.paths)) or "every case"
    until = f"{constraint.expires.astimezone():%Y-%m-%d %H:%M}" if constraint.expires else "it is lifted"
    return one_line(f"{constraint.id} {constraint.outcome} for {scope}, until {until}: {constraint.summary}")
