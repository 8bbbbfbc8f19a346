"""OpenSpec's spec.md: `Requirement:` and `Scenario:` headings, cited by name."""

import re

from assay.alignment.formats import plain, priorities
from assay.alignment.formats.entry import SpecEntry
from assay.alignment.formats.ids import leading_id
from assay.alignment.formats.outline import MarkdownBlock, Shape
from assay.alignment.formats.sections import section_of
from assay.alignment.specification import ItemKind

_REQUIREMENT = re.compile(r"(?:requirement|需求|要求)\s*[:\uff1a]\s*(.*)", re.IGNORECASE)
_SCENARIO = re.compile(r"(?:scenario|场景)\s*\d*\s*[:\uff1a]\s*(.*)", re.IGNORECASE)
_GONE = re.compile(r"(?:REMOVED|RENAMED)\b|已?(?:移除|删除|重命名)的?需求", re.IGNORECASE)


def recognises(root: MarkdownBlock) -> bool:
    return any(one.shape is Shape.HEADING and _REQUIREMENT.match(one.text) for one in root.descendants())


def entries(root: MarkdownBlock) -> list[SpecEntry]:
    found = []
    for block in root.children:
        if block.shape is Shape.HEADING and (heading := _REQUIREMENT.match(block.text)):
            requirement = _named(ItemKind.REQUIREMENT, heading[1], plain.described(block, ""), block)
            requirement.priority = priorities.implied("", requirement.text)
            found += [requirement, *_scenarios(block, requirement)]
        elif block.shape is Shape.HEADING and not _GONE.match(block.text):
            if found and (heading := _SCENARIO.match(block.text)):  # written one level too high
                found.append(
                    _named(ItemKind.CRITERION, heading[1], block.whole(""), block, found[-1].under or found[-1])
                )
            found += entries(block)
    return found


def _scenarios(parent: MarkdownBlock, under: SpecEntry) -> list[SpecEntry]:
    names = {block: found[1] for block in parent.descendants() if (found := _SCENARIO.match(block.text))}
    # OpenSpec takes any fourth-level heading with a body for a scenario, labelled or not.
    bare = (one for one in parent.children if one.depth == 4 and one.children and not section_of(one))
    names = {one: one.text for one in bare if names.keys().isdisjoint(one.descendants())} | names
    blocks = sorted(names, key=lambda one: one.line)
    return [_named(ItemKind.CRITERION, names[block], block.whole(""), block, under) for block in blocks]


def _named(kind: ItemKind, name: str, text: str, block: MarkdownBlock, under: SpecEntry | None = None) -> SpecEntry:
    aliases = found[:1] if (found := leading_id(name)) and found[0] != name else ()
    return SpecEntry(kind, name, (text or name) if name else "", block.line, under=under, aliases=aliases)
