from pathlib import Path

import click

from assay.cli.output import FILE_NAME, common_options, print_result
from assay.core.wording import counted, listed
from assay.report.terminal import one_line
from assay.report.text import lay_out
from assay.routing.route import Route, route

_MOST_OMISSIONS = 8


@click.command("route", epilog='Example: assay route "review the login change" --path src/login.py --pack')
@click.argument("task")
@click.option(
    "--path",
    "paths",
    metavar="PATH",
    type=FILE_NAME,
    multiple=True,
    help="A file that the task concerns; may be repeated.",
)
@click.option(
    "--pack",
    metavar="[FILE]",
    type=FILE_NAME,
    is_flag=False,
    flag_value="",
    help="Write the context that the task needs, to FILE or beside the ledger.",
)
@common_options
def command(directory: Path, task: str, paths: tuple[str, ...], pack: str | None, as_json: bool) -> None:
    """Say which agent takes a task, on which model, and why."""
    chosen = route(task, directory, paths=paths, pack=True if pack == "" else pack)
    sections = {title: [one_line(line) for line in lines if line] for title, lines in _rows(chosen).items()}
    print_result(chosen, as_json, lay_out(sections))


def _rows(chosen: Route) -> dict[str, list[str]]:
    rows = {"Lead": [chosen.lead or "nobody"]}
    if chosen.lead:
        rows |= {
            "Escalate to": [listed(chosen.escalate_to) or "nobody"],
            "Model": [f"{chosen.model or 'any'}, {chosen.tier} tier"],
            "Tools": [listed(chosen.tools) or "none"],
            "May write": ["anywhere" if chosen.paths == ("**",) else listed(chosen.paths) or "nothing"],
            "Must not": [chosen.must_not],
        }
    rows["Why"] = list(chosen.why)
    if pack := chosen.pack:
        holds = f"{counted(len(pack.files), 'file')}, {counted(len(pack.decisions), 'decision')}"
        omitted = [f"{omission.what}: {omission.reason}" for omission in pack.left_out]
        more = len(omitted) - _MOST_OMISSIONS
        rows["Pack"] = [pack.file, f"{holds}, about {pack.tokens:,} of {pack.budget:,} tokens"]
        rows["Left out"] = [*omitted[:_MOST_OMISSIONS], f"and {more:,} more: see --json" if more > 0 else ""]
    return rows | {"Recorded": [chosen.id]}
