"""This module completes the items of one file, with a gap for each thing that a draft leaves open."""

import re
from collections.abc import Iterator, Sequence

from assay.alignment.specification import Gap, Item, ItemKind, Specification

_UNCLEAR = re.compile(r"NEEDS[ _]CLARIFICATION|(?i:\[needs clarification)|[\[【](?:需要?|待)澄清")
_BLANK = re.compile(r"(?<![A-Za-z0-9_\]`])(?:\[[^\[\]]+\](?![(\[])|<[^<>]+>|\{\{[^{}]+\}\}|【[^【】]+】)")
_EXAMPLE = re.compile(r"\be\.g\.|例如")
_TO_DO = re.compile(r"\W*(?:(?:tbd|tbc|todo|n/a|none|待定|待补充|暂无|无)\W*)?", re.IGNORECASE)
# The words that templates print round their blanks.
_FRAME = re.compile(
    r"\b(?:the|system|users?|must|shall|should|may|be|able|to|given|when|then|and|if|while|where|what|happens|how|does"
    r"|handle|as|an?|i|want|so|that|story)\b|系统|用户|必须|应当|应该|能够|作为|我希望|以便|假设|给定|那么|如何处理"
    r"|会?发生什么|[当则时]|[\W_]",
    re.IGNORECASE,
)


def to_specification(items: Sequence[Item], file: str, feature: str) -> Specification:
    unfilled = {item for item in items if _is_placeholder(item.text)}
    # A requirement may be no more than a number over its criteria.
    unfilled -= {item.root for item in items if not item.root.text and item not in unfilled}
    kept = [item for item in items if item not in unfilled]
    requirements = dict.fromkeys(item for item in kept if item.kind is ItemKind.REQUIREMENT)
    by_id = {item.id.casefold(): item for item in reversed(requirements)}
    gaps = []
    for item in items:
        item.file = file
        item.feature = feature
        if item.kind is not ItemKind.REQUIREMENT:
            named = next((by_id[name] for name in map(str.casefold, item.names) if name in by_id), None)
            item.requirement = named or (item.requirement if item.requirement in requirements else None)
            item.priority = item.root.priority
        if item in unfilled:
            gaps.append(_gap("placeholder", item, "is not filled in, so it is left out", "write it, or remove it"))
        elif _UNCLEAR.search(item.text):
            gaps.append(_gap("unclear", item, "needs clarification", "settle the question, and remove the mark"))
    return Specification(tuple(kept), tuple(gaps))


def duplicate_ids(items: Sequence[Item]) -> Iterator[Gap]:
    """A criterion's id may restart under each requirement."""
    firsts: dict[tuple[str, Item | None, str], Item] = {}
    for item in items:
        key = (item.feature, item.requirement, item.id.casefold())
        if item.id and (first := firsts.setdefault(key, item)) is not item:
            problem = f"is also the id at {first.file}, line {first.line}"
            yield _gap("duplicate_id", item, problem, "give one of them another id")


def _is_placeholder(text: str) -> bool:
    if _TO_DO.fullmatch(text):
        return True
    blanks = [blank for blank in _BLANK.findall(text) if any(map(str.isalpha, blank))]
    if not blanks or _UNCLEAR.search(text):
        return False
    rest = _FRAME.sub("", _BLANK.sub(" ", text))
    is_labelled_example = len(rest) < 16 and any(_EXAMPLE.search(blank) for blank in blanks)  # Speed - [e.g., "2 s"]
    return not rest or is_labelled_example


def _gap(code: str, item: Item, problem: str, remedy: str) -> Gap:
    name = item.id or f"this {item.kind.replace('_', ' ')}"
    return Gap(code=code, id=item.id, file=item.file, line=item.line, message=f"{name} {problem}", remedy=remedy)
