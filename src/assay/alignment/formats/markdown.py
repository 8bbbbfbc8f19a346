"""This module reads Markdown as a tree of headings, paragraphs, list items and tables.

It goes line by line: a CommonMark parser is several times slower, and joins lines that people mean to be apart.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from assay.alignment.formats.ids import leading_id
from assay.alignment.formats.tables import SpecTableRow
from assay.alignment.specification import MalformedError

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?=[\w\"'#-]*[ \t]*[:=]|# ).*?\n\1[ \t]*(?=\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"[\s>]*+(?:[-*+] +|\d+\. +)?(`{3,}+(?!.*`)|~{3,}+)")
_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(-->|$)")
_HEADING = re.compile(r"(#{1,6})(?:\s+|$|(?=[^\x00-\x7f]|Requirement:))(.*)")
_ITEM = re.compile(
    r"(?:[-*+•]\s+|(\d{1,4}(?:\.\d{1,4})*)(?:[.)]\s+|[、\uff0e\uff09]\s*)|(\d+\.\d+)\s+)(?:\[[ xX]\]\s+)?"
)
_RULE = re.compile(r"([-=*_])(?: ?\1){2,}+")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:|\s]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"(`[^`]*`)|\*\*|(?<!\w)__(?=[A-Z])|__(?=[:\s])|</?(?:a|b|strong|span)\b[^<>]*>|\\(?=[-_.|*\[\]])")
_STRUCK = re.compile(r"~~[^~]+~~")
_PARAGRAPH_DEPTH = 7  # below the six levels of headings
_DEEPEST = 40


class Shape(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    ITEM = auto()
    TABLE = auto()


class MarkdownBlock(Struct, eq=False):
    """A heading holds its section, a paragraph the list or table after it, and an item what is indented under it."""

    shape: Shape
    line: int
    depth: int  # a heading's level, or a paragraph's depth, or more for what is indented
    text: str = ""
    number: str = ""
    is_bold: bool = False  # its text starts in bold
    rows: list[SpecTableRow] = []
    children: "list[MarkdownBlock]" = []

    def descendants(self) -> Iterator["MarkdownBlock"]:
        for child in self.children:
            yield child
            if child.children:
                yield from child.descendants()

    def whole(self, text: str) -> str:
        """Returns `text`, followed by all the text under this block."""
        return " ".join(filter(None, (text, *(block.text for block in self.descendants()))))


def parse_markdown(text: str) -> MarkdownBlock:
    tree = _BlockTree()
    for number, line in _visible(text):
        tree.feed(number, line)
    return tree.path[0]


class _BlockTree:
    def __init__(self) -> None:
        self.path = [MarkdownBlock(Shape.HEADING, 1, 0)]
        self.open: MarkdownBlock | None = None  # what the next line may continue
        self.previous = ""
        self.typed: dict[MarkdownBlock, str] = {}  # the number typed before each block's last item

    def feed(self, number: int, line: str) -> None:
        text = line.strip()
        depth = _PARAGRAPH_DEPTH + 1 + len(line) - len(line.lstrip())
        if not text:
            self.open = None
        elif heading := _HEADING.match(text):
            self._add(MarkdownBlock(Shape.HEADING, number, len(heading[1]), _plain(heading[2].rstrip("#"))))
            self.open = None
        elif _RULE.fullmatch(text):
            self._rule(text)
        elif item := _ITEM.match(text):
            self._item(MarkdownBlock(Shape.ITEM, number, depth), text[item.end() :], item[1] or item[2] or "")
        elif "|" not in text or not self._row(number, text, depth):
            self._prose(number, text, depth)
        self.previous = text

    def _add(self, block: MarkdownBlock) -> None:
        # One stray space does not nest a list.
        slack = 1 if block.shape is Shape.ITEM and block.depth > _PARAGRAPH_DEPTH + 1 else 0
        while self.path[-1].depth + slack >= block.depth or len(self.path) > _DEEPEST:
            self.path.pop()
        self.path[-1].children.append(block)
        if block.shape is not Shape.TABLE:
            self.path.append(block)
        self.open = block

    def _rule(self, text: str) -> None:
        title = self.open
        self.open = None
        if title and title.depth == _PARAGRAPH_DEPTH and text[0] in "-=" and not title.is_bold:
            self.path[-2].children.pop()
            self._add(MarkdownBlock(Shape.HEADING, title.line, 1 if text[0] == "=" else 2, title.text))
            self.open = None

    def _item(self, item: MarkdownBlock, text: str, typed: str) -> None:
        item.text = _plain(text)
        item.number = typed
        item.is_bold = text.startswith("**")
        self._add(item)
        parent = self.path[-2]
        if typed == "1" == self.typed.get(parent) and (before := parent.children[-2].number).isdecimal():
            item.number = str(int(before) + 1)  # as "1. 1. 1." is shown
        self.typed[parent] = typed

    def _row(self, number: int, text: str, depth: int) -> bool:
        is_rule = _TABLE_RULE.fullmatch(text)
        if not (self.open and self.open.shape is Shape.TABLE):
            if not (is_rule or text.startswith("|")):
                return False
            header = [_cells(number - 1, self.previous)] if is_rule else []
            self._add(MarkdownBlock(Shape.TABLE, number, depth, rows=header))
        if self.open and not is_rule:
            self.open.rows.append(_cells(number, text))
        return True

    def _prose(self, number: int, text: str, depth: int) -> None:
        is_bold = text.startswith("**")
        text = _plain(text)
        last = self.open
        is_indented = depth > _PARAGRAPH_DEPTH + 2 and self.path[-1].depth > _PARAGRAPH_DEPTH
        stands_alone = (
            (is_bold and not is_indented) or text.endswith((":", "\uff1a")) or leading_id(text, needs_mark=True)
        )
        if last and last.shape is not Shape.TABLE and not stands_alone and len(last.text) < 10_000:
            last.text = f"{last.text} {text}".strip()
        else:
            self._add(
                MarkdownBlock(
                    Shape.PARAGRAPH, number, depth if is_indented else _PARAGRAPH_DEPTH, text, is_bold=is_bold
                )
            )


def _visible(text: str) -> Iterator[tuple[int, str]]:
    """Yields each line, without front matter, fenced code, comments and the marks of a quotation."""
    skipped = front[0].count("\n") + 1 if (front := _FRONT_MATTER.match(text)) else 0
    closer = ""
    opened = 0
    for number, line in enumerate(text.expandtabs(4).split("\n")[skipped:], skipped + 1):
        if closer == "-->" and closer in line:
            closer = ""
            line = line.partition("-->")[2]
        if closer:
            rest = line.strip(" >")
            closer = "" if rest.startswith(closer) and not rest.strip(closer[0]) else closer
            continue
        if fence := _FENCE.match(line):
            closer = fence[1]
            opened = number
            line = ""
        elif "<!--" in line:
            if any(comment[2] == "" for comment in _COMMENT.finditer(line)):
                closer = "-->"
                opened = number
            line = _COMMENT.sub(r"\1", line)
        yield number, line.lstrip("> ") if line.startswith(">") else line
    if closer:  # the rest of the file would go unread, and its requirements untested
        what = "comment" if closer == "-->" else "code fence"
        raise MalformedError(opened, f"this {what} is never closed", f"close it with {closer}")


def _cells(number: int, text: str) -> SpecTableRow:
    return SpecTableRow(
        number, [_plain(cell.replace("<br>", " ")) for cell in _CELL_BORDER.split(text.removeprefix("|"))]
    )


def _plain(text: str) -> str:
    if "~~" in text:  # what is struck out is withdrawn
        text = _STRUCK.sub("", text)
    return " ".join(_MARKUP.sub(lambda markup: markup[1] or "", text).split())
