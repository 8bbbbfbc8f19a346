"""The options that commands share, and the printing of results and progress."""

import contextlib
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from assay.core.claims import Trigger
from assay.core.decision import Decision
from assay.core.errors import AssayError
from assay.project.dates import read_date
from assay.project.documents import MAX_DOCUMENT, Document
from assay.project.process import LiveLine, Progress
from assay.project.redaction import hide_secrets_in_json
from assay.report.terminal import one_line
from assay.report.text import as_text

if TYPE_CHECKING:
    from assay.alignment.score import RequirementRow

# Each format names the module of assay.report that renders it.
FORMATS = {"markdown": "markdown", "html": "page", "adr": "adr", "sarif": "sarif"}

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)
# The name is passed on as it was typed, unchecked. The type makes shells complete it.
FILE_NAME = click.Path(readable=False, allow_dash=True)


def _without_json(ctx: click.Context, _: click.Parameter, form: str) -> str:
    if ctx.params["as_json"] and form != "text":
        raise AssayError(f"--json and --format {form} exclude each other", "take the JSON; then assay show ID --format")
    return form


format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", *FORMATS]),
    default="text",
    callback=_without_json,
    help="For a terminal, a pull request, a browser, a decision record or code scanning.",
)
reason_option = click.option("--reason", metavar="TEXT", required=True, help="Why; it goes on record.")
timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    help="Give up on a run of the tests after this long.",
)
held_out_option = click.option(
    "--held-out",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="More tests, kept outside the project.",
)
agent_option = click.option("--agent", metavar="NAME", help="Who this is. Default: ASSAY_AGENT.")
trigger_option = click.option(
    "--trigger",
    "triggers",
    metavar="NAME",
    type=click.Choice([trigger.value for trigger in Trigger]),
    multiple=True,
    help="A matter that needs a person, such as production_release.",
)
key_option = click.option("--key", metavar="FILE", type=PATH, help="Sign with this SSH key.")

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LOG_EVERY = 10.0

T = TypeVar("T")


def common_options(command: Callable[..., T]) -> Callable[..., T]:
    """Gives a command the folder that -C names as its first argument, and --json as `as_json`."""
    # It is eager, so that --format can see it.
    json_option = click.option("--json", "as_json", is_flag=True, is_eager=True, help="Print JSON.")
    return json_option(click.pass_obj(command))


def one_of(names: Iterable[str]) -> "click.Choice[str]":
    """Accepts strings or the members of a string enum, in any case."""
    return click.Choice(list(map(str, names)), case_sensitive=False)


def print_json(value: object, *, exact: bool = False) -> None:
    """Redacts secrets, unless the value must be `exact`, as a sheet's rows or a new token must."""
    encoded = msgspec.json.Encoder(decimal_format="number").encode(value)
    click.echo(msgspec.json.format(encoded if exact else hide_secrets_in_json(encoded)))


def print_result(value: object, as_json: bool, *lines: str) -> None:
    if as_json:
        print_json(value)
    else:
        click.echo("\n".join(lines))


def labelled(rows: Iterable[tuple[str, str | None]], width: int) -> list[str]:
    """Lays out labels and values in two columns, leaving out the rows that have no value."""
    return [click.style(label.ljust(width), bold=True) + one_line(value) for label, value in rows if value]


def print_decision(decision: Decision, as_json: bool) -> int:
    if as_json:
        print_json(decision)
    else:
        click.echo(as_text(decision))
    return decision.decision.exit_code


def print_report(
    directory: Path,
    decision: str,
    form: str,
    *,
    is_fresh: bool = True,
    matrix: "Sequence[RequirementRow] | None" = None,
) -> int:
    """Prints a recorded decision and returns its exit code. `is_fresh` says that the files are still those judged."""
    from assay.report.load import load_report

    report = load_report(decision, directory, is_fresh=is_fresh, matrix=matrix if form == "html" else ())
    # As bytes: a report is UTF-8, whatever the terminal's encoding is.
    click.echo(import_module(f"assay.report.{FORMATS[form]}").render(report).encode(errors="replace"))
    return report.decision.decision.exit_code


def existing_file(directory: Path, name: Path | None) -> Path | None:
    """Looks for a relative name in the -C folder, as git does, and then in the current folder."""
    if name is None:
        return None
    for path in (directory / name.expanduser(), name):
        if path.exists():
            return path
    raise AssayError(f"{name} does not exist", "check the name")


def read_document(directory: Path, name: str) -> Document:
    if name == "-":
        return Document(sys.stdin.buffer.read(MAX_DOCUMENT + 1), "stdin")
    try:
        with (existing_file(directory, Path(name)) or directory).open("rb") as file:
            return Document(file.read(MAX_DOCUMENT + 1), name)
    except OSError as error:
        raise AssayError(f"cannot read {name[:200]}: {error.strerror}", "name a YAML or JSON file") from None


def parse_expiry(written: str | None) -> datetime | None:
    if not written:
        return None
    try:
        if span := re.fullmatch(r"(\d+) ?([smhdw])", written.strip().lower()):
            return datetime.now(UTC) + timedelta(**{_UNITS[span[2]]: int(span[1])})
        typed = written.strip() if ":" in written else read_date(written).isoformat()
        return datetime.fromisoformat(typed).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise AssayError(f"--expires is not a time: {error}", "a span such as 12h or 7d will do too") from None


@contextlib.contextmanager
def progress() -> Iterator[Progress]:
    """On a terminal, a `LiveLine` keeps changing. A log gets a line for each step, and then one now and again."""
    is_terminal = sys.stderr.isatty()
    wipe = "\r\x1b[K" if is_terminal else ""
    started = shown = time.monotonic()
    step = ""

    def report(message: str) -> None:
        nonlocal shown, step
        now = time.monotonic()
        if is_terminal and isinstance(message, LiveLine):
            line = one_line(f"{message} ({now - started:.0f} s)", shutil.get_terminal_size().columns - 1)
            click.echo(wipe + line, err=True, nl=False)
        elif message.partition(":")[0] != step or now - shown >= _LOG_EVERY:
            click.echo(wipe + one_line(message), err=True)
            shown = now
            step = message.partition(":")[0]

    try:
        yield report
    finally:
        click.echo(wipe, err=True, nl=False)
