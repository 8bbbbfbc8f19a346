"""Lays out some lines of a result as a table. The other lines cost no work."""

from collections.abc import Collection, Sequence

from msgspec import Struct, structs

from assay.data_gate.answers.stored import ReviewFlag
from assay.data_gate.column_types.base import Reading
from assay.data_gate.parsing.columns import UNREAD
from assay.data_gate.parsing.observations import ancestor
from assay.data_gate.results.result import SheetResult
from assay.data_gate.vocabulary import Origin, SheetStatus, as_text
from assay.server.sheets.words import title_of

SELECTIONS = {
    "open": (SheetStatus.BASELINE_WITH_REVIEW, SheetStatus.RECOVERED_WITH_REVIEW),
    "changed": (SheetStatus.RECOVERED, SheetStatus.RECOVERED_WITH_REVIEW),
}
_KINDS = {
    Origin.PARSER: "plain",
    Origin.RULE_RECOVERED: "rule",
    Origin.AGENT_RECOVERED: "agent",
    Origin.HUMAN: "person",
    Origin.PROFILE_DERIVED: "derived",
}


class Cell(Struct, frozen=True):
    kind: str
    text: str = ""
    was: str = ""  # the token, where the text is something else
    group: str = ""  # that asks about it
    address: str = ""  # in the sheet, unless it is calculated


class GridLine(Struct, frozen=True):
    number: int
    is_first: bool  # of its row
    cells: list[Cell]
    group: str  # that asks about the whole of it


class ResultGrid(Struct, frozen=True):
    titles: list[tuple[str, str]]  # each with its column's letter
    lines: list[GridLine]


def leaves_in(result: SheetResult, selection: str) -> Sequence[int]:
    view = result.view
    last = result.observations.last_level
    if not (wanted := SELECTIONS.get(selection)):
        return view.leaves
    rows = {unit for unit, status in enumerate(result.row_statuses) if status in wanted}
    return [leaf for leaf in view.leaves if ancestor(view.parents, last, leaf, 0) in rows] if rows else []


def leaves_at(result: SheetResult, rows: Collection[int]) -> list[int]:
    last = result.observations.last_level
    return sorted({max(0, result.observations.unit_holding(last, row)) for row in rows})


def grid_of(result: SheetResult, leaves: Sequence[int], flags: Sequence[ReviewFlag]) -> ResultGrid:
    """A value that several lines share is shown on the first of them, as in the sheet."""
    view = result.view
    observations = result.observations
    plan = result.plan
    last = result.observations.last_level
    groups = {(flag.field, flag.row): flag.group for flag in flags}
    lines = []
    before = [-1] * (last + 1)
    for leaf in leaves:
        units = [ancestor(view.parents, last, leaf, level) for level in range(last + 1)]
        cells = []
        for name in result.shown:
            unit = units[level := plan.level_of[name]]
            group = groups.get((name, observations.line(name, unit)), "")
            cell = structs.replace(_cell(view.column(name)[unit], group), address=observations.cell(name, unit) or "")
            cells.append(Cell("plain") if unit == before[level] else cell)
        number = observations.lines[last][leaf]
        lines.append(GridLine(number, units[0] != before[0], cells, groups.get((None, number), "")))
        before = units
    return ResultGrid(
        [(title_of(name, plan.fields[name]), observations.letters.get(name, "")) for name in result.shown], lines
    )


def _cell(reading: Reading, group: str) -> Cell:
    value = reading.value
    token = reading.token.strip()
    text = ("yes" if value else "no") if isinstance(value, bool) else as_text(value)
    if group:
        return Cell("open", text or token or "empty", group=group)
    if reading.state in UNREAD:
        return Cell("unread", token or "unknown")
    if reading.origin is Origin.PROFILE_DERIVED and value is None:
        return Cell("plain")
    if reading.origin in (Origin.PARSER, Origin.PROFILE_DERIVED):
        return Cell(_KINDS[reading.origin], text, token if token != text else "")
    return Cell(_KINDS[reading.origin], text or "no value", token or "empty")
