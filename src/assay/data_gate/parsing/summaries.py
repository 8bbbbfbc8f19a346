"""A tab that only sums up the others. Read as records, or asked about each week, it would be in the way."""

import re
from collections.abc import Sequence
from decimal import Decimal

from msgspec import structs

from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import column_type_of
from assay.data_gate.parsing.blocks import UnreadTable
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.table import Table
from assay.data_gate.parsing.totals import NO_CHANCE
from assay.data_gate.values.numbers import tidy
from assay.data_gate.vocabulary import as_text

_NAME = re.compile(
    r"\W*(?:summary|(?:grand )?total(?:s|e|es|en)?|totaux|overview|recap|zusammenfassung|übersicht|summen?|gesamt"
    r"|résumé|récap(?:itulatif)?|synthèse|resumen|resumo|riepilogo|overzicht|итоги?|сводка|(?:汇总|匯總|集計)表?|[合总總][计計])[\W\d]*",
    re.IGNORECASE,
)


def observe(tables: Sequence[Table]) -> list[Observations]:
    """Observes each table of one file."""
    observed = list(map(Observations, tables))
    named = {at for at, table in enumerate(tables) if _is_named_so(table.tab)}
    records = [each for at, each in enumerate(observed) if at not in named]
    if not records or not (named or tables[0].unread):
        return observed
    changed = {}
    for at in named:
        sums = {name: _sum(observed[at : at + 1], name) for name in _amounts(observed[at])}
        differences = [
            _both(name, figure, records) for name, figure in sums.items() if figure and figure != _sum(records, name)
        ]
        if any(sums.values()):
            changed[at] = structs.replace(tables[at], summary="; ".join(differences))
    unread = [table for table in tables[0].unread if table.tab == tables[0].tab or not _agrees(table, records)]
    if len(unread) < len(tables[0].unread):
        summaries = tuple(dict.fromkeys(table.tab or "" for table in tables[0].unread if table not in unread))
        changed[0] = structs.replace(changed.get(0, tables[0]), unread=unread, summaries=summaries)
    return [Observations(changed[at]) if at in changed else each for at, each in enumerate(observed)]


def _agrees(table: UnreadTable, records: Sequence[Observations]) -> bool:
    """Says whether each of its columns of amounts adds up to the rows that were read. If not, it notes both figures."""
    is_named = _is_named_so(table.tab)
    if table.is_whole and not is_named:
        return False
    figures = {}
    for name in _amounts(records[0]):
        cells = table.amounts.get(name, ())
        readings = map(column_type_of(records[0].plan.fields[name], cells).read, cells)
        if values := [Decimal(reading.value) for reading in readings if isinstance(reading.value, int | Decimal)]:
            has_a_total = len(values) > 1 and values[-1] == sum(values[:-1])
            figures[name] = (
                values[-1] if has_a_total and sum(values) != _sum(records, name) else sum(values, Decimal(0))
            )
    differences = [_both(name, figure, records) for name, figure in figures.items() if figure != _sum(records, name)]
    if is_named:
        table.figures = "; ".join(differences)
    return bool(figures) and not differences and (is_named or max(map(abs, figures.values())) >= NO_CHANCE)


def _is_named_so(tab: str | None) -> bool:
    return _NAME.fullmatch(tab or "") is not None


def _amounts(observations: Observations) -> list[str]:
    types = observations.column_types
    return [name for name in types if types[name].is_amount and types[name].field.type is not Type.PERCENT]


def _sum(tabs: Sequence[Observations], name: str) -> Decimal:
    return sum((tab.sums[name].of(range(tab.length)) for tab in tabs if name in tab.sums), Decimal(0))


def _both(name: str, figure: Decimal, records: Sequence[Observations]) -> str:
    others = as_text(tidy(_sum(records, name)))
    return f"{name} comes to {as_text(tidy(figure))} on this tab, and the other tabs add up to {others}"
