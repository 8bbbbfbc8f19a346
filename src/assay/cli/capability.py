from pathlib import Path

import click
import msgspec

from assay.claim_gate import capability_list
from assay.cli.output import FILE_NAME, common_options, print_json, read_document
from assay.core.wording import counted
from assay.project.extras import how_to_install
from assay.report.terminal import inert, one_line


@click.group("capability", epilog="Example: assay capability list")
def command() -> None:
    """List or import the tools that agents may call."""


@command.command("list", epilog="Example: assay capability list solver.beam")
@click.argument("name", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Also those of other domains than the project's.")
@common_options
def list_capabilities(directory: Path, name: str | None, everything: bool, as_json: bool) -> None:
    """Show each capability; or one, with its input."""
    capabilities = capability_list.list_capabilities(directory, name, everything)
    if as_json:
        return print_json(capabilities)
    for capability in capabilities:
        owners = f"; for {', '.join(capability.owner_agents)}" if capability.owner_agents else ""
        needs = f"; needs {how_to_install(capability.needs)}" if capability.needs else ""
        click.echo(
            click.style(one_line(capability.id).ljust(20), fg="cyan")
            + one_line(f" {capability.level}  {capability.description}")
        )
        click.echo(
            click.style(
                one_line(f"{'':25}{', '.join(capability.claim_types)}; {capability.adapter}{owners}{needs}"), dim=True
            )
        )
        if name and capability.input_schema:
            click.echo(inert(msgspec.json.format(msgspec.json.encode(capability.input_schema)).decode()))
    return None


@command.command("import", epilog="Example: assay capability import capability-registry.json capability-adapters.json")
@click.argument("registry", type=FILE_NAME)
@click.argument("adapters", type=FILE_NAME, required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the tables, and leave assay.toml alone.")
@common_options
def import_capabilities(directory: Path, registry: str, adapters: str | None, only_print: bool, as_json: bool) -> None:
    """Add the capabilities of an ArchSight AIOS registry to assay.toml."""
    adapter_document = read_document(directory, adapters) if adapters else None
    result = capability_list.import_aios(
        directory, read_document(directory, registry), adapter_document, write=not only_print
    )
    if as_json:
        return print_json(result)
    added = f"{counted(len(result.added), 'capability', 'capabilities')} added to assay.toml: {', '.join(result.added)}"
    click.echo(inert(result.toml) if only_print else one_line(added.removesuffix(": ")))
    for note in result.notes:
        click.echo(one_line(note), err=True)
    return None
