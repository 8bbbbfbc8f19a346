"""From a citation to the item of the specification that it means."""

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
    """The same for REQ-1, req_1 and Req1."""
    return tuple(map(str.lower, _WORD.findall(text)))


class Index:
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

    def cited(self, said: str) -> Iterator[tuple[str, list[Item]]]:
        """Each citation in a tag, with all that it could mean."""
        if whole := self._named(said):
            yield said, whole
            return
        said = _RANGE.sub(
            lambda found: ",".join(f"{found[1]}.{at}" for at in range(int(found[2]), int(found[3]) + 1)), said
        )
        is_first = True
        for piece in filter(None, map(str.strip, _BETWEEN.split(said))):
            words = [word.strip("()[].:\"'`*") for word in _LABEL.sub("", piece).split() if word not in ("and", "&")]
            ids = words[: next((at for at, word in enumerate(words) if not _ID.fullmatch(word)), len(words))]
            if (found := self._named(piece)) or (is_first and not ids):
                yield piece, found
            else:  # what follows the ids is a remark
                yield from ((name, self._named(name)) for name in ids)
            is_first = False

    def within(self, name: str) -> Iterator[tuple[str, list[Item]]]:
        """The ids in a test's name. A number counts whole, so that REQ-1 is not found in REQ-1.9."""
        for part in re.split(r"[\s,]+(?!\d)", name) if any(map(str.isdigit, name)) else ():
            words = words_of(part)
            at = 0
            while at < len(words) and not self._first_words.isdisjoint(words):
                ends = (end for end in range(min(len(words), at + _LONGEST_ID), at + 1, -1) if words[end - 1].isdigit())
                end = next(
                    (
                        end
                        for end in ends
                        if self._in_a_name(words[at:end]) and not "".join(words[end : end + 1]).isdigit()
                    ),
                    None,
                )
                if end:
                    yield "-".join(words[at:end]).upper(), self._in_a_name(words[at:end])
                at = end or at + 1

    def edge(self, said: str) -> list[Item]:
        """By its id or its text; or the nearest, of those whose words all stand in the tag or have all of the tag's."""
        if found := [item for _, items in self.cited(said) for item in items if item.kind is ItemKind.EDGE_CASE]:
            return found
        words = _content(said)
        rarest = sorted((self._edges_by_word[word] for word in words if word in self._edges_by_word), key=len)[:2]
        likeness = {
            item: len(own & words) / len(own | words)
            for item in (item for items in rarest for item in items)
            if (own := self._edge_words[item]) <= words or (words <= own and len(words) > 1)
        }
        return [item for item, share in likeness.items() if share == max(likeness.values())]

    def _in_a_name(self, words: Key) -> list[Item]:
        if words[0].isdigit():
            return []
        return self._by_id.get(words) or (self._by_id.get(words[1:], []) if words[0] in _BEFORE_A_NUMBER else [])

    def _named(self, said: str) -> list[Item]:
        if found := self._by_id.get(words_of(said)) or self._by_id.get(words_of(_LABEL.sub("", said))):
            return found
        for split in list(re.finditer(r"[/:#>]", said))[:4]:
            owner = _LABEL.sub("", said[: split.start()].strip())
            name = said[split.end() :].strip()
            if found := [item for item in self._named(name) if is_under(item, owner)] if len(said) < 300 else []:
                return found
        return []


def is_under(item: Item, name: str) -> bool:
    """Its feature or its requirement. The feature 001-login is also called 001, or login."""
    wanted = words_of(name)
    feature = words_of(item.feature)
    numbered = (feature[:1], feature[1:]) if feature and feature[0].isdigit() else ()
    return wanted in (feature, *numbered) or (item.requirement is not None and wanted == words_of(item.requirement.id))


def _content(text: str) -> frozenset[str]:
    return frozenset(words_of(text)) - _FILLERS
