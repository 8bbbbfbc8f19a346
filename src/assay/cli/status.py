from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from assay.cli.output import common_options, labelled, print_result
from assay.core.wording import counted, listed
from assay.tasks.inbox.item import InboxItem
from assay.tasks.state import Phase
from assay.tasks.status import Status, is_thawed, status

_SHOWN = 8


@click.command("status", epilog="Example: assay status --json")
@common_options
def command(directory: Path, as_json: bool) -> None:
    """Show the phase, what waits for whom, and the next command."""
    print_status(status(directory), as_json)


def print_status(status: Status, as_json: bool) -> None:
    since = f" since {status.since.astimezone():%Y-%m-%d %H:%M}" if status.since else ""
    if not status.frozen:
        phase = f"{status.phase}: {'the tests are thawed' if is_thawed(status) else 'nothing is frozen'}"
    elif status.phase == Phase.FROZEN:
        phase = f"frozen{since}"
    else:
        phase = f"{status.phase}, and frozen"
    rows = {"Phase": phase}
    if status.frozen and status.command:
        rows |= {
            "Sealed": f"{counted(status.frozen_files, 'file')}, and the command `{status.command}`",
            "Baseline": f"{counted(status.tests, 'test')}, {status.red_tests:,} red",
            "Unloadable": _listed(status.unloadable),
        }
    attempts = status.violations
    blocked = "all blocked" if attempts.all_blocked else "not all blocked"
    rows |= {
        "Retries": f"{status.retries} of {status.max_retries} used" if status.retries else "",
        "Violations": f"{attempts.total_attempts:,}, {blocked}: assay log --kind violation"
        if attempts.total_attempts
        else "",
        "CRITICAL": f"too many in a minute: assay show {status.escalation}" if status.escalation else "",
        "Accepted risk": _listed(status.accepted),
        "Changed": _listed(status.changed),
        "Not accepted": "an agent's work, which its next stop judges" if status.unaccepted else "",
        "Last verdict": f"{status.last_outcome} ({status.last_decision})" if status.last_decision else "",
    }
    ending = {
        "Waiting for": {"person": "a person", "agent": "the agent"}.get(status.waiting_for or "", ""),
        "Next": status.next,
    }
    lists = (
        *_rows("Answered", status.answered, len(status.answered)),
        *_rows("To answer", status.waiting, len(status.waiting) + status.more_waiting),
    )
    print_result(status, as_json, *labelled((*rows.items(), *lists, *ending.items()), 14))


def _rows(label: str, items: Sequence[InboxItem], total: int) -> Iterator[tuple[str, str]]:
    for place, item in enumerate(items[:_SHOWN]):
        where = "".join(f" · {part}" for part in (item.branch, "" if item.folder == "." else item.folder) if part)
        yield "" if place else label, f"{item.id[:8]}{where} · {item.question}"
        yield from (("", line) for line in (item.subject, item.answer) if line)
    if total > _SHOWN:
        yield "", f"and {total - _SHOWN:,} more: assay status --json"


def _listed(paths: tuple[str, ...]) -> str:
    return listed(["the whole suite" if path == "." else path for path in paths], most=5)
