import click

from assay.cli.output import one_of, print_json


@click.command("schema", epilog="Example: assay schema config > assay.schema.json")
@click.argument("name", type=one_of(["config", "case", "profile", "decision", "stats"]))
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def command(name: str) -> None:
    """Print a JSON Schema, for an editor's completion."""
    from assay.report.json_schemas import schema_of

    print_json(schema_of(name))
