"""Builds `approve` and `reject`, which differ only in the answer."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from assay.cli.output import common_options, existing_file, key_option, parse_expiry, print_result, progress
from assay.cli.status import print_status
from assay.cli.team import current_exchange
from assay.code_gate.approve_tests import lists_signers, sign_off_tests
from assay.code_gate.check import check
from assay.core.decision import Decision
from assay.core.outcome import Outcome
from assay.judge.answers import later_answers
from assay.judge.approvals import Approval, approvals_of
from assay.judge.caller import require_a_person
from assay.judge.workspace import workspace_at
from assay.report.terminal import inert, one_line
from assay.report.text import findings_as_text
from assay.tasks.approve import waiting_verdict
from assay.tasks.status import status


def answer_command(name: str, answer: Callable[..., Approval], summary: str) -> click.Command:
    @click.command(name, help=summary, epilog=f'Example: assay {name} --reason "I read the diff"')
    @click.argument("decision", metavar="[ID]", required=False)
    @click.option("--reason", metavar="TEXT", help="Why; it goes on record. At a terminal, Assay asks for it.")
    @key_option
    @click.option("--constraint", "constraints", metavar="TEXT", multiple=True, help="A condition to record.")
    @click.option("--expires", metavar="WHEN", help="Such as 12h, 7d or 2027-01-05. Default: 30d.")
    @common_options
    def command(
        directory: Path,
        /,
        decision: str | None,
        reason: str | None,
        key: Path | None,
        constraints: tuple[str, ...],
        expires: str | None,
        as_json: bool,
        **choice: object,
    ) -> None:
        key = existing_file(directory, key)
        until = parse_expiry(expires)
        require_a_person(name)
        if reason is None and not sys.stdin.isatty():
            raise click.UsageError("Missing option '--reason'.")
        if base := choice.pop("base", None):
            if decision or any(choice.values()):
                raise click.UsageError("--base takes no ID, --answer or --test.")
            if key or lists_signers(str(base), directory):
                reason = reason or _ask_why(name)
                return _sign_off(
                    str(base), directory, as_json, reason=reason, key=key, constraints=constraints, expires=until
                )
            with progress() as report:
                check(directory, base=str(base), progress=report)
        asked = waiting_verdict(directory) if decision is None else _recorded(decision, directory)
        if not as_json and (findings := findings_as_text(asked)):
            click.echo(findings)
        seen = _show_earlier_answers(asked, directory)
        reason = _ask_why(name) if reason is None else reason
        options = {"key": key, "constraints": constraints, "expires": until, "seen": seen, **choice}
        approval = answer(asked.id, directory, reason=reason, **options)
        print_result(approval, as_json, one_line(f"{approval.decision} {approval.summary}"))
        if approval.choice and not as_json:
            print_status(status(directory), as_json)
        elif not as_json:
            has_keys = any(finding.key for receipt in asked.tool_results for finding in receipt.findings)
            is_lasting = has_keys and asked.decision is Outcome.ESCALATE
            when = "in assay check, at a stop and in pre-commit" if is_lasting else "when the same case is run again"
            click.echo(f"It counts {when}, until {approval.expires.astimezone():%Y-%m-%d %H:%M}.")
        return None

    return command


def _recorded(decision: str, directory: Path) -> Decision:
    with workspace_at(directory) as workspace:
        return workspace.decision(decision)


def _show_earlier_answers(asked: Decision, directory: Path) -> set[str]:
    """Returns their ids, except of those that have only just been fetched: the person had not seen these."""
    exchange = current_exchange()
    fetched = {answer.id for answer in exchange.fetched} if exchange else set()
    with workspace_at(directory) as workspace:
        earlier = [answer for answer in approvals_of(workspace.ledger, asked.case_key) if answer.id not in fetched]
        later = later_answers(workspace.stored_decision(asked.id), earlier)
    for answer in (answer for answer in later if not answer.void):
        click.echo(one_line(f"Your answer replaces this one: {answer.summary}"), err=True)
    return {answer.id for answer in earlier}


def _ask_why(verb: str) -> str:
    return str(click.prompt(f"Why do you {verb} this? (Ctrl-C cancels)", err=True))


def _sign_off(base: str, directory: Path, as_json: bool, **answer: Any) -> None:
    sign_off = sign_off_tests(base, directory, **answer)
    print_result(
        structs.asdict(sign_off.approval) | {"file": sign_off.files[0], "files": sign_off.files, "diff": sign_off.diff},
        as_json,
        inert(sign_off.diff),
        one_line(sign_off.approval.summary),
        f"Commit {' and '.join(sign_off.files)} with the change.",
    )
