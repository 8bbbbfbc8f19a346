"""Kiro's requirements.md has `Requirement N` headings over numbered criteria."""

import re

from assay.alignment.formats import plain, priorities
from assay.alignment.formats.ids import leading_id
from assay.alignment.formats.markdown import MarkdownBlock, Shape
from assay.alignment.specification import Item, ItemKind, Priority

_REQUIREMENT = re.compile(
    r"[\W\d]*+(?:requirement|需求|要求)\s*(\d+(?:\.\d+)*[a-z]?)(?![A-Za-z0-9,])[-\s:.、\uff1a\u2013\u2014]*(.*)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(\d+(?:\.\d+)*)[.、\s]\s*(.*)")
_STORY = re.compile(r"(?:user story|用户故事)\s*[:\uff1a]", re.IGNORECASE)
_EARS = re.compile(r"SHALL|^(?:WHEN|IF|WHILE|WHERE|THE)\b")


def recognises(root: MarkdownBlock) -> bool:
    return any(map(_heading, root.descendants()))


def read_items(root: MarkdownBlock) -> list[Item]:
    return plain.read_items(root, _rule)


def _heading(block: MarkdownBlock) -> re.Match[str] | None:
    if block.shape is not Shape.HEADING:
        return None
    has_story = any(child.shape is Shape.PARAGRAPH and _STORY.match(child.text) for child in block.children)
    is_numbered = has_story and not leading_id(block.text)
    return _REQUIREMENT.match(block.text) or (_NUMBERED.match(block.text) if is_numbered else None)


def _rule(block: MarkdownBlock, under: Item | None) -> Item | None:
    if heading := _heading(block):
        # A user story's "should" is a wish, not a priority.
        priority = plain.priority_field(block) or priorities.stated(block.text) or Priority.MUST
        return Item(ItemKind.REQUIREMENT, heading[1], plain.description_of(block, heading[2]), block.line, priority)
    if under and block.number and _EARS.search(block.text) and not leading_id(block.text):
        name = block.number if "." in block.number else f"{under.id}.{block.number}"
        return Item(ItemKind.CRITERION, name, block.whole(block.text), block.line, requirement=under)
    return None
