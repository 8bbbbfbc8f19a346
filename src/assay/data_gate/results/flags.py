"""Flags what a view leaves for a person to review."""

from collections.abc import Iterator, Mapping
from functools import partial

from msgspec import structs

from assay.core.digest import short_id
from assay.core.wording import listed
from assay.data_gate.answers.questions import Questions
from assay.data_gate.answers.resolver import AFTER_MERGE, Resolution, alias_key, doubt_id, merge_id
from assay.data_gate.answers.scope import BETWEEN_CELLS, is_a_footnote, names_a_value
from assay.data_gate.answers.stored import DROP, ReviewFlag, StoredAnswer
from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.columns import UNREAD
from assay.data_gate.vocabulary import DOUBTS, REASONS, CellState, Origin, Permission, Reason, as_text

_SAID_ELSEWHERE = (Reason.INPUT_UNREAD, *DOUBTS)


class Flagger:
    def __init__(
        self,
        sheet: str,
        batch: str,
        resolution: Resolution,
        questions: Questions,
        answers: Mapping[str, StoredAnswer],
        groups: dict[object, str],
    ) -> None:
        """`groups` keeps the ids of the sheet's groups from one result to the next, since they are slow to make."""
        self._batch = batch
        self._sheet = sheet
        self._resolution = resolution
        self._questions = questions
        self._answers = answers
        self._view = resolution.view
        self._observations = resolution.view.observations
        self._plan = resolution.view.plan
        self._open = [self._view.open_units(level) for level in range(len(self._plan.levels))]
        self._groups = groups

    def flags(self) -> list[ReviewFlag]:
        return sorted(
            (*self._tables(), *self._merges(), *self._doubtful(), *self._unread(), *self._failed()),
            key=lambda flag: flag.row or 0,
        )

    def _unread(self) -> Iterator[ReviewFlag]:
        for name in (name for name in self._plan.fields if name in self._plan.used):
            shown = self._open[self._plan.level_of[name]]
            column = self._view.column(name)
            for unit in column.where_valueless(partial(_is_open, self._plan.fields[name].required)):
                if unit in shown:
                    reason = column[unit].reason
                    message = "it is required, and empty" if reason is Reason.EMPTY else REASONS[reason]
                    yield self._of_a_cell(name, unit, reason, message, self._questions.context(name, unit))

    def _failed(self) -> Iterator[ReviewFlag]:
        """Flags the cell that a person typed last. With none, any cell that the check reads may be the wrong one."""
        view = self._view
        typed = self._resolution.typed
        for check in self._plan.checks:
            for units in view.failures(check):
                values = {name: as_text(view.column(name)[unit].value) for name, unit in units.items()}
                suspects = sorted(units.items(), key=self._resolution.affirmed.__contains__)
                if new := [place for place in suspects if place in typed]:
                    suspects = [max(new, key=lambda place: typed[place].serial)]
                for name, unit in suspects:
                    others = {other: text for other, text in values.items() if other != name}
                    yield self._of_a_cell(
                        name, unit, Reason.CHECK_FAILED, f"this does not hold: {check.rule.text}", others
                    )

    def _of_a_cell(self, name: str, unit: int, reason: Reason, message: str, context: dict[str, str]) -> ReviewFlag:
        reading = self._view.column(name)[unit]
        is_typed = reason is Reason.CHECK_FAILED and reading.origin is Origin.HUMAN
        token = as_text(reading.value) if is_typed else reading.token
        suggestion = self._resolution.suggestions.get((name, unit), reading.suggestion)
        is_locked = self._plan.fields[name].permission is Permission.LOCKED
        is_merged = self._plan.level_of[name] == 0 and unit in self._view.merged
        if (key := (name, reason, token, *context.items())) not in self._groups:
            is_shared = self._batch and names_a_value(self._plan.fields[name], reason, token)
            scope = self._batch if is_shared else (self._sheet, self._observations.hash)
            self._groups[key] = short_id((alias_key(self._plan.name, name, reason, token, context), scope))[:10]
        return ReviewFlag(
            sheet=self._sheet,
            row=self._observations.line(name, unit),
            cell=self._observations.cell(name, unit),
            field=name,
            field_id="" if is_locked else self._observations.field_id(name, unit) + (AFTER_MERGE if is_merged else ""),
            reason=reason,
            message=message,
            token=token,
            context=context,
            suggestion=None if suggestion is None or reading.value is not None else as_text(suggestion),
            group=self._groups[key],
        )

    def _doubtful(self) -> Iterator[ReviewFlag]:
        observations = self._observations
        left_out = {*observations.left_out, *self._resolution.known_footnotes}
        for line, reason in observations.doubtful.items():
            if doubt_id(line) in self._answers or line in left_out:
                continue
            units = {name: observations.unit_at(self._plan.level_of[name], line) for name in observations.columns}
            cells = [self._view.column(name)[unit] for name, unit in units.items() if unit is not None]
            if reason is Reason.STRUCK_ROW and not any(cell.state in UNREAD for cell in cells):
                continue  # a person has answered for each of its cells
            token = BETWEEN_CELLS.join(observations.tokens_in(line))
            total = observations.totals.get(line) if reason is Reason.TOTAL_OR_NOTE else None
            detail = f": {total.figures}" if total and total.figures else ""
            suggestion = DROP if total and total.agrees else None
            group = self._own_group(reason, detail, line if reason is Reason.STRUCK_ROW else suggestion)
            if is_a_footnote(reason, token) and not total:
                key = alias_key(self._plan.name, None, reason, token, {})
                group = short_id((key, self._batch))[:10] if self._batch else self._own_group(key)
            yield ReviewFlag(
                sheet=self._sheet,
                row=line,
                field_id=doubt_id(line),
                reason=reason,
                message=REASONS[reason] + detail,
                token=token,
                suggestion=suggestion,
                group=group,
            )

    def _merges(self) -> Iterator[ReviewFlag]:
        reason = Reason.BUSINESS_MERGE_REQUIRED
        for rows in self._view.same_keys():
            lines = [self._observations.lines[0][unit] for unit in rows]
            if (name := merge_id(lines)) not in self._answers:
                flag = ReviewFlag(
                    sheet=self._sheet,
                    field_id=name,
                    reason=reason,
                    message=f"{REASONS[reason]}: rows {listed([*map(str, lines)], 10)}",
                    token=self._view.key_of(rows[0]),
                    group=self._own_group(name),
                )
                yield from (structs.replace(flag, row=line) for line in lines)

    def _tables(self) -> Iterator[ReviewFlag]:
        for table in (table for table in self._observations.unread if table.id not in self._answers):
            yield ReviewFlag(
                sheet=self._sheet,
                field_id=table.id,
                reason=Reason.UNREAD_TABLE,
                message=f"{self._sheet}: {table.message}",
                group=self._own_group(table.id),
            )

    def _own_group(self, *subject: object) -> str:
        return short_id((self._sheet, self._observations.hash, subject))[:10]


def _is_open(is_required: bool, reading: Reading) -> bool:
    if reading.state is CellState.MISSING:
        return is_required
    return reading.state in UNREAD and reading.reason not in _SAID_ELSEWHERE
