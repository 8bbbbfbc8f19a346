import sys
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
from assay.cli.team import current_exchange
from assay.cli.verify import affected_option, budget_option, message_option, read_message, strength_option
from assay.code_gate.change import MAX_PATCH, NothingToJudgeError
from assay.code_gate.check import check
from assay.core.errors import AssayError
from assay.report.terminal import one_line


@click.command("check", epilog="Example: assay check --base main")
@click.option("--base", metavar="REV", help="The trusted revision. Default: the merge base with the default branch.")
@click.option("--patch", metavar="FILE", type=FILE, help="Judge this patch (- for stdin), on a copy.")
@click.option("--if-changed", is_flag=True, help="Exit 0, and decide nothing, if there is no change to judge.")
@message_option
@affected_option
@strength_option
@budget_option
@timeout_option
@format_option
@common_options
def command(
    directory: Path,
    /,
    patch: Path | None,
    message: Path | None,
    if_changed: bool,
    form: str,
    as_json: bool,
    **options: Any,
) -> int:
    """Judge a finished change, with no set-up."""
    if patch == message == Path("-"):
        raise AssayError("--patch and --message cannot both read stdin", "put one of them in a file")
    said = read_message(directory, message)
    text = None
    if patch == Path("-"):
        text = sys.stdin.buffer.read(MAX_PATCH + 1)
    elif file := existing_file(directory, patch):
        with file.open("rb") as stream:
            text = stream.read(MAX_PATCH + 1)
    try:
        with progress() as report:
            decision = check(directory, patch=text, message=said, progress=report, **options)
    except NothingToJudgeError as error:
        if not if_changed:
            raise
        click.echo(one_line(error.message), err=True)
        return 0
    if exchange := current_exchange():
        decision = exchange.with_its_answer(decision)
    if form != "text":
        return print_report(directory, decision.id, form, is_fresh=patch is None)
    return print_decision(decision, as_json)
