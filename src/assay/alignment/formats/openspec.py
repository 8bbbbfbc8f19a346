"""OpenSpec's spec.md has `Requirement:` and `Scenario:` headings, which tests cite by name."""

import re

from assay.alignment.formats import plain, priorities
from assay.alignment.formats.ids import leading_id
from assay.alignment.formats.markdown import MarkdownBlock, Shape
from assay.alignment.formats.sections import section_of
from assay.alignment.specification import Item, ItemKind

_REQUIREMENT = re.compile(r"(?:requirement|需求|要求)\s*[:\uff1a]\s*(.*)", re.IGNORECASE)
_SCENARIO = re.compile(r"(?:scenario|场景)\s*\d*\s*[:\uff1a]\s*(.*)", re.IGNORECASE)
_GONE = re.compile(r"(?:REMOVED|RENAMED)\b|已?(?:移除|删除|重命名)的?需求", re.IGNORECASE)


def recognises(root: MarkdownBlock) -> bool:
    return any(block.shape is Shape.HEADING and _REQUIREMENT.match(block.text) for block in root.descendants())


def read_items(root: MarkdownBlock) -> list[Item]:
    collected = []
    for block in root.children:
        if block.shape is Shape.HEADING and (heading := _REQUIREMENT.match(block.text)):
            requirement = _named(ItemKind.REQUIREMENT, heading[1], plain.description_of(block, ""), block)
            requirement.priority = priorities.implied("", requirement.text)
            collected += [requirement, *_scenarios(block, requirement)]
        elif block.shape is Shape.HEADING and not _GONE.match(block.text):
            if collected and (heading := _SCENARIO.match(block.text)):  # written one level too high
                collected.append(_named(ItemKind.CRITERION, heading[1], block.whole(""), block, collected[-1].root))
            collected += read_items(block)
    return collected


def _scenarios(parent: MarkdownBlock, under: Item) -> list[Item]:
    names = {block: heading[1] for block in parent.descendants() if (heading := _SCENARIO.match(block.text))}
    # OpenSpec takes any fourth-level heading with a body for a scenario, labelled or not.
    bare = (child for child in parent.children if child.depth == 4 and child.children and not section_of(child))
    names = {child: child.text for child in bare if names.keys().isdisjoint(child.descendants())} | names
    blocks = sorted(names, key=lambda child: child.line)
    return [_named(ItemKind.CRITERION, names[block], block.whole(""), block, under) for block in blocks]


def _named(kind: ItemKind, name: str, text: str, block: MarkdownBlock, under: Item | None = None) -> Item:
    aliases = leading[:1] if (leading := leading_id(name)) and leading[0] != name else ()
    return Item(kind, name, (text or name) if name else "", block.line, requirement=under, aliases=aliases)
