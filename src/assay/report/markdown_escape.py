"""Keeps other people's text from acting as Markdown.

A backslash is not enough: a forge finds mentions, references, emoji and addresses after it has read the escapes.
It leaves code alone, so every word that is not plainly prose is set as code.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from assay.report.terminal import inert, one_line

_COMMAND = r"""assay\ [a-z]+(?:\ (?:verify|replay|list|lift|add|advance)\b)?
    (?:\ (?:--agent\ \w+(?:-\w+)*|--[a-z-]+|"[^"]*"|[0-9a-f]{8,}\b|[A-Z][A-Z_]+\b|[a-z]+-[a-z]+\b|…))*"""
# Only between spaces: two spans that touched would run their backticks together.
_MARKED = re.compile(
    rf"(?:^|(?<=[ ])|(?<=[ ]\()|(?<=^\())(?:`([^`]+)`|({_COMMAND}))(?=[.,;:)]{{0,3}}(?:[ ]|$))", re.VERBOSE
)
_OPENING = "(\"'"
_CLOSING = ".,;:?!)\"'"
_LETTERS = r"[A-Za-z0-9\x80-\U0010ffff]+"
_PROSE = re.compile(rf"(?:\d+(?:[.,/-]\d+)*%?|{_LETTERS}(?:['-](?!\d){_LETTERS})*)?")
_LINKED = re.compile(r"(?i)(?<![a-z0-9])(?:[0-9a-f]{7,}|www)(?![a-z0-9])")  # a commit, or an address


def split_code(text: str) -> Iterator[tuple[str, bool]]:
    """Yields each piece of the text, and whether it is code: a command of Assay's, or what stood between backticks."""
    at = 0
    for match in _MARKED.finditer(text):
        yield text[at : match.start()], False
        yield match[1] or match[2], True
        at = match.end()
    yield text[at:], False


def inline(text: str, width: int | None = 600) -> str:
    """Returns the text as one line of Markdown, which is also safe at the start of a line."""
    line = one_line(text, width).strip()
    number = re.match(r"\d+[.)](?= |$)", line)  # it would start a list
    pieces = split_code(line[number.end() :] if number else line)
    start = code(number[0]) if number else ""
    return start + "".join(code(piece, None) if is_code else _prose(piece) for piece, is_code in pieces)


def code(text: str, width: int | None = 600) -> str:
    line = one_line(text, width).strip()
    ticks = _fence(line, 1)
    space = " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}" if line else ""


def cell(markdown: str) -> str:
    """Parsers differ on a backslash before an escaped bar, so a word joiner parts the two."""
    return markdown.replace("\\|", "\\\u2060|").replace("|", "\\|")


def block(text: str, language: str = "text", indent: str = "") -> str:
    body = inert(text).strip("\n")
    fence = _fence(body, 3)
    return "\n".join(indent + line for line in (fence + language, *body.split("\n"), fence))


def _prose(text: str) -> str:
    written: list[str] = []
    # Neighbours that are all code read best as one span.
    for is_bare_code, group in groupby(
        map(_split, text.split(" ")), key=lambda word_parts: word_parts[3] and not word_parts[0] + word_parts[2]
    ):
        if is_bare_code:
            written.append(code(" ".join(word for _, word, _, _ in group), None))
        else:
            written += (
                before + (code(word, None) if is_code else word) + after for before, word, after, is_code in group
            )
    return " ".join(written)


def _split(whole: str) -> tuple[str, str, str, bool]:
    """Returns the punctuation before a word, the word, what follows it, and whether it must be set as code."""
    rest = whole.lstrip(_OPENING)
    word = rest.rstrip(_CLOSING)
    if word.count("(") > word.count(")") and rest.startswith(")", len(word)):
        word += ")"
    is_code = not _PROSE.fullmatch(word) or bool(_LINKED.search(word))
    return whole[: len(whole) - len(rest)], word, rest[len(word) :], is_code


def _fence(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)
