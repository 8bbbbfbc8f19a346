"""This package reads specifications. A new format is a module and a row in `_FORMATS` or `_DIALECTS`."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from assay.alignment.formats import delimited, kiro, openspec, plain, spec_kit, yaml_file
from assay.alignment.formats.drafts import duplicate_ids, to_specification
from assay.alignment.formats.markdown import parse_markdown
from assay.alignment.specification import Gap, Item, ItemKind, MalformedError, Specification
from assay.core.errors import AssayError
from assay.project.documents import MAX_DOCUMENT, contents_of

# Markdown's dialects are told apart by their headings and bullets. The first that recognises a file reads it.
_DIALECTS = (
    (openspec.recognises, openspec.read_items),
    (kiro.recognises, kiro.read_items),
    (spec_kit.recognises, spec_kit.read_items),
)
_GENERIC_NAME = re.compile(r"specs?|specifications?|requirements?|readme|index|需求", re.IGNORECASE)


def _markdown(text: str) -> list[Item]:
    blocks = parse_markdown(text)
    return next((read for recognises, read in _DIALECTS if recognises(blocks)), plain.read_items)(blocks)


_FORMATS: dict[str, tuple[Callable[[str], list[Item]], str]] = {
    ".yaml": (yaml_file.read_items, yaml_file.EXPECTED),
    ".yml": (yaml_file.read_items, yaml_file.EXPECTED),
    ".md": (_markdown, plain.EXPECTED),
    ".markdown": (_markdown, plain.EXPECTED),
    ".csv": (delimited.read_items, delimited.EXPECTED),
    ".tsv": (delimited.read_items, delimited.EXPECTED),
}
SUFFIXES = tuple(_FORMATS)


def read_specification(root: Path, files: Sequence[str]) -> Specification:
    items: list[Item] = []
    gaps: list[Gap] = []
    for file in dict.fromkeys(files):
        try:
            specification = _read(root, file)
        except MalformedError as error:
            raise AssayError(f"{file}, line {error.line}: {error.problem}", error.remedy) from None
        items += specification.items
        gaps += specification.gaps
    return Specification(tuple(items), (*gaps, *duplicate_ids(items)))


def _read(root: Path, file: str) -> Specification:
    if (suffix := PurePosixPath(file).suffix.lower()) not in _FORMATS:
        raise MalformedError(1, "this kind of file is no specification", f"name one that ends in {', '.join(SUFFIXES)}")
    read_items, expected = _FORMATS[suffix]
    if not (text := _text(root / file)).strip():
        raise MalformedError(1, "the file is empty", expected)
    specification = to_specification(read_items(text), file, _feature(root, root / file))
    if any(item.kind is ItemKind.REQUIREMENT for item in specification.items):
        return specification
    if unfilled := [gap.line for gap in specification.gaps if gap.code == "placeholder"]:
        raise MalformedError(unfilled[0], "no requirement is filled in", "replace the template's placeholders")
    raise MalformedError(1, "no requirement was found", expected)


def _text(path: Path) -> str:
    try:
        contents = contents_of(path)
    except AssayError as error:
        reason = error.message.rpartition(": ")[2]
        raise MalformedError(1, f"cannot read the file: {reason}", "name the file of a specification") from None
    if len(contents) > MAX_DOCUMENT:
        raise MalformedError(1, f"the file is larger than {MAX_DOCUMENT >> 20} MiB", "split it")
    try:
        text = contents.decode()
    except UnicodeDecodeError as error:
        line = contents.count(b"\n", 0, error.start) + 1
        raise MalformedError(line, "this is not UTF-8 text", "save it as UTF-8") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _feature(root: Path, path: Path) -> str:
    return path.parent.name if _GENERIC_NAME.fullmatch(path.stem) and path.parent != root else path.stem
