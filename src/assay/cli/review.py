from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli.output import common_options, print_json, print_result
from assay.core.errors import AssayError
from assay.core.wording import counted
from assay.report.terminal import one_line

if TYPE_CHECKING:
    from assay.data_gate.review_queue import ReviewGroup


@click.command("review", epilog='Example: assay review 3f9c --value "Deluxe King" --remember')
@click.argument("group", metavar="[ID]", required=False)
@click.option("--value", metavar="TEXT", help="The answer to group ID; for rows, merge, apart, keep or drop.")
@click.option("--blank", is_flag=True, help="The answer is that there is no value.")
@click.option("--drop", is_flag=True, help="Drop the row of a struck-out cell.")
@click.option("--cell", metavar="CELL", help="Answer for this cell alone, such as E4.")
@click.option("--remember", is_flag=True, help="Keep the answer as an alias for later sheets of its profile.")
@click.option(
    "--accept-suggestions", is_flag=True, help="Confirm every suggestion, or that of group ID, and remember it."
)
@click.option("--except", "declined", metavar="ID", multiple=True, help="Leave this group's suggestion a question.")
@click.option("--list", "as_list", is_flag=True, help="List what is left, and ask nothing.")
@click.option("--aliases", is_flag=True, help="List the remembered answers.")
@click.option("--revoke", metavar="ID", help="Take back an answer and its alias.")
@click.option("--undo", is_flag=True, help="Take back your own last answer.")
@common_options
def command(
    directory: Path,
    group: str | None,
    value: str | None,
    blank: bool,
    drop: bool,
    cell: str | None,
    remember: bool,
    accept_suggestions: bool,
    declined: tuple[str, ...],
    as_list: bool,
    aliases: bool,
    revoke: str | None,
    undo: bool,
    as_json: bool,
) -> None:
    """Walk through what recovery left for a person."""
    from assay.cli.review_prompt import RUN_AGAIN, InteractiveReview
    from assay.data_gate import review, withdrawal

    is_answer = value is not None or blank or drop
    if (is_answer or cell or remember) and (group is None or sum((value is not None, blank, drop)) != 1):
        raise AssayError("an answer takes a group's ID, and either --value or --blank or --drop", "assay review --list")
    if accept_suggestions and (is_answer or as_list or aliases or revoke is not None):
        raise AssayError(
            "--accept-suggestions is an answer of its own", "read the suggestions first, with assay review --list"
        )
    if declined and not accept_suggestions:
        raise AssayError("--except goes with --accept-suggestions", "add that, or leave it out")
    if undo:
        if group or accept_suggestions or as_list or aliases or revoke is not None:
            raise AssayError("--undo takes nothing else", "to take back another answer, use --revoke ID")
        return _undo(directory, as_json)
    if revoke is not None:
        withdrawal.revoke(revoke, directory)
        return _print({"revoked": revoke}, [f"Revoked {revoke}. {RUN_AGAIN}"], as_json)
    if aliases:
        remembered = review.aliases(directory)
        lines = [
            f'{alias.id}  {alias.profile}, {alias.field} "{alias.token}" → {alias.value or "no value"} ({alias.by})'
            for alias in remembered
        ]
        return _print(remembered, lines or ["There are no aliases."], as_json)
    groups = review.waiting(directory) if group is None else [review.group_named(group, directory)]
    if accept_suggestions:
        return _accept(groups, [review.group_named(name, directory) for name in declined], directory, as_json)
    if is_answer:
        flags = review.cells_named(groups[0], cell) if cell else groups[0].flags
        taken = review.answer(groups[0], value, directory, flags=flags, remember=remember, drop=drop)
        line = f"{counted(len(flags), 'answer')}: {taken or 'no value'}. {RUN_AGAIN}"
        return _print({"id": groups[0].id, "value": taken, "answered": len(flags)}, [line], as_json)
    if as_json:
        return print_json(_as_json(groups))
    return _list(groups) if as_list or not groups else InteractiveReview(directory).run(groups)


def _undo(directory: Path, as_json: bool) -> None:
    from assay.cli.review_prompt import RUN_AGAIN
    from assay.data_gate import withdrawal

    if not (last := withdrawal.last_step(directory)):
        raise AssayError("you have no answer to undo", "assay log --kind review lists earlier ones, for --revoke ID")
    step = withdrawal.undo(last[0], directory)
    what = counted(step.suggestions, "suggestion") if step.suggestions else f"the answer to {step.group}"
    _print({"undone": step.group}, [f"Undid {what}. {RUN_AGAIN}"], as_json)


def _accept(groups: "Sequence[ReviewGroup]", declined: "Sequence[ReviewGroup]", directory: Path, as_json: bool) -> None:
    from assay.cli.review_prompt import RUN_AGAIN
    from assay.data_gate import review
    from assay.report.recovery import places, quoted

    accepted = review.accept([group for group in groups if group not in declined], directory, declined=declined)
    left = review.waiting(directory)
    lines = [
        f"{group.id}  {places(group.flags, False)}  {group.first.field or 'row'} "
        f"{quoted(group.first.token)} → {group.suggestion}"
        for group in accepted
    ]
    lines.append(f"{counted(len(accepted), 'suggestion')} accepted, {counted(len(left), 'group')} left.")
    lines += [f"{RUN_AGAIN} --revoke ID takes one back, and --undo all."] if accepted else []
    _print({"accepted": _as_json(accepted), "waiting": _as_json(left)}, lines, as_json)


def _as_json(groups: "Sequence[ReviewGroup]") -> list[dict[str, object]]:
    return [{"id": group.id, "profile": group.profile, "flags": group.flags} for group in groups]


def _print(value: object, lines: Sequence[str], as_json: bool) -> None:
    print_result(value, as_json, *map(one_line, lines))


def _list(groups: "Sequence[ReviewGroup]") -> None:
    from assay.report.recovery import describe_group

    click.echo(
        "\n".join(f"{group.id}  {describe_group(group.flags, False)}" for group in groups)
        or "Nothing is left to review."
    )
