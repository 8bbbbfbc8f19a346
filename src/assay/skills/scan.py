"""Finds everything in a skill's files that must not be published."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping

from msgspec import structs

from assay.skills.catalogues import Catalogues
from assay.skills.credentials import is_key_file, secrets_in
from assay.skills.findings import ReadBudget, SkillFinding, SkillFindingKind, UnreadableSkillError
from assay.skills.personal import personal_data_in
from assay.skills.texts import SkillText, normalize, texts_in
from assay.skills.urls import production_urls_in

_SEARCHES = {
    SkillFindingKind.SECRET: secrets_in,
    SkillFindingKind.PERSONAL_DATA: personal_data_in,
    SkillFindingKind.PRODUCTION_URL: production_urls_in,
}


def scan(files: Mapping[str, bytes], catalogues: Catalogues) -> Iterator[SkillFinding]:
    budget = ReadBudget()
    budget.spend("", sum(map(len, files.values())), len(files))
    for path, contents in files.items():
        try:
            for text in texts_in(path, contents, budget):
                yield from _in_name(text.file)
                yield from _in_text(text, catalogues)
        except UnreadableSkillError as error:
            yield error.finding
            if error.finding.kind is SkillFindingKind.TOO_LARGE:
                return


def mask_file_name(finding: SkillFinding) -> SkillFinding:
    """Masks whatever the name of the finding's file gives away."""
    name = normalize(finding.file[:1000])
    hidden = {at for _, match, _ in _matches(name) for at in range(*match.span())}
    shown = (
        "".join("*" if at in hidden else character for at, character in enumerate(name))
        if hidden
        else finding.file[:1000]
    )
    return structs.replace(finding, file=shown.encode(errors="backslashreplace").decode())


def _matches(text: str) -> Iterator[tuple[SkillFindingKind, re.Match[str], str]]:
    return ((kind, match, what) for kind, search in _SEARCHES.items() for match, what in search(text))


def _in_name(file: str) -> Iterator[SkillFinding]:
    if is_key_file(file):
        yield SkillFinding(file, 0, SkillFindingKind.SECRET, "a file of a kind that holds keys")
    yield from (SkillFinding(file, 0, kind, f"{what} in its name") for kind, _, what in _matches(normalize(file)))


def _in_text(source: SkillText, catalogues: Catalogues) -> Iterator[SkillFinding]:
    text = normalize(source.text)
    breaks = [match.start() for match in re.finditer("\n", text)]
    places = [(bisect_left(breaks, match.start()) + 1, kind, what) for kind, match, what in _matches(text)]
    places += [(line, SkillFindingKind.CATALOGUE, what) for line, what in catalogues.found_in(text)]
    return (SkillFinding(source.file, line if source.has_lines else 0, kind, what) for line, kind, what in places)
