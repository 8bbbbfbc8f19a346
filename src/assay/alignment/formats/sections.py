"""In Markdown, some titles tell what kind of thing stands under them."""

import re
from enum import Enum

from assay.alignment.formats.markdown import MarkdownBlock, Shape


class Section(Enum):
    # Nothing here is asked for.
    ASIDE = (
        r"(?:out of scope|non-?goals|open questions|risks(?: (?:and|&) mitigations?)?|change ?log|revision history"
        r"|references|glossary|(?:table of )?contents|(?:removed|renamed) requirements|非目标|范围外|风险|术语表?|目录"
        r"|(?:变更|修订)(?:记录|历史)|(?:移除|删除|重命名)的?需求)\W*$"
    )
    # Ids are mapped to tests or code.
    TRACING = (
        r"(?:\w+ ){0,3}traceability(?: matrix| table)?\W*$|.*(?:traceability|coverage) (?:matrix|map|table)"
        r"|(?:requirements?|test) (?:coverage|mapping)\W*$|.*(?:追溯|追踪|跟踪|覆盖)(?:矩阵|表|关系)"
        r"|(?:需求)?可?追溯性?$"
    )
    # Ids are mostly restated.
    REVIEW = (
        r"(?:review|acceptance|quality|validation|verification).* checklist|clarifications|.*criteria validation"
        r"|(?:dependencies|depends on|related(?: requirements)?|notes|checklist|.*检查清单|澄清|依赖)\W*$"
    )
    CRITERIA = (
        r"acceptance(?: criteri| scenario| test|\W*$)|(?:scenarios|criteria)\W*$|(?:验收|接受)(?:标准|场景|条件|准则)"
    )
    EDGE_CASES = r"(?:\w+ (?:and|&) )?(?:edge|corner)[ -]cases?|(?:边界|边缘)(?:情况|条件|场景|案例|用例|情形)"


_TITLE = re.compile(
    r"[\W\d_]*+(?:[一二三四五六七八九十]+、)?(?:"
    + "|".join(f"(?P<{kind.name}>{kind.value})" for kind in Section)
    + ")",
    re.IGNORECASE,
)


def section_of(block: MarkdownBlock) -> Section | None:
    is_title = block.shape is Shape.HEADING or (len(block.text) < 60 and block.children)
    if block.shape is Shape.ITEM and not (block.is_bold or block.text.endswith((":", "\uff1a"))):
        return None
    title = _TITLE.match(block.text[:100]) if is_title else None
    section = Section[title.lastgroup] if title and title.lastgroup else None
    return None if is_document_title(block) and section is not Section.TRACING else section


def is_document_title(block: MarkdownBlock) -> bool:
    return block.depth == 1 and block.line < 20 and any(child.shape is Shape.HEADING for child in block.children)
