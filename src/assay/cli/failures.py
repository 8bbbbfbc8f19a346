"""The one place where an exception becomes a message and an exit code."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

import click

from assay.core.errors import AssayError, StorageError
from assay.project.platforms import output_encoding
from assay.project.redaction import hide_secrets, learn
from assay.report.terminal import inert

_SIGNALLED = 128


def report_failures(action: Callable[[], int | None]) -> int:
    learn(os.environ)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=output_encoding(), errors="replace")
    # These end the run as Ctrl-C does, so that the same clean-up happens.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and (name != "SIGHUP" or signal.getsignal(getattr(signal, name)) != signal.SIG_IGN):
            signal.signal(getattr(signal, name), _interrupt)
    try:
        return action() or 0
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        click.echo(inert(usage.getvalue()), err=True, nl=False)
        return AssayError.exit_code
    except AssayError as error:
        _print_error(error.message, error.remedy)
        return error.exit_code
    except UnicodeEncodeError as error:
        _print_error(f"{error.object[:100]!a} is not UTF-8 text", "write or rename it in UTF-8")
        return AssayError.exit_code
    except _Interrupted as interruption:
        _print_error("interrupted; nothing was decided")
        return _SIGNALLED + int(interruption.args[0])
    except Exception as error:
        _print_error(f"Assay itself failed: {type(error).__name__}: {error} (traceback: {_log_traceback()})")
        return StorageError.exit_code


class _Interrupted(BaseException):
    pass


def until_interrupted() -> contextlib.AbstractContextManager[None]:
    """Lets a signal end a command without an error, where that is its usual end."""
    return contextlib.suppress(_Interrupted)


def _interrupt(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # an impatient second one must not cut the clean-up short
    raise _Interrupted(number)


def _print_error(message: str, remedy: str = "") -> None:
    click.echo(f"{click.style('assay:', fg='red', bold=True)} {inert(message)}", err=True)
    if remedy:
        click.echo(f"  → {inert(remedy)}", err=True)


def _log_traceback() -> str:
    import tempfile
    import traceback

    try:
        descriptor, path = tempfile.mkstemp(prefix="assay-", suffix=".log")
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(hide_secrets(traceback.format_exc()))
    except OSError:
        return "could not be written"
    return path
