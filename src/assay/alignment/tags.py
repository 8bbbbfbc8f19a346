"""Tags are what the head of a test says that it covers."""

import re

from msgspec import Struct

from assay.project.test_syntax.source import Heading

_LINKS = "test|tests|covers|req|requirements?|verifies|validates"
_TAG = re.compile(
    rf"(?<![\w.@])@({_LINKS}|intent|edge|edge[_-]case|feature)(?![\w.(-])[:\uff1a]?"
    r"|(?<![\w-])(Validates|Feature|验证)\**[:\uff1a]"
)
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_MARKER = re.compile(
    rf"(?:[.@]|\b(?=\w+:))((?i:{_LINKS}|intent|edge|tags?))(?:\(|:)\s*[\[{{]?\s*((?:{_STRING}\s*,?\s*)+)"
)
_NAMED_MARKER = re.compile(r"\bmark\.(\w+)(?![\w(])")
_ID_FIRST = re.compile(r"^\W*([A-Z]{1,8}[-_]?\d[\w.-]*)\W{0,2}[:\uff1a]", re.MULTILINE)
_DECORATION = " \t*/#!_`\r"


class Tags(Struct):
    cited: list[str] = []  # each must name something
    names: list[str] = []  # these may hold an id
    edges: list[str] = []
    features: list[str] = []
    has_intent: bool = False


def tags_of(heading: Heading) -> Tags:
    tags = Tags(names=[heading.title] if heading.title else [])
    remarks = "\n".join(re.findall(r"(?m)^\s*(?:#(?!\[)|//).*", heading.markers))
    prose = f"{heading.comments}\n{heading.doc if heading.doc not in heading.comments else ''}\n{remarks}"
    for row in prose.split("\n"):
        pieces = _TAG.split(row)
        for tag, label, value in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            _add_tag(tags, (tag or label).lower(), value.strip(_DECORATION))
    tags.names += _ID_FIRST.findall(prose)
    for name, strings in _MARKER.findall(heading.markers):
        for value in re.findall(_STRING, strings):
            _add_tag(tags, name.lower(), value[1:-1])
    tags.names += _NAMED_MARKER.findall(heading.markers)
    if _TAG.search(heading.title):
        tags.cited += tags_of(Heading(comments=heading.title)).cited
    return tags


def without_tags(doc: str) -> str:
    return " ".join(_TAG.split(row)[0] for row in doc.split("\n"))


def _add_tag(tags: Tags, tag: str, value: str) -> None:
    if not value:
        return
    if tag == "intent":
        tags.has_intent = True
    elif tag == "feature":
        tags.features.append(value.partition(",")[0])
    elif tag.startswith("edge"):
        tags.edges.append(value)
    elif tag.startswith("tag"):
        tags.names.append(value)
    else:
        tags.cited.append(value)
