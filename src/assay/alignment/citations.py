"""This module finds the item of the specification that a citation means."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from assay.alignment.specification import Item, ItemKind

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")
_LABEL = re.compile(r"(?i)^(?:requirements?|reqs?|scenario|criteri(?:on|a)|需求)(?:\s*[:\uff1a]\s*|\s+|(?<=需求))")
_ID = re.compile(
    r"(?:[\w.-]+[/:#])?(?:[^\W\d]+[-_.]?)*\d+(?:[-_.]?[A-Za-z]*\d+)*[a-z]?|[A-Z]+(?:-[A-Z0-9]+)+", re.ASCII
)
_BETWEEN = re.compile(r"[,;\uff0c\uff1b、]")
_RANGE = re.compile(r"(\d+)\.(\d\d?) ?[-\u2013] ?\1\.(\d\d?)")
_FILLERS = frozenset({"a", "an", "the", "is", "are", "of", "with", "when", "what", "happens", "if", "for", "to", "in"})
_BEFORE_A_NUMBER = ("req", "requirement", "requirements")
_LONGEST_ID = 6  # words

Key = tuple[str, ...]


def words_of(text: str) -> Key:
    """Returns the same words for REQ-1, req_1 and Req1."""
    return tuple(map(str.lower, _WORD.findall(text)))


class CitationIndex:
    def __init__(self, items: Sequence[Item]) -> None:
        self._by_id: dict[Key, list[Item]] = defaultdict(list)
        self._edges_by_word: dict[str, list[Item]] = defaultdict(list)
        self._edge_words = {item: _content(item.text) for item in items if item.kind is ItemKind.EDGE_CASE}
        for item in items:
            for key in {words_of(name) for name in (item.id, *item.aliases) if name}:
                self._by_id[key].append(item)
        self._first_words = {key[0] for key in self._by_id if key} | set(_BEFORE_A_NUMBER)
        for item, words in self._edge_words.items():
            for word in words:
                self._edges_by_word[word].append(item)

    def cited(self, citation: str) -> Iterator[tuple[str, list[Item]]]:
        """Yields each citation in a tag, with all the items that it could mean."""
        if whole := self._named(citation):
            yield citation, whole
            return
        citation = _RANGE.sub(
            lambda span: ",".join(f"{span[1]}.{at}" for at in range(int(span[2]), int(span[3]) + 1)), citation
        )
        is_first = True
        for piece in filter(None, map(str.strip, _BETWEEN.split(citation))):
            words = [word.strip("()[].:\"'`*") for word in _LABEL.sub("", piece).split() if word not in ("and", "&")]
            ids = words[: next((at for at, word in enumerate(words) if not _ID.fullmatch(word)), len(words))]
            if (items := self._named(piece)) or (is_first and not ids):
                yield piece, items
            else:  # what follows the ids is a remark
                yield from ((name, self._named(name)) for name in ids)
            is_first = False

    def within(self, name: str) -> Iterator[tuple[str, list[Item]]]:
        """Yields the ids in a test's name. A number counts whole, so that REQ-1 is not found in REQ-1.9."""
        for part in re.split(r"[\s,]+(?!\d)", name) if any(map(str.isdigit, name)) else ():
            words = words_of(part)
            at = 0
            while at < len(words) and not self._first_words.isdisjoint(words):
                for end in range(min(len(words), at + _LONGEST_ID), at + 1, -1):
                    ends_a_number = words[end - 1].isdigit() and not "".join(words[end : end + 1]).isdigit()
                    if ends_a_number and (items := self._in_a_name(words[at:end])):
                        yield "-".join(words[at:end]).upper(), items
                        at = end
                        break
                else:
                    at += 1

    def edge(self, citation: str) -> list[Item]:
        """Finds an edge case by its id or its text, or else the nearest whose words include or are among the tag's."""
        if by_id := [item for _, items in self.cited(citation) for item in items if item.kind is ItemKind.EDGE_CASE]:
            return by_id
        words = _content(citation)
        rarest = sorted((self._edges_by_word[word] for word in words if word in self._edges_by_word), key=len)[:2]
        likeness = {
            item: len(edge_words & words) / len(edge_words | words)
            for item in (item for items in rarest for item in items)
            if (edge_words := self._edge_words[item]) <= words or (words <= edge_words and len(words) > 1)
        }
        return [item for item, share in likeness.items() if share == max(likeness.values())]

    def _in_a_name(self, words: Key) -> list[Item]:
        if words[0].isdigit():
            return []
        return self._by_id.get(words) or (self._by_id.get(words[1:], []) if words[0] in _BEFORE_A_NUMBER else [])

    def _named(self, citation: str) -> list[Item]:
        if items := self._by_id.get(words_of(citation)) or self._by_id.get(words_of(_LABEL.sub("", citation))):
            return items
        for split in list(re.finditer(r"[/:#>]", citation))[:4] if len(citation) < 300 else ():
            owner = _LABEL.sub("", citation[: split.start()].strip())
            name = citation[split.end() :].strip()
            if items := [item for item in self._named(name) if is_under(item, owner)]:
                return items
        return []


def is_under(item: Item, name: str) -> bool:
    """Tells whether `name` is the item's feature or requirement. The feature 001-login is also 001, or login."""
    wanted = words_of(name)
    feature = words_of(item.feature)
    numbered = (feature[:1], feature[1:]) if feature and feature[0].isdigit() else ()
    return wanted in (feature, *numbered) or (item.requirement is not None and wanted == words_of(item.requirement.id))


def _content(text: str) -> frozenset[str]:
    return frozenset(words_of(text)) - _FILLERS
