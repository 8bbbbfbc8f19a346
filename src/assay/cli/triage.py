from pathlib import Path

import click

from assay.cli.output import json_option, print_decision, progress, reason_option
from assay.cli.status import print_status
from assay.core.outcome import Outcome
from assay.guard.supervision import supervised
from assay.records.ledger import show
from assay.tasks.state import TRIAGE, Event, Phase
from assay.tasks.triage import triage


@click.command("triage", epilog='Example: assay triage test-data --reason "order.json has the old tax rate"')
@click.argument("kind", metavar="KIND", type=click.Choice([kind.value for kind in TRIAGE], case_sensitive=False))
@reason_option
@click.option("--test", "tests", metavar="NAME", multiple=True, help="For spec: the test in question.")
@json_option
@click.pass_obj
def command(directory: Path, kind: str, reason: str, tests: tuple[str, ...], as_json: bool) -> int:
    """Say why the tests do not pass: the agent's honest way out.

    \b
    code         stay frozen, fix it and try again
    environment  stay frozen, and wait for a person to repair it
    question     stay frozen, and wait for a person's answer
    test-data    thaw the tests; a person reviews every change to them
    spec         stay frozen, and ask a person whether the specification is wrong
    """
    with progress() as report:
        status = triage(kind, directory, reason=reason, tests=tests, progress=report)
    needs_a_person = kind != Event.CODE and (kind != Event.TEST_DATA or status.phase != Phase.FIXING_TESTS)
    if needs_a_person and status.last_decision:
        return print_decision(show(status.last_decision, directory), as_json)
    print_status(status, as_json)
    return Outcome.HOLD.exit_code if supervised(directory) and kind not in (Event.CODE, Event.TEST_DATA) else 0
