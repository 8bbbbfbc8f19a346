"""The command line. A command's module is imported only when it is used."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from assay import __version__
from assay.cli.failures import report_failures

GROUPS = {
    "Code": ("check", "align", "freeze", "verify", "triage", "restore", "unfreeze", "run"),
    "Claims": ("call", "arbitrate", "case", "route", "capability"),
    "Data": ("recover", "review", "skill"),
    "People": ("approve", "reject", "constraint"),
    "Records": ("status", "stats", "log", "show", "ledger"),
    "Set-up": ("init", "doctor", "hook", "mcp", "server", "schema"),
}
# These decide, answer or show what waits.
_WITH_THE_TEAM = (*GROUPS["Code"], "arbitrate", "case", "recover", "review", "approve", "reject", "status", "show")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in GROUPS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"assay.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(10), command.get_short_help_str(70)) for name, command in commands if command]
                )


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Example: assay check --base main\n\n"
    "Exit: 0 proceed, 1 refused, 2 bad usage or input, 3 waiting, 4 Assay itself failed.",
)
@click.option(
    "-C", "directory", metavar="DIR", default=".", type=click.Path(path_type=Path), help="Work on the project in DIR."
)
@click.version_option(__version__, message="assay %(version)s")
@click.pass_context
def assay(ctx: click.Context, directory: Path) -> None:
    """Agents propose, evidence decides."""
    ctx.obj = directory
    if ctx.invoked_subcommand in _WITH_THE_TEAM and os.environ.get("ASSAY_SERVER"):
        from assay.cli.team import begin_exchange

        begin_exchange(ctx, directory)


def main(arguments: Sequence[str]) -> int:
    return report_failures(lambda: assay.main(arguments, "assay", standalone_mode=False))
