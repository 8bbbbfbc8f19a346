from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli.output import PATH, common_options, existing_file, print_json, print_result
from assay.core.errors import RefusedError
from assay.core.wording import counted
from assay.report.terminal import one_line

if TYPE_CHECKING:
    from assay.skills.pack import SkillReport

_MOST_SHOWN = 30


@click.group("skill", epilog="Example: assay skill verify triage.skill")
def command() -> None:
    """Pack an agent's skill reproducibly, and verify one."""


@command.command(epilog="Example: assay skill pack skills/triage -o triage.skill")
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("-o", "--output", metavar="FILE", type=PATH, required=True, help="The archive to write.")
@common_options
def pack(directory: Path, folder: Path, output: Path, as_json: bool) -> int:
    """Build an archive, unless the skill holds what must not be published."""
    from assay.skills import pack as skills

    report = skills.pack(existing_file(directory, folder) or folder, directory / output.expanduser(), directory)
    return _print(report, as_json, f"Wrote {output}", f"{folder} was not packed")


@command.command(epilog="Example: assay skill verify triage.skill")
@click.argument("file", metavar="FILE", type=PATH)
@common_options
def verify(directory: Path, file: Path, as_json: bool) -> int:
    """Check an archive's members, hashes and contents."""
    from assay.skills import pack as skills

    report = skills.verify(existing_file(directory, file) or file, directory)
    return _print(report, as_json, f"Verified {file}", f"{file} fails verification")


@command.command(epilog="Example: assay skill write skills/assay-recover")
@click.argument("folder", metavar="DIR", type=PATH)
@common_options
def write(directory: Path, folder: Path, as_json: bool) -> None:
    """Write out the skill that answers a recovery request."""
    from assay.skills import pack as skills
    from assay.skills.recovery import NAME

    place = directory / folder.expanduser()
    written = [(folder / name).as_posix() for name in skills.write_recovery_skill(place)]
    if place.resolve().name != NAME:
        click.echo(f"An agent loads it only from a folder named {NAME}; `assay skill pack` takes any.", err=True)
    print_result({"name": NAME, "written": written}, as_json, *(one_line(f"Wrote {name}") for name in written))


def _print(report: "SkillReport", as_json: bool, success: str, failure: str) -> int:
    from assay.skills.findings import REMEDIES

    if as_json:
        print_json(report)
    elif report.ok:
        click.echo(one_line(f"{success}: {report.name}, {counted(len(report.files), 'file')}, SHA-256 {report.sha256}"))
    else:
        click.echo(one_line(f"{failure}: {counted(len(report.findings), 'finding')}"))
        for finding in report.findings[:_MOST_SHOWN]:
            place = (finding.file or "the archive") + (f", line {finding.line}" if finding.line else "")
            click.echo(one_line(f"  {place}: {finding.kind.replace('_', ' ')}: {finding.what}"))
        if len(report.findings) > _MOST_SHOWN:
            click.echo("  … and more, which --json lists")
        for kind in dict.fromkeys(finding.kind for finding in report.findings):
            click.echo(f"  → {REMEDIES[kind]}")
    return 0 if report.ok else RefusedError.exit_code
