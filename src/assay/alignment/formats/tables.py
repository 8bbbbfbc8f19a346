"""This module reads a table of requirements, from a CSV file or from Markdown."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from assay.alignment.formats import priorities
from assay.alignment.formats.ids import ids_in, is_id, is_only_ids, kind_of, leading_id, normalised
from assay.alignment.specification import Item, ItemKind

# Titles are compared in lower case, without spaces and punctuation.
_ID = re.compile(
    r"(?:req|requirements?|n?fr|ac|criterion|story|issue)?(?:id|no|number|key|ref|code|identifier)|req|"
    r"(?:需求|功能|验收)?(?:编号|标识|编码|id)|序号"
)
_TEXTS = tuple(
    re.compile(titles)
    for titles in (
        r"(?!test).*(?:description|statement|text)|desc|details?|(?!测试).*(?:描述|内容)",
        r"(?:functional|nonfunctional)?requirements?|userstory|需求|要求|功能|(?:需求|功能)说明",
        r"(?:req|requirement|feature)?(?:title|name|summary)|feature|.*(?:名称|标题|摘要)|说明",
        r"(?:acceptance)?criteri(?:a|on)|scenario|edgecase|验收(?:标准|条件|行为)",
    )
)
_STEPS = re.compile(r"given|when|then")
_PRIORITY = re.compile(r"priority.*|prio?|moscow|优先级|重要性")
_PARENT = re.compile(r"parent.*|(?:req|requirement)(?:id)?|(?:所属|关联|对应|父)需求.*|需求编号")
_TRACING = re.compile(
    r".*(?:test|status|verif|evidence|cover|task|implement|file|测试|用例|状态|验证|覆盖|实现|章节).*"
)
_LOOSE_ID = re.compile(r"(?=.*[\d_-])[\w.-]{1,60}(?: \d+)?")


class SpecTableRow(Struct, frozen=True):
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if 0 <= column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class SpecTable:
    """Columns are found by their titles, or else by what they hold."""

    def __init__(self, rows: Sequence[SpecTableRow], *, any_id: bool = False) -> None:
        """With `any_id`, whatever stands in a column titled as ids is one."""
        self.header, self.rows = _split(rows)
        self.titles = _titles(self.header) if self.header else ()
        sample = self.rows[:200]
        columns = range(min(max((len(row.cells) for row in sample), default=0), 100))
        counts = [len({_id_in(row[at]) for row in sample} - {""}) for at in columns]
        titled = [at for at in self._titled(_ID) if at in columns]
        self.is_loose = bool(titled) and (any_id or any(re.search("requirement|需求", title) for title in self.titles))
        self.id = max(
            titled if self.is_loose else columns, key=lambda at: (counts[at] > 0, at in titled, counts[at]), default=0
        )
        others = [at for at in columns if at != self.id and any(row[at] for row in sample)]
        links = [at for at in others if all(is_only_ids(row[at]) for row in sample if row[at])]
        self.parents = [at for at in links if not self.titles or at in self._titled(_PARENT)]
        ranks = (
            at for at in others if all(len(row[at]) < 12 and priorities.named(row[at]) for row in sample if row[at])
        )
        self.priority = next(iter(self._titled(_PRIORITY) if self.titles else ranks), -1)
        self.steps = self._titled(_STEPS)
        self.texts = [at for titles in _TEXTS for at in self._titled(titles) if at != self.id and at not in links]
        if not self.texts and not self.steps:
            wordy = set(others) - {*links, self.priority, *self._titled(_TRACING)}
            # To the left of an id in Markdown stands a label, as in a table of a document's properties.
            wordy = {at for at in wordy if (any_id or at > self.id) and not all(_id_in(row[at]) for row in sample)}
            self.texts = sorted(wordy, key=lambda at: -sum(len(row[at]) for row in sample))[:1]

    def read_items(self, under: Item | None = None) -> Iterator[Item]:
        latest = under
        for row in self.rows:
            if not (name := self.name(row)):
                continue
            _, title = leading_id(row[self.id]) or ("", "")
            if not (self.texts or self.steps or title):
                continue
            text = " ".join(f"{title} {self.text(row)}".split())
            if (kind := kind_of(name)) is ItemKind.REQUIREMENT:
                priority = priorities.named(row[self.priority]) or priorities.implied(name, text)
                yield (latest := Item(kind, name, text, row.line, priority))
            elif parents := ids_in(" ".join(row[at] for at in self.parents)):
                yield Item(kind, name, text, row.line, names=parents)
            else:
                yield Item(kind, name, text, row.line, requirement=latest, names=() if under else ids_in(text))

    def name(self, row: SpecTableRow) -> str:
        cell = normalised(row[self.id]).strip("`")
        return cell if self.is_loose and _LOOSE_ID.fullmatch(cell) else _id_in(cell)

    def text(self, row: SpecTableRow) -> str:
        steps = [f"{self.titles[at].title()} {row[at]}" for at in self.steps if row[at]]
        return " ".join((next((row[at] for at in self.texts if row[at]), ""), *steps)).strip()

    def _titled(self, titles: re.Pattern[str]) -> list[int]:
        return [at for at, title in enumerate(self.titles) if titles.fullmatch(title)]


def _split(rows: Sequence[SpecTableRow]) -> tuple[SpecTableRow | None, Sequence[SpecTableRow]]:
    """Returns the header, if there is one, and the rows below it. A title may stand above the header."""
    rows = [row for row in rows if row.filled]
    for at, row in enumerate(rows[:30]):
        titles = _titles(row)
        if any(map(_ID.fullmatch, titles)) and any(text.fullmatch(title) for text in _TEXTS for title in titles):
            return row, rows[at + 1 :]
    start = next((at for at, row in enumerate(rows) if any(map(_id_in, row.cells))), 1)
    return next((row for row in reversed(rows[:start]) if row.filled > 1), None), rows[start:]


def _titles(row: SpecTableRow) -> tuple[str, ...]:
    return tuple(re.sub(r"\([^()]*\)|[\W_]", "", normalised(cell[:60]).lower()) for cell in row.cells)


def _id_in(cell: str) -> str:
    cell = normalised(cell)
    if is_id(cell):
        return cell
    leading = leading_id(cell.partition("](")[0])
    return leading[0] if leading else ""
