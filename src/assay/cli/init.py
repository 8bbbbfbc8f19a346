from pathlib import Path

import click

from assay.cli.output import common_options, labelled, one_of, print_result
from assay.core.errors import AssayError
from assay.hosts import HOSTS
from assay.install import init


@click.command("init", epilog="Example: assay init --host claude --mode check")
@click.option(
    "--host",
    "hosts",
    type=one_of((*HOSTS, "all")),
    multiple=True,
    help="The coding agent; may be repeated. Default: those that are found.",
)
@click.option(
    "--scope",
    type=one_of(("project", "user")),
    default="project",
    help="Whose settings get the hooks. Default: the project's.",
)
@click.option(
    "--mode",
    type=one_of(("freeze", "check")),
    help="With check, every turn that changes files is judged, with no freeze.",
)
@click.option("--remove", is_flag=True, help="Take back what init added.")
@common_options
def command(directory: Path, hosts: tuple[str, ...], scope: str, mode: str | None, remove: bool, as_json: bool) -> None:
    """Install the hooks into your coding agents (a person's command)."""
    if remove and mode:
        raise AssayError("--remove takes no --mode", "to leave check mode: assay init --mode freeze")
    result = init.remove(directory, hosts, scope) if remove else init.init(directory, hosts, scope, mode)
    rows = [("Tests", result.runner), ("Agents", ", ".join(result.hosts))]
    rows += [("Restored" if remove else "Wrote", line) for line in _grouped(result.written, result.subagents)]
    rows += [("Removed", line) for line in _grouped(result.removed, result.subagents)]
    rows += [("Note", note) for note in result.notes]
    rows += [] if result.written or result.removed else [("Changed", "nothing")]
    if result.hosts and not remove:
        start = "start your agent" if result.mode == "check" else "assay freeze, and start your agent"
        rows.append(("Next", f"assay doctor; then {start}"))
    print_result(result, as_json, *labelled(rows, 10))


def _grouped(files: tuple[str, ...], subagents: tuple[str, ...]) -> list[str]:
    """The skills share a line, and so do the subagents: there may be dozens."""
    skills = {file: file.rsplit("/", 2) for file in files if "/skills/" in file}
    many = [file for file in files if file in subagents and len(subagents) > 1]
    lines = [file for file in files if file not in many and file not in skills]
    if skills:
        folders, names = (", ".join(dict.fromkeys(parts[at] for parts in skills.values())) for at in (0, 1))
        lines.append(f"the skills {names} in {folders}")
    folders = ", ".join(dict.fromkeys(file.rpartition("/")[0] for file in many))
    return [*lines, f"{len(many)} subagents in {folders}"] if many else lines
