from pathlib import Path

import click
import msgspec
from msgspec import structs

from assay.cli import worker
from assay.cli.failures import until_interrupted
from assay.cli.output import common_options, parse_expiry, print_json, print_result
from assay.core.errors import AssayError
from assay.project.extras import needing
from assay.report.terminal import one_line
from assay.server.team import Team, checked_name
from assay.server.tokens import Token, Tokens


@click.group("server", epilog="Example: assay server start")
def command() -> None:
    """Serve a team: an inbox, sheets, the ledger, and tools for remote agents."""


@command.command(epilog="Example: assay server start --port 8700")
@click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), default=8700, help="Default: 8700. 0 takes a free one."
)
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", help="Where to listen. Default: 127.0.0.1.")
@click.option("--url", metavar="URL", help="The address that people use, if a proxy stands in front.")
@click.option("--project", "others", metavar="NAME=DIR", multiple=True, help="Another project's checkout.")
@click.option(
    "--processes",
    metavar="N",
    type=click.IntRange(1, 256),
    help="The most processes that run agents' tools. Default: one for each core, up to 4.",
)
@common_options
def start(
    directory: Path,
    port: int,
    host: str,
    url: str | None,
    others: tuple[str, ...],
    processes: int | None,
    as_json: bool,
) -> None:
    """Start the server, and print a sign-in link."""
    with needing("server", "assay server start"):
        from assay.server.app import serve

    def on_ready(address: str, links: dict[str, str]) -> None:
        if as_json:
            click.echo(msgspec.json.encode({"url": address, "sign_in": links}))
            return
        for project, link in links.items():
            click.echo(f"Sign in to {one_line(project)}: {link}")
        click.echo(f"Agents connect to {address}/mcp. A link lasts until the server stops; Ctrl-C stops it.", err=True)

    if bad := [pair for pair in others if "=" not in pair]:
        raise AssayError(f"--project {bad[0]}: say where its checkout is", "write it as NAME=DIR")
    team = Team(directory, dict(pair.split("=", 1) for pair in others))
    with until_interrupted():
        serve(team, host, port, url, on_ready, processes)


@command.group(epilog="Example: assay server token create --agent argus")
def token() -> None:
    """Create, list and revoke bearer tokens."""


@token.command(epilog="Example: assay server token create --agent argus --expires 90d")
@click.option("--agent", metavar="NAME", help="For this agent: it may use the tools, and push a ledger.")
@click.option("--person", metavar="NAME", help="For this person: they may sign in, and answer.")
@click.option("--project", metavar="NAME", help="The one project that it opens. Default: this one.")
@click.option("--expires", metavar="WHEN", help="Such as 90d or 2027-01-05. Default: never.")
@common_options
def create(
    directory: Path, agent: str | None, person: str | None, project: str | None, expires: str | None, as_json: bool
) -> None:
    """Print a new token. It is shown this once."""
    if (agent is None) == (person is None):
        raise click.UsageError("Give either --agent NAME or --person NAME.")
    team = Team(directory)
    until = parse_expiry(expires)
    if project and checked_name(project) not in team.projects():
        where = f"It has no checkout unless the server is started with --project {project}=DIR"
        click.echo(one_line(f"{project} is a new project. {where}."), err=True)
    created, secret = Tokens(team).create(
        project or team.default_project, "person" if agent is None else "agent", agent or person or "", until
    )
    if as_json:
        print_json(structs.asdict(created) | {"token": secret}, exact=True)
    else:
        use = "Send it as Authorization: Bearer TOKEN" if agent else "Paste it into the server's sign-in page"
        click.echo(secret)
        click.echo(f"{_line(created)}\n{use}. It cannot be shown again.", err=True)


@token.command("list", epilog="Example: assay server token list")
@common_options
def list_(directory: Path, as_json: bool) -> None:
    """Show who has a token, and whether it still counts."""
    tokens = Tokens(Team(directory)).listed()
    print_result(tokens, as_json, "\n".join(map(_line, tokens)) or "There are no tokens.")


@token.command(epilog="Example: assay server token revoke 3f9c")
@click.argument("token_id", metavar="ID")
@common_options
def revoke(directory: Path, token_id: str, as_json: bool) -> None:
    """End a token and its sign-ins, at once."""
    revoked = Tokens(Team(directory)).revoke(token_id)
    print_result(revoked, as_json, _line(revoked))


command.add_command(worker.command)


def _line(token: Token) -> str:
    until = f", until {token.expires:%Y-%m-%d}" if token.expires else ""
    holder = f"{token.role} {token.name} of {token.project}"
    return one_line(f"{token.id}  {token.status:7}  {holder}, since {token.created:%Y-%m-%d}{until}")
