"""spec-kit's spec.md has user stories with scenarios, and bullets such as FR-001."""

import re

from assay.alignment.formats import plain
from assay.alignment.formats.markdown import MarkdownBlock, Shape
from assay.alignment.specification import Item, ItemKind, Priority

_STORY = re.compile(
    r"[\W\d]*+(?:user story|story(?=\s+US)|用户故事)\s*(?:US-?)?(\d+(?:\.\d+)*[a-z]?)(?![\w.]\d)"
    r"[-\s:.\uff1a\u2013\u2014]*(.*)",
    re.IGNORECASE,
)
_RANK = re.compile(r"[(\uff08](?:priority|优先级|P\d)[^()\uff08\uff09]*[)\uff09]", re.IGNORECASE)
_BULLET = re.compile(r"(?:N?FR|SC)-\d")
_SCENARIO = re.compile(r"(US.+)(?:\.|-A[SC])(\d+)|AS(\d+)")


def recognises(root: MarkdownBlock) -> bool:
    return any(_story(block, None) or (block.is_bold and _BULLET.match(block.text)) for block in root.descendants())


def read_items(root: MarkdownBlock) -> list[Item]:
    collected = plain.read_items(root, _story, lone_scenarios=True)
    for item in collected:
        if item.kind is ItemKind.CRITERION and (scenario := _SCENARIO.fullmatch(item.id)):
            story, number, lone = scenario.groups()
            names = [f"AS-{lone}"] if lone else [f"{story}{joint}{number}" for joint in (".", "-AS", "-AC")]
            item.aliases = tuple(name for name in names if name != item.id)
        elif item.kind is ItemKind.EDGE_CASE and not item.id and item.root.id.startswith("US"):
            item.requirement = None  # they follow the last story, and need not be about it
    return collected


def _story(block: MarkdownBlock, under: Item | None) -> Item | None:
    if block.shape is not Shape.HEADING or not (story := _STORY.match(block.text)):
        return None
    text = plain.description_of(block, " ".join(_RANK.sub("", story[2]).split()))
    return Item(ItemKind.REQUIREMENT, f"US{story[1]}", text, block.line, Priority.SHOULD, aliases=(f"US-{story[1]}",))
