"""Asks a person about each group that `assay review` finds, at the terminal."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from assay.core.errors import AssayError
from assay.core.wording import counted, listed
from assay.data_gate import review
from assay.data_gate.answers.stored import VERDICTS, ReviewFlag
from assay.data_gate.review_queue import ReviewGroup
from assay.report.recovery import describe_group, places
from assay.report.terminal import one_line

RUN_AGAIN = "Run assay recover again for the result."


class InteractiveReview:
    """Each answer is on record at once, so stopping loses nothing."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._answers = 0

    def run(self, groups: Sequence[ReviewGroup]) -> None:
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
        advice = f" {RUN_AGAIN}" if self._answers else ""
        click.echo(f"\n{counted(self._answers, 'answer')} on record, {left} left.{advice}")

    def _show(self, group: ReviewGroup, count: str) -> None:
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
        if group.can_drop_rows:
            click.echo("  :drop drops the row")

    def _ask(self, group: ReviewGroup, flags: Sequence[ReviewFlag]) -> None:
        is_whole = len(flags) == len(group.flags)
        prompt = " or ".join(VERDICTS.get(group.first.reason, ())) or group.first.field
        where = "" if is_whole else f" in {places(flags, False)}"
        while (group.first.field_id or group.can_drop_rows) and (typed := _prompt(f"{prompt}{where}> ")):
            if typed == ":each" and is_whole and len(parts := group.parts) > 1:
                for part in parts:
                    self._ask(group, part)
                return None
            try:
                taken = self._answer(group, flags, typed)
            except AssayError as error:
                if error.exit_code != AssayError.exit_code:
                    raise
                click.echo(one_line(f"  {error.message}; {error.remedy}".removesuffix("; ")))
            else:
                self._answers += 1
                return click.echo(one_line(f"  → {taken or 'no value'}"))
        return None

    def _answer(self, group: ReviewGroup, flags: Sequence[ReviewFlag], typed: str) -> str | None:
        if typed == ":drop":
            return review.answer(group, None, self._directory, flags=flags, drop=True)
        if typed.startswith(":") and typed != ":blank" and (typed != ":y" or not group.suggestion):
            raise AssayError(f"{typed} does nothing here")
        value = {":y": group.as_typed(group.suggestion or ""), ":blank": None}.get(typed, typed)
        is_a_habit = group.is_a_habit(group.read(value))
        keep = False
        if len(flags) == len(group.flags) and group.can_be_remembered:
            said = _prompt(f"remember it for later {group.profile} sheets? [{'Y/n' if is_a_habit else 'y/N'}] ", "n")
            keep = said.lower() in ("y", "yes") if said else is_a_habit
        return review.answer(group, value, self._directory, flags=flags, remember=keep)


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
