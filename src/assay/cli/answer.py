"""Builds `approve` and `reject`, which differ only in the answer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from assay.cli.output import common_options, existing_file, key_option, parse_expiry, print_result, reason_option
from assay.cli.status import print_status
from assay.judge.approvals import Approval
from assay.report.terminal import inert, one_line
from assay.tasks.approve import counts
from assay.tasks.status import status


def answer_command(name: str, answer: Callable[..., Approval], summary: str) -> click.Command:
    @click.command(
        name, help=summary, epilog=f'Example: assay {name} 3f9c --reason "I read the diff" --key ~/.ssh/id_ed25519'
    )
    @click.argument("decision", metavar="ID", required=name != "approve")
    @reason_option
    @key_option
    @click.option("--constraint", "constraints", metavar="TEXT", multiple=True, help="A condition to record.")
    @click.option("--expires", metavar="WHEN", help="Such as 12h, 7d or 2027-01-05. Default: 30d.")
    @common_options
    def command(
        directory: Path,
        /,
        decision: str | None,
        reason: str,
        key: Path | None,
        constraints: tuple[str, ...],
        expires: str | None,
        as_json: bool,
        **choice: object,
    ) -> None:
        key = existing_file(directory, key)
        until = parse_expiry(expires)
        if base := choice.pop("base", None):
            if decision or any(choice.values()):
                raise click.UsageError("--base takes no ID, --answer or --test.")
            return _sign_off(
                str(base), directory, as_json, reason=reason, key=key, constraints=constraints, expires=until
            )
        if decision is None:
            raise click.UsageError("Give a decision's ID, or --base REV.")
        approval = answer(decision, directory, reason=reason, key=key, constraints=constraints, expires=until, **choice)
        print_result(approval, as_json, one_line(f"{approval.decision} {approval.summary}"))
        if not counts(approval, directory):
            click.echo(
                "warning: assay check will not accept this; it takes only a key"
                " that the base's assay.toml lists under [people] allowed_signers",
                err=True,
            )
        elif approval.choice and not as_json:
            print_status(status(directory), as_json)
        elif not as_json:
            click.echo(
                f"It counts when the same case is run again, until {approval.expires.astimezone():%Y-%m-%d %H:%M}."
            )
        return None

    return command


def _sign_off(base: str, directory: Path, as_json: bool, **answer: Any) -> None:
    from assay.code_gate.approve_tests import sign_off_tests

    sign_off = sign_off_tests(base, directory, **answer)
    print_result(
        structs.asdict(sign_off.approval) | {"file": sign_off.file, "diff": sign_off.diff},
        as_json,
        inert(sign_off.diff),
        one_line(sign_off.approval.summary),
        f"Commit {sign_off.file} with the change.",
    )
