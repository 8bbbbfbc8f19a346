import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from assay.cli.output import json_option, print_json, print_result
from assay.core.errors import AssayError
from assay.core.wording import counted, listed
from assay.report.terminal import one_line

if TYPE_CHECKING:
    from assay.data_gate.answers.stored import ReviewFlag
    from assay.data_gate.review_queue import ReviewGroup

_AGAIN = "Run assay recover again for the result."


@click.command("review", epilog='Example: assay review 3f9c --value "Deluxe King" --remember')
@click.argument("group", metavar="[ID]", required=False)
@click.option("--value", metavar="TEXT", help="The answer to group ID; for rows, merge, apart, keep or drop.")
@click.option("--blank", is_flag=True, help="The answer is that there is no value.")
@click.option("--cell", metavar="CELL", help="Answer for this cell alone, such as E4.")
@click.option("--remember", is_flag=True, help="Keep the answer as an alias for later sheets of its profile.")
@click.option(
    "--accept-suggestions", is_flag=True, help="Confirm every suggestion, or that of group ID, and remember it."
)
@click.option("--list", "as_list", is_flag=True, help="List what is left, and ask nothing.")
@click.option("--aliases", is_flag=True, help="List the remembered answers.")
@click.option("--revoke", metavar="ID", help="Take back an answer and its alias.")
@json_option
@click.pass_obj
def command(
    directory: Path,
    group: str | None,
    value: str | None,
    blank: bool,
    cell: str | None,
    remember: bool,
    accept_suggestions: bool,
    as_list: bool,
    aliases: bool,
    revoke: str | None,
    as_json: bool,
) -> None:
    """Walk through what recovery left for a person."""
    from assay.data_gate import review

    is_answer = value is not None or blank
    if (is_answer or cell or remember) and (group is None or (value is not None) == blank):
        raise AssayError("an answer takes a group's ID, and either --value or --blank", "assay review --list")
    if accept_suggestions and (is_answer or as_list or aliases or revoke is not None):
        raise AssayError(
            "--accept-suggestions is an answer of its own", "read the suggestions first, with assay review --list"
        )
    if revoke is not None:
        review.revoke(revoke, directory)
        return _print({"revoked": revoke}, [f"Revoked {revoke}. {_AGAIN}"], as_json)
    if aliases:
        remembered = review.aliases(directory)
        lines = [
            f'{alias.id}  {alias.profile}, {alias.field} "{alias.token}" → {alias.value or "no value"} ({alias.by})'
            for alias in remembered
        ]
        return _print(remembered, lines or ["There are no aliases."], as_json)
    groups = review.waiting(directory) if group is None else [review.group_named(group, directory)]
    if accept_suggestions:
        return _accept(groups, directory, as_json)
    if is_answer:
        flags = review.cells_named(groups[0], cell) if cell else groups[0].flags
        taken = review.answer(groups[0], value, directory, flags=flags, remember=remember)
        line = f"{counted(len(flags), 'answer')}: {taken or 'no value'}. {_AGAIN}"
        return _print({"id": groups[0].id, "value": taken, "answered": len(flags)}, [line], as_json)
    if as_json:
        return print_json(_as_json(groups))
    return _list(groups) if as_list or not groups else _InteractiveReview(directory).run(groups)


def _accept(groups: "Sequence[ReviewGroup]", directory: Path, as_json: bool) -> None:
    from assay.data_gate import review
    from assay.report.recovery import places, quoted

    accepted = review.accept(groups, directory)
    left = review.waiting(directory)
    lines = [
        f"{group.id}  {places(group.flags, False)}  {group.first.field or 'row'} "
        f"{quoted(group.first.token)} → {group.suggestion}"
        for group in accepted
    ]
    lines.append(f"{counted(len(accepted), 'suggestion')} accepted, {counted(len(left), 'group')} left.")
    lines += [f"{_AGAIN} --revoke ID takes one back."] if accepted else []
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


class _InteractiveReview:
    """Each answer is on record at once, so stopping loses nothing."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._answers = 0

    def run(self, groups: "Sequence[ReviewGroup]") -> None:
        from assay.data_gate import review

        click.echo(
            "Type a value, or Enter to leave it open.  :y takes a suggestion  :each asks by cell  :blank  :q quits"
        )
        current = {group.id: group for group in groups}
        known = 0
        with contextlib.suppress(EOFError):
            for number, name in enumerate([*current], 1):
                if known < self._answers:  # one answer can settle other groups too
                    current = {group.id: group for group in review.waiting(self._directory)}
                    known = self._answers
                if group := current.get(name):
                    self._show(group, f"{number}/{len(groups)}")
                    self._ask(group, group.flags)
        left = counted(len(review.waiting(self._directory)), "group")
        click.echo(
            f"\n{counted(self._answers, 'answer')} on record, {left} left. {_AGAIN if self._answers else ''}".rstrip()
        )

    def _show(self, group: "ReviewGroup", count: str) -> None:
        from assay.report.recovery import describe_group

        click.echo(
            f"\n{click.style(count, bold=True)}  {one_line(group.profile)}  {describe_group(group.flags, False, None)}"
        )
        if group.first.context:
            context = "; ".join(f"{key} {value}" for key, value in group.first.context.items())
            click.echo(one_line(f"  beside it: {context}"))
        if group.field and group.field.choices:
            click.echo(one_line(f"  choices: {listed([*map(str, group.field.choices)], 12)}"))
        if group.first.row and not group.first.field_id:
            click.echo("  the field is locked: correct it in the sheet")

    def _ask(self, group: "ReviewGroup", flags: "Sequence[ReviewFlag]") -> None:
        from assay.data_gate import review
        from assay.data_gate.answers.stored import VERDICTS
        from assay.report.recovery import places

        is_whole = len(flags) == len(group.flags)
        prompt = " or ".join(VERDICTS.get(group.first.reason, ())) or group.first.field
        where = "" if is_whole else f" in {places(flags, False)}"
        while group.first.field_id and (typed := _prompt(f"{prompt}{where}> ")):
            if typed == ":each" and is_whole and len(parts := group.parts) > 1:
                for part in parts:
                    self._ask(group, part)
                return None
            try:
                if typed.startswith(":") and typed != ":blank" and (typed != ":y" or not group.suggestion):
                    raise AssayError(f"{typed} does nothing here")
                value = {":y": group.as_typed(group.suggestion or ""), ":blank": None}.get(typed, typed)
                group.read(value)
                question = f"remember it for later {group.profile} sheets? [y/N] "
                keep = is_whole and group.can_be_remembered and _prompt(question, "n").lower() in ("y", "yes")
                taken = review.answer(group, value, self._directory, flags=flags, remember=keep)
            except AssayError as error:
                if error.exit_code != AssayError.exit_code:
                    raise
                click.echo(one_line(f"  {error.message}; {error.remedy}".removesuffix("; ")))
            else:
                self._answers += 1
                return click.echo(one_line(f"  → {taken or 'no value'}"))
        return None


def _prompt(prompt: str, on_quit: str | None = None) -> str:
    click.echo(f"  {one_line(prompt)}", nl=False)
    line = sys.stdin.readline()
    if not sys.stdin.isatty():
        click.echo(one_line(line.strip()))
    if line and line.strip() != ":q":
        return line.strip()
    if on_quit is None:
        raise EOFError
    return on_quit
