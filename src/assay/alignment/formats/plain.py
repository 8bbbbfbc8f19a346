"""In plain Markdown an id is followed by text. The other dialects add their own headings to this."""

import re
from collections import Counter
from collections.abc import Callable

from assay.alignment.formats import priorities
from assay.alignment.formats.ids import ids_in, kind_of, leading_id
from assay.alignment.formats.markdown import MarkdownBlock, Shape
from assay.alignment.formats.sections import Section, is_document_title, section_of
from assay.alignment.formats.tables import SpecTable
from assay.alignment.specification import Item, ItemKind, Priority

EXPECTED = (
    "write each requirement as a heading, bullet or table row that starts with its id, such as"
    " `- REQ-1: The cart MUST …`, or as spec-kit, Kiro or OpenSpec does"
)

# A dialect's rule is given a block, and the requirement that the block stands under.
Rule = Callable[[MarkdownBlock, Item | None], Item | None]

_FIELD = re.compile(r"([^:\uff1a]{1,24})[:\uff1a]\s*(.*)")
_DESCRIBES = re.compile(
    r"description|requirement|statement|user story|objective|(?:需求|功能)?描述|用户故事", re.IGNORECASE
)
_SPEAKS = re.compile(r"(?i:\b(?:must|shall|should|may)\b)|必须|应当")
_SCENARIO = re.compile(r"(?:scenario|场景)\s*[\d.]*\s*(?:[-:\uff1a\u2013\u2014]\s*|$)", re.IGNORECASE)
_GIVEN = re.compile(r"(?:given|假设|给定|假如)(?![a-z])", re.IGNORECASE)
_STEP = re.compile(r"(?:(?P<when>when|当)|then|and|but|那么|则|并且)(?![a-z])", re.IGNORECASE)
_RANKS = {Shape.HEADING: 0, Shape.ITEM: 1, Shape.PARAGRAPH: 1, Shape.TABLE: 2}


def read_items(
    root: MarkdownBlock, rule: Rule = lambda block, under: None, *, lone_scenarios: bool = False
) -> list[Item]:
    """With `lone_scenarios`, a criterion needs neither an id nor a requirement."""
    reader = _PlainSpecReader(rule, lone_scenarios)
    reader.visit(root, None, None)
    # Summaries, checklists and indexes restate ids. Only where an id is said most plainly is it defined.
    plainest: dict[str, tuple[int, object]] = {}
    for item, rank in sorted(reader.ranks.items(), key=lambda pair: pair[1][0]):
        plainest.setdefault(item.id, rank)
    kept = [item for item, rank in reader.ranks.items() if not item.id or plainest[item.id] == rank]
    defined = set(kept)
    for item in kept:
        if item.requirement and item.requirement not in defined:
            item.names = (*item.names, item.requirement.id)
    return kept


def description_of(block: MarkdownBlock, title: str) -> str:
    """Returns a requirement's text: its title, and the prose that spells it out."""
    if block.shape is not Shape.HEADING and title and not title.endswith((":", "\uff1a")):
        return title
    parts = [title]
    for child in block.children:
        if child.shape is Shape.HEADING or section_of(child) or leading_id(child.text) or _is_scenario(child):
            continue
        if (field := _FIELD.match(child.text)) and _DESCRIBES.fullmatch(field[1].strip()):
            parts.append(field[2] or child.whole(""))
        elif not (field and child.is_bold) and not child.number:
            parts.append(child.whole(child.text) if child.text.endswith((":", "\uff1a")) else child.text)
    return " ".join(filter(None, parts))


def priority_field(block: MarkdownBlock) -> Priority | None:
    near = (line for child in block.children if child.shape is not Shape.HEADING for line in (child, *child.children))
    return next(filter(None, (priorities.stated(line.text) for line in near if not leading_id(line.text))), None)


def _holds_ids(block: MarkdownBlock) -> bool:
    return any(leading_id(child.text) for child in block.descendants())


def _is_scenario(block: MarkdownBlock) -> bool:
    return bool(_SCENARIO.match(block.text))


