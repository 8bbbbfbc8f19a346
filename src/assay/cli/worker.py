import math
import os
import signal

import click

from assay.core.errors import AssayError
from assay.report.terminal import one_line


@click.command("worker", epilog="Example: assay server worker --rate 120")
@click.option(
    "--rate",
    metavar="CALLS",
    type=click.FloatRange(0.01, 1_000_000),
    help="Model calls a minute, of all workers together. It stays until it is set again. At first: 600.",
)
@click.option(
    "--send-key-to",
    "key_urls",
    metavar="URL",
    multiple=True,
    help="A --base-url that may get this worker's API key. Any other is called without one.",
)
@click.option(
    "--lease",
    metavar="SECONDS",
    type=click.FloatRange(1, 3600),
    default=20,
    help="Others take over this worker's jobs when it has been silent this long. Default: 20.",
)
def command(rate: float | None, key_urls: tuple[str, ...], lease: float) -> None:
    """Recover the sheets that `assay recover --queue` hands in, until stopped."""
    from assay.data_gate.models import api_address
    from assay.server.workers import ignore_dbos_variables, needing_a_database

    if math.isnan(lease + (rate or 0)):
        raise AssayError("--rate and --lease take a number", "give one, such as 60")
    addresses = {api_address(url, "--send-key-to") for url in key_urls}
    ignore_dbos_variables()
    with needing_a_database("assay server worker") as url:
        from assay.server.workers.worker import Worker
    worker = Worker(url, lease, addresses, lambda line: click.echo(one_line(line), err=True))
    signals: list[int] = []
    if rate is not None:
        worker.rate.set(rate)

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once, which loses no job
        signals.append(number)

    for number in (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")):
        if number and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    worker.serve(lambda: bool(signals))
    os._exit(0)  # Python would wait for the threads of the jobs that were handed back
