import sys
from pathlib import Path

import click

from assay.cli.output import FILE, common_options, existing_file, print_json, print_result, reason_option
from assay.core.errors import RefusedError
from assay.core.wording import counted
from assay.records import ledger
from assay.report.terminal import one_line

_SERVER = click.option("--server", metavar="URL", help="Default: ASSAY_SERVER. The token is in ASSAY_TOKEN.")


@click.group("ledger", epilog="Example: assay ledger verify")
def command() -> None:
    """Export, verify or replay the ledger, or hand it to a team's server."""


@command.command(epilog="Example: assay ledger export > ledger.jsonl")
@click.option("--leaves", "as_leaves", is_flag=True, help="Print the Merkle leaves, with a digest for each text.")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@click.pass_obj
def export(directory: Path, as_leaves: bool) -> None:
    """Print every entry as a line of JSON, exactly as it is stored."""
    sys.stdout.buffer.writelines(line + b"\n" for line in ledger.export(directory, as_leaves=as_leaves))
    sys.stdout.buffer.flush()


@command.command(epilog="Example: assay ledger checkpoint > ../checkpoint.txt")
@click.option("--key", metavar="FILE", type=FILE, help="Sign it with this SSH key.")
@common_options
def checkpoint(directory: Path, key: Path | None, as_json: bool) -> None:
    """Print the size and root hash, to keep somewhere else."""
    current = ledger.checkpoint(directory, existing_file(directory, key))
    if as_json:
        print_json(current)
    else:
        click.echo(current.text().encode(), nl=False)


@command.command(epilog="Example: assay ledger verify --checkpoint ../checkpoint.txt")
@click.option("--file", metavar="EXPORT", type=FILE, help="Verify this export, not the project's ledger.")
@click.option("--checkpoint", "kept", metavar="FILE", type=FILE, help="Also require all that this checkpoint saw.")
@common_options
def verify(directory: Path, file: Path | None, kept: Path | None, as_json: bool) -> int:
    """Find an edited, removed or reordered entry."""
    result = ledger.verify_ledger(directory, existing_file(directory, file), existing_file(directory, kept))
    if as_json:
        print_json(result)
    elif result.problem:
        click.echo(f"{click.style('✗ not sound', fg='red')}: {one_line(result.problem)}")
    else:
        signed = f"signed by {one_line(result.signer)}" if result.signer else "unsigned"
        tail = "without a checkpoint, a cut tail can go unseen"
        tail = tail if result.checkpoint is None else f"the first {result.checkpoint:,} match the checkpoint ({signed})"
        click.echo(f"{click.style('✓ sound', fg='green')}: {counted(result.entries, 'entry', 'entries')}; {tail}")
    return 0 if result.ok else RefusedError.exit_code


@command.command(epilog="Example: assay ledger replay")
@common_options
def replay(directory: Path, as_json: bool) -> int:
    """Decide every recorded case again, and report any difference."""
    result = ledger.replay_ledger(directory)
    lines = [one_line(f"{change.id}  changed {change.cause}: {change.detail}") for change in result.differences]
    erased = f"; {result.erased:,} not replayed, because their text was erased" if result.erased else ""
    total = f"{counted(result.decisions, 'decision')} replayed, {len(result.differences):,} different{erased}"
    print_result(result, as_json, *lines, total)
    return RefusedError.exit_code if result.differences else 0


@command.command(epilog='Example: assay ledger erase 3f9c --reason "the output held a password"')
@click.argument("entry_id", metavar="ID")
@reason_option
@common_options
def erase(directory: Path, entry_id: str, reason: str, as_json: bool) -> None:
    """Erase an entry's text and output, and what repeats them."""
    from assay.records import erase as erasing

    result = erasing.erase(entry_id, directory, reason)
    total = f"{counted(result.erased, 'blob')} erased, and text from {counted(result.entries, 'entry', 'entries')}"
    print_result(result, as_json, total, *(f"Not erased: {one_line(place)}" for place in result.remains))


@command.command(epilog="Example: assay ledger push --server https://assay.example.com")
@_SERVER
@common_options
def push(directory: Path, server: str | None, as_json: bool) -> None:
    """Send the new entries to a server, which refuses a changed history."""
    from assay.tasks.team import client

    result = client.push(directory, server)
    lines = [f"{counted(result.sent, 'entry', 'entries')} sent; the server has all {result.size:,} of {result.origin}"]
    if result.waiting_erasures:
        waiting = counted(result.waiting_erasures, "erasure")
        lines.append(f"The server keeps the text of {waiting} until a person's token pushes.")
    print_result(result, as_json, *lines)


@command.command(epilog="Example: assay ledger pull --server https://assay.example.com")
@_SERVER
@common_options
def pull(directory: Path, server: str | None, as_json: bool) -> None:
    """Fetch what people answered to pushed decisions."""
    from assay.tasks.team import client

    result = client.pull(directory, server)
    lines = [*(f"{answer.decision} {answer.summary}" for answer in result.answers), *result.problems]
    print_result(result, as_json, *map(one_line, lines or ["There are no new answers."]))


@command.command(epilog="Example: ASSAY_DATABASE_URL=postgresql://assay@db/assay assay ledger move")
@common_options
def move(directory: Path, as_json: bool) -> None:
    """Copy the local ledger into PostgreSQL, and verify it there."""
    from assay.server.move import move_to_postgres

    result = move_to_postgres(directory)
    if as_json:
        print_json(result)
    else:
        others = f", with {counted(result.others, 'other ledger')}" if result.others else ""
        entries = counted(result.entries, "entry", "entries")
        click.echo(
            f"{click.style('✓ sound', fg='green')}: {entries} of {one_line(result.project)} in PostgreSQL{others}"
        )
        click.echo("The file stays as it was. Commands use the database whenever ASSAY_DATABASE_URL is set.", err=True)
