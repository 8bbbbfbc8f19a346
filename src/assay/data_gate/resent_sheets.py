"""A file that is sent again keeps a person's answers for the rows that have not changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from assay.core.digest import short_id
from assay.data_gate.answers.resolver import AFTER_MERGE, DROPPED, doubt_id, merge_id
from assay.data_gate.answers.stored import AnswerStore, LastSent, SheetAnswers, StoredAnswer
from assay.data_gate.answers.view import View
from assay.data_gate.parsing.observations import Observations, ancestors
from assay.data_gate.results.result import SheetResult
from assay.ledger.transaction import Transaction


def carry_over(store: AnswerStore, transaction: Transaction, file: str, observations: Observations, place: str) -> None:
    last = store.get(LastSent, _name(file, observations))
    if last.observation_hash in ("", observations.hash):
        return
    if not (earlier := store.get(SheetAnswers, last.observation_hash).answers_in(last.place)):
        return
    record = store.get(SheetAnswers, observations.hash)
    carried = {
        name: earlier[old]
        for name, old in _renamed(observations, _same_rows(observations, last.rows))
        if old in earlier
    }
    if carried:
        store.put(transaction, record.with_answers(place, carried | record.answers_in(place)), observations.hash)


def note_as_sent(store: AnswerStore, transaction: Transaction, file: str, result: SheetResult, place: str) -> None:
    observations = result.observations
    name = _name(file, observations)
    last = store.get(LastSent, name)
    rows = last.rows if last.observation_hash == observations.hash else {}
    lines = {flag.row for flag in result.flags if flag.row}
    if answers := store.get(SheetAnswers, observations.hash).answers_in(place):
        lines.update(_answered_lines(observations, answers))
    sent = LastSent(
        observation_hash=observations.hash, place=place, rows=rows | _digests(observations, lines - rows.keys())
    )
    if sent != last:
        store.put(transaction, sent if sent.rows or observations.unread else LastSent(), name)


def note_a_change(store: AnswerStore, transaction: Transaction, file: str, result: SheetResult, place: str) -> None:
    """Notes the row of a changed value too, unless the file has been sent again since."""
    if store.get(LastSent, _name(file, result.observations)).observation_hash in ("", result.observations.hash):
        note_as_sent(store, transaction, file, result, place)


def _name(file: str, observations: Observations) -> str:
    return short_id((file, observations.tab, observations.plan.name))


def _answered_lines(observations: Observations, answers: Mapping[str, StoredAnswer]) -> Iterator[int]:
    places = (observations.find(name.removesuffix(AFTER_MERGE).removesuffix(DROPPED)) for name in answers)
    yield from (observations.line(*place) for place in places if place)
    yield from (line for line in observations.doubtful if doubt_id(line) in answers)
    yield from (observations.lines[0][unit] for rows in View(observations).same_keys() for unit in rows)


def _digests(observations: Observations, lines: Iterable[int]) -> dict[int, str]:
    """Digests what each line says, together with the rows and segments that hold it."""
    numbers = sorted(lines)
    leaves = [observations.unit_holding(observations.last_level, line) for line in numbers]
    units = ancestors(observations.parents, leaves)
    tokens = (
        [column.readings[column.codes[unit]].token for unit in units[observations.plan.level_of[name]]]
        for name, column in sorted(observations.columns.items())
    )
    return dict(zip(numbers, map(short_id, zip(*tokens, strict=True)), strict=True))


def _same_rows(observations: Observations, before: Mapping[int, str]) -> dict[int, int]:
    """Maps row numbers to those in the earlier sheet. Equal rows are matched only if there are as many as before."""
    old: dict[str, list[int]] = defaultdict(list)
    new: dict[str, list[int]] = defaultdict(list)
    for lines, digests in ((old, before), (new, _digests(observations, observations.lines[-1]))):
        for line in sorted(digests):
            lines[digests[line]].append(line)
    alike = (zip(new[digest], lines, strict=True) for digest, lines in old.items() if len(new[digest]) == len(lines))
    return {line: was for pairs in alike for line, was in pairs}


def _renamed(observations: Observations, moved: Mapping[int, int]) -> Iterator[tuple[str, str]]:
    """Yields each name under which an answer may be stored, with that name in the earlier sheet."""
    for line, was in moved.items():
        yield doubt_id(line), doubt_id(was)
        yield from (
            (f"{name}@{line}{end}", f"{name}@{was}{end}") for name in observations.columns for end in ("", DROPPED)
        )
    for rows in View(observations).same_keys():
        lines = [observations.lines[0][unit] for unit in rows]
        if all(line in moved for line in lines):
            yield merge_id(lines), merge_id([moved[line] for line in lines])
            for name in observations.columns:
                yield f"{name}@{lines[0]}{AFTER_MERGE}", f"{name}@{moved[lines[0]]}{AFTER_MERGE}"
    yield from ((table.id, table.id) for table in observations.unread)