class _PlainSpecReader:
    def __init__(self, rule: Rule, lone_scenarios: bool) -> None:
        self.rule = rule
        self.lone_scenarios = lone_scenarios
        self.ranks: dict[Item, tuple[int, object]] = {}  # how plainly each is stated, and in which table
        self.counts: Counter[Item | None] = Counter()

    def visit(self, parent: MarkdownBlock, under: Item | None, section: Section | None) -> None:
        latest = under  # a criterion may also follow its requirement in one list
        listed: Item | None = None
        for block in parent.children:
            if block.shape is Shape.TABLE:
                self._table(block, under, section)
            elif item := self.rule(block, under) or _identified(block, under, latest):
                if section is not Section.TRACING or _SPEAKS.search(item.text):
                    latest = self._define(block, item, under, section) or latest
            elif (inner := section_of(block)) is Section.ASIDE:
                continue
            elif inner is Section.CRITERIA and section is None and _is_plain_list(block):
                self.visit(block, latest, inner)  # its heading may be level with its requirement's
            elif listed and not block.number and _continues(listed.text, block.text):
                listed.text += f" {block.whole(block.text)}"
            elif not inner and (listed := self._listed(block, under, section)):
                self.ranks[listed] = 1, None
            else:
                self.visit(block, under, section if section is Section.REVIEW else inner or section)

    def _define(self, block: MarkdownBlock, item: Item, under: Item | None, section: Section | None) -> Item | None:
        is_review = section in (Section.REVIEW, Section.TRACING)
        self.ranks[item] = 3 if is_review else _RANKS[block.shape], None
        requirement = item if item.kind is ItemKind.REQUIREMENT else None
        if requirement:
            self.visit(block, requirement, Section.REVIEW if is_review else None)
        elif _holds_ids(block):
            self.visit(block, under, Section.REVIEW)
        return requirement

    def _table(self, block: MarkdownBlock, under: Item | None, section: Section | None) -> None:
        if section is Section.TRACING:
            return
        table = SpecTable(block.rows)
        listed = list(table.read_items(under))
        if not listed and section is Section.EDGE_CASES:
            texts = ((row.line, "; ".join(filter(None, row.cells))) for row in block.rows[1:])
            listed = [Item(ItemKind.EDGE_CASE, "", text, line, requirement=under) for line, text in texts]
        self.ranks |= dict.fromkeys(listed, (3 if section is Section.REVIEW else 2, table.titles))

    def _listed(self, block: MarkdownBlock, under: Item | None, section: Section | None) -> Item | None:
        """Reads a criterion or an edge case that has no id but its place in a list."""
        if section is Section.REVIEW or _holds_ids(block):
            return None
        is_item = block.shape is Shape.ITEM
        if section is Section.EDGE_CASES:
            edge_case = Item(ItemKind.EDGE_CASE, "", block.whole(block.text), block.line, requirement=under)
            return edge_case if is_item else None
        is_given = _GIVEN.match(block.text) and (block.number or under)
        is_criterion = (is_item and section is Section.CRITERIA) or is_given or (under and _is_scenario(block))
        if not (is_criterion or (section is Section.CRITERIA and _is_scenario(block))):
            return None
        if not under and not self.lone_scenarios:
            return None
        self.counts[under] += 1
        number = block.number or str(self.counts[under])
        name = f"{under.id}.{number.removeprefix(f'{under.id}.')}" if under else f"AS{number}"
        return Item(ItemKind.CRITERION, name, block.whole(block.text), block.line, requirement=under)


def _is_plain_list(block: MarkdownBlock) -> bool:
    return not any(child.rows or leading_id(child.text) for child in block.descendants())


def _is_requirement(block: MarkdownBlock) -> bool:
    leading = leading_id(block.text)
    return bool(leading and kind_of(leading[0]) is ItemKind.REQUIREMENT)


def _continues(scenario: str, line: str) -> bool:
    """Tells whether `line` is a further step of a scenario whose steps each have a bullet."""
    if not _GIVEN.match(scenario) or not (step := _STEP.match(line)):
        return False
    return not step["when"] or " then " not in scenario.lower()


def _identified(block: MarkdownBlock, under: Item | None, latest: Item | None) -> Item | None:
    if not (leading := leading_id(block.text, needs_mark=block.shape is Shape.PARAGRAPH and not block.is_bold)):
        return None
    name, rest = leading
    if not rest and not block.children and block.shape is Shape.ITEM and block.text == name:
        return None  # a list of references
    if is_document_title(block) and any(map(_is_requirement, block.descendants())):
        return None  # the number of a ticket or of the document
    if (kind := kind_of(name)) is ItemKind.REQUIREMENT:
        text = description_of(block, rest)
        return Item(kind, name, text, block.line, priority_field(block) or priorities.implied(name, text))
    text = block.whole(rest)
    return Item(kind, name, text, block.line, requirement=latest, names=() if under else ids_in(text))
