"""A file that is sent again keeps a person's answers for the rows that have not changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from assay.core.digest import short_id
from assay.data_gate.answers.resolver import AFTER_MERGE, doubt_id, merge_id
from assay.data_gate.answers.stored import AnswerStore, LastSent, SheetAnswers, StoredAnswer
from assay.data_gate.answers.view import View
from assay.data_gate.parsing.observations import Observations, above
from assay.data_gate.results.result import SheetResult
from assay.ledger.transaction import Transaction


def carry_over(store: AnswerStore, transaction: Transaction, file: str, seen: Observations) -> None:
    last = store.get(LastSent, _name(file, seen))
    if last.observation_hash in ("", seen.hash):
        return
    if not (earlier := store.get(SheetAnswers, last.observation_hash).answers):
        return
    record = store.get(SheetAnswers, seen.hash)
    carried = {name: earlier[old] for name, old in _renamed(seen, _same_rows(seen, last.rows)) if old in earlier}
    if carried:
        store.put(transaction, structs.replace(record, answers=carried | record.answers), seen.hash)


def note_as_sent(store: AnswerStore, transaction: Transaction, file: str, result: SheetResult) -> None:
    seen = result.seen
    name = _name(file, seen)
    last = store.get(LastSent, name)
    rows = last.rows if last.observation_hash == seen.hash else {}
    lines = {flag.row for flag in result.flags if flag.row}
    if answers := store.get(SheetAnswers, seen.hash).answers:
        lines.update(_answered_lines(seen, answers))
    sent = LastSent(observation_hash=seen.hash, rows=rows | _digests(seen, lines - rows.keys()))
    if sent != last:
        store.put(transaction, sent if sent.rows or seen.unread else LastSent(), name)


def _name(file: str, seen: Observations) -> str:
    return short_id((file, seen.tab, seen.plan.name))


def _answered_lines(seen: Observations, answers: Mapping[str, StoredAnswer]) -> Iterator[int]:
    yield from (seen.line(*place) for name in answers if (place := seen.find(name.removesuffix(AFTER_MERGE))))
    yield from (line for line in seen.doubtful if doubt_id(line) in answers)
    yield from (seen.lines[0][unit] for rows in View(seen).same_keys() for unit in rows)


def _digests(seen: Observations, lines: Iterable[int]) -> dict[int, str]:
    """Digests what each line says, together with the rows and segments that hold it."""
    last = len(seen.lines) - 1
    numbers = sorted(lines)
    leaves = [seen.unit_holding(last, line) for line in numbers]
    units = [[above(seen.parents, last, leaf, level) for leaf in leaves] for level in range(last)] + [leaves]
    tokens = (
        [column.readings[column.codes[unit]].token for unit in units[seen.plan.level_of[name]]]
        for name, column in sorted(seen.columns.items())
    )
    return dict(zip(numbers, map(short_id, zip(*tokens, strict=True)), strict=True))


def _same_rows(seen: Observations, before: Mapping[int, str]) -> dict[int, int]:
    """Maps row numbers to those in the earlier sheet. Equal rows are matched only if there are as many as before."""
    old: dict[str, list[int]] = defaultdict(list)
    new: dict[str, list[int]] = defaultdict(list)
    for lines, digests in ((old, before), (new, _digests(seen, seen.lines[-1]))):
        for line in sorted(digests):
            lines[digests[line]].append(line)
    alike = (zip(new[digest], lines, strict=True) for digest, lines in old.items() if len(new[digest]) == len(lines))
    return {line: was for pairs in alike for line, was in pairs}


def _renamed(seen: Observations, moved: Mapping[int, int]) -> Iterator[tuple[str, str]]:
    """Yields each name under which an answer may be stored, with that name in the earlier sheet."""
    for line, was in moved.items():
        yield doubt_id(line), doubt_id(was)
        yield from ((f"{name}@{line}", f"{name}@{was}") for name in seen.columns)
    for rows in View(seen).same_keys():
        lines = [seen.lines[0][unit] for unit in rows]
        if all(line in moved for line in lines):
            first = lines[0]
            yield merge_id(lines), merge_id([moved[line] for line in lines])
            yield from (
                (f"{name}@{first}{AFTER_MERGE}", f"{name}@{moved[first]}{AFTER_MERGE}") for name in seen.columns
            )
    yield from ((table.id, table.id) for table in seen.unread)
