from pathlib import Path

import click

from assay.cli.output import common_options, one_of, print_decision, progress, reason_option
from assay.cli.status import print_status
from assay.core.outcome import Outcome
from assay.records.ledger import show
from assay.tasks.state import TRIAGE
from assay.tasks.triage import decision_for_a_person, pauses_the_run, triage


@click.command("triage", epilog='Example: assay triage test-data --reason "order.json has the old tax rate"')
@click.argument("kind", metavar="KIND", type=one_of(TRIAGE))
@reason_option
@click.option("--test", "tests", metavar="NAME", multiple=True, help="For spec: the test in question.")
@common_options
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
    if decision_id := decision_for_a_person(kind, status):
        return print_decision(show(decision_id, directory), as_json)
    print_status(status, as_json)
    return Outcome.HOLD.exit_code if pauses_the_run(kind, directory) else 0
