import codecs
from pathlib import Path
from typing import Any

import click

from assay.cli.output import (
    FILE,
    common_options,
    existing_file,
    format_option,
    print_decision,
    print_report,
    progress,
    timeout_option,
)
from assay.code_gate.message.statement import MAX_MESSAGE_LENGTH
from assay.core.errors import AssayError
from assay.tasks.verify import verify

affected_option = click.option("--affected", is_flag=True, help="Run only the tests that the change can reach.")
strength_option = click.option(
    "--strength", is_flag=True, help="Also mutate the changed lines, and list what the tests miss."
)
budget_option = click.option(
    "--budget",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Time for --strength, which it implies. Default: 60.",
)
message_option = click.option(
    "--message", metavar="FILE", type=FILE, help="Also check what this closing message says (- for stdin)."
)


def read_message(directory: Path, name: Path | None) -> str | None:
    if name is None:
        return None
    most = 4 * MAX_MESSAGE_LENGTH  # bytes
    with click.open_file("-" if name == Path("-") else str(existing_file(directory, name)), "rb") as stream:
        data: bytes = stream.read(most + 1)
    if len(data) > most:
        raise AssayError(f"the message is longer than the limit of {MAX_MESSAGE_LENGTH:,} characters", "shorten it")
    is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes it
    try:
        return data.decode("utf-16" if is_utf_16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise AssayError(f"the message is not UTF-8 text, at byte {error.start:,}", "save it as UTF-8") from None


@click.command("verify", epilog="Example: assay verify --json")
@message_option
@affected_option
@strength_option
@budget_option
@timeout_option
@format_option
@common_options
def command(directory: Path, /, message: Path | None, form: str, as_json: bool, **options: Any) -> int:
    """Judge the work against the freeze; a pass closes the task."""
    said = read_message(directory, message)
    with progress() as report:
        decision = verify(directory, message=said, progress=report, **options)
    return print_decision(decision, as_json) if form == "text" else print_report(directory, decision.id, form)
