"""specification.yaml has its criteria inside their requirements or beside them."""

import re
from collections.abc import Iterator
from typing import Any

from assay.alignment.formats import priorities
from assay.alignment.formats.ids import leading_id
from assay.alignment.specification import Item, ItemKind, MalformedError
from assay.core.errors import AssayError
from assay.project.conform import KeyPath, Unquoted
from assay.project.documents import Document

EXPECTED = "list the requirements under `requirements:`, each with an `id` and a `description`"

_LISTS = {"acceptance_criteria": ItemKind.CRITERION, "edge_cases": ItemKind.EDGE_CASE}
_TEXTS = ("criteria", "criterion", "description", "text", "statement", "title", "name", "summary", "scenario", "case")
_STEPS = ("given", "when", "then", "and", "but")
_NAME = "the file"


def read_items(text: str) -> list[Item]:
    try:
        document = Document(text.encode(), _NAME, repeatable=("and", "but"))
    except AssayError as error:
        lines = re.findall(r"\bline (\d+)", error.message)
        problem = re.sub(rf"^{_NAME}(?:, line \d+)?: ", "", error.message)
        raise MalformedError(int(lines[-1]) if lines else 1, problem, error.remedy) from None
    return list(_YamlSpecReader(document).read_items())


class _YamlSpecReader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.known: set[str] = set()

    def read_items(self) -> Iterator[Item]:
        top = self.document.value if isinstance(self.document.value, dict) else {}
        # `specification` may hold everything, or only a name and a version.
        places: list[tuple[KeyPath, Any]] = [((), top)]
        if isinstance(top.get("specification"), dict):
            places.insert(0, (("specification",), top["specification"]))
        for path, place in places:
            for at, value in self._members((*path, "requirements"), place.get("requirements")):
                yield (requirement := self._requirement(at, value))
                yield from self._parts(at, value, requirement)
        for path, place in places:
            yield from self._parts(path, place, None)

    def _members(self, path: KeyPath, value: object) -> Iterator[tuple[KeyPath, Any]]:
        """Yields the members of a list, of a table of lists such as `functional:`, or of a table keyed by id."""
        if isinstance(value, list):
            yield from (((*path, at), member) for at, member in enumerate(value))
        elif isinstance(value, dict) and "id" not in value:
            for key, member in value.items():
                if isinstance(member, list):
                    yield from self._members((*path, key), member)
                elif leading_id(key):
                    yield (*path, key), {"id": key} | (member if isinstance(member, dict) else {"description": member})
                elif _text(member):
                    raise self._malformed((*path, key), f"`{key}` is no id", "start each entry with `- id:`")
        elif _text(value):
            raise self._malformed(path, f"`{path[-1]}` is not a list", "start each entry with `- `")

    def _requirement(self, path: KeyPath, value: object) -> Item:
        if not isinstance(value, dict) or not isinstance(value.get("id"), str) or not (name := _text(value["id"])):
            raise self._malformed(path, "this requirement has no id", EXPECTED)
        word = _text(value.get("priority")) or "MUST"
        if not (priority := priorities.named(word)):
            remedy = "use MUST, SHOULD or MAY, or critical, high or medium"
            raise self._malformed((*path, "priority"), f"{word[:50]!r} is no priority", remedy)
        self.known.add(name.casefold())
        text = _statement(value) or _text(value.get("requirement"))
        return Item(ItemKind.REQUIREMENT, name, text, self._line(path), priority)

    def _parts(self, path: KeyPath, holder: dict[str, Any], under: Item | None) -> Iterator[Item]:
        for key, kind in _LISTS.items():
            for number, (at, value) in enumerate(self._members((*path, key), holder.get(key)), 1):
                fields = value if isinstance(value, dict) else {}
                name = _text(fields.get("id"))
                text = _statement(fields)
                if not text:  # a bare sentence, which YAML reads as a table if it has a colon
                    text = _text(
                        {k: v for k, v in fields.items() if k not in ("id", "requirement")} if fields else value
                    )
                if not name:
                    name, text = leading_id(text, needs_mark=True) or ("", text)
                if not name and kind is ItemKind.CRITERION:
                    name = f"{under.id}.{number}" if under else f"AC-{number}"
                names = () if under else self._named((*at, "requirement"), fields.get("requirement"))
                yield Item(kind, name, text, self._line(at), requirement=under, names=names)

    def _named(self, path: KeyPath, value: object) -> tuple[str, ...]:
        text = _text(value)
        names = [text] if text.casefold() in self.known else re.findall(r"[^\s,;\uff0c、]+", text)
        if unknown := next((name for name in names if name.casefold() not in self.known), None):
            raise self._malformed(path, f"no requirement has the id {unknown[:50]}", "name one from `requirements:`")
        return tuple(names)

    def _line(self, path: KeyPath) -> int:
        return self.document.line(path) or 1

    def _malformed(self, path: KeyPath, problem: str, remedy: str) -> MalformedError:
        return MalformedError(self._line(path), problem, remedy)


def _statement(fields: dict[str, object]) -> str:
    statement = next(filter(None, (_text(fields[key]) for key in _TEXTS if key in fields)), "")
    steps = ((key.partition(" ")[0].lower(), value) for key, value in fields.items())
    return " ".join((statement, *(f"{step.title()} {_text(value)}" for step, value in steps if step in _STEPS))).strip()


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(member)}" for key, member in value.items())
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    if value is None or (isinstance(value, Unquoted) and value in ("null", "~")):
        return ""
    return " ".join(str(value).split())
